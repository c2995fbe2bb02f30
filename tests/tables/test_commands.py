"""What the commands tell the reader, and where they may write."""

import json
import os

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from bayesresample import InputError, ReliabilityWarning
from bayesresample.cli import main
from bayesresample.cli.reading import read_for

TEXT = "y\n1.5\n2.5\n4.5\n3.5\n"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


def saved(text):
    with open("in.csv", "w") as file:
        file.write(text)
    return "in.csv"


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({"value": ["y"], "group": "a", "cluster": "b"}, "ab"),
        ({"value": "y", "time": "x", "subject": "a", "adjust": "C(b) + c"}, "ab"),
        ({"formula": "y ~ x + (x | a) + (1 | `b`/c)"}, "abc"),
        ({"formula": "y ~ factor(a) + log(x) + b", "cluster": "b", "strata": "c"}, "ac"),
        ({"formula": "y ~ x + a", "labels": ["a"], "frequency": "b", "exposure": "c"}, "a"),
        ({"formula": "y ~ ."}, ""),
    ],
)
def test_columns_in_the_role_of_labels_never_become_numbers(options, labels):
    table = read_for({"file": saved("Y,X,A,B,C\n1,1,10,10,10\n2,2,2,2,2\n"), **options})
    assert "".join(table.select_dtypes("category")).lower() == labels
    assert all(table[name].cat.categories.tolist() == ["2", "10"] for name in labels)


def test_an_outcome_with_value_labels_could_be_numbers_or_categories():
    pyreadstat.write_sav(
        pd.DataFrame({"y": [1, 2]}), "in.sav", variable_value_labels={"y": {1: "no", 2: "yes"}}
    )
    options = {"file": "in.sav", "value": "y"}
    with pytest.raises(InputError, match=r"--numbers y .* --labels y"):
        read_for(dict(options))
    assert read_for(options | {"labels": ["y"]})["y"].tolist() == ["no", "yes"]
    with pytest.warns(ReliabilityWarning, match="read as its codes"):
        assert read_for(options | {"numbers": ["y"]})["y"].tolist() == [1, 2]


def test_a_term_of_a_formula_is_the_same_in_any_case():
    file = saved("y,g,town\n1,lean,Paris\n2,obese,paris\n3,obese,Lyon\n4,Obese,Lyon\n")
    with pytest.warns(ReliabilityWarning, match="'Obese' as 'obese'"):
        table = read_for({"file": file, "formula": "y ~ g"})
    assert (table["g"].nunique(), table["town"].nunique()) == (2, 3)


def test_the_share_of_a_label_that_starts_with_a_digit():
    options = {"file": saved("class\n1st\n2nd\n1st\n"), "value": "class", "statistic": "proportion(1st)"}
    assert read_for(options)["class"].tolist() == ["1st", "2nd", "1st"]


def test_versions_are_three_groups(capsys):
    rows = [
        f"{version},{mean + k}\n"
        for version, mean in (("1.1", 0), ("1.9", 10), ("1.10", 50))
        for k in range(4)
    ]
    file = saved("version,y\n" + "".join(rows))
    assert main(["test", file, "--group", "version", "--reference", "1.10", "--seed", "1"]) == 0
    assert "4, 4 and 4 rows" in capsys.readouterr().out


@pytest.mark.parametrize("formula", ["y ~ dose", "y ~ log1p(dose)", "y ~ ."])
def test_a_stray_cell_stops_a_regression(formula, capsys):
    file = saved("y,dose\n" + "".join(f"{k}.25,{k % 3}\n" for k in range(9)) + "3.25,l\n")
    assert main(["regression", file, "--formula", formula]) == 2
    assert "'dose' holds numbers, but has 'l' on line 11" in capsys.readouterr().err


def test_the_notes_reach_the_result_and_the_report_once(capsys, tmp_path):
    file = saved("g,y\na,1\na,2\na,4\nb,5\nb,7\nb,8\nTotal,27\nchecked,by me\n")
    arguments = ["--value", "y", "--group", "g", "--skip-lines", "9", "--json", "--report", "out.md"]
    assert main(["bootstrap", file, *arguments, "--statistic", "mean"]) == 0
    document, note = json.loads(capsys.readouterr().out), "Left out as summaries of other rows: line 8."
    assert (document["notes"].count(note), (tmp_path / "out.md").read_text().count(note)) == (1, 1)
    np.testing.assert_allclose(pd.DataFrame(document["table"])["estimate"], 13 / 3)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("~/in.csv", "~/in.csv"),
        ("in.csv", "folder/../in.csv"),
        ("in.csv", "soft.csv"),
        ("soft.csv", "in.csv"),
        ("in.csv", "hard.csv"),
        ("-", "in.csv"),
    ],
)
def test_an_output_never_replaces_the_input(source, target, tmp_path, monkeypatch, capsys):
    os.mkdir("folder")
    os.symlink(saved(TEXT), "soft.csv")
    os.link("in.csv", "hard.csv")
    with open("in.csv") as redirected:
        monkeypatch.setattr("sys.stdin", redirected)
        assert main(["bootstrap", source, "--report", target]) == 2
    assert "would be overwritten" in capsys.readouterr().err
    assert (tmp_path / target.removeprefix("~/")).read_text() == TEXT


def test_two_outputs_may_not_differ_only_by_case(capsys):
    assert main(["demo", "--report", "Out.csv", "--table", "out.CSV"]) == 2
    assert "would be overwritten" in capsys.readouterr().err
