"""Files of this format and the last, and pickles."""

import datetime
import json
import pickle
import zoneinfo

import numpy as np
import pandas as pd
import pytest
import xarray
from dateutil import tz
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from pytest import approx

import bayesresample as br
from bayesresample.timeseries import zones
from tests.helpers import DATA, figure_text, fit_general, fit_series
from tests.timeseries.studies import crossover, trial

ARTICLE = br.datasets.two_group_article()
pytestmark = pytest.mark.filterwarnings(
    "ignore::bayesresample.errors.ConvergenceWarning", "ignore:LOO is unreliable"
)


def reopened(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    return br.load(tmp_path / "fit.nc")


def test_a_loaded_or_pickled_fit_answers_and_checks_as_it_did(tmp_path):
    table = trial().assign(
        group=lambda rows: np.array(["対照", "é", "a/b"])[rows["id"] % 3],
        value=lambda rows: np.exp(rows["value"] / 9),
    )
    fits = (
        fit_general(table, baseline=0, adjust="age + site", log=True, rng=2**70),
        fit_general(crossover(), draws=50),
    )
    for fit in (*fits, fits[0].contrast("é", "対照")):
        for loaded in (reopened(fit, tmp_path), pickle.loads(pickle.dumps(fit))):
            assert repr(loaded) == repr(fit)
            assert (loaded.seed, loaded.settings, loaded.priors) == (fit.seed, fit.settings, fit.priors)
            for ask in (lambda own: own.summary(), lambda own: own.diagnostics, lambda own: own.at(2.5)):
                assert_frame_equal(ask(loaded), ask(fit))
            assert loaded.compare(n_resamples=99).table.equals(fit.compare(n_resamples=99).table)
    assert reopened(fits[1], tmp_path).loo()["elpd"] == approx(fits[1].loo()["elpd"])
    for result in (fits[0].compare(n_resamples=99), fits[0].change(3), br.compare(fits[0], n_resamples=99)):
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)


@pytest.mark.parametrize(
    "zone",
    [
        None,
        "UTC",
        "Europe/Madrid",
        zoneinfo.ZoneInfo("Australia/Lord_Howe"),
        datetime.timezone(datetime.timedelta(hours=-3, minutes=-30)),
        datetime.timezone(datetime.timedelta(hours=2), "EST"),
        tz.gettz("Europe/Madrid"),
        tz.tzoffset("here", 19800),
        tz.tzutc(),
        tz.tzlocal(),
    ],
    ids=str,
)
def test_times_keep_their_clock_in_any_zone(zone, tmp_path):
    # The clocks of Madrid and of Lord Howe Island both change in these days.
    times = (pd.Timestamp("2024-03-25", tz="UTC") + pd.to_timedelta(15 * ARTICLE["time"], "h")).dt.tz_convert(
        zone
    )
    fit = fit_series(ARTICLE.assign(time=times), draws=20)
    for loaded in (reopened(fit, tmp_path), pickle.loads(pickle.dumps(fit))):
        assert [time.isoformat() for time in loaded.times] == [time.isoformat() for time in fit.times]
        assert (
            loaded.average(times.min(), times.median()).estimate
            == fit.average(times.min(), times.median()).estimate
        )


def test_a_zone_is_found_by_its_name_alone_or_by_its_offsets_alone():
    utc = pd.DatetimeIndex(["2024-01-01", "2024-07-01"])
    for text, seconds, expected in (
        ("UTC-03:30", None, [-12600] * 2),
        ("tzoffset('here', 19800)", None, [19800] * 2),
        ("pytz.FixedOffset(60)", None, [3600] * 2),
        ("tzfile('/usr/share/zoneinfo/Europe/Madrid')", None, [3600, 7200]),
        ("tzutc()", None, [0, 0]),
        ("a zone with no name", [3600, 7200], [3600, 7200]),
    ):
        assert zones.offsets(zones.in_zone(utc, text, seconds)) == expected


@pytest.mark.parametrize("times", [lambda t: t**1.1, lambda t: pd.to_timedelta(t, "h")])
def test_uneven_times_and_durations_are_kept(times, tmp_path):
    fit = fit_general(ARTICLE.assign(time=times(ARTICLE["time"])), draws=20)
    assert_frame_equal(reopened(fit, tmp_path).summary(), fit.summary(), check_freq=False)


@pytest.mark.parametrize("name", ["rows", "subjects"])
def test_a_file_of_format_1_answers_as_it_did(name, tmp_path):
    known = json.loads((DATA / "format_1_answers.json").read_text())[name]
    opened = br.load(DATA / f"format_1_{name}.nc")
    for fit in (opened, reopened(opened, tmp_path)):
        assert fit.converged == (name == "rows")  # The other has an R-hat of 1.012.
        assert_allclose(fit.summary().select_dtypes(float), known["summary"], atol=1e-9)
        assert [list(map(str, row)) for row in fit.windows(False).to_numpy()] == known["windows"]
        assert fit.average().mean == approx(known["average"])
        assert fit.probability(1.5 if fit.data.log else 0.4) == known["probability"]
        between = fit.at(fit.times[4] + (fit.times[5] - fit.times[4]) / 2)
        assert between[["estimate", "se", "trend"]].iloc[0].tolist() == approx(known["between"], rel=0.1)
        assert fit.notes == known["notes"]
    assert {"Ratio of weight", "Difference in value"} & set(figure_text(opened.plot()))
    assert opened.to_arviz().observed_data["value"].size == len(opened.data.table())
    assert br.compare(opened, n_resamples=99).tests["pvalue"].item() > 0


def test_a_check_that_needs_the_old_subject_model_says_how_to_refit():
    assert br.load(DATA / "format_1_rows.nc").loo()["unit"] == "row"
    fit = br.load(DATA / "format_1_subjects.nc")
    for check in (fit.loo, fit.sensitivity, fit.calibrate, lambda: fit.plot("predictive")):
        with pytest.raises(br.InputError, match="Fit the stored data again") as caught:
            check()
    again = eval(
        str(caught.value)
        .split("again: ")[1][:-1]
        .replace("series(", "br.series(")
        .replace("log=", "rng=1, log=")
    )
    assert_allclose(again.data.value, fit.data.value)
    assert again.contrasts == fit.contrasts


def test_an_unconverged_file_of_format_1_opens():
    loaded = br.load(DATA / "format_1.nc")
    assert (loaded.contrasts, loaded.engine, loaded.seed, list(loaded.times)) == (
        ["2 - 1"],
        "gibbs",
        1,
        [7, 8, 9, 10],
    )
    assert loaded.draws["sigma_subject_walk"].shape == (2, 20)
    assert not loaded.converged


def test_files_that_cannot_be_loaded_say_why(tmp_path):
    (tmp_path / "text.nc").write_text("not netCDF")
    fit_series().save(tmp_path / "fit.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "fit.nc").read_bytes()[:50_000])
    tree = xarray.load_datatree(tmp_path / "fit.nc")
    about = json.loads(tree["posterior"].attrs["bayesresample"])
    assert about["format_version"] == 2
    tree["posterior"].attrs["bayesresample"] = json.dumps(about | {"format_version": 99})
    tree.to_netcdf(tmp_path / "newer.nc")
    for name, cause in (
        ("absent", "No such file"),
        ("text", "not a saved fit"),
        ("cut", "damaged"),
        ("newer", "Upgrade"),
    ):
        with pytest.raises(br.InputError, match=cause):
            br.load(tmp_path / f"{name}.nc")
