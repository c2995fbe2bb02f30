"""Spreading work: compiled kernels over threads, and Python callables over joblib's processes."""

import itertools
import os
import pickle
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, TypeVar

import numpy as np

from bayesresample.core.blas import one_blas_thread
from bayesresample.core.checks import check_count
from bayesresample.core.progress import Progress

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")


def resolve_workers(workers: int | None) -> int:
    """How many workers to use. ``None`` and -1 mean one for each core that this process may use."""
    if workers is None or workers == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return check_count("workers", workers, most=4096)


def on_threads(
    work: Callable[[Task], Outcome], tasks: Sequence[Task], workers: int, stop: Event | None = None
) -> Generator[Outcome, None, None]:
    """The outcomes in order. Ctrl-C waits for tasks that have begun, so long ones must watch ``stop``."""
    with one_blas_thread() as limit_blas:
        if workers == 1 or len(tasks) == 1:
            yield from map(work, tasks)
        else:
            yield from _threaded(work, tasks, workers, stop or Event(), limit_blas)


def _threaded(
    work: Callable[[Task], Outcome],
    tasks: Sequence[Task],
    workers: int,
    stopped: Event,
    prepare: Callable[[], None],
) -> Generator[Outcome, None, None]:
    # A future for each task would keep this thread inside the executor's locks, which Ctrl-C can leave
    # held for ever. A SimpleQueue is safe to interrupt.
    finished: SimpleQueue[tuple[int, Any, BaseException | None]] = SimpleQueue()
    numbers = itertools.count()
    ready = {}

    def take_tasks() -> None:
        prepare()
        while not stopped.is_set() and (number := next(numbers)) < len(tasks):
            try:
                finished.put((number, work(tasks[number]), None))
            except BaseException as error:
                finished.put((number, None, error))

    threads = [Thread(target=take_tasks) for _ in range(min(workers, len(tasks)))]
    try:
        for thread in threads:
            thread.start()
        for wanted in range(len(tasks)):
            while wanted not in ready:
                arrived = finished.get()
                ready[arrived[0]] = arrived
            _, outcome, failure = ready.pop(wanted)
            if failure is not None:
                raise failure
            yield outcome
    finally:
        stopped.set()
        for thread in filter(Thread.is_alive, threads):
            thread.join()


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of ``size`` items that cover ``total``."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def _in_joblib_worker() -> bool:
    """Whether this is a joblib worker, where joblib has itself put threads in place of processes."""
    import joblib

    backend = joblib.parallel.get_active_backend()[0]
    return bool(backend.nesting_level and getattr(backend, "uses_threads", False))


def backend_is_set() -> bool:
    """Whether the user has chosen a backend with ``joblib.parallel_config``."""
    joblib = sys.modules.get("joblib")
    if joblib is None:
        return False
    # A backend that was chosen is the active one whatever is preferred.
    active = joblib.parallel.get_active_backend
    return active()[0] is active(prefer="threads")[0] and not _in_joblib_worker()


def _alone(work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    with one_blas_thread():
        return work(*arguments)


def on_processes(
    work: Callable[..., Outcome], tasks: Sequence[Any], workers: int, *shared: Any
) -> Generator[Outcome, None, None]:
    """Each ``work(*shared, task)`` in order, through joblib. In one of its workers the tasks take turns."""
    import joblib

    if _in_joblib_worker():
        yield from on_threads(partial(work, *shared), tasks, 1)
        return
    streams = joblib.parallel.get_active_backend()[0].supports_return_generator
    parallel = joblib.Parallel(workers, return_as="generator" if streams else "list")
    yield from parallel(joblib.delayed(_alone)(work, *shared, task) for task in tasks)


def _stacked(packed: np.ndarray, blocks: Sequence[slice]) -> np.ndarray:
    work = pickle.loads(packed.data)
    return np.concatenate([work(block) for block in blocks])


@dataclass(frozen=True)
class Runner:
    """Runs blocks of replicates. The blocks are fixed beforehand, so the workers cannot alter a result."""

    workers: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        resolve_workers(self.workers)

    def run(
        self,
        work: Callable[[slice], np.ndarray],
        blocks: Sequence[slice],
        *,
        compiled: bool,
        task: str,
        costly: bool = False,
    ) -> np.ndarray:
        """The rows that ``work`` gives for each block, in order.

        Compiled work uses every core unless told otherwise. A user's callable may not be safe to
        share, so it leaves this process only when ``workers`` asks for that. Callables and ``costly``
        work also go to a backend, such as Dask's, that ``joblib.parallel_config`` has set.
        """
        if (costly or not compiled) and self.workers != 1 and backend_is_set():
            outcomes = self._on_processes(work, blocks)
        elif compiled:
            outcomes = on_threads(work, blocks, resolve_workers(self.workers))
        elif self.workers in (None, 1) or _in_joblib_worker():
            outcomes = on_threads(work, blocks, 1)
        else:
            outcomes = self._on_processes(work, blocks)
        rows = []
        with closing(outcomes), Progress(task, blocks[-1].stop, self.progress) as bar:
            for outcome in outcomes:
                rows.append(outcome)
                bar.advance(len(outcome))
        # Each column is kept together in memory, as what follows works on one at a time.
        stacked = np.empty((sum(map(len, rows)), *rows[0].shape[1:]), rows[0].dtype, order="F")
        return np.concatenate(rows, out=stacked)

    def _on_processes(
        self, work: Callable[[slice], np.ndarray], blocks: Sequence[slice], retries: int = 3
    ) -> Generator[np.ndarray, None, None]:
        import cloudpickle
        import joblib

        workers = resolve_workers(self.workers)
        if self.workers is None:  # A backend is set, and decides.
            workers = joblib.parallel.get_active_backend()[1] or -1
        # As one array the work, with its data, is sent once: joblib maps large arrays into the memory
        # of local workers, and scatters them on Dask.
        packed = np.frombuffer(cloudpickle.dumps(work), dtype=np.uint8)
        parts = spans(len(blocks), len(blocks) // (8 * joblib.effective_n_jobs(workers)))
        done = 0
        try:
            for outcome in on_processes(_stacked, [blocks[part] for part in parts], workers, packed):
                done += 1
                yield outcome
        except CancelledError:
            # A worker died with the only copy of the scattered data. What is left is sent again.
            if not retries:
                raise
            yield from self._on_processes(work, blocks[parts[done].start :], retries - 1)
