"""The series and demo commands."""

import json

import arviz
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesresample as br
from bayesresample.cli import main
from tests.helpers import fit_general, fit_series
from tests.timeseries.studies import chicks, trial

COLUMNS = ["--time", "time", "--value", "value", "--group", "group", "--engine", "gibbs"]
OPTIONS = [*COLUMNS, "--independent", "--model", "article"]


@pytest.fixture(autouse=True)
def article(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = br.datasets.two_group_article()
    table.assign(group=table["group"].map({1: "None", 2: "=drug"})).to_csv("in.csv", index=False)


def test_series_prints_the_finding_and_writes_its_files(capsys, tmp_path):
    files = ["--table", "t.csv", "--figure", "f.pdf", "--netcdf", "d.nc"]
    assert main(["series", "in.csv", *OPTIONS, "--seed", "1", "--reference", "None", *files]) == 0
    assert "group =drug is higher than group None from 7 to 12" in capsys.readouterr().out
    table = pd.read_csv("t.csv")
    assert_allclose(table["estimate"], fit_series().summary()["estimate"])
    assert set(table["contrast"]) == {"'=drug - None"}
    assert (tmp_path / "f.pdf").read_bytes().startswith(b"%PDF")
    assert arviz.from_netcdf("d.nc").posterior["difference"].shape == (4, 1000, 24)


def test_json_carries_a_failure_and_so_does_the_status(capsys):
    assert main(["demo", "--engine", "gibbs", "--draws", "20", "--json"]) == 3
    output = json.loads(capsys.readouterr().out)
    assert len(output["table"]) == 24
    assert "not converged" in output["notes"][0]
    assert output["settings"]["converged"] is False
    assert output["settings"]["model"] == "article"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "No such file"),
        (["in.csv", "--value", "vlaue"], "Did you mean 'value'"),
        (["in.csv", "--table", "in.csv"], "overwritten"),
        (["in.csv", "--table", "nowhere/t.csv"], "does not exist"),
        (["in.csv", "--table", "t.csv", "--figure", "f.docx"], "figure's format"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(arguments, cause, capsys, tmp_path):
    assert main(["series", *OPTIONS, *arguments]) == 2
    output = capsys.readouterr()
    assert cause in output.err
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def run_json(capsys, *arguments):
    assert main(["series", *arguments, "--seed", "1", "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_a_wide_file_whose_ids_restart_goes_to_a_report(capsys, tmp_path):
    table = br.datasets.two_group_article()
    table.assign(id=(table["id"] - 1) % 10).pivot(
        index=["group", "id"], columns="time", values="value"
    ).to_csv("wide.csv")
    named = ["--wide", "--group", "group", "--subject", "id", "--unpaired"]
    output = run_json(capsys, "wide.csv", *named, "--report", "series.tex")
    assert_allclose(pd.DataFrame(output["table"])["estimate"], fit_general().summary()["estimate"])
    assert "simultaneous credible band" in (tmp_path / "series.tex").read_text()


def test_a_baseline_and_covariates(capsys):
    trial().to_csv("trial.csv", index=False)
    output = run_json(
        capsys, "trial.csv", *COLUMNS, "--subject", "id", "--baseline", "0", "--adjust", "age + site"
    )
    expected = fit_general(trial(), baseline=0, adjust="age + site")
    assert_allclose(pd.DataFrame(output["table"])["estimate"], expected.summary()["estimate"], atol=1e-6)
    assert_allclose(pd.DataFrame(output["curves"])["high"], expected.curves()["high"], atol=1e-6)


def test_one_contrast_of_four_groups(capsys):
    chicks().to_csv("chicks.csv", index=False)
    output = run_json(capsys, "chicks.csv", *COLUMNS, "--subject", "id", "--contrast", "4", "2")
    assert output["settings"]["contrast"] == "4 - 2"
    assert len(output["table"]) == 12
