"""Intervals, bands and windows from draws of a curve, shaped (draw, time)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from bayesresample.core.parallel import spans

_VALUES_PER_BLOCK = 1_000_000


def _blocks(*curves: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """The sum of some curves, a few times at once and shaped (time, draw). Memory stays small."""
    n_draws, n_times = curves[0].shape
    for block in spans(n_times, _VALUES_PER_BLOCK // n_draws):
        yield block, np.ascontiguousarray(np.sum([curve[:, block] for curve in curves], axis=0).T)


def quantiles(probabilities: Sequence[float], *curves: np.ndarray) -> np.ndarray:
    """Pointwise quantiles of the sum of the curves, shaped (probability, time)."""
    return np.hstack([np.quantile(np.sort(rows), probabilities, axis=1) for _, rows in _blocks(*curves)])


def limits(level: float, *curves: np.ndarray) -> np.ndarray:
    """The pointwise median, low and high of the sum of the curves."""
    return quantiles([0.5, (1 - level) / 2, (1 + level) / 2], *curves)


def pointwise_table(trend: Sequence[np.ndarray], difference: np.ndarray, level: float) -> pd.DataFrame:
    """The columns of a fit's summary that concern one time each. The trend is a sum of curves."""
    unit = np.abs(difference[0]).max() or 1.0
    estimate, *ends = quantiles([0.5, (1 - level) / 2, (1 + level) / 2, 0.25, 0.75], difference)
    se, p_positive = np.hstack(
        [
            [unit * (rows / unit).std(axis=1, ddof=1), (rows > 0).mean(axis=1)]
            for _, rows in _blocks(difference)
        ]
    )
    columns = {"estimate": estimate, "se": se} | dict(
        zip(("low", "high", "low_50", "high_50"), ends, strict=True)
    )
    of_trend = dict(zip(("trend", "trend_low", "trend_high"), limits(level, *trend), strict=True))
    return pd.DataFrame(columns | {"p_positive": p_positive} | of_trend)


def _side_by_side(curves: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    return (rows for curve in curves for _, rows in _blocks(curve))


def _extreme_ranks(curves: Sequence[np.ndarray]) -> np.ndarray:
    """For each draw its most extreme rank at any time, counted from the nearer end and from 0."""
    n_draws = len(curves[0])
    depth = np.minimum(np.arange(n_draws), np.arange(n_draws)[::-1])
    extreme = np.full(n_draws, n_draws)
    for rows in _side_by_side(curves):
        np.minimum.at(extreme, rows.argsort(axis=1).ravel(), np.tile(depth, len(rows)))
    return extreme


def simultaneous_band(curves: Sequence[np.ndarray], level: float) -> np.ndarray:
    """The rank envelope, scaled so that a new draw of all the curves is inside with probability ``level``.

    The envelope of the least extreme draws holds those draws, but holds new ones less often, and in
    a long series far less: there nearly every draw is the most extreme somewhere. So each draw is also
    measured against the envelope of the others, and the band is stretched about the median until it
    holds ``level`` of them. With few times the stretch is about 1%. The low and the high
    limits are each shaped (curve, time).

    References
    ----------
    Myllymäki, Mrkvička, Grabarnik, Seijo and Hahn (2017), Global envelope tests for spatial processes.
    """
    n_draws, n_times = curves[0].shape
    rank = int(np.quantile(_extreme_ranks(curves), 1 - level, method="lower"))
    rank = min(max(rank, n_draws // 1000), n_draws // 2 - 2)
    envelope, stretch = [], np.zeros(n_draws)
    for rows in _side_by_side(curves):
        ordered = np.sort(rows)
        median = ordered[:, [n_draws // 2]]
        envelope.append(ordered[:, [rank, n_draws // 2, -1 - rank]].T)
        for edge, inner in ((rank, rank + 1), (-1 - rank, -2 - rank)):
            with np.errstate(all="ignore"):
                reach = (rows - median) / (ordered[:, [edge]] - median)
                # Without a draw that is on or past the edge, the edge is one rank further in.
                reach = np.where(reach >= 1, (rows - median) / (ordered[:, [inner]] - median), reach)
            stretch = np.fmax(stretch, np.fmax.reduce(reach, axis=0))
    low, median, high = np.hstack(envelope).reshape(3, -1, n_times)
    factor = max(1.0, float(np.quantile(stretch, level, method="higher")))
    return median + factor * (np.array([low, high]) - median)


def runs(low: np.ndarray, high: np.ndarray) -> list[tuple[int, int, int]]:
    """The first position, last position and sign of each stretch where a band excludes zero."""
    sign = (low > 0).astype(int) - (high < 0)
    edges = np.flatnonzero(np.diff(sign, prepend=0, append=0))
    return [(first, stop - 1, sign[first]) for first, stop in pairwise(edges.tolist()) if sign[first]]
