import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special

import bayesresample as br


def study(family, seed=0, n=150):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(size=n), "g": rng.choice(list("uvw"), n)})
    eta = 0.3 + 0.5 * table["a"] - 0.4 * table["b"] + 0.5 * (table["g"] == "v")
    y = {
        "gaussian": rng.normal(eta),
        "binomial": rng.binomial(1, special.expit(eta)),
        "poisson": rng.poisson(np.exp(eta)),
    }
    return table.assign(
        y=y[family], w=rng.integers(1, 4, n), o=rng.normal(0, 0.2, n), id=rng.integers(25, size=n)
    )


def test_a_sum_of_numeric_columns_needs_no_encoding_to_give_the_same_fit():
    table = study("gaussian").rename(columns={"b": "b 2"}).assign(flag=lambda d: d["w"] > 1)
    plain, encoded = (
        br.regression(f"y ~ {a} + `b 2` + flag", table, method="jackknife") for a in ("a", "I(a)")
    )
    assert plain.model.matrices.spec is None is not encoded.model.matrices.spec
    assert list(plain.se.index) == ["Intercept", "a", "b 2", "flag"]
    assert_allclose(plain.values, encoded.values)
    assert_allclose(plain.predict(table[:3])["low"], encoded.predict(table[:3])["low"])


def test_binomial_outcomes_in_every_form():
    rows = study("binomial")
    counts = (
        rows.groupby("g", as_index=False)["y"].agg(yes="sum", n="size").assign(no=lambda d: d["n"] - d["yes"])
    )
    counts = pd.concat([counts, counts], ignore_index=True).assign(share=lambda d: d["yes"] / d["n"])
    expected = br.regression("y ~ g", rows, family="binomial", method="jackknife").estimate
    for formula, table, options in (
        (
            "y ~ g",
            rows.assign(y=rows["y"].map({0: "no", 1: "yes"}).astype("string"), g=rows["g"].astype("string")),
            {},
        ),
        ("y ~ g", rows.assign(y=rows["y"] == 1), {}),
        ("yes + no ~ g", counts, {}),
        ("share ~ g", counts, {"weights": "n"}),
    ):
        assert_allclose(
            br.regression(formula, table, family="binomial", method="parametric", **options, rng=1).estimate,
            expected,
        )


def test_new_rows_with_an_unknown_category_are_refused():
    with pytest.raises(br.InputError, match="'z', which the model never saw"):
        br.regression("y ~ g", study("gaussian"), n_resamples=99).predict({"g": "z"})


@pytest.mark.parametrize(
    ("in_r", "in_python", "family"),
    [
        ("y ~ k + I(k^2) + I(-2*k^3)", "y ~ k + I(k**2) + I(-2*k**3)", "gaussian"),
        ("y ~ factor(k) + sqrt(a.b)", "y ~ C(k) + I(`a.b`**0.5)", "gaussian"),
        ("y ~ (as.factor (s) + a.b)^2 + `m^2`", "y ~ C(s) * `a.b` + `m^2`", "gaussian"),
        ("cbind(s, n - s) ~ a.b", "s + f ~ `a.b`", "binomial"),
    ],
)
def test_formulas_may_be_spelt_as_in_r(in_r, in_python, family):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.gamma(2, size=(200, 3)), columns=["y", "a.b", "m^2"])
    table = table.assign(k=np.arange(200) % 6, s=rng.integers(3, size=200), n=4, f=lambda t: t["n"] - t["s"])
    found = [br.regression(f, table, family=family, method="jackknife").estimate for f in (in_r, in_python)]
    assert_allclose(*found)


@pytest.mark.parametrize("power", ["verbal^2", "verbal ** 2"])
def test_a_power_that_would_add_no_term_is_refused(power):
    with pytest.raises(br.InputError, match=r"write I\(verbal\*\*2\)"):
        br.regression(f"math ~ verbal + {power}", br.datasets.iq())


@pytest.mark.parametrize(("kind", "unit"), [("int8", 1), ("int64", 10**6)])
def test_integers_do_not_wrap_around_in_a_formula(kind, unit):
    table = pd.DataFrame({"x": np.arange(1, 101) * unit, "y": np.random.default_rng(0).normal(size=100)})
    whole, real = (
        br.regression("y ~ I(x**3) + log(x)", table.astype({"x": own}), method="jackknife")
        for own in (kind, float)
    )
    assert_allclose(whole.estimate, real.estimate)
    assert_allclose(whole.predict(table.astype({"x": kind}))["estimate"], real.predict(table)["estimate"])


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y ~ aa", "Did you mean 'a'"),
        ("y ~ log(zz)", "zz"),
        ("y ~ log(y)", "is -inf at row"),
        ("y ~ (a", "cannot be used"),
        ("y", "one tilde"),
        ("y ~ C(a) * g", "The limits are"),
        ("g ~ a", "must be one number"),
    ],
)
def test_a_refusal_names_its_cause(formula, cause):
    with pytest.raises(br.InputError, match=cause):
        br.regression(formula, study("poisson"))
