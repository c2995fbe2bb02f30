"""Bootstrap schemes that make new values: smoothed, wild and parametric."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesresample.core import random_kernels
from bayesresample.core.checks import check_choice
from bayesresample.core.design import Design, Pool
from bayesresample.core.seeds import Purpose, child_generator, child_key
from bayesresample.errors import InputError
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.schemes.units import draw_with_replacement
from bayesresample.resampling.statistics.sum_kernels import add_multiple, perturb

_ROOT_5 = 5**0.5
# Values with mean 0 and variance 1, and the chance of coming before each.
MULTIPLIERS = {
    "rademacher": ([-1.0, 1.0], [0, 1 / 2]),
    "webb": ([sign * (k / 2) ** 0.5 for sign in (-1, 1) for k in (1, 2, 3)], [k / 6 for k in range(6)]),
    "mammen": ([(1 - _ROOT_5) / 2, (1 + _ROOT_5) / 2], [0, (5 + _ROOT_5) / 10]),
}
# With fewer units than this, two-valued multipliers give too few different replicates.
_WEBB_BELOW = 13
# For each group and column: the fitted values and the residuals.
Fitted = Sequence[Sequence[tuple[np.ndarray, np.ndarray]]]


def stratum_means(pool: Pool, column: np.ndarray) -> np.ndarray:
    """For each row, the mean of its stratum."""
    bounds = pool.strata if pool.offsets is None else pool.offsets[pool.strata]
    sizes = np.diff(bounds)
    stratum = np.repeat(np.arange(len(sizes)), sizes)
    return (np.bincount(stratum, column, len(sizes)) / np.maximum(sizes, 1))[stratum]


class MadeValues(Plan):
    fixed_blocks = True

    def __init__(self, design: Design, total: int, seed: int) -> None:
        if not design.is_numeric:
            raise InputError("This scheme makes new numbers. Name numeric columns with value=.")
        if design.weights is not None or design.frequency is not None:
            raise InputError(
                "This scheme makes new values, which have no weights= or frequency=. Use the default."
            )
        super().__init__(design, total)
        self.seed = seed

    @abstractmethod
    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        """New columns, shaped (replicate, row), for each group of one independent block of groups."""

    def key(self, groups: list[int], block: slice, noise: bool = False) -> np.uint64:
        return child_key(self.seed, Purpose.WEIGHTS_OR_VALUES, groups[0], block.start, int(noise))

    def generator(self, groups: list[int], block: slice) -> np.random.Generator:
        return child_generator(self.seed, Purpose.WEIGHTS_OR_VALUES, groups[0], block.start)

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        made = [columns for groups in self.design.blocks for columns in self.make(groups, block)]
        return [
            Draw.whole(pool.with_columns(*own)) for pool, own in zip(self.design.pools, made, strict=True)
        ]


class Smoothed(MadeValues):
    """Resampled rows plus normal noise, shrunk to keep the means and covariances (Silverman and Young, 1987).

    The noise is ``bandwidth`` times as spread as the data, by default by Silverman's rule for densities.
    """

    def __init__(self, design: Design, total: int, seed: int, bandwidth: float | None) -> None:
        super().__init__(design, total, seed)
        if design.clustered:
            raise InputError(
                'The smoothed bootstrap adds independent noise to rows. For clusters use "ordinary".'
            )
        if bandwidth is not None and not (isinstance(bandwidth, int | float) and 0 <= bandwidth < np.inf):
            raise InputError(f"bandwidth={bandwidth!r} must be a number from 0 up, in SDs of the data.")
        self.parts = {}
        for groups in design.blocks:
            pools = [design.pools[group] for group in groups]
            means = np.array([stratum_means(pool, column) for pool in pools for column in pool.columns])
            deviations = np.array([column for pool in pools for column in pool.columns]) - means
            width = 0.9 * deviations.shape[1] ** -0.2 if bandwidth is None else bandwidth
            # The triangular factor is a square root of the covariance, even of a singular one.
            root = np.transpose(np.linalg.qr(deviations.T, mode="r")) / np.sqrt(deviations.shape[1])
            shrink = 1 / np.hypot(1, width)
            self.parts[groups[0]] = means + shrink * deviations, shrink * width * root

    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        shrunk, root = self.parts[groups[0]]
        pool = self.design.pools[groups[0]]
        rows = draw_with_replacement(self.key(groups, block), block, pool, pool.strata, gathered=True).chosen
        values, noise = shrunk.take(rows, axis=1, mode="clip"), np.empty(rows.size)
        key = self.key(groups, block, noise=True)
        for source, loadings in enumerate(root.T):
            random_kernels.draw_normals(key, source * rows.size, noise)
            for column, loading in zip(values, loadings, strict=True):
                add_multiple(column.reshape(-1), True, loading, noise)
        return [list(columns) for columns in np.split(values, len(groups))]


def fitted_to(design: Design, line: bool) -> Fitted:
    """Each column's mean within its stratum or, with ``line``, the second column's line on the first."""
    fitted = []
    for pool in design.pools:
        fits = [stratum_means(pool, column) for column in pool.columns]
        if line:
            x, y = (column - column.mean() for column in pool.columns)
            fits = [pool.columns[0], pool.columns[1].mean() + x * (x @ y) / (x @ x)]
        fitted.append([(fit, column - fit) for fit, column in zip(fits, pool.columns, strict=True)])
    return fitted


class Wild(MadeValues):
    """Fitted values plus residuals times one random multiplier per unit (Wu, 1986)."""

    def __init__(
        self, design: Design, total: int, seed: int, multipliers: str | None, fitted: Fitted
    ) -> None:
        super().__init__(design, total, seed)
        if multipliers is None:
            multipliers = (
                "webb" if min(pool.n_units for pool in design.layouts) < _WEBB_BELOW else "rademacher"
            )
        values, chances = MULTIPLIERS[check_choice("multipliers", multipliers, MULTIPLIERS)]
        self.values, self.cuts = np.array(values), np.multiply(chances, 2**32).astype(np.uint32)
        self.fitted = fitted

    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        multipliers = np.empty((block.stop - block.start, self.design.pools[groups[0]].n_units))
        words = random_kernels.word_buffer()
        random_kernels.draw_among(
            self.key(groups, block), self.values, self.cuts, words, multipliers.reshape(-1)
        )
        made: list[Sequence[np.ndarray]] = []
        for group in groups:
            pool = self.design.pools[group]
            by_row = multipliers if pool.offsets is None else multipliers.take(pool.unit_of_row, axis=1)
            columns = [np.empty_like(by_row) for _ in pool.columns]
            for column, (fit, residuals) in zip(columns, self.fitted[group], strict=True):
                perturb(fit, residuals, by_row, column)
            made.append(columns)
        return made


class Parametric(MadeValues):
    """Samples from a SciPy family that is fitted to each group, a fixed distribution, or a simulator."""

    def __init__(self, design: Design, total: int, seed: int, distribution: Any) -> None:
        super().__init__(design, total, seed)
        if design.crossed or not design.is_plain:
            raise InputError(
                "The parametric bootstrap draws independent rows, so it cannot honour clusters, strata or "
                'matched groups. Use scheme="ordinary" or "wild".'
            )
        given = distribution if isinstance(distribution, list | tuple) else [distribution] * design.n_groups
        if len(given) != design.n_groups:
            raise InputError(
                f"distribution= lists {len(given)} models for {design.n_groups} groups. Give one each."
            )
        self.thread_safe = all(hasattr(model, "rvs") or hasattr(model, "sample") for model in given)
        self.samplers = [_sampler(model, pool) for model, pool in zip(given, design.pools, strict=True)]

    def make(self, groups: list[int], block: slice) -> list[Sequence[np.ndarray]]:
        pool, count = self.design.pools[groups[0]], block.stop - block.start
        values = np.asarray(self.samplers[groups[0]](count, self.generator(groups, block)), dtype=float)
        if values.size != count * pool.n_rows * len(pool.columns):
            raise InputError(
                f"distribution= must give {len(pool.columns)} column(s) of {pool.n_rows} values, like the "
                "data."
            )
        return [list(np.ascontiguousarray(np.moveaxis(values.reshape(count, pool.n_rows, -1), 2, 0)))]


def _sampler(model: Any, pool: Pool) -> Callable[[int, np.random.Generator], Any]:
    """A function that draws values shaped (replicate, row) or (replicate, row, column)."""
    if hasattr(model, "rvs") and callable(model):
        model = _fitted(model, pool)
    if hasattr(model, "rvs"):
        return lambda count, rng: model.rvs(size=(count, pool.n_rows), random_state=rng)
    if hasattr(model, "sample"):
        return lambda count, rng: model.sample((count, pool.n_rows), rng=rng)
    if not callable(model) or "rng" not in inspect.signature(model).parameters:
        raise InputError(
            'scheme="parametric" needs distribution=: a SciPy family such as scipy.stats.gamma, a frozen '
            "distribution, or a function (sample, rng) that returns a new sample."
        )
    return lambda count, rng: [
        np.transpose(model(*map(np.copy, pool.columns), rng=rng)) for _ in range(count)
    ]


def _fitted(family: Any, pool: Pool) -> Any:
    """By maximum likelihood. A family with bounds, such as the gamma or the beta, keeps them."""
    values = np.column_stack(pool.columns).astype(float)
    name = getattr(family, "name", "this family")
    if name == "poisson" and (values >= 0).all() and values.shape[1] == 1:
        return family(values.mean())
    if not hasattr(family, "fit") or hasattr(family, "a") != (values.shape[1] == 1):
        raise InputError(f"SciPy cannot fit {name} to these columns. Pass it frozen, with its parameters.")
    if values.shape[1] > 1:
        return family(*family.fit(values))
    # The uniform's bounds are its only parameters. Any other family's would be fitted far outside the data.
    n_bounds = 0 if name == "uniform" else np.isfinite([family.a, family.b]).sum()
    if n_bounds and not family.a <= values.min() <= values.max() <= family.b:
        raise InputError(
            f"{name} lies from {family.a:g} to {family.b:g}, and the data do not. Change their units, or "
            "pass it frozen, with its parameters."
        )
    try:
        return family(*family.fit(values[:, 0], **dict([("floc", 0), ("fscale", 1)][:n_bounds])))
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"{name} could not be fitted ({error}). Choose a family that covers the data."
        ) from None
