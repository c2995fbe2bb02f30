"""One chain of the built-in engine, for independent rows.

The filter is the one that ``stan/functions/curves.stan`` explains. The state at a time is (a, b, d):
trend, slope and difference. The data from that time on say exp(-x'Jx / 2 + e'x) about it. A step of
the difference is normal with SD ``sigma_difference * gap * sqrt(mixing)``, which is Cauchy once the
inverse-gamma(1/2, 1/2) ``mixing`` is integrated out.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from bayesresample.core.compiled import kernel
from bayesresample.timeseries.model import Model

OBS, TREND, DIFFERENCE = range(3)
MESSAGE_WIDTH = 10


class Chain(NamedTuple):
    """Everything that changes from one sweep to the next."""

    scales: np.ndarray  # sigma_obs, sigma_trend, sigma_difference
    strides: np.ndarray  # of the proposals for their logarithms
    mixing: np.ndarray  # of the step into each time; the first is not used
    curves: np.ndarray  # (2, T): trend and difference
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
        Jad, Jbd, Jdd, ed = Jad * shrink, Jbd * shrink, Jdd * shrink, ed * shrink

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
        Jab, Jbb, Jbd, eb = Jab * shrink, Jbb * shrink, Jbd * shrink, eb * shrink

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
def _accepts_variance(old: float, new: float, precision: float, pull: float, rng: Generator) -> bool:
    """Whether to take a step's variance drawn from its prior, with the step integrated out."""
    old_inflation, new_inflation = 1 + old * precision, 1 + new * precision
    exponent = pull * pull * (new - old) / (old_inflation * new_inflation)
    return rng.random() ** 2 * new_inflation < old_inflation * np.exp(exponent)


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
        precision, pull = message[t, 2], message[t, 3] - message[t, 0] * a - message[t, 1] * b
        variance = _step_variance(model, chain.scales, chain.mixing, t)
        if t > 0:
            proposed = (chain.scales[DIFFERENCE] * model.gap[t - 1] / rng.standard_normal()) ** 2
            if _accepts_variance(variance, proposed, precision, pull - precision * d, rng):
                variance = proposed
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
        before, after = difference[t] - difference[t - 1], difference[t + 1] - difference[t]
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
def _draw_scales(model: Model, chain: Chain, adapt: bool, rng: Generator) -> int:
    """Metropolis on each scale with the curves integrated out. Returns which message is current."""
    scales, messages, current = chain.scales, chain.messages, 0
    log_likelihood = backward_filter(model, scales, chain.mixing, messages[current])
    # sigma_difference mixes slowest, as the mixing variables hold it back, so it gets two turns.
    for which in (DIFFERENCE, OBS, TREND, DIFFERENCE):
        old, stride = scales[which], chain.strides[which] * _two_humped(rng)
        scales[which] = old * np.exp(stride)
        proposed = backward_filter(model, scales, chain.mixing, messages[1 - current])
        log_prior = stride - (scales[which] ** 2 - old**2) / (2 * model.scale_prior[which] ** 2)
        accepted = proposed - log_likelihood + log_prior > -rng.standard_exponential()
        accepted = accepted and scales[OBS] > model.noise_floor
        if accepted:
            log_likelihood, current = proposed, 1 - current
        else:
            scales[which] = old
        if adapt:
            chain.strides[which] *= np.exp((accepted - 0.35) / np.sqrt(1 + chain.sweeps[0] / 4))
    return current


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
        for which in range(3):
            scales[draw, which] = chain.scales[which]
        for t in range(model.gap.size + 1):
            curves[draw, 0, t], curves[draw, 1, t] = chain.curves[0, t], chain.curves[1, t]
