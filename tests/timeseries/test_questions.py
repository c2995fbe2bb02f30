"""The questions that a fit answers."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.timeseries import between, questions
from benchmarks import series_dense as dense
from tests.helpers import figure_text, fit_general, fit_series
from tests.timeseries.studies import chicks, trial

ARTICLE = br.datasets.two_group_article()


@pytest.fixture(scope="module")
def fit():
    return fit_general()


@pytest.fixture(scope="module")
def diets():
    return fit_general(chicks(), baseline=0)


def test_answers_come_from_the_draws(fit):
    draws = fit.draws["difference"]
    part = draws[..., 7:12]
    assert_allclose(fit.average(8, 12).draws, part.mean(axis=2))
    assert_allclose(np.abs(fit.peak(7.5, 12).draws), np.abs(part).max(axis=2))
    assert fit.contrast(1, 2).peak(8, 12).estimate == approx(-fit.peak(8, 12).estimate)
    assert_allclose(fit.change(8).draws, draws[..., 7:].mean(axis=2) - draws[..., :7].mean(axis=2))
    assert fit.probability(0.5, start=8, end=12) == np.mean(np.abs(part).max(axis=2) > 0.5)
    assert fit.summary(rope=0.5).loc[8, "p_beyond"] == np.mean(np.abs(part[..., 0]) > 0.5)


def test_an_average_weighs_each_time_by_the_stretch_that_it_stands_for():
    fit = fit_general(trial(), baseline=0)  # Its times are 0, 1, 3, 6 and 10.
    draws = fit.draws["difference"]
    assert_allclose(fit.average(1, 10).draws, draws[..., 1:] @ [1.5, 2.5, 3.5, 4] / 11.5)
    assert_allclose(fit.change(3).draws, draws[..., 2:] @ [0.25, 0.35, 0.4] - draws[..., :2] @ [0.4, 0.6])


def test_several_groups_have_a_block_each_and_one_band(diets):
    table, draws = diets.summary(), diets.draws["difference"]
    assert list(table["contrast"]) == list(np.repeat(["2 - 1", "3 - 1", "4 - 1"], 12))
    assert list(table.index) == list(diets.times) * 3
    assert_allclose(table["estimate"], np.median(draws, axis=(0, 1)).ravel())
    fresh = fit_general(chicks(), baseline=0, rng=2).draws["difference"].reshape(4000, -1)
    inside = (table["band_low"].to_numpy() <= fresh) & (fresh <= table["band_high"].to_numpy())
    assert inside.all(axis=1).mean() == approx(0.95, abs=0.02)
    assert set(diets.windows()["contrast"]) >= {"3 - 1", "4 - 1"}
    assert list(diets.timing()["contrast"][::3]) == list(diets.windows()["contrast"])
    assert list(diets.average().estimate.index) == diets.contrasts
    assert diets.probability(100) == np.mean(np.abs(draws).max(axis=(2, 3)) > 100)


def test_any_two_groups_can_be_contrasted(diets):
    own, draws = diets.contrast(4, "3"), diets.draws["difference"]
    curves = diets.curves().set_index("group", append=True)["estimate"].unstack()
    assert own.contrasts == ["4 - 3"]
    assert_allclose(own.summary()["estimate"], np.median(draws[:, :, 2] - draws[:, :, 1], axis=(0, 1)))
    assert_allclose(own.summary()["trend"], curves["3"])
    assert_allclose(curves["3"], np.median(diets.draws["trend"] + draws[:, :, 1], axis=(0, 1)))
    assert_allclose(diets.contrast(1, 3).average(10, 21).draws, -diets.average(10, 21).draws[..., 1])
    assert list(own.windows()) == ["start", "end", "sign"]
    assert {"Diet 3 (reference)", "Diet 4 - Diet 3"} <= {
        text.replace("group", "Diet") for text in figure_text(own.plot())
    }
    assert {"group 2 - group 1", "group 4 - group 1", "time"} <= set(figure_text(diets.plot()))


def test_the_log_scale_reports_ratios(fit):
    logged = fit_general(ARTICLE.assign(value=np.exp(ARTICLE["value"])), log=True)
    columns = ["estimate", "low", "band_high", "trend"]
    assert_allclose(logged.summary()[columns], np.exp(fit.summary()[columns]), rtol=1e-6)
    assert_allclose(logged.curves()["high"], np.exp(fit.curves()["high"]), rtol=1e-6)
    assert_allclose(logged.change(8).draws, np.exp(fit.change(8).draws), rtol=1e-6)
    assert logged.contrasts == ["2 / 1"]
    assert logged.probability(np.exp(0.3)) == approx(fit.probability(0.3))
    assert logged.windows(False, rope=np.exp(0.1)).equals(fit.windows(False, rope=0.1))
    assert "Ratio of value" in figure_text(logged.plot())


def test_the_timing_of_a_sharp_window():
    sharp = fit_general(br.datasets.simulate_two_group(shift=-3, rng=1))
    assert sharp.timing()[["estimate", "low", "high"]].to_numpy().tolist() == [[8] * 3, [12] * 3, [4] * 3]
    assert sharp.timing(rope=10).empty
    above = np.array([[1, 1, 1, 1], [0, 0, 1, 0], [1, 0, 1, 1], [1, 1, 0, 1]], dtype=bool)
    assert_array_equal(questions.run_around(above, 2), [[0, 2, 2], [3, 2, 3]])


@pytest.mark.parametrize("model", ["article", None])
def test_a_time_in_between_is_answered_as_if_it_were_on_the_grid(model):
    table = ARTICLE[ARTICLE["time"] <= 12].assign(time=lambda d: d["time"] + 0.01 * d["time"] ** 2)
    table = table[~table["time"].between(4, 4.5)]
    without = fit_series(table, model=model, priors="flat", draws=8000)
    within = fit_series(
        pd.concat([table, pd.DataFrame({"time": [4.0], "group": [1]})]),
        model=model,
        priors="flat",
        draws=8000,
    )
    columns = ["estimate", "low_50", "high_50", "trend", "trend_low", "trend_high"]
    assert_allclose(without.at(4.0)[columns], within.summary().loc[[4.0], columns], atol=0.02)
    assert_allclose(without.at(without.times[[0, -1]])[columns], without.summary()[columns].iloc[[0, -1]])


def test_between_times_the_groups_differ_only_after_the_baseline():
    table = fit_general(chicks().query("group < 3"), baseline=2).at([1, 3, 4])
    assert table["se"].iloc[0] == 0
    assert 0 < table["estimate"].iloc[1] < 2 * table["estimate"].iloc[2]
    assert 0 < table["se"].iloc[1] < 3 * table["se"].iloc[2]


def test_the_drift_is_bridged_by_its_own_covariance():
    times, growths = np.array([0, 1, 4, 5.0]), {"line_growth": 2, "wave_growth": 3}
    line, wave = between.drift_covariances(dense.clock_of(times))
    assert_allclose(4 * line + 9 * wave, dense.drift_covariance(times, {"sigma_drift": 1}, growths))


def test_a_cauchy_step_is_split_by_its_conditional_law():
    steps = between.split_step(*np.repeat([[3.0], [0.2], [0.8]], 20_000, axis=1), np.random.default_rng(0))
    grid = np.linspace(-300, 300, 600_001)
    cumulative = np.cumsum(stats.cauchy.pdf(grid, 0, 0.2) * stats.cauchy.pdf(3 - grid, 0, 0.8))
    assert stats.kstest(steps, lambda x: np.interp(x, grid, cumulative / cumulative[-1])).pvalue > 0.001


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit: fit.at(30), "within the series"),
        (lambda fit: fit.at("2024-01-01"), "same kind"),
        (lambda fit: fit.average(12, 8), "No time of the series"),
        (lambda fit: fit.change(1), "no time before it"),
        (lambda fit: fit.probability(-1), "from 0 up"),
        (lambda fit: fit.contrast(1, 3), "The groups are '1', '2'"),
        (lambda fit: fit.contrast(1, 1), "two different groups"),
        (lambda fit: fit.calibrate(group=3), "not a group"),
    ],
)
def test_bad_input_names_its_cause(fit, call, cause):
    with pytest.raises(br.InputError, match=cause):
        call(fit)
