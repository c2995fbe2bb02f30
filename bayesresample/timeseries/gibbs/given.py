"""What follows from given draws: variances, likelihoods, new data and residuals."""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs import subjects
from bayesresample.timeseries.gibbs.filter import (
    add_signal,
    add_smoothed,
    draw_from_prior,
    draw_given,
    run_filter,
    signal_variances,
)
from bayesresample.timeseries.gibbs.lanes import WIDTH, as_lanes
from bayesresample.timeseries.gibbs.parameters import set_laws, set_profiles
from bayesresample.timeseries.gibbs.subjects import copy
from bayesresample.timeseries.gibbs.sweep import ChainInputs, State


class Given(NamedTuple):
    """Each array has the draws first."""

    values: np.ndarray
    coefficients: np.ndarray
    means: np.ndarray


class Wanted(NamedTuple):
    """Room for the answers, with the draws first. An array that has no draws is not wanted."""

    noise: np.ndarray  # (group, time): the variance of a row's noise
    variance: np.ndarray  # (group, time): that of a subject's curve
    deviance: np.ndarray  # (tile, lane): minus twice the log density of a subject's cells, less constants
    new_curves: np.ndarray  # (tile, time, slot, lane): of new subjects
    smoothed: np.ndarray  # (tile, time, slot, lane): the mean of each cell's residual, seen or not
    residual: np.ndarray  # (tile, time, slot, lane): a draw of each cell's, net of its subject's curves


@register_jitable
def evaluate(study: ChainInputs, state: State, given: Given, wanted: Wanted, rng: Generator) -> None:
    rules, cast, cells, tier = study.rules, study.cast, study.cells, study.tiers[0]
    scales, curves, room = state.scales, state.curves, state.subject_room
    for draw in range(len(given.values)):
        copy(given.values[draw], scales.values)
        copy(given.coefficients[draw], curves.coefficients)
        copy(given.means[draw], curves.means)
        set_laws(rules, scales, tier.first_component, tier.stop_component)
        set_profiles(rules, scales)
        subjects.set_own(cast, cells, curves)
        if len(wanted.noise):
            copy(scales.noise, wanted.noise[draw])
        for cohort in cast.cohorts:
            system = subjects.cohort_system(rules, scales, cast, cohort, state.subject_system)
            for slot in range(system.n_slots if len(wanted.variance) else 0):
                signal_variances(
                    system, slot, wanted.variance[draw, cast.group_of_strand[cohort.first_strand + slot]]
                )
            for tile in range(cohort.first_tile, cohort.stop_tile):
                subjects.set_noise(scales, cast, cells, cohort, tile, system)
                if len(wanted.new_curves):
                    draw_from_prior(system, room, WIDTH, rng)
                    add_signal(system, room, room.shocks, 1.0, wanted.new_curves[draw, tile])
                if len(wanted.residual):
                    draw_given(system, room, curves.own[tile], WIDTH, rng)
                    copy(room.residual, wanted.residual[draw, tile])
                if len(wanted.deviance) or len(wanted.smoothed):
                    deviance = run_filter(system, room, curves.own[tile])
                    if len(wanted.deviance):
                        as_lanes(wanted.deviance)[draw, tile] = deviance
                if len(wanted.smoothed):
                    room.shocks[:] = room.residual[:] = 0.0
                    add_smoothed(system, room)
                    copy(room.residual, wanted.smoothed[draw, tile])
                    add_signal(system, room, room.shocks, 1.0, wanted.smoothed[draw, tile])
