"""Run compiled work on all cores, with a progress bar and a prompt answer to Ctrl-C."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import cpu_count
from tqdm import tqdm

from decisionstats._numerics.compiled import announce_compilation
from decisionstats.errors import require_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

QUIET_SECONDS = 2.0


def with_progress(items: Iterable[Task], total: int, description: str | None) -> Iterable[Task]:
    """Show a bar once the work has lasted long enough to wonder; None shows nothing."""
    if description is None:
        return items
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return tqdm(items, description, total, leave=False, delay=QUIET_SECONDS, mininterval=1, bar_format=layout)


def map_threads(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], workers: int | None, description: str | None
) -> list[Outcome]:
    """`work` on each task, in order. Ctrl-C cannot stop a running task, so keep each one short."""
    if workers is not None:
        require_count("workers", workers)
    with announce_compilation():
        pool = ThreadPoolExecutor(workers or cpu_count())
        try:
            return list(with_progress(pool.map(work, tasks), len(tasks), description))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
