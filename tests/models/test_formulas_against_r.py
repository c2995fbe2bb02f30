"""Every formula of tests/data/formulas.txt agrees with R's lm or glm, or is refused with its cause."""

import json
import re

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesresample as br
from tests.helpers import ROOT

DATA = ROOT / "tests/data"
REFERENCE = json.loads((DATA / "formulas.json").read_text(encoding="utf-8"))
TABLE = pd.read_csv(DATA / "formulas.csv", dtype={"code": str}).astype(
    {
        "arm": pd.CategoricalDtype(["placebo", "low", "unused", "high"]),
        "site": "category",
        "edu": pd.CategoricalDtype(["school", "college", "phd"], ordered=True),
    }
)
OWN, NEW = TABLE[:160], TABLE[160:]
knots, threshold = [3, 6], 4


def hinge(x, at):
    return (x - at) * (x > at)


def options_of(line):
    formula, *others = (field.strip() for field in line.split(";"))
    return {"python": formula} | dict(other.split(": ", 1) for other in others)


def fitted(options):
    table = OWN[options["columns"].split()] if "columns" in options else OWN
    family, weights = options.get("family", "gaussian"), options.get("weights")
    return br.regression(options["python"], table, family=family, weights=weights, method="jackknife")


def test_the_reference_is_of_the_listed_formulas():
    lines = (DATA / "formulas.txt").read_text(encoding="utf-8").splitlines()
    assert list(REFERENCE) == [line for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize("line", [line for line in REFERENCE if "refused:" not in line])
def test_coefficients_and_predictions_are_those_of_r(line):
    options, theirs = options_of(line), REFERENCE[line]
    ours = fitted(options)
    assert len(ours.estimate) == sum(value is not None for value in theirs["coefficients"])
    if "basis" not in options:
        assert_allclose(ours.estimate, theirs["coefficients"], rtol=1e-7, atol=1e-15)
    if "unpredictable" in options:
        with pytest.raises(br.InputError, match=options["unpredictable"]):
            ours.predict(NEW)
        return
    expected = theirs["fitted"] + (theirs["predicted"] or [])
    rows = pd.concat([OWN[:6], NEW])[: len(expected)]
    assert_allclose(ours.predict(rows)["estimate"], expected, rtol=1e-7, atol=1e-10)
    assert_allclose(ours.predict(rows[-1:].to_dict("list"))["estimate"], expected[-1], rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("line", [line for line in REFERENCE if "refused:" in line])
def test_a_refusal_names_its_cause(line):
    options = options_of(line)
    with pytest.raises(br.InputError, match=re.escape(options["refused"])):
        fitted(options)
