"""A statistic applied to a design: which columns and groups it takes, and how groups are contrasted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.design import Design, is_binary
from bayesresample.core.parallel import Runner
from bayesresample.errors import InputError
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.base import ALL_GROUPS, Statistic
from bayesresample.resampling.statistics.catalogue import NAMED, Proportion, built_in
from bayesresample.resampling.statistics.gathered import Gathered, from_callable

MOST_STORED = 200_000_000
# For each set of columns, for each group.
Reductions = list[list[Any]]
Evaluate = Callable[[Sequence[Draw]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Estimator:
    design: Design
    statistic: Statistic
    contrast: str | None

    @cached_property
    def column_sets(self) -> list[tuple[int, ...]]:
        """A one-column statistic is applied to each column in turn."""
        columns = range(len(self.design.columns))
        return [(column,) for column in columns] if self.statistic.n_columns == 1 else [tuple(columns)]

    @property
    def is_mean(self) -> bool:
        return self.statistic is NAMED["mean"] or isinstance(self.statistic, Proportion)

    def reduce(self, draws: Sequence[Draw]) -> Reductions:
        return [[self.statistic.reduce(draw, columns) for draw in draws] for columns in self.column_sets]

    def combine(self, reductions: Reductions) -> np.ndarray:
        """The values, shaped (replicate, component)."""
        with np.errstate(all="ignore"):
            values = [value for groups in reductions for value in self._contrasted(groups)]
        if len(values) == 1:
            return values[0].reshape(len(values[0]), -1)
        return np.vstack(np.broadcast_arrays(*(value.reshape(len(value), -1).T for value in values))).T

    def _contrasted(self, groups: list[Any]) -> list[np.ndarray]:
        finish = self.statistic.finish
        if self.statistic.n_groups == ALL_GROUPS:
            return [finish(groups)]
        if self.statistic.n_groups == 2:
            return [finish([groups[0], other]) for other in groups[1:]]
        reference, *others = values = [finish([group]) for group in groups]
        if not others or self.contrast is None:
            return values
        return [other - reference if self.contrast == "difference" else other / reference for other in others]

    def evaluate(self, draws: Sequence[Draw]) -> np.ndarray:
        return self.combine(self.reduce(draws))

    def replicate(
        self, plan: Plan, runner: Runner, task: str = "Resampling", evaluate: Evaluate | None = None
    ) -> np.ndarray:
        """The statistic on each of a plan's draws, or what ``evaluate`` makes of them."""
        gathered = not self.statistic.compiled
        of_draws = evaluate or self.evaluate
        return self.run(
            lambda block: of_draws(plan.draws(block, gathered)), plan, runner, task, gathered=gathered
        )

    def run(
        self, work: Callable[[slice], np.ndarray], plan: Plan, runner: Runner, task: str, *, gathered: bool
    ) -> np.ndarray:
        if plan.total * len(self.labels) > MOST_STORED:
            raise InputError(
                f"{plan.total:,} replicates of {len(self.labels):,} values each are past the limit of "
                f"{MOST_STORED:,} values. Ask for fewer."
            )
        compiled = self.statistic.compiled and plan.thread_safe
        blocks = plan.blocks(gathered, self.statistic)
        return runner.run(work, blocks, compiled=compiled, task=task)

    @cached_property
    def whole(self) -> list[Draw]:
        return [Draw.whole(pool) for pool in self.design.pools]

    @cached_property
    def estimate(self) -> np.ndarray:
        return self.evaluate(self.whole)[0]

    @cached_property
    def group_labels(self) -> list[str]:
        """The direction of each comparison, spelt out."""
        reference, *others = self.design.labels
        if not others or self.statistic.n_groups == ALL_GROUPS:
            return [""]
        if self.statistic.n_groups == 1 and self.contrast is None:
            return list(self.design.labels)
        if self.statistic.n_groups == 2 and (self.statistic.distance or not self.statistic.compiled):
            return [f"{reference} and {other}" for other in others]
        divides = self.statistic.positive if self.statistic.n_groups == 2 else self.contrast == "ratio"
        return [f"{other} {'/' if divides else '-'} {reference}" for other in others]

    @cached_property
    def _name_parts(self) -> list[Sequence[str]]:
        names, statistic = self.design.names, self.statistic
        if statistic.n_columns > 1:
            joined = {"ratio": f"{names[1]} / {names[0]}", "slope": f"{names[1]} on {names[0]}"}
            names = (joined.get(statistic.name, " and ".join(names)),)
        return [names, self.group_labels, statistic.components or [""]]

    @cached_property
    def title(self) -> str:
        """What is estimated, less whatever varies between the components."""
        columns, groups, _ = (part[0] if len(part) == 1 else "" for part in self._name_parts)
        return self.statistic.name + f" of {columns}" * bool(columns) + f": {groups}" * bool(groups)

    @cached_property
    def is_vector(self) -> bool:
        return self.statistic.components is not None or any(len(part) > 1 for part in self._name_parts)

    @cached_property
    def labels(self) -> list[str]:
        if not self.is_vector:
            return [self.title]
        columns, groups, components = self._name_parts
        columns, groups = (part if len(part) > 1 else [""] for part in (columns, groups))
        return [", ".join(filter(None, (c, g, k))) for c in columns for g in groups for k in components]

    @property
    def direction(self) -> str | None:
        """The one comparison that is made, such as ``"obese - normal"``."""
        source = self.design.source
        if source is not None and source.n_groups == 2 and self.statistic.n_columns == 1:
            return f"{source.labels[1]} - {source.labels[0]}"
        return self.group_labels[0] or None if len(self.group_labels) == 1 else None


def bind(design: Design, statistic: Any, contrast: str | None = "difference") -> Estimator:
    """Check that a statistic suits the data, and put the data in the form that it takes."""
    if contrast is not None:
        check_choice("contrast", contrast, ("difference", "ratio"))
    chosen = built_in(statistic) or from_callable(statistic, design)
    if not isinstance(chosen, Gathered) or chosen.order_dependent:
        design = _numeric(design, chosen)
    if chosen is NAMED["ratio"] and len(design.columns) == 1 and design.n_groups > 1 and not design.paired:
        chosen, contrast = NAMED["mean"], "ratio"
    if design.paired and chosen.n_groups == 1:
        if chosen.n_columns == 2 and len(design.columns) == 1:
            design = design.side_by_side()
        elif chosen.n_columns == 1 and contrast == "difference" and design.frame is None:
            design = _numeric(design, chosen).differences()
    _check_shape(design, chosen, contrast)
    estimator = Estimator(design, chosen, contrast)
    if isinstance(chosen, Gathered):
        groups = estimator.reduce(estimator.whole)[0]
        with np.errstate(all="ignore"):
            estimator = replace(estimator, statistic=chosen.fitted_to(groups[: chosen.n_groups or None]))
    return estimator


def _check_shape(design: Design, statistic: Statistic, contrast: str | None) -> None:
    if statistic.n_columns > 1 and len(design.columns) != statistic.n_columns:
        raise InputError(
            f"{statistic.name!r} takes {statistic.n_columns} matched columns, and there are "
            f"{len(design.columns)}. Pass value=[x, y] with a DataFrame, or a tuple (x, y) with paired=True."
        )
    if statistic.n_groups != 1 and design.n_groups == 1:
        raise InputError(f"{statistic.name!r} compares groups. Pass group=, or a tuple of samples.")
    if contrast == "ratio" and (design.n_groups == 1 or statistic.n_groups != 1):
        raise InputError('contrast="ratio" divides a one-sample statistic of one group by that of another.')


def _numeric(design: Design, statistic: Statistic) -> Design:
    """The design with columns of floats, which compiled statistics need."""
    if design.frame is not None:
        raise InputError(
            f"Name the column for {statistic.name!r} with value=, from {listing(design.frame.columns)}."
        )
    columns = []
    for column, name in zip(design.columns, design.names, strict=True):
        if isinstance(statistic, Proportion):
            column = _indicator(column, name or "the data", statistic.of)
        elif column.dtype.kind not in "fb":
            column = _read_as_numbers(column, name or "data", design)
        columns.append(column.astype(float, copy=False))
    unchanged = all(new is old for new, old in zip(columns, design.columns, strict=True))
    return design if unchanged else replace(design, columns=tuple(columns))


def _read_as_numbers(column: np.ndarray, name: str, design: Design) -> np.ndarray:
    import pandas as pd

    from bayesresample.core.columns import as_numbers

    by_row = design.unit is None and design.arrival is not None
    labelled = pd.Series(column, design.unit_labels[design.arrival] if by_row else None, name=name)
    if column.dtype.kind == "O" and pd.to_numeric(labelled.iloc[:100], errors="coerce").isna().all():
        raise InputError(
            f"{name!r} must hold numbers, but has the categories {listing(labelled.unique(), 4)}. For the "
            f'share of one, the statistic is "proportion({column[0]})".'
        )
    return as_numbers(labelled)


def _indicator(column: np.ndarray, name: str, of: Any) -> np.ndarray:
    if of is None and is_binary(column):
        return column
    found = list(dict.fromkeys(column.tolist()))
    if of is None:
        raise InputError(
            f"A proportion needs 0/1 values, but {name!r} has {listing(found)}. "
            f'Name the one to count, as in "proportion({found[0]})".'
        )
    # A name such as "proportion(3)" gives text, whatever the column holds.
    same = [v for v in found if v == of or str(of) in (str(v), f"{v:g}" if isinstance(v, float) else None)]
    near = [v for v in found if str(v).strip().casefold() == str(of).strip().casefold() and v not in same]
    if near:
        raise InputError(f"{name!r} has {listing(near)}, which is almost {of!r}. Spell them alike.")
    return np.isin(column, same) if same else np.zeros(len(column))
