"""The general model on the designs that studies have."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.timeseries import variables
from bayesresample.timeseries.doubts import doubts
from bayesresample.timeseries.model import WIDTHS, SeriesModel
from benchmarks.series_trials import depression_fit
from tests.helpers import DATA, fit_general, fit_series
from tests.timeseries.studies import chicks, crossover, long_table, trial


def test_two_diets_differ_as_welch_says_whichever_is_the_reference():
    table = chicks().query("group in [1, 3]")
    fit, swapped = (fit_series(table, subject="id", reference=reference) for reference in (1, 3))
    last = table.query("time == 21").groupby("group")["value"]
    welch = stats.ttest_ind(last.get_group(3), last.get_group(1), equal_var=False).confidence_interval()
    assert fit.summary().loc[21, ["low", "high"]].tolist() == approx(list(welch), abs=20)
    assert fit.windows()[["end", "sign"]].iloc[-1].tolist() == [21, 1]
    # A median has a Monte Carlo error of about 0.025 SDs in each fit.
    assert_allclose(
        fit.summary()["estimate"] / fit.summary()["se"],
        -swapped.summary()["estimate"] / fit.summary()["se"],
        atol=0.15,
    )
    assert_allclose(fit.summary()["se"], swapped.summary()["se"], rtol=0.08)
    assert not fit.notes


def test_a_small_noisy_group_gets_its_own_spread():
    rng = np.random.default_rng(0)
    group = np.repeat([0, 1], [30, 6])
    values = rng.normal(size=(36, 1)) + rng.normal(0, 0.5, (36, 8))
    for own, factor in ((values[:30], 1), (values[30:], 3)):  # Six subjects may be far from their law's SD.
        own *= factor * np.sqrt(1.25 / own.var(axis=0, ddof=1).mean())
    fit = fit_general(long_table(values, group))
    true_error = np.sqrt(1.25 * (1 / 30 + 9 / 6))  # With one spread for both it would be 0.72 for 1.38.
    assert fit.summary()["se"].mean() == approx(true_error, rel=0.3)
    first, second = np.median(fit.draws["group_scales"].mean(axis=-1), axis=(0, 1))
    assert second / first == approx(3, rel=0.3)


def test_a_subject_in_both_groups_is_compared_with_itself():
    fit = fit_general(crossover())
    assert fit.windows().to_dict("records") == [{"start": 4, "end": 6, "sign": 1}]
    assert fit.summary()["se"].max() < 0.2
    assert "16 of the 16 IDs in 'id' occur in more than one group" in fit.notes[0]
    assert "16 of them seen in several groups" in repr(fit)
    check = fit.compare()
    assert check.verdict.startswith("The methods agree: the groups differ at 4 to 6")
    apart = fit_general(crossover(), paired=False)
    assert apart.summary()["se"].min() > 0.8
    assert not apart.notes


def test_ids_that_merely_restart_do_little_harm():
    table = chicks().query("group in [2, 3]")
    restarted = fit_general(table.assign(id=table["id"] % 10), baseline=0).summary().iloc[1:]
    distinct = fit_general(table, baseline=0).summary().iloc[1:]
    assert_allclose(restarted["se"], distinct["se"], rtol=0.25)


def test_groups_that_share_no_subjects_are_compared_between_subjects():
    first, second = crossover(1, 8), crossover(2, 8)
    fit = fit_general(
        pd.concat([first, second.assign(group=second["group"].str.upper(), id=second["id"] + 8)])
    )
    assert fit.converged
    assert fit.contrast("b", "a").summary()["se"].max() < 0.35
    assert fit.contrast("A", "a").summary()["se"].min() > 1.2


def test_a_baseline_and_covariates_each_narrow_the_intervals():
    table = trial().assign(value=lambda rows: rows["value"] + 0.2 * rows["age"])
    plain, adjusted, randomised = (
        fit_general(table, **own) for own in ({}, {"adjust": "age + site"}, {"baseline": 0})
    )
    errors = [fit.average(1).se for fit in (plain, adjusted, randomised)]
    assert errors[0] > 1.2 * errors[1] > 3 * errors[2]
    assert randomised.average(1).estimate == approx(-1, abs=3 * errors[2])
    assert randomised.summary().loc[0, ["estimate", "se", "band_low", "band_high"]].tolist() == [0] * 4
    assert randomised.windows().to_dict("records") == [{"start": 1, "end": 10, "sign": -1}]
    assert "equal up to time 0" in repr(randomised)
    age = adjusted.posterior.summary().loc["coefficient[age]"]
    assert age["estimate"] == approx(0.4, abs=3 * age["se"])
    assert age["se"] < 0.05


@pytest.mark.parametrize("subject", ["id", None])
def test_a_confounder_is_adjusted_away_in_the_posterior_and_the_bootstrap(subject):
    rng = np.random.default_rng(0)
    group = np.arange(60) % 2
    age = rng.normal(50 + 8 * group, 6)
    table = long_table(
        0.5 * age[:, None] + rng.normal(size=(60, 5)) + np.outer(group, [0, 0, 0, 2, 2]), group
    )
    # The age at each visit rises with time, which the curves must show.
    table = table.assign(age=age[table["id"]] + (table["time"] if subject else 0))
    fit = fit_general(table, subject=subject, adjust="age + C(time)")
    assert "C(time)" in fit.notes[0]
    assert fit.windows().to_dict("records") == [{"start": 3, "end": 4, "sign": 1}]
    check = fit.compare().table
    assert_allclose(check[["estimate", "bootstrap_estimate"]].T, [[0, 0, 0, 2, 2]] * 2, atol=0.8)
    assert_allclose(fit.curves().query("group == '0'")["estimate"], 0.5 * age.mean(), atol=0.6)


@pytest.mark.filterwarnings("ignore::bayesresample.errors.ReliabilityWarning")
@pytest.mark.parametrize("adjustment", ["adjusted", "baseline", "both"])
def test_a_real_trial_agrees_with_a_mixed_model_for_repeated_measures(adjustment, monkeypatch):
    if adjustment != "adjusted":
        # The reference gives both arms one covariance. Their own move the late visits by 0.3 SEs more.
        for name in ("group_scale", "group_tilt", "noise_ratio"):
            monkeypatch.setitem(WIDTHS, name, 0.01)
    known = pd.DataFrame(json.loads((DATA / "btheb.json").read_text())[adjustment], [2, 4, 6, 8])
    found = depression_fit(adjustment, draws=500).summary().loc[known.index]
    assert ((found["estimate"] - known["estimate"]).abs() < known["se"] / 2).all()
    assert_allclose(found["se"], known["se"], rtol=0.2)


def test_dropout_that_depends_on_the_last_visit_biases_nothing_and_is_no_cause_to_warn():
    rng = np.random.default_rng(0)
    group = np.arange(200) % 2
    values = rng.normal(0, 2, (200, 1)) + rng.normal(0, 0.5, (200, 6))
    values[:, 1:][np.maximum.accumulate(values[:, :-1] > 0.5, axis=1) & (group == 1)[:, None]] = np.nan
    fit = fit_general(long_table(values, group))
    last = fit.compare(n_resamples=199).table.iloc[-1]
    assert last["bootstrap_high"] < 0
    assert last["estimate"] == approx(0, abs=3 * fit.summary()["se"].iloc[-1])
    assert not fit.notes


def test_more_groups_than_lanes_each_get_their_own_curve():
    rng = np.random.default_rng(0)
    group = np.arange(50) % 10
    truth = np.zeros((10, 6))
    truth[9, 3:], truth[4, :2] = 4, -4
    fit = fit_general(
        long_table(truth[group] + rng.normal(0, 0.5, (50, 1)) + rng.normal(0, 0.3, (50, 6)), group)
    )
    assert fit.windows().to_numpy().tolist() == [[0, 1, -1, "4 - 0"], [3, 5, 1, "9 - 0"]]
    assert_allclose(fit.curves()["estimate"], truth.ravel(), atol=0.9)


@pytest.mark.parametrize("n_times", [8, 60])
def test_a_gross_outlier_is_named_and_makes_no_window(n_times):
    rng = np.random.default_rng(0)
    table = long_table(rng.normal(0, 0.5, (12, 1)) + rng.normal(0, 0.5, (12, n_times)), np.arange(12) % 2)
    table.loc[n_times + 3, "value"] = 40
    with pytest.warns(br.ModelWarning, match=rf"gross outliers: 40 at row {n_times + 3} \(time 3\)\. "):
        assert fit_general(table).windows().empty


def test_a_start_that_all_subjects_share_exactly():
    table = chicks().query("group in [1, 3]")
    table = table.assign(value=table["value"] - table.groupby("id")["value"].transform("first"))
    fit = fit_general(table)
    assert fit.summary().loc[0, "se"] < 0.3
    assert fit.summary().loc[21, "estimate"] == approx(93, abs=15)


def test_a_model_that_strays_from_the_data_says_so():
    fit = fit_general(trial())
    model, draws = SeriesModel(fit.model, fit.data, fit.priors), variables.strung(fit.posterior.variables)
    astray = draws | {"difference": draws["difference"] + [0, 0, 6, 0, 0]}
    assert not fit.notes
    with pytest.warns(br.ModelWarning, match="strays from the groups' own means at '3', so"):
        doubts(model, astray, trial().index, converged=True)
    unequal = trial().assign(value=lambda rows: rows["value"] + 8 * (rows["group"] == "drug"))
    with pytest.warns(br.ModelWarning, match="although baseline= says that they are equal"):
        fit_general(unequal, baseline=0)
