"""From a file's bytes to its text."""

import gzip
import zlib
from pathlib import Path

from decisionstats.errors import DataError, Keyword

# A compressed file may expand to this many bytes, or else to this many times its size.
SMALL_CONTENT, MOST_EXPANSION = 20_000_000, 200
_WITHOUT_MARK = ("utf-8", "windows-1252")
_BY_MARK = ("utf-16le", "utf-16be", "utf-32le", "utf-32be")


def suffix_of(path: Path) -> str:
    """The suffix that tells the kind of file: .csv for a.csv and for A.CSV.gz."""
    _, dot, suffix = path.name.lower().removesuffix(".gz").rpartition(".")
    return dot + suffix if dot else ""


def read_utf8(path: Path, encoding: str | None) -> bytes:
    """The text of a file in the named encoding, or else by its byte-order mark, in UTF-8 or Windows-1252."""
    raw = _expanded(path) if path.name.lower().endswith(".gz") else path.read_bytes()
    # ASCII is UTF-8 already, and recoding it took an eighth of the time of reading a study.
    text = raw if raw.isascii() and not encoding else _decoded(raw, path, encoding).encode()
    if b"\0" in text[:10_000]:
        raise _not_text(path, encoding)
    return text


def _decoded(raw: bytes, path: Path, encoding: str | None) -> str:
    if encoding:
        try:
            return raw.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise DataError(
                f"{path.name} cannot be read with ", Keyword("encoding", encoding), f": {error}."
            ) from error
    from bs4 import UnicodeDammit

    decoded = UnicodeDammit(raw, user_encodings=_WITHOUT_MARK)
    if decoded.original_encoding not in _WITHOUT_MARK + _BY_MARK or decoded.contains_replacement_characters:
        raise _not_text(path, encoding)
    return decoded.unicode_markup or ""


def _not_text(path: Path, encoding: str | None) -> DataError:
    return DataError(
        f"{path.name} is not text in {encoding or 'UTF-8 or Windows-1252'}. Name its encoding, as in ",
        Keyword("encoding", "utf-16-le"),
        ", or save it as CSV UTF-8, Excel, Parquet or JSON Lines.",
    )


def _expanded(path: Path) -> bytes:
    pieces, size = [], 0
    try:
        with gzip.open(path) as file:
            while piece := file.read(1 << 22):
                pieces.append(piece)
                size += len(piece)
                require_modest_expansion(size, path)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(f"{path.name} cannot be read as a table: {error}. Export it again.") from error
    return b"".join(pieces)


def require_modest_expansion(expanded: int, path: Path) -> None:
    """Refuse a compressed file that would fill far more memory than its size suggests."""
    if expanded > max(SMALL_CONTENT, MOST_EXPANSION * path.stat().st_size):
        raise DataError(
            f"{path.name} expands to over {MOST_EXPANSION} times its size, which is the limit. If it is a "
            "real table, unpack it, or save it as plain CSV."
        )
