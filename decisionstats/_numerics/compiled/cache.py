"""The disk cache of compiled code.

numba renews a cached function only when its own file changes, so after an upgrade a caller would keep
its old callees. It also fails where the disk does. Its public options mend neither, hence this subclass.
"""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache


@functools.cache
def source_digest() -> str:
    """A hash of every source file of `_numerics`."""
    folder, digest = Path(__file__).parents[1], hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.relative_to(folder).as_posix().encode())
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _StampedFiles(IndexDataCacheFile):
    """Machine code carries the stamp too: numba writes the index first, and the disk may fill in between."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        stored = super().load(key)
        if stored is None or stored[:2] != (self._source_stamp, key):
            return None
        return stored[2]


class _SourceKeyedCache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _StampedFiles(self.cache_path, self._impl.filename_base, source_digest())

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # a full disk, or a damaged index that cannot be replaced
            super().save_overload(sig, data)


def cache_for(function: Callable[..., Any]) -> Any:
    """The function's cache, or one that holds nothing where no folder can be written."""
    try:
        return _SourceKeyedCache(function)
    except RuntimeError:
        return NullCache()
