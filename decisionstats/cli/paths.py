"""The files that a command is told to read and write."""

from pathlib import Path

import click

from decisionstats.errors import DataError

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


def require_not_input(output: Path, source: Path) -> None:
    """Refuse to write over the file being read, under any of its names or links."""
    if output.exists() and source.exists() and output.samefile(source):
        raise DataError(f"Writing {output} would overwrite the input {source}; choose another output file.")
