"""Which picture of the data suits a statistic. It keeps only the points that it will draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesresample.core.design import Counted
from bayesresample.report.description import Measure, Sample, records_of
from bayesresample.report.figures import DataView
from bayesresample.report.wording import with_units

_MOST_POINTS, _MOST_GROUPS = 1500, 30


def thinned(sample: Sample, most: int) -> Sample:
    """Evenly spaced observations. A row with a frequency comes as often as it would among them."""
    total = Counted(sample.columns[0], sample.frequency).size
    places = np.linspace(0, total - 1, min(total, most)).round().astype(np.int64)
    rows = (
        places if sample.frequency is None else np.searchsorted(np.cumsum(sample.frequency), places, "right")
    )
    return sample.taking(rows, sample.label)


def _some(samples: Sequence[Sample]) -> tuple[list[Sample], str]:
    """With the words for what is shown."""
    most = _MOST_POINTS // len(samples)
    is_all = all(Counted(own.columns[0], own.frequency).size <= most for own in samples)
    which = (
        "the observations"
        if is_all
        else f"up to {most:,} of the observations" + " in each group" * bool(samples[1:])
    )
    return [thinned(own, most) for own in samples], which


def _axis(measure: Measure) -> str:
    return with_units(measure.name or "Value", measure.units)


def of_groups(samples: Sequence[Sample], measure: Measure, heading: str, paired: bool) -> DataView | None:
    """One column: its values in strips, or the shares of its categories."""
    if len(samples) > _MOST_GROUPS:
        return None
    labels, heading = [own.label for own in samples], heading * (len(samples) > 1)
    inches = 0.35 + min(0.3 * len(samples), 0.9 + 0.17 * len(samples))
    if measure.categories:
        shares: dict[str, list[float]] = {}
        for record in records_of(samples, [measure]):
            shares.setdefault(record["category"], []).append(record["share"])
        name = measure.name or "value"
        axis = f"Share with {name} = {next(iter(shares))}" if len(shares) == 1 else f"Share, by {name}"
        arguments: dict[str, Any] = {"shares": shares, "labels": labels, "names": (axis, heading)}
        return DataView("the observed shares.", "draw_shares", arguments, inches)
    shown, which = _some(samples)
    heaviest = [own.weights.mean() for own in shown if own.weights is not None]
    sizes = [1.0 if own.weights is None else own.weights / max(heaviest) for own in shown]
    which += (
        ", with each pair's values joined" * paired
        + ", with areas in proportion to their weights" * bool(heaviest)
    )
    values = {"samples": [own.columns[0] for own in shown], "sizes": sizes, "labels": labels}
    arguments = values | {"names": (_axis(measure), heading), "paired": paired}
    return DataView(f"{which}.", "draw_values", arguments, inches)


def _by_group(
    caption: str,
    points: Mapping[str, Sequence[np.ndarray]],
    *names: str,
    joined: bool,
    diagonal: bool = False,
) -> DataView:
    arguments = {"points": points, "names": names, "joined": joined, "diagonal": diagonal}
    return DataView(caption, "draw_by_group", arguments, 2.2)


def of_two_columns(
    samples: Sequence[Sample], measures: Sequence[Measure], diagonal: bool = False
) -> DataView:
    shown, which = _some(samples)
    points = {own.label: own.columns for own in shown}
    return _by_group(f"{which}.", points, *map(_axis, measures), joined=False, diagonal=diagonal)


def in_time(samples: Sequence[Sample], measure: Measure, unit: str) -> DataView:
    points = {}
    for own in samples:
        some = slice(None, None, 1 + len(own.columns[0]) // _MOST_POINTS)
        points[own.label] = (np.arange(1, len(own.columns[0]) + 1)[some], own.columns[0][some])
    return _by_group(
        "the data in time order.", points, f"Position in time ({unit})", _axis(measure), joined=True
    )


def roc_curves(samples: Sequence[Sample]) -> DataView:
    """From the columns (observed, score)."""
    curves = {}
    for own in samples:
        observed, scores = own.columns
        places = np.unique(-scores, return_inverse=True)[1]
        mass = 1 if (given := own.mass) is None else given
        found = np.array([np.bincount(places, mass * (observed == k)).cumsum() for k in (0, 1)])
        some = np.unique(np.linspace(0, found.shape[1] - 1, _MOST_POINTS).astype(int))
        curves[own.label] = list(np.pad(found[:, some] / found[:, -1:], [(0, 0), (1, 0)]))
    caption = f"the ROC curve{'s' * bool(samples[1:])}."
    return _by_group(caption, curves, "False positive rate", "True positive rate", joined=True, diagonal=True)
