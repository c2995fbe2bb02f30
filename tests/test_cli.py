import io
import json

import faraway.datasets.galapagos
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesresample as br
from bayesresample.cli import main
from bayesresample.files import atomic_path


@pytest.fixture(autouse=True)
def article(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = br.datasets.two_group_article()
    table.assign(group=table["group"].map({1: "None", 2: "=drug"})).to_csv("in.csv", index=False)


def test_a_failed_write_keeps_the_old_file(tmp_path):
    before = (tmp_path / "in.csv").read_text()
    with pytest.raises(KeyboardInterrupt), atomic_path("in.csv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]


def run_json(capsys, *arguments):
    assert main([*arguments, "--seed", "1", "--json"]) == 0
    output = capsys.readouterr()
    assert output.err == ""
    document = json.loads(output.out)
    assert {"table", "notes", "settings"} <= set(document)
    return pd.DataFrame(document["table"])


def test_each_command_gives_what_its_function_does(capsys, tmp_path):
    energy, design = br.datasets.energy(), {"value": "energy", "group": "group", "rng": 1}
    energy.replace("obese", "Obese").rename(columns=str.upper).to_csv(
        "energy.csv", sep=";", decimal=",", index=False
    )
    named = ["energy.csv", "--value", "energy", "--group", "group"]
    for arguments, expected, column in (
        (["compare", *named], br.compare(energy, **design).table, "low"),
        (
            ["bootstrap", *named, "--statistic", "sd", "--method", "bca"],
            br.bootstrap(energy, "sd", **design).summary("bca"),
            "low",
        ),
        (["test", *named, "--null", "means"], br.bootstrap_test(energy, **design).summary(), "pvalue"),
        (["test", *named, "--exact"], br.permutation_test(energy, **design, exact=True).summary(), "pvalue"),
    ):
        assert_allclose(run_json(capsys, *arguments, "--report", "report.html")[column], expected[column])
        assert "Obese - normal" in (tmp_path / "report.html").read_text()


def test_paired_columns_from_standard_input(capsys, monkeypatch):
    acuity = br.datasets.acuity_paired()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(acuity.to_csv(index=False).encode())))
    found = run_json(capsys, "compare", "-", "--value", "red", "blue", "--paired")
    assert_allclose(
        found["low"], br.compare((acuity["red"], acuity["blue"]), paired=True, rng=1).table["low"]
    )


def test_a_regression_goes_from_file_to_report(capsys, tmp_path):
    faraway.datasets.galapagos.load().to_excel("gala.xlsx")
    formula = ["--formula", "species ~ log(Area)", "--family", "poisson"]
    assert run_json(capsys, "regression", "gala.xlsx", *formula, "--report", "gala.md")[
        "quantity"
    ].tolist() == ["Intercept", "log(Area)"]
    assert "negative binomial" in (tmp_path / "gala.md").read_text()


def test_errors_name_the_line_and_the_option(capsys, tmp_path):
    (tmp_path / "gap.csv").write_text("Title\n\ng,x\na,1\na,\nb,3\n")
    assert main(["bootstrap", "gap.csv"]) == 2
    assert "at row 5. Pass --missing drop" in capsys.readouterr().err
