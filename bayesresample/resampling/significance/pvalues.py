"""P-values from a null distribution, and their adjustment by max-T."""

from dataclasses import dataclass

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.core.intervals import ALTERNATIVES


@dataclass(frozen=True)
class Tails:
    """For each component: the extreme replicates, what they are out of, and 2 if the p-value doubles them."""

    counts: np.ndarray
    total: float
    factors: np.ndarray

    def pvalues(self, exact: bool) -> np.ndarray:
        """A sampled p-value counts the data as one more replicate, so it is never zero."""
        return np.minimum(self.factors * (self.counts + (not exact)) / (self.total + (not exact)), 1)


def check_options(alternative: str, adjust: str | None) -> None:
    check_choice("alternative", alternative, ALTERNATIVES)
    if adjust is not None:
        check_choice("adjust", adjust, ["max-t"])


def count_tails(observed: np.ndarray, null: np.ndarray, tolerance: np.ndarray, alternative: str) -> Tails:
    """Ties count as extreme. Two-sided is twice the smaller tail."""
    above = np.array(
        [np.count_nonzero(own >= least) for own, least in zip(null.T, observed - tolerance, strict=True)]
    )
    below = np.array(
        [np.count_nonzero(own <= most) for own, most in zip(null.T, observed + tolerance, strict=True)]
    )
    counts = {"greater": above, "less": below, "two-sided": np.minimum(above, below)}[alternative]
    return Tails(counts, len(null), np.full(len(observed), 1 + (alternative == "two-sided")))


def _centre_and_spread(observed: float, null: np.ndarray) -> tuple[float, float]:
    values = np.append(null, observed)
    if not (finite := np.isfinite(values)).all():
        values = values[finite]
    values -= (centre := values.sum() / max(len(values), 1))
    return centre, np.sqrt(np.square(values, out=values).sum() / max(len(values), 1))


def max_t(
    observed: np.ndarray, null: np.ndarray, tolerance: np.ndarray, alternative: str, own: Tails
) -> Tails:
    """Westfall and Young's (1993) step-down adjustment, on components standardised by their null spread."""
    oriented = {"greater": np.positive, "less": np.negative, "two-sided": np.abs}[alternative]
    centres, spreads = np.transpose(list(map(_centre_and_spread, observed, null.T)))
    spreads = np.where(spreads > tolerance, spreads, np.finfo(float).max)
    scores = oriented(observed - centres) / spreads
    order = np.argsort(scores)
    counts, largest = np.empty(len(order)), np.full(len(null), -np.inf)
    for k in order:
        np.maximum(largest, oriented(null[:, k] - centres[k]) / spreads[k], out=largest)
        counts[k] = np.count_nonzero(largest >= scores[k] - tolerance[k] / spreads[k])
    # No p-value may fall below its unadjusted one, or below that of a more extreme component.
    counts[order] = np.maximum.accumulate(counts[order][::-1])[::-1]
    floor = own.factors * own.counts >= counts
    return Tails(np.where(floor, own.counts, counts), own.total, np.where(floor, own.factors, 1))
