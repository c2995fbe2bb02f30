"""One chain of the article's model.

Its two components need only three numbers of state, so this is the filter written out for them, which makes
a sweep ten times as quick. It is the one that ``stan/functions/curves.stan`` explains. The state at a time is
(a, b, d): trend, slope and difference. The data from that time on say exp(-x'Jx / 2 + e'x) about it. A step
of the difference is normal with SD ``sigma_difference * gap * sqrt(mixing)``, which is Cauchy once the
inverse-gamma(1/2, 1/2) ``mixing`` is integrated out.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.random import Generator

from bayesresample.timeseries.gibbs.groups import renewed_variance

OBS, TREND, DIFFERENCE = range(3)
# What the later data say about a time's step of the difference, then about its change of slope, and then
# about its level. Each has the entries of J and e that are left once those before it are integrated out.
MESSAGE = np.dtype(
    [
        (name, float)
        for name in "step_Jad step_Jbd step_Jdd step_ed turn_Jab turn_Jbb turn_Jbd turn_eb Jaa ea".split()  # noqa: SIM905
    ],
    align=True,
)


class ArticleData(NamedTuple):
    """The data block of ``stan/two_group_series.stan``, which describes each field."""

    gap: np.ndarray
    rows_at: np.ndarray
    total: np.ndarray
    sum_of_squares: float
    scale_prior: np.ndarray
    start_prior: np.ndarray
    level_mean: float
    noise_floor: float


class ArticleState(NamedTuple):
    """Everything that changes from one sweep to the next."""

    scales: np.ndarray  # in the order of the indices above
    strides: np.ndarray  # of the proposals for their logarithms
    mixing: np.ndarray  # of the step into each time; the first is not used
    curves: np.ndarray  # (2, time): trend and difference
    messages: np.ndarray  # (2, time) of MESSAGE: room for the current and the proposed filter


@register_jitable
def _slope_variance(data: ArticleData, scales: np.ndarray, t: int) -> float:
    if t == 0:
        return data.start_prior[1] ** 2
    if t == data.gap.size:
        return 0.0
    return scales[TREND] ** 2 * (data.gap[t - 1] + data.gap[t]) / 2


@register_jitable
def _step_variance(data: ArticleData, scales: np.ndarray, mixing: np.ndarray, t: int) -> float:
    if t == 0:
        return data.start_prior[2] ** 2
    return (scales[DIFFERENCE] * data.gap[t - 1]) ** 2 * mixing[t]


@register_jitable
def backward_filter(data: ArticleData, scales: np.ndarray, mixing: np.ndarray, message: np.ndarray) -> float:
    """The log likelihood with the curves integrated out. Fills ``message`` for `_draw_curves`."""
    precision = 1 / scales[OBS] ** 2
    Jaa = Jab = Jad = Jbb = Jbd = Jdd = ea = eb = ed = 0.0
    explained, log_determinant, determinant, rows = 0.0, 0.0, 1.0, 0.0
    for t in range(data.gap.size, -1, -1):
        if t < data.gap.size:
            gap = data.gap[t]
            Jbb += gap * (2 * Jab + gap * Jaa)
            Jab += gap * Jaa
            Jbd += gap * Jad
            eb += gap * ea
        rows += data.rows_at[0, t]
        Jaa += precision * data.rows_at[0, t]
        Jad += precision * data.rows_at[1, t]
        Jdd += precision * data.rows_at[1, t]
        ea += precision * data.total[0, t]
        ed += precision * data.total[1, t]

        said = message[t]
        said.step_Jad, said.step_Jbd, said.step_Jdd, said.step_ed = Jad, Jbd, Jdd, ed
        variance = _step_variance(data, scales, mixing, t)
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

        said.turn_Jab, said.turn_Jbb, said.turn_Jbd, said.turn_eb = Jab, Jbb, Jbd, eb
        variance = _slope_variance(data, scales, t)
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
    message[0].Jaa, message[0].ea = Jaa, ea
    variance = data.start_prior[0] ** 2
    inflation = 1 + variance * Jaa
    explained += (variance * ea * ea + data.level_mean * (2 * ea - Jaa * data.level_mean)) / inflation
    log_determinant += np.log(determinant * inflation)
    return (rows * np.log(precision) - log_determinant - precision * data.sum_of_squares + explained) / 2


@register_jitable
def _next_state(previous: float, variance: float, precision: float, pull: float, rng: Generator) -> float:
    inflation = 1 + variance * precision
    return (previous + variance * pull + np.sqrt(variance * inflation) * rng.standard_normal()) / inflation


@register_jitable
def _draw_curves(data: ArticleData, state: ArticleState, message: np.ndarray, rng: Generator) -> None:
    """Draw the states in time order, renewing each mixing variable while the later states are free."""
    a = _next_state(data.level_mean, data.start_prior[0] ** 2, message[0].Jaa, message[0].ea, rng)
    b = d = 0.0
    for t in range(data.gap.size + 1):
        if t > 0:
            a += data.gap[t - 1] * b
        said = message[t]
        pull = said.turn_eb - said.turn_Jab * a - said.turn_Jbd * d
        b = _next_state(b, _slope_variance(data, state.scales, t), said.turn_Jbb, pull, rng)
        precision = said.step_Jdd
        pull = said.step_ed - said.step_Jad * a - said.step_Jbd * b
        variance = _step_variance(data, state.scales, state.mixing, t)
        if t > 0:
            usual = (state.scales[DIFFERENCE] * data.gap[t - 1]) ** 2
            variance = renewed_variance(variance, usual, precision, pull - precision * d, rng)
        d = _next_state(d, variance, precision, pull, rng)
        state.curves[0, t], state.curves[1, t] = a, d


@register_jitable
def _swap_steps(data: ArticleData, state: ArticleState, rng: Generator) -> None:
    """Exchange neighbouring steps of the difference, which moves a jump by one time."""
    trend, difference = state.curves[0], state.curves[1]
    precision = 1 / state.scales[OBS] ** 2
    forward = rng.random() < 0.5
    for k in range(1, data.gap.size):
        t = k if forward else data.gap.size - k
        before = difference[t] - difference[t - 1]
        after = difference[t + 1] - difference[t]
        old, new = difference[t], difference[t - 1] + after
        rows, total = data.rows_at[1, t], data.total[1, t]
        log_ratio = precision * (new - old) * (total - rows * (trend[t] + (new + old) / 2))
        if data.gap[t - 1] != data.gap[t]:
            left = (state.scales[DIFFERENCE] * data.gap[t - 1]) ** 2
            right = (state.scales[DIFFERENCE] * data.gap[t]) ** 2
            log_ratio += np.log(
                (left + before**2) * (right + after**2) / ((left + after**2) * (right + before**2))
            )
        if log_ratio > -rng.standard_exponential():
            difference[t] = new


@register_jitable
def _draw_mixing(data: ArticleData, state: ArticleState, rng: Generator) -> None:
    difference = state.curves[1]
    for t in range(1, difference.size):
        step = (difference[t] - difference[t - 1]) / (state.scales[DIFFERENCE] * data.gap[t - 1])
        state.mixing[t] = (1 + step * step) / (2 * rng.standard_exponential())


@register_jitable
def _two_humped(rng: Generator) -> float:
    """A symmetric step of unit variance that is never small (Yang and Rodriguez, 2013)."""
    return (0.95 if rng.random() < 0.5 else -0.95) + 0.3122 * rng.standard_normal()


@register_jitable
def _draw_scales(data: ArticleData, state: ArticleState, tuning: float, rng: Generator) -> int:
    """Metropolis on each scale's logarithm, with the curves integrated out. Returns the current message."""
    scales, messages, current = state.scales, state.messages, 0
    log_likelihood = backward_filter(data, scales, state.mixing, messages[current])
    # sigma_difference mixes slowest, as the mixing variables hold it back, so it gets two turns.
    for which in (DIFFERENCE, OBS, TREND, DIFFERENCE):
        old, stride = scales[which], state.strides[which] * _two_humped(rng)
        scales[which] = new = old * np.exp(stride)
        proposed = backward_filter(data, scales, state.mixing, messages[1 - current])
        log_ratio = (
            proposed - log_likelihood + stride - (new**2 - old**2) / (2 * data.scale_prior[which] ** 2)
        )
        accepted = log_ratio > -rng.standard_exponential() and scales[OBS] > data.noise_floor
        if accepted:
            log_likelihood, current = proposed, 1 - current
        else:
            scales[which] = old
        if tuning:
            state.strides[which] *= np.exp(tuning * (accepted - 0.35))
    return current


@register_jitable
def run_chain(
    data: ArticleData,
    state: ArticleState,
    thin: int,
    tuning: float,
    scales: np.ndarray,
    curves: np.ndarray,
    rng: Generator,
) -> None:
    """Fill ``scales`` (draw, 3) and ``curves`` (draw, 2, time), with ``thin`` sweeps to a draw."""
    for draw in range(len(scales)):
        for _ in range(thin):
            current = _draw_scales(data, state, tuning, rng)
            _draw_curves(data, state, state.messages[current], rng)
            _swap_steps(data, state, rng)
            _draw_mixing(data, state, rng)
        for which in range(3):
            scales[draw, which] = state.scales[which]
        for t in range(curves.shape[2]):
            curves[draw, 0, t], curves[draw, 1, t] = state.curves[0, t], state.curves[1, t]
