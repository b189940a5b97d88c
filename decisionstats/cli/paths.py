"""Checks on the files that a command is told to write."""

from pathlib import Path

from decisionstats.errors import DataError


def require_not_input(output: Path, source: Path) -> None:
    """Refuse to write over the file being read, under any of its names or links."""
    if output.exists() and source.exists() and output.samefile(source):
        raise DataError(f"Writing {output} would overwrite the input {source}; choose another output file.")
