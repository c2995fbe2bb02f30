"""Costly work on a real local Dask cluster."""

import os

import joblib
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn import tree

import bayesresample as br
from tests.helpers import fit_series

pytestmark = pytest.mark.slow
X = np.random.default_rng(0).lognormal(size=20_000)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
def test_a_cluster_gives_what_one_machine_does(client):
    fit, model = fit_series(subject="id"), tree.DecisionTreeRegressor(random_state=0)

    def work():
        return (
            br.bootstrap(X[:2000], lambda x: np.log(x).std(), n_resamples=500, rng=1).replicates,
            br.cross_validate(model, br.datasets.iq(), value="math", folds=4, rng=1).predictions,
            fit.calibrate(4, level=0.5).alarms,
        )

    with joblib.parallel_config(backend="dask"):
        remote = work()
        assert (
            os.getpid()
            not in br.bootstrap(X, lambda x: os.getpid() + x[0] * 1e-9, n_resamples=200).replicates.round()
        )
    for there, here in zip(remote, work(), strict=True):
        assert_array_equal(there, here)


class Counted:
    """A statistic that counts how often it, and so the job that holds the data, is sent."""

    sent = 0

    def __call__(self, x):
        return x.mean()

    def __reduce__(self):
        Counted.sent += 1
        return Counted, ()


def test_the_data_are_sent_once_however_many_tasks_there_are(client):
    with joblib.parallel_config(backend="dask"):
        br.bootstrap(X, Counted(), n_resamples=400, rng=1)
    assert Counted.sent == 1


def test_a_worker_may_die_midway(client, tmp_path):
    home, marker = os.getpid(), tmp_path / "died"

    def fatal_once(x):
        if os.getpid() != home and x[0] > 3 and not marker.exists():
            marker.touch()
            os._exit(1)
        return x.mean()

    with joblib.parallel_config(backend="dask"):
        remote = br.bootstrap(X, fatal_once, n_resamples=600, rng=1).replicates
    assert marker.exists()
    assert_array_equal(remote, br.bootstrap(X, fatal_once, n_resamples=600, rng=1).replicates)
