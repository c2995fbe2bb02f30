import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import bayesresample as br
from bayesresample.core.times import as_times
from bayesresample.timeseries.grid import like_grid, make_grid
from bayesresample.timeseries.preparing import prepare
from tests.helpers import ENGINES, fit_general, fit_series
from tests.timeseries.studies import trial

ARTICLE = br.datasets.two_group_article()


def grid_of(times):
    return make_grid(as_times(pd.Series(times, name="time")), "time")


@pytest.mark.parametrize("engine", ENGINES)
def test_any_units_give_the_same_answer(engine):
    plain = fit_series(engine=engine).summary()
    for factor in (1e9, 1e-9, 1e200):
        scaled = fit_series(ARTICLE.assign(value=ARTICLE["value"] * factor), engine=engine).summary()
        columns = ["estimate", "se", "band_low", "trend_high"]
        assert_allclose(scaled[columns] / factor, plain[columns], rtol=1e-7)
    # An offset rounds the data themselves, so the chains differ: 0.02 is five Monte Carlo errors.
    shifted = fit_series(ARTICLE.assign(value=ARTICLE["value"] + 1e9), engine=engine).summary()
    assert_allclose(shifted[["estimate", "trend"]] - [0, 1e9], plain[["estimate", "trend"]], atol=0.02)


def test_row_order_workers_and_empty_rows_change_nothing():
    empty = pd.DataFrame({"time": [3, 4, None], "group": [1, None, 2], "value": [None, 1.0, 2.0]})
    untidy = pd.concat([ARTICLE, empty]).sample(frac=1, random_state=0)
    before, state = untidy.copy(), np.random.get_state()[1].copy()  # noqa: NPY002
    fit = fit_series(untidy, workers=3)
    assert_array_equal(fit.draws["difference"], fit_series(workers=1).draws["difference"])
    assert "3 incomplete rows" in repr(fit)
    pd.testing.assert_frame_equal(untidy, before)
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_the_recorded_seed_repeats_a_fit():
    fit = fit_series(rng=np.random.default_rng(3))
    assert_array_equal(fit_series(rng=fit.seed).draws["trend"], fit.draws["trend"])
    assert not np.array_equal(fit_series(rng=fit.seed + 1).draws["trend"], fit.draws["trend"])


def test_the_reference_is_the_first_category_or_the_named_group():
    named = ARTICLE.assign(group=ARTICLE["group"].map({1: "a", 2: "b"}))
    ordered = named.assign(group=pd.Categorical(named["group"], ["unused", "b", "a"]))
    assert fit_series(named).contrasts == ["b - a"]
    for fit in (fit_series(ordered), fit_series(named, reference="b")):
        assert fit.contrasts == ["a - b"]
        assert fit.windows(simultaneous=False).to_dict("records") == [{"start": 8, "end": 12, "sign": -1}]


@given(st.lists(st.integers(1, 4), min_size=2, max_size=15), st.sampled_from([1, 0.1, 7, 1 / 3]))
def test_every_row_keeps_its_time(gaps, step):
    times = (5 + np.cumsum([0, *gaps]))[::-1] * step
    grid, positions = grid_of(times)
    assert_allclose(grid.times[positions], times)
    assert_allclose(grid.gap, np.diff(grid.times) / np.median(np.diff(grid.times)))


def test_whole_multiples_are_filled_in_and_others_are_not():
    assert list(grid_of([0, 2, 4, 10])[0].times) == [0, 2, 4, 6, 8, 10]
    assert list(grid_of([0.1, 0.2, 0.1 + 0.2, 0.3, 0.6])[0].times) == [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]
    assert list(grid_of([0, 2, 4, 7])[0].gap) == [1, 1, 1.5]
    far = grid_of([1, 2, 3, 10**9])[0]
    assert len(far.times) == 4
    assert "Only the observed times" in far.note


@pytest.mark.parametrize(
    "full",
    [
        pd.date_range("2024-03-28", periods=8, tz="Europe/Madrid"),
        pd.date_range("2024-03-31", periods=8, freq="h", tz="Europe/Madrid"),
        pd.date_range("2023-11-01", periods=8, freq="MS"),
        pd.date_range("2023-11-30", periods=8, freq="ME"),
        pd.date_range("2020-01-01", periods=8, freq="YS"),
        pd.date_range("2024-01-01", periods=8, freq="W"),
        pd.timedelta_range("0s", periods=8, freq="90s"),
    ],
)
def test_calendar_steps_are_even(full):
    grid, _ = grid_of(full.delete([3, 4]))
    assert list(grid.times) == list(full)
    assert list(grid.gap) == [1] * 7


@pytest.mark.parametrize(
    "spell", [lambda d: d, lambda d: d.dt.date, lambda d: d.astype(str), lambda d: d.dt.to_period("D")]
)
def test_dates_give_the_same_draws_as_numbers(spell):
    dates = pd.Timestamp("2024-02-20") + pd.to_timedelta(ARTICLE["time"], "D")
    fit = fit_series(ARTICLE.assign(time=spell(dates.dt.as_unit("s"))))
    assert_array_equal(fit.draws["difference"], fit_series().draws["difference"])
    assert fit.windows(simultaneous=False).loc[0, "start"].date() == datetime.date(2024, 2, 27)


def spoil(column, entry):
    return ARTICLE.assign(**{column: ARTICLE[column].astype(object).mask(ARTICLE.index == 4, entry)})


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (ARTICLE[ARTICLE["group"] == 1], {}, "only one group"),
        (spoil("group", 3), {}, r"3 groups \('1', '2', '3'\)"),
        (ARTICLE[ARTICLE["time"] < 3], {}, "at least 3 times"),
        (ARTICLE, {"value": "Valu"}, "not a column. Did you mean 'value'"),
        (ARTICLE, {"value": "time"}, "must be different columns"),
        (spoil("value", "high"), {}, "the text 'high' at row 4"),
        (spoil("value", np.inf), {}, "infinite value: inf at row 4"),
        (spoil("time", "noon"), {}, "'noon' at row 4"),
        (ARTICLE.assign(time="01/02/2024"), {}, "Write dates as"),
        (ARTICLE.assign(value=2.5), {}, "constant"),
        (ARTICLE.assign(value=np.nan), {}, "No row is complete"),
        (ARTICLE.assign(value=ARTICLE["value"].where(ARTICLE["group"] == 1)), {}, "Group 2 has no row"),
        (ARTICLE.assign(value=ARTICLE["time"] ** 2), {}, "noise cannot be measured"),
        (ARTICLE.iloc[:0], {}, "empty"),
        (ARTICLE.to_numpy(), {}, "must be a DataFrame"),
        (ARTICLE, {"reference": 7}, "not a group"),
        (ARTICLE, {"engine": "gibs"}, "Did you mean 'gibbs'"),
        (ARTICLE, {"priors": {"sigma": 1}}, "not known"),
        (ARTICLE, {"priors": {"sigma_obs": -1}}, "positive SD"),
        (ARTICLE[ARTICLE["time"] < 4], {"priors": "flat"}, "Flat priors need"),
        (ARTICLE, {"draws": 10**8}, "the limit is"),
        (ARTICLE, {"chains": 0}, "whole number"),
        (ARTICLE, {"rng": -1}, "rng=-1"),
    ],
)
def test_bad_input_names_its_cause(table, options, cause):
    with pytest.raises(br.InputError, match=cause):
        fit_series(table, **options)


TRIAL = trial()


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        (ARTICLE, {"log": True}, "needs positive values"),
        (ARTICLE, {"subject": "ID"}, "Did you mean 'id'"),
        (ARTICLE, {"time_step": "7D"}, "positive number"),
        (ARTICLE, {"family": "gausian"}, "Did you mean 'gaussian'"),
        (ARTICLE.assign(group=np.arange(209) % 60), {}, "60 groups, and the limit"),
        (pd.concat([ARTICLE, ARTICLE]), {}, "noise cannot be measured"),
        (ARTICLE, {"baseline": 0}, "before the first value"),
        (ARTICLE, {"baseline": 24}, "no later time"),
        (ARTICLE, {"baseline": True}, "must be one time"),
        (ARTICLE, {"baseline": "2024-01-01"}, "same kind"),
        (TRIAL, {"adjust": "aeg"}, "Did you mean 'age'"),
        (TRIAL, {"adjust": "age * group"}, "own curve already"),
        (TRIAL, {"adjust": "value"}, "pass baseline="),
        (TRIAL, {"adjust": "age + (1 | site)"}, "must name covariates"),
        (TRIAL.assign(dose=TRIAL["group"] == "drug"), {"adjust": "dose"}, "fixed by the group"),
        (TRIAL.assign(months=12 * TRIAL["age"]), {"adjust": "age + months"}, "months of adjust= is fixed"),
        (TRIAL, {"priors": {"sigma_shared_level": 1}}, "not known"),
        (br.datasets.simulate_two_group(n_times=600, rng=1), {"engine": "stan"}, "Stan takes up to"),
    ],
)
def test_bad_input_to_the_general_model_names_its_cause(table, options, cause):
    with pytest.raises(br.InputError, match=cause):
        fit_general(table, **options)


def test_the_articles_model_refuses_what_it_cannot_honour():
    for option in ({"subject": "id"}, {"baseline": 1}, {"adjust": "id"}):
        with pytest.raises(br.InputError, match="cannot honour"):
            fit_series(model="article", **option)


def test_the_general_model_is_the_same_in_any_units_order_and_library():
    import polars

    plain = fit_general(TRIAL, adjust="age", baseline=0).summary()[["estimate", "band_low", "trend"]]
    scaled = TRIAL.assign(value=TRIAL["value"] * 1e-90, age=TRIAL["age"] * 365).sample(frac=1, random_state=0)
    found = fit_general(polars.from_pandas(scaled), adjust="age", baseline=0, workers=1).summary()
    assert_allclose(found[plain.columns] * 1e90, plain, rtol=1e-6)


def test_visit_dates_that_differ_by_subject_are_gridded():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.repeat(np.arange(100), 6), "day": rng.integers(730, size=600)})
    table = table.assign(
        group=table["id"] % 2, time=pd.Timestamp("2022-01-03") + pd.to_timedelta(table["day"], "D")
    )
    table["value"] = (
        rng.normal(size=100)[table["id"]]
        + 2 * table["group"] * (table["day"] > 400)
        + rng.normal(0, 0.3, 600)
    )
    fit = fit_general(table)
    assert "step of 14 days" in fit.notes[0]
    assert fit.converged
    assert abs(fit.timing().loc[(0, "onset"), "estimate"] - pd.Timestamp("2023-02-08")) <= pd.Timedelta("14D")


def test_subject_has_no_default():
    with pytest.raises(TypeError, match="subject"):
        br.two_group_series(ARTICLE, time="time", value="value", group="group")


def test_groups_measured_in_different_periods_warn():
    apart = ARTICLE[(ARTICLE["group"] == 1) == (ARTICLE["time"] <= 12)]
    with pytest.warns(br.DegenerateWarning, match="all come before"):
        fit_series(apart)


def test_the_simulator_follows_its_design():
    exact = br.datasets.simulate_two_group(noise=0, missing=0)
    shift = exact["value"] - np.sin(2 * np.pi * exact["time"] / 24)
    assert_allclose(shift, 0.5 * ((exact["group"] == 2) & exact["time"].between(8, 12)), atol=1e-12)
    assert exact.groupby("group")["id"].nunique().tolist() == [10, 7]
    assert exact["id"].nunique() == ARTICLE["id"].nunique() == 17
    noisy = br.datasets.simulate_two_group(n_times=2400, shift=0, rng=0)
    assert len(noisy) / (17 * 2400) == pytest.approx(0.5, abs=0.01)
    assert (noisy["value"] - np.sin(2 * np.pi * noisy["time"] / 2400)).std() == pytest.approx(0.3, abs=0.006)


def test_a_time_with_a_unit_is_not_taken_for_one_in_the_grids_unit():
    hours = pd.Index([0, 1, 12, 24])
    assert list(like_grid(hours, ["Day 0", "12"])) == [0, 12]
    with pytest.raises(br.InputError, match="just the number"):
        like_grid(hours, "1d")


def test_a_group_that_is_noted_once_for_each_subject_is_copied_down():
    table = br.datasets.simulate_two_group(missing=0, rng=1)
    once = table.assign(group=table["group"].where(table["time"] == 1))
    columns = {"time": "time", "value": "value", "group": "group", "subject": "id"}
    with pytest.warns(br.ReliabilityWarning, match="first row"):
        filled = prepare(once, **columns).data
    assert np.array_equal(filled.group, prepare(table, **columns).data.group)
