import json

import arviz
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesresample as br
from bayesresample.cli import main
from bayesresample.files import atomic_path
from tests.helpers import fit_series

OPTIONS = ["--time", "time", "--value", "value", "--group", "group", "--independent", "--engine", "gibbs"]


@pytest.fixture(autouse=True)
def article(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = br.datasets.two_group_article()
    table.assign(group=table["group"].map({1: "None", 2: "=drug"})).to_csv("in.csv", index=False)


def test_series_prints_the_finding_and_writes_its_files(capsys, tmp_path):
    files = ["--table", "t.csv", "--figure", "f.pdf", "--netcdf", "d.nc"]
    assert main(["series", "in.csv", *OPTIONS, "--seed", "1", "--reference", "None", *files]) == 0
    assert "group =drug is higher from 7 to 12" in capsys.readouterr().out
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


def test_a_failed_write_keeps_the_old_file(tmp_path):
    before = (tmp_path / "in.csv").read_text()
    with pytest.raises(KeyboardInterrupt), atomic_path("in.csv") as partial:
        partial.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]
