"""Work on background threads, so that the calling thread is free to answer Ctrl-C.

Python acts on Ctrl-C only between its own instructions, and drops it inside the compiler's callbacks. The
threads are daemons because `ThreadPoolExecutor` makes an interrupted script wait for every running task.
"""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

# On Windows, Ctrl-C cannot end a wait that has no time limit.
WAKE_SECONDS = 0.1


def start_tasks(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], threads: int
) -> list[Future[Outcome]]:
    """Start `work` on the tasks, in order. A task whose future is cancelled in time is skipped."""
    futures: list[Future[Outcome]] = [Future() for _ in tasks]
    waiting: SimpleQueue[tuple[Future[Outcome], Task]] = SimpleQueue()
    for pair in zip(futures, tasks, strict=True):
        waiting.put(pair)

    def serve() -> None:
        while True:
            try:
                future, task = waiting.get_nowait()
            except Empty:
                return
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work(task))
                except BaseException as error:
                    future.set_exception(error)

    for _ in range(min(threads, len(futures))):
        threading.Thread(target=serve, name="decisionstats", daemon=True).start()
    return futures


def outcome_of(future: Future[Outcome]) -> Outcome:
    """Wait for a task, and give its result or raise its error."""
    while not future.done():
        wait([future], WAKE_SECONDS)
    return future.result()


def interruptible(function: Callable[..., Outcome], *args: Any, **keywords: Any) -> Outcome:
    """Call a function that may be deaf to Ctrl-C for long. If interrupted, it finishes unheeded."""
    if threading.current_thread() is not threading.main_thread():
        return function(*args, **keywords)
    return outcome_of(start_tasks(lambda _: function(*args, **keywords), [None], 1)[0])
