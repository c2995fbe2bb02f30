"""Means and effects under each way of drawing a regression's coefficients."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesresample.core.derived import Derived
from bayesresample.core.design import Pool
from bayesresample.core.parallel import Runner, spans
from bayesresample.errors import InputError
from bayesresample.models.coefficients import Coefficients, RegressionRun
from bayesresample.models.effects.large import MOST_EXACT, Means, RowShifts, means_near
from bayesresample.models.effects.question import Question
from bayesresample.models.effects.rows import ChangedRows
from bayesresample.models.families import Family
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.statistics.base import Statistic

# With so many units in each group, what `RowShifts` leaves out is about half a percent of a variance.
_MANY_UNITS = 200
_DRAWS_PER_BLOCK = 500


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Averages(Statistic):
    """The answer to a question, from a fit and from the rows that it was fitted to."""

    coefficients: Coefficients
    rows: ChangedRows
    means: Means  # over the rows as they are
    resamples_rows: bool
    shifts: RowShifts | None = None  # on large data, what resampling the rows adds to those means

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> np.ndarray:
        fits, to_terms = self.coefficients.reduce(draw, columns), self.coefficients.glm.to_terms
        directions = None
        if fits.directions.any():
            lengths = np.linalg.norm(fits.directions, axis=1, keepdims=True) * math.sqrt(len(to_terms))
            directions = fits.directions / np.maximum(lengths, 1e-300) @ to_terms.T
        return self.of_fits(fits.coefficients @ to_terms.T, draw, directions)

    def of_fits(
        self, coefficients: np.ndarray, draw: Draw, directions: np.ndarray | None = None
    ) -> np.ndarray:
        """``directions`` are those in which separated fits run off to infinity."""
        if directions is not None or (self.resamples_rows and self.shifts is None):
            means = self.rows.means(coefficients, draw.weights if self.resamples_rows else None, directions)
        else:
            means = self.means(coefficients) + (0 if self.shifts is None else self.shifts.under(draw.weights))
        return self.rows.question.answer(means)

    def leave_one_out(self, pool: Pool, columns: tuple[int, ...]) -> np.ndarray | None:
        if self.resamples_rows and self.shifts is None:
            return None
        if (fits := self.coefficients.leave_one_out(pool, columns)) is None:
            return None
        means = self.means(fits.coefficients @ self.coefficients.glm.to_terms.T)
        shifts = 0 if self.shifts is None else self.shifts.without_each(Draw.whole(pool).chosen[0])
        return self.rows.question.answer(means + shifts)


def _estimate(rows: ChangedRows) -> np.ndarray:
    glm = rows.model.glm
    return glm.to_terms @ glm.estimate.coefficients[0]


def check_positive(rows: ChangedRows) -> None:
    """A Gaussian model's means may have either sign."""
    if rows.model.family.is_linear and not rows.question.is_linear:
        least = np.tensordot(np.append(_estimate(rows), 1), np.add(*rows.mean_rows), 1).min()
        if least <= 0:
            raise InputError(f'A ratio needs positive means, but one is {least:.3g}. Use scale="difference".')


def linear_rule(rows: ChangedRows, resamples_rows: bool, n_components: int) -> Derived | None:
    """Where the answer is a fixed weighted sum of the coefficients, with the intervals of such a sum."""
    question = rows.question
    if not (rows.model.family.is_linear and question.is_linear):
        return None
    # Apart, so that a large average row cannot swamp a small change.
    *matrix, constant = np.add(*map(question.answer, rows.mean_rows))
    if constant.any():
        return None
    if resamples_rows:
        estimate, plain = _estimate(rows), replace(question, interaction=False)
        of_groups = np.append(estimate, 1) @ np.add(*map(plain.answer, rows.mean_rows))
        of_own_group = of_groups.reshape(question.n_groups, -1)[rows.group]
        if not np.allclose(plain.answer(rows.each(estimate)), of_own_group, rtol=1e-6, atol=0):
            return None
    rule = np.pad(np.transpose(matrix), [(0, 0), (0, n_components - len(matrix))])
    return Derived(question.name, question.labels, rule)


def averages_estimator(
    base: Estimator, rows: ChangedRows, resamples_rows: bool, replicates: np.ndarray | None
) -> Estimator:
    """In place of one of the coefficients. A jackknife has no ``replicates`` of them."""
    coefficients, question, estimate = base.resampled.statistic, rows.question, _estimate(rows)
    assert isinstance(coefficients, Coefficients)
    shifts = None
    if resamples_rows and (base.proxy or _is_large(rows, replicates)):
        n_units = base.resampled.design.pools[0].n_units
        shifts = RowShifts.of(rows, estimate, coefficients.unit_of_row, n_units)
    limits, interval = _limits_and_interval(rows.model.family, question)
    statistic = Averages(
        name=question.name,
        components=question.labels,
        is_ratio=not question.is_linear,
        limits=limits,
        interval=interval,
        cost=coefficients.cost + len(question.settings),
        coefficients=coefficients,
        rows=rows,
        means=means_near(rows, estimate, estimate[None] if replicates is None else replicates),
        resamples_rows=resamples_rows,
        shifts=shifts,
    )
    return replace(base, statistic=statistic, proxy=base.proxy and replace(base.proxy, statistic=statistic))


def _limits_and_interval(family: Family, question: Question) -> tuple[tuple[float, float], str]:
    """Effects have the default interval of the coefficients. Risks far from a half cover better by BCa."""
    if not question.is_linear:
        return (0, math.inf), "bc"
    if family.is_linear or question.scale is not None:
        return (-math.inf, math.inf), "percentile" if family.is_linear else "bc"
    return (0, 1 if family.has_trials else math.inf), "bca"


def _is_large(rows: ChangedRows, replicates: np.ndarray | None) -> bool:
    pool, question = rows.model.glm.pool, rows.question
    if pool.n_units * question.n_groups * (len(question.settings) + 1) > MOST_STORED:
        return False
    if replicates is None:  # One row moves a jackknife's means so little that the groups may be small.
        return pool.offsets is None and rows.size * pool.n_units > MOST_EXACT
    if rows.size * len(replicates) <= MOST_EXACT:
        return False
    cells = np.unique(rows.group * pool.n_units + pool.unit_of_row[rows.rows])
    return np.bincount(cells // pool.n_units).min() >= _MANY_UNITS


def averaged_run(
    run: RegressionRun, rows: ChangedRows, resamples_rows: bool, coefficients: np.ndarray
) -> RegressionRun:
    """The same resamples, for the means. Their ``coefficients`` save fitting again, if all are there."""
    estimator, plan = averages_estimator(run.estimator, rows, resamples_rows, coefficients), run.plan
    statistic = estimator.statistic
    assert isinstance(statistic, Averages)

    def of_block(block: slice) -> np.ndarray:
        return statistic.of_fits(coefficients[block], plan.draws(block, False)[0])

    if len(coefficients) < plan.total or np.isinf(coefficients).any():
        known = None
    elif resamples_rows:
        known = estimator.resampled.run(of_block, plan, run.runner, "Averaging", gathered=False)
    else:
        known = answers(rows, statistic.means, coefficients, run.runner)
    return replace(run, estimator=estimator, known=known)


def answers(rows: ChangedRows, means: Means, draws: np.ndarray, runner: Runner) -> np.ndarray:
    """Shaped (draw, label), over the rows as they are."""
    if len(draws) * len(rows.question.labels) > MOST_STORED:
        raise InputError(f"Draws times means is past the limit of {MOST_STORED:,}. Ask for fewer at a time.")
    blocks = spans(len(draws), _DRAWS_PER_BLOCK)
    return runner.run(
        lambda block: rows.question.answer(means(draws[block])), blocks, compiled=True, task="Averaging"
    )
