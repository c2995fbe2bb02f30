"""Studentized differences of the raw means, under the bootstrap's signs or a permutation's labels.

Everything is a sum over tracks, so a block of replicates is a product of matrices.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from bayesresample.timeseries.by_code import sums_by
from bayesresample.timeseries.data import Contrast
from bayesresample.timeseries.raw_means import Adjustment, Tracks, least_variances

# A few subjects cannot tell their own variance. So each group at each time borrows this many degrees of
# freedom from its own rows at the times around, with these weights.
BORROWED_DF = 8
_NEAR = np.array([1, 2, 3, 2, 1]) / 3


class Sums(NamedTuple):
    """Of some values at each time, or the terms of those sums. Each has the time last."""

    n: Any
    total: Any
    squares: Any

    @property
    def mean(self) -> np.ndarray:
        return self.total / np.maximum(self.n, 1)

    def variance(self, overall: float) -> np.ndarray:
        """Of one value. Where no repeats are near, or only ties, the ``overall`` variance is borrowed."""
        scatter, df = np.maximum(self.squares - self.total * self.mean, 0), np.maximum(self.n - 1, 0)
        near_scatter, near_df = (ndimage.correlate1d(own, _NEAR, mode="constant") for own in (scatter, df))
        near = np.where(near_scatter > 1e-12 * overall, near_scatter / np.maximum(near_df, 1e-3), overall)
        return (scatter + BORROWED_DF * near) / (df + BORROWED_DF)


@dataclass(frozen=True)
class Totals:
    """The sums of each group, and of the differences within subjects who are in both of a contrast."""

    contrasts: Sequence[Contrast]
    groups: Sequence[Sums]
    paired: Sequence[Sums]  # for each contrast, or empty
    overall: float

    @cached_property
    def _variances(self) -> list[np.ndarray]:
        return [sums.variance(self.overall) for sums in self.groups]

    def _shares(self, k: int) -> list[tuple[np.ndarray, Sums]]:
        """The variance of a contrast in parts, each with its source: a alone, b alone, and the pairs."""
        (a, b), n_pairs = self.contrasts[k], self.paired[k].n if self.paired else 0
        first, second = self.groups[a], self.groups[b]
        unit = (first.n * second.n > 0) / np.maximum(first.n * second.n, 1)
        shares = [
            (self._variances[a] * ((second.n - n_pairs) * unit), first),
            (self._variances[b] * ((first.n - n_pairs) * unit), second),
        ]
        return shares + [
            (own.variance(self.overall) * (n_pairs * unit), own) for own in self.paired[k : k + 1]
        ]

    def errors(self) -> np.ndarray:
        """The contrasts' standard errors side by side, which are zero where a group is absent."""
        variances = [sum(share for share, _ in self._shares(k)) for k in range(len(self.contrasts))]
        return np.sqrt(np.concatenate(variances, axis=-1))

    def df(self) -> np.ndarray:
        """Satterthwaite's degrees of freedom, with those that are borrowed."""
        noise = np.concatenate(
            [
                sum(share**2 / (source.n - 1 + BORROWED_DF) for share, source in self._shares(k))
                for k in range(len(self.contrasts))
            ]
        )
        return np.divide(self.errors() ** 4, noise, out=np.ones(len(noise)), where=noise > 0)

    def studentized(self, means: Sequence[np.ndarray]) -> np.ndarray:
        differences, errors = np.hstack([means[a] - means[b] for a, b in self.contrasts]), self.errors()
        return np.divide(differences, errors, out=np.zeros(differences.shape), where=errors > 0)


class TrackTerms:
    """What each track, and each pair of one subject's tracks, adds to the `Totals` of some values."""

    def __init__(
        self, tracks: Tracks, contrasts: Sequence[Contrast], values: np.ndarray, overall: float
    ) -> None:
        self._tracks, self._contrasts, self._overall = tracks, contrasts, overall
        self.own = Sums(*(tracks.matrix(values**power) for power in range(3)))
        first, second = tracks.pairs
        both = self.own.n[first] * self.own.n[second]
        difference = (self.own.total[first] - self.own.total[second]) * both
        self.paired = Sums(both, difference, difference * difference)

    def directions(self, labels: np.ndarray) -> list[np.ndarray]:
        """For each contrast, whether each pair is that contrast (1), its reverse (-1) or neither."""
        first, second = (labels[..., own] for own in self._tracks.pairs)
        return [
            1.0 * ((first == a) & (second == b)) - ((first == b) & (second == a))
            for a, b in (self._contrasts if first.size else [])
        ]

    def totals(self, labels: np.ndarray) -> Totals:
        """Under a group for each track, or under a row of them for each replicate."""
        members = (1.0 * (labels == group) for group in range(len(self._tracks.data.labels)))
        groups = [Sums(*(own @ terms for terms in self.own)) for own in members]
        n, total, squares = self.paired
        paired = [Sums(abs(own) @ n, own @ total, abs(own) @ squares) for own in self.directions(labels)]
        return Totals(self._contrasts, groups, paired, self._overall)


class Bootstrap:
    """The adjusted differences, and their wild bootstrap: each subject's residuals change sign together.

    Unlike drawing subjects with replacement, that never empties a sparse cell.
    """

    def __init__(self, tracks: Tracks, contrasts: Sequence[Contrast]) -> None:
        self.tracks, self.fit = tracks, Adjustment(tracks, tracks.group)
        fit = self.fit
        seen = TrackTerms(tracks, contrasts, fit.residuals, fit.variance).totals(tracks.group)
        self.estimate = np.concatenate([fit.means[a] - fit.means[b] for a, b in contrasts])
        shown = np.array([own.variance(fit.variance) / np.maximum(own.n, 1) for own in seen.groups])
        added = np.maximum(least_variances(tracks.data) / tracks.scale / tracks.scale - shown, 0)
        self.mean_variances, self.df, errors = shown + added, seen.df(), seen.errors()
        self.is_sparse = (of_contrasts := np.concatenate([added[a] + added[b] for a, b in contrasts])) > 0
        self.error = np.sqrt(errors**2 + of_contrasts * (errors > 0))
        # Residuals about a mean are too small, and a lone one is zero. Give them the size of the errors.
        n, variances = (
            fit.counts.ravel()[fit.cell],
            np.ravel([own.variance(fit.variance) for own in seen.groups]),
        )
        errors = np.where(
            n > 1, fit.residuals * np.sqrt(n / np.maximum(n - 1, 1)), np.sqrt(variances[fit.cell])
        )
        self._terms = TrackTerms(tracks, contrasts, errors, fit.variance)
        self._fixed = self._terms.totals(tracks.group)
        self._slope_terms = tracks.matrix(fit.to_slope * errors)
        self._coefficient_terms = sums_by(tracks.track, (fit.to_coefficients * errors).T, len(tracks.unit))

    def _totals(self, signs: np.ndarray) -> Totals:
        """Signs change neither the counts nor the squares."""
        tracks, terms, fixed = self.tracks, self._terms, self._fixed
        members = (np.flatnonzero(tracks.group == group) for group in range(len(fixed.groups)))
        totals = (signs[:, own] @ terms.own.total[own] for own in members)
        of_pairs = (
            signs[:, tracks.pairs[0]] * own @ terms.paired.total for own in terms.directions(tracks.group)
        )
        return replace(
            fixed,
            groups=[sums._replace(total=own) for sums, own in zip(fixed.groups, totals, strict=True)],
            paired=[sums._replace(total=own) for sums, own in zip(fixed.paired, of_pairs, strict=True)],
        )

    def pivots(self, signs: np.ndarray) -> np.ndarray:
        """From signs (replicate, unit), each replicate's error over its own standard error."""
        fit, signs = self.fit, signs[:, self.tracks.unit]
        totals = self._totals(signs)
        means = [sums.mean for sums in totals.groups]
        if self.tracks.data.n_equal or self.tracks.data.covariates:
            slopes, coefficients = signs @ self._slope_terms, signs @ self._coefficient_terms
            for group, own in enumerate(means):
                own -= slopes * fit.mean_baseline[group] + coefficients @ fit.mean_x[group].T
        return totals.studentized(means)


class Relabelling:
    """The studentized differences under any labels of the tracks.

    The baseline and the covariates are taken out first, with no regard to the groups.
    """

    def __init__(self, tracks: Tracks, contrasts: Sequence[Contrast]) -> None:
        fit = Adjustment(tracks, np.zeros_like(tracks.group))
        self.tracks, self._terms = tracks, TrackTerms(tracks, contrasts, fit.residuals, fit.variance)

    def statistics(self, labels: np.ndarray) -> np.ndarray:
        """From labels (replicate, track)."""
        totals = self._terms.totals(labels)
        return totals.studentized([sums.mean for sums in totals.groups])
