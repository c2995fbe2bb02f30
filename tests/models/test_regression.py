from unittest import mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx
from scipy import optimize, special, stats

import bayesresample as br
from bayesresample.models import glm
from bayesresample.resampling.schemes.units import Ordinary
from tests.helpers import check_reference, figure_text, outside_data

IQ = br.datasets.iq()
GALA = "Species ~ Endemics + Elevation + Nearest + Scruz + Adjacent + log(Area)"
FAMILIES = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}
pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")
lenient = pytest.mark.filterwarnings("ignore::bayesresample.errors.DegenerateWarning")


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


def matrix(table):
    return np.column_stack(
        [np.ones(len(table)), table["a"], table["b"], table["g"] == "v", table["g"] == "w"]
    )


def statsmodels_fit(family, table, **options):
    model = sm.GLM(
        table["y"].to_numpy(), matrix(table), FAMILIES[family], offset=table["o"], var_weights=table["w"]
    )
    return model.fit(tol=1e-13, **options)


@pytest.mark.parametrize("family", FAMILIES)
@given(st.integers(0, 1000), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e5]))
def test_fits_agree_with_statsmodels_however_the_columns_are_scaled(family, seed, unit, shift):
    table = study(family, seed)
    mean_weight = 1 if family == "gaussian" else table["w"].mean()
    theirs = statsmodels_fit(family, table.assign(w=table["w"] / mean_weight))
    scaled = table.assign(a=(table["a"] + shift) * unit, b=table["b"] / unit)
    ours = br.regression("y ~ a + b + g + offset(o)", scaled, family=family, weights="w", method="jackknife")
    units = np.array([1, unit, 1 / unit, 1, 1])
    assert_allclose(
        ours.estimate * units, theirs.params - [shift * theirs.params[1], 0, 0, 0, 0], rtol=1e-8, atol=1e-10
    )
    assert_allclose((ours.model_se * units)[1:], theirs.bse[1:], rtol=1e-7)
    assert_allclose(
        ours.fit_statistics[["deviance", "null_deviance"]], [theirs.deviance, theirs.null_deviance], rtol=1e-8
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("design", [{}, {"cluster": "id"}, {"strata": "g"}])
def test_replicates_and_jackknife_values_are_refits(family, design):
    table, options = study(family, n=80), {"family": family, "weights": "w", "offset": "o"} | design
    for method, function, values, extra in (
        ("case", br.bootstrap, "replicates", {"n_resamples": 8}),
        ("jackknife", br.jackknife, "values", {}),
    ):
        if method == "jackknife" and "strata" in design:
            continue  # A function takes no weights. test_strata.py holds both to R's survey.
        ours = br.regression("y ~ a + b + g", table, method=method, **options, **extra, rng=1)
        theirs = function(table, lambda rows: statsmodels_fit(family, rows).params, **design, **extra, rng=1)
        assert_allclose(getattr(ours, values), getattr(theirs, values), atol=1e-8)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_studentizing_error_is_the_sandwich(family):
    table = study(family).assign(w=1)
    for cluster in (None, "id"):
        run = br.regression(
            "y ~ a + b + g + offset(o)", table, family=family, cluster=cluster, n_resamples=200, rng=1
        ).result._run
        draw = Ordinary(run.estimator.design, 200, 1).draws(slice(0, 1), True)[0]
        units = table.index if cluster is None else pd.factorize(table["id"], sort=True)[0]
        resample = pd.concat(table[units == unit].assign(id=k) for k, unit in enumerate(draw.chosen[0]))
        theirs = statsmodels_fit(
            family, resample, cov_type="cluster", cov_kwds={"groups": resample["id"], "use_correction": False}
        )
        count = len(draw.chosen[0])
        assert_allclose(run.errors[2][0], theirs.bse * np.sqrt(count / (count - 1)), rtol=1e-4)


def test_a_slope_is_the_same_by_either_route():
    ours = br.regression("math ~ verbal", IQ, strata=np.arange(16) % 2, rng=1)
    theirs = br.bootstrap(IQ, "slope", value=["verbal", "math"], strata=np.arange(16) % 2, rng=1)
    assert tuple(ours.derive({"verbal": 1}).interval()) == approx(tuple(theirs.interval()))


def test_iq_reference():
    fit = br.regression("math ~ verbal", IQ, method="residual", rng=1)
    found = dict(zip(["intercept", "slope"], fit.estimate, strict=True)) | {
        "slope_se": fit.model_se["verbal"]
    }
    check_reference(
        "iq_least_squares",
        found | {"residual_sd": fit.dispersion**0.5, "r_squared": fit.fit_statistics["r_squared"]},
    )
    for term in fit.estimate.index:
        intervals = {
            method: [side[term] for side in fit.interval(method)] for method in ("basic", "percentile")
        }
        check_reference(f"iq_residual/{term.lower()}", intervals | {"se": fit.se[term]})


def test_galapagos_reference():
    fit = br.regression(GALA, outside_data("gala.csv"), family="poisson", rng=1)
    statistics = fit.fit_statistics.rename({"dispersion": "pearson_dispersion"}).drop("r_squared")
    check_reference("gala_poisson_fit", {"coefficients": fit.estimate, **statistics})
    intervals = {
        name: fit.interval(name.removesuffix("90"), 0.9 if "90" in name else 0.95)
        for name in ("basic", "percentile", "bca", "bca90")
    }
    for term in fit.estimate.index:
        found = {name: getattr(fit, name)[term] for name in ("acceleration", "se", "bias", "model_se")}
        found |= {name: [side[term] for side in interval] for name, interval in intervals.items()}
        check_reference(
            "gala_poisson_case/" + {"Intercept": "(Intercept)", "log(Area)": "Area_log"}.get(term, term),
            found,
        )
    assert "dispersion is 9.98" in repr(fit)


def test_a_rare_level_loses_rank_in_some_resamples():
    table = pd.DataFrame({"level": np.repeat(list("abc"), [9, 9, 2])})
    table["y"] = np.repeat([10, 12, 15], [9, 9, 2]) + (7 * np.arange(20) % 11 - 5) / 10
    with pytest.warns(br.DegenerateWarning, match="loses rank, stratify"):
        fit = br.regression("y ~ level", table, rng=1)
    row = fit.summary("percentile").loc["level[T.c]"]
    assert fit.n_failed / 9999 == approx(0.122, abs=0.013)
    assert row[["estimate", "se", "low", "high"]].tolist() == approx([4.822, 0.19, 4.47, 5.18], abs=0.03)
    assert br.regression("y ~ level", table, strata="level", rng=1).n_failed == 0


@lenient
def test_separated_resamples_count_as_infinite():
    table = pd.DataFrame({"x": np.arange(1, 15), "y": [0, 0, 0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 1]})
    with pytest.warns(br.DegenerateWarning, match="separation"):
        fit = br.regression("y ~ x", table, family="binomial", rng=1)
    assert fit.estimate["x"] == approx(0.729, abs=0.001)
    assert fit.n_separated / 9999 == approx(0.278, abs=0.018)
    for method in ("auto", "percentile"):
        assert 0 < fit.interval(method).low["x"] < fit.interval(method).high["x"] == np.inf
    prediction = fit.predict({"x": 13}, method="percentile").iloc[0]
    assert 0.5 < prediction["low"] < prediction["high"] == 1


@lenient
@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_separation_is_found_exactly_when_linear_programming_finds_it(family):
    table = study(family, seed=3, n=24)

    def separated(rows):
        x, y = matrix(rows), rows["y"].to_numpy()
        if np.linalg.matrix_rank(x) < 5:
            return np.nan
        signed = x * (2 * y - 1)[:, None] if family == "binomial" else -x[y == 0]
        equal = {"A_eq": x[y > 0], "b_eq": np.zeros(np.sum(y > 0))} if family == "poisson" else {}
        return float(
            optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), **equal, bounds=(-1, 1)).fun
            < -1e-7
        )

    ours = br.regression("y ~ a + b + g", table, family=family, n_resamples=400, rng=1)
    expected = br.bootstrap(table, separated, n_resamples=400, rng=1).replicates
    assert 0 < expected.mean() < 1
    assert_array_equal(np.isinf(ours.replicates).any(axis=1), expected)


def test_the_other_schemes_have_their_known_variances():
    table = study("gaussian").assign(w=1)
    plain, sandwich = statsmodels_fit("gaussian", table), sm.OLS(table["y"] - table["o"], matrix(table)).fit()
    clustered = statsmodels_fit(
        "gaussian", table, cov_type="cluster", cov_kwds={"groups": table["id"], "use_correction": False}
    )
    for options, expected in (
        ({"method": "parametric"}, plain.bse),
        ({"method": "residual"}, plain.bse),
        ({"method": "wild"}, sandwich.HC2_se),
        ({"method": "wild", "cluster": "id"}, clustered.bse),
        ({"method": "bayesian_bootstrap"}, sandwich.HC0_se),
    ):
        # Four Monte Carlo errors of an SD from 10,000 replicates, and 1% for the approximate identities.
        assert_allclose(
            br.regression("y ~ a + b + g", table, offset="o", **options, rng=1).se, expected, rtol=0.04
        )


def test_workers_change_nothing():
    first, second = (
        br.regression("y ~ a * g", study("poisson"), family="poisson", rng=1, workers=w) for w in (1, 3)
    )
    assert_array_equal(first.replicates, second.replicates)


def test_predictions_and_functions_of_the_coefficients():
    def doubled(x):
        return 2 * x

    fit = br.regression("math ~ center(doubled(verbal))", IQ, method="parametric", rng=1)
    theirs = sm.OLS(IQ["math"], sm.add_constant(IQ["verbal"])).fit().get_prediction([[1, 80], [1, 120]])
    ours = fit.predict(pd.DataFrame({"verbal": [80, 120]}, index=["p", "q"]))
    assert list(ours.index) == ["p", "q"]
    assert_allclose(ours[["low", "high"]], theirs.conf_int(), atol=0.15 * theirs.se.max())
    single = fit.predict({"verbal": [80, 120]}, kind="observation")
    assert_allclose(single["high"] - single["low"], np.ptp(theirs.conf_int(obs=True), axis=1), rtol=0.15)
    case = br.regression("y ~ a", study("poisson"), family="poisson", n_resamples=999, rng=1)
    ratio = case.derive(lambda b: np.exp(b["a"]), "rate ratio")
    assert tuple(ratio.interval("percentile")) == approx(
        [np.exp(side["a"]) for side in case.interval("percentile")]
    )
    assert ratio.interval().method == "bc"


@pytest.mark.parametrize("method", ["case", "jackknife", "bayesian_bootstrap", "posterior"])
def test_every_method_summarises_predicts_and_plots(method):
    table = study("gaussian")
    table = table.assign(g=table["g"].replace("v", "v$\\/<b>$"))
    before = table.copy()
    fit = br.regression("y ~ a + g", table, method=method, rng=1)
    assert {"estimate", "se", "model_se", "low", "high", "excludes_zero"} <= set(fit.summary())
    assert fit.predict(table[:1])["estimate"].item() == approx(
        np.linalg.lstsq(x := matrix(study("gaussian"))[:, [0, 1, 3, 4]], table["y"])[0] @ x[0], abs=0.02
    )
    assert any("<b>" in text for text in figure_text(fit.plot()))
    assert "/<b>" not in fit._repr_html_()
    pd.testing.assert_frame_equal(table, before)


def test_missing_values_raise_or_are_reported():
    table = IQ.assign(verbal=IQ["verbal"].mask(IQ.index == 3), unused=np.nan)
    with pytest.raises(br.InputError, match="'verbal' has 1 missing"):
        br.regression("math ~ scale(verbal)", table)
    fit = br.regression("math ~ verbal", table, missing="drop", method="jackknife")
    assert fit.estimate["verbal"] == approx(stats.linregress(IQ.drop(3)["verbal"], IQ.drop(3)["math"]).slope)
    assert "Dropped 1 of 16" in fit.notes[0]


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("y ~ a + b + I(a - 2 * b)", {}, r"'I\(a - 2 \* b\)' is a linear combination of 'a', 'b'"),
        ("y ~ a + I(0 * a + 0.1)", {}, "does not vary"),
        ("I(a > 0) ~ a", {"family": "binomial"}, "separation.*'a'"),
        ("I(y * (g != 'w')) ~ g", {"family": "poisson"}, r"separation.*so 'g\[T.w\]' cannot"),
        ("y ~ a", {"family": "binomial"}, "is 0 or 1"),
        ("a ~ b", {"family": "poisson"}, "cannot be negative"),
        ("y ~ a", {"weights": "b"}, "cannot be negative"),
        ("y ~ a", {"family": "poisson", "method": "residual"}, "variance depends on their mean"),
        ("y ~ a", {"family": "negative_binomial"}, 'method="posterior"'),
        ("y ~ a", {"method": "parametric", "cluster": "id"}, "treats rows as independent"),
        ("y ~ a", {"method": "posterior", "priors": {"c": (0, 1)}}, "not known"),
    ],
)
def test_bad_input_names_its_cause(formula, options, cause):
    with pytest.raises(br.InputError, match=cause):
        br.regression(formula, study("poisson"), **options)


@lenient
def test_the_default_covers_a_slope_better_than_studentizing_where_the_predictor_is_skewed():
    covered = []
    for rng in np.random.default_rng(0).spawn(400):
        x = rng.lognormal(size=30)
        table = pd.DataFrame({"x": x, "y": x + x * rng.normal(size=30)})
        fit = br.regression("y ~ x", table, n_resamples=999, rng=rng)
        covered.append([low["x"] < 1 < high["x"] for low, high in map(fit.interval, ("auto", "studentized"))])
    default, studentized = np.mean(covered, axis=0)
    assert default > 0.85
    assert default > studentized + 0.03
    assert fit.interval().method == "percentile"
    assert fit.derive({"x": 1}).interval().low == approx(fit.interval().low["x"])


def test_only_what_is_an_average_of_the_outcomes_is_studentized():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(10, 1, 60), "g": np.resize(list("abcde"), 60), "y": rng.normal(size=60)}
    )
    line = br.regression("y ~ x", table, n_resamples=999, rng=1)
    assert line.interval().method == "percentile"
    assert line.predict({"x": [10, 13]})["method"].tolist() == ["studentized", "percentile"]
    assert br.regression("y ~ 0 + g", table, n_resamples=999, rng=1).interval().method == "studentized"


@pytest.mark.filterwarnings("ignore::bayesresample.errors.ReliabilityWarning")
@given(
    st.sampled_from(list(FAMILIES)),
    st.sampled_from(["y ~ a + f", "y ~ 0 + f", "y ~ a * f + g"]),
    st.sampled_from([{}, {"cluster": "id"}, {"strata": "g"}, {"weights": "w"}, {"method": "parametric"}]),
)
def test_a_factor_of_many_levels_is_fitted_as_any_columns_are(family, formula, options):
    table = study(family, n=1000).assign(f=pd.Categorical(np.arange(1000) % 20).rename_categories(str))
    found = []
    for fewest in (16, 1000):
        with mock.patch.object(glm, "_FEWEST_SPARSE", fewest):
            fit = br.regression(formula, table, family=family, **options, n_resamples=20, rng=1)
            assert bool(fit.model.glm.from_constant.columns.n_sparse) == (fewest == 16)
            found.append(np.vstack([fit.replicates, fit.model_se, *fit.interval("studentized", 0.5)]))
    assert_allclose(*found, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_separation_names_the_same_terms_in_any_units(unit):
    table = pd.DataFrame(
        {"y": [0, 1, 1, 0, 1, 0, 1, 1], "rare": np.arange(8) >= 6, "x": [1, 2, 3, 4, 5, 7, 2, 6]}
    )
    with pytest.raises(br.InputError, match=r"so 'rare' cannot be estimated"):
        br.regression(
            "y ~ x + rare", table.assign(x=table["x"] * unit, rare=table["rare"] * unit), family="binomial"
        )


def test_a_new_count_varies_as_the_dispersion_says():
    counts = stats.nbinom(10, 0.25)  # of mean 30, and four times that variance
    table = pd.DataFrame({"y": counts.ppf((np.arange(500) * 101 % 500 + 0.5) / 500), "x": np.arange(500) % 2})
    found = br.regression("y ~ x", table, family="poisson", rng=1).predict({"x": [0]}, kind="observation")
    assert found[["low", "high"]].iloc[0].tolist() == approx(counts.ppf([0.025, 0.975]), abs=2)
