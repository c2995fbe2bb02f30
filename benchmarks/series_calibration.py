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
from scipy import special, stats

import bayesresample as br
from bayesresample.timeseries import variables
from bayesresample.timeseries.model import OVERDISPERSION_PRIOR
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
# Of the other families: the family, the design above that it is laid out in, and its number of trials.
FAMILIES = {
    "yes or no": ("binomial", "pairs", 1),
    "successes": ("binomial", "subjects", 40),
    "poisson": ("poisson", "rows", None),
    "negative binomial": ("negative_binomial", "pairs", None),
    "student": ("student", "subjects", None),
}
DESIGNS |= {name: DESIGNS[layout] for name, (_, layout, _) in FAMILIES.items()}
LINKED_PRIORS = {"sigma_trend": 0.2, "sigma_difference": 0.1, "level_mean": 0.5, "level": 1.0, "slope": 0.3}
KEPT, THIN, BINS = 99, 4, 10
FALSE_ALARM_RATE = 0.001


def _parts_of(design: str) -> tuple[str, str, int | None]:
    return FAMILIES.get(design, ("gaussian", design, None))


def priors_of(design: str) -> dict:
    family, design, _ = _parts_of(design)
    words = {"subjects": ["subject"], "pairs": ["subject", "shared"]}.get(design, [])
    general = {"sigma_drift": 0.7} | {f"sigma_{word}_{part}": 0.7 for word in words for part in dense.PARTS}
    return (
        PRIORS
        | ({} if design == "article" else general)
        | ({"coefficient": 1.0} if design == "pairs" else {})
        | ({} if family in ("gaussian", "student") else LINKED_PRIORS)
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


def _general_truth(design: str, n_groups: int, rng: np.random.Generator) -> tuple[dict, np.ndarray]:
    (family, layout, trials), priors = _parts_of(design), priors_of(design)
    truth = dense.draw_parameters(TIMES, n_groups, priors, rng)
    if family == "negative_binomial" or trials == 1:
        truth = {name: truth[name] for name in truth.keys() - {"sigma_obs", "noise_power", "noise_ratios"}}
    if trials == 1:
        truth |= {"spread": np.ones(len(TIMES)), "group_scales": np.ones((n_groups, 2))}
    if family == "negative_binomial":
        centre, shared, own = OVERDISPERSION_PRIOR
        truth["overdispersion"] = np.exp(rng.normal(rng.normal(centre, shared), own, n_groups))
    return truth, dense.draw_means(TIMES, n_groups, int(layout == "pairs"), priors, truth, rng)


def _events(
    design: str, rows: pd.DataFrame, eta: np.ndarray, truth: dict, rng: np.random.Generator
) -> np.ndarray:
    family, _, trials = FAMILIES[design]
    if trials:
        rows["size"] = rng.integers(1, trials + 1, len(rows))
        return rng.binomial(rows["size"], special.expit(eta))
    rows["size"] = rng.choice([0.5, 2, 30], len(rows))
    shape = truth["overdispersion"][rows["group"]] ** -2 if family == "negative_binomial" else 1e12
    return rng.poisson(rows["size"] * np.exp(eta.clip(max=30)) * rng.gamma(shape, 1 / shape, len(rows)))


def _simulate(design: str, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
    (family, layout, trials), rows = _parts_of(design), _layout(design, rng)
    rows = rows.drop_duplicates(ignore_index=True) if trials == 1 else rows
    subject, group, position = rows.to_numpy().T
    has_events, effects = family not in ("gaussian", "student"), np.zeros((len(TIMES), subject.max() + 1))
    n_alike = int(has_events and layout == "pairs")
    if design == "article":
        truth, means = _article_truth(rng)
        curves, noise = np.zeros((len(rows), len(rows))), truth["sigma_obs"] ** 2
    else:
        truth, means = _general_truth(design, group.max() + 1, rng)
        curves, noise = dense.row_parts(TIMES, truth, position, group, subject, n_alike)
    if layout == "pairs":
        age = rng.normal(size=subject.max() + 1)
        rows["age"] = (age := age - age.mean())[subject]
        x = rows[["age"]].to_numpy() * np.column_stack([position > 0, position == 0])
        truth["coefficient"] = rng.normal(0, priors_of(design)["coefficient"] / x.std(axis=0))
        effects = np.outer(truth["coefficient"][1 * (TIMES == 0)], age)
    errors = rng.standard_t(4, len(rows)) if family == "student" else rng.normal(size=len(rows))
    if has_events and layout != "rows":  # A subject's rows at one time share their noise.
        errors = errors[rows.groupby(["id", "group", "t"]).ngroup()]
    value = rng.multivariate_normal(means[group, position], curves, check_valid="ignore")
    value += effects[position, subject] + np.sqrt(noise) * errors
    if has_events:
        value = _events(design, rows, value, truth, rng)
    truth |= {"trend": means[0], "difference": np.squeeze(means[1:] - means[0])}
    no_value = pd.DataFrame({"time": TIMES, "group": 0})
    return pd.concat([rows.assign(time=TIMES[position], value=value), no_value], ignore_index=True), truth


def simulate(design: str, rng: np.random.Generator) -> tuple[pd.DataFrame, dict]:
    """A table that would be refused is drawn again. That depends on the data alone, and biases no rank."""
    while True:
        table, truth = _simulate(design, rng)
        if (table["value"] / table.get("size", 1)).nunique() > 1 and table["value"].max() < 1e9:
            return table, truth


def fit_of(design: str, table: pd.DataFrame, **options) -> br.SeriesFit:
    options = {"time": "time", "value": "value", "group": "group", "priors": priors_of(design)} | options
    family, layout, trials = _parts_of(design)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", br.ReliabilityWarning)
        if design == "article":
            return br.two_group_series(table, subject=None, model="article", **options)
        if layout == "pairs":
            options |= {"baseline": TIMES[0], "adjust": "age"}
        if "size" in table:
            options["trials" if trials else "exposure"] = "size"
        return br.series(table, subject=None if layout == "rows" else "id", family=family, **options)


def modelled(fit: br.SeriesFit) -> dict:
    """The draws, with the curves of the median subject in place of the population's averages."""
    parts = variables.strung(fit.posterior.groups.get(variables.PARTS, {}))
    return dict(variables.of_median_subject(variables.strung(fit.posterior.variables), parts))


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
        drawn = modelled(
            fit_of(design, table, engine=engine, chains=1, draws=KEPT * THIN, warmup=200, rng=rng)
        )
        kept = [{name: values[k] for name, values in drawn.items()} for k in range(0, KEPT * THIN, THIN)]
        draws, true = pd.DataFrame(map(quantities, kept)), pd.Series(quantities(truth))
        rows.append((draws < true[draws.columns]).sum()[(draws - true[draws.columns]).abs().max() > 1e-5])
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
