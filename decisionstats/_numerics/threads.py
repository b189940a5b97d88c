"""Run many tasks on threads or an executor, with progress and a prompt answer to Ctrl-C."""

import math
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from functools import partial
from typing import Any

from joblib import cpu_count
from tqdm import tqdm

from decisionstats._numerics.background import Outcome, Task, outcome_of, start_tasks
from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import DataError, require_count

QUIET_SECONDS = 2.0
QUIET_SECONDS_IN_A_LOG = 30.0
# An executor is sent `work`, with whatever data that holds, once for each batch.
MOST_BATCHES = 128

# True within a task whose caller shows the progress already.
_is_shown = ContextVar("is_shown", default=False)


def with_progress(items: Iterable[Task], total: int, description: str | None) -> Iterable[Task]:
    """Show progress once the work has lasted long enough to wonder; None shows nothing.

    A terminal or notebook gets a bar. A log or pipe gets at most three plain lines.
    """
    if description is None or sys.stderr is None or _is_shown.get():
        return items
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if not (is_notebook or sys.stderr.isatty()):
        return _with_log_lines(items, total, description)
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return tqdm(items, description, total, leave=False, delay=QUIET_SECONDS, mininterval=1, bar_format=layout)


def _with_log_lines(items: Iterable[Task], total: int, description: str) -> Iterator[Task]:
    started, quarters_told = time.monotonic(), 0
    for done, item in enumerate(items):
        seconds, quarters = time.monotonic() - started, 4 * done // total
        if quarters > quarters_told and seconds >= QUIET_SECONDS_IN_A_LOG:
            quarters_told = quarters
            print(f"{description}: {done / total:.0%} after {seconds:.0f} s", file=sys.stderr)
        yield item


def map_threads(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], workers: int | None, description: str | None
) -> list[Outcome]:
    """`work` on each task, in order. After Ctrl-C or an error, running tasks finish and no others start."""
    if workers is not None:
        require_count("workers", workers)
    with announce_compilation():
        return _gather(start_tasks(_quieted(work, description), tasks, workers or cpu_count()), description)


def map_tasks(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    *,
    workers: int | None = None,
    executor: Any = None,
    description: str | None = None,
) -> list[Outcome]:
    """`work` on each task, in order: on `executor` if there is one, and otherwise on `workers` threads.

    `executor` is a Dask client, or has the `submit` of `concurrent.futures`. It may be other processes, so
    `work` is a module's function or a `functools.partial` of one.
    """
    if executor is None:
        return map_threads(work, tasks, workers, description)
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise DataError(f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}.")
    work = _quieted(work, description)
    size = max(1, math.ceil(len(tasks) / MOST_BATCHES))
    futures = [
        executor.submit(_run_batch, work, tasks[first : first + size]) for first in range(0, len(tasks), size)
    ]
    return [outcome for batch in _gather(futures, description) for outcome in batch]


def _quieted(work: Callable[[Task], Outcome], description: str | None) -> Callable[[Task], Outcome]:
    """Only the outermost job shows progress: a recovery does, and the fits within it do not."""
    return work if description is None and not _is_shown.get() else partial(_run_quietly, work)


def _run_quietly(work: Callable[[Task], Outcome], task: Task) -> Outcome:
    token = _is_shown.set(True)
    try:
        return work(task)
    finally:
        _is_shown.reset(token)


def _run_batch(work: Callable[[Task], Outcome], batch: Sequence[Task]) -> list[Outcome]:
    return [work(task) for task in batch]


def _gather(futures: list[Future[Outcome]], description: str | None) -> list[Outcome]:
    try:
        return [outcome_of(future) for future in with_progress(futures, len(futures), description)]
    finally:
        for future in futures:
            future.cancel()
