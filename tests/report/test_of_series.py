"""The report on a series."""

import re

import numpy as np
import pytest
from pytest import approx

import bayesresample as br

TABLE = br.datasets.two_group_article().assign(year=lambda table: 1990 + table["time"] / 4)


def fitted(table, **options):
    columns = {"time": "year", "value": "value", "group": "group", "subject": "id"}
    return br.series(table, **columns, engine="gibbs", rng=1, **options)


@pytest.fixture(scope="module")
def fit():
    return fitted(TABLE)


@pytest.fixture(scope="module")
def report(fit):
    return br.compare(fit, n_resamples=999, unit="patients", measured_in={"value": "mmHg", "year": "AD"})


def test_the_figure_and_windows_come_first_and_the_long_table_last(report):
    page = report._repr_html_()
    places = [page.index(part) for part in ('class="finding"', "<img", "The windows", "Patients", "Methods")]
    assert places == sorted(places)
    assert page.rindex("<table") > page.index("Appendix") > page.rindex("<img")
    assert "1990.25" in page[page.index("Appendix") :]


def test_a_window_is_told_by_its_peak(fit, report):
    (window,) = fit.windows().itertuples()
    inside = fit.summary().loc[window.start : window.end]
    peak = inside.loc[inside["estimate"].idxmax()]
    told = " ".join(report.finding)
    assert f"group 2 is higher than group 1 from year {window.start:g}" in told
    assert float(re.search(r"reaches (\S+) mmHg", told)[1]) == approx(peak["estimate"], abs=0.005)
    limits = re.search(r"credible interval (\S+) to (\S+)\)", told).groups()
    assert list(map(float, limits)) == approx(peak[["low", "high"]].tolist(), abs=0.005)


def test_the_groups_are_described_and_the_axes_have_units(report):
    second = TABLE.query("group == 2").dropna()
    row = report.description.set_index("group").loc["group 2"]
    expected = [second["id"].nunique(), len(second), second["value"].mean(), second["value"].std()]
    assert row[["n", "observations", "mean", "sd"]].tolist() == approx(expected)
    labels = [(axes.get_xlabel(), axes.get_ylabel()) for axes in report.plot().axes]
    assert labels == [("year (AD)", "value (mmHg)"), ("year (AD)", "Difference in value (mmHg)")]


def test_a_ratio_has_no_units_and_is_held_against_one():
    fit = fitted(TABLE.assign(value=np.exp(TABLE["value"])), log=True)
    report = br.compare(fit, n_resamples=999, rope=1.01, measured_in="mmHg")
    assert "by more than a factor of 1.01" in " ".join(report.finding)
    assert "mmHg" not in " ".join(report.finding)
    assert "P(> 1)" in repr(report)
    with pytest.raises(br.InputError, match="rope="):
        br.compare(fit, null_value=2)


def test_the_event_of_two_categories_is_named_once():
    table = TABLE.dropna().query("time < 6")
    table = table.assign(value=np.where(table["value"] > table["value"].median(), "well", "ill"))
    assert "value = well, count (%)" in repr(br.compare(fitted(table, family="binomial"), n_resamples=199))
