"""Statistics of sorted values.

``ordered`` holds the values in ascending order, and ``unit`` the unit that each belongs to. They are
(replicate, row), and the weights (replicate, unit). Any of them may have a single replicate.
"""

import numpy as np

from bayesresample.core.compiled import summing_kernel

_LEAP = 32


@summing_kernel
def _at(array: np.ndarray, r: int) -> int:
    """Where replicate r is, in an array that may have one for all."""
    return min(r, len(array) - 1)


@summing_kernel
def _weight_of(weights: np.ndarray, units: np.ndarray) -> float:
    total = weights[units[0]] * 1
    for k in range(1, len(units)):
        total += weights[units[k]]
    return total


@summing_kernel
def window_means(
    ordered: np.ndarray,
    unit: np.ndarray,
    weights: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    out: np.ndarray,
) -> None:
    """The mean of the step quantile function between two cumulative weights, or its value where they meet."""
    for r in range(len(out)):
        values = ordered[_at(ordered, r)]
        units = unit[_at(unit, r)]
        weight = weights[_at(weights, r)]
        low, high = lows[_at(lows, r)], highs[_at(highs, r)]
        k, below = 0, 0.0
        while k + _LEAP < len(values):
            after = below + _weight_of(weight, units[k : k + _LEAP])
            if after > low:
                break
            k, below = k + _LEAP, after
        while k + 1 < len(values) and below + weight[units[k]] <= low:
            below += weight[units[k]]
            k += 1
        # Measured from the window's first value, so that tied values give exactly that value.
        first, excess = values[k], 0.0
        while k < len(values) and below < high:
            after = below + weight[units[k]]
            excess += (min(after, high) - below) * (values[k] - first)
            k, below = k + 1, after
        out[r] = first + (excess / (high - low) if high > low else 0.0)


@summing_kernel
def _centred_midranks(
    values: np.ndarray,
    rows: np.ndarray,
    units: np.ndarray,
    weight: np.ndarray,
    total: float,
    ranks: np.ndarray,
) -> None:
    start, below = 0, -total / 2
    while start < len(values):
        stop, tied = start + 1, weight[units[start]] * 1.0
        while stop < len(values) and values[stop] == values[start]:
            tied += weight[units[stop]]
            stop += 1
        for k in range(start, stop):
            ranks[rows[k]] = below + tied / 2
        start, below = stop, below + tied


@summing_kernel
def rank_correlations(
    x: tuple, y: tuple, unit_of_row: np.ndarray, weights: np.ndarray, ranks: np.ndarray, out: np.ndarray
) -> None:
    """Spearman's correlation. Each column is (ordered, unit, row); ``ranks`` (2, row) is working room."""
    for r in range(len(out)):
        weight = weights[_at(weights, r)]
        total = _weight_of(weight, unit_of_row) * 1.0
        for column, (ordered, unit, row) in enumerate((x, y)):
            own = _at(ordered, r)
            _centred_midranks(ordered[own], row[own], unit[own], weight, total, ranks[column])
        xx = xy = yy = 0.0
        for k in range(len(unit_of_row)):
            w = weight[unit_of_row[k]]
            xx += w * ranks[0, k] * ranks[0, k]
            xy += w * ranks[0, k] * ranks[1, k]
            yy += w * ranks[1, k] * ranks[1, k]
        out[r] = xy / np.sqrt(xx * yy)


@summing_kernel
def largest_gaps(
    ordered: np.ndarray,
    unit: np.ndarray,
    weights: np.ndarray,
    sign: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    """Kolmogorov and Smirnov's distance. ``sign`` marks the second group; ``totals`` is (2, replicate)."""
    for r in range(len(out)):
        values = ordered[_at(ordered, r)]
        units = unit[_at(unit, r)]
        weight = weights[_at(weights, r)]
        second = sign[_at(sign, r)]
        gap = largest = 0.0
        for k in range(len(values) - 1):
            # Each weight is scaled by the other group's total, which keeps counts whole and ties exact.
            gap += weight[units[k]] * (-totals[0, r] if second[k] else totals[1, r])
            largest = max(largest, abs(gap) if values[k] != values[k + 1] else 0.0)
        out[r] = largest / (totals[0, r] * totals[1, r])


@summing_kernel
def shares_won(
    ordered: np.ndarray, unit: np.ndarray, weights: np.ndarray, sign: np.ndarray, out: np.ndarray
) -> None:
    """The share of pairs, of a row that ``sign`` marks and one that it does not, where the first is higher.

    A tie counts as half. So a marked row wins the mean of the unmarked weight below its value and up to it.
    """
    for r in range(len(out)):
        values = ordered[_at(ordered, r)]
        units = unit[_at(unit, r)]
        weight = weights[_at(weights, r)]
        marks = sign[_at(sign, r)]
        wins = marked = unmarked = marked_before = unmarked_before = 0.0
        for k in range(len(values)):
            own = weight[units[k]] * 1.0
            marked += own * marks[k]
            unmarked += own * (not marks[k])
            if k + 1 == len(values) or values[k] != values[k + 1]:
                wins += (marked - marked_before) * (unmarked + unmarked_before)
                marked_before, unmarked_before = marked, unmarked
        out[r] = wins / (2 * marked * unmarked)
