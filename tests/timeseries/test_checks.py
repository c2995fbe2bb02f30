"""The bootstrap, the permutation test, the other checks, and the report."""

import itertools

import arviz
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from bayesresample.core.parallel import Runner
from bayesresample.timeseries.comparison import frequentist_table
from bayesresample.timeseries.labellings import Labellings
from bayesresample.timeseries.preparing import prepare
from bayesresample.timeseries.priors import subject_scales
from bayesresample.timeseries.verdict import weigh
from tests.helpers import figure_text, fit_general, fit_series
from tests.timeseries.studies import chicks, crossover, long_table, trial

ARTICLE = br.datasets.two_group_article()


@pytest.fixture(scope="module")
def fit():
    return fit_general()


@pytest.fixture(scope="module")
def diets():
    return fit_general(chicks(), baseline=0)


def data_of(table, **options):
    return prepare(
        table, **{"time": "time", "value": "value", "group": "group", "subject": "id"} | options
    ).data


def resampled(table, total=4999, seed=1, **options):
    data = data_of(table, **options)
    contrasts = [(group, 0) for group in range(1, len(data.labels))]
    return frequentist_table(data, contrasts, total, 0.95, seed, Runner(1, False))[0]


def half_widths(table):
    return (table["bootstrap_high"] - table["bootstrap_low"]).dropna().to_numpy() / 2


def test_the_check_uses_raw_means_whatever_the_workers(fit):
    check = fit.compare()
    means = ARTICLE.groupby(["time", "group"])["value"].mean().unstack()
    assert_allclose(check.table["bootstrap_estimate"], means[2] - means[1])
    assert np.isfinite(check.table).all(axis=None)
    assert check.table.equals(fit.compare(workers=1).table)
    assert "Permutation test" in figure_text(check.plot())


@pytest.mark.parametrize("subject", ["id", None])
def test_the_methods_agree_on_a_clear_shift(subject):
    clear = br.datasets.simulate_two_group(shift=3, missing=0.2, rng=1)
    check = fit_series(clear[(clear["group"] == 1) | (clear["time"] != 2)], subject=subject).compare()
    assert check.verdict.startswith("The methods agree: the groups differ at 8 to 12")
    assert check.table.loc[2].isna().sum() == 6


def test_with_a_baseline_the_bootstrap_is_of_the_analysis_of_covariance():
    table = trial(n=200)
    wide = table.pivot(index=["id", "group"], columns="time", values="value").add_prefix("t").reset_index()
    fits = [smf.ols(f"t{time} ~ group + t0", wide).fit() for time in (1, 3, 6, 10)]
    found = resampled(table, baseline=0)
    assert found.iloc[0].isna().all()
    assert_allclose(found["bootstrap_estimate"][1:], [own.params.iloc[1] for own in fits])
    assert_allclose(half_widths(found), [1.97 * own.bse.iloc[1] for own in fits], rtol=0.08)


def test_with_covariates_the_bootstrap_is_of_least_squares_with_clustered_errors():
    table = trial(n=200).assign(age=lambda rows: rows["age"] + 15 * (rows["group"] == "drug"))
    formula = "value ~ 0 + C(time) + C(time):drug + age + site"
    theirs = smf.ols(formula, table.assign(drug=1.0 * (table["group"] == "drug"))).fit(
        "pinv", "cluster", {"groups": table["id"]}
    )
    found = resampled(table, adjust="age + site")
    assert_allclose(found["bootstrap_estimate"], theirs.params.filter(like="drug"))
    assert_allclose(half_widths(found), 1.97 * theirs.bse.filter(like="drug"), rtol=0.08)


def test_with_pairs_the_bootstrap_is_of_the_differences():
    table = crossover(n=100)
    second, first = (table[table["group"] == own]["value"].to_numpy().reshape(100, 10) for own in "ba")
    low, high = stats.ttest_rel(second, first).confidence_interval()
    assert_allclose(half_widths(resampled(table)), (high - low) / 2, rtol=0.12)


def test_the_permutation_test_moves_whole_subjects_or_swaps_within_them():
    table = br.datasets.simulate_two_group(n_series=(4, 4), shift=5, missing=0, rng=1)
    with pytest.warns(br.DegenerateWarning, match="only 4"):
        check = fit_general(table).compare()
    assert (check.exact, check.pvalue) == (True, approx(2 / 70))
    pairs = crossover(n=7).assign(value=lambda rows: rows["value"] + 4 * (rows["group"] == "b"))
    assert resampled(pairs)["pvalue"].min() == approx(2 / 2**7)


def test_every_labelling_of_a_mixed_design_is_listed_once():
    tracks = [(0, "a"), (0, "b"), (1, "a"), (2, "b"), (2, "c"), (3, "c"), (4, "c")]
    subject, group = zip(*tracks, strict=True)
    labellings = Labellings(data_of(long_table(np.arange(21.0).reshape(7, 3), group, subject)), 999, 1)
    expected = {
        (*first, singles[0], *second, *singles[1:])
        for one, other in itertools.permutations([(0, 1), (1, 2)])
        for first, second in itertools.product(itertools.permutations(one), itertools.permutations(other))
        for singles in itertools.permutations([0, 2, 2])
    }
    listed = np.vstack([labellings.block(slice(start, start + 6)) for start in range(0, labellings.total, 6)])
    assert labellings.exact
    assert sorted(map(tuple, listed.tolist())) == sorted(expected)


@pytest.mark.slow
def test_on_the_articles_design_the_band_finds_the_shift_and_seldom_misses_the_truth():
    truth, found, missed = 0.5 * np.isin(np.arange(1, 25), range(8, 13)), 0, 0
    for seed in range(100):
        table = resampled(br.datasets.simulate_two_group(rng=seed), 199, seed)
        found += (table["bootstrap_band_low"][truth > 0] > 0).any()
        missed += ((table["bootstrap_band_low"] > truth) | (table["bootstrap_band_high"] < truth)).any()
    # At rates of 40% and 5%, each bound has a chance of about 0.1%.
    assert found > 25
    assert missed < 14


@pytest.mark.parametrize(
    ("posterior", "bootstrap", "agree", "start"),
    [
        ([0, 1, 1], [0, 1, 1], True, "The methods agree: the groups differ at 1 to 2"),
        ([0, 0, 0], [0, 0, 0], True, "The methods agree: none finds a difference"),
        ([1, 1, 1], [0, 1, 0], True, "The methods agree that the groups differ, but not exactly when"),
        (
            [0, 1, 1],
            [0, 0, 0],
            False,
            "The methods disagree. The posterior band finds a difference at 1 to 2",
        ),
        ([1, 0, 0], [0, 0, 1], False, "The methods disagree. "),
        ([0, 1, 1], [0, -1, 1], False, "The methods disagree on the direction at 1"),
    ],
)
def test_the_verdict(posterior, bootstrap, agree, start):
    table = pd.DataFrame(
        {"band_low": posterior, "bootstrap_estimate": bootstrap, "bootstrap_band_low": bootstrap}
    )
    table = table.assign(
        band_high=posterior, bootstrap_band_high=bootstrap, pvalue=np.where(bootstrap, 0.01, 0.5)
    )
    verdict = weigh(data_of(long_table(np.eye(3), [0, 0, 1])), [(1, 0)], table, 0.95, True)
    assert verdict.agree == agree
    assert verdict.text.startswith(start)


def test_a_contrast_is_checked_on_its_own_two_groups(diets):
    own = resampled(chicks().query("group in [2, 4]"), 9999, baseline=0)
    assert_allclose(diets.contrast(4, 2).compare().table[own.columns], own)
    whole = diets.compare()
    assert list(whole.table["contrast"]) == list(diets.summary()["contrast"])
    assert "for 4 - 1" in whole.verdict
    assert figure_text(whole.plot()).count("Permutation test") == 3


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::bayesresample.errors.ModelWarning")
@pytest.mark.filterwarnings("ignore::bayesresample.errors.ConvergenceWarning")
def test_calibration_exposes_rows_that_are_not_independent(diets):
    sound = diets.calibrate(12)
    assert sound.rate < 0.3
    assert diets.calibrate(2, workers=1).alarms.equals(sound.alarms[:2])
    # These priors give independent rows and a constant difference, so each subject counts five times.
    names = (*subject_scales("subject"), "sigma_drift", "sigma_difference")
    naive = fit_general(trial(n=80), priors=dict.fromkeys(names, 1e-3) | {"difference": 5}, draws=100)
    result = naive.calibrate(16, group="drug", level=0.8)
    assert result.rate > 0.45
    assert "trust its windows less" in result.notes[0]


@pytest.mark.slow
def test_calibration_shuffles_within_pairs_once_the_effect_is_gone():
    result = fit_general(crossover(n=8)).calibrate(6)
    assert "within subjects" in repr(result)
    assert result.rate < 0.5


@pytest.mark.filterwarnings("ignore:LOO is unreliable")
def test_loo_leaves_out_whole_subjects_or_rows(fit):
    assert fit.loo()[["unit", "n_units"]].tolist() == ["subject", 17]
    independent = fit_series()
    assert independent.loo()[["unit", "n_units"]].tolist() == ["row", 209]
    draws, data = independent.draws, independent.data
    means = draws["trend"][..., data.position] + data.group * draws["difference"][..., data.position]
    tree = independent.to_arviz()
    assert_allclose(
        tree.log_likelihood["value"],
        stats.norm.logpdf(data.value, means, draws["sigma_obs"][..., None]),
        atol=1e-7,
    )
    theirs = arviz.loo(tree, reff=1.0)
    assert independent.loo()["elpd"] == approx(getattr(theirs, "elpd", None) or theirs.elpd_loo, rel=1e-3)
    logged = fit_series(ARTICLE.assign(value=np.exp(ARTICLE["value"])), log=True)
    assert logged.loo()["elpd"] == approx(independent.loo()["elpd"] - ARTICLE["value"].sum())


def test_sensitivity_flags_a_prior_that_matters(fit, diets, capfd):
    assert fit.sensitivity().filter(like="difference[", axis=0)["prior"].max() < 0.05
    assert fit_series(priors={"sigma_obs": 0.03}).sensitivity().loc["sigma_obs", "prior"] > 0.05
    assert len(diets.sensitivity().filter(like="difference[", axis=0)) == 33
    assert capfd.readouterr() == ("", "")


def test_predictive_intervals_hold_the_rows_less_their_covariates():
    texts = figure_text(fit_general(trial(n=160), adjust="age + site").plot("predictive"))
    assert any("hold 9" in text for text in texts)
    assert "value, adjusted" in texts


def test_a_report_leads_with_a_disagreement_and_then_a_line_for_each_window(diets):
    report = br.compare(diets, rope=1)
    assert (
        report.table.query("kind == 'credible'")["band_low"].tolist() == diets.summary()["band_low"].tolist()
    )
    assert report.tests["pvalue"].item() == diets.compare().pvalue
    assert sum("credible band" in line for line in report.finding) == len(diets.windows(rope=1))
    assert "equal up to time 0" in report.methods
    assert report._repr_html_().count("<img") == 2
    # Means of the rows that remain show a difference that dropout has made.
    rng = np.random.default_rng(0)
    values = rng.normal(0, 2, (80, 1)) + rng.normal(0, 0.3, (80, 4))
    values[(values[:, 0] > 0) & (np.arange(80) % 2 == 1), 1:] = np.nan
    assert (
        br.compare(fit_general(long_table(values, np.arange(80) % 2)))
        .finding[0]
        .startswith("The methods disagree")
    )
    assert (
        br.compare(fit_general(crossover()))
        .finding[0]
        .startswith("By the 95% simultaneous credible band, group b")
    )
