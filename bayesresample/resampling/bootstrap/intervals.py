"""Which interval methods suit a bootstrap run, and the interval itself."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.design import is_binary
from bayesresample.core.intervals import Interval, Limit, interval_from, quantile_and_error
from bayesresample.core.scores import normal_score
from bayesresample.errors import InputError
from bayesresample.resampling.bootstrap import classical_intervals, interval_limits
from bayesresample.resampling.bootstrap.default_interval import on_log_scale, unstudentized_method
from bayesresample.resampling.bootstrap.replicates import BootstrapRun
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.units import Blocks
from bayesresample.resampling.schemes.values import MadeValues, Parametric, Wild

METHODS = ("normal", "basic", "percentile", "bc", "bca", "studentized")
_READ_OFF_REPLICATES = ("percentile", "bc", "bca")


def _refusal(method: str, run: BootstrapRun) -> str | None:
    """Why a method is invalid for the run's scheme, if it is."""
    plan = run.plan
    if isinstance(plan, Blocks):
        if method == "bca" or method in classical_intervals.METHODS:
            return "it treats rows as independent, and block schemes are for rows that are not"
        if method == "studentized" and run.variance is None:
            return "it needs variance=, a variance that allows for the dependence"
    if isinstance(plan, MadeValues):
        if method == "bca":
            return "its acceleration describes resampled rows, and this scheme makes new values"
        if method == "studentized" and run.error_source == "nested bootstrap":
            return "it needs variance= for this statistic"
    return None


@dataclass(frozen=True)
class IntervalMaker:
    """One interval of one component. ``doubt`` is told whatever the user should know about it."""

    run: BootstrapRun
    component: int
    level: float
    alternative: str
    doubt: Callable[[str], None]

    @property
    def _estimate(self) -> float:
        return float(self.run.estimator.estimate[self.component])

    def interval(self, method: str, expand: bool | None) -> Interval:
        check_choice("method", method, ("auto", *METHODS, *classical_intervals.METHODS))
        if method == "auto":
            return self._automatic(expand is not False)
        if reason := _refusal(method, self.run):
            valid = [other for other in METHODS if not _refusal(other, self.run)]
            raise InputError(f"method={method!r} is not valid here: {reason}. Choose from {listing(valid)}.")
        if expand and method not in _READ_OFF_REPLICATES:
            raise InputError(f"expand=True is for {listing(_READ_OFF_REPLICATES)}, not {method!r}.")
        interval = self._named(method, bool(expand))
        if method == "studentized" and self._is_unbounded(interval):
            self.doubt("Resamples with a standard error of zero leave the studentized interval unbounded.")
        return interval

    def _automatic(self, expand: bool) -> Interval:
        run = self.run
        if (method := run.default_methods[self.component]) == "studentized":
            interval = self._named(method, False)
            if not self._is_unbounded(interval):
                return self._within_possible_range(interval)
            method = unstudentized_method(run.estimator, run.plan, self.component)
        return self._named(method, expand and method in _READ_OFF_REPLICATES)

    def _is_unbounded(self, interval: Interval) -> bool:
        low_open = interval.low == -math.inf or (interval.detail.startswith("log") and interval.low == 0)
        return (low_open and self.alternative != "less") or (
            interval.high == math.inf and self.alternative != "greater"
        )

    def _within_possible_range(self, interval: Interval) -> Interval:
        estimator = self.run.estimator
        design = estimator.design.source or estimator.design
        if not (estimator.is_mean and (estimator.statistic.scores or all(map(is_binary, design.columns)))):
            return interval
        least = -1.0 if design.n_groups > 1 and estimator.contrast else 0.0
        return replace(interval, low=max(interval.low, least), high=min(interval.high, 1.0))

    def _named(self, method: str, expand: bool) -> Interval:
        replicates = self.run.replicates[:, self.component]
        estimate = self._estimate
        detail = "expanded tails" if expand else ""
        if method in classical_intervals.METHODS:
            limit = classical_intervals.classical_limit(self.run.estimator, self.component, method)
        elif not any(share[self.component] for share in self.run.shares):
            limit = interval_limits.pivotal(np.zeros(1), estimate, 0)
        elif method == "normal":
            limit = interval_limits.normal(replicates, estimate)
        elif method == "basic":
            limit = interval_limits.pivotal(np.sort(replicates - estimate), estimate, 1)
        elif method == "studentized":
            limit, detail = self._studentized()
        else:
            limit = self._percentiles(method, expand)
        return interval_from(limit, self.level, self.alternative, method, detail=detail)

    def _percentiles(self, method: str, expand: bool) -> Limit:
        run, k = self.run, self.component
        ordered = run.ordered[k]
        below, above = run.shares
        # A replicate that ties with the estimate counts as half below it.
        share = None if method == "percentile" else (1 + below[k] - above[k]) / 2
        acceleration = run.skew.acceleration[k] if method == "bca" else 0.0
        if math.isnan(acceleration):
            acceleration = 0.0
            self.doubt(
                "The leave-one-out values are all equal or undefined, so BCa takes the acceleration as 0."
            )
        widening = (run.skew.inflation[k], run.skew.df[k]) if expand else ()

        def limit(probability: float) -> tuple[float, float]:
            z = normal_score(probability, *widening)
            tail, variance = interval_limits.adjusted_tail(z, share, acceleration, len(ordered))
            outermost, next_in = ordered[[0, 1] if tail < 0.5 else [-1, -2]]
            if min(tail, 1 - tail) * (len(ordered) + 1) < 0.999 and outermost != next_in:
                self.doubt(
                    "A limit is the most extreme replicate, so it may be too narrow. Raise n_resamples."
                )
            return quantile_and_error(ordered, tail, variance)

        return limit

    def _resampled_truth(self, replicates: np.ndarray) -> float:
        """The true value in the world that the replicates come from."""
        estimator, plan = self.run.estimator, self.run.plan
        if isinstance(plan, Parametric) and estimator.is_mean:
            return float(replicates.mean())
        if estimator.statistic.scale and not isinstance(plan, Wild):
            # That world's variance divides by n.
            population = [
                Draw(draw.pool, draw.weights, observation=0.0) for draw in estimator.resampled.whole
            ]
            return float(estimator.resampled.evaluate(population)[0, self.component])
        return self._estimate

    def _studentized(self) -> tuple[Limit, str]:
        run, k, estimate = self.run, self.component, self._estimate
        error = float(run.errors[0][k])
        replicates, errors = (part[:, k] for part in run.errors[1:])
        truth = self._resampled_truth(replicates)
        detail = "" if run.error_source == "formula" else run.error_source
        logarithmic = on_log_scale(run.estimator) and estimate > 0
        with np.errstate(all="ignore"):
            deviations = replicates - truth
            pivots = (np.log(replicates / truth) * replicates if logarithmic else deviations) / errors
            # What is left of a zero standard error is rounding. Such a replicate is infinitely far out,
            # unless it has not moved.
            flat = np.flatnonzero(~(errors > 1e-7 * error) | np.isnan(pivots))
            pivots[flat] = np.where(
                np.abs(deviations[flat]) <= run.tolerance[k], 0, deviations[flat] * np.inf
            )
        pivots.sort()
        if not 0 < error < math.inf:
            return interval_limits.pivotal(np.array([-math.inf, math.inf]), estimate, 1), detail
        if logarithmic:
            limit = interval_limits.exponentiated(
                interval_limits.pivotal(pivots, math.log(estimate), error / estimate)
            )
            return limit, ", ".join(filter(None, ("log scale", detail)))
        return interval_limits.pivotal(pivots, estimate, error), detail
