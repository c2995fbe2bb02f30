"""The rows' part of a sweep: the precisions and working values that make each row Gaussian.

Student's noise is normal given a gamma precision. Events are normal in the link given a Pólya-Gamma one, if
they are set against others: the failures, the negative binomial's size, or for Poisson's law a vast number.
"""

import math
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs import polya_gamma
from bayesresample.timeseries.gibbs.parameters import Scales
from bayesresample.timeseries.gibbs.subjects import Cast, Cells, Curves, NormalRows

TALLY = np.dtype(
    [(name, float) for name in ("events", "others", "expected_events", "expected_others", "offset")],
    align=True,
)
_LOPSIDED, _FEWEST_EXPECTED = 20.0, 0.25


class Mixing(NamedTuple):
    """What the family needs. Gaussian rows have no tallies and an infinite ``df``."""

    tallies: np.ndarray  # of TALLY, for each row. The offset is from the curves to the log odds of an event.
    df: float
    overdispersion_prior: tuple[float, float, float]  # of its logarithm: the mean, a shared SD and a group's
    stretches: bool  # whether the rows are single trials of subjects


@register_jitable
def balanced(
    events: float, others: float, expected_events: float, expected_others: float
) -> tuple[float, float, float]:
    """The two counts and a shift of their log odds, such that neither dwarfs the other.

    Beside a million failures, a hundred events get so large a precision that the chain would hardly move.
    So the larger count is thinned, and both are scaled back to the information that they had. The estimate
    stays unbiased and as precise, and the likelihood loses at most a tenth of its skewness.
    """
    of_events = min(1.0, _LOPSIDED * max(expected_others, _FEWEST_EXPECTED) / expected_events)
    of_others = min(1.0, _LOPSIDED * max(expected_events, _FEWEST_EXPECTED) / expected_others)
    if of_events == of_others:
        return events, others, 0.0
    factor = (expected_others / of_events + expected_events / of_others) / (expected_events + expected_others)
    return factor * of_events * events, factor * of_others * others, np.log(of_events / of_others)


@register_jitable
def _take_out_noise(scales: Scales, cast: Cast, cells: Cells, curves: Curves, rng: Generator) -> None:
    """Make each cell's residual up to date, and net of a draw of any noise that lies under the link."""
    for cohort in cast.cohorts:
        for strand in range(cohort.first_strand, cohort.stop_strand):
            slot, group = strand - cohort.first_strand, cast.group_of_strand[strand]
            for tile in range(cohort.first_tile, cohort.stop_tile):
                for t, noise in enumerate(scales.noise[group]):
                    moved = curves.residual[strand, t] - curves.drawn_residual[strand, t]
                    for lane in range(cells.inexactness.shape[-1]):
                        left, inexactness = (
                            curves.left[tile, t, slot, lane] + moved,
                            cells.inexactness[tile, t, slot, lane],
                        )
                        if cells.is_latent and inexactness < np.inf:
                            share = noise / (noise + inexactness)
                            left -= share * left + np.sqrt(share * inexactness) * rng.standard_normal()
                        curves.left[tile, t, slot, lane] = left


@register_jitable
def set_fitted(
    rows: NormalRows, scales: Scales, cast: Cast, cells: Cells, curves: Curves, rng: Generator
) -> None:
    """Each row's mean under the link, with its subject's curves."""
    _take_out_noise(scales, cast, cells, curves, rng)
    fitted = curves.fitted
    for row in range(len(fitted)):
        tile, t, slot, lane, _ = rows.places[row]
        fitted[row] = rows.columns[row, -1] - curves.left[tile, t, slot, lane]
        for column, coefficient in enumerate(curves.coefficients):
            fitted[row] += coefficient * (
                rows.columns[row, column] - cells.means[column, tile, t, slot, lane]
            )


@register_jitable
def _set_densities(
    mixing: Mixing, rows: NormalRows, fitted: np.ndarray, logs: np.ndarray, out: np.ndarray
) -> None:
    """Each group's negative binomial log likelihood, given the logarithm of its overdispersion."""
    for group in range(len(out)):
        size, out[group] = np.exp(-2 * logs[group]), 0.0
        of_size = math.lgamma(size)
        for row, tally in enumerate(mixing.tallies):
            if rows.places[row, 4] == group:
                odds = fitted[row] + tally.offset + 2 * logs[group]
                out[group] += tally.events * odds - (tally.events + size) * np.log1p(np.exp(odds))
                out[group] += math.lgamma(tally.events + size) - of_size if tally.events else 0.0


@register_jitable
def _log_prior(mixing: Mixing, logs: np.ndarray) -> float:
    centre, shared, own = mixing.overdispersion_prior
    total = squares = 0.0
    for log in logs:
        total, squares = total + (log - centre), squares + (log - centre) ** 2
    return (total**2 / (len(logs) + (own / shared) ** 2) - squares) / (2 * own**2)


@register_jitable
def _move_overdispersion(
    mixing: Mixing, rows: NormalRows, fitted: np.ndarray, room: np.ndarray, rng: Generator
) -> None:
    """Metropolis steps, for all groups together and then for each. The first row of ``room`` is the state."""
    logs, offered, densities, new = room[0], room[1], room[2], room[3]
    _set_densities(mixing, rows, fitted, logs, densities)
    for together in (True, False):
        # The posterior's SD lies somewhere between the prior's and that over the root of the rows.
        stride = 2 * (len(fitted) / len(logs)) ** (-rng.uniform(0.1, 0.5))
        step = stride * rng.standard_normal()
        for group in range(len(logs)):
            offered[group] = logs[group] + (step if together else stride * rng.standard_normal())
        _set_densities(mixing, rows, fitted, offered, new)
        for first in range(1 if together else len(logs)):
            moved, log_ratio = range(first, len(logs) if together else first + 1), -_log_prior(mixing, logs)
            for group in moved:
                logs[group], offered[group] = offered[group], logs[group]
                log_ratio += new[group] - densities[group]
            is_kept = log_ratio + _log_prior(mixing, logs) > -rng.standard_exponential()
            for group in moved:
                logs[group] = logs[group] if is_kept else offered[group]
                densities[group] = new[group] if is_kept else densities[group]


@register_jitable
def set_events(
    mixing: Mixing, rows: NormalRows, fitted: np.ndarray, logs: np.ndarray, rng: Generator
) -> None:
    """Draw the precisions of events, given the links of their means and the log overdispersions, if any."""
    for row, tally in enumerate(mixing.tallies):
        others, expected, offset = tally.others, tally.expected_others, tally.offset
        if len(logs):
            offset += 2 * logs[rows.places[row, 4]]
            others = expected = np.exp(-2 * logs[rows.places[row, 4]])
        events, others, shift = balanced(tally.events, others, tally.expected_events, expected)
        rows.precision[row] = polya_gamma.draw(events + others, fitted[row] + offset + shift, rng)
        rows.columns[row, -1] = (events - others) / (2 * rows.precision[row]) - offset - shift


@register_jitable
def renew_rows(mixing: Mixing, rows: NormalRows, scales: Scales, curves: Curves, rng: Generator) -> None:
    """Draw every row's precision afresh, given what is fitted to it."""
    fitted, logs = curves.fitted, curves.overdispersion[0]
    if len(logs):
        _move_overdispersion(mixing, rows, fitted, curves.overdispersion, rng)
    set_events(mixing, rows, fitted, logs, rng)
    for row in range(len(fitted) if mixing.df < np.inf else 0):
        square = (rows.columns[row, -1] - fitted[row]) ** 2 / scales.noise[
            rows.places[row, 4], rows.places[row, 1]
        ]
        rows.precision[row] = 2 * rng.standard_gamma((mixing.df + 1) / 2) / (mixing.df + square)
