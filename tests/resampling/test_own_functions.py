"""A user's function gets the design that was declared, and is never misread."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br

RNG = np.random.default_rng(0)
NUMBER = np.repeat(np.arange(15), RNG.integers(2, 9, 15))
Y = RNG.normal(NUMBER % 4, 1)
IDS = {
    "integers": NUMBER + 1,
    "long integers": NUMBER * 10**16 + 10**17,
    "floats": NUMBER / 10,
    "text": np.char.add("s", (NUMBER + 10).astype(str)),
    "categories": pd.Categorical(NUMBER),
    "dates": pd.Timestamp("2026-01-01") + pd.to_timedelta(NUMBER, "D"),
}
FEW = {"n_resamples": 40, "rng": 1}
MEAN_OF_MEANS = br.bootstrap(pd.Series(Y).groupby(NUMBER).mean(), "mean", **FEW).replicates


@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_a_cluster_drawn_twice_is_two(ids):
    table = pd.DataFrame({"id": ids, "y": Y})
    for cluster in ("id", table["id"].to_numpy()):
        found = br.bootstrap(
            table, lambda rows: rows.groupby("id")["y"].mean().mean(), cluster=cluster, **FEW
        )
        assert_allclose(found.replicates, MEAN_OF_MEANS)
    found = br.bootstrap(
        table, lambda y, own: pd.Series(y).groupby(own).mean().mean(), value=["y", "id"], cluster="id", **FEW
    )
    assert_allclose(found.replicates, MEAN_OF_MEANS)


def test_a_pair_drawn_twice_is_two():
    table = pd.DataFrame({"id": np.repeat(np.arange(12), 2), "g": ["a", "b"] * 12, "y": Y[:24]})

    def merged(first, second):
        both = first.merge(second, on="id")
        return (both["y_y"] - both["y_x"]).mean()

    found, right = (
        br.bootstrap(table, statistic, group="g", pair="id", **own, **FEW)
        for statistic, own in ((merged, {}), ("mean", {"value": "y"}))
    )
    assert_allclose(found.replicates, right.replicates)


def test_an_id_that_is_computed_with_keeps_its_value():
    table = pd.DataFrame({"year": NUMBER + 2000, "y": Y})

    def trend(rows):
        return [np.polyfit(rows["year"], rows["y"], 1)[0], rows["year"].nunique()]

    with pytest.warns(br.DegenerateWarning, match="do not vary"):
        found = br.bootstrap(table, trend, cluster="year", **FEW).replicates
    right = br.bootstrap(table, "slope", value=["year", "y"], cluster="year", **FEW).replicates
    assert_allclose(found, np.column_stack([right, np.full(40, 15)]))


def test_an_id_that_is_looked_up_stays_and_is_noted():
    table, factors = pd.DataFrame({"id": NUMBER, "y": Y}), dict(enumerate(np.linspace(1, 2, 15)))
    with pytest.warns(br.ReliabilityWarning, match="looks up particular IDs"):
        found = br.bootstrap(
            table, lambda rows: (rows["id"].map(factors) * rows["y"]).mean(), cluster="id", **FEW
        )
    right = br.bootstrap(table["id"].map(factors) * Y, "mean", cluster=NUMBER, **FEW)
    assert_allclose(found.replicates, right.replicates)


A = RNG.normal(10, 3, 15)
DISTANCES = {
    "f": lambda a, b: stats.f_oneway(a, b).statistic,
    "gap": lambda a, b: abs(a.mean() - b.mean()),
    "wasserstein": stats.wasserstein_distance,
    "one-sided": lambda a, b: (a.mean() - b.mean()) ** 2 / a.var(),
}


@pytest.mark.parametrize("distance", DISTANCES.values(), ids=DISTANCES)
def test_a_distance_gets_the_upper_tail(distance):
    alike, apart = (
        br.permutation_test((A, A + shift), distance, n_resamples=199, rng=1) for shift in (0.01, 9)
    )
    assert (alike.alternative, apart.pvalue) == ("greater", 1 / 200)
    assert alike.pvalue > 0.9


def test_a_statistic_with_a_direction_keeps_both_tails_and_one_without_asks():
    for directed in (lambda a, b: b.mean() / a.mean(), lambda a, b: stats.mannwhitneyu(a, b).statistic):
        result = br.permutation_test((A[:5], Y), directed, n_resamples=199, rng=1)
        assert (result.alternative, result.notes) == ("two-sided", [])
    with pytest.warns(br.ReliabilityWarning, match='alternative="greater"'):
        br.permutation_test((A, A + 1), lambda a, b: stats.ttest_ind(a, b).pvalue, n_resamples=199, rng=1)


@pytest.mark.parametrize("method", [br.bootstrap, br.permutation_test])
def test_unpaired_samples_in_a_function_of_matched_columns_are_noted(method):
    with pytest.warns(br.ReliabilityWarning) as caught:
        method((A, A + Y[:15]), lambda x, y: np.mean(x * y), n_resamples=999, rng=1)
    assert "paired=True" in str(caught[0].message)
    assert method((A, Y[:15]), lambda x, y: y.mean() - x.mean(), n_resamples=999, rng=1).notes == []


def test_with_pairs_the_label_says_what_was_computed():
    pairs = {"data": {"before": A, "after": A + Y[:15]}, "paired": True, "rng": 1}
    within, between = (
        br.bootstrap(**pairs, statistic="median", **own) for own in ({}, {"contrast": "difference"})
    )
    assert within.summary().index[0] == "median of the differences: after - before"
    assert between.summary().index[0] == "median: after - before"
    assert within.estimate == approx(np.median(Y[:15]))
    assert between.estimate == approx(np.median(A + Y[:15]) - np.median(A))
    kept = br.bootstrap(**pairs, statistic=lambda a, b: np.median(b) - np.median(a))
    assert_allclose(between.replicates, kept.replicates)
