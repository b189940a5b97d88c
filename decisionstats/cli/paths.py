"""The files that a command is told to read and write."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from decisionstats.errors import DataError

if TYPE_CHECKING:
    import xarray as xr

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
# A file, a folder or a pattern, which the library looks up.
SOURCE = click.Path(path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)


def require_not_input(output: Path, source: Path) -> None:
    """Refuse to write over the file being read, under any of its names or links."""
    if output.exists() and source.exists() and output.samefile(source):
        raise DataError(f"Writing {output} would overwrite the input {source}; choose another output file.")


def read_sources(sources: Sequence[Path], output: Path, reading: dict[str, Any]) -> "xr.Dataset":
    """The study in these files, folders or patterns, none of which `output` may overwrite."""
    from decisionstats.dataset.reading.decisions import read_decisions
    from decisionstats.dataset.reading.files.listing import list_files

    for file in list_files(sources):
        require_not_input(output, file.path)
    if "people" in reading:
        require_not_input(output, Path(reading["people"]))
    ds = read_decisions(sources[0] if len(sources) == 1 else list(sources), **reading)
    name = sources[0].name if len(sources) == 1 else f"{len(sources):,} files"
    return ds.assign_attrs(source=ds.attrs.get("source", name))
