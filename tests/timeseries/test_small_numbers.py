"""Numbers that a whole fit barely shows, each against its own formula."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

from bayesresample.timeseries import between, spread
from bayesresample.timeseries.by_code import means_by
from bayesresample.timeseries.calibration import Calibration
from bayesresample.timeseries.preparing import prepare
from bayesresample.timeseries.raw_means import Adjustment, Tracks
from tests.helpers import fit_series
from tests.timeseries.studies import trial


def test_means_by_code():
    assert means_by(np.array([0, 2, 2]), np.array([1.0, 2, 6]), 4).tolist() == [1, 0, 4, 0]


def test_false_alarm_rates_are_shares_of_the_splits():
    alarms = pd.DataFrame({"simultaneous": np.arange(20) < 2, "pointwise": np.arange(20) < 9})
    result = Calibration(alarms, 0.95, 1, "", [])
    assert result.rate == 0.1
    wilson = stats.binomtest(9, 20).proportion_ci(method="wilson")
    assert result.summary().loc["pointwise", ["estimate", "low", "high"]].tolist() == approx([0.45, *wilson])


def test_only_a_scatter_that_stands_out_gets_a_knot():
    """Times of few rows have a poor variance, which must not pull the line away from those of many."""
    df, knots = np.tile([1.0, 400.0], 20), np.array([0, 39])
    scatter = df * np.tile([0.01, 1.0], 20)
    assert spread._strangest_time(scatter, df, knots) is None
    scatter[21] *= 1.6
    assert spread._strangest_time(scatter, df, knots) == 21


def test_the_drift_between_two_times_has_its_conditional_law():
    clock, drift, size = np.array([0, 0.4, 1]), np.array([0.3, -1.0, 2.0]), 20_000
    model = SimpleNamespace(clock=clock, data=SimpleNamespace(n_equal=0), drift_size=np.full(3, 2.0))
    growths = {"line_growth": np.full(size, 2.0), "wave_growth": np.full(size, 3.0)}
    drawn = between._Gap(model, growths, 1, 0.5, np.random.default_rng(0)).drift(np.tile(drift, (size, 1)))
    line, wave = between.drift_covariances(np.append(clock, 0.7))
    covariance = 4 * (4 * line + 9 * wave)
    pulls = np.linalg.solve(covariance[:3, :3], covariance[:3, 3])
    law = stats.norm(pulls @ drift, np.sqrt(covariance[3, 3] - pulls @ covariance[:3, 3]))
    assert stats.kstest(drawn, law.cdf).pvalue > 0.001


def test_arviz_gets_the_priors_density_and_rows_like_the_data():
    fit = fit_series(priors={"sigma_obs": 2})
    tree, draws, data = fit.to_arviz(), fit.draws, fit.data
    assert_allclose(tree.log_prior["sigma_obs_prior"], -((draws["sigma_obs"] / 2) ** 2) / 2)
    means = draws["trend"][..., data.position] + data.group * draws["difference"][..., data.position]
    noise = (tree.posterior_predictive["value"].to_numpy() - means) / draws["sigma_obs"][..., None]
    assert (noise.mean(), noise.std()) == approx((0, 1), abs=0.01)


def test_residuals_are_enlarged_for_the_slope_on_the_baseline():
    table = trial(n=8)
    tracks = Tracks.of(
        prepare(table, time="time", value="value", group="group", subject="id", baseline=0).data
    )
    wide = table.pivot(index=["id", "group"], columns="time", values="value").add_prefix("t").reset_index()
    found = Adjustment(tracks, tracks.group).residuals[tracks.time == 1] * tracks.data.standardisation()[1]
    assert found @ found / 6 == approx(smf.ols("t1 ~ group + t0", wide).fit().scale)
