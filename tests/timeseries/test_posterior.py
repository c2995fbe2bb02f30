"""The engines against an outside reference, the prior, and each other.

Bounds of 4.5 Monte Carlo standard errors give each test a false-alarm rate near 0.1%.
"""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesresample as br
from benchmarks import series_calibration as calibration
from tests.helpers import DATA, ENGINES, fit_general, fit_series, mean_and_error

REFERENCE_ESS, REFERENCE_ROUNDING = 28_351, 5e-5


@pytest.mark.parametrize("engine", ENGINES)
def test_matches_the_reference_posterior(engine):
    reference = json.loads((DATA / "two_group_posterior.json").read_text())
    fit = fit_series(engine=engine, priors="flat", draws=4000)
    for name, draws in fit.draws.items():
        known = {key: np.array(value) for key, value in reference[name].items()}
        # Each figure of the reference is the mean of some function of the draws.
        for values, expected in (
            (draws, known["mean"]),
            ((draws - known["mean"]) ** 2, known["sd"] ** 2),
            (draws < known["q025"], 0.025),
            (draws < known["median"], 0.5),
            (draws < known["q975"], 0.975),
        ):
            mean, error = mean_and_error(values)
            error = np.hypot(error, values.std(axis=(0, 1)) / np.sqrt(REFERENCE_ESS))
            assert np.all(np.abs(mean - expected) < 4.5 * error + REFERENCE_ROUNDING), name
    assert fit.windows(simultaneous=False).to_dict("records") == [{"start": 7, "end": 12, "sign": 1}]
    assert (fit.engine, fit.converged, fit.divergences) == (engine, True, 0)


def assert_same_posterior(stan, gibbs):
    for name, draws in gibbs.draws.items():
        for cut in np.quantile(draws, [0.1, 0.5, 0.9], axis=(0, 1)):
            (a, a_error), (b, b_error) = (mean_and_error(fit.draws[name] < cut) for fit in (stan, gibbs))
            assert not np.any(np.abs(a - b) > 4.5 * np.hypot(a_error, b_error)), name


@pytest.mark.stan
@pytest.mark.parametrize("design", ["article", pytest.param("pairs", marks=pytest.mark.slow)])
def test_engines_agree_on_uneven_times_and_empty_cells(design):
    table, _ = calibration.simulate(design, np.random.default_rng(0))
    stan, gibbs = (
        calibration.fit_of(design, table, engine=engine, draws=1000, rng=1) for engine in ("stan", "gibbs")
    )
    assert len(stan.times) == 6
    assert stan.draws.keys() == gibbs.draws.keys()
    # The draws between two times rest on how each engine divides the curves into their parts.
    between = [fit.at(4.5)[["estimate", "low_50", "high_50", "trend"]] for fit in (stan, gibbs)]
    assert_allclose(*between, atol=0.15 * gibbs.at(4.5)["se"].max())
    assert_same_posterior(stan, gibbs)


@pytest.mark.stan
@pytest.mark.slow
@pytest.mark.parametrize("design", calibration.FAMILIES)
def test_engines_agree_in_every_family(design):
    table, _ = calibration.simulate(design, np.random.default_rng(0))
    table["value"] = table["value"].clip(upper=40)  # Large counts make Stan's explicit curves slow.
    stan, gibbs = (
        calibration.fit_of(design, table, engine=engine, chains=2, draws=draws, warmup=200, rng=1)
        for engine, draws in (("stan", 500), ("gibbs", 2000))
    )
    assert_same_posterior(stan, gibbs)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("engine", "design", "simulations"),
    [
        *(("gibbs", design, 40) for design in calibration.DESIGNS),
        pytest.param("stan", "article", 20, marks=pytest.mark.stan),
    ],
)
def test_simulation_based_calibration(engine, design, simulations):
    ranks = calibration.ranks(engine, design, simulations, seed=1)
    assert calibration.adjusted_pvalue(ranks) > calibration.FALSE_ALARM_RATE


@pytest.mark.slow
def test_calibration_notices_a_wrong_prior(monkeypatch):
    fit = br.two_group_series
    narrow = calibration.PRIORS | {"sigma_trend": 0.1}
    monkeypatch.setattr(br, "two_group_series", lambda table, **kw: fit(table, **kw | {"priors": narrow}))
    assert (
        calibration.adjusted_pvalue(calibration.ranks("gibbs", "article", 60)) < calibration.FALSE_ALARM_RATE
    )


@pytest.mark.stan
def test_auto_spends_no_time_on_stan_for_the_general_model():
    assert fit_general(engine="auto", subject=None).engine == "gibbs"


def test_auto_does_not_retry_a_failed_compile(tmp_path, monkeypatch):
    (tmp_path / "makefile").write_text("CMDSTAN_VERSION := 2.38.0\n")
    monkeypatch.setenv("CMDSTAN", str(tmp_path))
    monkeypatch.setenv("BAYESRESAMPLE_CACHE", str(tmp_path / "cache"))
    first = fit_series(engine="auto")
    (record,) = (tmp_path / "cache").glob("*.failed")
    written = record.stat().st_mtime_ns
    second = fit_series(engine="auto")
    assert (second.engine, second.notes, record.stat().st_mtime_ns) == ("gibbs", first.notes, written)
    assert "could not compile" in second.notes[0]
