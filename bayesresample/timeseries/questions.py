"""Answers from the draws of the curves, each shaped (draw, time)."""

from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.times import as_times
from bayesresample.errors import InputError
from bayesresample.timeseries.grid import Grid


def like_grid(times: pd.Index, given: Any) -> pd.Index:
    """A user's times as the grid holds them."""
    found = as_times(pd.Series(list(given) if np.ndim(given) else [given], name="time"))
    if isinstance(times, pd.DatetimeIndex) and isinstance(found, pd.DatetimeIndex):
        if (found.tz is None) != (times.tz is None):
            found = found.tz_localize(times.tz)
    elif (found.dtype.kind in "mM" or times.dtype.kind in "mM") and found.dtype.kind != times.dtype.kind:
        raise InputError(f"{given!r} is not a time of the same kind as the series' {times[0]}.")
    if found.empty or found.hasnans:
        raise InputError(f"{given!r} is empty or missing. Give times from {times[0]} to {times[-1]}.")
    return found


def period(times: pd.Index, start: Any, end: Any) -> slice:
    """The positions from one time to another, both inclusive. None is an end of the series."""
    first = 0 if start is None else int(np.sum(times < like_grid(times, start)[0]))
    stop = len(times) if end is None else int(np.sum(times <= like_grid(times, end)[0]))
    if first >= stop:
        raise InputError(
            f"No time of the series lies from {start} to {end}. It runs from {times[0]} to {times[-1]}."
        )
    return slice(first, stop)


def stretches(grid: Grid) -> np.ndarray:
    """How much time each point stands for, in median gaps: half of the gap on either side."""
    padded = np.pad(grid.gap, 1, mode="edge")
    return (padded[:-1] + padded[1:]) / 2


def run_around(above: np.ndarray, anchor: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and last position of each draw's run of true values through ``anchor``, where it has one."""
    above = np.pad(above[above[:, anchor]], ((0, 0), (1, 1)))
    return anchor - above[:, anchor::-1].argmin(axis=1), anchor + above[:, anchor + 2 :].argmin(axis=1)


def trend_between(
    trend: np.ndarray, x: np.ndarray, new: float, sigma: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draws at a new place among the places ``x``, from the changes of slope that it takes part in."""
    after = int(np.searchsorted(x, new))
    near = np.arange(max(after - 2, 0), min(after + 2, len(x)))
    own = after - near[0]
    gaps = np.diff(np.insert(x[near], own, new))
    changes = np.diff(np.diff(np.eye(len(near) + 1), axis=0) / gaps[:, None], axis=0)
    precision = changes.T @ (changes / ((gaps[:-1] + gaps[1:]) / 2)[:, None])
    weights = -np.delete(precision[own], own) / precision[own, own]
    return trend[:, near] @ weights + sigma * rng.standard_normal(len(trend)) / np.sqrt(precision[own, own])


def split_step(
    total: np.ndarray, first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The first of two Cauchy steps with these scales, given their sum.

    The product of the two densities is their sum, weighted, over a quadratic. So draw from either, and
    accept by how near that quadratic is to its least.
    """
    steps, waiting = np.empty(len(total)), np.arange(len(total))
    while len(waiting):
        whole = total[waiting]
        a = first[waiting]
        b = second[waiting]
        cauchy = rng.standard_cauchy(len(waiting))
        step = np.where(rng.random(len(waiting)) * (a + b) < b, a * cauchy, whole - b * cauchy)
        least = a**2 + b**2 + whole**2 / 2
        accepted = rng.random(len(waiting)) * (least + 2 * (step - whole / 2) ** 2) <= least
        steps[waiting[accepted]] = step[accepted]
        waiting = waiting[~accepted]
    return steps


def curves_at(
    draws: dict[str, np.ndarray], grid: Grid, times: pd.Index, rng: np.random.Generator
) -> np.ndarray:
    """The trend and the difference at any times within the series, shaped (2, draw, time)."""
    if times.min() < grid.times[0] or times.max() > grid.times[-1]:
        raise InputError(f"Times must lie within the series, from {grid.times[0]} to {grid.times[-1]}.")
    x = np.append(0, np.cumsum(grid.gap))
    out = np.empty((2, len(draws["trend"]), len(times)))
    for k, time in enumerate(times):
        before = min(int(np.sum(grid.times <= time)) - 1, len(x) - 2)
        share = (time - grid.times[before]) / (grid.times[before + 1] - grid.times[before])
        if min(share, 1 - share) < 1e-9:
            out[:, :, k] = [draws[name][:, before + round(share)] for name in ("trend", "difference")]
            continue
        new = x[before] + share * grid.gap[before]
        scale = draws["sigma_difference"] * grid.gap[before]
        out[0, :, k] = trend_between(draws["trend"], x, new, draws["sigma_trend"], rng)
        ends = draws["difference"][:, before : before + 2]
        out[1, :, k] = 0
        if "drift" in draws:
            ends = ends - draws["drift"][:, before : before + 2]
            out[1, :, k] = trend_between(
                draws["drift"], x, new, draws["sigma_drift"] * np.sqrt(3 / x[-1] ** 3), rng
            )
        shares = np.outer([share, 1 - share], np.ones(len(scale)))
        out[1, :, k] += ends[:, 0] + scale * split_step(
            np.diff(ends)[:, 0] / scale, shares[0], shares[1], rng
        )
    return out
