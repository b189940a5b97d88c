"""Compile a function that other compiled code calls only as a part of that code.

numba optimises each callee and makes machine code of it, and then does both again within every caller, at
every level of calls. Leaving all that to the outermost caller saves a third of the time. numba has no option
for it, so this uses its internals, and only up to the newest release that the tests have passed with.
"""

from types import SimpleNamespace
from typing import Any

import numba
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

NEWEST_TESTED_NUMBA = (0, 68)


class _UnfinishedCode(JITCodeLibrary):
    """LLVM code that can be linked into a caller, but not run."""

    codegen: Any = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _CalleeCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _UnfinishedCode(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


def callee_options() -> dict[str, Any]:
    """What `numba.njit` needs to compile a function that Python never calls."""
    if numba.version_info.short > NEWEST_TESTED_NUMBA:
        return {"no_cpython_wrapper": True}
    return {"no_cpython_wrapper": True, "pipeline_class": _CalleeCompiler}
