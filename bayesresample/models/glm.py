"""A generalised linear model of some rows, ready to be refitted under any weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from bayesresample.core.checks import listing
from bayesresample.core.columns import check_magnitude
from bayesresample.core.design import Pool
from bayesresample.core.parallel import spans
from bayesresample.errors import InputError
from bayesresample.models import glm_kernels
from bayesresample.models.families import Family
from bayesresample.models.glm_kernels import MODEL_ERRORS, NO_ERRORS, PADDING, TILE, Columns, Objective, Room
from bayesresample.resampling.draws import Draw

# With fewer columns that are mostly zeros, treating them apart saves too little.
_FEWEST_SPARSE = 16
# Sums over rows are taken this many at a time, so that no more than a few whole columns are ever made.
_CHUNK = 2**16


class Fits(NamedTuple):
    """For each replicate, in the orthogonal basis. Coefficients are NaN where the rank was lost."""

    coefficients: np.ndarray
    directions: np.ndarray  # towards an infinite estimate; zero where it is finite
    errors: np.ndarray  # of the linear functions that were asked for

    def values(self, matrix: np.ndarray) -> np.ndarray:
        """Linear functions of the coefficients: infinite where they change along the direction."""
        values = self.coefficients @ matrix.T
        if len(separated := np.flatnonzero(self.directions.any(axis=1))):
            directions = self.directions[separated]
            slopes = directions @ matrix.T
            least = 1e-5 * np.outer(np.linalg.norm(directions, axis=1), np.linalg.norm(matrix, axis=1))
            values[separated] = np.where(
                np.abs(slopes) > least, np.copysign(np.inf, slopes), values[separated]
            )
        return values


def orthogonal_basis(
    x: np.ndarray, terms: tuple[str, ...], frequency: np.ndarray | None = None, spare: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Columns of mean square one that span ``x``, and the map from their coefficients to its own.

    There must be ``spare`` more rows than columns.
    """
    n, p = x.shape
    if n < p or (n if frequency is None else frequency.sum()) < p + spare:
        raise InputError(f"There are {n} rows for {p} coefficients. A regression needs more rows than that.")
    for column, term in zip(x.T, terms, strict=True):
        check_magnitude(column, term)
    # Centring first keeps the digits of a column that is far from zero.
    means = np.average(x, axis=0, weights=frequency) * (np.arange(p) > 0) * (x[:, 0] == 1).all()
    centred = np.subtract(x, means, order="F")
    to_terms = np.eye(p)
    to_terms[0] -= means
    counted = centred if frequency is None else centred * np.sqrt(frequency / frequency.mean())[:, None]
    products = counted.T @ counted
    sizes = np.maximum(np.sqrt(np.diag(products)), 1e-150)
    r, failed = linalg.lapack.dpotrf(products / np.outer(sizes, sizes))
    # Cholesky's factor is several times quicker, and good enough unless the columns are nearly collinear.
    if failed or np.diag(r).min() < 1e-3:
        r = linalg.qr(counted / sizes, mode="raw", overwrite_a=True, check_finite=False)[1]
    if (lost := np.abs(np.diag(r)) <= 1e-10 + 1e-14 * np.abs(means) * np.sqrt(n) / sizes).any():
        _explain_collinearity(r, int(lost.argmax()), terms)
    from_centred = linalg.lapack.dtrtri(r)[0] * np.sqrt(n) / sizes[:, None]
    for rows in spans(n, _CHUNK):
        centred[rows] = (from_centred.T @ centred[rows].T).T
    return centred, to_terms @ from_centred


def _explain_collinearity(r: np.ndarray, lost: int, terms: tuple[str, ...]) -> None:
    shares = np.abs(linalg.solve_triangular(r[:lost, :lost], r[:lost, lost])) if lost else np.empty(0)
    others = [terms[k] for k in np.flatnonzero(shares > 1e-6) if terms[k] != "Intercept"]
    what = f"is a linear combination of {listing(others)}" if others else "does not vary"
    raise InputError(f"The predictors are collinear: {terms[lost]!r} {what}. Leave it out of the formula.")


def _columns(few: sparse.csr_array, dense: np.ndarray) -> Columns:
    spare = -len(dense) % PADDING
    padded = np.ascontiguousarray(np.pad(dense.T, [(0, 0), (0, spare)]) if spare else dense.T)
    return Columns(few.shape[1], few.indptr.astype(np.intp), few.indices.astype(np.uint32), few.data, padded)


@dataclass(frozen=True, eq=False)
class Glm:
    """The rows are those of a pool, in its order."""

    family: Family
    basis: np.ndarray  # (row, term)
    to_terms: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    offset: np.ndarray
    pool: Pool
    known_extra: float | None = None

    @property
    def frequency(self) -> np.ndarray | None:
        """How many identical rows each stands for: units of their own, or rows of its cluster."""
        return self.pool.weights if self.pool.counts is None else self.pool.counts

    def counted(self, values: np.ndarray) -> np.ndarray:
        """Each row's value as often as the row occurs."""
        return values if self.frequency is None else values * self.frequency

    @cached_property
    def mass(self) -> np.ndarray:
        """The weight of each row with all its copies."""
        return self.counted(self.weights)

    @cached_property
    def size(self) -> int:
        """How many rows have weight."""
        return round(self.counted(self.weights > 0).sum())

    @cached_property
    def extra(self) -> float:
        """The negative binomial's scale, by maximum likelihood in turns with the coefficients, or 0."""
        if self.known_extra is not None or self.family.is_linear or not self.family.scale_name:
            return self.known_extra or 0.0
        from scipy import optimize

        def cost(log_scale: float, eta: np.ndarray) -> float:
            return -self.family.log_kernel(self.y, eta, np.exp(log_scale)) @ self.mass

        before, log_scale = np.inf, 0.0
        for _ in range(50):
            given = replace(self, known_extra=np.exp(log_scale))
            if abs(log_scale - before) < 1e-6 or not given.has_estimate:
                break
            found = optimize.minimize_scalar(cost, bounds=(-8, 4), args=(given.eta,), options={"xatol": 1e-8})
            before, log_scale = log_scale, found.x
        return float(np.exp(log_scale))

    @cached_property
    def _dense(self) -> Columns:
        return _columns(sparse.csr_array((0, 0)), self.basis)

    @cached_property
    def _working(self) -> tuple[Columns, np.ndarray | None]:
        """The columns to fit and, unless they are the basis, the map from their coefficients to its."""
        n, p = self.basis.shape
        if p <= _FEWEST_SPARSE:
            return self._dense, None
        x = self.basis @ np.linalg.inv(self.to_terms)
        x /= np.sqrt(np.einsum("ij,ij->j", x, x) / n)
        x[np.abs(x) < 1e-10] = 0  # What is only rounding.
        is_sparse = np.count_nonzero(x, axis=0) < n / 8
        if is_sparse.sum() < _FEWEST_SPARSE:
            return self._dense, None
        dense = np.linalg.qr(x[:, ~is_sparse])[0] * np.sqrt(n)
        to_basis = (
            self.counted(self.basis.T) @ np.hstack([x[:, is_sparse], dense]) / self.counted(np.ones(n)).sum()
        )
        if np.linalg.cond(to_basis) > 1e3:
            return self._dense, None
        return _columns(sparse.csr_array(x[:, is_sparse]), dense), to_basis

    def sparse_columns(self) -> tuple[sparse.csr_array, int, np.ndarray]:
        """The columns to fit, how many of the last are dense, and their coefficients' map to the basis."""
        (own, to_basis), (n, p) = self._working, self.basis.shape
        parts = [sparse.csr_array(own.dense[:, :n].T)]
        if own.n_sparse:
            parts.insert(0, sparse.csr_array((own.entries, own.places, own.starts), (n, own.n_sparse)))
        return sparse.hstack(parts, format="csr"), len(own.dense), np.eye(p) if to_basis is None else to_basis

    @property
    def cost(self) -> int:
        """The work of one fit for each row, against that of a mean."""
        p = len(self._working[0].dense) + len(self._working[0].entries) // len(self.y)
        return (p * p // 4 + 2 * p + 1) * (1 if self.family.is_linear else 5)

    def level(self, weights: np.ndarray) -> float:
        return self.family.level(self.y, weights, self.offset)

    def constant(self, weights: np.ndarray) -> np.ndarray:
        """The coefficients that come nearest to that level everywhere."""
        return self.level(weights) * np.average(self.basis, axis=0, weights=self.frequency)

    def problem(self, start: np.ndarray, ridge: float = 0.0) -> Objective:
        """From these coefficients, towards which any ``ridge`` pulls equally in every direction."""
        columns, to_basis = (self._dense, None) if ridge else self._working
        eta = np.zeros(columns.dense.shape[1])
        eta[: len(self.y)] = self.basis @ start + self.offset
        start = start if to_basis is None else np.linalg.solve(to_basis, start)
        about = (self.family.code, self.extra**2, float(self.residual_df), ridge)
        return Objective(columns, start, eta, self.pool.unit_of_row, self.pool.strata, *about)

    def fit(
        self,
        counts: np.ndarray,
        *,
        y: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        shifts: np.ndarray | float = 0.0,
        errors: tuple[int, np.ndarray] | None = None,
        problem: Objective | None = None,
    ) -> Fits:
        """Fit under ``counts`` (replicate, unit), from the estimate unless ``problem`` says otherwise.

        ``errors`` asks for a kind of standard error, of the linear functions that are a matrix's rows.
        """
        y, weights = (
            np.require(np.atleast_2d(given), float, ["C", "W"])
            for given in (self.y if y is None else y, self.weights if weights is None else weights)
        )
        weights = weights if self.pool.weights is None else weights * self.pool.weights
        count, p = max(len(y), len(weights), len(counts)), self.basis.shape[1]
        problem = problem or self._near_estimate
        kind, functions = errors or (NO_ERRORS, np.empty((0, p)))
        to_basis = self._working[1] if problem.columns.n_sparse else None
        functions = np.array((functions if to_basis is None else functions @ to_basis).T, order="C")
        plain = self.pool.offsets is None and len(self.pool.strata) == 2
        units = 0 if plain or kind != glm_kernels.SANDWICH else self.pool.n_units
        room = Room(
            rows=np.zeros((6, len(problem.start_eta))),
            squares=np.zeros((2, p, p)),
            vectors=np.zeros((2, p)),
            solved=np.zeros(functions.shape),
            tile=np.zeros(TILE),
            unit_scores=np.zeros((p, units)),
            unit_weights=np.zeros(units),
        )
        found, variances = np.zeros((2, count, p)), np.full((count, functions.shape[1]), np.nan)
        shifts = np.zeros(count) + shifts
        glm_kernels.fit_many(
            problem, room, y, weights, counts, shifts, kind, functions, found[0], found[1], variances
        )
        coefficients, directions = found if to_basis is None else found @ to_basis.T
        return Fits(coefficients, directions, np.sqrt(np.maximum(variances, 0)))

    @property
    def everyone(self) -> np.ndarray:
        return Draw.whole(self.pool).chosen

    @cached_property
    def from_constant(self) -> Objective:
        return self.problem(self.constant(self.mass))

    def _total(self, of_rows: Callable[[slice], Any]) -> Any:
        return sum(map(of_rows, spans(len(self.y), _CHUNK)))

    @cached_property
    def _solved(self) -> Fits | None:
        """Least squares on many rows, without the fitter's seven working columns. None if it is delicate."""
        if not self.family.is_linear or len(self.y) <= _CHUNK or self.basis.shape[1] > _FEWEST_SPARSE:
            return None
        information = self._total(lambda rows: (self.basis[rows].T * self.mass[rows]) @ self.basis[rows])
        if np.linalg.cond(information) > 1e6:
            return None
        inverse, coefficients = np.linalg.inv(information), np.zeros(len(information))

        def residuals(rows: slice) -> np.ndarray:
            return self.y[rows] - self.offset[rows] - self.basis[rows] @ coefficients

        for _ in range(2):  # The second step polishes the last digits.
            coefficients += inverse @ self._total(
                lambda rows: (self.mass[rows] * residuals(rows)) @ self.basis[rows]
            )
        dispersion = self._total(lambda rows: self.mass[rows] @ residuals(rows) ** 2) / (
            self.residual_df or np.nan
        )
        variances = dispersion * np.diag(self.to_terms @ inverse @ self.to_terms.T)
        return Fits(coefficients[None], np.zeros((1, len(inverse))), np.sqrt(variances)[None])

    @cached_property
    def first_fit(self) -> Fits:
        return self._solved or self.fit(self.everyone, problem=self.from_constant)

    @property
    def has_estimate(self) -> bool:
        return not (self.first_fit.directions.any() or np.isnan(self.first_fit.coefficients).any())

    @cached_property
    def _near_estimate(self) -> Objective:
        return self.problem(self.first_fit.coefficients[0]) if self.has_estimate else self.from_constant

    @cached_property
    def estimate(self) -> Fits:
        """A second fit polishes the last digits, and takes the terms' standard errors at the peak itself."""
        return self._solved or self.fit(self.everyone, errors=(MODEL_ERRORS, self.to_terms))

    @cached_property
    def eta(self) -> np.ndarray:
        return self.basis @ self.estimate.coefficients[0] + self.offset

    @cached_property
    def mean(self) -> np.ndarray:
        return self.family.inverse_link(self.eta)

    @cached_property
    def residual_df(self) -> int:
        return self.size - self.basis.shape[1]

    @cached_property
    def dispersion(self) -> float:
        """Pearson's: the residual variance of a Gaussian model, and near 1 if another model fits."""

        def squares(rows: slice) -> float:
            spread = np.maximum(self.family.variance(self.mean[rows], self.extra), 1e-300)
            return self.mass[rows] @ ((self.y[rows] - self.mean[rows]) ** 2 / spread)

        return float(self._total(squares)) / (self.residual_df or np.nan)

    @cached_property
    def pulls(self) -> np.ndarray:
        """For least squares: how far a unit residual in each row moves the coefficients, (row, term)."""
        weighted = self.basis * self.weights[:, None]
        return weighted @ np.linalg.inv(self.counted(self.basis.T) @ weighted)

    def scores(self, rows: slice) -> np.ndarray:
        """Each row's pull on the likelihood at the estimate, shaped (term, row)."""
        return self.basis[rows].T * (self.mass[rows] * (self.y[rows] - self.mean[rows]))

    @cached_property
    def inverse_information(self) -> np.ndarray:
        """It turns `scores` into how far they move the coefficients, to first order."""

        def information(rows: slice) -> np.ndarray:
            return (self.basis[rows].T * (self.mass[rows] * self.family.slope(self.mean[rows]))) @ self.basis[
                rows
            ]

        return np.linalg.inv(self._total(information))

    def are_averages(self, matrix: np.ndarray) -> np.ndarray:
        """For least squares: which linear functions of the fit give the outcomes next to no negative weight.

        A group's mean does, and a prediction amid the data. A slope or an extrapolation does not.
        """
        found = []
        for part in spans(len(matrix), 2**20 // len(self.y)):
            weights = self.counted(matrix[part] @ self.basis.T)
            found.append(np.abs(weights.sum(axis=1)) > 0.9 * np.abs(weights).sum(axis=1))
        return np.concatenate(found)

    @cached_property
    def leverage(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.pulls, self.basis)

    @property
    def left_out_residuals(self) -> np.ndarray:
        """For least squares: each row's error when it is left out. NaN for a row that only itself can fit."""
        return (self.y - self.mean) / np.where(self.leverage < 1 - 1e-10, 1 - self.leverage, np.nan)

    @cached_property
    def modified_residuals(self) -> np.ndarray:
        """For least squares: on the scale of unit weight, and undoing the shrinkage by leverage."""
        return np.nan_to_num(
            self.left_out_residuals * np.sqrt(self.weights * np.maximum(1 - self.leverage, 0))
        )
