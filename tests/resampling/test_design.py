import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bayesresample as br

X, Y = np.random.default_rng(0).normal(5, 1, size=(2, 12))
LONG = pd.DataFrame({"y": np.r_[X, Y], "drug": np.repeat(["a", "b"], 12), "id": np.tile(np.arange(12), 2)})
GROUPS = {"value": "y", "group": "drug"}


def test_pairs_are_matched_by_id_and_never_by_row_order():
    shuffled = LONG.sample(frac=1, random_state=0)
    before = shuffled.copy()
    for statistic, contrast, expected in (
        ("sd", "auto", np.std(Y - X, ddof=1)),
        ("sd", "difference", np.std(Y, ddof=1) - np.std(X, ddof=1)),
        ("mean", "ratio", Y.mean() / X.mean()),
        ("correlation", "difference", np.corrcoef(X, Y)[0, 1]),
        (lambda a, b: np.mean(a * b), "difference", np.mean(X * Y)),
    ):
        result = br.bootstrap(
            shuffled, statistic, **GROUPS, pair="id", contrast=contrast, n_resamples=999, rng=1
        )
        assert result.estimate == approx(expected)
        assert result.se == approx(
            br.bootstrap((X, Y), statistic, paired=True, contrast=contrast, n_resamples=999, rng=1).se
        )
    pd.testing.assert_frame_equal(shuffled, before)


def test_an_incomplete_pair_is_a_missing_value():
    with pytest.raises(br.InputError, match=r"missing member \(0\)"):
        br.jackknife(LONG.iloc[1:], "mean", **GROUPS, pair="id")
    result = br.jackknife(
        LONG.assign(y=LONG["y"].mask(LONG.index == 0)), "mean", **GROUPS, pair="id", missing="drop"
    )
    assert result.estimate == approx(np.mean((Y - X)[1:]))
    assert "1 incomplete pair" in result.notes[1]


def test_the_direction_is_second_minus_first_and_is_spelt_out():
    ordered = LONG.assign(drug=pd.Categorical(LONG["drug"], ["b", "unused", "a"]))
    for data, options, contrast, sign in (
        (LONG.iloc[::-1], GROUPS, "b - a", 1),
        (LONG, GROUPS | {"reference": "b"}, "a - b", -1),
        (LONG, GROUPS | {"pair": "id"}, "b - a", 1),
        (ordered, GROUPS, "a - b", -1),
        ((Y, X), {}, "second - first", -1),
        ({"new": Y, "old": X}, {"reference": "old"}, "new - old", 1),
    ):
        result = br.jackknife(data, "mean", **options)
        assert (result.contrast, result.estimate) == (contrast, approx(sign * (Y.mean() - X.mean())))
        assert contrast in repr(result)


def test_progress_is_shown_on_request(capsys):
    br.bootstrap(X, "mean", progress=True)
    assert "Resampling" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: br.bootstrap([], "mean"), "empty"),
        (lambda: br.bootstrap([1, np.inf, 2], "mean"), "infinite value"),
        (lambda: br.bootstrap(["1", "two", "3"], "mean"), "the text 'two' at row 1"),
        (lambda: br.bootstrap([X, Y], "mean"), "as a tuple"),
        (lambda: br.bootstrap(5, "mean"), "must be an array"),
        (lambda: br.bootstrap(X, "maen"), "Did you mean 'mean'"),
        (lambda: br.bootstrap(X, "quantile(90)"), "fraction from 0 to 1"),
        (lambda: br.bootstrap(X, "proportion"), "needs 0/1"),
        (lambda: br.bootstrap(["Yes", "yes", "no"], "proportion(yes)"), "Spell them alike"),
        (lambda: br.bootstrap(X, "welch_t"), "compares groups"),
        (lambda: br.bootstrap((X, Y), "correlation"), "paired=True"),
        (lambda: br.bootstrap((X, Y[:5]), "mean", paired=True), "equally long"),
        (lambda: br.bootstrap((X, np.ones(12)), "correlation", paired=True), "undefined"),
        (lambda: br.bootstrap(X, lambda x: None), "returned None"),
        (lambda: br.bootstrap(X, np.unique), "same number each time"),
        (lambda: br.bootstrap(X, lambda a, b, c: 1), "needs 3 arguments"),
        (lambda: br.bootstrap(LONG, "mean"), "Name the column"),
        (lambda: br.bootstrap(LONG, "mean", value="Y"), "Did you mean 'y'"),
        (lambda: br.bootstrap(LONG[:12], "mean", **GROUPS), "fewer than two groups"),
        (lambda: br.bootstrap(LONG[:13], "mean", **GROUPS), "'b' has only one row"),
        (lambda: br.bootstrap(LONG, "mean", value="y", pair="id"), "needs groups"),
        (
            lambda: br.bootstrap(pd.concat([LONG] * 2), "mean", **GROUPS, pair="id"),
            "several rows in one group",
        ),
        (lambda: br.bootstrap(LONG, "mean", value="y", cluster="id", strata="drug"), "must lie within one"),
        (lambda: br.bootstrap(X, "mean", cluster=[1, 2]), "2 entries for 12 rows"),
        (lambda: br.bootstrap(X, "mean", strata=np.arange(12)), "Every stratum has one"),
        (lambda: br.bootstrap(X, "mean", n_resamples=10**12), "whole number from 2"),
        (lambda: br.bootstrap(X, lambda x: x, n_resamples=10**8), "past the limit"),
        (lambda: br.bootstrap(X, "mean", block_length=3), "no meaning for scheme"),
        (lambda: br.bootstrap(X, "sd", scheme="wild"), "suits means and slopes"),
        (lambda: br.bootstrap(X, "mean", scheme="parametric"), "needs distribution="),
        (lambda: br.bootstrap(X, "mean", scheme="moving").interval("bca"), "treats rows as independent"),
        (lambda: br.bootstrap(X, "mean", scheme="moving").interval("studentized"), "needs variance="),
        (lambda: br.bootstrap(X, "mean", scheme="smoothed").interval("bca"), "makes new values"),
        (lambda: br.bootstrap(X, "mean", cluster=np.arange(12) // 2).interval("student"), "does not suit"),
        (lambda: br.bootstrap(X, "mean").interval(level=95), "pass 0.95"),
        (lambda: br.bayesian_bootstrap(X, lambda x: x.mean()), "no weights parameter"),
        (lambda: br.jackknife(X, "mean", delete=12), "from 1 to 11"),
        (lambda: br.permutation_test(LONG, **GROUPS, cluster="id"), "rows in several groups"),
        (lambda: br.permutation_test(LONG, **GROUPS, strata="drug"), "Nothing can be rearranged"),
        (lambda: br.permutation_test(np.arange(99), exact=True), "lists at most"),
        (lambda: br.bootstrap_test((X, Y), "sd"), "say nothing about"),
        (lambda: br.contingency_test([[1, 2, 3], [3, 4, 7], [4, 6, 10]]), "totals"),
        (lambda: br.contingency_test([[1.5, 2], [3, 4]]), "whole counts"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call()


def test_a_mistyped_option_is_not_ignored():
    with pytest.raises(TypeError, match="Did you mean 'cluster'"):
        br.bootstrap(X, "mean", clusters=np.arange(12))


def test_slips_of_a_newcomer_get_their_remedy():
    table = pd.DataFrame({"x": np.arange(8.0), "a": list("uv") * 4, "b": list("uuvv") * 2})
    with pytest.raises(br.InputError, match="takes one column"):
        br.bootstrap(table, "mean", value="x", group=["a", "b"])
    with pytest.raises(br.InputError, match=r"proportion\(u\)"):
        br.bootstrap(table, "mean", value="a")
    with pytest.raises(TypeError, match=r"result's interval\(\)"):
        br.bootstrap(table["x"], "mean", confidence_level=0.9)
    with pytest.raises(br.InputError, match=r"pass level=0\.9"):
        br.jackknife(table["x"], "mean").interval(0.9)


@pytest.mark.parametrize("role", ["cluster", "strata"])
@pytest.mark.parametrize(("slip", "said"), [("a ", "count as two"), ("", "blank")])
def test_slips_in_ids_are_refused(role, slip, said):
    with pytest.raises(br.InputError, match=said):
        br.bootstrap(np.arange(8.0), "mean", **{role: [slip, slip, *"aabbcc"]})
