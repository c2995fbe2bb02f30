"""The filter: a Kalman filter and smoother for sums of components, in eight lanes at once.

Every component has a state of two numbers, its value and its rate. From one time to the next

    value = decay * (value + gap * rate) + own * z1 + tied * z2
    rate  = decay * rate                            + turn * z2

where z1 and z2 are normal with the variance ``size``. What they add is the shock. The state before the
first time is zero. A lane is a sum of independent blocks, each of which follows one component, and at
each time it is read in one or more slots:

    reading = sum(loading * value) + noise

A reading that is missing has infinite noise.

References
----------
Durbin and Koopman (2012), Time Series Analysis by State Space Methods, sections 4.5, 4.9 and 6.4.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs import lanes
from bayesresample.timeseries.gibbs.lanes import (
    Lanes,
    Pair,
    Square,
    as_lanes,
    as_pairs,
    as_squares,
    in_every_lane,
    total,
    where_finite,
)

STEP = np.dtype([(name, float) for name in ("decay", "gap", "own", "tied", "turn")], align=True)
Step = Any  # one record of that type


class System(NamedTuple):
    """The model of eight lanes. Its arrays may have room for more blocks and slots than it has."""

    steps: np.ndarray  # (time, component) of STEP
    components: np.ndarray  # of each block
    n_slots: int
    size: np.ndarray  # (time, block, lane)
    loading: np.ndarray  # (time, slot, block, lane)
    noise: np.ndarray  # (time, slot, lane): its variance


class FilterRoom(NamedTuple):
    """What each pass of the filter leaves for the next, and its working space."""

    gain: np.ndarray  # (time, slot, block, 2, lane): how far an error moves the state
    precision: np.ndarray  # (time, slot, lane): of the error
    error: np.ndarray  # (time, slot, lane): a reading less its prediction from those before
    shocks: np.ndarray  # (time, block, 2, lane)
    residual: np.ndarray  # (time, slot, lane): a reading less the blocks' signal
    state: np.ndarray  # (block, 2, lane)
    link: np.ndarray  # (block, 2, lane): of the state with one reading
    matrix: np.ndarray  # (block, block, 4, lane): only the lower triangle is kept


def make_room(n_times: int, n_slots: int, n_blocks: int) -> FilterRoom:
    return FilterRoom(
        gain=lanes.zeros(n_times, n_slots, n_blocks, 2),
        precision=lanes.zeros(n_times, n_slots),
        error=lanes.zeros(n_times, n_slots),
        shocks=lanes.zeros(n_times, n_blocks, 2),
        residual=lanes.zeros(n_times, n_slots),
        state=lanes.zeros(n_blocks, 2),
        link=lanes.zeros(n_blocks, 2),
        matrix=lanes.zeros(n_blocks, n_blocks, 4),
    )


@register_jitable
def forward(step: Step, value: Lanes, rate: Lanes) -> Pair:
    """A state one time later, before its shock."""
    return Pair(step.decay * (value + step.gap * rate), step.decay * rate)


@register_jitable
def backward(step: Step, value: Lanes, rate: Lanes) -> Pair:
    """The transpose of `forward`."""
    return Pair(step.decay * value, step.decay * (rate + step.gap * value))


@register_jitable
def _carried(square: Square, left: Step, right: Step) -> Square:
    """The covariance of two states one time later, before their shocks."""
    with_value = forward(left, square.value_value, square.rate_value)
    with_rate = forward(left, square.value_rate, square.rate_rate)
    top = forward(right, with_value.value, with_rate.value)
    bottom = forward(right, with_value.rate, with_rate.rate)
    return Square(top.value, top.rate, bottom.value, bottom.rate)


@register_jitable
def _shocked(square: Square, step: Step, size: Lanes) -> Square:
    shared = square.rate_value + size * (step.tied * step.turn)
    return Square(
        square.value_value + size * (step.own * step.own + step.tied * step.tied),
        shared,
        shared,
        square.rate_rate + size * (step.turn * step.turn),
    )


@register_jitable
def less_product(square: Square, left: Pair, right: Pair) -> Square:
    """A matrix less the outer product of two pairs."""
    return Square(
        square.value_value - left.value * right.value,
        square.value_rate - left.value * right.rate,
        square.rate_value - left.rate * right.value,
        square.rate_rate - left.rate * right.rate,
    )


@register_jitable
def entry(matrix: Any, a: int, b: int) -> Square:
    """Any part of a symmetric matrix of which the lower triangle is kept."""
    if b <= a:
        return matrix[a, b]
    mirror = matrix[b, a]
    return Square(mirror.value_value, mirror.rate_value, mirror.value_rate, mirror.rate_rate)


@register_jitable(forceinline=True)
def _predict(system: System, room: FilterRoom, t: int) -> None:
    """Carry the state's mean and covariance into a time."""
    mean, covariance = as_pairs(room.state), as_squares(room.matrix)
    for a in range(len(system.components)):
        step = system.steps[t, system.components[a]]
        mean[a] = forward(step, mean[a].value, mean[a].rate)
        for b in range(a):
            covariance[a, b] = _carried(covariance[a, b], step, system.steps[t, system.components[b]])
        covariance[a, a] = _shocked(_carried(covariance[a, a], step, step), step, as_lanes(system.size)[t, a])


@register_jitable(forceinline=True)
def _update(system: System, room: FilterRoom, t: int, slot: int, reading: Lanes) -> tuple[Lanes, Lanes]:
    """Condition them on a reading. Returns its variance and its standardised squared error."""
    mean, covariance, link = as_pairs(room.state), as_squares(room.matrix), as_pairs(room.link)
    loading, n_blocks = as_lanes(system.loading), len(system.components)
    error, variance = reading, as_lanes(system.noise)[t, slot]
    for a in range(n_blocks):
        value = rate = in_every_lane(0.0)
        for b in range(n_blocks):
            between = entry(covariance, a, b)
            value += between.value_value * loading[t, slot, b]
            rate += between.rate_value * loading[t, slot, b]
        link[a] = Pair(value, rate)
        variance += loading[t, slot, a] * value
        error -= loading[t, slot, a] * mean[a].value
    precision = 1.0 / variance
    for a in range(n_blocks):
        gain = Pair(link[a].value * precision, link[a].rate * precision)
        as_pairs(room.gain)[t, slot, a] = gain
        mean[a] = Pair(mean[a].value + gain.value * error, mean[a].rate + gain.rate * error)
        for b in range(a + 1):
            covariance[a, b] = less_product(covariance[a, b], gain, link[b])
    as_lanes(room.precision)[t, slot] = precision
    as_lanes(room.error)[t, slot] = error
    return variance, error * error * precision


@register_jitable
def clear(system: System, room: FilterRoom) -> None:
    """Set the room's state and matrix to zero."""
    zero = in_every_lane(0.0)
    for a in range(len(system.components)):
        as_pairs(room.state)[a] = Pair(zero, zero)
        for b in range(a + 1):
            as_squares(room.matrix)[a, b] = Square(zero, zero, zero, zero)


@register_jitable
def run_filter(system: System, room: FilterRoom, readings: np.ndarray) -> Lanes:
    """Fill in the gains, precisions and errors. Returns minus twice the log likelihood, less constants."""
    clear(system, room)
    deviance, determinant, factors = in_every_lane(0.0), in_every_lane(1.0), 0
    for t in range(len(readings)):
        _predict(system, room, t)
        for slot in range(system.n_slots):
            variance, square = _update(system, room, t, slot, as_lanes(readings)[t, slot])
            deviance += square
            # A logarithm at every reading would cost more than all the rest.
            determinant *= where_finite(as_lanes(system.noise)[t, slot], variance, 1.0)
            factors += 1
            if factors % 8 == 0 and total(determinant + 1.0 / determinant) > 1e100:
                deviance += lanes.log(determinant)
                determinant = in_every_lane(1.0)
    return deviance + lanes.log(determinant)


@register_jitable
def add_smoothed(system: System, room: FilterRoom) -> None:
    """After `run_filter`, add their means given all the readings to the room's shocks and residuals."""
    size, loading, noise = as_lanes(system.size), as_lanes(system.loading), as_lanes(system.noise)
    gains, precisions, errors = as_pairs(room.gain), as_lanes(room.precision), as_lanes(room.error)
    shocks, residuals = as_pairs(room.shocks), as_lanes(room.residual)
    pull = as_pairs(room.state)  # The slope of the later readings' log likelihood in the state.
    n_blocks = len(system.components)
    clear(system, room)
    for t in range(len(noise) - 1, -1, -1):
        for slot in range(system.n_slots - 1, -1, -1):
            surprise = errors[t, slot] * precisions[t, slot]
            for a in range(n_blocks):
                surprise -= gains[t, slot, a].value * pull[a].value + gains[t, slot, a].rate * pull[a].rate
            for a in range(n_blocks):
                pull[a] = Pair(pull[a].value + loading[t, slot, a] * surprise, pull[a].rate)
            residuals[t, slot] += where_finite(noise[t, slot], noise[t, slot] * surprise, 0.0)
        for a in range(n_blocks):
            step = system.steps[t, system.components[a]]
            z1 = size[t, a] * step.own * pull[a].value
            z2 = size[t, a] * (step.tied * pull[a].value + step.turn * pull[a].rate)
            shocks[t, a] = Pair(
                shocks[t, a].value + step.own * z1 + step.tied * z2, shocks[t, a].rate + step.turn * z2
            )
            pull[a] = backward(step, pull[a].value, pull[a].rate)


@register_jitable
def add_signal(
    system: System, room: FilterRoom, shocks: np.ndarray, factor: float, readings: np.ndarray
) -> None:
    """Add to the readings a multiple of what the blocks make of some shocks."""
    loading, given, sums = as_lanes(system.loading), as_pairs(shocks), as_lanes(readings)
    for a in range(len(system.components)):
        value = rate = in_every_lane(0.0)
        for t in range(len(sums)):
            value, rate = forward(system.steps[t, system.components[a]], value, rate)
            value, rate = value + given[t, a].value, rate + given[t, a].rate
            for slot in range(system.n_slots):
                sums[t, slot] += factor * loading[t, slot, a] * value


@register_jitable
def draw_from_prior(system: System, room: FilterRoom, n_lanes: int, rng: Generator) -> None:
    """Fill in the shocks and residuals of the first lanes, with no regard to any readings."""
    for t in range(len(system.noise)):
        for a in range(len(system.components)):
            step = system.steps[t, system.components[a]]
            for lane in range(n_lanes):
                scale = np.sqrt(system.size[t, a, lane])
                z1 = scale * rng.standard_normal() if step.own else 0.0
                z2 = scale * rng.standard_normal() if step.turn else 0.0
                room.shocks[t, a, 0, lane] = step.own * z1 + step.tied * z2
                room.shocks[t, a, 1, lane] = step.turn * z2
        for slot in range(system.n_slots):
            for lane in range(n_lanes):
                noise = system.noise[t, slot, lane]
                room.residual[t, slot, lane] = (
                    np.sqrt(noise) * rng.standard_normal() if noise < np.inf else 0.0
                )


@register_jitable
def draw_given(system: System, room: FilterRoom, readings: np.ndarray, n_lanes: int, rng: Generator) -> None:
    """Draw the shocks and residuals given the readings.

    A draw from the prior is corrected by the smoothed difference between the real readings and its own.
    """
    draw_from_prior(system, room, n_lanes, rng)
    given, residuals, difference = as_lanes(readings), as_lanes(room.residual), as_lanes(room.error)
    for t in range(len(given)):
        for slot in range(system.n_slots):
            difference[t, slot] = given[t, slot] - residuals[t, slot]
    add_signal(system, room, room.shocks, -1.0, room.error)
    run_filter(system, room, room.error)
    add_smoothed(system, room)


@register_jitable
def signal_variances(system: System, slot: int, variances: np.ndarray) -> None:
    """Fill in the variance of a slot's signal at each time, in the first lane, before any readings."""
    variances[:] = 0.0
    for a, component in enumerate(system.components):
        square = Square(0.0, 0.0, 0.0, 0.0)
        for t in range(len(variances)):
            step = system.steps[t, component]
            square = _shocked(_carried(square, step, step), step, system.size[t, a, 0])
            variances[t] += system.loading[t, slot, a, 0] ** 2 * square.value_value
