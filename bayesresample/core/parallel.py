"""Running compiled work on threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from bayesresample.core.checks import check_count

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def resolve_workers(workers: int | None) -> int:
    """How many workers to use. ``None`` and -1 mean one for each core that this process may use."""
    if workers is None or workers == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return check_count("workers", workers, most=4096)


def on_threads(work: Callable[[Task], Outcome], tasks: Sequence[Task], workers: int) -> Iterator[Outcome]:
    """The outcomes in order. Keep each task short: Ctrl-C waits for those that have begun."""
    if workers == 1 or len(tasks) == 1:
        yield from map(work, tasks)
        return
    pool = ThreadPoolExecutor(min(workers, len(tasks)))
    try:
        yield from pool.map(work, tasks)
    finally:
        pool.shutdown(cancel_futures=True)


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of ``size`` items that cover ``total``."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]
