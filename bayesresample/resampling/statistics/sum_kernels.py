"""Weighted sums of features. Features are (replicate, feature, unit) and weights (replicate, unit).

Either may have a single replicate, which then serves all.
"""

import numpy as np

from bayesresample.core.compiled import kernel, summing_kernel

# Units taken at a time, so that their features stay in the fastest cache from one replicate to the next.
TILE = 1024


@summing_kernel
def _dot(weights: np.ndarray, values: np.ndarray) -> float:
    total = 0.0
    for k in range(len(values)):
        total += weights[k] * values[k]
    return total


@summing_kernel
def add_weighted_sums(features: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    """Add into ``sums``, shaped (feature, replicate)."""
    for start in range(0, weights.shape[1], TILE):
        for r in range(sums.shape[1]):
            own = features[min(r, len(features) - 1)]
            weight = weights[min(r, len(weights) - 1)]
            for k in range(len(own)):
                sums[k, r] += _dot(weight[start : start + TILE], own[k][start : start + TILE])


@summing_kernel
def add_listed_sums(features: np.ndarray, units: np.ndarray, sums: np.ndarray) -> None:
    """The same over lists of units, (replicate, slot), whose features are (feature, unit)."""
    for k in range(len(features)):
        for r in range(len(units)):
            for unit in units[r]:
                sums[k, r] += features[k, unit]


@summing_kernel
def add_multiple(total: np.ndarray, kept: bool, factor: float, values: np.ndarray) -> None:
    for k in range(len(values)):
        total[k] = (total[k] if kept else 0.0) + factor * values[k]


@summing_kernel
def _two_moments(weights: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    first = second = 0.0
    for k in range(len(weights)):
        weighted = weights[k] * values[k]
        first += weighted
        second += weighted * values[k]
    return first, second


@summing_kernel
def add_linearised_variance(
    features: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
    strata: np.ndarray,
    sizes: np.ndarray,
    influence: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Add the sandwich variance of a function of the sums, whose ``gradient`` is (feature, replicate).

    A unit's influence is the gradient times its features. A stratum of n units adds n / (n - 1) times
    the scatter of their influences. ``influence`` is room for those of a tile.
    """
    for r in range(len(variance)):
        own, weight = features[min(r, len(features) - 1)], weights[min(r, len(weights) - 1)]
        h, total, square = 0, 0.0, 0.0
        for start in range(0, len(weight), TILE):
            stop = min(start + TILE, len(weight))
            for k in range(len(own)):
                add_multiple(influence, k > 0, gradient[k, r], own[k][start:stop])
            here = start
            while here < stop:
                end = min(strata[h + 1], stop)
                first, second = _two_moments(weight[here:end], influence[here - start :])
                total, square, here = total + first, square + second, end
                if end == strata[h + 1]:
                    size = sizes[h]
                    variance[r] += (size * square - total**2) / (size - 1) if size > 1 else 0.0
                    h, total, square = h + 1, 0.0, 0.0


@summing_kernel
def sum_products(x: np.ndarray, y: np.ndarray, centres: tuple[float, float], sums: np.ndarray) -> None:
    """The sums of x, xx, y, xy and yy about the centres. The columns are (replicate, row)."""
    for r in range(sums.shape[1]):
        first, second = x[min(r, len(x) - 1)], y[min(r, len(y) - 1)]
        sum_x = sum_xx = sum_y = sum_xy = sum_yy = 0.0
        for k in range(len(first)):
            a, b = _less(first[k], centres[0]), _less(second[k], centres[1])
            sum_x += a
            sum_xx += a * a
            sum_y += b
            sum_xy += a * b
            sum_yy += b * b
        for term, total in enumerate((sum_x, sum_xx, sum_y, sum_xy, sum_yy)):
            sums[term, r] = total


@kernel
def _less(value: float, centre: float) -> float:
    """Apart from the sums, so that the compiler may not move the subtraction out of them."""
    return value - centre


@summing_kernel
def scale_within_strata(weights: np.ndarray, strata: np.ndarray) -> None:
    """Make the weights of each stratum add up to its number of units."""
    for r in range(len(weights)):
        for h in range(len(strata) - 1):
            own, total = weights[r][strata[h] : strata[h + 1]], 0.0
            for k in range(len(own)):
                total += own[k]
            scale = len(own) / total
            for k in range(len(own)):
                own[k] *= scale


@kernel
def perturb(fitted: np.ndarray, residuals: np.ndarray, multipliers: np.ndarray, out: np.ndarray) -> None:
    for r in range(len(out)):
        for k in range(len(fitted)):
            out[r, k] = fitted[k] + multipliers[r, k] * residuals[k]
