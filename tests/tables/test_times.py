"""Times mean the same in a file and in a DataFrame."""

import datetime

import numpy as np
import pandas as pd
import pytest

import bayesresample as br
from bayesresample.core.times import as_times
from tests.tables.reading import column


def hours(*values):
    return [pd.Timedelta(hours=value) for value in values]


def dates(*texts):
    return list(map(pd.Timestamp, texts))


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        (["Week 0", "Week 2", "week 10"], [0, 2, 10]),
        (["D-3", "D0", "D+1", "D7"], [-3, 0, 1, 7]),
        (["day-0", "day-7", "day-14"], [0, 7, 14]),
        (["Day -7", "Day -3"], [-7, -3]),
        (["1 day", "2 days", "2,5 days"], [1, 2, 2.5]),
        (["1st visit", "2nd visit", "10th visit"], [1, 2, 10]),
        (["T1", "T2", "T10"], [1, 2, 10]),
        (["0", "12h", "2d", "1 wk"], hours(0, 12, 48, 168)),
        (["30m", "1h", "1h 30min"], hours(0.5, 1, 1.5)),
        (["Day 1", "Week 2"], hours(24, 336)),
        (["6 months", "1 year", "2 years"], [6, 12, 24]),
        (["0:30:00", "12:00:00", "36:00:00", "-1:00:00"], hours(0.5, 12, 36, -1)),
        (["12:30 AM", "9:00 am", "1:00 PM"], hours(0.5, 9, 13)),
        (["0 days 06:00:00", "1 day, 12:00:00"], hours(6, 36)),
        ([20260131, 20260201], dates("2026-01-31", "2026-02-01")),
        ([202512, 202601], dates("2025-12-01", "2026-01-01")),
        ([202601311230, 202602010000], dates("2026-01-31 12:30", "2026-02-01")),
        ([100000, 200001, 300002], [100000, 200001, 300002]),
        ([2024, 2025], [2024, 2025]),
        (["20260131T1230", "2026-02-01T06"], dates("2026-01-31 12:30", "2026-02-01 06:00")),
        (["2026年1月31日", "2026年2月1日"], dates("2026-01-31", "2026-02-01")),
        (["2025Q4", "Q1 2026"], dates("2025-10-01", "2026-01-01")),
        (["2025-W52", "2026-W01"], dates("2025-12-22", "2025-12-29")),
        (["Dec 2025", "January 2026"], dates("2025-12-01", "2026-01-01")),
        (["31/01/2026 1:05 PM", "1/2/2026 9:00"], dates("2026-01-31 13:05", "2026-02-01 09:00")),
        (["Sat, 31 Jan 2026", "Feb 1st, 2026"], dates("2026-01-31", "2026-02-01")),
        (
            ["2026-01-31 12:00+02", "2026-01-31T13:00:00.5+0200"],
            dates("2026-01-31 10:00Z", "2026-01-31 11:00:00.5Z"),
        ),
        # The clocks go back, so 02:30 comes twice.
        (["2026-10-25 02:30+02", "2026-10-25 02:30+01"], dates("2026-10-25 00:30Z", "2026-10-25 01:30Z")),
        # They go forward, and a daily measurement is still a day after the last.
        (["2026-03-29 00:00+01", "2026-03-30 00:00+02"], dates("2026-03-29", "2026-03-30")),
    ],
    ids=str,
)
def test_times_as_people_write_them(typed, meant):
    for given in (pd.Series(typed), pd.Series(typed, dtype="category"), column(*typed)):
        assert as_times(given).tolist() == meant
    with_gap = as_times(pd.Series([*typed, None]))
    assert (with_gap[:-1].tolist(), pd.isna(with_gap[-1])) == (meant, True)


def test_pythons_own_dates_and_times():
    assert as_times(pd.Series([datetime.date(2026, 1, 31), None])).tolist() == [*dates("2026-01-31"), pd.NaT]
    assert as_times(pd.Series([datetime.time(6), datetime.timedelta(hours=36)])).tolist() == hours(6, 36)
    assert as_times(pd.Series([1, "2.5", np.float32(3)])).tolist() == [1, 2.5, 3]


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (["baseline", "Week 2", "Week 4"], "'baseline' at row 0"),
        (["0", "7", "final"], "'final' at row 2"),
        (["Day 1", "Week 2", "Month 3"], "'Month 3' at row 2"),
        (["1d", "2w", "3m"], "'3m' at row 2"),
        (["pre 1", "pre 2", "post 1"], "cannot be placed"),
        (["Week-1", "Week-2"], "hyphen or a minus"),
        (["01/02/2026", "03/04/2026"], "day or its month"),
        (["2026-01-31 12:00+02", "2026-01-31 13:00"], "no offset"),
        (["Jan 5", "Feb 5"], "cannot be placed"),
        ([202551, 202552, 202601], "'202551' at row 0"),
        ([*range(20260220, 20260229), 20260230], "'20260230' at row 9"),
    ],
    ids=str,
)
def test_a_time_that_cannot_be_placed_is_asked_about(typed, cause):
    with pytest.raises(br.InputError, match=cause):
        as_times(pd.Series(typed, name="t"))
