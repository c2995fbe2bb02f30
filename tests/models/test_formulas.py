import pickle
import re
import tracemalloc
from decimal import Decimal
from math import log  # noqa: F401 (it cannot take a column, so formulas must not use it)

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import stateful_transform
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

import bayesresample as br
from bayesresample.models.formulas import encode, encoding, limits, parse, parse_terms


def study(n=120):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.uniform(1, 9, n), "z": rng.normal(size=n), "k": rng.integers(4, size=n)})
    table = table.assign(g=rng.choice(list("uvw"), n), a=rng.random(n) < 0.5, b=rng.random(n) < 0.5)
    return table.assign(
        y=table["x"] + rng.normal(size=n), id=rng.integers(15, size=n), s=rng.integers(3, size=n)
    )


TABLE = study()


def fit(formula, table=TABLE, **options):
    return br.regression(formula, table, method="jackknife", **options)


def matrix(terms, table=TABLE):
    return encode(parse_terms(terms, table), table)


def exactly(table, mean):
    """Each row twice, a half above and below its mean, so that the right model recovers the mean."""
    return pd.concat([table.assign(y=mean + 0.5), table.assign(y=mean - 0.5)])


def zscore(x):
    return (x - x.mean()) / x.std()


def winsorised(x):
    return x.clip(upper=x.quantile(0.99))


def capped_if_huge(x):
    return x.where(x < 100, x.mean())


@stateful_transform
def from_least(x, _state=None):
    return x - _state.setdefault("least", x.min())


@pytest.mark.parametrize(
    ("terms", "mean", "expected"),
    [
        ("site", 5.0 * (TABLE["s"] == 1), [0, 5, 0]),
        ("I(a + b)", 2.0 * TABLE["a"] + 2.0 * TABLE["b"], [0, 2]),
        ("I(x > 3 & a)", 4.0 * ((TABLE["x"] > 3) & TABLE["a"]), [0, 4]),
        ("log(x) + I(log(x)^2)", np.log(TABLE["x"]) ** 2, [0, 0, 1]),
        ("exp10(z)", 10 ** TABLE["z"], [0, 1]),
        ("`offset(x)`", 3 * TABLE["z"], [0, 3]),
        ("odd", 7.0 * (TABLE["g"] == "w"), [0, 0, 7]),
    ],
)
def test_the_coefficients_that_made_the_data_come_back(terms, mean, expected):
    odd = TABLE["g"].map({"u": "A", "v": "__other__", "w": "{z}"})
    table = TABLE.assign(site=TABLE["s"].astype("category"), odd=odd, **{"offset(x)": TABLE["z"]})
    assert_allclose(fit(f"y ~ {terms}", exactly(table, mean)).estimate, expected, atol=1e-10)


def test_the_left_side_is_arithmetic():
    changes = exactly(TABLE, TABLE["x"] + 1 + 2 * TABLE["a"])
    assert_allclose(fit("y - x ~ a", changes).estimate, [1, 2])
    trial = pd.DataFrame({"dose": range(8), "dead": [2, 4, 7, 11, 14, 19, 20, 24]})
    trial["n"] = [25, 24, 26, 25, 23, 27, 24, 26]
    slope = fit("dead/n ~ dose", trial, family="binomial", weights="n").estimate["dose"]
    assert slope == approx(0.664457, abs=1e-6)  # from R's glm


def test_binomial_outcomes_in_every_form():
    counts = TABLE.groupby(["g", "b"], as_index=False)["a"].agg(yes="sum", n="size")
    counts["no"] = counts["n"] - counts["yes"]
    totals = counts.groupby("g").sum()
    expected = np.log(totals["yes"] / totals["no"])
    for formula, table, family in (
        ("a ~ 0 + g", TABLE, "binomial"),
        ("a ~ 0 + g", TABLE.assign(a=TABLE["a"].map({False: "no", True: "yes"}).astype("string")), "auto"),
        ("a ~ 0 + g", TABLE.assign(a=pd.Categorical(TABLE["a"] + 1)), "binomial"),
        ("(a & b) + (a & !b) + 0 ~ 0 + g", TABLE, "binomial"),
        ("yes + no ~ 0 + g", counts, "binomial"),
        ("cbind(yes, no) ~ 0 + g", counts, "auto"),
    ):
        assert_allclose(
            br.regression(
                formula, table, family=family, method="parametric", n_resamples=200, rng=1
            ).estimate,
            expected,
        )


# R's binary operators, each with how tightly it binds and what it does to numbers.
BINARY = {
    "|": (1, np.logical_or),
    "&": (2, np.logical_and),
    ">": (4, np.greater),
    "==": (4, np.equal),
    "+": (5, np.add),
    "-": (5, np.subtract),
    "*": (6, np.multiply),
    "%%": (7, np.mod),
    "%/%": (7, np.floor_divide),
    "^": (9, np.power),
}


def binary(sign, left, right):
    """An expression is its text with the fewest brackets, how tightly that binds, and its value."""
    tightness, function = BINARY[sign]
    if sign in ("%%", "%/%", "^"):
        right = ("2", 10, 2.0)
    first = left[0] if left[1] >= tightness + (sign in ("^", ">", "==")) else f"({left[0]})"
    second = right[0] if right[1] > tightness else f"({right[0]})"
    return f"{first} {sign} {second}", tightness, function(left[2], right[2]) * 1.0


def unary(sign, operand):
    tightness, value = (3, (operand[2] == 0) * 1.0) if sign == "!" else (8, -operand[2])
    return sign + (operand[0] if operand[1] >= tightness else f"({operand[0]})"), tightness, value


EXPRESSIONS = st.recursive(
    st.sampled_from("abks").map(lambda name: (name, 10, TABLE[name].to_numpy(float))),
    lambda inner: (
        st.builds(binary, st.sampled_from(list(BINARY)), inner, inner)
        | st.builds(unary, st.sampled_from("!-"), inner)
    ),
    max_leaves=8,
)


@given(st.lists(EXPRESSIONS, min_size=5, max_size=5))
def test_operators_bind_as_in_r(expressions):
    for text, _, expected in expressions:
        made = matrix(f"I({text})")
        assert_array_equal(made.x[:, 1], expected, text)
        assert_array_equal(matrix(made.terms[1]).x[:, 1], expected, f"its name {made.terms[1]}")


def test_terms_keep_their_names():
    table = TABLE.assign(**{"a.b": TABLE["x"], "m^2": TABLE["z"], "µg": TABLE["z"], "Intercept": TABLE["x"]})
    for terms, names in {
        "a + g:x": ["a", "g[u]:x", "g[v]:x", "g[w]:x"],
        "factor (s) + I(k^2)": ["C(s)[T.1]", "C(s)[T.2]", "I(k ** 2)"],
        'C(g, Treatment("v"))': ["C(g, Treatment('v'))[T.u]", "C(g, Treatment('v'))[T.w]"],
        "a.b + `m^2` + log(a.b) + I(µg+1)": ["a.b", "m^2", "log(`a.b`)", "I(µg + 1)"],
        "poly(x, 2) + bs(z, 2, degree=1)": [
            "poly(x, 2)[1]",
            "poly(x, 2)[2]",
            *(f"bs(z, 2, degree=1)[{k}]" for k in (1, 2)),
        ],
        "I(!k %in% 1:2)\n  + Intercept": ["I(!k %in% 1:2)", "`Intercept`"],
        "cut(x, c(0, 2.5, Inf))": ["cut(x, c(0, 2.5, Inf))[T.(2.5,Inf]]"],
    }.items():
        assert list(matrix(terms, table).terms) == ["Intercept", *names]


@pytest.mark.parametrize(
    "stored",
    [
        {"k": "int8", "x": "float32"},
        {"k": "uint8"},
        {"k": "uint64"},
        {"k": "Int64", "x": "Float64", "a": "boolean", "g": "string"},
        {"k": "int16[pyarrow]", "x": "double[pyarrow]", "a": "bool[pyarrow]", "g": "large_string[pyarrow]"},
        dict.fromkeys("kxag", object),
        {"g": "category"},
    ],
    ids=str,
)
def test_storage_changes_nothing(stored):
    table = TABLE.assign(x=TABLE["x"].round() + 0.5, k=40 * TABLE["k"])
    terms = "factor(k) + I(-k * k^11) + np.power(k, 11) + log(x) + a + I(a + a) + g + I(g == 'v')"
    plain, other = matrix(terms, table), matrix(terms, table.astype(stored))
    assert other.terms == plain.terms
    assert_array_equal(other.x, plain.x)
    assert_array_equal(other.encoding.new_rows(table)[0], plain.x)
    assert_array_equal(plain.encoding.new_rows(table.astype(stored))[0], plain.x)


def test_decimals_are_numbers_and_dates_may_be_calculated_with():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(TABLE["k"], "D")
    table = TABLE.assign(price=TABLE["k"].map(Decimal), day=days.dt.date)
    made = matrix("price + (day - day.min()).dt.days + I(day >= '2020-01-03')", table)
    assert_array_equal(made.x[:, 1:].T, [TABLE["k"], TABLE["k"], TABLE["k"] >= 2])
    assert_array_equal(
        made.encoding.new_rows(pd.DataFrame({"price": [1], "day": "2020-01-11"}))[0], [[1, 1, 10, 1]]
    )


def test_a_function_neither_changes_the_table_nor_is_matched_by_label():
    def doubled(x):
        x *= 2
        return pd.Series(x.to_numpy())

    table = TABLE.sample(frac=1, random_state=0)
    before = table.copy()
    assert_allclose(encode(parse_terms("I(doubled(x) - x)", table), table).x[:, 1], before["x"])
    pd.testing.assert_frame_equal(table, before)


def test_a_model_shares_no_numbers_with_the_table():
    table = TABLE.assign(w=TABLE["x"] / 2)
    model = fit("y ~ x + offset(z)", table, weights="w").model
    for own in (model.glm.y, model.glm.weights, model.glm.offset, model.matrices.x):
        assert not any(np.shares_memory(own, table[name].to_numpy()) for name in "yxzw")


def test_blocks_of_rows_make_the_same_matrix(monkeypatch):
    whole = matrix("g * ns(x, 2) + a + offset(z)")
    monkeypatch.setattr(encoding, "_BLOCK_ENTRIES", 300)
    assert_array_equal(matrix("g * ns(x, 2) + a + offset(z)").x, whole.x)


@pytest.mark.parametrize(
    "terms",
    [
        "I(x - x.mean())",
        "I(x / np.max(x))",
        "from_least(x)",
        "cr(x, df=3)",
        "cs(x, df=4)",
        "ns(x, 3)",
        "bs(x, 4)",
    ],
)
def test_a_line_is_predicted_whatever_the_other_new_rows(terms):
    line = fit(f"y ~ {terms}", exactly(TABLE, 2 + 3 * TABLE["x"]))
    for others in ([], [1], [-50, 500]):
        assert line.predict({"x": [20, *others]})["estimate"].iloc[0] == approx(62)


def test_a_cyclic_spline_joins_its_ends():
    ends = fit("y ~ cc(x, df=4, lower_bound=1, upper_bound=9)").predict({"x": [1, 9, 7]})["estimate"]
    assert ends[0] == approx(ends[1])
    assert ends[2] > ends[0]


@pytest.mark.parametrize(("mode", "last"), [("extend", 2), ("clip", 1), ("zero", 0)])
def test_a_spline_extrapolates_as_asked(mode, last):
    made = matrix(f"bs(x, degree=1, lower_bound=0, upper_bound=10, extrapolation='{mode}')")
    assert_allclose(made.encoding.new_rows(pd.DataFrame({"x": [5, 20]}))[0][:, 1], [0.5, last])


@pytest.mark.parametrize(
    "terms",
    [
        "zscore(x)",
        "winsorised(x)",
        "capped_if_huge(x)",
        "x.rank()",
        "x.shift(fill_value=0)",
        "pd.qcut(x, 3)",
        "g.astype('category').cat.codes",
        "x.groupby(g).transform('mean')",
        "np.arange(120)",
        "z + offset(zscore(x))",
    ],
)
def test_new_rows_that_would_depend_on_each_other_are_refused(terms):
    fitted = fit(f"y ~ {terms}")
    with pytest.raises(br.InputError, match="depends on the other rows"):
        fitted.predict(TABLE[:3].assign(x=[2, 3, 1000]))


@pytest.mark.parametrize("design", [{"cluster": "id"}, {"strata": "g"}])
def test_a_design_does_not_change_the_estimate(design):
    table = TABLE.assign(z=TABLE["z"].mask(TABLE.index == 5))
    ours = fit("y.cumsum() ~ x.cumsum() + offset(z.cumsum())", table, missing="drop", **design)
    sums = table.dropna()[["x", "y", "z"]].cumsum()
    assert_allclose(ours.estimate, np.polyfit(sums["x"], sums["y"] - sums["z"], 1)[::-1])


def test_new_rows_are_read_as_the_models_own_were():
    table = TABLE.assign(site=pd.Categorical(10 * TABLE["s"]), band=pd.cut(TABLE["x"], [0, 5, 10]))
    made = matrix("site + band + a + factor(k > 1)", table).encoding
    new = {"site": 20, "band": "(5, 10]", "a": 1, "k": 2.0}
    assert_array_equal(made.new_rows(pd.DataFrame([new]))[0], [[1, 0, 1, 1, 1, 1]])
    for change, cause in (
        ({"site": 15}, "'site' has 15, which the model never saw"),
        ({"a": 0.5}, "'a' must be True or False"),
        ({"k": "two"}, "'k' must hold numbers"),
        ({"k": None}, "'k' is missing at row 0"),
    ):
        with pytest.raises(br.InputError, match=cause):
            made.new_rows(pd.DataFrame([new | change]))
    with pytest.raises(br.InputError, match="The new rows lack 'band', 'a', 'k'"):
        made.new_rows(pd.DataFrame({"site": [20]}))
    for terms in ("g", "C(g, Sum)", "relevel(factor(g), 'v')", "as.numeric(factor(g))"):
        with pytest.raises(br.InputError, match="'z', which the model never saw"):
            fit(f"y ~ {terms}").predict({"g": "z"})


def test_summaries_are_learnt_again_from_training_rows():
    made, train = matrix("I(x - mean(x)) + g + offset(center(z))"), (TABLE["g"] != "w").to_numpy()
    x, offset = made.encoding.relearnt(TABLE, train)
    assert_allclose(x[:, 1], TABLE["x"] - TABLE["x"][train].mean())
    assert_allclose(offset, TABLE["z"] - TABLE["z"][train].mean())
    assert_array_equal(x[:, 2:], made.x[:, 2:])
    assert made.encoding.has_learnt
    assert not matrix("log(x) + factor(k) + cut(x, c(0, 5, 10))").encoding.has_learnt


def test_a_pickled_fit_predicts_with_local_functions_and_constants():
    knots, halved = [3, 6], lambda x: x / 2  # noqa: F841 (for the formula)
    formula = "y ~ ns(x, knots=knots) + halved(z - z.mean()) + a + C(g, Treatment('v')) + np.sqrt(k)"
    fitted = br.regression(formula, TABLE, n_resamples=200, rng=1)
    expected = fitted.predict(TABLE[:5])
    knots.clear()
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).predict(TABLE[:5]), expected)
    assert_array_equal(
        pickle.loads(pickle.dumps(fitted.model.formula)).matrices(TABLE).x, fitted.model.matrices.x
    )


def test_a_right_side_alone_tells_its_columns_and_categories():
    made = matrix("~ log(x):C(g, Treatment('w')) + factor(k) + cut(z, 2) + a + offset(s)")
    assert made.encoding.right.columns == ["k", "z", "a", "x", "g", "s"]
    assert [made.encoding.sources[term] for term in made.terms[::4]] == [[], ["z"], ["x", "g"]]
    found = [made.encoding.categories(name, TABLE) for name in "xzgka"]
    assert found == [None, None, ["w", "u", "v"], [0, 1, 2, 3], [False, True]]
    assert_array_equal(made.offset, TABLE["s"])
    with pytest.raises(br.InputError, match="the right side of a formula"):
        parse_terms("y ~ x", TABLE)


def test_group_terms_are_read_as_in_lme4():
    formula = parse("y ~ x + (1 + log(x) | id) + (0 + z || g) + (1 | g/s/k) + (a | factor(s):b)", TABLE)
    found = [(encode(own.varying, TABLE).terms, own.name, own.correlated) for own in formula.right.groups]
    assert found == [
        (("Intercept", "log(x)"), "id", True),
        (("z",), "g", False),
        *((("Intercept",), name, True) for name in ("g", "g:s", "g:s:k")),
        (("Intercept", "a"), "s:b", True),
    ]
    assert formula.matrices(TABLE).terms == ("Intercept", "x")
    assert set(formula.columns) == set(TABLE)


def test_five_hundred_columns_may_be_written_out():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(3, 499))).add_prefix("x")
    assert_array_equal(matrix(" + ".join(table), table).x[:, 1:], table)


@pytest.mark.parametrize(
    "terms",
    [
        *(f"{curve}(x, df=501)" for curve in ("bs", "ns", "cr", "cc")),
        "poly(x, 1e9)",
        "bs(x, df=30):bs(z, df=30)",
        "factor(x)",
        "factor(id) * factor(round(x, 1))",
        " * ".join(f"I(x > {k})" for k in range(40)),
        ":".join(f"I(x > {k / 5 + 1})" for k in range(1, 30)),
    ],
    ids=lambda terms: terms[:30],
)
def test_too_many_columns_are_refused_before_they_are_made(terms):
    table = study(10_000)
    matrix("bs(x)")  # for its import
    tracemalloc.start()
    with pytest.raises(br.InputError, match="the limit is 500"):
        fit(f"y ~ {terms}", table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 500 * len(table) / 4


def test_the_limit_on_rows_falls_with_the_columns():
    limits.check_size(20_000_000, 4, "")
    with pytest.raises(br.InputError, match="300,000 rows of at least 499 columns"):
        matrix("bs(x, df=499)", pd.DataFrame({"x": np.arange(300_000)}))


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y", "one tilde"),
        ("~ x", "one tilde"),
        ("y ~ x ~ z", "cannot be used"),
        ("y ~ (x", "cannot be used"),
        ("y ~ x # + z", "# has no meaning"),
        ("y ~ TABLE$x", "without their table"),
        ("y ~ TABLE.x", "'TABLE' has a value for each row"),
        ("y ~ xx", "Did you mean 'x'"),
        ("y ~ log(Sepal.Widht)", "'Sepal.Widht' is not a column"),
        ("y ~ pre-test", "in backticks: `pre-test`"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ rcs(x)", "ns(x, 4)"),
        ("y ~ x(z + k)", "'x' is a column, not a function"),
        ("y ~ z + factor(x)", "121 coefficients. A regression needs more rows than that. Most come from 'x'"),
        ("y ~ 0 + offset(z)", "has no terms"),
        ("y ~ x + x ** 2", "write I(x**2)"),
        ("y ~ (x:z)^2", "For a power"),
        ("y ~ x:x", "is only x"),
        ("y ~ x / 10", "I(x / 10)"),
        ("y ~ x^0.5", "I(x ** 0.5)"),
        ("y ~ z + (x - 1)", "I(x - 1)"),
        ("y ~ (1 + x):g", "combines terms"),
        ("y ~ x + 2", "2 is not a term"),
        ("y ~ -x", "-x is not a term"),
        ("y ~ g %in% c('u', 'v')", "For a condition write I("),
        ("y ~ I(g == c('u', 'v'))", "For several write g %in%"),
        ("y ~ x | g", "bar outside brackets"),
        ("y ~ x + (1 | id)", "cluster='id'"),
        ("y ~ x * (1 | id)", "a term of its own"),
        ("y ~ (x > 3 | z < 0)", "For a condition write I("),
        ("y ~ offset(g)", "An offset must be one number"),
        ("y ~ offset(z) + offset(z)", "is there twice"),
        ("y ~ I(offset(z))", "An offset must be added"),
        ("y ~ log(k)", "log(k) is -inf at row"),
        ("y ~ I(log(z) > 0)", "undefined value at row"),
        ("y ~ max(x - 3, 0)", "pmax()"),
        ("y ~ np.diff(x)", "119 values for 120 rows"),
        ("y ~ x.sort_values()", "reorders or relabels"),
        ("y ~ log(site)", "'site' holds categories"),
        ("y ~ I(2 * g)", "'g' must hold numbers"),
        ("y ~ day", "holds dates"),
        ("y ~ as.numeric(day)", "needs a unit"),
        ("y ~ typed", "holds numbers as text"),
        ("y ~ stray", "has the text 'n/a' at row 7"),
        ("y ~ mixed", "print alike"),
        ("y ~ x + same", "same is 'one' in every row"),
        ("y ~ factor(g, levels=c('u', 'v'))", "its levels lack 'w'"),
        ("y ~ relevel(factor(g), 'z')", "no row has the reference 'z'"),
        ("y ~ relevel(factor(k), 2)", "a position or a label"),
        ("y ~ C(g, [[1], [2]])", "The contrasts do not fit"),
        ("y ~ C(g, sum)", "such as contr.sum"),
        ("y ~ poly(k, 4)", "less than the 4 distinct values"),
        ("y ~ ns(pmax(x, 6), 4)", "Lower df="),
        ("y ~ x.apply(zscore)", "x.apply(zscore) cannot be computed. AttributeError"),
        ("g ~ x", "must be one number"),
        ("cbind(k, s) ~ x", "must be one number"),
    ],
)
def test_a_refusal_names_its_cause(formula, cause):
    typed = TABLE["x"].astype(str)
    table = TABLE.assign(
        site=TABLE["s"].astype("category"), day=pd.Timestamp(0).date(), same="one", typed=typed
    )
    table = table.assign(stray=typed.mask(TABLE.index == 7, "n/a"), mixed=[1, "1", 2] * 40, **{"pre-test": 1})
    with pytest.raises(br.InputError, match=re.escape(cause)):
        fit(formula, table)


def test_two_counts_are_not_guessed_at():
    with pytest.raises(br.InputError, match="may be a sum, or successes and failures"):
        fit("k + s ~ x", family="auto")
    with pytest.raises(br.InputError, match="cannot be negative, but -k has -3"):
        fit("cbind(k, -k) ~ x", family="binomial")
    assert fit("y + z ~ x", family="auto").family == "gaussian"
