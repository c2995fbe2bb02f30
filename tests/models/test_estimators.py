"""Cross-validation gives what scikit-learn gives, on the same folds."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import sparse
from sklearn import datasets, dummy, ensemble, metrics, naive_bayes, neighbors, svm, tree
from sklearn import linear_model as lm
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import bayesresample as br

RNG = np.random.default_rng(0)
N = 123
X = RNG.normal(size=(N, 3))
NUMBER = X @ [2, -1, 0] + RNG.normal(size=N)
BINARY = (NUMBER > 1).astype(int)
TEXT = np.array(["well", "ill"])[BINARY]
THREE = np.array(["low", "mid", "high"])[np.digitize(NUMBER, [-1, 1])]
WEIGHTS = RNG.gamma(2, size=N)
GROUPS = RNG.choice(list("qwertyuiopasdfg"), N)
TABLE = pd.DataFrame(X, columns=["a", "b", "c"], index=RNG.permutation(N) + 500)
DOCUMENTS = [
    " ".join(RNG.choice(["up", "down", "left", "right"], 8, p=[p, 0.5 - p, 0.25, 0.25]))
    for p in 0.1 + 0.3 * BINARY
]
SHUFFLED = ms.KFold(5, shuffle=True, random_state=1)
STRATIFIED = ms.StratifiedKFold(5, shuffle=True, random_state=1)
FOREST = ensemble.RandomForestClassifier(3, random_state=0)
FINDS_THE_ILL = metrics.make_scorer(
    metrics.average_precision_score, response_method="decision_function", pos_label="ill"
)


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def slope_size(estimator, x, y):
    return float(np.abs(estimator.coef_).sum())


@pytest.mark.parametrize(
    ("model", "x", "y", "scorer", "folds"),
    [
        (svm.SVC(), X, BINARY, "roc_auc", STRATIFIED),
        (svm.LinearSVC(), X, TEXT, FINDS_THE_ILL, STRATIFIED),
        (svm.SVC(class_weight={"ill": 5}), X, TEXT, "balanced_accuracy", STRATIFIED),
        (svm.SVC(kernel="precomputed"), X @ X.T, THREE, "accuracy", STRATIFIED),
        (scaled(lm.LogisticRegression()), TABLE, THREE, "neg_log_loss", STRATIFIED),
        (lm.RidgeClassifier(), X, BINARY * 4 + 3, "matthews_corrcoef", ms.KFold(3)),
        (LinearDiscriminantAnalysis(), *datasets.load_wine(return_X_y=True), "roc_auc_ovr", STRATIFIED),
        (neighbors.KNeighborsClassifier(), X, THREE, "f1_macro", STRATIFIED),
        (naive_bayes.GaussianNB(), X, BINARY > 0, "neg_brier_score", SHUFFLED),
        (FOREST, X, TEXT, metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="ill"), SHUFFLED),
        (FOREST, X, THREE, "accuracy", ms.StratifiedShuffleSplit(4, random_state=0)),
        (make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB()), DOCUMENTS, TEXT, "roc_auc", SHUFFLED),
        (lm.LogisticRegression(), sparse.coo_matrix(X.clip(0)), BINARY, "f1", STRATIFIED),
        (lm.Lasso(0.1), sparse.csc_array(X.clip(0)), NUMBER, "r2", SHUFFLED),
        (lm.LinearRegression(), X, BINARY, "neg_mean_squared_error", SHUFFLED),
        (tree.DecisionTreeRegressor(random_state=0), X, BINARY * 4 + 3, "neg_max_error", SHUFFLED),
        (ensemble.StackingRegressor([("ridge", lm.Ridge())], cv=2), X, NUMBER, "r2", ms.KFold(2)),
        (lm.SGDRegressor(random_state=0), X, NUMBER, "r2", ms.ShuffleSplit(4, random_state=0)),
        (lm.Ridge(), X.tolist(), NUMBER.tolist(), "neg_median_absolute_error", ms.TimeSeriesSplit(5, gap=3)),
        (
            lm.PoissonRegressor(),
            X,
            np.round(NUMBER**2),
            "neg_mean_poisson_deviance",
            ms.RepeatedKFold(n_repeats=2, random_state=0),
        ),
        (lm.Ridge(), X, NUMBER, slope_size, list(SHUFFLED.split(X))),
        (ms.GridSearchCV(lm.Ridge(), {"alpha": [1, 99]}, cv=2), X, NUMBER, "r2", SHUFFLED),
        (
            make_pipeline(
                make_column_transformer((OneHotEncoder(), ["g"]), remainder="passthrough"), lm.Ridge()
            ),
            TABLE.assign(g=np.arange(N) % 3).astype({"g": str}),
            NUMBER,
            "neg_root_mean_squared_error",
            SHUFFLED,
        ),
    ],
)
def test_a_scorer_gives_what_cross_val_score_gives(model, x, y, scorer, folds):
    theirs = ms.cross_val_score(model, x, y, scoring=scorer, cv=folds, error_score="raise")
    result = br.cross_validate(model, (x, y), loss=scorer, folds=folds)
    assert_allclose(result.fold_scores, theirs, rtol=1e-12)
    assert result.score == approx(theirs.mean(), rel=1e-12)
    assert result.greater_is_better
    assert result.se > 0 or np.ptp(theirs) == 0
    assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    ("model", "y", "loss", "scorer", "theirs_as_ours"),
    [
        (svm.SVC(), TEXT, "auc", "roc_auc", lambda s: s),
        (svm.SVC(), TEXT, None, "accuracy", lambda s: 1 - s),
        (svm.SVC(), BINARY, metrics.roc_auc_score, "roc_auc", lambda s: s),
        (lm.SGDClassifier("modified_huber", random_state=0), BINARY, "auc", "roc_auc", lambda s: s),
        (naive_bayes.GaussianNB(), BINARY, "auc", "roc_auc", lambda s: s),
        (lm.LogisticRegression(), BINARY, metrics.f1_score, "f1", lambda s: s),
        (lm.LogisticRegression(), THREE, metrics.accuracy_score, "accuracy", lambda s: s),
        (neighbors.KNeighborsClassifier(), THREE, None, "neg_log_loss", lambda s: -s),
        (neighbors.KNeighborsClassifier(), TEXT, None, "neg_log_loss", lambda s: -s),
        (FOREST, THREE, "brier", "neg_brier_score", lambda s: -s),
        (FOREST, THREE, "deviance", "neg_log_loss", lambda s: -2 * s),
        (FOREST, THREE, "error_rate", "accuracy", lambda s: 1 - s),
        (
            FOREST,
            np.digitize(NUMBER, [-1, 1]) ** 2,
            "absolute_error",
            "neg_mean_absolute_error",
            lambda s: -s,
        ),
        (lm.LinearRegression(), BINARY, None, "neg_mean_squared_error", lambda s: -s),
        (svm.SVR(), BINARY * 4 + 3, None, "neg_mean_squared_error", lambda s: -s),
    ],
)
def test_our_own_losses_on_our_own_folds(model, y, loss, scorer, theirs_as_ours):
    """Clusters sort the rows inside, and an estimator must still get them in the user's order."""
    result = br.cross_validate(model, (X, y), loss=loss, folds=4, cluster=GROUPS, rng=1)
    theirs = theirs_as_ours(
        ms.cross_val_score(model, X, y, scoring=scorer, cv=ms.PredefinedSplit(result.folds[0]))
    )
    assert_allclose(result.fold_scores, theirs, rtol=1e-9)
    if not callable(loss):
        sizes = None if loss == "auc" else np.bincount(result.folds[0])
        assert result.score == approx(np.average(theirs, weights=sizes))


@pytest.mark.parametrize(
    "folds",
    [
        ms.GroupKFold(5),
        ms.StratifiedGroupKFold(3),
        ms.GroupShuffleSplit(3, random_state=0),
        ms.LeaveOneGroupOut(),
    ],
)
def test_clusters_are_a_splitters_groups(folds):
    theirs = ms.cross_val_score(FOREST, X, THREE, groups=GROUPS, cv=folds)
    table = TABLE.assign(y=THREE, site=GROUPS)
    result = br.cross_validate(FOREST, table, value="y", cluster="site", folds=folds, loss="accuracy")
    assert_allclose(result.fold_scores, theirs)
    assert result.folds.index.equals(table.index)


def test_a_search_by_groups_gets_the_clusters():
    search = ms.GridSearchCV(lm.Ridge(), {"alpha": [1, 3, 9]}, cv=ms.GroupKFold(2))
    outer = ms.GroupKFold(3)
    theirs = ms.cross_val_score(search, X, NUMBER, groups=GROUPS, cv=outer, params={"groups": GROUPS})
    assert_allclose(
        br.cross_validate(search, (X, NUMBER), cluster=GROUPS, folds=outer, loss="r2").fold_scores, theirs
    )


@pytest.mark.parametrize(
    ("model", "y", "scorer", "own"),
    [
        (lm.Ridge(), NUMBER, "neg_mean_absolute_error", "absolute_error"),
        (lm.Ridge(), NUMBER, "r2", metrics.r2_score),
        (svm.SVC(), TEXT, "roc_auc", "auc"),
        (lm.LogisticRegression(), THREE, "neg_log_loss", "log_loss"),
    ],
)
def test_weights_count_in_fitting_and_in_scoring(model, y, scorer, own):
    options = {"weights": WEIGHTS, "folds": SHUFFLED}
    with sklearn.config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        routed = make_pipeline(scaler, sklearn.clone(model).set_fit_request(sample_weight=True))
        scoring = metrics.get_scorer(scorer).set_score_request(sample_weight=True)
        theirs = ms.cross_val_score(
            routed, X, y, scoring=scoring, cv=SHUFFLED, params={"sample_weight": WEIGHTS}
        )
        assert_allclose(br.cross_validate(routed, (X, y), loss=scoring, **options).fold_scores, theirs)
    assert_allclose(br.cross_validate(scaled(model), (X, y), loss=scorer, **options).fold_scores, theirs)
    ours = br.cross_validate(scaled(model), (X, y), loss=own, **options)
    assert_allclose(ours.fold_scores, theirs if ours.greater_is_better else -theirs)


def test_weighted_least_squares_is_one_model_however_it_is_fitted():
    search = ms.GridSearchCV(scaled(lm.LinearRegression()), {}, cv=2)
    table = TABLE[["a"]].assign(y=NUMBER**2, w=WEIGHTS**3)[:12]
    result = br.cross_validate(["y ~ a", lm.LinearRegression(), search], table, weights="w", folds="loo")
    assert_allclose(result.score, result.score.iloc[0])
    assert result.score.iloc[0] != approx(br.cross_validate("y ~ a", table, folds="loo").score, rel=0.01)


@pytest.mark.parametrize("order", [["ill", "well"], ["well", "ill"]])
@pytest.mark.parametrize("loss", ["roc_auc", "neg_log_loss", "balanced_accuracy", "auc"])
def test_a_formula_and_the_constant_are_scored_as_their_estimators(order, loss):
    table = TABLE[["a"]].assign(y=pd.Categorical(TEXT, order))
    models = ["y ~ a", lm.LogisticRegression(C=np.inf, tol=1e-10), dummy.DummyClassifier()]
    result = br.cross_validate(models, table, loss=loss, folds=3, rng=1)
    figures = result.summary()[["score", "se"]].to_numpy()
    assert_allclose(figures[[0, 3]], figures[[1, 2]], atol=1e-6)
    assert_allclose(result.predictions.iloc[:, 0], result.predictions.iloc[:, 1], atol=1e-6)
    assert result.predictions.iloc[:, 0].mean() == approx(np.mean(order[1] == TEXT), abs=0.02)


@given(st.lists(st.tuples(*[st.integers(0, 2)] * 20), min_size=1, max_size=4))
def test_any_splits_give_a_formula_and_the_constant_their_own_training_rows(plans):
    """Each number says how often a row trains, and of the rows that do not, every other one is tested."""
    rows = np.arange(24)
    splits = [
        (np.repeat(rows, [1, 1, 1, *plan, 0]), np.append(3 + np.flatnonzero(np.equal(plan, 0))[::2], 23))
        for plan in plans
    ]
    models = ["y ~ a", lm.LinearRegression(), dummy.DummyRegressor()]
    result = br.cross_validate(models, TABLE[["a"]].assign(y=NUMBER)[:24], folds=splits)
    assert_allclose(*result.fold_scores.iloc[:, :2].T.to_numpy())
    assert_allclose(*result.summary()["score"].iloc[2:])


def test_listed_rows_are_counted_before_any_is_dropped():
    table = TABLE.assign(y=np.where(np.arange(N) == 5, np.nan, NUMBER))
    result = br.cross_validate("y ~ a", table, missing="drop", folds=[(np.arange(100), np.arange(100, N))])
    assert result.predictions.dropna().index.equals(table.index[100:])


def test_time_orders_the_rows_for_a_splitter():
    table, folds = TABLE.assign(y=NUMBER, day=TABLE.index), ms.TimeSeriesSplit(4)
    ordered = table.sort_index()
    theirs = ms.cross_val_score(lm.Ridge(), ordered[["a", "b", "c"]], ordered["y"], cv=folds)
    ours = br.cross_validate(lm.Ridge(), table, value="y", time="day", folds=folds, loss="r2")
    assert_allclose(ours.fold_scores, theirs)


def test_classes_are_names_and_are_spread_evenly():
    model, codes = neighbors.KNeighborsClassifier(), np.digitize(NUMBER, [-1, 1])
    named, numbered = (br.cross_validate(model, (X, y), folds=ms.KFold(4)) for y in (THREE, 10 * codes**2))
    assert named.score == approx(numbered.score)
    assert named.family == "categorical"
    result = br.cross_validate(svm.SVC(), (X, THREE), folds=4, rng=1)
    assert np.ptp(pd.crosstab(result.folds[0], THREE).to_numpy(), axis=0).max() <= 1
    theirs = ms.cross_val_predict(svm.SVC(), X, THREE, cv=ms.PredefinedSplit(result.folds[0]))
    assert_array_equal(result.predictions, theirs)


def test_a_class_that_training_never_saw_keeps_the_others_in_their_columns():
    y = np.where(np.arange(N) == 0, "a rare one", THREE)
    with pytest.warns(br.ModelWarning, match="On 1 of 5 training sets"):
        result = br.cross_validate(lm.LogisticRegression(), (X, y), folds=SHUFFLED, loss="brier")
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        chances = ms.cross_val_predict(lm.LogisticRegression(), X, y, cv=SHUFFLED, method="predict_proba")
    assert result.score == approx(metrics.brier_score_loss(y, chances))


class NearestRow:
    """Has nothing but fit and predict."""

    def fit(self, x, y):
        self.x, self.y = x, y

    def predict(self, x):
        return self.y[((x[:, None] - self.x) ** 2).sum(axis=2).argmin(axis=1)]


@pytest.mark.parametrize(
    ("y", "loss", "twin"),
    [
        (TEXT, None, neighbors.KNeighborsClassifier(1)),
        (THREE, "f1_macro", neighbors.KNeighborsClassifier(1)),
        (BINARY * 4 + 3, None, neighbors.KNeighborsRegressor(1)),
        (NUMBER, "r2", neighbors.KNeighborsRegressor(1)),
    ],
)
def test_an_estimator_need_not_come_from_scikit_learn(y, loss, twin):
    assert_allclose(*br.cross_validate([NearestRow(), twin], (X, y), loss=loss, folds=5, rng=1).score)


def test_two_functions_may_predict_many_classes():
    model, columns = lm.LogisticRegression(), ["a", "b", "c"]

    def fit(rows):
        return sklearn.clone(model).fit(rows[columns], rows["y"])

    for loss, method in ((None, "predict"), ("log_loss", "predict_proba")):
        pair = (fit, lambda fitted, rows, method=method: getattr(fitted, method)(rows))
        result = br.cross_validate([pair, model], TABLE.assign(y=THREE), value="y", loss=loss, folds=3, rng=1)
        assert_allclose(*result.score)


def test_a_seed_reaches_every_unseeded_part_and_changes_nothing_of_the_users():
    forest, inner = ensemble.RandomForestRegressor(2), ms.KFold(2, shuffle=True)
    search = ms.GridSearchCV(scaled(forest), {"randomforestregressor__max_depth": [2, 3]}, cv=inner)
    folds, state = ms.ShuffleSplit(2), np.random.get_state()[1:3]  # noqa: NPY002
    first, again, other = (
        br.cross_validate(search, (X, NUMBER), folds=folds, rng=k).score for k in (1, 1, 2)
    )
    assert first == again != other
    assert forest.random_state is inner.random_state is folds.random_state is None
    np.testing.assert_equal(np.random.get_state()[1:3], state)  # noqa: NPY002


def test_a_scorer_sees_corrected_predictions_after_rebalancing():
    options = {"rebalance": "under", "folds": ms.KFold(3), "rng": 1}
    ours, theirs = (
        br.cross_validate(lm.LogisticRegression(), (X, TEXT), loss=loss, **options)
        for loss in ("log_loss", "neg_log_loss")
    )
    assert_allclose(ours.fold_scores, -theirs.fold_scores)
    assert br.cross_validate(svm.LinearSVC(), (X, TEXT), loss="auc", **options).score > 0.9


def test_only_scorers_need_scikit_learn():
    code = """
import sys
sys.modules["sklearn"] = None
import bayesresample as br

class Mean:
    def fit(self, x, y): self.mean = y.mean()
    def predict(self, x): return [self.mean] * len(x)

scores = br.cross_validate(Mean(), br.datasets.iq(), value="math").summary()["score"]
assert abs(scores["Mean"] - scores["constant"]) < 1e-9
br.cross_validate(Mean(), br.datasets.iq(), value="math", loss="r2")
"""
    errors = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "or install scikit-learn for its scorers" in errors.splitlines()[-1]


@pytest.mark.parametrize(
    ("model", "data", "options", "cause"),
    [
        (svm.SVC(), (X, TEXT), {"loss": "log_loss"}, "no probabilities.*error_rate"),
        (svm.SVC(), (X, TEXT), {"rebalance": "under"}, "cannot be corrected"),
        (svm.SVC(), (X, THREE), {"loss": "auc"}, "roc_auc_ovr"),
        (svm.SVC(), (X, THREE), {"loss": "squared_error"}, "the outcome is classes"),
        (svm.SVC(), (X, TEXT), {"loss": "acuracy"}, "Did you mean 'accuracy'"),
        (svm.SVC(), (X, TEXT), {"loss": "precision"}, "cannot score SVC.*pos_label"),
        (svm.SVC(), (X, NUMBER), {}, "has fractions"),
        (svm.SVC(), (X * np.nan, TEXT), {}, "SVC failed on split 1.*NaN"),
        (svm.SVR(), (X, THREE), {}, "a regressor needs numbers"),
        ([svm.SVR(), svm.SVC()], (X, BINARY * 4 + 3), {}, "takes the outcome for classes"),
        (lm.LinearRegression(), (X, BINARY), {"loss": "log_loss"}, "no probability"),
        (neighbors.KNeighborsRegressor(), (X, NUMBER), {"weights": WEIGHTS}, "takes no sample_weight"),
        (lm.Ridge(), (X, X), {}, "one outcome at a time"),
        (lm.Ridge(), (X, NUMBER[1:]), {}, "122 entries for 123 rows"),
        (lm.Ridge(), (TABLE, pd.Series(NUMBER, TABLE.index.sort_values())), {}, "different indexes"),
        ("outcome ~ x0", (sparse.csr_array(X), NUMBER), {}, "dense matrix"),
        (lm.Ridge(), (X, NUMBER), {"folds": ms.GroupKFold()}, "groups as cluster="),
        (lm.Ridge(), (X, NUMBER), {"folds": list(SHUFFLED.split(X)), "cluster": GROUPS}, "GroupKFold"),
        (lm.Ridge(), (X, NUMBER), {"folds": SHUFFLED, "time": np.arange(N)}, "not before"),
        (lm.Ridge(), (X, NUMBER), {"folds": SHUFFLED, "repeats": 2}, "already settle"),
        (lm.Ridge(), (X, NUMBER), {"folds": [([0, 1, 2], [2, 3])]}, "both trains and tests on one row"),
        (lm.Ridge(), (X, NUMBER), {"folds": [([0, 1], [N])]}, "from 0 to 122"),
        (lm.Ridge(), (X, NUMBER), {"folds": BINARY}, "must be a pair"),
        (lm.Ridge(), (X, NUMBER), {"folds": iter([])}, "no splits"),
        (lm.Ridge(), (X, NUMBER), {"folds": "loo", "loss": "r2"}, "undefined. Use fewer folds"),
        (lm.Ridge(), (X, NUMBER), {"repeats": 200_000}, "The limits are"),
        (lm.Ridge(), (X, NUMBER), {"loss": "r2", "greater_is_better": False}, "Only a function"),
        (svm.SVC(), (np.zeros((20_000, 1)), np.arange(20_000)), {}, "rows times classes"),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.UndefinedMetricWarning")
def test_bad_input_names_its_cause(model, data, options, cause):
    with pytest.raises(br.InputError, match=f"(?s){cause}"):
        br.cross_validate(model, data, **options, rng=1)
