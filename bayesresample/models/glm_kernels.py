"""One weighted fitter for Gaussian, binomial and count regressions, by Newton's method.

The predictors arrive as an orthogonal basis, so the normal equations are well conditioned however the
user's columns are scaled. Arrays over rows are padded with zeros to a multiple of `PADDING`, and
matrices are stored a column to a row, so that every inner loop runs on vector instructions.

The columns of a factor with many levels may instead arrive as they are, mostly zeros. They then come first,
where they keep Cholesky's factor mostly zeros too, and zeros are skipped throughout.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesresample.core.compiled import summing_kernel

GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL = range(4)
NO_ERRORS, MODEL_ERRORS, SANDWICH = range(3)
PADDING, TILE = 32, 256
_MOST_STEPS, _SMALL_STEP, _SMALL_PIVOT = 200, 1e-5, 1e-11


class Columns(NamedTuple):
    """The predictors: the sparse ones by row, and then the dense ones."""

    n_sparse: int
    starts: np.ndarray  # of each row's entries, then the end
    places: np.ndarray  # the column of each entry, ascending within a row
    entries: np.ndarray
    dense: np.ndarray  # (term, padded row)


class Objective(NamedTuple):
    columns: Columns
    start: np.ndarray  # coefficients near the answer
    start_eta: np.ndarray  # their linear predictor, with the offset
    unit: np.ndarray  # of each row
    strata: np.ndarray  # bounds, in units
    family: int
    extra: float  # the negative binomial's variance is the mean plus this times its square
    residual_df: float
    ridge: float  # pulls the coefficients towards the start


class Room(NamedTuple):
    """Working space."""

    rows: np.ndarray  # (6, padded row)
    squares: np.ndarray  # (2, term, term)
    vectors: np.ndarray  # (2, term)
    solved: np.ndarray  # (term, linear function)
    tile: np.ndarray
    unit_scores: np.ndarray  # (term, unit); empty where rows are units in one stratum
    unit_weights: np.ndarray


@summing_kernel
def _exp(x: float) -> float:
    """Good to 13 digits. A call to the library's would stop the loop from being vectorised."""
    z = min(max(x, -500.0), 500.0) * (1 / 1024)
    y = 1 + z * (
        1 + z * (1 / 2 + z * (1 / 6 + z * (1 / 24 + z * (1 / 120 + z * (1 / 720 + z * (1 / 5040))))))
    )
    for _ in range(10):
        y *= y
    return y


@summing_kernel
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@summing_kernel
def _total(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@summing_kernel
def _add_multiple(total: np.ndarray, factor: float, values: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * values[i]


@summing_kernel
def _add_products(total: np.ndarray, factor: float, a: np.ndarray, b: np.ndarray) -> None:
    for i in range(len(total)):
        total[i] += factor * a[i] * b[i]


@summing_kernel
def _weigh(family: int, extra: float, rows: np.ndarray, along: float) -> float:
    """The weighted residuals and curvatures some way along the step. Returns the likelihood's slope there."""
    weight = rows[0]
    y = rows[1]
    eta = rows[2]
    change = rows[3]
    residual = rows[4]
    curvature = rows[5]
    slope = 0.0
    for i in range(len(y)):
        linear = eta[i] + along * change[i]
        if family == GAUSSIAN:
            deviation, spread = y[i] - linear, 1.0
        elif family == POISSON:
            spread = _exp(min(linear, 200.0))
            deviation = y[i] - spread
        elif family == NEGATIVE_BINOMIAL:
            mean = _exp(min(linear, 200.0))
            damping = 1 / (1 + extra * mean)
            deviation = (y[i] - mean) * damping
            spread = mean * damping * (1 + extra * y[i]) * damping
        else:
            odds = _exp(linear)
            failure = 1 / (1 + odds)
            deviation = (y[i] - (1 - y[i]) * odds) * failure
            spread = odds * failure * failure
        residual[i] = weight[i] * deviation
        curvature[i] = weight[i] * spread
        slope += weight[i] * deviation * change[i]
    return slope


@summing_kernel
def _dense_gram(columns: np.ndarray, weights: np.ndarray, tile: np.ndarray, out: np.ndarray) -> None:
    """The lower triangle of X'WX, four entries at a time, in the last rows and columns of ``out``."""
    p, first = len(columns), len(out) - len(columns)
    out[:] = 0.0
    for start in range(0, len(weights), TILE):
        weight = weights[start : start + TILE]
        for j in range(p):
            own = columns[j][start : start + TILE]
            for i in range(len(weight)):
                tile[i] = weight[i] * own[i]
            for k in range(0, j + 1, 4):
                a, b = columns[k][start:], columns[min(k + 1, j)][start:]
                c = columns[min(k + 2, j)][start:]
                d = columns[min(k + 3, j)][start:]
                sum_a = sum_b = sum_c = sum_d = 0.0
                for i in range(len(weight)):
                    sum_a += tile[i] * a[i]
                    sum_b += tile[i] * b[i]
                    sum_c += tile[i] * c[i]
                    sum_d += tile[i] * d[i]
                for extra, total in enumerate((sum_a, sum_b, sum_c, sum_d)):
                    if k + extra <= j:
                        out[first + j, first + k + extra] += total


@summing_kernel
def _gram(x: Columns, weights: np.ndarray, tile: np.ndarray, out: np.ndarray) -> None:
    _dense_gram(x.dense, weights, tile, out)
    for i in range(len(x.starts) - 1):
        for a in range(x.starts[i], x.starts[i + 1]):
            column, weighted = x.places[a], weights[i] * x.entries[a]
            for b in range(x.starts[i], a + 1):
                out[column, x.places[b]] += weighted * x.entries[b]
            for j in range(len(x.dense)):
                out[x.n_sparse + j, column] += weighted * x.dense[j, i]


@summing_kernel
def _score(x: Columns, residual: np.ndarray, out: np.ndarray) -> None:
    out[:] = 0.0
    for i in range(len(x.starts) - 1):
        for a in range(x.starts[i], x.starts[i + 1]):
            out[x.places[a]] += x.entries[a] * residual[i]
    for j in range(len(x.dense)):
        out[x.n_sparse + j] = _dot(x.dense[j], residual)


@summing_kernel
def _spread_step(x: Columns, step: np.ndarray, change: np.ndarray) -> None:
    for start in range(0, len(change), 4 * TILE):
        part = change[start : start + 4 * TILE]
        part[:] = 0.0
        for j in range(len(x.dense)):
            _add_multiple(part, step[x.n_sparse + j], x.dense[j][start:])
    for i in range(len(x.starts) - 1):
        for a in range(x.starts[i], x.starts[i + 1]):
            change[i] += x.entries[a] * step[x.places[a]]


@summing_kernel
def _factor(matrix: np.ndarray, ridge: float) -> bool:
    """Cholesky's factor in place, with its diagonal inverted. Returns whether the rank is full."""
    largest, full = 0.0, True
    for j in range(len(matrix)):
        largest = max(largest, matrix[j, j])
    for j in range(len(matrix)):
        row, first = matrix[j], 0
        while first < j and row[first] == 0:
            first += 1
        for k in range(first, j):
            row[k] = (row[k] - _dot(row[first:k], matrix[k][first:k])) * matrix[k, k]
        pivot = row[j] + ridge - _dot(row[first:j], row[first:j])
        full = full and pivot > _SMALL_PIVOT * largest
        row[j] = 1 / np.sqrt(max(pivot, 1e-15 * largest))
    return full


@summing_kernel
def _solve(factor: np.ndarray, vector: np.ndarray) -> None:
    for j in range(len(vector)):
        vector[j] = (vector[j] - _dot(factor[j][:j], vector)) * factor[j, j]
    for j in range(len(vector) - 1, -1, -1):
        vector[j] *= factor[j, j]
        _add_multiple(vector[:j], -vector[j], factor[j])


@summing_kernel
def _solve_each(factor: np.ndarray, given: np.ndarray, out: np.ndarray) -> None:
    """The same for each column of ``given``."""
    for j in range(len(out)):
        out[j] = 0.0
        _add_multiple(out[j], factor[j, j], given[j])
        for k in range(j):
            if factor[j, k] != 0:
                _add_multiple(out[j], -factor[j, k] * factor[j, j], out[k])
    for j in range(len(out) - 1, -1, -1):
        for m in range(out.shape[1]):
            out[j, m] *= factor[j, j]
        for k in range(j):
            if factor[j, k] != 0:
                _add_multiple(out[k], -factor[j, k], out[j])


@summing_kernel
def _count_larger(rows: np.ndarray, size: float) -> int:
    count, weight, change = 0, rows[0], rows[3]
    for i in range(len(weight)):
        count += (weight[i] > 0) & (abs(change[i]) > size)
    return count


@summing_kernel
def _separates(family: int, rows: np.ndarray) -> bool:
    """Whether no row's likelihood falls along the step, which proves that the likelihood has no peak."""
    weight, y, change = rows[0], rows[1], rows[3]
    for i in range(len(y)):
        rises = change[i] > 0 and family == BINOMIAL and y[i] == 1
        if weight[i] > 0 and abs(change[i]) > 1e-7 and not (rises or (change[i] < 0 and y[i] == 0)):
            return False
    return True


@summing_kernel
def _newton(objective: Objective, room: Room, coefficients: np.ndarray, direction: np.ndarray) -> bool:
    """Returns whether the peak was found.

    If not, ``direction`` leads to infinity or ``coefficients`` are NaN.
    """
    rows = room.rows
    hessian = room.squares[0]
    step = room.vectors[0]
    family = objective.family
    _weigh(family, objective.extra, rows, 0.0)
    for done in range(_MOST_STEPS):
        _gram(objective.columns, rows[5], room.tile, hessian)
        if not _factor(hessian, objective.ridge) and done == 0:
            # Curvature also vanishes where fits are near certain, so the weights alone decide the rank.
            _gram(objective.columns, rows[0], room.tile, room.squares[1])
            if not _factor(room.squares[1], objective.ridge):
                break
        _score(objective.columns, rows[4], step)
        for j in range(len(step)):
            step[j] -= objective.ridge * (coefficients[j] - objective.start[j])
        _solve(hessian, step)
        _spread_step(objective.columns, step, rows[3])
        long = family != GAUSSIAN and _count_larger(rows, 0.5) > 0
        if long and not objective.ridge and _separates(family, rows):
            for j in range(len(step)):
                direction[j] = step[j]
            return False
        # The likelihood rises over a step that moves no row by more than one, or that ends still climbing.
        along = 1.0
        while (
            not _weigh(family, objective.extra, rows, along) >= 0
            and long
            and along > 1e-30
            and _count_larger(rows, 1 / along)
        ):
            along /= 2
        for j in range(len(step)):
            coefficients[j] += along * step[j]
        if family == GAUSSIAN or not (long or _count_larger(rows, _SMALL_STEP)):
            return True
        eta, change = rows[2], rows[3]
        for i in range(len(eta)):
            eta[i] += along * change[i]
    coefficients[:] = np.nan
    return False


@summing_kernel
def _scatter_of_scores(objective: Objective, room: Room, counts: np.ndarray, out: np.ndarray) -> None:
    """The sandwich's filling. Each stratum of n units gives n / (n - 1) times the scatter of their scores."""
    x = objective.columns
    strata = objective.strata
    residual = room.rows[4]
    scores, weights = room.unit_scores, room.unit_weights
    if scores.size == 0:
        # Rows are units, and their scores add up to zero at the peak. A residual holds its row's count.
        squares, n = room.rows[5], _total(counts)
        for i in range(len(counts)):
            squares[i] = residual[i] ** 2 / max(counts[i], 1) * (n / (n - 1))
        _gram(x, squares, room.tile, out)
        return
    scores[:] = 0.0
    for i in range(len(x.starts) - 1):
        for a in range(x.starts[i], x.starts[i + 1]):
            scores[x.places[a], objective.unit[i]] += residual[i] * x.entries[a]
    for j in range(len(scores)):
        score = scores[j]
        for i in range(len(objective.unit) if j >= x.n_sparse else 0):
            score[objective.unit[i]] += residual[i] * x.dense[j - x.n_sparse, i]
        for h in range(len(strata) - 1):
            size, total = _total(counts[strata[h] : strata[h + 1]]), 0.0
            for u in range(strata[h], strata[h + 1]):
                total += score[u]
            for u in range(strata[h], strata[h + 1]):
                score[u] = score[u] / max(counts[u], 1) - total / size
                weights[u] = counts[u] * size / max(size - 1, 1)
    _dense_gram(scores, weights, room.tile, out)


@summing_kernel
def _variances(
    objective: Objective, room: Room, counts: np.ndarray, kind: int, functions: np.ndarray, out: np.ndarray
) -> None:
    solved, filling = room.solved, room.squares[1]
    _solve_each(room.squares[0], functions, solved)
    out[:] = 0.0
    if kind == SANDWICH:
        _scatter_of_scores(objective, room, counts, filling)
        for j in range(len(solved)):
            for k in range(j + 1):
                if filling[j, k] != 0:
                    _add_products(out, filling[j, k] * (1 + (k < j)), solved[j], solved[k])
        return
    weight, residual = room.rows[0], room.rows[4]
    squares = 0.0
    for i in range(len(weight)):
        squares += residual[i] ** 2 / weight[i] if weight[i] > 0 else 0.0
    dispersion = squares / objective.residual_df if objective.family == GAUSSIAN else 1.0
    for j in range(len(solved)):
        _add_products(out, dispersion, functions[j], solved[j])


@summing_kernel
def fit_many(
    objective: Objective,
    room: Room,
    y: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    shifts: np.ndarray,
    kind: int,
    functions: np.ndarray,
    coefficients: np.ndarray,
    directions: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Fit each replicate. A row's weight is multiplied by its unit's count; ``shifts`` adds to the offset.

    ``y``, ``weights`` and ``counts`` may each have one replicate, which then serves all. ``variances``
    are those of the linear ``functions`` (term, function) of the coefficients.
    """
    weight, outcome, eta, change = room.rows[0], room.rows[1], room.rows[2], room.rows[3]
    n = len(objective.unit)
    for r in range(len(coefficients)):
        own = y[min(r, len(y) - 1)]
        given = weights[min(r, len(weights) - 1)]
        count = counts[min(r, len(counts) - 1)]
        if len(count) == n:
            for i in range(n):
                weight[i] = given[i] * count[i]
        else:
            for i in range(n):
                weight[i] = given[i] * count[objective.unit[i]]
        for i in range(n if r < len(y) else 0):
            outcome[i] = own[i]
        shift = shifts[r]
        for i in range(len(eta)):
            eta[i], change[i] = objective.start_eta[i] + shift, 0.0
        for j in range(len(objective.start)):
            coefficients[r, j] = objective.start[j]
        if _newton(objective, room, coefficients[r], directions[r]) and kind != NO_ERRORS:
            _variances(objective, room, count, kind, functions, variances[r])


@summing_kernel
def _softplus(x: float) -> float:
    """log(1 + exp(x)) to 13 digits, by the series of the inverse tanh, which can be vectorised."""
    small = _exp(-abs(x))
    ratio = small / (2 + small)
    series = 0.0
    for k in range(27, 0, -2):
        series = series * (ratio * ratio) + 2 / k
    return max(x, 0.0) + ratio * series


@summing_kernel
def log_kernels(
    family: int,
    y: np.ndarray,
    weights: np.ndarray,
    eta: np.ndarray,
    scale: float,
    counts: np.ndarray,
    count_weights: np.ndarray,
    out: np.ndarray,
) -> float:
    """The part of each row's log likelihood that eta enters, for any family but the Gaussian.

    Returns the part that only the scale enters, from the distinct outcomes and their total weights.
    """
    if family == BINOMIAL:
        for i in range(len(out)):
            out[i] = weights[i] * (y[i] * eta[i] - _softplus(eta[i]))
        return 0.0
    if family == POISSON:
        for i in range(len(out)):
            out[i] = weights[i] * (y[i] * eta[i] - _exp(eta[i]))
        return 0.0
    size = max(scale, 1e-4) ** -2
    log_size, log_gamma = math.log(size), math.lgamma(size)
    for i in range(len(out)):
        out[i] = weights[i] * (y[i] * eta[i] - (y[i] + size) * _softplus(eta[i] - log_size))
    rest = 0.0
    for k in range(len(counts)):
        rest += count_weights[k] * (math.lgamma(counts[k] + size) - log_gamma - counts[k] * log_size)
    return rest
