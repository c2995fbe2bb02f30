"""A survey as it is published: weights in the thousands, and clusters numbered afresh in each stratum."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from sklearn.linear_model import LinearRegression

import bayesresample as br
from bayesresample.cli import main
from tests.helpers import figure_text

RNG = np.random.default_rng(1)
ROW = np.arange(600)
SURVEY = pd.DataFrame({"stratum": ROW // 60, "psu": ROW // 20 % 3, "x": RNG.normal(size=600)}).assign(
    w=RNG.uniform(5_000, 50_000, 600), sick=RNG.binomial(1, 0.3, 600), visits=RNG.poisson(5, 600), arm=ROW % 2
)
DESIGN = {"weights": "w", "strata": "stratum", "cluster": "stratum:psu", "n_resamples": 999, "rng": 1}


@pytest.mark.parametrize(("outcome", "family"), [("sick", "binomial"), ("visits", "poisson")])
def test_the_scale_of_sampling_weights_is_no_evidence(outcome, family):
    fit, small = (
        br.regression(f"{outcome} ~ x", table, family=family, **DESIGN)
        for table in (SURVEY, SURVEY.assign(w=SURVEY["w"] / 1e6))
    )
    assert_allclose(fit.fit_statistics, small.fit_statistics, rtol=1e-6)
    assert fit.dispersion == approx(1, abs=0.15)
    assert_allclose(fit.model_se, br.regression(f"{outcome} ~ x", SURVEY, family=family).model_se, rtol=0.1)
    assert not fit.notes


def test_a_new_count_varies_as_the_sampled_ones_do():
    fit = br.regression("visits ~ x", SURVEY, family="poisson", **DESIGN)
    new = fit.predict({"x": [0]}, kind="observation").iloc[0]
    assert (new["low"], new["high"]) == approx((1, 10), abs=1)  # Poisson's, for a mean of 5


def test_a_posterior_does_not_take_large_sampling_weights_for_trials():
    with pytest.raises(br.InputError, match="For sampling weights"):
        br.regression("sick ~ x", SURVEY, family="binomial", weights="w", method="posterior")


def test_clusters_that_restart_are_named_with_their_stratum():
    with pytest.raises(br.InputError, match='pass cluster="stratum:psu"'):
        br.bootstrap(SURVEY, "mean", value="x", **DESIGN | {"cluster": "psu"})
    named, numbered = (
        br.bootstrap(SURVEY, "mean", value="x", **DESIGN | {"cluster": own})
        for own in ("stratum:psu", ROW // 20)
    )
    assert_array_equal(named.replicates, numbered.replicates)
    with pytest.raises(br.InputError, match="missing"):
        br.bootstrap(SURVEY.assign(psu=SURVEY["psu"].where(ROW > 0)), "mean", value="x", **DESIGN)


def test_a_command_combines_columns_too(tmp_path, capsys):
    SURVEY.to_csv(file := tmp_path / "survey.csv", index=False)
    options = ["--value", "x", "--weights", "w", "--strata", "stratum", "--seed", "1", "--json", "--cluster"]
    assert main(["bootstrap", str(file), *options, "psu"]) == 2
    assert "pass --cluster stratum:psu." in capsys.readouterr().err
    assert main(["bootstrap", str(file), *options, "stratum:psu"]) == 0
    expected = br.bootstrap(SURVEY, "mean", value="x", **DESIGN | {"n_resamples": 9999})
    assert json.loads(capsys.readouterr().out)["table"][0]["se"] == approx(expected.se)


def test_an_estimator_does_not_see_the_columns_that_make_a_cluster():
    table, options = SURVEY[["stratum", "psu", "x", "visits"]], {"value": "visits", "rng": 1}
    named = br.cross_validate(LinearRegression(), table, cluster="stratum:psu", **options)
    numbered = br.cross_validate(LinearRegression(), table[["x", "visits"]], cluster=ROW // 20, **options)
    assert named.score == approx(numbered.score)


def test_a_report_does_not_explain_a_permutation_test_that_it_lacks():
    notes = " ".join(br.compare(SURVEY, value="x", group="arm", **DESIGN).notes)
    assert "There is no permutation test" in notes
    assert "within each stratum" not in notes


def test_a_regressions_report_says_that_it_was_weighted():
    assert "30 clusters in 10 strata, with weights." in br.compare("x ~ arm", SURVEY, **DESIGN).methods


def test_a_report_names_the_column_of_its_coded_groups():
    report = br.compare(SURVEY, value="x", group="arm", **DESIGN)
    assert "arm  Clusters" in repr(report)
    assert "arm" in figure_text(report.plot())
