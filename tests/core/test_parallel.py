"""Where work runs, and what it does to the linear algebra library's threads."""

import os
import threading
from concurrent.futures import CancelledError

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_info, threadpool_limits

import bayesresample as br
from bayesresample.core import parallel
from bayesresample.core.parallel import Runner, on_threads, spans
from bayesresample.samplers.driver import settle
from bayesresample.samplers.laplace import sample_near_peak


def blas_threads(_=None):
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture
def two_blas_threads():
    with threadpool_limits(2, "blas"):
        yield


@pytest.mark.parametrize("workers", [1, 3])
def test_blas_has_one_thread_during_our_work_and_its_own_afterwards(workers, two_blas_threads):
    assert list(on_threads(blas_threads, range(4), workers)) == [{1}] * 4
    assert blas_threads() == {2}
    with pytest.raises(ZeroDivisionError):
        list(on_threads(lambda k: 1 / k, range(4), workers))
    assert blas_threads() == {2}


def test_overlapping_calls_restore_blas_only_when_the_last_ends(two_blas_threads):
    first, second = (on_threads(blas_threads, range(2), 1) for _ in "ab")
    next(first), next(second)
    first.close()
    assert list(second) == [{1}]
    assert blas_threads() == {2}


@pytest.mark.slow
def test_a_long_product_has_the_same_digits_on_any_workers(two_blas_threads):
    x = np.random.default_rng(0).normal(size=30_000)
    one, two = (
        br.bootstrap(x, lambda v: v @ v, n_resamples=200, rng=1, workers=k).replicates for k in (1, 2)
    )
    assert_array_equal(one, two)


def places(workers=None):
    """The processes and threads that a user's function ran on, apart from the caller's own."""

    def work(block):
        return np.array([[os.getpid(), threading.get_ident()]])

    found = Runner(workers).run(work, spans(32, 1), compiled=False, task="")
    return set(map(tuple, found.tolist())) - {(os.getpid(), threading.get_ident())}


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_inside_a_joblib_worker_a_function_stays_on_its_thread(backend):
    tasks = [joblib.delayed(places)(workers) for workers in (None, 2)]
    assert joblib.Parallel(2, backend=backend)(tasks) == [set(), set()]


@pytest.mark.slow
@pytest.mark.parametrize(("backend", "same_process"), [("threading", True), ("loky", False)])
def test_a_backend_that_the_user_chose_is_used(backend, same_process):
    assert not places()
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert {pid == os.getpid() for pid, _ in places()} == {same_process}
        assert not places(workers=1)


def test_a_samplers_pilot_has_one_blas_thread_too(two_blas_threads):
    seen = set()

    def log_densities(points):
        seen.update(blas_threads())
        return -(points**2).sum(axis=1) / 2

    sample_near_peak(log_densities, np.zeros(1), np.eye(1), settle(1, draws=100, rng=1))
    assert seen == {1}


@pytest.mark.filterwarnings("ignore::bayesresample.errors.ConvergenceWarning")
def test_inside_a_joblib_worker_a_density_stays_on_its_thread():
    def other_threads():
        seen = set()

        def log_density(x):
            seen.add(threading.get_ident())
            return -(x**2) / 2

        br.metropolis(log_density, initial=0.0, draws=100, workers=2, rng=1)
        return seen - {threading.get_ident()}

    assert joblib.Parallel(2, backend="threading")([joblib.delayed(other_threads)()]) == [set()]


def test_work_that_was_cancelled_goes_on_from_where_it_stopped(monkeypatch):
    """As when a worker dies with the only copy of the data. Here that happens after every few parts."""

    def cancelled_after(count):
        def on_processes(function, parts, workers, packed):
            yield from (function(packed, part) for part in parts[:count])
            if len(parts) > count:
                raise CancelledError

        monkeypatch.setattr(parallel, "on_processes", on_processes)
        return parallel.Runner(2).run(
            lambda block: np.arange(10.0)[block, None], parallel.spans(10, 1), compiled=False, task=""
        )

    assert cancelled_after(3).ravel().tolist() == list(range(10))
    with pytest.raises(CancelledError):
        cancelled_after(1)
