"""The spellings of dates, with or without a time of day and an offset from UTC."""

import datetime
import re

import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import Reading, distinct, first_with, matching
from bayesresample.tables.numbers import narrow

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    "|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY, _YEAR, _GAP = "[0-9]{1,2}(?:st|nd|rd|th)?", "(?:[0-9]{4}|[0-9]{2})", "[ .,/-]"
_YEAR_FIRST = (
    "[0-9]{4}(?:-[0-9]{1,2}-|/[0-9]{1,2}/|[.][0-9]{1,2}[.])[0-9]{1,2}|[12][0-9]{3}-[01][0-9]"
    "|[0-9]{4}年[0-9]{1,2}月(?:[0-9]{1,2}日)?"
)
_YEAR_LAST = (
    f"[0-9]{{1,2}}(?:/[0-9]{{1,2}}/|-[0-9]{{1,2}}-){_YEAR}"
    "|[0-9]{1,2}[.][0-9]{1,2}[.][0-9]{4}|[0-9]{2}[.][0-9]{2}[.][0-9]{2}"
)
_NAMED = (
    f"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?:{_DAY}{_GAP}*{_MONTH}{_GAP}*{_YEAR}"
    f"|{_MONTH}{_GAP}+{_DAY}{_GAP}+{_YEAR}|{_MONTH}{_GAP}+[0-9]{{4}}|[0-9]{{4}}{_GAP}{_MONTH}(?:{_GAP}{_DAY})?)"
)
_OFFSET = " ?(?:Z|UTC|GMT|(?:UTC|GMT)?[+-][0-9]{2}(?::?[0-9]{2})?)"
_CLOCK = "[ T,:]+[0-9]{1,2}:[0-9]{2}(?::[0-9]{2}(?:[.,][0-9]+)?)?(?: ?[AaPp][Mm])?"
DATE = f"(?:(?:{_YEAR_FIRST}|{_YEAR_LAST}|(?i:{_NAMED}))(?:{_CLOCK}(?:{_OFFSET})?)?)"


def _day_comes_first(cells: pd.Series, days: pd.Series, dayfirst: bool | None) -> bool:
    """Settled by a day past the twelfth, or by dots, which only those who put the day first use."""
    if dayfirst is not None:
        return dayfirst
    parts = {day: list(map(int, re.split("[./-]", day))) for day in days[matching(days, _YEAR_LAST)].unique()}
    day_first, month_first = (any(numbers[k] > 12 for numbers in parts.values()) for k in (0, 1))
    doubtful = [day for day, (one, two, _) in parts.items() if one != two and ("." not in day or day_first)]
    if doubtful and day_first == month_first:
        raise InputError(
            f"{cells.name!r} has the date {first_with(cells, days.isin(doubtful))[2]}, which could have its "
            "day or its month first. Write dates as 2024-01-31, or read the file with dayfirst=True or "
            "dayfirst=False (--dayfirst or --no-dayfirst)."
        )
    return not month_first


def _iso_day(text: str, dayfirst: bool, column: str) -> str:
    numbers = re.findall("[0-9]+", text)
    if name := re.search(_MONTH, text.lower()):
        month = str(_MONTHS.index(name[0][:3]) + 1)
        year, day = [*(numbers if len(numbers[0]) == 4 else numbers[::-1]), "1"][:2]
    elif len(numbers[0]) == 4:
        year, month, day = [*numbers, "1"][:3]
    else:
        day, month, year = numbers if dayfirst else (numbers[1], numbers[0], numbers[2])
    if len(year) == 2 and "40" <= year < "69":
        raise InputError(
            f"{column!r} has {text!r}, which could be in 19{year} or 20{year}. Write years in full."
        )
    century = "" if len(year) == 4 else "20" if year < "69" else "19"
    return f"{century}{year}-{month:0>2}-{day:0>2}"


def _iso_clock(text: str) -> str:
    hour, rest, half = re.findall("([0-9]+)(:[0-9:.,]+) ?([ap]?)", text.lower())[0]
    return f"T{int(hour) % 12 + 12 * (half == 'p') if half else int(hour):02}{rest.replace(',', '.')}"


def _offset_minutes(text: str) -> int:
    digits = re.sub("[^0-9]", "", text).ljust(4, "0")
    return (60 * int(digits[:2]) + int(digits[2:])) * (-1 if "-" in text else 1)


def _with_offsets(clock_times: pd.Series, minutes: pd.Series) -> pd.Series:
    """Instants, at their own offset if they share one, so that the calendar stays the writer's.

    Across daylight saving, a daily measurement keeps its time on the clock, where instants would give
    days of 23 and 25 hours.
    """
    instants = clock_times - pd.to_timedelta(minutes, unit="min")
    if minutes.nunique() == 1:
        return clock_times.dt.tz_localize(datetime.timezone(datetime.timedelta(minutes=int(minutes.iloc[0]))))
    on_clock, in_utc = ((times - times.dt.normalize()).nunique() for times in (clock_times, instants))
    if on_clock < in_utc and clock_times.nunique() == instants.nunique():
        return clock_times
    return instants.dt.tz_localize("UTC")


def read_dates(cells: pd.Series, reading: Reading) -> pd.Series:
    """The date of each distinct cell, or NaT if it is none."""
    every = narrow(distinct(cells))
    texts = every[matching(every, DATE)]
    days = texts.str.replace(f"{_CLOCK}.*", "", regex=True)
    clocks = texts.str.replace(f"^.*?({_CLOCK}|$).*", r"\1", regex=True)
    offsets = texts.str.replace(f"^.*?(?:{_CLOCK}|$)", "", regex=True)
    dayfirst = _day_comes_first(cells, days.reindex(every.index, fill_value=""), reading.dayfirst)
    days = days.map({day: _iso_day(day, dayfirst, cells.name) for day in days.unique()}).astype("str")
    clocks = clocks.map({clock: clock and _iso_clock(clock) for clock in clocks.unique()}).astype("str")
    dates = pd.to_datetime(days + clocks, format="ISO8601", errors="coerce")
    if (zoned := offsets != "").any():
        if not zoned.all():
            raise InputError(
                f"{cells.name!r} has {first_with(cells, every.index.isin(texts.index[~zoned]))[2]} with no "
                "offset from UTC, though other times have one. Give every time an offset, or none."
            )
        dates = _with_offsets(dates, offsets.map({text: _offset_minutes(text) for text in offsets.unique()}))
    return dates.reindex(every.index)
