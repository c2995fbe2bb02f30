"""A large regression, resampled through each unit's first-order influence on the coefficients."""

from dataclasses import dataclass, fields, replace

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.models.coefficients import Coefficients
from bayesresample.models.glm import Fits, Glm
from bayesresample.resampling import shortcuts
from bayesresample.resampling.buckets import Buckets, bucket_design
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.counts import bayesian_plan, usual_plan
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.sum_kernels import add_weighted_sums

# A coefficient that rests on fewer units than this, as with very rare events, is too far from linear.
_FEWEST_EFFECTIVE = 40


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _Linear(Coefficients):
    """The estimate plus the weighted sum of the buckets' influences, which add up to zero."""

    influences: np.ndarray  # (term of the basis, bucket)
    bucket_of_unit: np.ndarray

    @property
    def unit_of_row(self) -> np.ndarray:
        return self.bucket_of_unit[self.glm.pool.unit_of_row]

    @property
    def has_error_formula(self) -> bool:
        return False

    def default_interval(self, component: int) -> tuple[bool, str]:
        return False, "percentile"

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> np.ndarray:
        return np.ascontiguousarray(self.influences[None, :, pool.columns[0].astype(np.intp)])

    def _moved(self, shifts: np.ndarray) -> Fits:
        return Fits(self.glm.estimate.coefficients + shifts.T, np.zeros((0, 0)), np.zeros(0))

    def reduce(self, draw: Draw, columns: tuple[int, ...], errors: int = 0) -> Fits:
        shifts = np.zeros((len(self.influences), len(draw)))
        add_weighted_sums(self.prepared(draw.pool, columns), draw.weights, shifts)
        return self._moved(shifts)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> Fits:
        return self._moved(-self.prepared(pool, columns)[0])


def _linear_influences(glm: Glm, buckets: Buckets) -> np.ndarray | None:
    """Shaped (term of the basis, bucket). None if some coefficient rests on too few units."""

    def leverages(rows: slice) -> np.ndarray:
        spread = np.einsum("ij,ij->i", glm.basis[rows] @ glm.inverse_information, glm.basis[rows])
        return (spread * glm.mass[rows] * glm.family.slope(glm.mean[rows]))[None, None]

    influences = glm.inverse_information @ buckets.totals(glm.pool, lambda rows: glm.scores(rows)[None])
    squares = (glm.to_terms @ influences) ** 2
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    if (shares**2).sum(axis=1).max() >= 1 / _FEWEST_EFFECTIVE:
        return None
    # A unit with a term of its own is fitted exactly, so that its influence does not show it.
    return influences if buckets.totals(glm.pool, leverages).max() < 0.5 else None


def for_regression(
    estimator: Estimator, total: int, seed: int, allowed: bool, bayesian: bool = False
) -> tuple[Estimator, Plan]:
    """As `shortcuts.for_bootstrap`, for the coefficients of a regression."""
    design, statistic, make = estimator.design, estimator.statistic, bayesian_plan if bayesian else usual_plan
    assert isinstance(statistic, Coefficients)
    may_pool = allowed and not statistic.balancer
    buckets = shortcuts.worthwhile_buckets(design, total, seed, by_row=True) if may_pool else None
    if not buckets or (influences := _linear_influences(statistic.glm, buckets[0])) is None:
        return estimator, make(design, total, seed)
    traits = {own.name: getattr(statistic, own.name) for own in fields(Coefficients)}
    traits |= {"cost": len(influences), "influences": influences, "bucket_of_unit": buckets[0].of_unit}
    proxy = Estimator(bucket_design(design, buckets)[0], _Linear(**traits), None)
    what = f"{shortcuts.in_buckets(design, proxy.design)}, and each fit was taken to first order"
    return replace(estimator, proxy=proxy), shortcuts.named(make(proxy.design, total, seed), what)
