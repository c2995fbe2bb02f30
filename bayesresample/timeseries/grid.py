"""The times at which the curves are estimated."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.times import as_times
from bayesresample.errors import InputError
from bayesresample.tables.times import kind_of_label

MOST_TIMES = 50_000
# Empty times are filled in as long as the grid stays this short, or within ten times the observed one.
_ALWAYS_FILLED = 2_000
_FEW_TIMES = 60
_CLOCK_STEPS = (
    5,
    15,
    30,
    60,
    300,
    900,
    1800,
    3600,
    3 * 3600,
    6 * 3600,
    12 * 3600,
    *(86_400 * d for d in (1, 2, 7, 14, 28)),
)


@dataclass(frozen=True)
class Grid:
    times: pd.Index
    gap: np.ndarray  # from each time to the next, in median gaps
    note: str | None = None


def _clock(times: pd.Index) -> tuple[np.ndarray, Callable[[np.ndarray], pd.Index]]:
    """Sorted times as distances from the first, and the way back.

    Dates count in calendar months or days where they allow it, so that monthly data, and daily data
    across a change of the clocks, are evenly spaced.
    """
    first = times[0]
    if isinstance(times, pd.DatetimeIndex) and len(set(times.time)) == 1:
        local = times.tz_localize(None)
        month_ends = local.is_month_end.all()

        def zoned(dates: pd.DatetimeIndex) -> pd.Index:
            return dates.tz_localize(times.tz, ambiguous=True, nonexistent="shift_forward").as_unit(
                times.unit
            )

        if month_ends or local.day.nunique() == 1:
            months = (12 * local.year + local.month).to_numpy(dtype=float)
            day = 31 if month_ends else first.day
            return months - months[0], lambda x: zoned(
                pd.DatetimeIndex([local[0] + pd.DateOffset(months=round(k), day=day) for k in x])
            )
        days = (local - local[0]).days.to_numpy(dtype=float)
        return days, lambda x: zoned(local[0] + pd.to_timedelta(np.round(x), "D"))
    if isinstance(times, pd.DatetimeIndex | pd.TimedeltaIndex):
        ticks = (times.asi8 - times.asi8[0]).astype(float)
        return ticks, lambda x: first + pd.to_timedelta(np.round(x).astype(np.int64), times.unit)
    return times.to_numpy() - first, lambda x: pd.Index([float(f"{first + k:.15g}") for k in x])


def _tidy(times: pd.Index) -> pd.Index:
    """Whole numbers as integers."""
    whole = times.dtype.kind == "f" and (times == np.round(times)).all() and np.abs(times).max() < 2**53
    return times.astype(np.int64) if whole else times


def _round_step(least: float, is_clock: bool) -> float:
    """The next step up that people would choose. For a clock it is in seconds."""
    if is_clock and 1 < least <= _CLOCK_STEPS[-1]:
        return next(step for step in _CLOCK_STEPS if step >= least)
    unit = 86_400 if is_clock and least > 1 else 1
    power = 10.0 ** np.floor(np.log10(least / unit))
    return unit * next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least / unit)


def usual_step(times: pd.Index, subjects: np.ndarray) -> Any:
    """A step to round to, where subjects have so many times of their own that they share few. Else None."""
    n_times = times.nunique()
    visits = pd.Series(times).groupby(subjects).nunique()
    if n_times <= _FEW_TIMES or visits.mean() >= 0.2 * n_times:
        return None
    span = times.max() - times.min()
    wanted = np.clip(visits.median(), _FEW_TIMES, 1000)
    if isinstance(span, pd.Timedelta):
        return pd.Timedelta(seconds=_round_step(span.total_seconds() / wanted, True))
    return _round_step(span / wanted, False)


def rounded(times: pd.Index, step: Any) -> tuple[pd.Index, str]:
    """The times at the nearest multiple of a step, and that step in words."""
    if times.dtype.kind == "f":
        if not (isinstance(step, numbers.Real) and 0 < float(step) < np.inf):
            raise InputError(f"time_step={step!r} must be a positive number, or 0 to keep the exact times.")
        multiples, which = np.unique(np.round(times / step), return_inverse=True)
        return pd.Index(np.array([float(f"{k * step:.15g}") for k in multiples])[which]), f"{step:g}"
    try:
        length = pd.NaT if isinstance(step, numbers.Real) else pd.Timedelta(step)
    except ValueError:
        length = pd.NaT
    if not length > pd.Timedelta(0):
        raise InputError(
            f'time_step={step!r} must be a duration such as "7D" or "12h", or 0 to keep the exact times.'
        )
    first = times.min().normalize() if isinstance(times, pd.DatetimeIndex) else pd.Timedelta(0)
    return first + (times - first).round(length), str(length).removesuffix(" 00:00:00").removeprefix(
        "0 days "
    )


def make_grid(times: pd.Index, name: object) -> tuple[Grid, np.ndarray]:
    """The grid for times that are all present, and the position of each in it."""
    positions, distinct = pd.factorize(times, sort=True)
    if distinct.dtype.kind == "f":
        # 0.1 + 0.2 and 0.3 are one time.
        is_new = np.append(True, np.diff(distinct) > 4 * np.spacing(np.abs(distinct).max()))
        positions = (np.cumsum(is_new) - 1)[positions]
        distinct = distinct[is_new]
    if len(distinct) > MOST_TIMES:
        raise InputError(
            f"{name!r} has {len(distinct):,} different times, and the limit is {MOST_TIMES:,}. "
            "Round them with time_step=."
        )
    distances, to_times = _clock(distinct)
    gaps = np.diff(distances)
    # Of two middle gaps the smaller is tried as the step, because it is one that occurs.
    multiples = gaps / np.quantile(gaps, 0.5, method="lower")
    whole = np.round(multiples)
    if not (np.abs(multiples - whole) < 1e-4).all() or whole.min() < 1:
        return Grid(_tidy(distinct), gaps / np.median(gaps)), positions
    if whole.sum() >= min(MOST_TIMES, max(_ALWAYS_FILLED, 10 * len(distinct))):
        note = f"Only the observed times are reported: filling the gaps would make {whole.sum() + 1:,.0f}."
        return Grid(_tidy(distinct), whole, note), positions
    places = np.append(0, np.cumsum(whole)).astype(np.intp)
    empty = np.setdiff1d(np.arange(places[-1]), places)
    if len(empty):
        distinct = distinct.append(to_times(empty * distances[-1] / places[-1])).sort_values()
    return Grid(_tidy(distinct), np.ones(places[-1])), places[positions]


def _has_unit(given: Any, number: float) -> bool:
    """Times that were all in one unit have lost it, so "1d" could be taken for one hour."""
    return isinstance(given, str) and kind_of_label(given) == "unit" and number != 0


def like_grid(times: pd.Index, given: Any) -> pd.Index:
    """A user's times as the grid holds them."""
    listed = list(given) if np.ndim(given) else [given]
    found = as_times(pd.Series(listed, name="time"))
    if isinstance(times, pd.DatetimeIndex) and isinstance(found, pd.DatetimeIndex):
        if (found.tz is None) != (times.tz is None):
            found = found.tz_localize(times.tz)
    elif (found.dtype.kind in "mM" or times.dtype.kind in "mM") and found.dtype.kind != times.dtype.kind:
        raise InputError(f"{given!r} is not a time of the same kind as the series' {times[0]}.")
    elif times.dtype.kind not in "mM" and any(map(_has_unit, listed, found)):
        raise InputError(
            f"{given!r} has a unit, but the series' times are plain numbers, from {times[0]} to {times[-1]}. "
            "Give just the number."
        )
    if found.empty or found.hasnans:
        raise InputError(f"{given!r} is empty or missing. Give times from {times[0]} to {times[-1]}.")
    return found


def time_labels(times: pd.Index) -> list[str]:
    """The times as short text."""
    return [f"{time:.15g}" for time in times] if times.dtype.kind == "f" else list(times.astype(str))
