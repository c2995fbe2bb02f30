"""One chain of the general model."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs import groups, subjects
from bayesresample.timeseries.gibbs.filter import FilterRoom, System, forward, run_filter
from bayesresample.timeseries.gibbs.groups import Batches, CurvePool
from bayesresample.timeseries.gibbs.lanes import total
from bayesresample.timeseries.gibbs.mixing import Mixing, renew_rows, set_fitted
from bayesresample.timeseries.gibbs.parameters import (
    Proposal,
    Rules,
    Scales,
    log_prior,
    propose,
    set_factors,
    set_laws,
    set_profiles,
    settle,
)
from bayesresample.timeseries.gibbs.stretching import stretch
from bayesresample.timeseries.gibbs.subjects import Cast, Cells, CoefficientRoom, Curves, NormalRows, copy

# The components come in this order, and then the rest of the groups' and the subjects'.
TREND, JUMPS = 0, 1
# Each tier has its own batches, components and moves. The subjects' has no batches.
TIER = np.dtype(
    [(f"{end}_{name}", np.int64) for name in ("batch", "component", "move") for end in ("first", "stop")],
    align=True,
)


class ChainInputs(NamedTuple):
    """What the chains share, but for ``rows`` and ``cells`` if the family renews those."""

    rules: Rules
    cast: Cast
    mixing: Mixing
    rows: NormalRows
    cells: Cells
    batches: Batches
    tiers: np.ndarray  # of TIER: the subjects, the groups, any sets of groups that share subjects, the trend


class State(NamedTuple):
    """What is one chain's own."""

    scales: Scales
    proposal: Proposal
    curves: Curves
    subject_system: System
    subject_room: FilterRoom
    regression: CoefficientRoom
    pool: CurvePool
    pool_room: FilterRoom
    parts: np.ndarray  # (2, group, time): the jumps and the drift


class Record(NamedTuple):
    """Room for draws, which each array has first."""

    position: np.ndarray
    values: np.ndarray
    coefficients: np.ndarray
    log_overdispersion: np.ndarray
    means: np.ndarray
    parts: np.ndarray


@register_jitable
def _update_subjects(study: ChainInputs, state: State, tuning: float, rng: Generator) -> None:
    rules, cast, cells, tier = study.rules, study.cast, study.cells, study.tiers[0]
    scales, curves, system, room = state.scales, state.curves, state.subject_system, state.subject_room
    subjects.set_own(cast, cells, curves)
    current = correction = 0.0
    # The first round only finds the present density, and the last only restores the laws.
    for move in range(tier.first_move - 1, tier.stop_move + 1):
        is_move = tier.first_move <= move < tier.stop_move
        if is_move:
            correction = propose(state.proposal, move, scales.position, rng)
        density = log_prior(rules, scales)
        if density > -np.inf:
            set_laws(rules, scales, tier.first_component, tier.stop_component)
            set_factors(rules, scales)
            set_profiles(rules, scales)
            if move < tier.stop_move:
                density += subjects.log_likelihood(rules, scales, cast, cells, curves, system, room)
        if not is_move or settle(
            state.proposal, move, scales.position, density - current + correction, tuning, rng
        ):
            current = density
    if len(cells.means) > 1:
        subjects.draw_coefficients(rules, scales, cast, cells, curves, system, room, state.regression, rng)
        subjects.set_own(cast, cells, curves)
    subjects.draw_subjects(rules, scales, cast, cells, curves, system, room, rng)


@register_jitable
def _update_tier(study: ChainInputs, state: State, which: int, tuning: float, rng: Generator) -> None:
    rules, cast, batches, tier = study.rules, study.cast, study.batches, study.tiers[which]
    scales, curves, pool, room = state.scales, state.curves, state.pool, state.pool_room
    system, gathered = pool.system, -1
    current = correction = 0.0
    for move in range(tier.first_move - 1, tier.stop_move + 1):
        is_move = tier.first_move <= move < tier.stop_move
        if is_move:
            correction = propose(state.proposal, move, scales.position, rng)
        density = log_prior(rules, scales)
        if density > -np.inf:
            set_laws(rules, scales, tier.first_component, tier.stop_component)
            for batch in range(tier.first_batch, tier.stop_batch if move < tier.stop_move else 0):
                if batch != gathered:
                    system, gathered = (
                        groups.gather(rules, scales, cast, curves, batches, batch, pool, room),
                        batch,
                    )
                density -= total(run_filter(system, room, pool.readings)) / 2
        if not is_move or settle(
            state.proposal, move, scales.position, density - current + correction, tuning, rng
        ):
            current = density
    for batch in range(tier.first_batch, tier.stop_batch):
        if batch != gathered:
            system, gathered = groups.gather(rules, scales, cast, curves, batches, batch, pool, room), batch
        if tier.first_component == JUMPS:
            groups.renew_jumps(system, 0, batches.n_lanes[batch], pool, room, rng)
        groups.redraw(system, curves, batches, batch, pool, room, rng)
        if tier.first_component == JUMPS:
            for curve, lane in enumerate(batches.lane_of_curve[batch]):
                if lane >= 0 and cast.component_of_curve[curve] == JUMPS:
                    profile = scales.profiles[rules.components[JUMPS].profile, 0]
                    groups.swap_jumps(scales, cast, curves, JUMPS, profile, curve, rng)
                    groups.draw_jump_sizes(scales, curves, JUMPS, curve, rng)


@register_jitable
def _update_rows(study: ChainInputs, state: State, rng: Generator) -> None:
    scales, curves = state.scales, state.curves
    set_fitted(study.rows, scales, study.cast, study.cells, curves, rng)
    if study.mixing.stretches:
        stretch(study.rules, study.mixing, scales, state.proposal, curves, state.regression.prior_sd, rng)
    renew_rows(study.mixing, study.rows, scales, curves, rng)
    subjects.collect(study.rows, study.cells)


@register_jitable
def _add_up(study: ChainInputs, state: State) -> None:
    """Each group's mean, from the shocks of its curves."""
    curves, scales = state.curves, state.scales
    curves.means[:] = state.parts[:] = 0.0
    for group, strand in enumerate(study.cast.strand_of_group):
        for c in range(study.tiers[0].first_component):
            curve = study.cast.curve_of[strand, c]
            profile = scales.profiles[study.rules.components[c].profile, group]
            value = rate = 0.0
            for t in range(len(profile) if curve >= 0 else 0):
                value, rate = forward(scales.steps[t, c], value, rate)
                value, rate = value + curves.shocks[curve, t, 0], rate + curves.shocks[curve, t, 1]
                curves.means[group, t] += profile[t] * value
                if c != TREND:
                    state.parts[int(c != JUMPS), group, t] += profile[t] * value


@register_jitable
def run_chain(
    study: ChainInputs, state: State, thin: int, tuning: float, record: Record, rng: Generator
) -> None:
    """Fill the record, with ``thin`` sweeps to a draw. A ``tuning`` above zero tunes the moves."""
    for draw in range(len(record.position)):
        for _ in range(thin):
            _update_subjects(study, state, tuning, rng)
            for which in range(1, len(study.tiers)):
                _update_tier(study, state, which, tuning, rng)
            if len(state.curves.fitted):
                _update_rows(study, state, rng)
            _add_up(study, state)
        copy(state.scales.position, record.position[draw])
        copy(state.scales.values, record.values[draw])
        copy(state.curves.coefficients, record.coefficients[draw])
        copy(state.curves.overdispersion[0], record.log_overdispersion[draw])
        copy(state.curves.means, record.means[draw])
        copy(state.parts, record.parts[draw])
