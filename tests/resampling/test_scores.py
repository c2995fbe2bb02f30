"""Scores of predictions and statistics of order, beside scikit-learn, DeLong, and Brunner and Munzel."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import special, stats
from sklearn import metrics

import bayesresample as br

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame({"y": RNG.random(300) < 0.4, "w": RNG.uniform(1, 5, 300), "id": np.arange(300) // 5})
TABLE["good"], TABLE["poor"] = ((TABLE["y"] * size + RNG.normal(size=300)).round(1) for size in (1.5, 0.7))
TABLE["guess"], TABLE["other"] = TABLE["good"] > 0.7, TABLE["poor"] > 0.4
SCORES = {
    "auc": (metrics.roc_auc_score, "good"),
    "accuracy": (metrics.accuracy_score, "guess"),
    "f1": (metrics.f1_score, "guess"),
    "rmse": (metrics.root_mean_squared_error, "good"),
}


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize(
    "design", [{}, {"cluster": "id"}, {"strata": "y"}, {"weights": "w", "cluster": "id"}]
)
def test_a_score_is_scikit_learns_on_every_resample(name, design):
    function, column = SCORES[name]
    options = {"value": ["y", column], "rng": 1} | design
    for method, size, values in (
        (br.bootstrap, "n_resamples", "replicates"),
        (br.bayesian_bootstrap, "draws", "draws"),
    ):
        ours, theirs = (
            getattr(method(TABLE, own, **options, **{size: 15}), values) for own in (name, function)
        )
        assert_allclose(ours, theirs, rtol=1e-10)


def placements(scores):
    wins = np.sign(scores[TABLE["y"]].to_numpy()[:, None] - scores[~TABLE["y"]].to_numpy()) / 2 + 0.5
    return wins.mean(axis=1), wins.mean(axis=0)


def test_the_auc_and_a_difference_of_two_have_delongs_interval():
    good, poor = placements(TABLE["good"]), placements(TABLE["poor"])
    differences = [a - b for a, b in zip(good, poor, strict=True)]
    for value, (ones, zeros) in ((["y", "good"], good), (["y", "poor", "good"], differences)):
        error = np.sqrt(ones.var(ddof=1) / len(ones) + zeros.var(ddof=1) / len(zeros))
        jackknife, bootstrap = (
            method(TABLE, "auc", value=value, rng=1) for method in (br.jackknife, br.bootstrap)
        )
        assert (jackknife.estimate, jackknife.se) == approx((ones.mean(), error), rel=0.005)
        area, reach = ones.mean(), np.array([-1.96, 1.96]) * error
        # One area is skewed near 1, so DeLong's interval for it is taken on the logit scale.
        delong = (
            area + reach
            if len(value) > 2
            else special.expit(special.logit(area) + reach / (area * (1 - area)))
        )
        assert tuple(bootstrap.interval()) == approx(delong, abs=0.3 * error)
    assert bootstrap.contrast == "good - poor"
    arrays = tuple(TABLE[name].to_numpy() for name in value)
    assert br.bootstrap(arrays, "auc", paired=True, rng=1).se == bootstrap.se


def test_two_models_are_compared_on_the_same_rows():
    options = {"value": ["y", "other", "guess"], "rng": 1}
    right = {name: TABLE[name] == TABLE["y"] for name in ("other", "guess")}
    ours, theirs = br.bootstrap(TABLE, "accuracy", **options), br.bootstrap(right, "mean", paired=True, rng=1)
    assert_allclose(ours.replicates, theirs.replicates, atol=1e-12)
    assert (*ours.interval(), ours.interval().method) == approx((*theirs.interval(), "newcombe"))
    gained, lost = ((right[a] & ~right[b]).sum() for a, b in (("guess", "other"), ("other", "guess")))
    report = br.compare(TABLE, "accuracy", **options)
    assert report.tests["pvalue"].tolist() == approx(
        [stats.binomtest(gained, gained + lost).pvalue] * 2, abs=0.004
    )


def test_superiority_agrees_with_brunner_and_munzel():
    a, b = RNG.normal(0, 1, 150).round(1), RNG.normal(0.4, 2, 100).round(1)
    result = br.jackknife((a, b), "superiority")
    assert result.estimate == approx(stats.mannwhitneyu(b, a).statistic / 15_000)
    assert (result.estimate - 0.5) / result.se == approx(stats.brunnermunzel(a, b).statistic)
    assert "0.5" in br.compare((a, b), "superiority", rng=1).finding[0]


def test_labels_are_classes_and_probabilities_are_not():
    words = TABLE.assign(**{name: TABLE[name].map({False: "well", True: "ill"}) for name in ("y", "guess")})
    result = br.jackknife(words, "f1", value=["y", "guess"])
    assert result.estimate == approx(metrics.f1_score(words["y"], words["guess"], pos_label="well"))
    assert result.notes == ["The positive class is 'well'."]
    words["y"] = pd.Categorical(words["y"], ["well", "ill"])
    assert br.jackknife(words, "auc", value=["y", "good"]).estimate == approx(
        metrics.roc_auc_score(TABLE["y"], TABLE["good"])
    )
    for name in ("accuracy", "f1"):
        with pytest.raises(br.InputError, match=r"p > 0\.5"):
            br.bootstrap(TABLE, name, value=["y", "good"])
    with pytest.raises(br.InputError, match="comes first"):
        br.bootstrap(TABLE, "auc", value=["good", "y"])


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
def test_ordered_categories_serve_the_statistics_of_order():
    codes = RNG.integers(0, 4, 300)
    grades = pd.Categorical.from_codes(codes, ["none", "mild", "moderate", "severe"], ordered=True)
    for name, options in (
        ("median", {"value": "grade"}),
        ("superiority", {"value": "grade", "group": "y"}),
        ("spearman", {"value": ["grade", "good"]}),
        ("auc", {"value": ["y", "grade"]}),
    ):
        ours, theirs = (
            br.bootstrap(TABLE.assign(grade=own), name, **options, n_resamples=50, rng=1)
            for own in (grades, codes + 1)
        )
        assert_allclose(ours.replicates, theirs.replicates)
        assert "1 = none, 2 = mild" in ours.notes[0]
    for grade, name in ((grades, "mean"), (grades.as_unordered(), "median")):
        with pytest.raises(br.InputError, match="categories"):
            br.bootstrap(TABLE.assign(grade=grade), name, value="grade")


@pytest.mark.parametrize(
    ("name", "scorer"), [("rmse", "neg_root_mean_squared_error"), ("accuracy", "accuracy"), ("f1", "f1")]
)
def test_cross_validation_scores_by_the_same_statistics(name, scorer):
    from sklearn.linear_model import LinearRegression, LogisticRegression
    from sklearn.model_selection import KFold, cross_val_score

    model, data = (
        LinearRegression() if name == "rmse" else LogisticRegression(),
        (TABLE[["good"]], TABLE["y"] * 1),
    )
    result = br.cross_validate(model, data, loss=name, folds=KFold(7))
    assert result.score == approx(abs(cross_val_score(model, *data, scoring=scorer, cv=KFold(7)).mean()))
    whole = br.jackknife(
        TABLE.assign(p=result.predictions if name == "rmse" else result.predictions > 0.5),
        name,
        value=["y", "p"],
    )
    assert result.se == approx(whole.se, rel=0.1)


def test_the_test_of_two_aucs_ignores_the_scores_units():
    tests = [
        br.permutation_test(rows, "auc", value=["y", "good", "poor"], n_resamples=999, rng=1)
        for rows in (TABLE, TABLE.assign(poor=1000 + 50 * TABLE["poor"]))
    ]
    assert_allclose(tests[0].null_distribution, tests[1].null_distribution)
    assert tests[0].statistic == approx(
        -np.subtract(*(metrics.roc_auc_score(TABLE["y"], TABLE[k]) for k in ("good", "poor")))
    )
    assert "(300 rows)" in repr(tests[0])


def test_a_tuple_of_labels_and_scores_is_matched():
    labels = TABLE["y"].map({False: "absent", True: "present"})
    result = br.jackknife((labels, TABLE["good"]), "auc")
    assert result.estimate == approx(metrics.roc_auc_score(labels, TABLE["good"]))


@pytest.mark.parametrize(
    ("observed", "predicted"), [([1, 2, 2], [0, 1, 1]), ([-1, 1, 1], [0, 1, 0]), ([1, 2, 3], [0, 1, 2])]
)
def test_accuracy_refuses_classes_under_other_codes(observed, predicted):
    with pytest.raises(br.InputError, match="Spell them alike"):
        br.jackknife((observed, predicted), "accuracy")
    assert br.jackknife(([1, 2, 5, 1] * 3, [1, 2, 3, 2] * 3), "accuracy").estimate == 0.5


@pytest.mark.parametrize("kind", ["numbers in reverse", "Polars"])
def test_other_ordered_categories_keep_their_order(kind):
    grades, arm = [1, 1, 2, 1, 2, 3, 3, 2] * 3, list("aaaabbbb") * 3
    table = pd.DataFrame({"grade": pd.Categorical(grades, [3, 2, 1], ordered=True), "arm": arm})
    if kind == "Polars":
        table = pl.DataFrame(
            {"grade": pl.Series(list(map(str, grades)), dtype=pl.Enum(list("321"))), "arm": arm}
        )
    assert br.jackknife(table, "superiority", value="grade", group="arm").estimate == approx(1 / 16)


def test_a_report_compares_two_ordered_ratings():
    ratings = TABLE.assign(**{k: pd.Categorical(TABLE[k].round(), ordered=True) for k in ("good", "poor")})
    report = br.compare(ratings, "auc", value=["y", "good", "poor"], n_resamples=499, rng=1)
    good, poor = (metrics.roc_auc_score(TABLE["y"], TABLE[k].round()) for k in ("good", "poor"))
    assert report.table["estimate"].iloc[0] == approx(poor - good)
