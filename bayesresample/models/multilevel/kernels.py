"""The built-in engine's sweep over one block of effects.

Give each row a Gaussian log likelihood, which is exact for a Gaussian outcome and otherwise a stand-in. The
effects then have a Gaussian posterior for any scales, with precision L L', and can be written as

    effects = mean(scales) + inverse(L(scales)') z.

The chain moves the scales and z, which are nearly independent whether the data say much or little, so there
is no funnel. Their joint log density is the sum of

    the scales' log posterior with the effects integrated out,
    -z'z / 2,
    and each row's remainder: its true log likelihood less the stand-in.

Every move is a Metropolis-Hastings step on that sum, so the stand-in decides only how well the chain mixes.
Effects are held as changes from where a call began, which keeps the sums of squares small. A `point` holds
the square roots of the SDs, which are nearly normal whether or not they reach zero, and the inverse tanh of
the partial correlations.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from bayesresample.core.compiled import kernel, kernel_of_type, summing_kernel
from bayesresample.models.glm_kernels import log_kernels

# No SD goes below this share of the outcome's spread. Rounding would swamp the density there.
SMALLEST_SD = 1e-6
_ACCEPTANCE, _LONGEST_STEP = 0.3, 4.0
_ROWS = numba.float64[::1]
_LOG_KERNELS = numba.float64(numba.int64, _ROWS, _ROWS, _ROWS, numba.float64, _ROWS, _ROWS, _ROWS)


class Layout(NamedTuple):
    """A block's columns, in the order of elimination. A tier is one grouping's, or the coefficients.

    A unit is a run of a tier's columns that shares no row with the tier's other units, even through the
    tiers before it. Where groupings are nested it is one level.
    """

    starts: np.ndarray  # of each column of L, which begins at the diagonal; then the end
    rows: np.ndarray  # of each entry of L
    tier_bounds: np.ndarray  # in columns
    widths: np.ndarray  # the columns of one level, for each tier
    triangles: np.ndarray  # where each tier's scales begin; -1 for the coefficients
    tier_units: np.ndarray  # bounds, in units
    unit_bounds: np.ndarray  # in columns
    unit_of_row: np.ndarray  # (tier, row)
    places: np.ndarray  # (slot, row): the design's sparse columns, in as many slots as the fullest row needs
    entries: np.ndarray
    dense: np.ndarray  # its last columns, (column, row)


class Density(NamedTuple):
    """The outcome and the priors. An SD's prior is half-normal, and a partial correlation's is beta."""

    family: int
    y: np.ndarray
    weights: np.ndarray
    counts: np.ndarray  # the distinct outcomes, where the family's scale needs them
    count_weights: np.ndarray
    n_gaussian: float  # the observations of a Gaussian outcome, and otherwise 0
    prior_sd: np.ndarray
    prior_shape: np.ndarray  # 0 for an SD
    coefficient_precision: np.ndarray


class StandIn(NamedTuple):
    """A row's Gaussian log likelihood is score * d - precision * d**2 / 2, for a change d from eta."""

    eta: np.ndarray
    score: np.ndarray
    precision: np.ndarray
    gram: np.ndarray  # W' precision W, in the places of L
    pull: np.ndarray  # W' score
    squares: float  # of a Gaussian outcome's residuals
    deviation: np.ndarray  # of the effects from their prior means


class Moves(NamedTuple):
    """The scales that move are centre + root @ x. Move 0 changes all of x, and move k its entry k - 1."""

    moved: np.ndarray  # their places among all the scales
    centre: np.ndarray
    root: np.ndarray
    schedule: np.ndarray  # the moves of one sweep
    gain: float  # how quickly the steps adapt; 0 after warm-up
    steps: np.ndarray  # of each move, and then of each tier
    jumps: np.ndarray  # for each move, the sum of the squared distances that it went


class Workspace(NamedTuple):
    """Arrays with two rows hold the current state and the trial."""

    x: np.ndarray  # (2, moved scale)
    point: np.ndarray  # (2, scale)
    factor: np.ndarray  # (2, entry of L), with the diagonal inverted
    whitened: np.ndarray  # (2, column): the mean is inverse(L') times this
    z: np.ndarray  # (2, column)
    remainder: np.ndarray  # (2, row)
    change: np.ndarray  # (column,)
    eta: np.ndarray  # (row,)
    log_ratios: np.ndarray  # (unit,)
    squares: np.ndarray  # (3, width, width)


@kernel
def _copy(source: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = source[i]


@summing_kernel
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@kernel
def _log_prior(density: Density, moved: np.ndarray, point: np.ndarray) -> float:
    """Of a point, so with the Jacobian."""
    total = 0.0
    for k in moved:
        if density.prior_shape[k]:
            total -= 2 * density.prior_shape[k] * math.log(math.cosh(point[k]))
        elif point[k] > math.sqrt(SMALLEST_SD):
            total += math.log(point[k]) - (point[k] ** 2 / density.prior_sd[k]) ** 2 / 2
        else:
            return -math.inf
    return total


@kernel
def _level_precision(triangle: np.ndarray, width: int, squares: np.ndarray) -> float:
    """One level's prior precision, into ``squares[0]``. Returns half its log determinant."""
    precision, root, inverse = squares[0], squares[1], squares[2]
    log_determinant = 0.0
    for a in range(width):
        own = triangle[a * (a + 1) // 2 :]
        unexplained = own[a] ** 2
        for b in range(a):
            root[a, b] = unexplained * math.tanh(own[b])
            unexplained /= math.cosh(own[b])
        if not unexplained > SMALLEST_SD:
            return -math.inf
        log_determinant -= math.log(unexplained)
        inverse[a, a] = 1 / unexplained
        for b in range(a):
            total = 0.0
            for c in range(b, a):
                total += root[a, c] * inverse[c, b]
            inverse[a, b] = -total / unexplained
    for a in range(width):
        for b in range(a + 1):
            total = 0.0
            for c in range(a, width):
                total += inverse[c, a] * inverse[c, b]
            precision[a, b] = precision[b, a] = total
    return log_determinant


@kernel
def _add_prior(
    layout: Layout,
    tier: int,
    precision: np.ndarray,
    deviation: np.ndarray,
    factor: np.ndarray,
    pull: np.ndarray,
) -> float:
    """Add a tier's prior to the equations. Returns the exponent of its density where the call began."""
    width = layout.widths[tier]
    exponent = 0.0
    for level in range(layout.tier_bounds[tier], layout.tier_bounds[tier + 1], width):
        for a in range(width):
            column = np.uint32(level + a)
            restoring = 0.0
            for b in range(width):
                restoring += precision[a, b] * deviation[np.uint32(level + b)]
            for b in range(a, width):
                factor[np.uint32(layout.starts[column] + b - a)] += precision[a, b]
            pull[column] -= restoring
            exponent -= restoring * deviation[column] / 2
    return exponent


@kernel
def _eliminate(starts: np.ndarray, rows: np.ndarray, factor: np.ndarray, pull: np.ndarray) -> float:
    """Cholesky's factor in place, and inverse(L) times ``pull``. Returns the log of the Gaussian integral."""
    n_columns = len(pull)
    log_integral, product = 0.0, 1.0
    for j in range(n_columns):
        first, end = starts[j], starts[j + 1]
        inverse = 1 / math.sqrt(factor[first])
        factor[first] = inverse
        pull[j] *= inverse
        log_integral += pull[j] ** 2 / 2
        product *= inverse
        if not 1e-200 < product < 1e200:  # A logarithm for each column would take half the time.
            log_integral, product = log_integral + math.log(product), 1.0
        for a in range(np.uint64(first + 1), np.uint64(end)):
            factor[a] *= inverse
        for a in range(np.uint64(first + 1), np.uint64(end)):
            i, multiple = rows[a], factor[a]
            pull[i] -= multiple * pull[j]
            place, last = np.uint64(starts[i]), np.uint64(starts[i + 1])
            if last - place == end - a:  # The two columns have the same rows.
                for b in range(end - a):
                    factor[place + b] -= multiple * factor[a + b]
                continue
            for b in range(a, np.uint64(end)):
                # The row lies no nearer than it would in a column that had all the rows after it.
                place = np.uint64(max(np.int64(place), np.int64(last) - n_columns + rows[b]))
                while rows[place] != rows[b]:
                    place += np.uint64(1)
                factor[place] -= multiple * factor[b]
    return log_integral + math.log(product)


@kernel
def integrate(layout: Layout, density: Density, stand_in: StandIn, room: Workspace, side: int) -> float:
    """Factor at one side's scales. Returns the log likelihood, integrated over the effects."""
    point, factor, pull = room.point[side], room.factor[side], room.whitened[side]
    weight, total = 1.0, 0.0
    if density.n_gaussian:
        sigma = point[-1] ** 2
        weight = 1 / sigma**2
        total = -density.n_gaussian * math.log(sigma) - weight * stand_in.squares / 2
    for k in range(len(factor)):
        factor[k] = weight * stand_in.gram[k]
    for j in range(len(pull)):
        pull[j] = weight * stand_in.pull[j]
    for tier in range(len(layout.widths)):
        precision, width = density.coefficient_precision, layout.widths[tier]
        if layout.triangles[tier] >= 0:
            n_levels = (layout.tier_bounds[tier + 1] - layout.tier_bounds[tier]) // width
            total += n_levels * _level_precision(point[layout.triangles[tier] :], width, room.squares)
            precision = room.squares[0]
        total += _add_prior(layout, tier, precision, stand_in.deviation, factor, pull)
    return total + _eliminate(layout.starts, layout.rows, factor, pull)


@kernel
def solve(layout: Layout, room: Workspace, side: int, z: np.ndarray, change: np.ndarray) -> None:
    """The change in the effects that ``z`` stands for, at one side's scales."""
    factor, whitened, starts = room.factor[side], room.whitened[side], layout.starts
    for j in range(len(change) - 1, -1, -1):
        total = whitened[j] + z[j]
        for a in range(np.uint64(starts[j] + 1), np.uint64(starts[j + 1])):
            total -= factor[a] * change[layout.rows[a]]
        change[j] = total * factor[starts[j]]


@kernel
def _remainders(
    likelihood: Any,
    layout: Layout,
    density: Density,
    stand_in: StandIn,
    room: Workspace,
    side: int,
    z: np.ndarray,
    out: np.ndarray,
    n_counts: int,
) -> float:
    """Of each row. Returns what the first ``n_counts`` distinct outcomes add through the family's scale."""
    change, eta = room.change, room.eta
    solve(layout, room, side, z, change)
    _copy(stand_in.eta, eta)
    for slot in range(len(layout.places)):
        places, entries = layout.places[slot], layout.entries[slot]
        for i in range(len(eta)):
            eta[i] += entries[i] * change[places[i]]
    for k in range(len(layout.dense)):
        column, multiple = layout.dense[k], change[len(change) - len(layout.dense) + k]
        for i in range(len(eta)):
            eta[i] += multiple * column[i]
    scale = room.point[side, -1] ** 2
    counts = density.counts[:n_counts]
    rest = likelihood(
        density.family, density.y, density.weights, eta, scale, counts, density.count_weights, out
    )
    for i in range(len(eta)):
        moved = eta[i] - stand_in.eta[i]
        out[i] -= (stand_in.score[i] - stand_in.precision[i] * moved / 2) * moved
    return rest


@kernel
def _stride(step: float, rng: np.random.Generator) -> float:
    """Steps vary, as no one length suits the whole of a skewed posterior."""
    return min(step * 2 * rng.random(), 1.0)


@kernel
def _propose(
    now: np.ndarray, trial: np.ndarray, stride: float, df: float, rng: np.random.Generator
) -> tuple[float, float]:
    """An autoregressive step that leaves a standard Student distribution as it is.

    A stride of 1 is an independent draw, and a short one a random walk. The heavy tails keep the chain from
    sticking in the target's. Returns Hastings' correction, and the growth of the squared length.
    """
    shape = (df + len(now)) / 2
    before = after = 0.0
    for k in range(len(now)):
        before += now[k] ** 2
    spread = stride * math.sqrt((df + before) / (2 * rng.standard_gamma(shape)))
    kept = math.sqrt(1 - stride**2)
    for k in range(len(now)):
        trial[k] = kept * now[k] + spread * rng.standard_normal()
        after += trial[k] ** 2
    return shape * math.log((df + after) / (df + before)), after - before


@kernel
def _adapt(moves: Moves, k: int, accepted: float) -> None:
    if moves.gain:
        moves.steps[k] = min(moves.steps[k] * math.exp(moves.gain * (accepted - _ACCEPTANCE)), _LONGEST_STEP)


@kernel
def _move_tier(
    likelihood: Any,
    layout: Layout,
    density: Density,
    stand_in: StandIn,
    moves: Moves,
    room: Workspace,
    side: int,
    tier: int,
    rng: np.random.Generator,
) -> None:
    """Offer each unit of a tier a new z. The effects below it follow, and each unit accepts on its own."""
    z, trial, log_ratios, bounds = room.z[0], room.z[1], room.log_ratios, layout.unit_bounds
    now, then, unit_of_row = room.remainder[side], room.remainder[1 - side], layout.unit_of_row[tier]
    units = range(layout.tier_units[tier], layout.tier_units[tier + 1])
    move = len(moves.jumps) + tier
    stride = _stride(moves.steps[move], rng)
    _copy(z, trial)
    for u in units:
        first, end = bounds[u], bounds[u + 1]
        correction, growth = _propose(z[first:end], trial[first:end], stride, 3.0 + 3 * (end - first), rng)
        log_ratios[u] = correction - growth / 2 + rng.standard_exponential()  # Accepted if it ends above 0.
    _remainders(likelihood, layout, density, stand_in, room, side, trial, then, 0)
    for i in range(len(now)):
        log_ratios[unit_of_row[i]] += then[i] - now[i]
    for i in range(len(now)):
        now[i] = then[i] if log_ratios[unit_of_row[i]] > 0 else now[i]
    accepted = 0
    for u in units:
        if log_ratios[u] > 0:
            accepted += 1
            _copy(trial[bounds[u] : bounds[u + 1]], z[bounds[u] : bounds[u + 1]])
    _adapt(moves, move, accepted / len(units))


@kernel
def _height(
    likelihood: Any,
    layout: Layout,
    density: Density,
    stand_in: StandIn,
    moves: Moves,
    room: Workspace,
    side: int,
) -> float:
    """The log density of one side's scales, but for the rows' remainders, which it leaves in the room."""
    height = _log_prior(density, moves.moved, room.point[side])
    if height > -math.inf:
        height += integrate(layout, density, stand_in, room, side)
    if height > -math.inf and not density.n_gaussian:
        out = room.remainder[side]
        height += _remainders(
            likelihood, layout, density, stand_in, room, side, room.z[0], out, len(density.counts)
        )
    return height


@kernel
def _propose_scales(moves: Moves, room: Workspace, side: int, move: int, rng: np.random.Generator) -> float:
    """Fill the other side. Returns Hastings' correction."""
    x, trial = room.x[side], room.x[1 - side]
    first, end = (move - 1, move) if move else (0, len(x))
    _copy(x, trial)
    stride, df = _stride(moves.steps[move], rng), 2.5 + (end - first) / 2
    correction = _propose(x[first:end], trial[first:end], stride, df, rng)[0]
    for a in range(len(x)):
        total = moves.centre[a]
        for b in range(a + 1):
            total += moves.root[a, b] * trial[b]
        room.point[1 - side, moves.moved[a]] = total
    return correction


def _sweeps(
    likelihood: Any,
    layout: Layout,
    density: Density,
    stand_in: StandIn,
    moves: Moves,
    room: Workspace,
    thin: int,
    points: np.ndarray,
    changes: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Start from the scales in the room, and keep the scales and the changes of every ``thin``-th sweep."""
    side, z = 0, room.z[0]
    if not density.n_gaussian:
        integrate(layout, density, stand_in, room, side)
        for j in range(len(z)):
            z[j] = -room.whitened[side, j]
    height = _height(likelihood, layout, density, stand_in, moves, room, side)
    for draw in range(len(points)):
        for _ in range(thin):
            for tier in range(0 if density.n_gaussian else len(layout.widths)):
                _move_tier(likelihood, layout, density, stand_in, moves, room, side, tier, rng)
            for move in moves.schedule:
                log_ratio = _propose_scales(moves, room, side, move, rng)
                trial = _height(likelihood, layout, density, stand_in, moves, room, 1 - side)
                log_ratio += trial - height + _sum(room.remainder[1 - side]) - _sum(room.remainder[side])
                accepted = -rng.standard_exponential() < log_ratio < math.inf
                _adapt(moves, move, 1.0 * accepted)
                if accepted:
                    side, height = 1 - side, trial
                    for a in range(len(moves.moved)):
                        moves.jumps[move] += (room.x[0, a] - room.x[1, a]) ** 2
        for j in range(len(z) if density.n_gaussian else 0):
            z[j] = rng.standard_normal()
        solve(layout, room, side, z, changes[draw])
        _copy(room.point[side], points[draw])


_COMPILED: list[Callable[..., None]] = []


def sweeps(*arguments: Any) -> None:
    """Run `_sweeps` with the families' likelihood, which is an argument because it lives in another file."""
    if not _COMPILED:
        signature = numba.void(numba.types.FunctionType(_LOG_KERNELS), *map(numba.typeof, arguments))
        _COMPILED.append(kernel_of_type(signature, _sweeps))
    _COMPILED[0](log_kernels, *arguments)
