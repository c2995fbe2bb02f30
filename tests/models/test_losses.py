"""A loss's direction, and the standard errors of scores that are no mean over rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics, model_selection

import bayesresample as br


def simulated(n, seed, clusters=None):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=n), "noise": rng.normal(size=n)})
    site = np.arange(n) % (clusters or n)
    y = 3 * table["x"] + 2 * rng.normal(size=n)[site] + rng.normal(size=n) / 2
    return table.assign(y=y, site=site, ill=y > 1)


TABLE = simulated(80, 0)


def auc(observed, predicted):
    """A loss, whatever its name."""
    return (observed - predicted) ** 2


@pytest.mark.parametrize(
    ("outcome", "loss", "greater_is_better"),
    [
        ("y", metrics.r2_score, True),
        ("y", metrics.mean_absolute_error, False),
        ("y", auc, False),
        ("y", lambda y, p: -np.abs(y - p), True),
        ("y", lambda y, p: np.corrcoef(y, p)[0, 1], True),
        ("y", lambda y, p: np.maximum(0.9 * (y - p), 0.1 * (p - y)), False),
        ("y", "neg_mean_squared_error", True),
        ("ill", metrics.roc_auc_score, True),
        ("ill", metrics.accuracy_score, True),
        ("ill", lambda y, p: y * np.log(p) + (1 - y) * np.log(1 - p), True),
        ("ill", lambda y, p: (p > 0.5) != y, False),
    ],
)
def test_the_model_that_made_the_data_is_best_under_any_loss(outcome, loss, greater_is_better):
    result = br.cross_validate([f"{outcome} ~ noise", f"{outcome} ~ x"], TABLE, loss=loss, folds=4, rng=1)
    assert (result.best, result.greater_is_better) == (f"{outcome} ~ x", greater_is_better)
    assert ("higher is better" in repr(result)) == greater_is_better
    assert pickle.loads(pickle.dumps(result)).summary().equals(result.summary())


@pytest.mark.parametrize(
    "loss", [lambda y, p: p - y, lambda y, p: p.std() / y.std(), lambda y, p: np.polyfit(p, y, 1)[0]]
)
def test_no_model_is_best_until_an_unclear_direction_is_declared(loss):
    models = ["y ~ noise", "y ~ x"]
    result = br.cross_validate(models, TABLE, loss=loss, rng=1)
    with pytest.raises(br.InputError, match="greater_is_better="):
        _ = result.best
    assert "is better)" not in repr(result)
    assert "greater_is_better=" in result.notes[0]
    scores = result.summary()["score"]
    assert result.summary()["difference"].tolist() == approx((scores - scores.iloc[0]).tolist())
    for declared, best in ((True, scores.idxmax()), (False, scores.idxmin())):
        assert br.cross_validate(models, TABLE, loss=loss, greater_is_better=declared, rng=1).best == best


@pytest.mark.parametrize("design", [{}, {"cluster": "site"}])
def test_a_mean_has_one_error_whether_it_comes_by_row_or_whole(design):
    """With equal units, and no more of them than parts, the jackknife of a mean is exact."""
    table = simulated(96, 1, clusters=12)
    by_row, whole = (
        br.cross_validate(["y ~ x", "y ~ noise"], table, loss=loss, folds="loo", **design, rng=1).summary()
        for loss in ("squared_error", lambda y, p: np.mean((y - p) ** 2))
    )
    pd.testing.assert_frame_equal(by_row, whole)


def test_a_scorers_error_over_many_folds_is_that_of_their_mean():
    result = br.cross_validate(["y ~ x", "y ~ noise"], TABLE, loss="r2", folds=8, rng=1)
    assert result.se.tolist() == approx(result.fold_scores.sem().tolist())
    summary = result.summary()
    assert summary.loc["y ~ noise", "difference_se"] == approx(
        result.fold_scores.diff(axis=1).iloc[:, 1].sem()
    )
    assert ((summary["high"] - summary["score"]) / summary["se"]).tolist() == approx([2.364624] * 3)


@pytest.mark.parametrize(
    "options",
    [
        {"folds": "holdout", "cluster": "site"},
        {"folds": 2},
        {"folds": 5, "repeats": 4},
        {"folds": model_selection.ShuffleSplit(12, test_size=0.25)},
    ],
)
def test_a_scorers_variance_is_on_average_that_of_the_same_loss_by_row(options):
    """A variance from five folds has a relative error of 70%, so a mean of 60 has 9%."""

    def scorer(estimator, x, y):
        return -np.mean(np.abs(y - estimator.predict(x)))

    variances = [
        [
            br.cross_validate(
                "y ~ x", simulated(400, k, 100 if "cluster" in options else None), loss=loss, **options, rng=k
            ).se
            ** 2
            for loss in ("absolute_error", scorer)
        ]
        for k in range(60)
    ]
    assert np.divide(*np.mean(variances, axis=0)) == approx(1, abs=0.3)


def test_a_whole_loss_that_cannot_take_weights_is_refused():
    with pytest.raises(br.InputError, match="take sample_weight="):
        br.cross_validate("y ~ x", TABLE, weights="site", loss=lambda y, p: np.max(np.abs(y - p)))


@pytest.mark.parametrize(("formula", "loss"), [("y ~ x", "rmse"), ("ill ~ x", "f1"), ("ill ~ x", "auc")])
def test_test_sets_of_one_cluster_have_the_error_of_their_scores(formula, loss):
    folds = model_selection.LeaveOneGroupOut()
    result = br.cross_validate(formula, simulated(400, 1, clusters=8), loss=loss, cluster="site", folds=folds)
    assert result.se == approx(result.fold_scores.sem())
