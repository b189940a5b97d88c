"""Writes a file so that a failure leaves the earlier one whole."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decisionstats.errors import DataError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft beside `path` to write to, which takes the place of `path` once it is on the disk."""
    path = path.expanduser().resolve()
    if path.is_dir() or not path.parent.is_dir():
        raise DataError(f"Cannot write {str(path)!r}: give the name of a file in a folder that exists.")
    draft = path.with_name(f".{uuid.uuid4().hex[:12]}.draft{path.suffix}")
    try:
        draft.touch()
        if path.exists():
            shutil.copymode(path, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        # The draft's name would mean nothing to the user.
        raise OSError(error.errno, f"{error.strerror}, so nothing was written to", str(path)) from error
    finally:
        draft.unlink(missing_ok=True)
