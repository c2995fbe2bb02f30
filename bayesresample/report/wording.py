"""What a report says in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.display.text import number, percent
from bayesresample.report.rows import BAYESIAN, DEFAULT, Row

# Limits this far apart, as a share of the default interval's width, are worth a sentence.
_FAR = 0.2
_FEW_UNITS = 20

SHARED_BLIND_SPOT = (
    "BCa and the Bayesian bootstrap both assume that the population is like the sample, so their agreement "
    "is not a second opinion: on small skewed samples they miss together."
)


def blocks_told(result: Any) -> str:
    return (
        f"Rows were resampled in {result.scheme} blocks of length {result.block_length}. The other methods "
        "and the tests take rows for independent, so they are left out."
    )


def chains_told(posterior: Any) -> str:
    chains, draws = posterior.draws.shape[:2]
    samplers = {"gibbs": "collapsed Metropolis-within-Gibbs", "stan": "Hamiltonian Monte Carlo"}
    sampler = samplers.get(posterior.settings.get("engine"), "Metropolis-Hastings")
    return f"{chains} {sampler} chains of {draws:,} draws"


def chance(probability: float) -> str:
    return (
        "over 99.9%" if probability > 0.999 else "under 0.1%" if probability < 0.001 else f"{probability:.1%}"
    )


def capitalised(text: str) -> str:
    return text[0].upper() + text[1:]


def joined(words: Sequence[str]) -> str:
    return ", ".join(words[:-1]) + " and " * (len(words) > 1) + words[-1]


def interval_told(row: Row, level: float) -> str:
    estimate, low, high = (
        number(row[name], row["high"] - row["low"], 3) for name in ("estimate", "low", "high")
    )
    return f"{estimate} ({percent(level)} {row['kind']} interval {low} to {high})"


def _side(row: Row, neutral: float) -> int:
    return int(row["low"] > neutral) - int(row["high"] < neutral)


def verdict(rows: Sequence[Row], neutral: float) -> str:
    sides = [_side(row, neutral) for row in rows]
    if len(set(sides)) > 1:
        return (
            f"The evidence depends on the method: {np.count_nonzero(sides)} of {len(rows)} intervals "
            f"exclude {neutral:g}."
        )
    return f"All {len(rows)} intervals {'exclude' if sides[0] else 'include'} {neutral:g}."


def lead(told: dict[str, str | None], undecided: Sequence[str]) -> str:
    """The words that open a finding where the methods disagree. ``undecided`` are those on the conclusion."""
    names = list(undecided) or [name for name, text in told.items() if text]
    which = f" for {listing(names, 4)}" * (len(told) > 1)
    if undecided:
        return f"The methods disagree on the conclusion{which}. "
    return f"The methods disagree on the limits of the interval{which}. " if names else ""


def is_undecided(rows: Sequence[Row], neutral: float | None) -> bool:
    return neutral is not None and len({_side(row, neutral) for row in rows}) > 1


def disagreement(rows: Sequence[Row], neutral: float | None) -> str | None:
    """Which intervals reach another conclusion than the default's, or lie far from it. None if they agree."""
    default = next(row for row in rows if row["approach"] == DEFAULT)
    width, told = default["high"] - default["low"], []
    if neutral is not None and is_undecided(rows, neutral):
        including = [row["method"] for row in rows if not _side(row, neutral)]
        told.append(
            f"{neutral:g} is inside the interval of {joined(including)}, but not the others"
            if including
            else "they differ in sign"
        )
    kinds: dict[str, list[str]] = {}
    for row in rows:
        if max(abs(row["low"] - default["low"]), abs(row["high"] - default["high"])) > _FAR * width:
            ratio = (row["high"] - row["low"]) / width if width else np.inf
            kinds.setdefault(
                "narrower" if ratio < 0.8 else "wider" if ratio > 1.25 else "shifted", []
            ).append(row["method"])
    told += [
        f"{joined(names)} {'is' if len(names) == 1 else 'are'} {kind} "
        f"{'from' if kind == 'shifted' else 'than'} the default bootstrap"
        for kind, names in kinds.items()
    ]
    return "; ".join(told) or None


def likely_reasons(
    samples: Sequence[np.ndarray], n_units: int, unit: str, *, own_priors: bool, ties_matter: bool
) -> list[str]:
    reasons = []
    numeric = [
        sample for sample in samples if sample.dtype.kind == "f" and len(sample) > 2 and np.ptp(sample)
    ]
    if n_units < _FEW_UNITS:
        reasons.append(
            f"There are few units ({n_units} {unit}s in the smallest sample), so BCa and the {BAYESIAN} "
            "run narrow."
        )
    if (
        skew := max(
            (abs(pd.Series(sample).skew()) for sample in numeric if len(np.unique(sample)) > 2), default=0
        )
    ) > 1:
        reasons.append(
            f"The data are skewed (skewness {skew:.1f}), which intervals that assume a normal shape ignore."
        )
    if ties_matter and any(len(np.unique(sample)) <= len(sample) / 2 for sample in numeric):
        reasons.append(
            "The data have many ties, so resampled values fall on a few points and limits jump between them."
        )
    if own_priors:
        reasons.append("The prior that was given pulls the model's posterior, but no other row.")
    return reasons


def agreement(told: dict[str, str | None], reasons: Sequence[str]) -> list[str]:
    """From each quantity's disagreement, or None."""
    differing = {name: text for name, text in told.items() if text}
    if not differing:
        return [
            "The intervals agree: they reach one conclusion, and their limits are close.",
            SHARED_BLIND_SPOT,
        ]
    sentences = [
        f"The methods disagree{f' on {name}' * (len(told) > 1)}: {text}."
        for name, text in list(differing.items())[:12]
    ]
    unexplained = [
        "The classical interval and the posterior assume a distribution, which the data may not follow."
    ]
    return [*sentences, "Likely reasons. " + " ".join(reasons or unexplained), SHARED_BLIND_SPOT]
