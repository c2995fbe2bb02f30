"""Multilevel models in `compare` and on the command line."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesresample as br
from bayesresample.cli import main
from tests.models.multilevel.tables import LUNGS, SLEEP, lungs, simulated, sleep, sleep_fit

QUICK = {"n_resamples": 999, "rng": 1}


def row(report, approach, quantity=None):
    rows = report.table[report.table["approach"] == approach]
    return (rows if quantity is None else rows[rows["quantity"] == quantity]).squeeze()


def assert_like_the_bootstrap(report, quantity=None):
    model, resampled = (row(report, name, quantity) for name in ("model posterior", "default bootstrap"))
    width = resampled["high"] - resampled["low"]
    assert "multilevel" in model["method"]
    assert abs(model["estimate"] - resampled["estimate"]) < 0.12 * width
    assert 0.7 < (model["high"] - model["low"]) / width < 1.5


def test_a_multilevel_formula_is_set_beside_the_bootstrap_by_its_population_averages():
    report = br.compare(lungs(), LUNGS, **QUICK)
    assert_like_the_bootstrap(report, "treat[T.A]")
    assert row(report, "model posterior", "treat[T.A]")["estimate"] == pytest.approx(3.6, rel=0.08)
    assert "classical" not in set(report.table["approach"])
    assert "111 clusters" in report.methods
    own = report.parameters.set_index("quantity")["estimate"]
    assert np.log(own["treat[T.A]"]) == pytest.approx(2.15, abs=0.1)
    assert not any("dropout" in note for note in report.notes)
    plain = br.compare(lungs(), LUNGS.split(" + (")[0], cluster="patient", **QUICK)
    pd.testing.assert_frame_equal(plain.table, report.table)


def test_dropped_rows_are_the_same_for_all_methods_and_dropout_is_named():
    table = sleep().assign(night=lambda rows: rows["Days"].mask(rows["Reaction"] > 400))
    report = br.compare(table, "Reaction ~ Days + (night | Subject)", missing="drop", **QUICK)
    kept = table.dropna()
    slope = np.polyfit(kept["Days"], kept["Reaction"], 1)[0]
    assert row(report, "default bootstrap", "Days")["estimate"] == pytest.approx(slope)
    assert any("assumes more about dropout" in note for note in report.notes)
    report = br.compare(table, "mean", value="night", cluster="Subject", missing="drop", rng=1)
    assert any("assumes more about dropout" in note for note in report.notes)


def test_nested_terms_resample_the_outermost_and_crossed_ones_ask():
    table = simulated("gaussian", [15] * 12)
    assert "12 clusters" in br.compare(table, "y ~ x + (1 | g/h)", **QUICK).methods
    with pytest.raises(br.InputError, match="crossed"):
        br.compare(table, "y ~ x + (1 | g) + (1 | h)", **QUICK)
    report = br.compare(table, "y ~ x + (1 | g) + (1 | h)", cluster="g", **QUICK)
    assert any("keeps the levels of 'h'" in note for note in report.notes)


def test_a_clustered_mean_is_near_students_interval_of_the_cluster_means():
    table = simulated("gaussian", [5] * 40)
    model = row(br.compare(table, "mean", value="y", cluster="g", **QUICK), "model posterior")
    exact = stats.ttest_1samp(table.groupby("g")["y"].mean(), 0).confidence_interval()
    np.testing.assert_allclose(
        model[["low", "high"]].astype(float), exact, atol=0.05 * (exact.high - exact.low)
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("by", ["g", "h"], ids=["between clusters", "within them"])
def test_a_difference_of_clustered_means(family, by):
    table = simulated(family, [10] * 60, 0.6, 0.3).assign(arm=lambda rows: rows[by] % 2)
    table["y"] = table["y"].where((table["arm"] == 0) | (table.index % 3 > 0), 1)
    assert_like_the_bootstrap(br.compare(table, "mean", value="y", group="arm", cluster="g", **QUICK))


def test_other_clustered_statistics_are_near_the_models_own_estimates():
    table = simulated("gaussian", [6] * 80, 2).assign(arm=lambda rows: rows["g"] % 2)
    table["size"] = np.exp(table["y"] / 4 + table["arm"])
    logs = np.log(table["size"]).groupby(table["arm"])
    within = table[["x", "y"]] - table.groupby("g")[["x", "y"]].transform("mean")
    ratio = {"value": "size", "group": "arm", "contrast": "ratio", "model": "lognormal"}
    for statistic, options, expected in [
        ("sd", {"value": "y"}, table["y"].std()),
        ("median", ratio, np.exp(logs.mean().diff()[1])),
        ("mean", ratio, np.exp((logs.mean() + logs.var() / 2).diff()[1])),
        ("slope", {"value": ["x", "y"]}, np.polyfit(within["x"], within["y"], 1)[0]),
    ]:
        model = row(br.compare(table, statistic, cluster="g", **options, **QUICK), "model posterior")
        assert "multilevel" in model["method"]
        assert abs(model["estimate"] - expected) < 0.12 * (model["high"] - model["low"])


def test_designs_that_the_model_would_ignore_get_none():
    table = simulated("gaussian", [6] * 20).assign(
        region=lambda rows: rows["g"] % 2, w=lambda rows: 1.0 + rows["h"]
    )
    for design in ({"strata": "region"}, {"weights": "w"}):
        for asked in ({"statistic": "y ~ x"}, {"value": "y"}):
            assert row(br.compare(table, cluster="g", **asked, **design, **QUICK), "model posterior").empty
    table["y"] = table.groupby("g")["y"].transform("mean")
    for asked in ({"statistic": "y ~ x"}, {"value": "y"}):
        assert any(
            "no model posterior" in note for note in br.compare(table, cluster="g", **asked, **QUICK).notes
        )


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    sleep().to_csv("sleep.csv", index=False)

    def run(*words, formula=SLEEP, status=0):
        assert (
            main(["regression", "sleep.csv", "--formula", formula, "--seed", "1", "--json", *words]) == status
        )
        said = capsys.readouterr()
        return said.err if status else pd.DataFrame(json.loads(said.out)["table"])

    return run


def test_the_command_fits_saves_draws_and_reports(command, tmp_path):
    files = ["--netcdf", "fit.nc", "--report", "fit.md", "--figure", "fit.png", "--plot", "predictive"]
    table = command("--engine", "gibbs", *files[:2])
    np.testing.assert_allclose(table["estimate"], sleep_fit().estimate)
    np.testing.assert_allclose(br.load("fit.nc").estimate, sleep_fit().estimate)
    command(*files[2:], "--n-resamples", "999")
    assert "multilevel gaussian" in (tmp_path / "fit.md").read_text()
    assert (tmp_path / "fit.png").stat().st_size > 5000
    command("--report", "crossed.md", formula="Reaction ~ (1 | Subject) + (1 | Days)")
    assert (
        "sd(Intercept | Days)"
        in command("--method", "posterior", "--cluster", "Days", formula="Reaction ~ 1")["quantity"].values
    )


def test_the_command_answers_other_questions(command, tmp_path):
    fit = sleep_fit()
    command("--group-effects", "Subject", "--table", "levels.csv")
    np.testing.assert_allclose(pd.read_csv("levels.csv")["high"], fit.group_effects()["high"])
    (tmp_path / "new.csv").write_text("Days,Subject\n3,308\n3,999\n")
    np.testing.assert_allclose(
        command("--predict", "new.csv")["low"], fit.predict(pd.read_csv("new.csv"))["low"]
    )
    assert command("--effects", "Days")["estimate"].item() == pytest.approx(fit.estimate["Days"])
    assert command("--loo", "Subject")["n_units"].item() == 18
    assert "group terms" in command("--loo", formula="Reaction ~ Days", status=2)
    assert "saves a posterior" in command("--netcdf", "fit.nc", formula="Reaction ~ Days", status=2)
    assert "named twice" in command("--predict", "new.csv", "--table", "new.csv", status=2)
