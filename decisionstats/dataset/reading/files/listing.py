"""Which files a folder, a pattern or a list stands for, and what their names say."""

import glob
import os
import re
from collections.abc import Sequence
from itertools import takewhile
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from decisionstats.dataset.reading.files.single import NOT_DELIMITED, require_file
from decisionstats.dataset.reading.files.text import suffix_of
from decisionstats.dataset.reading.places import natural_key
from decisionstats.errors import DataError

TABLE_FILES = (".csv", ".tsv", ".txt", ".dat", *NOT_DELIMITED)
# Hidden files, the lock files of an open workbook, and notes.
_NOT_DATA = re.compile(r"\.|~\$|(readme|licen[cs]e)\b", re.IGNORECASE)
_FIELD = re.compile(r"\{(\w+)\}")

Source = str | PathLike[str]


class File(NamedTuple):
    """A file, with the columns that its name fills: `file`, and the fields of a pattern."""

    path: Path
    label: str  # Its path from the folder that holds all the files.
    fields: dict[str, str]


def is_several(source: object) -> bool:
    """Whether the source is a folder, a pattern or a list of paths."""
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        return path.is_dir() or (_is_pattern(str(path)) and not path.is_file())
    return isinstance(source, list | tuple) and all(isinstance(item, str | PathLike) for item in source)


def _is_pattern(text: str) -> bool:
    return bool(re.search(r"[*?[]", text) or _FIELD.search(text))


def list_files(source: Source | Sequence[Source], leave_out: Path | None = None) -> list[File]:
    """The files, each once. Those of a folder or a pattern come in natural order."""
    sources = [source] if isinstance(source, str | PathLike) else source
    here = Path.cwd()
    found = {here / path: fields for item in sources for path, fields in _matches(Path(item).expanduser())}
    if leave_out is not None:
        found = {path: fields for path, fields in found.items() if not _is_same(path, leave_out)}
    if not found:
        raise DataError("There are no files of decisions to read; name a file, a folder or a pattern.")
    folders = zip(*{path.parts[:-1] for path in found}, strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, folders)))
    labels = ["/".join(path.parts[shared:]) for path in found]
    return [
        File(path, label, {"file": name} | fields)
        for (path, fields), label, name in zip(found.items(), labels, _short_names(labels), strict=True)
    ]


def _is_same(path: Path, other: Path) -> bool:
    return path.name.lower() == other.name.lower() and other.exists() and path.samefile(other)


def _short_names(labels: list[str]) -> list[str]:
    """p01 for p01.csv and for p01/data.csv, wherever that tells all files apart."""
    stems = [re.sub(r"(?i)\.\w+(\.gz)?$", "", label) for label in labels]
    for names in ([stem.rpartition("/")[2] for stem in stems], [stem.rpartition("/")[0] for stem in stems]):
        if len(set(names)) == len(names) and all(names):
            return names
    return stems


def _matches(source: Path) -> list[tuple[Path, dict[str, str]]]:
    """The files that one source stands for, each with the fields that its path fills."""
    if source.is_dir():
        paths, pattern = [path for path in source.iterdir() if suffix_of(path) in TABLE_FILES], ""
        nothing = f"The folder {str(source)!r} holds no tables. For those in its subfolders, add /*/*.csv."
    elif _is_pattern(pattern := str(source)) and not source.is_file():
        wild = re.sub(r"\*+", "*", _FIELD.sub("*", pattern)) if _FIELD.search(pattern) else pattern
        paths = [Path(path) for path in glob.glob(wild, recursive=True)]  # noqa: PTH207, it may be absolute
        nothing = f"No file matches {pattern!r}; check the pattern and the working directory."
    else:
        require_file(source)
        return [(source, {})]
    paths = [path for path in paths if not _NOT_DATA.match(path.name) and path.is_file()]
    if not paths:
        raise DataError(nothing)
    paths.sort(key=lambda path: natural_key(str(path)))
    return [(path, _fields(pattern, str(path)) if _FIELD.search(pattern) else {}) for path in paths]


def _fields(pattern: str, path: str) -> dict[str, str]:
    """What stands in the path for each {field} of the pattern."""
    pieces, within_name = _FIELD.split(pattern), f"[^{re.escape(os.sep)}]"
    names = pieces[1::2]
    pieces[1::2] = [f"({within_name}+?)"] * len(names)
    pieces[::2] = [
        re.escape(piece).replace(r"\*", f"{within_name}*").replace(r"\?", within_name)
        for piece in pieces[::2]
    ]
    if not (found := re.fullmatch("".join(pieces), path, re.IGNORECASE)):
        raise DataError(f"{path!r} does not fill every field of {pattern!r}. Rename it, or move it away.")
    return dict(zip(names, found.groups(), strict=True))
