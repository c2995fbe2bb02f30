"""Clocks that the benchmarks share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any


def cpu_seconds(work: Callable[[], Any]) -> tuple[float, Any]:
    """The CPU time of this process and its children, and what the work returns."""

    def used() -> float:
        return time.process_time() + sum(os.times()[2:4])

    before = used()
    outcome = work()
    return used() - before, outcome


def best_seconds(work: Callable[[], Any], budget: float = 1.0) -> float:
    """The best wall time of as many runs as fit the budget. A first run warms up, unless it is long."""
    times = []
    while sum(times) < budget or (len(times) < 2 and times[0] < 5 * budget):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def in_new_process(code: str) -> tuple[float, float, str]:
    """The wall seconds, peak megabytes and output of a script."""
    start = time.perf_counter()
    peak = "\nprint([l.split()[1] for l in open('/proc/self/status') if l.startswith('VmHWM')][0])"
    output = subprocess.run([sys.executable, "-c", code + peak], check=True, capture_output=True, text=True)
    *lines, kilobytes = output.stdout.splitlines()
    return time.perf_counter() - start, int(kilobytes) / 1024, "\n".join(lines)
