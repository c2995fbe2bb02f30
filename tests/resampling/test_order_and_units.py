"""Time order, bounds and units change nothing that they should not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import bayesresample as br

RNG = np.random.default_rng(0)
DAYS = pd.date_range("2026-01-01", periods=200)
WALK = RNG.normal(size=200).cumsum()
BLOCKS = {"scheme": "circular", "n_resamples": 99, "rng": 1}
IN_ORDER = br.bootstrap(WALK, "mean", **BLOCKS).replicates


@pytest.mark.parametrize("index", [DAYS, DAYS.to_period("D"), DAYS - DAYS[0], DAYS.tz_localize("Asia/Tokyo")])
def test_blocks_and_tests_of_order_follow_a_time_index(index):
    shuffled = pd.Series(WALK, index).sample(frac=1, random_state=0)
    assert_allclose(br.bootstrap(shuffled, "mean", **BLOCKS).replicates, IN_ORDER)
    found, right = (br.permutation_test(x, "arch(3)", n_resamples=19, rng=1) for x in (shuffled, WALK))
    assert found.statistic == right.statistic


def test_times_that_contradict_the_rows_are_refused():
    table = pd.DataFrame({"day": DAYS, "year": np.arange(1800, 2000), "x": WALK}).sample(
        frac=1, random_state=0
    )
    for data in (
        table,
        table.drop(columns="day").set_index("year"),
        table.set_axis(DAYS[np.arange(200) % 100]),
    ):
        with pytest.raises(br.InputError, match=r"not sorted|repeated times"):
            br.bootstrap(data, "mean", value="x", **BLOCKS)
    assert_allclose(br.bootstrap(table.sort_values("day"), "mean", value="x", **BLOCKS).replicates, IN_ORDER)


def test_blocks_of_pairs_keep_the_rows_order_and_not_the_ids():
    table = pd.DataFrame({"t": [f"t{k}" for k in range(200)] * 2, "g": np.repeat([0, 1], 200)})
    found = br.bootstrap(
        table.assign(x=np.append(0 * WALK, WALK)), "mean", value="x", group="g", pair="t", **BLOCKS
    )
    assert_allclose(found.replicates, IN_ORDER)


@pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")
@pytest.mark.parametrize("family", [stats.beta, stats.powerlaw, stats.triang])
def test_a_fitted_family_keeps_its_bounds(family):
    options = {"scheme": "parametric", "distribution": family, "n_resamples": 200, "rng": 1}
    for seed in range(4):
        shares = np.random.default_rng(seed).beta(2, 5, 25)
        extremes = br.bootstrap(shares, lambda x: [x.min(), x.max()], **options).replicates
        assert 0 <= extremes.min() <= extremes.max() <= 1
    with pytest.raises(br.InputError, match="from 0 to 1"):
        br.bootstrap(100 * shares, "mean", **options)


A, B = RNG.normal(3, 1, (2, 12))
SCALE_FREE = [
    lambda a, b: br.permutation_test((a, b), n_resamples=99, rng=1).pvalue,
    lambda a, b: br.bootstrap_test((a, b, a[::-1]), n_resamples=99, rng=1).pvalue,
    lambda a, b: tuple(br.bootstrap((a, b), "variance_ratio", n_resamples=99, rng=1).interval()),
    lambda a, b: br.jackknife((a, b), "correlation", paired=True).se,
    lambda a, b: br.bootstrap(a, "var", n_resamples=99, rng=1).interval().high / a[0] / a[0],
    lambda a, b: br.bootstrap(a, lambda x: x.mean(), n_resamples=99, rng=1).se / a[0],
    lambda a, b: br.regression("y ~ x", pd.DataFrame({"x": a, "y": b}), n_resamples=99, rng=1).se["x"],
    lambda a, b: br.regression("y ~ x", pd.DataFrame({"x": a, "y": b}), method="posterior", rng=1).se["x"],
]


@given(st.sampled_from(SCALE_FREE), st.sampled_from([-300, -170, -100, -58, -20, 20, 58, 100, 170, 300]))
def test_any_units_give_the_same_answer_or_a_refusal(answer, power):
    try:
        assert_allclose(answer(A * 10.0**power, B * 10.0**power), answer(A, B), rtol=1e-4)
    except br.InputError as error:
        assert abs(power) > 60 and "units" in str(error)


@pytest.mark.parametrize("statistic", ["f", "median", lambda x: x.max()])
@pytest.mark.parametrize("clustered", [False, True])
def test_many_groups_are_permuted_as_few_are(statistic, clustered, monkeypatch):
    from bayesresample.resampling.schemes import permutations

    group = np.sort(np.append(np.arange(160) // 4, RNG.integers(40, size=40)))
    cluster = group * 2 + np.arange(200) % 2 if clustered else None
    found = []
    for most in (24, 1000):
        monkeypatch.setattr(permutations, "_MOST_MASKS", most)
        found.append(
            br.permutation_test(WALK, statistic, group=group, cluster=cluster, n_resamples=99, rng=1)
        )
    assert_allclose(found[0].null_distribution, found[1].null_distribution, atol=1e-10)
    assert_array_equal(found[0].pvalue, found[1].pvalue)
