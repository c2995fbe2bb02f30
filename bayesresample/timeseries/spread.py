"""What the model takes from the raw scatter at each time: the drift's size, and where the spread may bend."""

import numpy as np
from scipy import ndimage, special

from bayesresample.timeseries.by_code import scatter_by
from bayesresample.timeseries.data import SeriesData

_EVEN_KNOTS, _MOST_KNOTS = 13, 31
# The chance that a series whose spread is smooth gets a knot of its own anywhere.
_NEEDLESS_KNOT = 0.01
_LEAST_DF = 8
_SMOOTHING = 0.7


def _scatter_within_groups(data: SeriesData, values: np.ndarray) -> np.ndarray:
    """And its degrees of freedom, at each time."""
    return np.reshape(scatter_by(data.cell, values, data.cell_sums().size), (2, *data.shape)).sum(axis=1)


def usual_sd(data: SeriesData, values: np.ndarray, *, within_groups: bool = False) -> np.ndarray:
    """The SD of the values at and around each time. By default it takes no notice of the groups."""
    n_times = data.shape[1]
    scatter, df = (
        _scatter_within_groups(data, values) if within_groups else scatter_by(data.position, values, n_times)
    )
    if not scatter.any():
        return np.full(n_times, values.std())
    width = _SMOOTHING * max(1, n_times / 8)
    near_scatter, near_df = (_smoothed(own, width) for own in (scatter, df))
    # Far from any repeats, or where all are ties, a little of the whole series decides.
    overall = scatter.sum() / df.sum()
    smooth = (near_scatter + 1e-3 * overall) / (near_df + 1e-3)
    # A sudden change is kept, as far as that time's own scatter proves it.
    least, most = (scatter / special.chdtri(np.maximum(df, 1), chance) for chance in (0.005, 0.995))
    return np.sqrt(np.where(df >= _LEAST_DF, smooth.clip(least, np.maximum(most, smooth / 400)), smooth))


def _smoothed(values: np.ndarray, width: float) -> np.ndarray:
    return ndimage.gaussian_filter1d(values, width, mode="constant")


def _strangest_time(scatter: np.ndarray, df: np.ndarray, knots: np.ndarray) -> int | None:
    """The time whose scatter is furthest from a line between the knots, if chance cannot explain it."""
    if not (has_df := df > 0).any() or not scatter.any():
        return None
    times, df = np.flatnonzero(has_df), df[has_df]
    variance = np.maximum(scatter[has_df], 1e-8 * scatter.mean()) / df
    log_variance = np.log(variance * df / 2) - special.digamma(df / 2)
    root_weight = special.polygamma(1, df / 2) ** -0.5
    hats = np.transpose([np.interp(times, knots, one) for one in np.eye(len(knots))])
    fitted = hats @ np.linalg.lstsq(hats * root_weight[:, None], log_variance * root_weight)[0]
    chi_square = df * variance / np.exp(fitted)
    chance = 2 * np.minimum(special.chdtr(df, chi_square), special.chdtrc(df, chi_square))
    chance[
        np.isin(times, knots) & np.isin(times + 1, [*knots, knots[-1] + 1]) & np.isin(times - 1, [-1, *knots])
    ] = 1
    # Two or three rounded values are often tied, which says little.
    chance[(df < _LEAST_DF) & (chi_square < df)] = 1
    return int(times[chance.argmin()]) if chance.min() < _NEEDLESS_KNOT / len(times) else None


def choose_knots(data: SeriesData, values: np.ndarray) -> np.ndarray:
    """The positions between which the spread is a straight line.

    A short series has a knot at every time. A long one has them evenly, and around any time whose scatter
    stands out, such as a start that all subjects share.
    """
    n_times = data.shape[1]
    knots = np.linspace(0, n_times - 1, min(n_times, _EVEN_KNOTS)).round().astype(np.int64)
    scatter, df = _scatter_within_groups(data, values)
    while (
        len(knots) < min(n_times, _MOST_KNOTS - 2) and (t := _strangest_time(scatter, df, knots)) is not None
    ):
        knots = np.union1d(knots, np.clip([t - 1, t, t + 1], 0, n_times - 1))
    return knots
