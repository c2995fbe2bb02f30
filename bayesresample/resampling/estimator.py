"""A statistic applied to a design: which columns and groups it takes, and how groups are contrasted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.errors import InputError
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.schemes.plan import Plan
from bayesresample.resampling.statistics.base import ALL_GROUPS, Statistic

MOST_STORED = 100_000_000  # at up to 48 bytes each
# For each set of columns, for each group.
Reductions = list[list[Any]]
Evaluate = Callable[[Sequence[Draw]], np.ndarray]


@dataclass(frozen=True, eq=False)
class Estimator:
    design: Design
    statistic: Statistic
    contrast: str | None
    proxy: "Estimator | None" = None  # on large data, a small one that has the same sampling distribution

    @property
    def resampled(self) -> "Estimator":
        return self.proxy or self

    @cached_property
    def column_sets(self) -> list[tuple[int, ...]]:
        """A one-column statistic is applied to each column in turn."""
        columns = range(len(self.design.columns))
        return [(column,) for column in columns] if self.statistic.n_columns == 1 else [tuple(columns)]

    @property
    def is_mean(self) -> bool:
        return self.statistic.is_mean

    @property
    def is_of_differences(self) -> bool:
        """Whether the statistic is applied to the differences within pairs."""
        return self.design.source is not None and self.statistic.n_columns == 1

    @property
    def _contrasts_groups(self) -> bool:
        return self.design.n_groups > 1 and self.statistic.n_groups == 1 and self.contrast is not None

    @property
    def is_ratio(self) -> bool:
        return self.contrast == "ratio" if self._contrasts_groups else self.statistic.is_ratio

    @property
    def neutral(self) -> float | None:
        """The value under no effect, if there is such a thing and it is known."""
        if self._contrasts_groups:
            return float(self.is_ratio)
        statistic = self.statistic
        relates = self.is_of_differences or statistic.n_columns > 1 or statistic.n_groups != 1
        return statistic.neutral if relates else None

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
        # glibc hands freed blocks back to the system, and faults them in again, until it has seen a larger
        # one freed. That took up to five times as long as the work itself.
        np.empty(2**24, dtype=np.uint8)
        return runner.run(work, blocks, compiled=compiled, task=task)

    @cached_property
    def whole(self) -> list[Draw]:
        return [Draw.whole(pool) for pool in self.design.pools]

    @cached_property
    def estimate(self) -> np.ndarray:
        return self.evaluate(self.whole)[0] if self.proxy is None else self.proxy.estimate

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
        sign = (
            "/" if self.is_ratio else ">" if self.statistic.n_groups == 2 and self.statistic.ordinal else "-"
        )
        return [f"{other} {sign} {reference}" for other in others]

    @cached_property
    def _name_parts(self) -> list[Sequence[str]]:
        names, statistic = self.design.names, self.statistic
        if statistic.n_columns > 1:
            names = (statistic.joiner.format(", ".join(names[:-1]), names[-1]) if names[-1] else names[0],)
        return [names, self.group_labels, statistic.components or [""]]

    @cached_property
    def title(self) -> str:
        """What is estimated, less whatever varies between the components."""
        columns, groups, _ = (part[0] if len(part) == 1 else "" for part in self._name_parts)
        if self.is_of_differences:
            named = self.design.source is not None and any(self.design.source.names)
            which = f" in {columns}" if named else f": {columns}"
            return f"{self.statistic.name} of the differences" + which * bool(columns)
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
