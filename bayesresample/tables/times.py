"""The spellings of times: numbers, dates, durations, and labels such as Week 10."""

import datetime
import re

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import (
    NO_NUMBER,
    Reading,
    as_cells,
    distinct,
    first_with,
    matching,
    respelt,
    spread,
    uses,
    without,
)
from bayesresample.tables.dates import read_dates
from bayesresample.tables.numbers import are_numbers, narrow, read_numbers

_SECONDS = {
    "ms|msec|milliseconds?": 0.001,
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hrs?|hours?": 3600,
    "d|days?": 86400,
    "w|wks?|weeks?": 604800,
}
_MONTHS = {"m|mos?|mths?|months?": 1, "y|yrs?|years?": 12}
_AMOUNT = "[0-9]+(?:[.,][0-9]+)?"
LABELLED = re.compile(f"([^0-9]*?)([-+\u2212]?)({_AMOUNT})([^0-9]*)")
_CLOCK = re.compile(r"(?:(-?\d+) days?,? \+?)?(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]m)?")
_COMPOUND = re.compile(f"(?:{_AMOUNT} ?[a-z]+ ?){{2,}}")
_PERIOD = re.compile(r"(\d{4})[ -]?([qwm])(\d\d?)|([q])(\d)[ /-](\d{4})")
_SHORT_ISO = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)T(\d\d)(\d\d)?(\d\d)?([^:]*)")
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S", 6: "%Y%m"}


def unit_length(unit: str, lengths: dict[str, float] | dict[str, int]) -> float:
    return next((length for names, length in lengths.items() if re.fullmatch(names, unit)), np.nan)


def kind_of_label(text: str) -> str | None:
    """The words around the number in a label, or "unit" for any unit of time. None without one number."""
    if not (found := LABELLED.fullmatch(text.lower())):
        return None
    words = _words(found)
    return "unit" if unit_length(words, _SECONDS | _MONTHS) > 0 else words


def _words(found: re.Match[str]) -> str:
    words = " ".join(re.findall(r"[^\W_]+", f"{found[1]} {found[4]}"))
    return re.sub(r"^(st|nd|rd|th) |(?<=day|eek|our|nth|ear)s$", "", words)


def _seconds(text: str) -> float:
    """Of a duration such as 36:00:00 or 1h 30min, or of a time of day."""
    if found := _CLOCK.fullmatch(text):
        days, sign, hours, minutes, seconds, half = found.groups("")
        hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours)
        clock = 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", ".") or 0)
        return 86400 * int(days or 0) + (-clock if sign else clock)
    if not _COMPOUND.fullmatch(text):
        return np.nan
    parts = re.findall(f"({_AMOUNT}) ?([a-z]+)", text)
    return sum(float(n.replace(",", ".")) * unit_length(unit, _SECONDS | {"m": 60}) for n, unit in parts)


def _in_full(text: str) -> str:
    """20260131T1230 or 2026-01-31T12, with all of its dashes and colons."""
    found = _SHORT_ISO.fullmatch(text)
    return "{}-{}-{}T{}:{}:{}{}".format(*found.groups("00")) if found else text


def _period_start(text: str) -> datetime.date | None:
    """Of 2024Q1, Q1 2024, 2024M01 or 2024-W05."""
    if not (found := _PERIOD.fullmatch(text)):
        return None
    year, kind, number = found.group(1, 2, 3) if found[1] else found.group(6, 4, 5)
    try:
        if kind == "w":
            return datetime.date.fromisocalendar(int(year), int(number), 1)
        return datetime.date(int(year), 3 * int(number) - 2 if kind == "q" else int(number), 1)
    except ValueError:
        return None


def _signed_amounts(cells: pd.Series, found: list[re.Match[str]]) -> np.ndarray:
    """The dash of D-3 is a minus beside D0 and D7. It is a hyphen if every label has it, day-0 too."""
    amounts = np.array([float(label[3].replace(",", ".")) for label in found])
    dashed = np.array([label[2] in ("-", "\u2212") for label in found])
    if all(label[2] == "-" and label[1][-1:].isalpha() for label in found) and len(found) > 1:
        if amounts.all():
            raise InputError(
                f"{cells.name!r} has {found[0][0]!r}, where the dash could be a hyphen or a minus. Write "
                "the times as numbers, or with a space, as in Day 3 and Day -3."
            )
        return amounts
    return np.where(dashed, -amounts, amounts)


def _from_labels(cells: pd.Series, texts: pd.Series) -> pd.Series:
    """Labels with the same words give their numbers. Those with several units give durations."""
    found = texts.map(LABELLED.fullmatch).dropna()
    amounts = pd.Series(_signed_amounts(cells, list(found)), found.index, dtype=float)
    words = found.map(_words)
    # Zero is zero in any unit.
    used = list(words[amounts != 0].unique())
    seconds = texts.map(_seconds)
    if seconds.isna().all() and len(set(used) - {""}) <= 1:
        return amounts.reindex(texts.index)
    lengths = [unit_length(word, _SECONDS) for word in used]
    is_short = not any(length >= 86400 for length in lengths) and (any(np.isfinite(lengths)) or seconds.any())
    for units in (_MONTHS, _SECONDS | ({"m": 60} if is_short else {})):
        scaled = (amounts * words.map({word: unit_length(word, units) for word in used})).mask(
            amounts == 0, 0
        )
        if units is _MONTHS and scaled.notna().all() and seconds.isna().all():
            return scaled.reindex(texts.index)
    return pd.to_timedelta(seconds.fillna(scaled), unit="s")


def from_text(column: pd.Series, reading: Reading) -> pd.Series:
    """Numbers, dates or durations, whichever the text spells."""
    cells = as_cells(column)
    if matching(distinct(cells), _SHORT_ISO.pattern).any():
        cells = respelt(cells, distinct(cells).map(_in_full))
    cells = without(cells, distinct(cells).str.lower().isin(NO_NUMBER) | (uses(cells) == 0))
    texts = narrow(distinct(cells)).str.lower()
    if are_numbers(texts).all():
        times = read_numbers(cells, reading)
    elif (times := read_dates(cells, reading)).isna().all():
        times = pd.to_datetime(texts.map(_period_start))
        times = _from_labels(cells, texts) if times.isna().all() else times
    if times.isna().any():
        raise InputError(
            f"{cells.name!r} must hold times, but has {first_with(cells, times.isna())[2]}, which cannot be "
            "placed among the others. Give it a number in their unit, such as 0 for a baseline. Write dates "
            "as 2024-01-31."
        )
    return spread(cells, times)


def from_digits(numbers: pd.Series) -> pd.Series:
    """Dates for numbers such as 20260131 and 202601. Other numbers stay as they are."""
    digits = len(f"{numbers.max():.0f}")
    years = numbers // 10 ** (digits - 4) if digits in _COMPACT else None
    if years is None or not 1900 <= years.min() <= years.max() <= 2100 or (numbers % 1 > 0).any():
        return numbers
    cells = as_cells(numbers.astype("Int64").astype("category").cat.rename_categories(str))
    dates = pd.to_datetime(distinct(cells), format=_COMPACT[digits], errors="coerce")
    if dates.notna().all():
        return spread(cells, dates)
    could_be_weeks = digits == 6 and years.nunique() > 1 and (numbers.dropna() % 100).between(1, 53).all()
    if could_be_weeks or (digits > 6 and dates.notna().mean() > 0.8):
        raise InputError(
            f"{numbers.name!r} seems to hold dates as digits, but {first_with(cells, dates.isna())[2]} is "
            "none. Write dates as 2024-01-31 and weeks as 2024-W05, or count plain numbers from 0."
        )
    return numbers
