"""Each compiled statistic against NumPy or SciPy, on the same resamples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bayesresample as br
from bayesresample.core.declare import declare
from bayesresample.resampling import standard_errors
from bayesresample.resampling.binding import bind

pytestmark = pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")


def cohens_d(a, b):
    return (b.mean() - a.mean()) / np.sqrt((len(a) * a.var() + len(b) * b.var()) / (len(a) + len(b) - 2))


def hedges_g(a, b):
    df = len(a) + len(b) - 2
    return cohens_d(a, b) * special.gamma(df / 2) / special.gamma((df - 1) / 2) / np.sqrt(df / 2)


def ks(a, b):
    return np.abs(np.mean(a[:, None] <= np.r_[a, b], 0) - np.mean(b[:, None] <= np.r_[a, b], 0)).max()


ONE = {
    "mean": lambda x: x.mean(),
    "median": lambda x: np.median(x),
    "var": lambda x: x.var(ddof=1),
    "sd": lambda x: x.std(ddof=1),
    np.std: lambda x: x.std(),
    np.var: lambda x: x.var(),
    "t": lambda x: x.mean() / stats.sem(x),
    "quantile(0.83)": lambda x: np.quantile(x, 0.83),
    "quantile(0)": lambda x: x.min(),
    "trimmed_mean(0.15)": lambda x: stats.trim_mean(x, 0.15),
}
COLUMNS = {
    "ratio": lambda x, y: y.mean() / x.mean(),
    "correlation": lambda x, y: np.corrcoef(x, y)[0, 1],
    "spearman": lambda x, y: np.corrcoef(stats.rankdata(x), stats.rankdata(y))[0, 1],
    "slope": lambda x, y: np.polyfit(x, y, 1)[0],
}
GROUPS = {
    "cohens_d": cohens_d,
    "hedges_g": hedges_g,
    "pooled_t": lambda a, b: stats.ttest_ind(b, a),
    "welch_t": lambda a, b: stats.ttest_ind(b, a, equal_var=False),
    "variance_ratio": lambda a, b: b.var(ddof=1) / a.var(ddof=1),
    "ks": ks,
    "f": lambda *groups: stats.f_oneway(*groups),
    "welch_f": lambda *groups: stats.f_oneway(*groups, equal_var=False),
}
CASES = [(name, {"value": "x"}, f) for name, f in ONE.items()]
CASES += [(name, {"value": ["x", "y"]}, f) for name, f in COLUMNS.items()]
CASES += [(name, {"value": "x", "group": "g"}, f) for name, f in (GROUPS | {"median": ONE["median"]}).items()]


def study(seed=0, n=90):
    """Tied values; clusters of unequal size within groups and strata, and others that cross the groups."""
    rng = np.random.default_rng(seed)
    cluster = rng.permutation(np.r_[np.arange(24), rng.integers(24, size=n - 24)])
    x = rng.normal(5, 2, n).round(1)
    columns = {
        "x": x,
        "y": (x + rng.normal(size=n)).round(),
        "cluster": cluster,
        "crossing": rng.integers(9, size=n),
    }
    return pd.DataFrame(columns | {"g": cluster % 3, "stratum": cluster // 12})


@pytest.mark.parametrize(("name", "design", "function"), CASES)
def test_a_built_in_statistic_equals_its_callable(name, design, function):
    runs = [{}, {"cluster": "cluster", "strata": "stratum"}, {"cluster": "crossing"}]
    runs += [{"scheme": "smoothed"}, {"scheme": "stationary", "block_length": 3}]
    for options in runs:
        ours, theirs = (
            br.bootstrap(study(), s, **design, **options, n_resamples=12, rng=1) for s in (name, function)
        )
        assert_allclose(ours.replicates, theirs.replicates, rtol=1e-9, atol=1e-12)
    for options in (runs[0], runs[2]):
        ours, theirs = (br.jackknife(study(n=40), s, **design, **options) for s in (name, function))
        assert_allclose(ours.values, theirs.values, rtol=1e-9, atol=1e-12)
    if name != "ratio":
        ours, theirs = (
            br.permutation_test(study(), s, **design, n_resamples=12, rng=1) for s in (name, function)
        )
        assert_allclose(ours.null_distribution, theirs.null_distribution, rtol=1e-9, atol=1e-12)


@given(st.lists(st.integers(-5, 5), min_size=3, max_size=90), st.floats(0, 1), st.floats(0, 0.49))
def test_quantiles_and_trimmed_means_of_any_tied_sample(values, probability, share):
    for ours, theirs in (
        (br.quantile(probability), lambda x: np.quantile(x, probability)),
        (br.trimmed_mean(share), lambda x: stats.trim_mean(x, share)),
    ):
        assert_allclose(
            *(br.bootstrap(values, s, n_resamples=9, rng=1).replicates for s in (ours, theirs)), atol=1e-11
        )
        assert_allclose(br.jackknife(values, ours).values, br.jackknife(values, theirs).values, atol=1e-11)


def test_every_way_to_write_a_mean_gives_the_same_replicates():
    table = study()
    expected = br.bootstrap(table["x"].to_numpy(), "mean", n_resamples=700, rng=3).replicates
    for data, statistic, options in (
        (table["x"].tolist(), lambda x, axis: x.mean(axis), {}),
        (table["x"], lambda x, axis=None: x.mean(), {}),
        (table, lambda d: d["x"].mean(), {}),
        (table, lambda x: x.mean(), {"value": "x", "workers": 2}),
        (table, np.mean, {"value": "x", "workers": 3}),
    ):
        assert_allclose(br.bootstrap(data, statistic, **options, n_resamples=700, rng=3).replicates, expected)


@pytest.mark.parametrize("scheme", ["ordinary", "balanced", "smoothed", "wild", "stationary"])
def test_workers_change_nothing(scheme):
    x = np.random.default_rng(0).normal(size=3001)
    first, second = (
        br.bootstrap(x, "mean", scheme=scheme, n_resamples=999, rng=1, workers=w) for w in (1, 3)
    )
    assert_array_equal(first.replicates, second.replicates)


def test_a_callable_with_an_axis_is_called_on_batches():
    shapes = []

    def quartiles(x, axis):
        shapes.append(x.shape)
        return np.quantile(x, [0.25, 0.75], axis=axis)

    result = br.bootstrap(study()["x"], quartiles, n_resamples=500, rng=1)
    assert len(shapes) < 10
    assert_allclose(
        result.replicates[:, 1],
        br.bootstrap(study()["x"], "quantile(.75)", n_resamples=500, rng=1).replicates,
    )


def test_vector_statistics_are_labelled():
    result = br.bootstrap(
        study(), lambda x: {"low": min(x), "mid": x.mean()}, value="x", group="g", n_resamples=99
    )
    assert list(result.se.index) == ["1 - 0, low", "1 - 0, mid", "2 - 0, low", "2 - 0, mid"]
    assert list(result.interval().low.index) == list(result.summary().index) == list(result.se.index)
    assert list(br.jackknife(study(), "mean", value=["x", "y"]).estimate.index) == ["x", "y"]


def test_categories_can_be_values():
    answers = ["yes"] * 12 + ["no"] * 8
    ours = br.bootstrap(answers, "proportion(yes)", rng=1)
    assert_allclose(ours.replicates, br.bootstrap(answers, lambda x: np.mean(x == "yes"), rng=1).replicates)
    assert (ours.estimate, ours.interval().method) == (0.6, "wilson")


def test_a_callable_cannot_harm_the_data():
    def destructive(x):
        mean = x.mean()
        x[:] = 0
        return mean

    x = study()["x"].to_numpy().copy()
    found = br.bootstrap(x, destructive, n_resamples=50, rng=1)
    assert_allclose(found.replicates, br.bootstrap(x, "mean", n_resamples=50, rng=1).replicates)
    assert_array_equal(x, study()["x"])


def formula_error(statistic, contrast="difference", **design):
    estimator = bind(declare(study(), **design), statistic, contrast)
    return standard_errors.with_formula_errors(estimator, estimator.whole)[0, -1]


def test_standard_errors_are_the_textbook_ones():
    table = study()
    x, y = (table[name] - table[name].mean() for name in "xy")
    totals = x.groupby(table["cluster"]).sum()
    assert_allclose(
        formula_error("mean", value="x", cluster="cluster"), np.sqrt(24 / 23 * (totals**2).sum()) / 90
    )
    by_stratum = table.groupby("stratum")["x"]
    assert_allclose(
        formula_error("mean", value="x", strata="stratum"), np.sqrt(by_stratum.var() @ by_stratum.size()) / 90
    )
    residuals = y - x * (x @ y) / (x @ x)
    assert_allclose(
        formula_error("slope", value=["x", "y"]), np.sqrt(90 / 89 * np.sum((x * residuals) ** 2)) / (x @ x)
    )
    rows = table.groupby("g")["x"]
    influence = (
        (table["x"] - rows.transform("mean")) / rows.transform("size") * table["g"].map({0: -1, 1: 0, 2: 1})
    )
    crossed = np.sqrt(9 / 8 * (influence.groupby(table["crossing"]).sum() ** 2).sum())
    assert_allclose(formula_error("mean", value="x", group="g", cluster="crossing"), crossed)


DTYPES = st.sampled_from([np.uint8, np.int64, np.float32, np.float64, "Int64"])
LAYOUTS = st.sampled_from([{}, {"strata": "h"}, {"cluster": "id"}])


def tied_table(seed, dtype):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(1, 9, (36, 2)), columns=["x", "y"]).astype(dtype)
    return table.assign(h=np.arange(36) // 18, id=np.arange(36) // 3, g=np.arange(36) // 3 % 2)


@given(st.integers(0, 99), DTYPES, LAYOUTS)
def test_shortcuts_for_shuffled_columns_equal_the_general_path(seed, dtype, layout):
    options = {"value": ["x", "y"], "n_resamples": 20, "rng": 1} | layout
    for name, function in (("spearman", stats.spearmanr), ("correlation", stats.pearsonr)):
        ours, theirs = (
            br.permutation_test(tied_table(seed, dtype), own, alternative="less", **options)
            for own in (name, function)
        )
        assert_allclose(ours.null_distribution, theirs.null_distribution, atol=1e-12)


@given(st.integers(0, 99), DTYPES, st.sampled_from(["difference", "ratio", None]))
def test_the_error_of_a_mean_of_new_values_equals_the_general_one(seed, dtype, contrast):
    table, options = tied_table(seed, dtype), {"value": "x", "group": "g", "contrast": contrast, "rng": 1}
    quick, general = (
        br.bootstrap(table, "mean", scheme="wild", n_resamples=99, **options, **one).interval("studentized")
        for one in ({}, {"strata": np.zeros(36)})
    )
    assert_allclose(tuple(quick), tuple(general), rtol=1e-9)
