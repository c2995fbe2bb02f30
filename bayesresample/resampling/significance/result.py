"""The result of a test, from its statistic and its null distribution."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesresample.core.checks import check_level
from bayesresample.core.intervals import Interval, Numbers, labelled, stack
from bayesresample.core.result import Result
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import probes, reliability
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.significance.pvalues import Tails, count_tails, max_t
from bayesresample.resampling.ties import tie_tolerance

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TestResult(Result):
    """A test of a null hypothesis.

    Attributes
    ----------
    null
        The hypothesis, in words.
    exact
        Whether every arrangement was counted.
    null_probabilities
        Set where the values of ``null_distribution`` are not equally likely.
    """

    __test__ = False

    _observed: np.ndarray
    _null_values: np.ndarray
    _tails: Tails
    _unadjusted: Tails
    _labels: Sequence[str]
    _is_vector: bool
    _constant: Sequence[str] = ()  # the components that never vary under the null
    heading: str
    null: str
    alternative: str
    method: str
    exact: bool
    seed: int
    contrast: str | None = None
    n_failed: int = 0
    null_probabilities: np.ndarray | None = None
    notes: list[str]

    def _labelled(self, values: np.ndarray) -> Any:
        return labelled(values, self._labels if self._is_vector else None)

    @property
    def statistic(self) -> Numbers:
        """Its value on the data."""
        return self._labelled(self._observed)

    @property
    def pvalue(self) -> Numbers:
        """The chance, under the null, of a statistic as extreme as this one. See `adjusted`."""
        return self._labelled(self._tails.pvalues(self.exact))

    @property
    def unadjusted_pvalue(self) -> Numbers:
        """Each component's p-value, as if it had been tested alone."""
        return self._labelled(self._unadjusted.pvalues(self.exact))

    @property
    def adjusted(self) -> bool:
        """Whether `pvalue` allows for testing several components, by max-T."""
        return self._tails is not self._unadjusted

    @cached_property
    def null_distribution(self) -> np.ndarray:
        """The statistic under the null: an array (replicate,), or (replicate, component) for a vector."""
        return np.array(self._null_values if self._is_vector else self._null_values[:, 0])

    def _pvalue_intervals(self, level: float) -> list[Interval]:
        from scipy.special import betaincinv

        tails, tail = self._tails, (1 - check_level(level)) / 2
        low = high = tails.pvalues(self.exact)
        if not self.exact:
            rest = tails.total - tails.counts
            low = tails.factors * np.nan_to_num(betaincinv(tails.counts, rest + 1, tail)) * (tails.counts > 0)
            high = np.maximum(
                tails.factors * np.nan_to_num(betaincinv(tails.counts + 1, rest, 1 - tail), nan=1), high
            )
        method = "exact" if self.exact else "clopper-pearson"
        return [
            Interval(min(float(a), 1), min(float(b), 1), level, method, "confidence", (0, 0))
            for a, b in zip(low, high, strict=True)
        ]

    def pvalue_interval(self, level: float = 0.95) -> Interval:
        """Where the p-value would lie with endless resamples. For an exact test it has no width."""
        return stack(self._pvalue_intervals(level), self._labels if self._is_vector else None)

    def summary(self) -> "pd.DataFrame":
        """The statistic and p-value of each component, with the p-value's 95% Monte Carlo interval."""
        import pandas as pd

        low, high = np.array([tuple(interval) for interval in self._pvalue_intervals(0.95)]).T
        columns = {
            "statistic": self._observed,
            "pvalue": self._tails.pvalues(self.exact),
            "pvalue_low": low,
            "pvalue_high": high,
        }
        if self.adjusted:
            columns["unadjusted"] = self._unadjusted.pvalues(self.exact)
        table = pd.DataFrame(columns, index=list(self._labels))
        return table.assign(alternative=self.alternative, method=self.method, exact=self.exact)

    def plot(self) -> "Figure":
        """The null distribution, with the observed value."""
        from bayesresample.display.distributions import null_figure

        return null_figure(
            self._null_values.T, self.null_probabilities, self.summary(), f"{self.heading}. Null: {self.null}"
        )

    @property
    def is_uninformative(self) -> bool:
        """Whether a statistic is the same on every resample, so that its p-value says nothing."""
        return bool(self._constant)

    def _headline(self) -> list[str]:
        count = f"{len(self._null_values):,}"
        how = (
            f"Exact, over all {count} arrangements" if self.exact else f"{count} resamples, seed {self.seed}"
        )
        return [self.heading, f"Null: {self.null}", how + "; p-values adjusted by max-T" * self.adjusted]


class Null(NamedTuple):
    """A statistic on the data, (component,), and under the null, (replicate, component)."""

    method: str
    observed: np.ndarray
    values: np.ndarray


def conclude(
    estimator: Estimator,
    nulls: Sequence[Null],
    alternative: str,
    adjust: str | None,
    notes: Sequence[str],
    **about: Any,
) -> TestResult:
    """Of several ways to simulate the null, the one that gives the larger p-value counts."""
    if alternative == "two-sided":
        is_distance, told = probes.distance_doubt(estimator, nulls[0].values)
        alternative = "greater" if is_distance or estimator.statistic.distance else alternative
        notes = [*notes, told] if told else notes
    if any(np.isnan(null.observed).any() for null in nulls):
        raise InputError("The statistic is undefined on the data themselves. Check that the values vary.")
    notes = [*estimator.design.notes, *notes, *reliability.failure_doubts(nulls[0].values, "resamples")]
    about |= {"alternative": alternative, "notes": notes}
    result = max(
        (_tested(estimator, null, adjust, about) for null in nulls), key=lambda own: np.min(own.pvalue)
    )
    if result._constant:
        doubt = f"The {result._constant[0]} is the same on every resample, so the test can show nothing."
        notes.append(warn(doubt, DegenerateWarning))
    return result


def _tested(estimator: Estimator, null: Null, adjust: str | None, about: dict[str, Any]) -> TestResult:
    failed = np.isnan(null.values).any(axis=1)
    values = null.values[~failed] if failed.any() else null.values
    tolerance = tie_tolerance(estimator.design, null.observed, values)
    tails = unadjusted = count_tails(null.observed, values, tolerance, about["alternative"])
    if adjust and len(null.observed) > 1:
        tails = max_t(null.observed, values, tolerance, about["alternative"], unadjusted)
    return TestResult(
        _observed=null.observed,
        _null_values=values,
        _tails=tails,
        _unadjusted=unadjusted,
        _labels=estimator.labels,
        _is_vector=estimator.is_vector,
        _constant=list(compress(estimator.labels, values.max(axis=0) <= values.min(axis=0) + tolerance)),
        method=null.method,
        contrast=estimator.direction,
        n_failed=int(failed.sum()),
        **about,
    )
