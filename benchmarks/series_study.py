"""The series model beside the model-free answer, on trials made from real subjects.

    python -m benchmarks.series_study [--share 0.5] [design ...]

To afford thousands of fits, each is one chain of 800 draws. ``--share`` runs that share of the trials.
"""

import argparse
import warnings

import numpy as np
import pandas as pd

import bayesresample as br
from benchmarks import series_trials as trials
from benchmarks.series_trials import LARGE, SMALL, Answer, Trial

SINGLE = [*trials.STUDIED, *trials.HELD_BACK]
HELD_BACK = [*trials.HELD_BACK, "Fatalities", "OBrienKaiser"]
# Each design's data sets, and how many trials each gets with an effect of each size.
PLANS = {
    "complete": (SINGLE, {0: 60, SMALL: 48, LARGE: 16}),
    "missing": (SINGLE, {SMALL: 32, LARGE: 8}),
    "baseline": (SINGLE, {SMALL: 24, LARGE: 8}),
    "article": (["article"], {SMALL: 200}),
    "unequal spread": (SINGLE, {0: 60}),
    "outlier": (SINGLE, {0: 40}),
    "counts": ([*SINGLE, *trials.COUNTS], {0: 40}),
    "four groups": (SINGLE, {0: 40}),
    "crossover": ([*SINGLE, *trials.PAIRS], {0: 8, SMALL: 16}),
}
SHORT_RUN = {"engine": "gibbs", "chains": 1, "draws": 800, "warmup": 150, "workers": 1, "progress": False}


def article_trial(number: int) -> Trial:
    table = br.datasets.simulate_two_group(rng=number)
    wide = table.pivot(index=["group", "id"], columns="time", values="value")
    times, group = wide.columns.to_numpy(dtype=float), wide.index.codes[0].astype(int)
    return Trial(times, wide.to_numpy(), group, np.arange(len(wide)), 0.5 * ((times >= 8) & (times <= 12)))


def answer_of(table: pd.DataFrame, n_times: int, prefix: str = "", neutral: float = 0) -> Answer:
    low, high, band_low, band_high = (
        table[prefix + name].to_numpy().reshape(-1, n_times)
        for name in ("low", "high", "band_low", "band_high")
    )
    return Answer(low, high, 1.0 * (band_low > neutral) - (band_high < neutral))


def one_trial(name: str, design: str, size: float, number: int) -> dict:
    trial = article_trial(number) if design == "article" else trials.make_trial(name, design, size, number)
    columns = {"time": "time", "value": "value", "group": "group", "subject": "id"}
    baseline = trial.times[0] if trial.has_baseline else None
    fit = br.series(trial.table(), **columns, baseline=baseline, rng=number, **SHORT_RUN)
    reference, check = trials.model_free(trial), fit.compare(n_resamples=399, workers=1).table
    check = check[check.index.isin(trial.times)]  # The grid also has the times that a regular series skips.
    answers = {
        "": answer_of(check, len(trial.times)),
        "free_": reference,
        "bootstrap_": answer_of(check, len(trial.times), "bootstrap_"),
        "unadjusted_": trials.model_free(trial, adjusted=False) if trial.has_baseline else reference,
    }
    return {"name": name, "size": size} | {
        prefix + measure: value
        for prefix, answer in answers.items()
        for measure, value in trials.judge(trial, answer, reference).items()
    }


def measures(rows: pd.DataFrame) -> pd.Series:
    """Percentages, and ratios to the model-free answer."""
    null, small, effect = (
        rows[chosen].mean(numeric_only=True)
        for chosen in (rows["size"] == 0, rows["size"] == SMALL, rows["size"] > 0)
    )
    kinds = ("", "free_", "bootstrap_")
    found = {kind + "alarm": 100 * null[kind + "alarm"] for kind in kinds}
    found |= {kind + "power": 100 * small[kind + "power"] for kind in (*kinds, "unadjusted_")}
    found |= {kind + "coverage": 100 * effect[kind + "coverage"] for kind in kinds[:2]}
    found |= {f"{name}_ratio": effect[name] / effect["free_" + name] for name in ("width", "score")}
    return pd.Series(found).dropna()


def study(design: str, share: float) -> pd.DataFrame:
    names, counts = PLANS[design]
    rows = pd.DataFrame(
        one_trial(name, design, size, number)
        for name in names
        for size, count in counts.items()
        for number in range(max(round(share * count), 1))
    )
    parts = dict(list(rows.groupby("name", sort=False)))
    parts |= {"held back": rows[rows["name"].isin(HELD_BACK)], "pooled": rows}
    return pd.DataFrame({name: measures(own) for name, own in parts.items() if len(own)}).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="*", default=list(PLANS))
    parser.add_argument("--share", type=float, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for design in options.designs:
        print(f"{design}\n{study(design, options.share).round(2).to_string()}\n", flush=True)
