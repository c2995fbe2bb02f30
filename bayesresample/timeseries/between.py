"""Draws of the curves between the times of the grid, from each component's law given its neighbours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.timeseries import variables
from bayesresample.timeseries.model import DRIFT, SeriesModel
from bayesresample.timeseries.variables import Draws

# The drift is bridged from this many times on either side, which screen off the rest.
_NEIGHBOURS = 4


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


def drift_covariances(clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the drift's line and of its wave, at their fixed size."""
    lag = np.sqrt(3) * np.abs(np.subtract.outer(clock, clock)) / DRIFT["length"]
    line = DRIFT["level"] ** 2 + DRIFT["slope"] ** 2 * np.outer(clock - 0.5, clock - 0.5)
    return line, (DRIFT["walk"] ** 2 + DRIFT["bend"] ** 2 * (1 + lag)) * np.exp(-lag)


@dataclass(frozen=True)
class _Gap:
    """A new time, which is this share of the way from the time at ``before`` to the next."""

    model: SeriesModel
    draws: Draws
    before: int
    share: float
    rng: np.random.Generator

    def along(self, values: np.ndarray) -> Any:
        return values[self.before] + self.share * (values[self.before + 1] - values[self.before])

    @property
    def elapsed(self) -> np.ndarray:
        return np.append(0, np.cumsum(self.model.gap))

    def smooth(self, curve: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        return trend_between(curve, self.elapsed, self.along(self.elapsed), sigma, self.rng)

    def jumps(self, walk: np.ndarray, sigma: np.ndarray) -> np.ndarray:
        scale, start, end = (
            sigma * self.model.gap[self.before],
            walk[:, self.before],
            walk[:, self.before + 1],
        )
        shares = np.outer([self.share, 1 - self.share], np.ones(len(scale)))
        return start + scale * split_step((end - start) / scale, shares[0], shares[1], self.rng)

    def drift(self, drift: np.ndarray) -> np.ndarray:
        model = self.model
        near = slice(max(self.before + 1 - _NEIGHBOURS, model.data.n_equal), self.before + 1 + _NEIGHBOURS)
        line, wave = drift_covariances(np.append(model.clock[near], self.along(model.clock)))
        covariance = np.multiply.outer(self.draws["line_growth"] ** 2, line)
        covariance += np.multiply.outer(self.draws["wave_growth"] ** 2, wave)
        precision = np.linalg.inv(covariance)[:, -1]
        pull = np.sum(precision[:, :-1] * drift[:, near] / model.drift_size[near], axis=1)
        noise = np.sqrt(precision[:, -1]) * self.rng.standard_normal(len(pull))
        return self.along(model.drift_size) * (noise - pull) / precision[:, -1]


def _of_general_model(gap: _Gap, parts: Draws) -> np.ndarray:
    draws, unit = gap.draws, gap.model.unit
    jumps, drift = parts["jumps"], parts["drift"]
    of_reference = sum(part[:, 0].astype(float) for part in parts.values())
    shared = gap.smooth(draws["trend"] - unit * of_reference, draws["sigma_trend"])
    own = np.zeros((jumps.shape[1], len(shared)))
    sigma, past_baseline = draws["sigma_difference"] / unit / 2, gap.before + 1 - gap.model.data.n_equal
    for group in range(len(own) if past_baseline >= 0 else 0):
        if past_baseline:
            own[group] = gap.jumps(jumps[:, group], sigma) + gap.drift(drift[:, group])
        else:  # The groups part somewhere in this gap, by the sum of the two.
            own[group] = gap.jumps(jumps[:, group] + drift[:, group], sigma)
    if "lift" in parts:
        own += gap.along(parts["lift"].T)
    return np.vstack([shared + unit * own[0], unit * (own[1:] - own[0])])


def _of_two_curves(gap: _Gap) -> np.ndarray:
    """The article's model. Files of format 1 may add a drift, which is a second-order walk too."""
    draws = gap.draws
    difference = gap.jumps(draws["difference"] - draws.get("drift", 0), draws["sigma_difference"])
    if "drift" in draws:
        difference += gap.smooth(draws["drift"], draws["sigma_drift"] * np.sqrt(3 / gap.elapsed[-1] ** 3))
    return np.array([gap.smooth(draws["trend"], draws["sigma_trend"]), difference])


def curves_at(
    model: SeriesModel, draws: Draws, parts: Draws, times: pd.Index, rng: np.random.Generator
) -> Draws:
    """``trend`` and ``difference`` at any times within the series."""
    grid = model.data.grid.times
    if times.min() < grid[0] or times.max() > grid[-1]:
        raise InputError(f"Times must lie within the series, from {grid[0]} to {grid[-1]}.")
    out = np.empty((len(draws["trend"]), len(model.data.labels), len(times)))
    for k, time in enumerate(times):
        before = min(int(np.sum(grid <= time)) - 1, len(grid) - 2)
        share = (time - grid[before]) / (grid[before + 1] - grid[before])
        if min(share, 1 - share) < 1e-9:
            out[:, 0, k] = draws["trend"][:, before + round(share)]
            out[:, 1:, k] = variables.differences(draws)[:, :, before + round(share)]
        else:
            gap = _Gap(model, draws, before, share, rng)
            out[:, :, k] = (_of_general_model(gap, parts) if parts else _of_two_curves(gap)).T
    return {"trend": out[:, 0], "difference": out[:, 1:]}
