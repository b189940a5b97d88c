import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from decisionstats._numerics import threads
from decisionstats._numerics.threads import map_tasks
from decisionstats.errors import DataError


def test_results_keep_their_order_on_threads_executors_and_dask():
    from dask.distributed import Client

    tasks, expected = range(0, -300, -1), list(range(300))
    assert map_tasks(abs, tasks, workers=3) == expected
    with ThreadPoolExecutor(2) as pool:
        assert map_tasks(abs, tasks, executor=pool) == expected
        assert map_tasks(abs, [], executor=pool) == []
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert map_tasks(abs, tasks[:9], executor=client) == expected[:9]
    with pytest.raises(DataError, match="executor must be"):
        map_tasks(abs, tasks, executor=4)


def test_an_error_reaches_the_caller_and_later_tasks_are_dropped():
    started = []

    def work(task):
        started.append(task)
        time.sleep(0.01)
        return 1 / task

    with pytest.raises(ZeroDivisionError):
        map_tasks(work, range(500), workers=1)
    time.sleep(0.05)
    begun = len(started)
    time.sleep(0.05)
    assert len(started) == begun < 500


def test_a_log_gets_a_few_plain_lines(capsys, monkeypatch):
    map_tasks(abs, range(1000), description="Working")
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(threads, "QUIET_SECONDS_IN_A_LOG", 0)
    map_tasks(abs, range(1000), description="Working")
    lines = capsys.readouterr().err.split("\n")
    assert [line[:12] for line in lines] == ["Working: 25%", "Working: 50%", "Working: 75%", ""]


def test_only_the_outermost_job_shows_progress(capsys, monkeypatch):
    monkeypatch.setattr(threads, "QUIET_SECONDS_IN_A_LOG", 0)

    def inner(_):
        return map_tasks(abs, range(4), description="Inner")

    with ThreadPoolExecutor(1) as pool:
        for executor in (None, pool):
            map_tasks(lambda _: map_tasks(inner, [0]), range(4), executor=executor, description="Outer")
            assert [line[:5] for line in capsys.readouterr().err.splitlines()] == ["Outer"] * 3
        map_tasks(inner, [0], executor=pool)
        assert "Inner" in capsys.readouterr().err


ENDLESS_TASK = """
import threading
from decisionstats._numerics.threads import map_tasks
map_tasks(lambda _: (print("busy", flush=True), threading.Event().wait()), [1])
"""
# Like the compiler's callbacks, this listener swallows an interrupt that is raised inside it.
ENDLESS_COMPILE = """
import time
from numba.core import event
from decisionstats._numerics.compiled import compiled
class Deaf(event.Listener):
    def on_start(self, _):
        print("busy", flush=True)
        while True:
            try:
                time.sleep(1)
            except KeyboardInterrupt:
                pass
    on_end = on_start
event.register("numba:compile", Deaf())
compiled(lambda: 1)()
"""


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
@pytest.mark.parametrize("script", [ENDLESS_TASK, ENDLESS_COMPILE], ids=["task", "compile"])
def test_ctrl_c_ends_a_script_whose_work_never_would(script):
    listening = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    command = [sys.executable, "-c", listening + script]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "busy\n"
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=120)[1]
        finally:
            child.kill()
