"""The scales: their priors, the Metropolis step that moves them, and the components' laws that they set."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.components import Law, PriorKind, Profile
from bayesresample.timeseries.gibbs.filter import Step

# A component's four scales are each a factor times a parameter.
COMPONENT = np.dtype(
    [("law", np.int64), ("profile", np.int64), ("parameter", np.int64, 4), ("factor", float, 4)], align=True
)
# The coordinates from first to stop have this prior.
PRIOR = np.dtype(
    [
        ("kind", np.int64),
        ("first", np.int64),
        ("stop", np.int64),
        ("centre", float),
        ("width", float),
        ("least", float),
    ],
    align=True,
)
STUDENT_DF = 3.0
_PROPOSAL_DF = 4.0
_ACCEPTANCE = 0.45
_TINY = 1e-30  # spares a model with neither noise nor subjects from dividing by zero


class Places(NamedTuple):
    """Where some parameters begin among `Scales.values`. One that a model lacks points to the zeros."""

    sigma_obs: int
    sigma_subject_walk: int
    sigma_subject_bend: int
    subject_length: int
    noise_power: int
    group_scale: int
    group_tilt: int
    noise_ratio: int
    spread_steps: int


class Rules(NamedTuple):
    """How parameters become laws. None of it changes."""

    components: np.ndarray  # of COMPONENT
    priors: np.ndarray  # of PRIOR
    places: Places
    gap: np.ndarray  # before each time, in median gaps, with a zero at each end
    clock: np.ndarray
    knot: np.ndarray  # each time's place among the knots of the spread, as a fraction
    anchor: int
    n_alike: int  # the first times, at which the groups share one spread
    visit_gap: float  # the usual time between a subject's rows, by the clock; zero unless there is noise too
    noise_width: float
    walk_width: float
    group_basis: np.ndarray  # (group, group - 1): orthonormal columns that sum to zero
    extra_noise: np.ndarray  # (group, time): a variance that no parameter changes


class Scales(NamedTuple):
    """The parameters of one chain, and what follows from them."""

    position: np.ndarray  # the coordinates in which the chain moves
    values: np.ndarray  # the parameters, a one, some zeros, and then the next three arrays
    spread: np.ndarray  # at each knot
    group_scales: np.ndarray  # (group, 2): at the first time and at the last
    noise_ratios: np.ndarray  # of each group
    steps: np.ndarray  # (time, component) of STEP
    profiles: np.ndarray  # (Profile, group, time)
    noise: np.ndarray  # (group, time): the variance of a row of unit precision


class Proposal(NamedTuple):
    """A normal approximation to the posterior, learnt in warm-up, and lines along which to move in it."""

    centre: np.ndarray
    directions: np.ndarray  # (line, coordinate): a step of one SD along the line
    gauges: np.ndarray  # (line, coordinate): its product with the offset from the centre is in those SDs
    moves: np.ndarray  # (move, 2): the first and stop of the lines that move together, and are independent
    angles: np.ndarray  # of each move. A right angle forgets where the chain was.
    standard: np.ndarray  # the position along each line of the move in hand
    old: np.ndarray  # the position before that move


@register_jitable
def _noise_and_walk(rules: Rules, scales: Scales) -> float:
    """Fill in those two scales from their coordinates, and return their log density there.

    The data tell how much a subject's rows vary from one visit to the next, but hardly which of the noise,
    the walk and the bends does that. So the coordinates are the log SD of that jitter, and an angle that
    divides what the bends leave of it.
    """
    places, values = rules.places, scales.values
    fading = np.sqrt(3.0) * rules.visit_gap / values[places.subject_length]
    of_walk = np.tanh(fading)
    of_bend = of_walk - fading * (1 - of_walk**2)
    jitter, angle = np.exp(2 * scales.position[places.sigma_obs]), scales.position[places.sigma_subject_walk]
    left = jitter - of_bend * values[places.sigma_subject_bend] ** 2
    if not (left > 0 and 0 < angle < np.pi / 2):
        return -np.inf
    noise = values[places.sigma_obs] = np.sqrt(left) * np.cos(angle)
    walk = values[places.sigma_subject_walk] = np.sqrt(left / of_walk) * np.sin(angle)
    squares = (noise / rules.noise_width) ** 2 + (walk / rules.walk_width) ** 2
    return np.log(jitter / np.sqrt(of_walk)) - squares / 2


@register_jitable
def log_prior(rules: Rules, scales: Scales) -> float:
    """The log density of the position, up to a constant. Fills in the parameters' values."""
    log_density, density = 0.0, 1.0
    for prior in rules.priors:
        x = scales.position[prior.first]
        if prior.kind == PriorKind.STUDENT:
            # The inverse hyperbolic sine has light tails, where a chain would stick in Student's own.
            squares = 0.0
            for k in range(prior.first, prior.stop):
                rising = np.exp(scales.position[k])
                scales.values[k] = prior.width * (rising - 1 / rising)
                squares += (rising - 1 / rising) ** 2
                density *= (rising + 1 / rising) / 2
            log_density -= (STUDENT_DF + prior.stop - prior.first) / 2 * np.log(1 + squares / STUDENT_DF)
        elif prior.kind == PriorKind.HALF_NORMAL:
            # A scale that may be near zero has a nearly normal square root.
            scales.values[prior.first] = x * x
            log_density -= (x * x / prior.width) ** 2 / 2
            density *= max(x, 0.0)
        elif prior.kind == PriorKind.PARETO:
            scales.values[prior.first] = np.exp(x * x)
            log_density -= x * x / prior.width
            density *= max(x, 0.0)
        else:
            for k in range(prior.first, prior.stop):
                x = scales.position[k]
                scales.values[k] = prior.least + np.exp(x) if prior.kind == PriorKind.LOG_NORMAL else x
                log_density -= ((x - prior.centre) / prior.width) ** 2 / 2
    if rules.visit_gap:
        log_density += _noise_and_walk(rules, scales)
    return log_density + np.log(density) if density < np.inf else -np.inf


@register_jitable
def _set(step: Step, decay: float, gap: float, own: float, tied: float, turn: float) -> None:
    step.decay, step.gap, step.own, step.tied, step.turn = decay, gap, own, tied, turn


@register_jitable
def _trend_law(steps: np.ndarray, gap: np.ndarray, level: float, slope: float, bend: float) -> None:
    _set(steps[0], 1.0, 0.0, level, 0.0, slope)
    for t in range(1, len(steps)):
        _set(steps[t], 1.0, gap[t], 0.0, 0.0, bend * np.sqrt((gap[t] + gap[t + 1]) / 2))


@register_jitable
def _jumps_law(steps: np.ndarray, gap: np.ndarray, start: float, jump: float) -> None:
    for t in range(len(steps)):
        _set(steps[t], 1.0, 0.0, jump * gap[t] if t else start, 0.0, 0.0)


@register_jitable
def _line_law(steps: np.ndarray, clock: np.ndarray, level: float, slope: float) -> None:
    _set(steps[0], 1.0, 0.0, level, -slope / 2, slope)
    for t in range(1, len(steps)):
        _set(steps[t], 1.0, clock[t] - clock[t - 1], 0.0, 0.0, 0.0)


@register_jitable
def _wave_step(step: Step, decay: float, gap: float, walk: float, bend: float, speed: float) -> None:
    """The shock is what keeps the state's covariance as it is."""
    value_value = walk**2 + bend**2
    value_rate = speed * bend**2
    rate_rate = 2 * speed * value_rate
    carried_value_rate = value_rate + gap * rate_rate
    carried_value_value = value_value + gap * (value_rate + carried_value_rate)
    turn = np.sqrt(rate_rate * (1 - decay**2))
    tied = (value_rate - decay**2 * carried_value_rate) / turn if turn > 0 else 0.0
    own = np.sqrt(max(value_value - decay**2 * carried_value_value - tied**2, 0.0))
    _set(step, decay, gap, own, tied, turn)


@register_jitable
def _wave_law(
    steps: np.ndarray, clock: np.ndarray, walk: float, bend: float, length: float, warp: float
) -> None:
    speed = np.sqrt(3.0) / length
    _wave_step(steps[0], 0.0, 0.0, walk, bend, speed)
    for t in range(1, len(steps)):
        pace = np.exp(warp * (clock[t] + clock[t - 1] - 1) / 2)
        gap, last = pace * (clock[t] - clock[t - 1]), steps[t - 1]
        if abs(gap - last.gap) < 1e-14:
            _set(steps[t], last.decay, last.gap, last.own, last.tied, last.turn)
        else:
            _wave_step(steps[t], np.exp(-speed * gap), gap, walk, bend, speed)


@register_jitable
def _scale(component: Any, which: int, scales: Scales) -> float:
    return component.factor[which] * scales.values[component.parameter[which]]


@register_jitable
def set_laws(rules: Rules, scales: Scales, first: int, stop: int) -> None:
    """Work out the steps of some components."""
    for c in range(first, stop):
        component, steps = rules.components[c], scales.steps[:, c]
        one, two, three = (
            _scale(component, 0, scales),
            _scale(component, 1, scales),
            _scale(component, 2, scales),
        )
        if component.law == Law.TREND:
            _trend_law(steps, rules.gap, one, two, three)
        elif component.law == Law.JUMPS:
            _jumps_law(steps, rules.gap, one, two)
        elif component.law == Law.LINE:
            _line_law(steps, rules.clock, one, two)
        else:
            _wave_law(steps, rules.clock, one, two, three, _scale(component, 3, scales))


@register_jitable
def _between(start: float, end: float, share: float) -> float:
    return start + share * (end - start)


@register_jitable
def set_factors(rules: Rules, scales: Scales) -> None:
    """Work out the spread at the knots, and the groups' scales."""
    values, places, spread = scales.values, rules.places, scales.spread
    spread[rules.anchor] = 1.0
    for k in range(rules.anchor, len(spread) - 1):
        spread[k + 1] = spread[k] * np.exp(values[places.spread_steps + k])
    for k in range(rules.anchor - 1, -1, -1):
        spread[k] = spread[k + 1] * np.exp(-values[places.spread_steps + k])
    for group, basis in enumerate(rules.group_basis):
        scale = tilt = ratio = 0.0
        for k, weight in enumerate(basis):
            scale += weight * values[places.group_scale + k]
            tilt += weight * values[places.group_tilt + k]
            ratio += weight * values[places.noise_ratio + k]
        scales.group_scales[group, 0], scales.group_scales[group, 1] = (
            np.exp(scale - tilt),
            np.exp(scale + tilt),
        )
        scales.noise_ratios[group] = np.exp(ratio)


@register_jitable
def _curve_variance(rules: Rules, scales: Scales) -> float:
    """Of a subject's curve in mid-series."""
    variance = 0.0
    for component in rules.components:
        if component.profile == Profile.SPREAD:
            variance += _scale(component, 0, scales) ** 2
            variance += _scale(component, 1, scales) ** 2 if component.law == Law.WAVE else 0.0
    return variance


@register_jitable
def _divided(spread: float, curve: float, noise: float, power: float) -> tuple[float, float]:
    """The factors of the curve and of the noise, whose variances in mid-series are given.

    Together they grow as the spread, and the noise's is the curve's times spread ** (power - 1).
    """
    ratio = np.exp((power - 1) * np.log(spread))
    of_curve = spread * np.sqrt((curve + noise) / (curve + noise * ratio**2))
    return of_curve, of_curve * ratio


@register_jitable
def set_profiles(rules: Rules, scales: Scales) -> None:
    """Work out the size of the subjects' curves and of the noise, in each group and at each time."""
    sigma, power = scales.values[rules.places.sigma_obs] + _TINY, scales.values[rules.places.noise_power]
    variance = _curve_variance(rules, scales)
    knot = -1
    before = after = _divided(scales.spread[0], variance, sigma**2, power)
    for t, place in enumerate(rules.knot):
        if place > knot + 1 or t == 0:
            knot += 1
            before, after = after, _divided(scales.spread[knot + 1], variance, sigma**2, power)
        of_curve = _between(before[0], after[0], place - knot)
        of_noise = _between(before[1], after[1], place - knot)
        for group, ratio in enumerate(scales.noise_ratios):
            scale = _between(scales.group_scales[group, 0], scales.group_scales[group, 1], rules.clock[t])
            if t < rules.n_alike:
                scale = ratio = 1.0
            scales.profiles[Profile.SPREAD.value, group, t] = scale * of_curve
            scales.noise[group, t] = (scale * ratio * sigma * of_noise) ** 2 + rules.extra_noise[group, t]


@register_jitable
def propose(proposal: Proposal, move: int, position: np.ndarray, rng: Generator) -> float:
    """Move the position, and return the Hastings correction.

    The move is Crank-Nicolson's about a Student approximation. With a small angle it is a random walk,
    and where the approximation is good it is an independent draw.
    """
    first, stop = proposal.moves[move, 0], proposal.moves[move, 1]
    standard, before, after = proposal.standard, _PROPOSAL_DF, _PROPOSAL_DF
    for line in range(first, stop):
        along = 0.0
        for k in range(len(position)):
            along += proposal.gauges[line, k] * (position[k] - proposal.centre[k])
        standard[line] = along
        before += along**2
    for k in range(len(position)):
        proposal.old[k] = position[k]
    shape = (_PROPOSAL_DF + stop - first) / 2
    # Now and then a short step frees a chain from where the approximation is poor.
    angle = proposal.angles[move] * (0.3 if rng.random() < 0.15 else 1.0)
    stride = np.sin(angle) * np.sqrt(before / (2 * rng.standard_gamma(shape)))
    kept = np.cos(angle)
    for line in range(first, stop):
        change = (kept - 1) * standard[line] + stride * rng.standard_normal()
        after += (standard[line] + change) ** 2
        for k in range(len(position)):
            position[k] += change * proposal.directions[line, k]
    return shape * np.log(after / before)


@register_jitable
def settle(
    proposal: Proposal, move: int, position: np.ndarray, log_ratio: float, tuning: float, rng: Generator
) -> bool:
    """Keep the move in hand or take it back, and tune its angle by so much."""
    accepted = log_ratio > -rng.standard_exponential()
    if not accepted:
        for k in range(len(position)):
            position[k] = proposal.old[k]
    if tuning:
        proposal.angles[move] = min(proposal.angles[move] * np.exp(tuning * (accepted - _ACCEPTANCE)), 2.0)
    return accepted
