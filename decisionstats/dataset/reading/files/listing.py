"""Which files a folder, a pattern or a list stands for, and what their names say."""

import glob
import os
import re
from collections.abc import Sequence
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
        return os.path.isdir(path) or (not os.path.isfile(path) and _is_pattern(str(path)))
    return isinstance(source, list | tuple) and all(isinstance(item, str | PathLike) for item in source)


def _is_pattern(text: str) -> bool:
    return bool(re.search(r"[*?[]", text) or _FIELD.search(text))


def list_files(source: Source | Sequence[Source], leave_out: Path | None = None) -> list[File]:
    """The files, each once. Those of a folder or a pattern come in natural order."""
    sources = [source] if isinstance(source, str | PathLike) else source
    found = {
        os.path.abspath(path): fields
        for item in sources
        for path, fields in _matches(str(Path(item).expanduser())).items()
    }
    if leave_out is not None:
        found.pop(os.path.abspath(leave_out), None)
    if not found:
        raise DataError("There are no files of decisions to read; name a file, a folder or a pattern.")
    folders = {os.path.dirname(path) for path in found}
    shared = len(os.path.commonprefix([os.path.join(folder, "") for folder in folders]).rpartition(os.sep)[0])
    labels = [path[shared:].lstrip(os.sep).replace(os.sep, "/") for path in found]
    return [
        File(Path(path), label, {"file": name} | fields)
        for (path, fields), label, name in zip(found.items(), labels, _short_names(labels), strict=True)
    ]


def _short_names(labels: list[str]) -> list[str]:
    """p01 for p01.csv and for p01/data.csv, wherever that tells all files apart."""
    stems = [re.sub(r"(?i)\.\w+(\.gz)?$", "", label) for label in labels]
    for names in ([stem.rpartition("/")[2] for stem in stems], [stem.rpartition("/")[0] for stem in stems]):
        if len(set(names)) == len(names) and all(names):
            return names
    return stems


def _matches(source: str) -> dict[str, dict[str, str]]:
    if os.path.isfile(source):
        return {source: {}}
    if os.path.isdir(source):
        paths = [entry.path for entry in os.scandir(source) if suffix_of(Path(entry.name)) in TABLE_FILES]
        nothing = f"The folder {source!r} holds no tables. For those in its subfolders, add /*/*.csv."
    else:
        if not _is_pattern(source):
            require_file(Path(source))
        paths = glob.glob(
            _FIELD.sub("*", source).replace("**", "*") if "{" in source else source, recursive=True
        )
        nothing = f"No file matches {source!r}; check the pattern and the working directory."
    paths = [path for path in paths if os.path.isfile(path) and not _NOT_DATA.match(os.path.basename(path))]
    if not paths:
        raise DataError(nothing)
    has_fields = _FIELD.search(source) and not os.path.isdir(source)
    return {path: _fields(source, path) if has_fields else {} for path in sorted(paths, key=natural_key)}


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
