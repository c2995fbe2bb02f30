"""A regression as a statistic of the resampling engine, and the schemes that make its outcome anew."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesresample.core.derived import Derived
from bayesresample.core.design import Pool
from bayesresample.models.glm import Fits, Glm
from bayesresample.models.glm_kernels import MODEL_ERRORS, NO_ERRORS, SANDWICH
from bayesresample.models.model import Model
from bayesresample.models.rebalancing import Balancer, log_odds_shift, success_class
from bayesresample.resampling.bootstrap.replicates import BootstrapRun
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.units import draw_with_replacement
from bayesresample.resampling.schemes.values import MadeValues, Wild, stratum_means
from bayesresample.resampling.statistics.base import Statistic
from bayesresample.resampling.statistics.sum_kernels import perturb


def rebalanced(glm: Glm, balancer: Balancer | None, counts: np.ndarray) -> dict[str, Any]:
    """The weights and shifts with which `Glm.fit` rebalances each replicate, and corrects for it."""
    if balancer is None:
        return {}
    by_row = counts[:, glm.pool.unit_of_row]
    new, rates = balancer.apply(by_row)
    weights = glm.weights * new / np.where(by_row > 0, by_row, 1)
    if not (balancer.on_outcome and balancer.correct):
        return {"weights": weights}
    if glm.family.has_trials and (success := success_class(balancer, glm.y)) is not None:
        return {"weights": weights, "shifts": log_odds_shift(rates, success)}
    return {"weights": weights / balancer.rate_of_rows(rates)}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Coefficients(Statistic):
    """Linear functions of a fit, by default its coefficients, and then any function of those."""

    glm: Glm
    matrix: np.ndarray  # from the orthogonal basis
    function: Callable[[np.ndarray], np.ndarray] | None = None
    balancer: Balancer | None = None

    def default_interval(self, component: int) -> tuple[bool, str]:
        """Least squares is studentized where it averages the outcomes, and is otherwise like a slope."""
        if self.function is not None or not self.glm.family.is_linear:
            return False, "bc"
        return (True, "bc") if self._are_averages[component] else (False, "percentile")

    @cached_property
    def _are_averages(self) -> np.ndarray:
        return self.glm.are_averages(self.matrix)

    @property
    def has_error_formula(self) -> bool:
        return self.function is None

    @property
    def unit_of_row(self) -> np.ndarray:
        """For each of the model's rows, its place among the weights of a draw."""
        return self.glm.pool.unit_of_row

    @classmethod
    def of(cls, model: Model, balancer: Balancer | None) -> "Coefficients":
        glm, p = model.glm, len(model.terms)
        cost = glm.cost + 100 * bool(balancer)
        whole = cls(name=model.title, linear=True, cost=cost, glm=glm, matrix=glm.to_terms, balancer=balancer)
        return whole.derived(Derived(model.title, model.terms, np.eye(p)))

    def derived(self, derived: Derived) -> "Coefficients":
        """Functions of these coefficients, from the same fits."""
        named = replace(self, name=derived.name, components=derived.components)
        if callable(derived.rule):
            return replace(named, function=derived.rule)
        return replace(named, matrix=derived.rule @ self.matrix)

    def reduce(self, draw: Draw, columns: tuple[int, ...], errors: int = NO_ERRORS) -> Fits:
        counts = draw.weights
        return self.glm.fit(
            counts,
            y=draw.pool.columns[0],
            errors=(errors, self.matrix) if errors else None,
            **rebalanced(self.glm, self.balancer, counts),
        )

    def finish(self, reductions: Sequence[Fits]) -> np.ndarray:
        values = reductions[0].values(self.matrix)
        return values if self.function is None else self.function(values)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> Fits | None:
        glm = self.glm
        if (
            not glm.family.is_linear
            or pool.offsets is not None
            or self.balancer
            or (self.function and pool.n_rows > 20_000)
        ):
            return None
        coefficients = glm.estimate.coefficients - glm.pulls * glm.left_out_residuals[:, None]
        return Fits(coefficients, np.zeros((0, 0)), np.zeros(0))


def derived_estimator(base: Estimator, derived: Derived) -> Estimator:
    assert isinstance(base.statistic, Coefficients)
    proxy = base.proxy and derived_estimator(base.proxy, derived)
    return replace(base, statistic=base.statistic.derived(derived), proxy=proxy)


@dataclass(frozen=True, eq=False)
class RegressionRun(BootstrapRun):
    known: np.ndarray | None = None  # replicates that follow from those of another run

    def _with_formula_errors(self, draws: Sequence[Draw]) -> np.ndarray:
        statistic = self.estimator.statistic
        assert isinstance(statistic, Coefficients)
        # Where the scheme takes the model's errors at their word, so does the studentizing.
        trusts_model = isinstance(self.plan, NewResiduals | NewOutcomes)
        fits = statistic.reduce(draws[0], (0,), MODEL_ERRORS if trusts_model else SANDWICH)
        return np.hstack([fits.values(statistic.matrix), fits.errors])

    @cached_property
    def all_replicates(self) -> np.ndarray:
        return super().all_replicates if self.known is None else self.known


def _spread(glm: Glm) -> np.ndarray:
    """Each row's SD, over that of a row of unit weight."""
    return np.where(glm.weights > 0, glm.weights, 1) ** -0.5


class NewResiduals(MadeValues):
    """Residuals over sqrt(1 - leverage), centred, and drawn with replacement within strata."""

    def __init__(self, model: Model, total: int, seed: int) -> None:
        super().__init__(model.design, total, seed)
        glm = self.glm = model.glm
        # A row with no weight, or that fits itself, has no residual to give, unless its stratum has no other.
        usable = (glm.weights > 0) & ~np.isnan(glm.left_out_residuals)
        usable |= stratum_means(glm.pool, usable) == 0
        residuals = glm.modified_residuals[usable]
        pool = Pool((residuals,), None, np.append(0, np.cumsum(usable))[glm.pool.strata])
        centred = residuals - stratum_means(pool, residuals)
        if model.design.stratum is not None:
            # Centring a small stratum would take much of its spread with it.
            before, after = (stratum_means(pool, own**2) for own in (residuals, centred))
            centred *= np.sqrt(np.divide(before, after, out=np.ones_like(after), where=after > 0))
            self.rescaled = True
        self.pool = pool.with_columns(centred)
        self.spread = _spread(glm)

    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        drawn = draw_with_replacement(
            self.key(groups, block), block, self.pool, self.glm.pool.strata, gathered=True
        )
        outcomes = self.pool.columns[0].take(drawn.chosen, mode="clip")
        perturb(self.glm.mean, self.spread, outcomes, outcomes)
        return [[outcomes]]


def new_signs(model: Model, total: int, seed: int, multipliers: str | None) -> Wild:
    glm = model.glm
    residuals = glm.y - glm.mean if model.design.clustered else _spread(glm) * glm.modified_residuals
    return Wild(model.design, total, seed, multipliers, [[(glm.mean, residuals)]])


class NewOutcomes(MadeValues):
    """The parametric bootstrap."""

    def __init__(self, model: Model, total: int, seed: int) -> None:
        super().__init__(model.design, total, seed)
        self.glm = model.glm

    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        glm, rng = self.glm, self.generator(groups, block)
        means = np.broadcast_to(glm.mean, (block.stop - block.start, len(glm.y)))
        return [[glm.family.simulate(means, glm.weights, np.sqrt(glm.dispersion), rng)]]
