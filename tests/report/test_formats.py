"""How a report is rounded, labelled and saved."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesresample as br
from bayesresample.cli import main
from bayesresample.report.latex import escaped
from bayesresample.report.rounding import Rounding, probability

ENERGY = br.datasets.energy()
GROUPS = {"value": "energy", "group": "group", "n_resamples": 999, "rng": 1}


@pytest.fixture(scope="module")
def report():
    return br.compare(ENERGY, **GROUPS, unit="women", measured_in="MJ/day")


@pytest.mark.parametrize(
    ("error", "values", "expected"),
    [
        (1.8, [-7.238, 0.009085, -0.01], ["-7.2", "0.0", "0.0"]),
        (340, [12345.6, -80], ["12,350", "-80"]),
        (2e-12, [4.91e-11, 1e-13], ["4.91e-11", "0.01e-11"]),
        (0, [2.0, float("inf"), float("nan")], ["2", "infinity", ""]),
    ],
)
def test_values_are_rounded_by_their_error(error, values, expected):
    assert list(map(Rounding.for_error(error, values[0]), values)) == expected


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(-30, 30), st.floats(1, 10), st.floats(-1e6, 1e6))
def test_rounding_moves_a_value_by_a_twentieth_of_its_error_at_most(power, digits, z):
    error = digits * 10.0**power
    text = Rounding.for_error(error, abs(z * error))(z * error)
    assert abs(float(text.replace(",", "")) - z * error) <= error / 19.99


def test_a_probability_is_never_certain():
    assert list(map(probability, [0, 0.0304, 1])) == ["<0.001", "0.030", ">0.999"]


def test_every_row_has_the_same_decimals(report):
    limits = re.findall(r"-?\d+\.(\d+) to -?\d+\.(\d+)", repr(report))
    assert len(limits) == 6
    assert {len(decimals) for pair in limits for decimals in pair} == {2}


def test_units_are_on_the_sentences_tables_and_axes(report):
    assert "1.39 MJ/day" in report.finding[0]
    assert "13 and 9 women" in report.methods
    assert re.search(r"Group +Women +energy \(MJ/day\), mean \(SD\)", repr(report))
    assert all(axes.get_xlabel().endswith("(MJ/day)") for axes in report.plot().axes)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ({"unit": 3}, "plural noun"),
        ({"measured_in": 3}, "text"),
        ({"measured_in": {"enrgy": "J"}}, "'energy'"),
    ],
)
def test_bad_words_are_refused(words, cause):
    with pytest.raises(br.InputError, match=cause):
        br.compare(ENERGY, **GROUPS, **words)


def test_figures_save_as_vectors_whose_text_is_text(report, tmp_path):
    for suffix in ("svg", "pdf"):
        report.save(tmp_path / f"figure.{suffix}")
    assert ">energy (MJ/day)</text>" in (tmp_path / "figure.svg").read_text(encoding="utf-8")
    assert re.match(rb"%PDF.*/FontFile2", (tmp_path / "figure.pdf").read_bytes(), re.DOTALL)
    with pytest.raises(br.InputError, match="figure"):
        report.save(tmp_path / "second.svg", figure=2)
    assert not (tmp_path / "second.svg").exists()


def test_latex_has_commands_for_what_pdflatex_refuses(tmp_path):
    table = ENERGY.replace({"normal": "\u03b2-blocker \u2265 5 \u00b5g", "obese": "\u03a9 \U0001f600"})
    br.compare(table, **GROUPS).save(tmp_path / "report.tex")
    text = (tmp_path / "report.tex").read_text(encoding="utf-8")
    assert text.isascii()
    assert all(part in text for part in (r"\beta", r"\geq", r"\Omega", "U+1F600"))


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.text("\\{}$&#%_^~ab -1"))
def test_no_label_is_read_as_latex(label):
    commands = r"\{?\\(?:text\w+|ensuremath)(?:\{-?\})?\}?|\\[{}$&#%_]|-\{\}"
    assert not re.search(r"[\\$&#%_^~]", re.sub(commands, "", escaped(label)))


def test_a_lone_results_quantities_are_each_rounded_for_themselves(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ENERGY.assign(small=ENERGY["energy"] / 1000, large=ENERGY["energy"] * 1000).to_csv("energy.csv")
    assert (
        main(["bootstrap", "energy.csv", "--value", "small", "large", "--seed", "1", "--report", "r.md"]) == 0
    )
    assert re.search(r"small \| 0\.00864 \|.*large \| 8,640 \|", (tmp_path / "r.md").read_text(), re.DOTALL)


def test_the_commands_take_the_words(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ENERGY.to_csv("energy.csv", index=False)
    shared = ["energy.csv", "--unit", "women", "--n-resamples", "999", "--seed", "1"]
    assert main(["compare", *shared, "--value", "energy", "--measured-in", "MJ/day", "--json"]) == 0
    assert "MJ/day" in json.loads(capsys.readouterr().out)["finding"][0]
    for method in ([], ["--method", "wild"]):
        words = ["--formula", "energy ~ group", "--measured-in", "energy=MJ/day", "--report", "fit.md"]
        assert main(["regression", *shared, *words, *method]) == 0
        assert re.search(r"1\.39 MJ/day.*\| Women \|", (tmp_path / "fit.md").read_text(), re.DOTALL)
    assert main(["compare", *shared, "--measured-in", "energy=MJ", "day"]) == 2
