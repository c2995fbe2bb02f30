"""The result of a jackknife."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from bayesresample.core.checks import check_choice
from bayesresample.core.design import Design
from bayesresample.core.intervals import Interval, Numbers, around, interval_from
from bayesresample.core.result import Estimates
from bayesresample.core.simultaneous import tail_of_student
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.jackknife.leaving_out import small_sample_terms, within_strata
from bayesresample.resampling.standard_errors import design_effects

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Deletions:
    """A statistic's values, (sample, component), with ``delete`` units left out of one stratum at a time."""

    values: np.ndarray
    bounds: np.ndarray  # where each stratum's values begin, then the end
    design: Design
    delete: int

    @property
    def sizes(self) -> np.ndarray:
        return self.design.stratum_sizes

    @cached_property
    def _counts(self) -> np.ndarray | None:
        counts = [pool.counts for pool in self.design.layouts if pool.counts is not None]
        return np.concatenate(counts) if counts else None

    @cached_property
    def means(self) -> tuple[np.ndarray, np.ndarray]:
        return within_strata(self.values, self.bounds, self._counts)

    @property
    def _factors(self) -> np.ndarray:
        return (self.sizes[:, None] - self.delete) / self.delete

    @cached_property
    def deviations(self) -> np.ndarray:
        """About each sample's mean, as in R's survey, and scaled so that products sum to covariances."""
        samples = np.cumsum([0, *(len(pool.strata) - 1 for pool in self.design.layouts)])
        centred = self.values - within_strata(self.values, self.bounds[samples], self._counts)[0]
        shares = self._factors.repeat(np.diff(self.bounds), axis=0) / self.means[1]
        return centred * np.sqrt(
            np.maximum(shares, 0) * (1 if self._counts is None else self._counts[:, None])
        )

    @cached_property
    def variances(self) -> np.ndarray:
        """Each stratum's share, (stratum, component)."""
        return np.add.reduceat(self.deviations**2, self.bounds[:-1])

    def bias(self, estimate: np.ndarray) -> np.ndarray:
        return (self._factors * (self.means[0][self.bounds[:-1]] - estimate)).sum(axis=0)


@dataclass(frozen=True, repr=False, eq=False)
class JackknifeResult(Estimates):
    """The jackknife's standard error and bias, and each unit's influence.

    Its one interval, ``"student"``, is the estimate plus and minus a Student quantile of standard errors.
    ``seed`` is None unless subsets were sampled.
    """

    _estimator: Estimator
    _singles: Deletions
    _subsets: Deletions  # the same, unless several units are left out at a time
    seed: int | None
    notes: list[str]

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return self._estimator.labels, self._estimator.is_vector

    @cached_property
    def _variance(self) -> np.ndarray:
        return self._subsets.variances.sum(axis=0)

    @cached_property
    def _bias(self) -> np.ndarray:
        # Random subsets miss the mean by more than the bias itself, so then it comes from single units.
        listed = self.seed is None and self._estimator.design.stratum is None
        return (self._subsets if listed else self._singles).bias(self._estimator.estimate)

    @cached_property
    def _df(self) -> np.ndarray:
        sizes, variances = self._subsets.sizes, self._subsets.variances
        shares = np.where(variances.any(axis=0), variances, 1) * ((sizes - 1) / sizes)[:, None]
        return small_sample_terms(sizes, shares)[1]

    @property
    def estimate(self) -> Numbers:
        """The statistic on the data."""
        return self._labelled(self._estimator.estimate)

    @property
    def variance(self) -> Numbers:
        """The jackknife's estimate of the statistic's variance."""
        return self._labelled(self._variance)

    @property
    def se(self) -> Numbers:
        """The square root of `variance`."""
        return self.variance**0.5

    @property
    def bias(self) -> Numbers:
        """The jackknife's estimate of how far the statistic lies above the truth, on average."""
        return self._labelled(self._bias)

    @property
    def corrected(self) -> Numbers:
        """The estimate less its bias."""
        return self.estimate - self.bias

    @cached_property
    def design_effect(self) -> Numbers:
        """The variance over that of as many independent rows. NaN where no formula gives that."""
        return self._labelled(design_effects(self._estimator, self._variance))

    @property
    def contrast(self) -> str | None:
        """The direction of a comparison of two groups, such as ``"obese - normal"``."""
        return self._estimator.direction

    @property
    def delete(self) -> int:
        """How many units were left out at a time."""
        return self._subsets.delete

    @property
    def units(self) -> "pd.Index | np.ndarray":
        """The labels of the rows, or of the pairs or clusters in sort order."""
        labels = self._estimator.design.unit_labels
        return np.arange(len(self._singles.values)) if labels is None else labels

    def _shaped(self, values: np.ndarray) -> np.ndarray:
        return np.array(values if self._estimator.is_vector else values[:, 0])

    def _in_user_order(self, by_block: np.ndarray) -> np.ndarray:
        design = self._estimator.design
        units = np.concatenate([design.units_of(design.group_rows[groups[0]]) for groups in design.blocks])
        return self._shaped(by_block[np.argsort(units if design.arrival is None else design.arrival[units])])

    @cached_property
    def values(self) -> np.ndarray:
        """The statistic without each unit, in the order of ``units``; for delete-d, without each subset."""
        return (self._in_user_order if self.delete == 1 else self._shaped)(self._subsets.values)

    @cached_property
    def pseudo_values(self) -> np.ndarray:
        """For each unit, from leaving it out alone. For a mean they are the data."""
        estimate = self._estimator.estimate
        counts = self._singles.means[1]
        return self._in_user_order(estimate + (counts - 1) * (estimate - self._singles.values))

    @cached_property
    def influence(self) -> np.ndarray:
        """For each unit, from leaving it out alone. For a mean it is the unit's deviation."""
        means, counts = self._singles.means
        return self._in_user_order((counts - 1) * (means - self._singles.values))

    def _columns(self) -> dict[str, Any]:
        estimate = self._estimator.estimate
        return {
            "estimate": estimate,
            "se": self._variance**0.5,
            "bias": self._bias,
            "corrected": estimate - self._bias,
        } | (
            {} if self._estimator.design.weights is None else {"design_effect": np.ravel(self.design_effect)}
        )

    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval:
        check_choice("method", method, ("auto", "student"))
        estimate, se, df = (
            self._estimator.estimate[component],
            self._variance[component] ** 0.5,
            self._df[component],
        )
        least, most = self._estimator.statistic.limits
        if least == -math.inf or not least < estimate < most:
            return interval_from(around(estimate, se, df), level, alternative, "student", detail="jackknife")
        if most == math.inf:
            scale, back, linked = "log", np.exp, around(math.log(estimate), se / estimate, df)
        else:
            slope = estimate * (1 - estimate)
            scale, back, linked = "logit", special.expit, around(special.logit(estimate), se / slope, df)
        with np.errstate(over="ignore"):
            return interval_from(
                lambda p: (back(linked(p)[0]), 0),
                level,
                alternative,
                "student",
                detail=f"jackknife, {scale} scale",
            )

    def _joint_tail(self, risk: float, sides: Sequence[int]) -> float:
        return tail_of_student(self._subsets.deviations, self._df.min(), risk, sides)

    def plot(self, kind: str = "influence", *, level: float = 0.95) -> "Figure":
        """Each unit's influence, with the largest named or, with ``"intervals"``, error bars."""
        from bayesresample.display.distributions import influence_figure, intervals_figure

        if check_choice("kind", kind, ("influence", "intervals")) == "intervals":
            table = self.summary(level=level)
            return intervals_figure(table, self._headline()[0], is_ratio=self._estimator.is_ratio)
        influence = self.influence.reshape(len(self.units), -1).T
        unit = self._estimator.design.unit_name
        return influence_figure(influence, self.units, self._estimator.labels, unit, self._headline()[0])

    def _headline(self) -> list[str]:
        left_out = f"Leaving out {self.delete} of {self._estimator.design.describe()}"
        if self.delete > 1:
            left_out += f" in {len(self.values):,} subsets"
        if self.seed is not None:
            left_out += f", seed {self.seed}"
        return [f"Jackknife of the {self._estimator.title}", left_out]
