"""How close two values of a statistic must be to count as equal."""

import numpy as np

from bayesresample.core.design import Design

_EPSILON = float(np.finfo(float).eps)


def _coarseness(design: Design) -> float:
    """How many times their own spread the data are from zero, which is how much rounding is magnified."""
    stored = design if design.source is None else design.source
    numeric = [column for column in design.columns if column.dtype.kind == "f"]
    worst = 1.0
    for column in numeric:
        ordered = np.sort(column[:: 1 + len(column) // 4096])
        low, middle, high = ordered[[len(ordered) // 4, len(ordered) // 2, 3 * len(ordered) // 4]]
        # Differences of pairs carry the rounding of the values that they came from.
        size = abs(middle) if stored is design else max(np.abs(c).mean() for c in stored.columns)
        for spread in (high - low, np.ptp(column)):
            if spread > 8 * _EPSILON * size:
                worst = max(worst, size / spread)
                break
    return worst


def tie_tolerance(design: Design, observed: np.ndarray, replicates: np.ndarray) -> np.ndarray:
    """For each component, the most that rounding can part values which are equal on paper.

    Moving every value by its spread moves a statistic by about sqrt(n) of its standard errors, and
    rounding moves the values by a known share of their spread. That holds in any units, the statistic's
    included, where a tolerance relative to the statistic alone misses ties.
    """
    sample = np.sort(replicates[:: 1 + len(replicates) // 512], axis=0)
    tolerances = []
    for value, column in zip(observed, sample.T, strict=True):
        finite = column[np.isfinite(column)]
        trim = len(finite) // 20
        spread = (finite[-1 - trim] - finite[trim] or np.ptp(finite)) if len(finite) else 0.0
        tolerances.append((spread, abs(value) if np.isfinite(value) else 0.0))
    spreads, sizes = np.array(tolerances).T
    return _EPSILON * (spreads * (256 + 2 * _coarseness(design) * design.n_rows**0.5) + 4 * sizes)
