"""Keep NumPy's BLAS threads out of the way of SciPy's.

The two wheels each bring their own BLAS, whose threads keep spinning for a while after a call. A fit with a
large dense corner calls them by turns, and takes twice as long unless NumPy's is held to one thread.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@cache
def _numpy_blas() -> ThreadpoolController:
    """The libraries in numpy/ or numpy.libs/. There are none if NumPy and SciPy share one BLAS."""
    controller, folder = ThreadpoolController(), str(Path(np.__file__).resolve().parent)
    paths = [library["filepath"] for library in controller.info()]
    return controller.select(filepath=[path for path in paths if path.startswith(folder)])


@contextmanager
def numpy_on_one_thread() -> Iterator[None]:
    """Of fits that overlap in time, the first sets the limit and the last lifts it."""
    global _users
    with _lock:
        if _users == 0:
            _limit.enter_context(_numpy_blas().limit(limits=1))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _limit.close()
