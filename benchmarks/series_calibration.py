"""Simulation-based calibration of the time-series model.

    python -m benchmarks.series_calibration [--engine gibbs] [--simulations 2000] [--subjects]

Parameters are drawn from the prior, and data from them. If an engine samples the posterior, each true
value's rank among its draws is uniform (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018). The
simulator here shares no code with the engines.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import bayesresample as br

TIMES = np.array([0.0, 1.0, 1.7, 3.0, 4.0, 6.5, 7.5, 8.2])
PRIORS = {
    "sigma_obs": 1.0,
    "sigma_trend": 0.5,
    "sigma_difference": 0.3,
    "level_mean": 5.0,
    "level": 2.0,
    "slope": 1.0,
    "difference": 1.0,
}
SUBJECT_PRIORS = {f"sigma_subject_{part}": 1.0 for part in ("level", "slope", "walk", "bend")}
DRIFT_PRIOR = {"sigma_drift": 2.0}
KEPT, THIN, BINS = 99, 4, 10
FALSE_ALARM_RATE = 0.001


def subject_covariance(scales: dict, times: np.ndarray = TIMES) -> np.ndarray:
    x = (times - times[0]) / np.ptp(times)
    early, late = np.minimum.outer(x, x), np.maximum.outer(x, x)
    shapes = (np.ones_like(early), early * late, early, early**2 * (3 * late - early) / 2)
    return sum(scales[name] ** 2 * shape for name, shape in zip(SUBJECT_PRIORS, shapes, strict=True))


def drift_terms(gap: np.ndarray) -> np.ndarray:
    """The drift at a scale of one is this matrix times standard normal draws."""
    x = np.append(0, np.cumsum(gap)) / gap.sum()
    return np.maximum(np.subtract.outer(x, x[:-1]), 0) * np.sqrt([1, *(1.5 * (x[2:] - x[:-2]))])


def simulate(rng: np.random.Generator, subjects: bool) -> tuple[pd.DataFrame, dict]:
    """Uneven times, unequal groups, empty cells, and one time that both groups lack."""
    truth = {name: abs(rng.normal(0, PRIORS[name])) for name in PRIORS if name.startswith("sigma")}
    gap = np.diff(TIMES) / np.median(np.diff(TIMES))
    turns = rng.normal(0, truth["sigma_trend"] * np.sqrt((gap[:-1] + gap[1:]) / 2))
    slope = np.cumsum([rng.normal(0, PRIORS["slope"]), *turns])
    steps = truth["sigma_difference"] * gap * rng.standard_cauchy(len(gap))
    truth["trend"] = np.cumsum([rng.normal(PRIORS["level_mean"], PRIORS["level"]), *(slope * gap)])
    truth["difference"] = np.cumsum([rng.normal(0, PRIORS["difference"]), *steps])
    if subjects:
        truth |= {name: abs(rng.normal(0, sd)) for name, sd in (SUBJECT_PRIORS | DRIFT_PRIOR).items()}
        truth["drift"] = truth["sigma_drift"] * drift_terms(gap) @ rng.normal(size=len(gap))
        truth["difference"] += truth["drift"]
    position, group = np.tile(np.arange(len(TIMES)), 5), np.repeat([0, 0, 0, 1, 1], len(TIMES))
    value = rng.normal(truth["trend"][position] + group * truth["difference"][position], truth["sigma_obs"])
    value[(position == 4) | ((rng.random(len(value)) < 0.4) & (position != 1) & (position != 6))] = np.nan
    value[0] = rng.normal(truth["trend"][0], truth["sigma_obs"])
    if subjects:
        value += rng.multivariate_normal(np.zeros(len(TIMES)), subject_covariance(truth), 5).ravel()
        value[2 * len(TIMES) + 2 : 3 * len(TIMES)] = np.nan  # One subject drops out.
    table = {"time": TIMES[position], "group": group, "id": np.repeat(range(5), len(TIMES)), "value": value}
    return pd.DataFrame(table), truth


def quantities(values: dict) -> dict:
    """What is ranked: every parameter, and the steps and the second curve, which test their dependence."""
    curves = {name: values[name] for name in ("trend", "difference")}
    curves |= {"step": np.diff(values["difference"]), "second": values["trend"] + values["difference"]}
    curves |= {"drift": values["drift"][..., 1:]} if "drift" in values else {}
    scalars = {name: value for name, value in values.items() if name.startswith("sigma")}
    return scalars | {f"{name}[{t}]": c[..., t] for name, c in curves.items() for t in range(c.shape[-1])}


def ranks(engine: str, simulations: int, seed: int = 0, subjects: bool = False) -> pd.DataFrame:
    rows = []
    for rng in np.random.default_rng(seed).spawn(simulations):
        table, truth = simulate(rng, subjects)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", br.ReliabilityWarning)
            fit = br.two_group_series(
                table,
                **{name: name for name in ("time", "value", "group")},
                subject="id" if subjects else None,
                engine=engine,
                priors=PRIORS | (SUBJECT_PRIORS | DRIFT_PRIOR if subjects else {}),
                chains=1,
                draws=KEPT * THIN,
                rng=rng,
            )
        draws = quantities({name: values[0, ::THIN] for name, values in fit.draws.items()})
        rows.append({name: int(np.sum(draws[name] < value)) for name, value in quantities(truth).items()})
    return pd.DataFrame(rows)


def adjusted_pvalue(table: pd.DataFrame) -> float:
    """The smallest chi-squared p-value for uniform ranks, times the number of quantities."""
    counts = [np.bincount(table[name] * BINS // (KEPT + 1), minlength=BINS) for name in table]
    return min(1.0, len(counts) * stats.chisquare(counts, axis=1).pvalue.min())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["gibbs", "stan"], nargs="+", default=["gibbs", "stan"])
    parser.add_argument("--simulations", type=int, default=2000)
    parser.add_argument("--subjects", action="store_true")
    options = parser.parse_args()
    pvalues = {
        engine: adjusted_pvalue(ranks(engine, options.simulations, subjects=options.subjects))
        for engine in options.engine
    }
    for engine, pvalue in pvalues.items():
        print(f"{engine}: {options.simulations} simulations, adjusted p = {pvalue:.3f}")
    sys.exit(int(min(pvalues.values()) < FALSE_ALARM_RATE))
