"""How hot loops are compiled, and how the one-time wait for that is announced."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, update_wrapper
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import typeof_impl

from decisionstats._numerics.background import interruptible
from decisionstats._numerics.compiled.cache import cache_for
from decisionstats._numerics.compiled.callees import callee_options

F = TypeVar("F", bound=Callable[..., Any])

# A constant passed as it is makes numba compile the callee once more, for that one value.
as_int = cast(Callable[[Any], int], numba.int64)
as_bool = cast(Callable[[Any], bool], numba.boolean)

# Nothing is passed as a function value, and leaving out that wrapper shortens the compile.
_ALWAYS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


class Kernel:
    """A function that numba compiles on first use: whole if Python calls it, or else into its caller."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        update_wrapper(self, function)
        self.for_python = numba.njit(**_ALWAYS, **options)(function)
        self.for_python._cache = cache_for(function)
        self.for_python._compile_for_args = partial(interruptible, self.for_python._compile_for_args)
        self.for_kernels = numba.njit(**_ALWAYS, **options, **callee_options())(function)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.for_python(*args, **keywords)

    def __reduce__(self) -> str:
        """Pickled by name, as a function is, so that another process finds it in its own cache."""
        return str(self.for_python.__qualname__)


@typeof_impl.register(Kernel)
def _as_seen_by_numba(kernel: Kernel, context: Any) -> Any:
    return numba.typeof(kernel.for_kernels)


def compiler(**options: Any) -> Callable[[F], F]:
    """A decorator that compiles with numba: cached on disk and free of the GIL."""

    def decorate(function: F) -> F:
        return cast(F, Kernel(function, options))

    return decorate


def compiled(function: F) -> F:
    """Compile with strict floating-point arithmetic."""
    return compiler()(function)


def fused(function: F) -> F:
    """Compile with fused multiply-adds; NaN, infinity and the order of sums are respected."""
    return compiler(fastmath={"contract"})(function)


class _Announcer(event.Listener):
    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("decisionstats.")
        if is_ours and not _Announcer.has_spoken:
            _Announcer.has_spoken = True
            print("decisionstats: compiling for this machine; later runs skip this.", file=sys.stderr)

    def on_end(self, ended: event.Event) -> None:
        pass


@contextmanager
def announce_compilation() -> Iterator[None]:
    """Say so, once a process, if code inside has to be compiled. Also works as a decorator."""
    with event.install_listener("numba:compile", _Announcer()):
        yield
