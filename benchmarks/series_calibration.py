"""Simulation-based calibration of the time-series models.

    python -m benchmarks.series_calibration [--engine gibbs] [--design pairs] [--simulations 1000]

Parameters are drawn from the prior, and data from them. If an engine samples the posterior, each true
value's rank among its draws is uniform (Talts, Betancourt, Simpson, Vehtari and Gelman, 2018). The
simulators share no code with the engines.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import bayesresample as br
from benchmarks import series_dense as dense

TIMES = np.array([0.0, 1.0, 1.7, 3.0, 5.5, 6.2])
PRIORS = {
    "sigma_obs": 1.0,
    "sigma_trend": 0.5,
    "sigma_difference": 0.3,
    "level_mean": 5.0,
    "level": 2.0,
    "slope": 1.0,
    "difference": 1.0,
}
# The groups of each subject. The pairs have two sets of linked groups, a baseline and covariates.
DESIGNS = {
    "article": [(0,)] * 3 + [(1,)] * 2,
    "rows": [(0,)] * 3 + [(1,)] * 2 + [(2,)] * 2,
    "subjects": [(0,)] * 4 + [(1,)] * 3,
    "pairs": [(0, 1)] * 3 + [(1,)] + [(2,)] * 3,
}
KEPT, THIN, BINS = 99, 4, 10
FALSE_ALARM_RATE = 0.001


def priors_of(design: str) -> dict:
    words = {"subjects": ["subject"], "pairs": ["subject", "shared"]}.get(design, [])
    general = {"sigma_drift": 0.7} | {f"sigma_{word}_{part}": 0.7 for word in words for part in dense.PARTS}
    return (
        PRIORS
        | ({} if design == "article" else general)
        | ({"coefficient": 1.0} if design == "pairs" else {})
    )


def _layout(design: str, rng: np.random.Generator) -> pd.DataFrame:
    """Empty cells, repeated rows, a time that all groups lack, and a subject who drops out."""
    tracks = [(subject, group) for subject, groups in enumerate(DESIGNS[design]) for group in groups]
    rows = pd.DataFrame(
        [(*track, t) for track in tracks for t in range(len(TIMES))], columns=["id", "group", "t"]
    )
    repeats = rng.choice([0, 1, 2], len(rows), p=[0.3, 0.6, 0.1])
    repeats[rows["t"].isin([0, 1, 4])] = 1
    repeats[(rows["t"] == 2) | ((rows["id"] == 1) & (rows["t"] > 1))] = 0
    return rows.loc[rows.index.repeat(repeats)].reset_index(drop=True)


def _article_truth(rng: np.random.Generator) -> tuple[dict, np.ndarray]:
    truth = {name: abs(rng.normal(0, sd)) for name, sd in PRIORS.items() if name.startswith("sigma")}
    trend = PRIORS["level_mean"] + dense.trend_terms(TIMES, PRIORS, truth["sigma_trend"]) @ rng.normal(
        size=len(TIMES)
    )
    steps = truth["sigma_difference"] * dense.gaps_of(TIMES) * rng.standard_cauchy(len(TIMES) - 1)
    return truth, np.array([trend, trend + np.cumsum([rng.normal(0, PRIORS["difference"]), *steps])])


def simulate(design: str, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
    rows, priors = _layout(design, rng), priors_of(design)
    subject, group, position = rows.to_numpy().T
    if design == "article":
        truth, means = _article_truth(rng)
        value = rng.normal(means[group, position], truth["sigma_obs"])
    else:
        truth = dense.draw_parameters(TIMES, group.max() + 1, priors, rng)
        means = dense.draw_means(TIMES, group.max() + 1, int(design == "pairs"), priors, truth, rng)
        covariance = dense.row_covariance(TIMES, truth, position, group, subject)
        value = means[group, position] + np.linalg.cholesky(covariance) @ rng.normal(size=len(rows))
    if design == "pairs":
        age = rng.normal(size=subject.max() + 1)
        rows["age"] = (age - age.mean())[subject]
        x = rows[["age"]].to_numpy() * np.column_stack([position > 0, position == 0])
        truth["coefficient"] = rng.normal(0, priors["coefficient"] / x.std(axis=0))
        value += x @ truth["coefficient"]
    truth |= {"trend": means[0], "difference": np.squeeze(means[1:] - means[0])}
    no_value = pd.DataFrame({"time": TIMES, "group": 0})
    return pd.concat([rows.assign(time=TIMES[position], value=value), no_value], ignore_index=True), truth


def fit_of(design: str, table: pd.DataFrame, **options) -> br.SeriesFit:
    options = {"time": "time", "value": "value", "group": "group", "priors": priors_of(design)} | options
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", br.ReliabilityWarning)
        if design == "article":
            return br.two_group_series(table, subject=None, model="article", **options)
        if design == "pairs":
            options |= {"baseline": TIMES[0], "adjust": "age"}
        return br.series(table, subject=None if design == "rows" else "id", **options)


def quantities(draw: dict) -> dict:
    """What is ranked: every parameter, and the steps and the other curves, which test their dependence."""
    derived = {"step": np.diff(draw["difference"]), "others": draw["trend"] + draw["difference"]}
    return {
        f"{name}[{k}]": own
        for name, values in (draw | derived).items()
        for k, own in enumerate(np.ravel(values))
    }


def ranks(engine: str, design: str, simulations: int, seed: int = 0) -> pd.DataFrame:
    rows = []
    for rng in np.random.default_rng(seed).spawn(simulations):
        table, truth = simulate(design, rng)
        drawn = fit_of(design, table, engine=engine, chains=1, draws=KEPT * THIN, warmup=200, rng=rng).draws
        kept = [{name: values[0, k] for name, values in drawn.items()} for k in range(0, KEPT * THIN, THIN)]
        draws, true = pd.DataFrame(map(quantities, kept)), pd.Series(quantities(truth))
        rows.append((draws < true[draws.columns]).sum()[(draws != true[draws.columns]).any()])
    return pd.DataFrame(rows)


def adjusted_pvalue(table: pd.DataFrame) -> float:
    """The smallest chi-squared p-value for uniform ranks, times the number of quantities."""
    counts = [np.bincount(table[name] * BINS // (KEPT + 1), minlength=BINS) for name in table]
    return min(1.0, len(counts) * stats.chisquare(counts, axis=1).pvalue.min())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=["gibbs", "stan"], nargs="+", default=["gibbs", "stan"])
    parser.add_argument("--design", choices=DESIGNS, nargs="+", default=list(DESIGNS))
    parser.add_argument("--simulations", type=int, default=1000)
    options, failed = parser.parse_args(), False
    for engine in options.engine:
        for design in options.design:
            pvalue = adjusted_pvalue(ranks(engine, design, options.simulations))
            failed |= pvalue < FALSE_ALARM_RATE
            print(
                f"{engine}, {design}: {options.simulations} simulations, adjusted p = {pvalue:.3f}",
                flush=True,
            )
    sys.exit(int(failed))
