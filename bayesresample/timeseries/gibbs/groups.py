"""The groups' part of a sweep.

Drawing a group's curve given its subjects' would barely move it, and so would drawing the trend given the
groups' curves. So a draw also moves what the curves beneath it have in common. The weighted mean of their
shocks is independent of how they differ from it, and is itself a curve of the same law. Each lane of a
batch pools some groups in this way: first each group alone, and last all of them with the trend.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs.filter import (
    FilterRoom,
    System,
    add_signal,
    backward,
    clear,
    draw_given,
    entry,
    less_product,
    run_filter,
)
from bayesresample.timeseries.gibbs.lanes import Pair, Square, as_lanes, as_pairs, as_squares, in_every_lane
from bayesresample.timeseries.gibbs.parameters import Rules, Scales
from bayesresample.timeseries.gibbs.subjects import Cast, Curves


class Batches(NamedTuple):
    """Which curves are pooled in each batch of lanes, and which strands they are read in. -1 is none."""

    lane_of_curve: np.ndarray  # (batch, curve)
    block_of_curve: np.ndarray
    lane_of_strand: np.ndarray  # (batch, strand)
    slot_of_strand: np.ndarray
    components: np.ndarray  # (batch, block)
    n_blocks: np.ndarray
    n_slots: np.ndarray
    n_lanes: np.ndarray


class CurvePool(NamedTuple):
    """Working space for one batch."""

    system: System
    shocks: np.ndarray  # (time, block, 2, lane): the weighted mean of the pooled curves'
    readings: np.ndarray  # (time, slot, lane): each strand's residual, with the pooled curves put back
    change: np.ndarray  # (2, lane)


@register_jitable
def gather(
    rules: Rules,
    scales: Scales,
    cast: Cast,
    curves: Curves,
    batches: Batches,
    batch: int,
    pool: CurvePool,
    room: FilterRoom,
) -> System:
    """The model of a batch. Fills in the pool's shocks and readings."""
    spare, components = pool.system, batches.components[batch, : batches.n_blocks[batch]]
    system = System(scales.steps, components, batches.n_slots[batch], spare.size, spare.loading, spare.noise)
    size, shocks, loading = as_lanes(system.size), as_pairs(pool.shocks), as_lanes(system.loading)
    noise, readings = as_lanes(system.noise), as_lanes(pool.readings)
    zero, n_times = in_every_lane(0.0), len(size)
    for t in range(n_times):
        for block in range(len(components)):
            # So small a weight changes no mean, and keeps an empty lane's arithmetic finite.
            size[t, block], shocks[t, block] = in_every_lane(1e-30), Pair(zero, zero)
            for slot in range(system.n_slots):
                loading[t, slot, block] = zero
        for slot in range(system.n_slots):
            noise[t, slot], readings[t, slot] = in_every_lane(np.inf), zero
    for curve, lane in enumerate(batches.lane_of_curve[batch]):
        block = batches.block_of_curve[batch, curve]
        for t in range(n_times if lane >= 0 else 0):
            weight = curves.weight[curve, t]
            system.size[t, block, lane] += weight
            pool.shocks[t, block, 0, lane] += weight * curves.shocks[curve, t, 0]
            pool.shocks[t, block, 1, lane] += weight * curves.shocks[curve, t, 1]
    for t in range(n_times):
        for block in range(len(components)):
            size[t, block] = 1.0 / size[t, block]
            shocks[t, block] = Pair(
                shocks[t, block].value * size[t, block], shocks[t, block].rate * size[t, block]
            )
    for strand, lane in enumerate(batches.lane_of_strand[batch]):
        if lane < 0:
            continue
        slot = batches.slot_of_strand[batch, strand]
        for t in range(n_times):
            system.noise[t, slot, lane] = 1 / curves.precision[strand, t]
            pool.readings[t, slot, lane] = curves.residual[strand, t]
        for block, c in enumerate(components):
            curve = cast.curve_of[strand, c]
            profile = scales.profiles[rules.components[c].profile, cast.group_of_strand[strand]]
            for t in range(n_times if curve >= 0 and batches.lane_of_curve[batch, curve] >= 0 else 0):
                system.loading[t, slot, block, lane] = profile[t]
    add_signal(system, room, pool.shocks, 1.0, pool.readings)
    return system


@register_jitable
def redraw(
    system: System,
    curves: Curves,
    batches: Batches,
    batch: int,
    pool: CurvePool,
    room: FilterRoom,
    rng: Generator,
) -> None:
    """Draw the pooled shocks afresh, and move every curve of a pool by the change."""
    draw_given(system, room, pool.readings, batches.n_lanes[batch], rng)
    n_times = len(system.noise)
    for curve, lane in enumerate(batches.lane_of_curve[batch]):
        block = batches.block_of_curve[batch, curve]
        for t in range(n_times if lane >= 0 else 0):
            for part in range(2):
                curves.shocks[curve, t, part] += (
                    room.shocks[t, block, part, lane] - pool.shocks[t, block, part, lane]
                )
    for strand, lane in enumerate(batches.lane_of_strand[batch]):
        for t in range(n_times if lane >= 0 else 0):
            curves.residual[strand, t] = room.residual[t, batches.slot_of_strand[batch, strand], lane]


@register_jitable
def renewed_variance(old: float, usual: float, precision: float, pull: float, rng: Generator) -> float:
    """A Metropolis step for the variance of a Cauchy step, with the step itself integrated out.

    The variance is ``usual`` over a squared standard normal. The data say
    exp(pull * step - precision * step**2 / 2). Where they suggest a jump, half of the proposals are of its
    size, which the prior would seldom offer.
    """
    suggested = (pull / precision) ** 2 if pull * pull > 4 * precision > 0 else 0.0
    is_suggested = suggested > usual
    new = (suggested if is_suggested and rng.random() < 0.5 else usual) / rng.standard_normal() ** 2
    old_inflation, new_inflation = 1 + old * precision, 1 + new * precision
    exponent = pull * pull * (new - old) / (old_inflation * new_inflation)
    threshold = rng.random()
    if is_suggested:
        odds, excess = np.sqrt(suggested / usual), (suggested - usual) / 2
        threshold *= (1 + odds * np.exp(-excess / new)) / (1 + odds * np.exp(-excess / old))
    return new if threshold**2 * new_inflation < old_inflation * np.exp(exponent) else old


@register_jitable
def _learn_reading(system: System, room: FilterRoom, t: int, slot: int) -> None:
    """Add one reading to what the later ones say about the state: their pull, and their information."""
    loading, gains = as_lanes(system.loading), as_pairs(room.gain)
    information, pull, link = as_squares(room.matrix), as_pairs(room.state), as_pairs(room.link)
    n_blocks, zero = len(system.components), in_every_lane(0.0)
    precision = as_lanes(room.precision)[t, slot]
    surprise = as_lanes(room.error)[t, slot] * precision
    for a in range(n_blocks):
        value = rate = zero
        for b in range(n_blocks):
            between, gain = entry(information, a, b), gains[t, slot, b]
            value += between.value_value * gain.value + between.value_rate * gain.rate
            rate += between.rate_value * gain.value + between.rate_rate * gain.rate
        link[a], gain = Pair(value, rate), gains[t, slot, a]
        precision += gain.value * value + gain.rate * rate
        surprise -= gain.value * pull[a].value + gain.rate * pull[a].rate
    for a in range(n_blocks):
        read = Pair(loading[t, slot, a], zero)
        pull[a] = Pair(pull[a].value + read.value * surprise, pull[a].rate)
        net = Pair(link[a].value - precision * read.value, link[a].rate)
        for b in range(a + 1):
            square = less_product(information[a, b], read, link[b])
            information[a, b] = less_product(square, net, Pair(loading[t, slot, b], zero))


@register_jitable
def _step_back(system: System, room: FilterRoom, t: int) -> None:
    """Make that pull and information concern the state one time earlier."""
    information, pull = as_squares(room.matrix), as_pairs(room.state)
    for a in range(len(system.components)):
        left = system.steps[t, system.components[a]]
        pull[a] = backward(left, pull[a].value, pull[a].rate)
        for b in range(a + 1):
            right, square = system.steps[t, system.components[b]], information[a, b]
            with_value = backward(left, square.value_value, square.rate_value)
            with_rate = backward(left, square.value_rate, square.rate_rate)
            top = backward(right, with_value.value, with_rate.value)
            bottom = backward(right, with_value.rate, with_rate.rate)
            information[a, b] = Square(top.value, top.rate, bottom.value, bottom.rate)


@register_jitable
def renew_jumps(
    system: System, block: int, n_lanes: int, pool: CurvePool, room: FilterRoom, rng: Generator
) -> None:
    """Offer each Cauchy step of a block a new size, last first, with every curve integrated out.

    References
    ----------
    de Jong (1989), Smoothing and interpolation with the state-space model.
    """
    run_filter(system, room, pool.readings)
    information, pull, link = as_squares(room.matrix), as_pairs(room.state), as_pairs(room.link)
    n_blocks = len(system.components)
    clear(system, room)
    pool.change[:] = 0.0
    for t in range(len(system.noise) - 1, 0, -1):
        for slot in range(system.n_slots - 1, -1, -1):
            _learn_reading(system, room, t, slot)
        usual = system.steps[t, system.components[block]].own ** 2
        for lane in range(n_lanes):
            old, known = usual * system.size[t, block, lane], room.matrix[block, block, 0, lane]
            # The filter counted the step's present variance. Without it the data would say this much more.
            more = 1 / max(1 - old * known, 1e-12)
            new = renewed_variance(old, usual, more * known, more * room.state[block, 0, lane], rng)
            system.size[t, block, lane] = new / usual
            pool.change[0, lane] = (new - old) / (1 / more + new * known)
        change, jump_pull = as_lanes(pool.change)[0], pull[block].value
        for a in range(n_blocks):
            link[a] = Pair(entry(information, a, block).value_value, entry(information, a, block).rate_value)
        for a in range(n_blocks):
            loss = Pair(change * link[a].value, change * link[a].rate)
            pull[a] = Pair(pull[a].value - loss.value * jump_pull, pull[a].rate - loss.rate * jump_pull)
            for b in range(a + 1):
                information[a, b] = less_product(information[a, b], loss, link[b])
        _step_back(system, room, t)


@register_jitable
def swap_jumps(
    scales: Scales, cast: Cast, curves: Curves, c: int, profile: np.ndarray, curve: int, rng: Generator
) -> None:
    """Exchange neighbouring steps of one group's Cauchy walk, which moves a jump by one time."""
    steps, n_times = curves.shocks[curve, :, 0], len(profile)
    is_forward = rng.random() < 0.5
    for k in range(1, n_times - 1):
        t = k if is_forward else n_times - 1 - k
        before, after = steps[t], steps[t + 1]
        shift, log_ratio = profile[t] * (after - before), 0.0
        for strand in range(len(cast.curve_of)):
            if cast.curve_of[strand, c] == curve:
                log_ratio += curves.precision[strand, t] * shift * (curves.residual[strand, t] - shift / 2)
        left, right = scales.steps[t, c].own ** 2, scales.steps[t + 1, c].own ** 2
        if left != right:
            log_ratio += np.log(
                (left + before**2) * (right + after**2) / ((left + after**2) * (right + before**2))
            )
        if log_ratio > -rng.standard_exponential():
            steps[t], steps[t + 1] = after, before
            for strand in range(len(cast.curve_of)):
                if cast.curve_of[strand, c] == curve:
                    curves.residual[strand, t] -= shift


@register_jitable
def draw_jump_sizes(scales: Scales, curves: Curves, c: int, curve: int, rng: Generator) -> None:
    """A Cauchy step is a normal one whose weight is a squared standard normal. Draw that given the step."""
    for t in range(1, len(scales.steps)):
        step = curves.shocks[curve, t, 0] / scales.steps[t, c].own
        curves.weight[curve, t] = 2 * rng.standard_exponential() / (1 + step * step)
