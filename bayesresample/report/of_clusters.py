"""What a report needs to set a multilevel model beside the cluster bootstrap."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.core.columns import combinations
from bayesresample.core.design import Design
from bayesresample.errors import InputError
from bayesresample.models.formulas import Formula, GroupTerm
from bayesresample.models.multilevel.groupings import count_groups, groupings_of

_ASSUMES_MORE = (
    "assumes more about dropout than the model does: that it has nothing to do with the outcomes, where the "
    "model lets it depend on those that were seen."
)
DROPPED = f"Rows were dropped from clusters. The bootstrap {_ASSUMES_MORE}"
PERHAPS_DROPPED = f"If clusters lost rows, the bootstrap {_ASSUMES_MORE}"
UNEVEN = (
    "The clusters differ in size. Resampling gives every row one weight, and the model gives a large "
    "cluster's rows less, so they part where size goes with the outcome, as when subjects leave a study."
)


@dataclass(frozen=True, eq=False)
class WithoutGroups(Formula):
    """A formula less its group terms, which still needs their columns, so that it keeps the same rows."""

    whole: Formula

    @classmethod
    def of(cls, whole: Formula) -> "WithoutGroups":
        return cls(whole.text, whole.outcome, whole.addends, replace(whole.right, groups=()), whole)

    @property
    def columns(self) -> list[Any]:
        return self.whole.columns


def outermost(formula: Formula, data: pd.DataFrame) -> GroupTerm | None:
    """The grouping that holds all the others, unless some are crossed."""
    terms, rows = formula.right.groups, data[formula.columns].dropna()
    widest = min(terms, key=lambda own: count_groups(rows, *own.by))
    is_nested = all(count_groups(rows, *own.by, *widest.by) == count_groups(rows, *own.by) for own in terms)
    return widest if is_nested else None


def implied_cluster(formula: Formula, data: pd.DataFrame) -> pd.Series:
    if (term := outermost(formula, data)) is None:
        raise InputError(
            f"{listing(dict.fromkeys(own.name for own in formula.right.groups))} are crossed, so no "
            "grouping's levels are independent. Name one to resample in cluster=, or report the posterior "
            "alone, with compare(regression(...))."
        )
    return combinations(data, term.by, "cluster") if term.by[1:] else data[term.by[0]]


def is_uneven(design: Design) -> bool:
    """Whether the clusters of some group differ in size."""
    if not design.clustered or design.unit is None:
        return False
    copies = np.ones(design.n_rows) if design.frequency is None else design.frequency
    sizes = [np.bincount(design.unit[rows], copies[rows]) for rows in design.group_rows]
    return any(np.ptp(own[own > 0]) for own in sizes)


def crossing_told(fit: Any, design: Design, positions: np.ndarray) -> list[str]:
    """A note on a model's groupings that cut across the clusters. ``positions`` are of the design's rows."""
    assert design.unit is not None
    cluster = np.empty(positions.max() + 1, design.unit.dtype)
    cluster[positions] = design.unit
    groupings = groupings_of(fit.model.formula.right.groups, fit.model.rows)
    if crossed := [own.name for own in groupings if not own.is_within(cluster[fit.model.rows.positions])]:
        return [
            f"Resampling keeps the levels of {listing(crossed)} as they are, so only the model allows for "
            "their being a sample."
        ]
    return []
