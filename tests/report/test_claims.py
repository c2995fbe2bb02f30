"""A report says only what is so."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bayesresample as br
from tests.helpers import figure_text

RNG = np.random.default_rng(0)
A, B = RNG.normal(10, 1, (2, 40))
GRID = (np.arange(60) * 37 % 60 + 0.5) / 60


def row_of(report, approach):
    return report.table.query("approach == @approach").iloc[-1]


def test_a_score_gets_least_squares_and_two_values_get_a_logistic_fit():
    table = pd.DataFrame({"arm": np.arange(60) % 2, "score": stats.nbinom(2, 0.2).ppf(GRID)})
    report = br.compare("score ~ arm", table, rng=1)
    assert report.settings["family"] == "gaussian"
    assert row_of(report, "classical")["estimate"] == approx(table.groupby("arm")["score"].mean().diff()[1])
    assert 'family="poisson"' in " ".join(report.notes)
    for outcome in (table["score"] > 6, np.where(table["score"] > 6, "high", "low")):
        assert br.compare("y ~ arm", table.assign(y=outcome), rng=1).settings["family"] == "binomial"


def test_a_model_of_counts_serves_their_mean_only():
    counts = stats.nbinom(2, 0.3).ppf(GRID)
    assert "negative binomial" in row_of(br.compare(counts, "mean", rng=1), "model posterior")["method"]
    for statistic in ("sd", "trimmed_mean"):
        report = br.compare(counts, statistic, rng=1)
        assert "model posterior" not in set(report.table["approach"])
        assert "model of counts" in " ".join(report.notes)
    ratings = stats.binom(3, 0.5).ppf(GRID)
    assert "(normal)" in row_of(br.compare(ratings, "mean", rng=1), "model posterior")["method"]


def test_a_function_has_no_neutral_value_until_it_is_given_one():
    def superiority(a, b):
        return (b[:, None] > a).mean()

    plain, told = (br.compare((A, B), superiority, n_resamples=999, null_value=n, rng=1) for n in (None, 0.5))
    assert "clude" not in plain.finding[0] and plain.tests.empty and "null_value=" in " ".join(plain.notes)
    assert "include 0.5" in told.finding[0]
    assert (
        told.tests["pvalue"].item() == br.permutation_test((A, B), superiority, n_resamples=999, rng=1).pvalue
    )


def test_a_functions_name_changes_nothing():
    findings = set()
    for name in ("quotient", "ratio", "slope", "sd", "variance_ratio"):

        def function(x, y):
            return x.mean() / y.mean()

        function.__name__ = name
        report = br.compare(
            pd.DataFrame({"x": A, "y": B}), function, value=["x", "y"], n_resamples=999, rng=1
        )
        findings.add(report.finding[0].replace(f" {name} ", " "))
    assert len(findings) == 1


def test_a_spread_is_not_tested_by_flipping_signs_nor_held_against_zero():
    assert br.compare(A, "sd", null_value=2, rng=1).tests.empty
    assert "clude" not in br.compare((A, B), "sd", paired=True, rng=1).finding[0]


def test_a_posterior_has_one_estimate():
    skewed = np.exp(np.linspace(-2, 5, 9) ** 2 / 5)
    row = row_of(br.compare(skewed, "mean", rng=1), "Bayesian bootstrap")
    assert row["estimate"] == br.bayesian_bootstrap(skewed, "mean", rng=1).estimate


def test_an_unconverged_posterior_is_marked_and_shapes_nothing():
    stuck = np.repeat(-5.0 - np.arange(4), 500).reshape(4, 500) + RNG.normal(0, 0.01, (4, 500))
    alone, beside = (br.compare((A, B + 3), posteriors=given, rng=1) for given in (None, {"mine": stuck}))
    assert (alone.converged, beside.converged, beside.finding) == (True, False, alone.finding)
    assert beside.table["converged"].tolist() == [True] * 5 + [False]
    assert "NOT CONVERGED" in repr(beside) and "NOT CONVERGED" in " ".join(figure_text(beside.plot()))


def test_the_first_sentence_says_when_the_methods_disagree():
    opposite = {"mine": RNG.normal(-3, 0.2, (4, 1000))}
    assert br.compare((A, B + 3), rng=1).finding[0].startswith("The difference in the mean")
    assert br.compare((A, B + 3), posteriors=opposite, rng=1).finding[0].startswith("The methods disagree")
    table = pd.DataFrame({"x": A, "y": A + B})
    report = br.compare("y ~ x", table, posteriors={"x": RNG.normal(0, 1, (4, 1000))}, rng=1)
    assert report.finding[0].startswith("The methods disagree on the conclusion")


def test_rows_that_follow_one_another_get_a_note():
    table = pd.DataFrame({"x": RNG.normal(size=100), "y": RNG.normal(size=100).cumsum()})
    for rows, noted in (
        (table, True),
        (table.sample(frac=1, random_state=0), False),
        (table.sort_values("y"), False),
    ):
        for result in (br.regression("y ~ x", rows, rng=1), br.compare(rows, value="y", model=None, rng=1)):
            assert ("autocorrelation" in " ".join(result.notes)) == noted


def test_the_model_posterior_has_the_direction_and_spread_of_welchs_interval():
    report = br.compare((A, 3 * B), rng=1)
    model, welch = (row_of(report, approach) for approach in ("model posterior", "classical"))
    assert model[["estimate", "low", "high"]].tolist() == approx(
        welch[["estimate", "low", "high"]].tolist(), abs=0.08
    )


def test_the_quasi_poisson_interval_is_scaled_by_the_dispersion():
    import statsmodels.formula.api as smf
    from statsmodels.genmod.families import Poisson

    table = pd.DataFrame({"x": np.arange(60) % 5, "y": stats.nbinom(1, 0.05).ppf(GRID)})
    theirs = (
        smf.glm("y ~ x", table, family=Poisson()).fit(scale="X2", use_t=True, tol=1e-12).conf_int().loc["x"]
    )
    row = row_of(br.compare("y ~ x", table, family="auto", rng=1), "classical")
    assert row[["low", "high"]].tolist() == approx(np.exp(theirs).tolist(), rel=1e-6)


def test_a_term_for_each_cluster_points_to_the_wild_bootstrap():
    table = pd.DataFrame({"id": np.arange(40) // 4, "x": A, "y": B})
    with pytest.raises(br.InputError, match='method="wild"'):
        br.regression("y ~ x + C(id)", table, cluster="id", rng=1)
