"""Timing and reporting for the benchmarks. Run each one alone, on an idle machine."""

import resource
import sys
import time


def seconds(work, repeats=3):
    """The best wall time of `repeats` calls. Warm the work up first if it compiles or imports."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - start)
    return best


def peak_megabytes():
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def compare(job, ours, alternative, theirs):
    """Print one row of the performance table, from two times in seconds."""
    print(f"| {job} | {ours:.3g} s | {alternative} | {theirs:.3g} s | {theirs / ours:,.1f}× |", flush=True)
