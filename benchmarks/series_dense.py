"""The general series model written out as dense covariances. It shares no code with the engines."""

import numpy as np
from scipy import linalg

from bayesresample.timeseries.model import CENTRES, DRIFT, LEAST_LENGTH, WIDTHS

PARTS = ("level", "slope", "walk", "bend")


def gaps_of(times: np.ndarray) -> np.ndarray:
    return np.diff(times) / np.median(np.diff(times))


def clock_of(times: np.ndarray) -> np.ndarray:
    return ((times - times[0]) / np.ptp(times) + np.linspace(0, 1, len(times))) / 2


def curve_covariance(clock: np.ndarray, level, slope, walk, bend, length, warp=0.0) -> np.ndarray:
    warped = np.cumsum([0, *(np.diff(clock) * np.exp(warp * ((clock[1:] + clock[:-1]) / 2 - 0.5)))])
    lag = np.sqrt(3) * np.abs(np.subtract.outer(warped, warped)) / length
    line = level**2 + slope**2 * np.outer(clock - 0.5, clock - 0.5)
    return line + (walk**2 + bend**2 * (1 + lag)) * np.exp(-lag)


def trend_terms(times: np.ndarray, priors: dict, sigma_trend: float) -> np.ndarray:
    """The trend, less its prior mean, is this matrix times standard normal draws."""
    gap = gaps_of(times)
    turns = np.r_[priors["slope"], sigma_trend * np.sqrt((gap[:-1] + gap[1:]) / 2)]
    from_turns = np.tri(len(times), len(gap), -1) * gap @ np.tri(len(gap))
    return np.column_stack([np.full(len(times), priors["level"]), from_turns * turns])


def drift_covariance(times: np.ndarray, priors: dict, draw: dict) -> np.ndarray:
    growths = np.repeat([draw["line_growth"], draw["wave_growth"]], 2)
    scales = priors["sigma_drift"] * growths * [DRIFT[part] for part in PARTS]
    return curve_covariance(clock_of(times), *scales, DRIFT["length"])


def jump_scales(times: np.ndarray, priors: dict, draw: dict) -> np.ndarray:
    """The SD of a group's start, and the Cauchy scale of each of its steps."""
    start = draw["line_growth"] * priors["difference"] / np.sqrt(2)
    return np.r_[start, draw["sigma_difference"] / 2 * gaps_of(times)]


def row_parts(
    times: np.ndarray, draw: dict, position: np.ndarray, group: np.ndarray, subject: np.ndarray, n_alike=0
) -> tuple[np.ndarray, np.ndarray]:
    """The covariance of the rows' curves and the variance of their noise, with a knot at every time.

    A scale that the draw lacks is zero. At the first ``n_alike`` times no group has a scale of its own.
    """
    clock, wave = clock_of(times), (draw.get("subject_length", 1), draw.get("subject_warp", 0))
    scales = np.array(
        [[draw.get(f"sigma_{word}_{part}", 0) for part in PARTS] for word in ("subject", "shared")]
    )
    curve, noise = np.sum(scales**2 * [1, 0, 1, 1]), draw.get("sigma_obs", 1e-9) ** 2
    ratio = draw["spread"][position] ** (draw.get("noise_power", 1) - 1)
    first, last = draw["group_scales"][group].T
    size = (
        np.where(position < n_alike, 1, first + clock[position] * (last - first)) * draw["spread"][position]
    )
    size *= np.sqrt((curve + noise) / (curve + noise * ratio**2))
    own, shared = (curve_covariance(clock, *row, *wave)[np.ix_(position, position)] for row in scales)
    curves = np.equal.outer(subject, subject) * (shared + np.equal.outer(group, group) * own)
    noise_ratio = np.where(
        position < n_alike, 1, draw["noise_ratios"][group] if "noise_ratios" in draw else 1
    )
    return np.outer(size, size) * curves, noise * (size * ratio * noise_ratio) ** 2


def row_covariance(*arguments) -> np.ndarray:
    """Of Gaussian rows about their groups' means."""
    curves, noise = row_parts(*arguments)
    return curves + np.diag(noise)


def draw_parameters(times: np.ndarray, n_groups: int, priors: dict, rng: np.random.Generator) -> dict:
    """From their priors."""

    def between_groups(name: str) -> np.ndarray:
        standard = rng.standard_normal(n_groups - 1) / np.sqrt(rng.chisquare(3) / 3)
        return WIDTHS[name] * standard @ linalg.helmert(n_groups)

    scales = [name for name in priors if name.startswith("sigma") and name != "sigma_drift"]
    draw = {name: abs(rng.normal(0, priors[name])) for name in scales}
    draw |= {f"{part}_growth": np.exp(rng.exponential(WIDTHS["drift_growth"])) for part in ("line", "wave")}
    steps = WIDTHS["spread"] * np.sqrt(np.diff(clock_of(times))) * rng.standard_t(3, len(times) - 1)
    walk = np.cumsum([0, *steps])
    draw["spread"] = np.exp(walk - walk[len(times) // 2])
    scale, tilt = between_groups("group_scale"), between_groups("group_tilt")
    draw["group_scales"] = np.exp(np.column_stack([scale - tilt, scale + tilt]))
    if "sigma_subject_level" in priors:
        draw["noise_ratios"] = np.exp(between_groups("noise_ratio"))
        for name in ("subject_length", "subject_warp", "noise_power"):
            draw[name] = rng.normal(CENTRES.get(name, 0), WIDTHS[name])
        draw["subject_length"] = LEAST_LENGTH / (len(times) - 1) + np.exp(draw["subject_length"])
    return draw


def draw_means(
    times: np.ndarray, n_groups: int, n_equal: int, priors: dict, draw: dict, rng: np.random.Generator
) -> np.ndarray:
    """Shaped (group, time)."""
    trend = priors["level_mean"] + trend_terms(times, priors, draw["sigma_trend"]) @ rng.normal(
        size=len(times)
    )
    steps = np.column_stack([rng.normal(size=n_groups), rng.standard_cauchy((n_groups, len(times) - 1))])
    jumps = np.cumsum(steps * jump_scales(times, priors, draw), axis=1)
    drift = rng.multivariate_normal(np.zeros(len(times)), drift_covariance(times, priors, draw), n_groups)
    return trend + (jumps + drift) * (np.arange(len(times)) >= n_equal)
