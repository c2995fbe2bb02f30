"""Scores of predictions, as statistics of the columns (observed, predicted)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.design import Design, is_binary
from bayesresample.errors import InputError
from bayesresample.resampling.statistics.ranks import AreaUnderCurve
from bayesresample.resampling.statistics.smooth import MEAN, TWO_MEANS, Moments, Smooth


def _classes(design: Design) -> pd.Index:
    """Those of the observed column, in order. 0 and 1 are both classes, even if only one occurs."""
    observed = design.columns[0]
    if is_binary(observed):
        return pd.Index([0.0, 1.0])
    present = pd.Index(pd.unique(observed))
    levels = design.levels[0] if design.levels else None
    return present.sort_values() if levels is None else pd.Index([own for own in levels if own in present])


def _as_labels(column: np.ndarray) -> np.ndarray:
    return column.astype(float) if column.dtype.kind == "b" else column


def _with_two_classes(design: Design, name: str, n_columns: int) -> Design:
    """The first so many columns as 0 and 1, where the second class is the positive one."""
    if len(classes := _classes(design)) != 2:
        raise InputError(
            f"{name!r} needs two classes in the observed column, which comes first, but "
            f"{design.names[0]!r} has {len(classes):,}: {listing(classes, 4)}."
        )
    codes = [classes.get_indexer(_as_labels(column)).astype(float) for column in design.columns[:n_columns]]
    for own, column, title in zip(codes, design.columns, design.names, strict=False):
        if (own < 0).any():
            raise _not_classes(name, title, column[own < 0][0])
    notes = () if is_binary(design.columns[0]) else (f"The positive class is {listing(classes[1:])}.",)
    return replace(design, columns=(*codes, *design.columns[n_columns:]), notes=(*design.notes, *notes))


def _not_classes(name: str, column: str, value: Any) -> InputError:
    return InputError(
        f"{name!r} compares classes, and {column!r} has {listing([value])}, which is not an observed one. "
        "Spell them alike, or turn probabilities into classes, as with p > 0.5."
    )


def _is_coded_otherwise(predicted: pd.Index, classes: pd.Index) -> bool:
    """Whether predictions that no row has are probabilities, or the classes under other codes."""
    if predicted.dtype.kind == "f" and (predicted.difference(classes) % 1 != 0).any():
        return True
    if len(predicted) != len(classes):
        return False
    are_numbers = predicted.dtype.kind == classes.dtype.kind == "f"
    return len(classes) == 2 or (are_numbers and not np.ptp(np.sort(predicted) - np.sort(classes)))


def _with_shared_codes(design: Design, name: str) -> Design:
    classes = _classes(design)
    for column, title in zip(design.columns, design.names, strict=True):
        unknown = classes.get_indexer(labels := _as_labels(column)) < 0
        if unknown.any() and (unknown.all() or _is_coded_otherwise(pd.Index(pd.unique(labels)), classes)):
            raise _not_classes(name, title, column[unknown][0])
    return replace(
        design, columns=tuple(classes.get_indexer(_as_labels(own)).astype(float) for own in design.columns)
    )


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Score(Smooth):
    """A smooth statistic of what ``by_row`` makes of the observed and predicted values."""

    by_row: Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]
    encoding: Callable[[Design], Design] = lambda design: design

    def encoded(self, design: Design) -> Design:
        return self.encoding(design)

    def values(self, columns: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        return self.by_row(*columns)


class _Auc(AreaUnderCurve):
    def encoded(self, design: Design) -> Design:
        return _with_two_classes(design, self.name, 1)


_TRAITS: dict[str, Any] = {"n_columns": 2, "scores": True, "joiner": "{1} for {0}", "test": "association"}
AUC = _Auc(name="auc", label="AUC", neutral=0.5, ordinal=True, **_TRAITS)
ACCURACY = Score(
    name="accuracy",
    by_row=lambda observed, predicted: [(observed == predicted) * 1.0],
    encoding=lambda design: _with_shared_codes(design, "accuracy"),
    terms=MEAN,
    formula=Moments.mean,
    is_mean=True,
    studentized=True,
    **_TRAITS,
)
F1 = Score(
    name="f1",
    label="F1 score",
    by_row=lambda observed, predicted: [observed + predicted, 2 * observed * predicted],
    encoding=lambda design: _with_two_classes(design, "f1", len(design.columns)),
    terms=TWO_MEANS,
    formula=lambda both: both.mean(1) / both.mean(0),
    **_TRAITS,
)
RMSE = Score(
    name="rmse",
    label="RMSE",
    by_row=lambda observed, predicted: [(observed - predicted) ** 2],
    terms=MEAN,
    formula=lambda squares: np.sqrt(squares.mean()),
    scale=1,
    **_TRAITS,
)
