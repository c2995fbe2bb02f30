import base64
import json
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import bayesresample as br
from tests.helpers import figure_text

ENERGY = {"data": br.datasets.energy(), "value": "energy", "group": "group", "rng": 1}
GRID = np.linspace(0.01, 0.99, 40)


def row(report, approach):
    return report.table.set_index("approach").loc[approach]


def test_each_row_is_what_its_own_function_gives():
    report = br.compare(**ENERGY, level=0.9, rope=0.5)
    result = br.bootstrap(**ENERGY, statistic="mean")
    for approach, method in (("classical", "welch"), ("default bootstrap", "auto"), ("BCa bootstrap", "bca")):
        assert row(report, approach)[["low", "high"]].tolist() == approx(tuple(result.interval(method, 0.9)))
    posterior = br.bayesian_bootstrap(**ENERGY, statistic="mean")
    assert row(report, "Bayesian bootstrap")[["p_positive", "p_negligible"]].tolist() == [
        posterior.probability(0),
        posterior.probability(-0.5, 0.5),
    ]
    assert report.tests["pvalue"].tolist() == [
        br.permutation_test(**ENERGY).pvalue,
        br.bootstrap_test(**ENERGY).pvalue,
        approx(
            stats.ttest_ind(
                *(own for _, own in ENERGY["data"].groupby("group")["energy"]), equal_var=False
            ).pvalue
        ),
    ]
    assert report.table["kind"].tolist() == ["confidence"] * 3 + ["credible"] * 2
    assert set(report.table["level"]) == {0.9}
    assert all(
        "obese - normal" in text for text in (*report.table["estimates"], report.finding[0], report.methods)
    )
    assert "miss together" in report.agreement[-1]


@pytest.mark.parametrize(
    ("values", "statistic", "name", "exact"),
    [
        (stats.norm(5).ppf(GRID), "mean", "normal", lambda x: stats.t(39, x.mean(), stats.sem(x))),
        (
            stats.norm(5).ppf(GRID),
            "var",
            "normal",
            lambda x: stats.invgamma(19.5, scale=19.5 * x.var(ddof=1)),
        ),
        (GRID < 0.1, "mean", "binomial", lambda x: stats.beta(x.sum() + 0.5, 40.5 - x.sum())),
        (stats.poisson(3).ppf(GRID), "mean", "poisson", lambda x: stats.gamma(x.sum(), scale=1 / 40)),
        (stats.lognorm(1).ppf(GRID), "median", "lognormal", lambda x: stats.lognorm(0.16)),
    ],
)
def test_the_model_suits_the_data_and_matches_its_known_posterior(values, statistic, name, exact):
    found = row(br.compare(values, statistic, rng=1), "model posterior")
    assert found["method"] == f"model posterior ({name})"
    # Five Monte Carlo errors of a tail's probability, at an ESS of 4,000.
    assert_allclose(exact(values).cdf(found[["low", "high"]].tolist()), [0.025, 0.975], atol=0.0125)


def test_classical_intervals():
    iq = br.datasets.iq()
    line, x = stats.linregress(iq["verbal"], iq["math"]), iq["math"]
    for options, statistic, expected in (
        ({"value": ["verbal", "math"]}, "slope", stats.t(14, line.slope, line.stderr).interval(0.95)),
        ({"value": ["verbal", "math"]}, "correlation", stats.pearsonr(iq["verbal"], x).confidence_interval()),
        ({"value": "math"}, "sd", np.sqrt(15 * x.var() / stats.chi2(15).ppf([0.975, 0.025]))),
        ({"value": "math"}, "median", stats.quantile_test(x).confidence_interval()),
    ):
        assert row(br.compare(iq, statistic, **options, rng=1), "classical")[
            ["low", "high"]
        ].tolist() == approx(tuple(expected))


def test_the_users_prior_is_used_and_named_as_a_reason():
    report = br.compare(**ENERGY, model="normal", priors={"mean": (8, 0.05)})
    assert abs(row(report, "model posterior")["estimate"]) < 0.2
    assert "The prior" in report.agreement[-2]


def test_skew_and_few_units_are_named():
    report = br.compare([0.2, 0.4, 0.5, 0.9, 1.1, 1.6, 3.0, 14.5], rng=1)
    assert re.search("disagree.*few units.*skewed", " ".join(report.agreement))


def test_rows_that_would_ignore_the_design_are_left_out_and_say_why():
    report = br.compare(
        br.datasets.two_group_article(), lambda x: x.mean(), value="value", cluster="id", rng=1
    )
    assert report.table["approach"].tolist() == ["default bootstrap", "BCa bootstrap"]
    assert len(report.notes) == 2


def test_a_posterior_from_elsewhere_is_a_row():
    other = br.metropolis(lambda x: -((x - 1) ** 2), initial=0, rng=1)
    report = br.compare(**ENERGY, posteriors={"theirs": other.to_arviz().posterior["x"]})
    assert report.table.iloc[-1][["method", "low"]].tolist() == ["posterior: theirs", other.interval().low]


def test_a_formula_gets_the_family_that_the_data_call_for():
    counts = pd.DataFrame({"x": np.arange(40) % 5, "y": stats.nbinom(1, 0.05).ppf(GRID)})
    methods = br.compare("y ~ x", counts, family="auto", rng=1).table.query("quantity == 'x'")["method"]
    assert methods.iloc[[0, -1]].tolist() == [
        "classical (quasi-poisson)",
        "model posterior (negative binomial)",
    ]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_labels_stay_text_in_every_format(tmp_path):
    first, second = "=1+1<b>|$x_$", "año 対照"
    table = ENERGY["data"].replace({"normal": second, "obese": first}).rename(columns={"energy": "<script>&"})
    report = br.compare(table, value="<script>&", group="group", reference=second, rng=1)
    saved = {}
    for suffix in ("html", "md", "tex", "csv", "json"):
        report.save(tmp_path / f"report.{suffix}")
        saved[suffix] = (tmp_path / f"report.{suffix}").read_text(encoding="utf-8-sig")
        assert second in saved[suffix] or suffix == "json"
    assert not re.search(r'<script|<b>|src="(?!data:)|href=', saved["html"])
    assert "対照" in base64.b64decode(re.search('base64,([^"]*)', saved["html"])[1]).decode()
    assert r"=1+1&lt;b&gt;\|\$x\_\$" in saved["md"]
    assert r"=1+1\textless{}b\textgreater{}\textbar{}\$x\_\$" in saved["tex"]
    assert set(pd.read_csv(tmp_path / "report.csv")["quantity"]) == {f"'{first} - {second}"}
    assert json.loads(saved["json"])["table"][0]["quantity"] == f"{first} - {second}"
    assert f"{first} - {second}" in " ".join(" ".join(figure_text(report.plot())).split())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: br.compare(**ENERGY, model="binomial"), "needs 0/1"),
        (lambda: br.compare(**ENERGY, rope=-1), "rope="),
        (lambda: br.compare(**ENERGY, statistic="f"), "one number"),
        (lambda: br.compare(**ENERGY, posteriors=np.zeros((4, 100, 2))), "one number"),
        (lambda: br.compare(**ENERGY).save("report.docx"), "End the name"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(br.InputError, match=cause):
        call()
