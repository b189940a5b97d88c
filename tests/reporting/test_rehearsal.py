import sys

import numba
import pytest

from decisionstats.reporting import rehearsal


def test_the_jobs_run_without_labelling(monkeypatch):
    monkeypatch.setattr("decisionstats.pareto.labels.label_clicks", lambda *_: pytest.fail("labelled"))
    for job in rehearsal.JOBS.values():
        job()


@pytest.mark.parametrize(("workers", "is_frozen", "count"), [(1, False, 0), (3, False, 2), (3, True, 0)])
def test_spare_workers_start_once_something_compiles_and_end_with_the_report(
    monkeypatch, workers, is_frozen, count
):
    started, popen = [], rehearsal.subprocess.Popen
    monkeypatch.setattr(
        "subprocess.Popen", lambda *args, **options: started.append(popen(*args, **options)) or started[-1]
    )
    monkeypatch.setattr(sys, "frozen", is_frozen, raising=False)

    def interrupted_report():
        with rehearsal.compiling_ahead(workers):
            assert started == []
            numba.njit(lambda: 1)()
            numba.njit(lambda: 2)()
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted_report()
    assert len(started) == count
    assert all(process.returncode is not None for process in started)
