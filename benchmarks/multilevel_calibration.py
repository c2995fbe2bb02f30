"""Whether multilevel posteriors are calibrated, and whether their intervals cover with few clusters.

    python -m benchmarks.multilevel_calibration ranks [repetitions] [engine]
    python -m benchmarks.multilevel_calibration coverage [repetitions] [row ...]

Ranks: simulation-based calibration (Talts and others, 2018). Parameters are drawn from the priors and data
from them, for ``y ~ x + (x | g) + (1 | h)`` with 6 very uneven levels of g crossed with 3 of h. Each true
value's rank among 99 thinned draws must be uniform. The p-value is that of a chi-squared test on ten bins,
for the worst of the parameters and two effects, times their number. Below 0.01 it is a miss.

Coverage: half of the clusters are treated, and all settings are the defaults. Even clusters have 8 rows and
an SD of 0.3, and uneven ones 2 to 30 rows and an SD of 1.5. The last rows are of `compare`'s model posterior
for the difference between the population's means, with half the repetitions. Rows count from 0. Below 93% it
is a miss, though chance alone puts a true 95% there one time in twenty with 300 repetitions.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from scipy import special, stats

import bayesresample as br

FAMILIES = ("gaussian", "binomial", "poisson", "negative_binomial")
SCALES = {"gaussian": "sigma", "negative_binomial": "overdispersion"}
EFFECT = 0.5


def outcomes(family: str, eta: np.ndarray, scale: float, rng: np.random.Generator) -> np.ndarray:
    if family == "gaussian":
        return rng.normal(eta, scale)
    if family == "binomial":
        return rng.binomial(1, special.expit(eta))
    return rng.poisson(np.exp(eta) * (1 if family == "poisson" else rng.gamma(scale**-2, scale**2, len(eta))))


def ranks(family: str, engine: str, rng: np.random.Generator) -> dict[str, int]:
    sds = {"sd(Intercept | g)": 1.5, "sd(x | g)": 0.5, "sd(Intercept | h)": 0.5}
    sds |= {SCALES[family]: 1} if family in SCALES else {}
    truth = {name: abs(rng.normal(0, sd)) for name, sd in sds.items()}
    truth |= {
        "Intercept": rng.normal(-1, 1),
        "x": rng.normal(0, 0.5),
        "cor(Intercept, x | g)": rng.uniform(-1, 1),
    }
    g = np.repeat(np.arange(6), [1, 2, 4, 8, 15, 30])
    h, x, r = np.arange(60) % 3, rng.normal(size=60), truth["cor(Intercept, x | g)"]
    standard = rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 6)
    levels, slopes = (standard * [truth["sd(Intercept | g)"], truth["sd(x | g)"]]).T
    eta = truth["Intercept"] + levels[g] + (truth["x"] + slopes[g]) * x
    eta += rng.normal(0, truth["sd(Intercept | h)"], 3)[h]
    table = pd.DataFrame(
        {"y": outcomes(family, eta, truth.get(SCALES.get(family), 1), rng), "x": x, "g": g, "h": h}
    )
    priors = sds | {"Intercept": (-1, 1), "x": (0, 0.5)}
    short = {"chains": 1, "draws": 297, "warmup": 200} if engine == "stan" else {"chains": 2, "draws": 495}
    fit = br.regression(
        "y ~ x + (x | g) + (1 | h)",
        table,
        family=family,
        priors=priors,
        engine=engine,
        rng=rng,
        workers=1,
        **short,
    )
    draws = {name: own.flat[..., 0] for name, own in fit.variables.items()} | {
        "x | g": fit.variables["x | g"].values[..., 5]
    }
    truth |= {"Intercept | g": levels[0], "x | g": slopes[5]}
    return {name: int((draws[name].reshape(99, -1)[:, -1] < value).sum()) for name, value in truth.items()}


def calibration(repetitions: int, engine: str) -> None:
    for k, family in enumerate(FAMILIES):
        found = pd.DataFrame(
            ranks(family, engine, np.random.default_rng([k, each])) for each in range(repetitions)
        )
        chances = found.apply(lambda own: stats.chisquare(np.bincount(own // 10, minlength=10)).pvalue)
        adjusted, inside = min(chances.min() * len(chances), 1), ((found >= 5) & (found < 95)).mean()
        print(
            f"{family}, {engine}: p = {adjusted:.2f} ({chances.idxmin()}); 90% intervals cover "
            f"{inside.min():.1%} to {inside.max():.1%}" + " MISSED" * int(adjusted < 0.01),
            flush=True,
        )


def trial(
    family: str, n_clusters: int, is_uneven: bool, rng: np.random.Generator
) -> tuple[pd.DataFrame, float]:
    """The rows, and the true difference between the arms' means."""
    sizes = (
        np.exp(rng.uniform(np.log(2), np.log(31), n_clusters)).astype(int) if is_uneven else [8] * n_clusters
    )
    g, sd = np.repeat(np.arange(n_clusters), sizes), 1.5 if is_uneven else 0.3
    level = {"binomial": -0.5}.get(family, 0.5)
    eta = level + EFFECT * (g % 2) + rng.normal(0, sd, n_clusters)[g]
    inverse_link = {"gaussian": np.array, "binomial": special.expit}.get(family, np.exp)
    everyone = level + sd * special.ndtri(np.arange(0.5, 10_000) / 10_000)
    difference = np.mean(inverse_link(everyone + EFFECT) - inverse_link(everyone))
    y = outcomes(family, eta, 1 if family == "gaussian" else 0.5, rng)
    return pd.DataFrame({"y": y, "arm": g % 2, "g": g}), difference


def covers(family: str, by_report: bool, *design, rng: np.random.Generator) -> bool:
    table, difference = trial(family, *design, rng)
    if by_report:
        model = {"gaussian": "normal"}.get(family, family)
        options = {"value": "y", "group": "arm", "cluster": "g", "model": model, "n_resamples": 199}
        low, high = br.compare(table, **options, rng=rng, workers=1).table.iloc[-1][["low", "high"]]
        return low < difference < high
    interval = (
        br.regression("y ~ arm + (1 | g)", table, family=family, rng=rng, workers=1).interval().of("arm")
    )
    return interval.low < EFFECT < interval.high


def coverage(repetitions: int, chosen: list[int]) -> None:
    designs = [(n, is_uneven) for is_uneven in (False, True) for n in (6, 12, 30)]
    print("| |", " | ".join(f"{n} {'uneven' if is_uneven else 'even'}" for n, is_uneven in designs), "|")
    rows = [(family, False) for family in FAMILIES] + [(family, True) for family in FAMILIES[:2]]
    for k in chosen or range(len(rows)):
        (family, by_report), cells = rows[k], []
        for j, design in enumerate(designs):
            rngs = (np.random.default_rng([k, j, each]) for each in range(repetitions // (1 + by_report)))
            share = np.mean([covers(family, by_report, *design, rng=rng) for rng in rngs])
            cells.append(f"{100 * share:.1f}" + " MISSED" * int(share < 0.93))
        print(f"| {family}{', in compare' * by_report} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", br.ReliabilityWarning)
    study, count, *chosen = sys.argv[1:] + ["ranks", "1000"][len(sys.argv) - 1 :]
    if study == "ranks":
        calibration(int(count), chosen[0] if chosen else "gibbs")
    else:
        coverage(int(count), list(map(int, chosen)))
