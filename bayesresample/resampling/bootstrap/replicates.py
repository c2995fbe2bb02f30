"""What intervals need beyond the replicates. Each part is computed when it is first asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesresample.core.parallel import Runner
from bayesresample.core.seeds import Purpose
from bayesresample.errors import InputError
from bayesresample.resampling.bootstrap.default_interval import default_method
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.jackknife.leaving_out import Skew, skew, small_sample_terms
from bayesresample.resampling.schemes.counts import usual_plan
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import Blocks, Ordinary
from bayesresample.resampling.standard_errors import nested_errors, with_formula_errors
from bayesresample.resampling.ties import tie_tolerance


@dataclass(frozen=True, eq=False)
class BootstrapRun:
    """One bootstrap run. Any part of it can be made again from the seed, so no resample is kept."""

    estimator: Estimator
    plan: Plan
    seed: int
    runner: Runner
    variance: Estimator | None = None  # the user's own
    n_inner: int = 50

    @property
    def error_source(self) -> str:
        if self.variance is not None:
            return "given variance"
        return "formula" if self.estimator.resampled.statistic.has_error_formula else "nested bootstrap"

    @cached_property
    def default_methods(self) -> list[str]:
        components = range(len(self.estimator.labels))
        return [default_method(self.estimator, self.plan, k, self.variance is not None) for k in components]

    @cached_property
    def _inner(self) -> Ordinary:
        return Ordinary(self.plan.design, 0, self.seed, Purpose.INNER_RESAMPLES)

    def _with_formula_errors(self, draws: Sequence[Draw]) -> np.ndarray:
        return with_formula_errors(self.estimator.resampled, draws)

    def _with_errors(self, draws: Sequence[Draw], first: int) -> np.ndarray:
        if self.error_source == "formula":
            return self._with_formula_errors(draws)
        if self.variance is None:
            errors = nested_errors(self.estimator.resampled, draws, first, self._inner, self.n_inner)
        else:
            with np.errstate(invalid="ignore"):
                errors = np.sqrt(variance_of_contrast(self.estimator, self.variance, draws))
        return np.hstack([self.estimator.resampled.evaluate(draws), errors])

    @cached_property
    def _studentized_run(self) -> list[np.ndarray]:
        gathered = self.error_source != "formula"
        if self.error_source == "nested bootstrap" and not self.plan.resamples_units:
            raise InputError("To studentize under this scheme, pass variance= to bootstrap.")
        driver, plan = self.variance or self.estimator.resampled, self.plan.for_pivots
        both = driver.run(
            lambda block: self._with_errors(plan.draws(block, gathered), block.start),
            plan,
            self.runner,
            "Resampling",
            gathered=gathered,
        )
        return [both[:, : both.shape[1] // 2], both[:, both.shape[1] // 2 :]]

    @cached_property
    def all_replicates(self) -> np.ndarray:
        # Where it can, one pass gives their standard errors too.
        if "studentized" in self.default_methods and not self.plan.rescaled:
            return self._studentized_run[0]
        return self.estimator.resampled.replicate(self.plan, self.runner)

    @cached_property
    def _defined(self) -> np.ndarray | slice:
        failed = np.isnan(self.all_replicates)
        return ~failed.any(axis=1) if failed.any() else slice(None)

    @cached_property
    def replicates(self) -> np.ndarray:
        """Shaped (replicate, component), less those on which the statistic failed."""
        return self.all_replicates[self._defined]

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.sort(self.replicates.T.copy())

    @cached_property
    def errors(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The standard error of the estimate; and the replicates to studentize, with theirs."""
        if self.error_source == "nested bootstrap" and self.plan.design.frequency is not None:
            # Resampling within a resample needs its units one by one.
            design = self.estimator.design.expanded()
            plain = replace(self.estimator, design=design, proxy=None)
            return replace(self, estimator=plain, plan=usual_plan(design, self.plan.total, self.seed)).errors
        # The estimate's own error scales the whole interval, so a nested one gets many more resamples.
        careful = replace(self, n_inner=max(self.n_inner, 2000))
        own = careful._with_errors(self.estimator.resampled.whole, -1)[0, len(self.estimator.labels) :]
        values, errors = self._studentized_run
        defined = ~np.isnan(values).any(axis=1)
        return (own, values, errors) if defined.all() else (own, values[defined], errors[defined])

    @cached_property
    def tolerance(self) -> np.ndarray:
        return tie_tolerance(self.estimator.design, self.estimator.estimate, self.replicates)

    @cached_property
    def shares(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of replicates that are clearly below, and clearly above, the estimate."""
        deviations = self.replicates - self.estimator.estimate
        below, above = (
            np.array([np.count_nonzero(column) for column in side.T]) / len(side)
            for side in (deviations < -self.tolerance, deviations > self.tolerance)
        )
        return below, above

    @cached_property
    def skew(self) -> Skew:
        found = self._plain_skew()
        return replace(found, inflation=np.ones_like(found.df)) if self.plan.rescaled else found

    def _plain_skew(self) -> Skew:
        if self.plan.resamples_units:
            return skew(self.estimator.resampled, self.seed, self.runner, self.tolerance)
        sizes = self.estimator.design.stratum_sizes
        if isinstance(self.plan, Blocks):
            sizes = np.maximum(sizes / self.plan.lengths, 2)
        shares = np.outer(1 / sizes, np.ones(len(self.estimator.labels)))
        return Skew(np.zeros(shares.shape[1]), *small_sample_terms(sizes, shares))


def variance_of_contrast(estimator: Estimator, variance: Estimator, draws: Sequence[Draw]) -> np.ndarray:
    """The user's variance. One that is given for a single group is added up over independent groups."""
    each = variance.evaluate(draws)
    if variance.statistic.n_groups != 1 or estimator.design.n_groups == 1 or estimator.contrast is None:
        return each
    each = each.reshape(len(each), len(variance.column_sets), estimator.design.n_groups, -1)
    return (each[:, :, :1] + each[:, :, 1:]).reshape(len(each), -1)
