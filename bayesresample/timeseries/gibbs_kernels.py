"""One chain of the built-in engine: first for independent rows, then with subject curves.

The filter is the one that ``stan/functions/curves.stan`` explains. The state at a time is (a, b, d):
trend, slope and difference. The data from that time on say exp(-x'Jx / 2 + e'x) about it. A step of
the difference is normal with SD ``sigma_difference * gap * sqrt(mixing)``, which is Cauchy once the
inverse-gamma(1/2, 1/2) ``mixing`` is integrated out.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesresample.core.compiled import kernel, summing_kernel
from bayesresample.timeseries.model import LANES, Model, Subjects

OBS, TREND, DIFFERENCE, LEVEL, SLOPE, WALK, BEND, DRIFT = range(8)
MESSAGE_WIDTH, GROUP_MESSAGE_WIDTH, SUBJECT_MESSAGE_WIDTH = 10, 48, 6


class Chain(NamedTuple):
    """Everything that changes from one sweep to the next."""

    scales: np.ndarray  # in the order of the indices above
    strides: np.ndarray  # of the proposals for their logarithms
    mixing: np.ndarray  # of the step into each time; the first is not used
    curves: np.ndarray  # (curve, T): trend, difference and, with subjects, the difference's drift
    messages: np.ndarray  # (2, T, MESSAGE_WIDTH): room for the current and the proposed filter
    sweeps: np.ndarray  # one element: how many are done


@kernel
def _slope_variance(model: Model, scales: np.ndarray, t: int) -> float:
    if t == 0:
        return model.start_prior[1] ** 2
    if t == model.gap.size:
        return 0.0
    return scales[TREND] ** 2 * (model.gap[t - 1] + model.gap[t]) / 2


@kernel
def _step_variance(model: Model, scales: np.ndarray, mixing: np.ndarray, t: int) -> float:
    if t == 0:
        return model.start_prior[2] ** 2
    return (scales[DIFFERENCE] * model.gap[t - 1]) ** 2 * mixing[t]


@kernel
def backward_filter(model: Model, scales: np.ndarray, mixing: np.ndarray, message: np.ndarray) -> float:
    """The log likelihood with the curves integrated out. Fills ``message`` for `_draw_curves`."""
    precision = 1 / scales[OBS] ** 2
    Jaa = Jab = Jad = Jbb = Jbd = Jdd = ea = eb = ed = 0.0
    explained, log_determinant, determinant, rows = 0.0, 0.0, 1.0, 0.0
    for t in range(model.gap.size, -1, -1):
        if t < model.gap.size:
            gap = model.gap[t]
            Jbb += gap * (2 * Jab + gap * Jaa)
            Jab += gap * Jaa
            Jbd += gap * Jad
            eb += gap * ea
        rows += model.count[0, t]
        Jaa += precision * model.count[0, t]
        Jad += precision * model.count[1, t]
        Jdd += precision * model.count[1, t]
        ea += precision * model.total[0, t]
        ed += precision * model.total[1, t]

        message[t, 0], message[t, 1], message[t, 2], message[t, 3] = Jad, Jbd, Jdd, ed
        variance = _step_variance(model, scales, mixing, t)
        step_inflation = 1 + variance * Jdd
        shrink = 1 / step_inflation
        gain = variance * shrink
        explained += gain * (ed * ed)
        Jaa -= gain * (Jad * Jad)
        Jab -= gain * (Jad * Jbd)
        Jbb -= gain * (Jbd * Jbd)
        ea -= gain * (Jad * ed)
        eb -= gain * (Jbd * ed)
        Jad *= shrink
        Jbd *= shrink
        Jdd *= shrink
        ed *= shrink

        message[t, 4], message[t, 5], message[t, 6], message[t, 7] = Jab, Jbb, Jbd, eb
        variance = _slope_variance(model, scales, t)
        slope_inflation = 1 + variance * Jbb
        shrink = 1 / slope_inflation
        gain = variance * shrink
        explained += gain * (eb * eb)
        Jaa -= gain * (Jab * Jab)
        Jad -= gain * (Jab * Jbd)
        Jdd -= gain * (Jbd * Jbd)
        ea -= gain * (Jab * eb)
        ed -= gain * (Jbd * eb)
        Jab *= shrink
        Jbb *= shrink
        Jbd *= shrink
        eb *= shrink

        # A logarithm at every time would cost as much as the rest.
        determinant *= step_inflation * slope_inflation
        if determinant > 1e100:
            log_determinant += np.log(determinant)
            determinant = 1.0
    message[0, 8], message[0, 9] = Jaa, ea
    variance = model.start_prior[0] ** 2
    inflation = 1 + variance * Jaa
    explained += (variance * ea * ea + model.level_mean * (2 * ea - Jaa * model.level_mean)) / inflation
    log_determinant += np.log(determinant * inflation)
    return (rows * np.log(precision) - log_determinant - precision * model.sum_of_squares + explained) / 2


@kernel
def _next_state(previous: float, variance: float, precision: float, pull: float, rng: Generator) -> float:
    inflation = 1 + variance * precision
    return (previous + variance * pull + np.sqrt(variance * inflation) * rng.standard_normal()) / inflation


@kernel
def _renewed_variance(
    model: Model, chain: Chain, t: int, old: float, precision: float, pull: float, rng: Generator
) -> float:
    """Offer a step's variance a new value from its prior, with the step itself integrated out."""
    new = (chain.scales[DIFFERENCE] * model.gap[t - 1] / rng.standard_normal()) ** 2
    old_inflation = 1 + old * precision
    new_inflation = 1 + new * precision
    exponent = pull * pull * (new - old) / (old_inflation * new_inflation)
    return new if rng.random() ** 2 * new_inflation < old_inflation * np.exp(exponent) else old


@kernel
def _draw_curves(model: Model, chain: Chain, message: np.ndarray, rng: Generator) -> None:
    """Draw the states in time order, renewing each mixing variable while the later states are free."""
    a = _next_state(model.level_mean, model.start_prior[0] ** 2, message[0, 8], message[0, 9], rng)
    b = d = 0.0
    for t in range(model.gap.size + 1):
        if t > 0:
            a += model.gap[t - 1] * b
        pull = message[t, 7] - message[t, 4] * a - message[t, 6] * d
        b = _next_state(b, _slope_variance(model, chain.scales, t), message[t, 5], pull, rng)
        precision = message[t, 2]
        pull = message[t, 3] - message[t, 0] * a - message[t, 1] * b
        variance = _step_variance(model, chain.scales, chain.mixing, t)
        if t > 0:
            variance = _renewed_variance(model, chain, t, variance, precision, pull - precision * d, rng)
        d = _next_state(d, variance, precision, pull, rng)
        chain.curves[0, t], chain.curves[1, t] = a, d


@kernel
def _swap_steps(model: Model, chain: Chain, rng: Generator) -> None:
    """Exchange neighbouring steps of the difference, which moves a jump by one time."""
    trend, difference = chain.curves[0], chain.curves[1]
    precision = 1 / chain.scales[OBS] ** 2
    forward = rng.random() < 0.5
    for k in range(1, model.gap.size):
        t = k if forward else model.gap.size - k
        before = difference[t] - difference[t - 1]
        after = difference[t + 1] - difference[t]
        old, new = difference[t], difference[t - 1] + after
        rows, total = model.count[1, t], model.total[1, t]
        log_ratio = precision * (new - old) * (total - rows * (trend[t] + (new + old) / 2))
        if model.gap[t - 1] != model.gap[t]:
            left = (chain.scales[DIFFERENCE] * model.gap[t - 1]) ** 2
            right = (chain.scales[DIFFERENCE] * model.gap[t]) ** 2
            log_ratio += np.log(
                (left + before**2) * (right + after**2) / ((left + after**2) * (right + before**2))
            )
        if log_ratio > -rng.standard_exponential():
            difference[t] = new


@kernel
def _draw_mixing(model: Model, chain: Chain, rng: Generator) -> None:
    difference = chain.curves[1]
    for t in range(1, difference.size):
        step = (difference[t] - difference[t - 1]) / (chain.scales[DIFFERENCE] * model.gap[t - 1])
        chain.mixing[t] = (1 + step * step) / (2 * rng.standard_exponential())


@kernel
def _two_humped(rng: Generator) -> float:
    """A symmetric step of unit variance that is never small (Yang and Rodriguez, 2013)."""
    return (0.95 if rng.random() < 0.5 else -0.95) + 0.3122 * rng.standard_normal()


@kernel
def _adapt(chain: Chain, which: int, accepted: bool) -> None:
    chain.strides[which] *= np.exp((accepted - 0.35) / np.sqrt(1 + chain.sweeps[0] / 4))


@kernel
def _propose_scale(chain: Chain, which: int, rng: Generator) -> float:
    """Move a scale on the log scale, and return its old value."""
    old = chain.scales[which]
    chain.scales[which] *= np.exp(chain.strides[which] * _two_humped(rng))
    return old


@kernel
def _keeps_scale(
    model: Model, chain: Chain, which: int, old: float, gain: float, adapt: bool, rng: Generator
) -> bool:
    """Accept a proposed scale, whose log likelihood is higher by ``gain``, or put the old one back."""
    new = chain.scales[which]
    log_prior = np.log(new / old) - (new**2 - old**2) / (2 * model.scale_prior[which] ** 2)
    accepted = gain + log_prior > -rng.standard_exponential() and chain.scales[OBS] > model.noise_floor
    if not accepted:
        chain.scales[which] = old
    if adapt:
        _adapt(chain, which, accepted)
    return accepted


@kernel
def _draw_scales(model: Model, chain: Chain, adapt: bool, rng: Generator) -> int:
    """Metropolis on each scale with the curves integrated out. Returns which message is current."""
    scales, messages, current = chain.scales, chain.messages, 0
    log_likelihood = backward_filter(model, scales, chain.mixing, messages[current])
    # sigma_difference mixes slowest, as the mixing variables hold it back, so it gets two turns.
    for which in (DIFFERENCE, OBS, TREND, DIFFERENCE):
        old = _propose_scale(chain, which, rng)
        proposed = backward_filter(model, scales, chain.mixing, messages[1 - current])
        if _keeps_scale(model, chain, which, old, proposed - log_likelihood, adapt, rng):
            log_likelihood, current = proposed, 1 - current
    return current


@kernel
def _record(chain: Chain, scales: np.ndarray, curves: np.ndarray) -> None:
    for which in range(len(scales)):
        scales[which] = chain.scales[which]
    for k in range(len(curves)):
        for t in range(curves.shape[1]):
            curves[k, t] = chain.curves[k, t]


@kernel
def run_chain(
    model: Model, chain: Chain, thin: int, adapt: bool, scales: np.ndarray, curves: np.ndarray, rng: Generator
) -> None:
    """Fill ``scales`` (draw, 3) and ``curves`` (draw, 2, T), with ``thin`` sweeps to a draw."""
    for draw in range(len(scales)):
        for _ in range(thin):
            current = _draw_scales(model, chain, adapt, rng)
            _draw_curves(model, chain, chain.messages[current], rng)
            _swap_steps(model, chain, rng)
            _draw_mixing(model, chain, rng)
            chain.sweeps[0] += 1
        _record(chain, scales[draw], curves[draw])


# With subjects. A subject's curve has the state (p, v), its position and velocity. Over a gap it gets a
# kick to the velocity at the midpoint and a step in position, which together are exactly a random walk
# plus an integrated one.
#
# Drawing the group curves given the subjects' would barely move them. So the mean of each kick and step,
# over a group's subjects who are still to be seen, is split off. Those means are independent of what
# remains, and are drawn together with the trend and the difference. A sweep takes linear time, and with
# complete data or dropouts it draws the curves independently of the sweep before.


class Pooled(NamedTuple):
    """The part of a chain that subjects add."""

    directions: np.ndarray  # (5, 7): of the proposals for sigma_obs and the subjects' scales
    filtered: np.ndarray  # (7 * LANES,): J, e, the determinant and the fit of one tile of subjects
    messages: np.ndarray  # (tile, T, SUBJECT_MESSAGE_WIDTH * LANES)
    log_likelihoods: np.ndarray  # of each subject
    sums: np.ndarray  # (2, T): of each group's rows, less their subjects' own departures
    shocks: np.ndarray  # (2, T, 2): the sum of the kicks and of the steps in each group


@kernel
def _subject_variances(subjects: Subjects, scales: np.ndarray, t: int) -> tuple[float, float, float]:
    """The gap before a time, as a share of the series, and the variances of its kick and its step."""
    if t == 0:
        return 0.0, scales[SLOPE] ** 2, scales[LEVEL] ** 2
    gap = subjects.gap[t - 1]
    kick = 3 * scales[BEND] ** 2 * gap
    return gap, kick, scales[WALK] ** 2 * gap + kick * gap * gap / 12


@summing_kernel
def filter_subjects(
    subjects: Subjects, scales: np.ndarray, curves: np.ndarray, pooled: Pooled, keep: bool
) -> float:
    """The log likelihood given the group curves, with the subjects' integrated out, `LANES` at a time."""
    precision = 1 / scales[OBS] ** 2
    state = pooled.filtered
    total = 0.0
    for tile in range(len(subjects.cells)):
        own = pooled.log_likelihoods[tile * LANES :]
        state[:] = 0.0
        for s in range(LANES):
            state[5 * LANES + s] = 1.0
            about = subjects.about[tile * LANES + s]
            own[s] = (about[0] * np.log(precision / (2 * np.pi)) - precision * about[1]) / 2
        for t in range(curves.shape[1] - 1, -1, -1):
            gap, kick, step = _subject_variances(subjects, scales, t)
            cells = subjects.cells[tile, t]
            message = pooled.messages[tile, t]
            trend = curves[0, t]
            difference = curves[1, t]
            for s in range(LANES):
                weight = precision * cells[s]
                residual = cells[LANES + s] - trend - cells[2 * LANES + s] * difference
                Jpp = state[s] + weight
                Jpv = state[LANES + s]
                Jvv = state[2 * LANES + s]
                ep = state[3 * LANES + s] + weight * residual
                ev = state[4 * LANES + s]
                if keep:
                    message[s], message[LANES + s], message[2 * LANES + s] = Jpp, Jpv, ep
                step_inflation = 1 + step * Jpp
                shrink = 1 / step_inflation
                fit = step * shrink * ep * ep - weight * residual * residual
                Jvv -= step * shrink * Jpv * Jpv
                ev -= step * shrink * Jpv * ep
                Jpp, Jpv, ep = Jpp * shrink, Jpv * shrink, ep * shrink

                Kp = Jpp * (gap / 2) + Jpv
                Kv = Jpv * (gap / 2) + Jvv
                pull = ep * (gap / 2) + ev
                if keep:
                    message[3 * LANES + s], message[4 * LANES + s], message[5 * LANES + s] = Kp, Kv, pull
                kick_inflation = 1 + kick * (Kp * (gap / 2) + Kv)
                gain = kick / kick_inflation
                Jpp -= gain * Kp * Kp
                Jpv -= gain * Kp * Kv
                Jvv -= gain * Kv * Kv
                ep, ev = ep - gain * Kp * pull, ev - gain * Kv * pull

                state[s], state[LANES + s] = Jpp, Jpv + gap * Jpp
                state[2 * LANES + s] = Jvv + gap * (2 * Jpv + gap * Jpp)
                state[3 * LANES + s] = ep
                state[4 * LANES + s] = ev + gap * ep
                state[5 * LANES + s] *= step_inflation * kick_inflation
                state[6 * LANES + s] += fit + gain * pull * pull
            if t % 12 == 0:
                for s in range(min(LANES, len(subjects.group) - tile * LANES)):
                    own[s] -= np.log(state[5 * LANES + s]) / 2
                    state[5 * LANES + s] = 1.0
        for s in range(min(LANES, len(subjects.group) - tile * LANES)):
            own[s] += state[6 * LANES + s] / 2
            total += own[s]
    return total


@kernel
def _draw_subject_scales(
    model: Model, subjects: Subjects, chain: Chain, pooled: Pooled, adapt: bool, rng: Generator
) -> None:
    """Metropolis along directions learnt in warm-up. Scales that may be zero mix best on their own scale."""
    scales = chain.scales
    log_likelihood = filter_subjects(subjects, chain.scales, chain.curves, pooled, False)
    for k, which in enumerate((OBS, LEVEL, SLOPE, WALK, BEND)):
        old = (scales[0], scales[1], scales[2], scales[3], scales[4], scales[5], scales[6])
        length = chain.strides[which] * _two_humped(rng)
        log_prior = 0.0
        allowed = True
        for j in range(DRIFT):
            scales[j] += length * pooled.directions[k, j]
            log_prior -= (scales[j] ** 2 - old[j] ** 2) / (2 * model.scale_prior[j] ** 2)
            allowed = allowed and scales[j] > (model.noise_floor if j == OBS else 0)
        proposed = filter_subjects(subjects, scales, chain.curves, pooled, False) if allowed else -np.inf
        accepted = proposed - log_likelihood + log_prior > -rng.standard_exponential()
        if accepted:
            log_likelihood = proposed
        else:
            for j in range(DRIFT):
                scales[j] = old[j]
        if adapt:
            _adapt(chain, which, accepted)


@kernel
def _draw_departures(subjects: Subjects, chain: Chain, pooled: Pooled, rng: Generator) -> None:
    """Draw each subject's curve, and sum the rows less what sets that subject apart from its group."""
    filter_subjects(subjects, chain.scales, chain.curves, pooled, True)
    sums, shocks = pooled.sums, pooled.shocks
    sums[:] = 0.0
    shocks[:] = 0.0
    for subject in range(len(subjects.group)):
        tile = subject // LANES
        s = subject % LANES
        group = subjects.group[subject]
        p = 0.0
        v = 0.0
        for t in range(subjects.last[subject] + 1):
            gap, kick_variance, step_variance = _subject_variances(subjects, chain.scales, t)
            message = pooled.messages[tile, t]
            cells = subjects.cells[tile, t]
            Kp = message[3 * LANES + s]
            Kv = message[4 * LANES + s]
            p += gap * v
            pull = message[5 * LANES + s] - Kp * p - Kv * v
            kick = _next_state(0.0, kick_variance, Kp * gap / 2 + Kv, pull, rng)
            p, v = p + kick * gap / 2, v + kick
            pull = message[2 * LANES + s] - message[s] * p - message[LANES + s] * v
            step = _next_state(0.0, step_variance, message[s], pull, rng)
            p += step
            sums[group, t] += cells[s] * (cells[LANES + s] - p)
            shocks[group, t, 0] += kick
            shocks[group, t, 1] += step
    for group in range(2):
        p = v = 0.0
        for t in range(sums.shape[1]):
            gap = _subject_variances(subjects, chain.scales, t)[0]
            share = subjects.shares[group, t]
            p += gap * v + share * (shocks[group, t, 0] * gap / 2 + shocks[group, t, 1])
            v += share * shocks[group, t, 0]
            sums[group, t] += subjects.rows[group, t] * p


# The state of the two groups is four numbers: the mean of each, and its velocity. Vectors of four are
# tuples, which stay in registers.
Four = tuple[float, float, float, float]
# The sources of change at one time. Each group's subjects have a mean kick and a mean step.
_START, _TURN, _JUMP, _FIRST_KICK, _FIRST_STEP, _SECOND_KICK, _SECOND_STEP, _DRIFT_TURN = range(8)
_SOURCES = 8


@kernel
def _dot(x: Four, y: Four) -> float:
    return (x[0] * y[0] + x[1] * y[1]) + (x[2] * y[2] + x[3] * y[3])


@kernel
def _plus(x: Four, size: float, y: Four) -> Four:
    return x[0] + size * y[0], x[1] + size * y[1], x[2] + size * y[2], x[3] + size * y[3]


@kernel
def _source(model: Model, subjects: Subjects, chain: Chain, t: int, which: int) -> tuple[Four, float]:
    """The direction in which one source of change moves the state, and its variance."""
    if which == _START:
        return (1.0, 0.0, 1.0, 0.0), model.start_prior[0] ** 2
    if which == _TURN:
        return (0.0, subjects.span, 0.0, subjects.span), _slope_variance(model, chain.scales, t)
    if which == _JUMP:
        return (0.0, 0.0, 1.0, 0.0), _step_variance(model, chain.scales, chain.mixing, t)
    if which == _DRIFT_TURN:
        share = (
            1.0 if t == 0 else 0.0 if t == model.gap.size else 1.5 * (subjects.gap[t - 1] + subjects.gap[t])
        )
        return (0.0, 0.0, 0.0, 1.0), chain.scales[DRIFT] ** 2 * share
    gap, kick, step = _subject_variances(subjects, chain.scales, t)
    p, v, variance = (gap / 2, 1.0, kick) if which in (_FIRST_KICK, _SECOND_KICK) else (1.0, 0.0, step)
    if which in (_FIRST_KICK, _FIRST_STEP):
        return (p, v, 0.0, 0.0), variance * subjects.shares[0, t]
    return (0.0, 0.0, p, v), variance * subjects.shares[1, t]


@kernel
def _filter_groups(
    model: Model, subjects: Subjects, chain: Chain, sums: np.ndarray, message: np.ndarray
) -> float:
    """The log likelihood given the departures, less terms free of the group curves' scales."""
    precision = 1 / chain.scales[OBS] ** 2
    J0 = J1 = J2 = J3 = e = (0.0, 0.0, 0.0, 0.0)
    explained, log_determinant, determinant = 0.0, 0.0, 1.0
    for t in range(model.gap.size, -1, -1):
        J0 = (J0[0] + precision * subjects.rows[0, t], J0[1], J0[2], J0[3])
        J2 = (J2[0], J2[1], J2[2] + precision * subjects.rows[1, t], J2[3])
        e = _plus(e, precision, (sums[0, t], 0.0, sums[1, t], 0.0))
        for which in range(_SOURCES - 1, -1 if t == 0 else 0, -1):
            u, variance = _source(model, subjects, chain, t, which)
            Ju = (_dot(J0, u), _dot(J1, u), _dot(J2, u), _dot(J3, u))
            own, pull = _dot(Ju, u), _dot(e, u)
            for k, number in enumerate((Ju[0], Ju[1], Ju[2], Ju[3], own, pull)):
                message[t, 6 * which + k] = number
            inflation = 1 + variance * own
            gain = variance / inflation
            explained += gain * pull * pull
            if which == _START:
                explained += model.level_mean * (2 * pull - own * model.level_mean) / inflation
            J0, J1 = _plus(J0, -gain * Ju[0], Ju), _plus(J1, -gain * Ju[1], Ju)
            J2, J3 = _plus(J2, -gain * Ju[2], Ju), _plus(J3, -gain * Ju[3], Ju)
            e = _plus(e, -gain * pull, Ju)
            determinant *= inflation
        if determinant > 1e100:
            log_determinant += np.log(determinant)
            determinant = 1.0
        gap = subjects.gap[max(t - 1, 0)]
        J0 = _moved(J0, gap)
        J1 = _moved(J1, gap)
        J2 = _moved(J2, gap)
        J3 = _moved(J3, gap)
        e = _moved(e, gap)
        J1, J3 = _plus(J1, gap, J0), _plus(J3, gap, J2)
    return (explained - log_determinant - np.log(determinant)) / 2


@kernel
def _moved(row: Four, gap: float) -> Four:
    """A row of J, or e, about the state one gap earlier."""
    return row[0], row[1] + gap * row[0], row[2], row[3] + gap * row[2]


@kernel
def _draw_groups(
    model: Model, subjects: Subjects, chain: Chain, sums: np.ndarray, message: np.ndarray, rng: Generator
) -> None:
    """Draw each source in turn, as `_draw_curves` does.

    For `_swap_steps`, the difference and ``model.total`` are left without the drift and the subjects.
    """
    x = (0.0, 0.0, 0.0, 0.0)
    a = b = d = drift = rate = 0.0
    for t in range(model.gap.size + 1):
        if t > 0:
            x = _plus(x, subjects.gap[t - 1], (x[1], 0.0, x[3], 0.0))
            a = a + model.gap[t - 1] * b
            drift += subjects.gap[t - 1] * rate
        for which in range(0 if t == 0 else 1, _SOURCES):
            u, variance = _source(model, subjects, chain, t, which)
            m = message[t, 6 * which :]
            own, pull = m[4], m[5] - _dot((m[0], m[1], m[2], m[3]), x)
            if which == _JUMP and t > 0:
                variance = _renewed_variance(model, chain, t, variance, own, pull, rng)
            change = _next_state(model.level_mean if which == _START else 0.0, variance, own, pull, rng)
            x = _plus(x, change, u)
            a = a + change * (which == _START)
            b = b + change * (which == _TURN)
            d = d + change * (which == _JUMP)
            rate += change * (which == _DRIFT_TURN)
        chain.curves[0, t], chain.curves[1, t], chain.curves[2, t] = a, d, drift
        model.total[1, t] = sums[1, t] - subjects.rows[1, t] * (x[2] - a - d)


@kernel
def run_chain_with_subjects(
    model: Model,
    subjects: Subjects,
    chain: Chain,
    pooled: Pooled,
    thin: int,
    adapt: bool,
    scales: np.ndarray,
    curves: np.ndarray,
    rng: Generator,
) -> None:
    """As `run_chain`. ``model.total`` is overwritten, so each chain needs its own."""
    for draw in range(len(scales)):
        for _ in range(thin):
            _draw_subject_scales(model, subjects, chain, pooled, adapt, rng)
            _draw_departures(subjects, chain, pooled, rng)
            current = 0
            log_likelihood = _filter_groups(model, subjects, chain, pooled.sums, chain.messages[0])
            for which in (TREND, DIFFERENCE, DRIFT):
                old = _propose_scale(chain, which, rng)
                proposed = _filter_groups(model, subjects, chain, pooled.sums, chain.messages[1 - current])
                if _keeps_scale(model, chain, which, old, proposed - log_likelihood, adapt, rng):
                    log_likelihood, current = proposed, 1 - current
            _draw_groups(model, subjects, chain, pooled.sums, chain.messages[current], rng)
            _swap_steps(model, chain, rng)
            _draw_mixing(model, chain, rng)
            for t in range(model.gap.size + 1):
                chain.curves[1, t] += chain.curves[2, t]
            chain.sweeps[0] += 1
        _record(chain, scales[draw], curves[draw])
