"""Whether the posterior and the resampling methods find the same differences, in words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesresample.timeseries import bands
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.grid import time_labels

_MOST_SPANS_TOLD = 5


class Verdict(NamedTuple):
    agree: bool
    text: str


def _told(data: SeriesData, contrasts: Sequence[Contrast], found: np.ndarray) -> str:
    """Where an array (contrast, time) is not zero."""
    labels, places = time_labels(data.grid.times), []
    for contrast, own in zip(contrasts, found != 0, strict=True):
        spans = [labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b, _ in bands.runs(own, own)]
        more = f" and {len(spans) - _MOST_SPANS_TOLD} more" * (len(spans) > _MOST_SPANS_TOLD)
        which = f" for {data.contrast_name(contrast)}" * (len(contrasts) > 1)
        places += [f"at {', '.join(spans[:_MOST_SPANS_TOLD])}{more}{which}"] * bool(spans)
    return " and ".join(places) or "nowhere"


def _signs(table: pd.DataFrame, level: float, neutral: float) -> list[np.ndarray]:
    """Of the difference that the posterior, the bootstrap and the permutation test find in each row."""
    posterior, bootstrap = (
        (table[f"{prefix}band_low"] > neutral).astype(int) - (table[f"{prefix}band_high"] < neutral)
        for prefix in ("", "bootstrap_")
    )
    raw = np.sign(table["bootstrap_estimate"].fillna(neutral) - neutral)
    return [own.to_numpy() for own in (posterior, bootstrap, raw * (table["pvalue"] <= 1 - level + 1e-12))]


def _reason(data: SeriesData, posterior: np.ndarray, resampled: np.ndarray) -> str:
    if not (resampled.any(axis=1) & ~posterior.any(axis=1)).any():
        return (
            "The model pools neighbouring times, so it finds lasting differences that single times cannot "
            "show, but it assumes more."
        )
    reason = (
        "The model smooths over brief differences, and assumes a law for the rows: check its predictive plot."
    )
    is_incomplete = data.subject is not None and len(data.value) < int(data.seen_in.sum()) * data.shape[1]
    return reason + " It also allows for who is missing, which resampling does not." * is_incomplete


def weigh(
    data: SeriesData, contrasts: Sequence[Contrast], table: pd.DataFrame, level: float, converged: bool
) -> Verdict:
    found = [own.reshape(len(contrasts), -1) for own in _signs(table, level, float(data.is_ratio))]
    posterior, bootstrap, _ = found
    where = [_told(data, contrasts, own) for own in found]
    overall = f"permutation p = {table['pvalue'].min():.3g}"
    resampled = f"finds a difference {where[1]}; the permutation test, {where[2]} ({overall})."
    if not converged:
        set_aside = "The posterior has not converged, and is set aside."
        return Verdict(False, f"{set_aside} The bootstrap band {resampled}")
    if (opposed := posterior * bootstrap < 0).any():
        return Verdict(
            False,
            f"The methods disagree on the direction {_told(data, contrasts, opposed)}. Check the model "
            "there.",
        )
    if len(set(where)) == 1 and all(np.array_equal(posterior, own) for own in found):
        shared = f"the groups differ {where[0]}" if posterior.any() else "none finds a difference"
        return Verdict(True, f"The methods agree: {shared} ({overall}).")
    each = (
        f"The posterior band finds a difference {where[0]}; the bootstrap band, {where[1]}; the permutation "
        f"test, {where[2]} ({overall})."
    )
    if np.array_equal(np.all(found, axis=0).any(axis=1), np.any(found, axis=(0, 2))):
        return Verdict(True, f"The methods agree that the groups differ, but not exactly when. {each}")
    return Verdict(
        False, f"The methods disagree. {each} {_reason(data, posterior, np.any(found[1:], axis=0))}"
    )
