"""What every posterior shares: one estimate, one verdict, derive, save and load. And every result pickles."""

import pickle
import subprocess
import sys

import arviz
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.core.diagnostics import Sampling
from bayesresample.core.variables import Variable
from tests.helpers import figure_text

IQ = br.datasets.iq()


def with_dimensions(**about):
    rng = np.random.default_rng(0)
    variables = {
        "mu": Variable(rng.normal(5, 1, (4, 500))),
        "theta": Variable(rng.normal([1, 2, 3], 1, (4, 500, 3)), {"school": ["a", "b", "c"]}),
        "hidden": Variable(rng.normal(size=(4, 500, 2)), {"k": [1, 2]}, listed=False),
        "fixed": Variable(np.ones((4, 500)), may_be_constant=True),
    }
    return br.Posterior(variables=variables, method="made up", seed=1, heading="Schools", **about)


POSTERIORS = {
    "bayesian bootstrap": lambda: br.bayesian_bootstrap(IQ, "mean", value=["math", "verbal"], rng=1),
    "beta": lambda: br.beta_sampler(2, 9, rng=1),
    "density": lambda: br.metropolis(lambda a, b: -a * a - (b - 3) ** 2, initial={"a": 0, "b": 0}, rng=1),
    "independence": lambda: br.independence_sampler(lambda x: -abs(x), stats.t(3), rng=1),
    "labelled states": lambda: br.metropolis({"dry": 3, "wet": 1, "snow": 2}, rng=1),
    "numbered states": lambda: br.metropolis({10: 3, 5: 1, 7: 2}, rng=1),
    "regression": lambda: br.regression("math ~ I(verbal / 2)", IQ, method="posterior", rng=1),
    "dimensions": lambda: with_dimensions(sampling=Sampling(divergences=np.zeros((4, 500), int))),
}


@pytest.mark.parametrize("make", POSTERIORS.values(), ids=POSTERIORS)
def test_a_saved_posterior_comes_back(make, tmp_path):
    made = make()
    made.save(tmp_path / "saved.nc")
    loaded = br.load(tmp_path / "saved.nc")
    assert isinstance(made, br.Posterior)
    assert_array_equal(loaded.draws, made.draws)
    assert_frame_equal(loaded.summary(), made.summary()[loaded.summary().columns])
    assert (loaded.seed, loaded.converged, loaded.proposal) == (1, True, made.proposal)
    assert list(loaded.variables) == list(made.variables)
    assert arviz.from_netcdf(tmp_path / "saved.nc").posterior.sizes["chain"] == len(made.draws)


def test_the_estimate_is_the_median_on_every_scale():
    posterior = br.beta_sampler(1, 9, draws=50_000, rng=1)
    assert posterior.estimate == approx(stats.beta(1, 9).median(), abs=0.002)
    assert posterior.mean == approx(0.1, abs=0.002)
    assert posterior.summary()["estimate"].item() == posterior.estimate
    assert posterior.derive(np.log).estimate == approx(np.log(posterior.estimate))


def test_variables_with_dimensions():
    posterior = with_dimensions()
    assert posterior.labels == ["mu", "theta[a]", "theta[b]", "theta[c]", "fixed"]
    assert_allclose(posterior.estimate, [5, 1, 2, 3, 1], atol=0.12)
    assert list(posterior.to_arviz().posterior["theta"]["school"]) == ["a", "b", "c"]
    theta, mu = posterior.variables["theta"].values, posterior.variables["mu"].values
    assert_allclose(posterior.derive(lambda d: d["theta"] - d["mu"]).draws, theta - mu[..., None])
    assert_allclose(posterior.derive({"theta[c]": 2, "mu": -1}).draws, 2 * theta[..., 2] - mu)
    with pytest.raises(br.InputError, match="Did you mean 'mu'"):
        posterior.derive(lambda d: d["mu1"])
    with pytest.raises(br.InputError, match="undefined"):
        posterior.derive(lambda d: np.log(d["mu"] - 3))


def test_derive_gets_the_labels_of_states():
    wet = br.metropolis({"dry": 3, "wet": 1}, rng=1).derive(lambda state: state == "wet")
    assert wet.mean == approx(0.25, abs=0.01)


def test_a_failure_outlasts_its_note_and_travels(tmp_path):
    with pytest.warns(br.ConvergenceWarning):
        fit = br.regression("math ~ verbal", IQ, method="posterior", draws=20, rng=1)
    fit.notes.clear()
    fit.save(tmp_path / "failed.nc")
    for result in (fit, fit.derive({"verbal": 2}), br.load(tmp_path / "failed.nc")):
        assert not result.converged
        assert not result.summary()["converged"].any()
        assert result.interval().detail == "not converged"
        assert "not converged" in " ".join(figure_text(result.plot()))
    assert not fit.predict({"verbal": 100})["converged"].any()


def test_divergences_are_a_failure():
    posterior = with_dimensions(sampling=Sampling(divergences=np.eye(4, 500, dtype=int)))
    with pytest.warns(br.ConvergenceWarning, match="4 transitions diverged"):
        assert posterior.convergence.problems == ["4 transitions diverged"]


RESULTS = POSTERIORS | {
    "bootstrap": lambda: br.bootstrap(IQ, "sd", value="math", rng=1),
    "own function": lambda: br.bootstrap(IQ, lambda rows: rows["math"].mean(), n_resamples=999, rng=1),
    "parametric": lambda: br.bootstrap(
        IQ["math"], "mean", scheme="parametric", distribution=stats.norm, rng=1
    ),
    "jackknife": lambda: br.jackknife(IQ["math"], "trimmed_mean"),
    "test": lambda: br.permutation_test((IQ["math"], IQ["verbal"])),
    "case regression": lambda: br.regression("math ~ np.log(verbal)", IQ),
    "derived": lambda: br.regression("math ~ verbal", IQ, n_resamples=999).derive(lambda b: b.sum()),
    "validation": lambda: br.cross_validate("math ~ verbal", IQ),
    "monte carlo": lambda: br.monte_carlo(lambda x: x > 1, stats.norm()),
    "report": lambda: br.compare(IQ, "correlation", value=["math", "verbal"], rng=1),
    "regression report": lambda: br.compare("math ~ verbal", IQ, rng=1),
    "rebalanced": lambda: br.rebalance(pd.DataFrame({"y": [0, 0, 0, 1]}), by="y"),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_every_result_pickles(make):
    made = make()
    copy = pickle.loads(pickle.dumps(made))
    assert_frame_equal(copy.summary(), made.summary())
    assert copy.plot().axes


def test_a_full_disk_gives_an_error_and_keeps_the_old_file(tmp_path):
    (path := tmp_path / "kept.nc").write_text("earlier")
    code = (
        "import resource, sys, bayesresample as br\n"
        "made = br.beta_sampler(2, 3, rng=1)\n"
        "made.diagnostics\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))\n"
        "try: made.save(sys.argv[1])\n"
        "except OSError: print('refused')"
    )
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=True)
    assert done.stdout == "refused\n"
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
