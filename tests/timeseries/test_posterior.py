"""The engines against an outside reference, the prior, and each other.

Bounds of 4.5 Monte Carlo standard errors give each test a false-alarm rate near 0.1%.
"""

import json

import numpy as np
import pandas as pd
import pytest

import bayesresample as br
from benchmarks import series_calibration as calibration
from tests.helpers import DATA, ENGINES, fit_series, mean_and_error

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


@pytest.mark.stan
@pytest.mark.filterwarnings("ignore:The fitted difference strays")  # Most raw means here are of one row.
@pytest.mark.parametrize("subject", [None, pytest.param("id", marks=pytest.mark.slow)])
def test_engines_agree_on_uneven_times_and_empty_cells(subject):
    table = br.datasets.simulate_two_group(n_times=14, n_series=(6, 3), missing=0.6, shift=1, rng=5)
    table = table[~((table["group"] == 2) & table["time"].isin([1, 2, 9]))]
    if subject:  # Subjects differ, one drops out, and one has repeated rows.
        table = table[(table["id"] != 2) | (table["time"] < 6)]
        table = pd.concat(
            [table, table[table["id"] == 1].assign(value=lambda d: d["value"] + np.cos(d["time"]) / 3)]
        )
        table = table.assign(value=table["value"] + np.sin(3 * table["id"]) * (1 + table["time"] / 10))
    no_values = pd.DataFrame({"time": range(1, 15), "group": 1})
    table = pd.concat([table[table["time"] != 6], no_values])
    table = table.assign(time=table["time"] ** 1.5)
    stan, gibbs = (
        fit_series(table, engine=engine, subject=subject, draws=4000) for engine in ("stan", "gibbs")
    )
    assert len(stan.times) == 14
    for name, draws in gibbs.draws.items():
        for cut in np.quantile(draws, [0.1, 0.5, 0.9], axis=(0, 1)):
            (a, a_error), (b, b_error) = (mean_and_error(fit.draws[name] < cut) for fit in (stan, gibbs))
            assert np.all(np.abs(a - b) <= 4.5 * np.hypot(a_error, b_error)), name


@pytest.mark.slow
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("subjects", [False, True])
def test_simulation_based_calibration(engine, subjects):
    ranks = calibration.ranks(engine, {"gibbs": 300, "stan": 50}[engine], seed=1, subjects=subjects)
    assert calibration.adjusted_pvalue(ranks) > calibration.FALSE_ALARM_RATE


@pytest.mark.slow
def test_calibration_notices_a_wrong_prior(monkeypatch):
    fit = br.two_group_series
    narrow = calibration.PRIORS | {"sigma_trend": 0.1}
    monkeypatch.setattr(br, "two_group_series", lambda table, **kw: fit(table, **kw | {"priors": narrow}))
    assert calibration.adjusted_pvalue(calibration.ranks("gibbs", 80)) < calibration.FALSE_ALARM_RATE
