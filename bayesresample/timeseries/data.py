"""The rows that the model sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.models.families import BINOMIAL, GAUSSIAN, POISSON, Family
from bayesresample.timeseries.grid import Grid, time_labels
from bayesresample.timeseries.outcomes import size_role

# Groups are compared by subtracting their means under the link of one of these families.
LINKS: Mapping[str, Family] = {"difference": GAUSSIAN, "ratio": POISSON, "odds ratio": BINOMIAL}
# Two groups' codes. The second is subtracted from the first.
Contrast = tuple[int, int]


@dataclass(frozen=True, eq=False, kw_only=True)
class SeriesData:
    """The complete rows, in an order that does not depend on the table's.

    Attributes
    ----------
    grid
        The times at which the curves are estimated.
    position, group, subject
        Of each row: its place in the grid, and codes from 0. Group 0 is the reference.
    value, size
        Of each row, or its logarithm if ``log``. Events are divided by ``size``, their trials or exposure.
    family, scale
        The law of the values, and how groups are compared, if not in the family's own way.
    covariates
        A column for each term of ``adjust``, less that of the average subject at the row's time.
    split_terms
        The terms whose values up to the baseline are in columns of their own, which come last.
    labels, names
        Of the groups; and of the time, value, group and subject columns, with the text of ``adjust``.
    n_equal
        At how many of the first times the groups are known to be equal.
    n_missing
        The incomplete rows that were left out.
    """

    grid: Grid
    position: np.ndarray
    group: np.ndarray
    subject: np.ndarray | None
    value: np.ndarray
    log: bool
    labels: tuple[str, ...]
    names: Mapping[str, str]
    n_missing: int
    n_equal: int = 0
    family: Family = GAUSSIAN
    size: np.ndarray | None = None
    scale: str | None = None
    covariates: Mapping[str, np.ndarray] = field(default_factory=dict)
    split_terms: Sequence[int] = ()

    @property
    def shape(self) -> tuple[int, int]:
        """The number of groups and of times."""
        return len(self.labels), len(self.grid.times)

    @property
    def unit(self) -> np.ndarray:
        """The subject of each row. Where rows are independent, each is its own."""
        return np.arange(len(self.value)) if self.subject is None else self.subject

    @property
    def unit_name(self) -> str:
        """What is independent."""
        return "row" if self.subject is None else "subject"

    @cached_property
    def seen_in(self) -> np.ndarray:
        """Whether each unit has rows in each group."""
        seen = np.zeros((self.unit.max() + 1, len(self.labels)), dtype=bool)
        seen[self.unit, self.group] = True
        return seen

    @cached_property
    def track(self) -> np.ndarray:
        """Of each row. A track is one unit's rows in one group. They are numbered by unit, then group."""
        return (np.cumsum(self.seen_in) - 1).reshape(self.seen_in.shape)[self.unit, self.group]

    @property
    def cell(self) -> np.ndarray:
        """A code for each row's group and time."""
        return self.group * self.shape[1] + self.position

    @property
    def own_cell(self) -> np.ndarray:
        """A code for each row's track and time."""
        return np.unique(self.track * self.shape[1] + self.position, return_inverse=True)[1]

    @property
    def has_single_trials(self) -> bool:
        """Whether the outcome is binomial, with one trial for each track and time."""
        return self.family.has_trials and bool(np.bincount(self.own_cell, self.sizes).max() == 1)

    @property
    def n_subjects(self) -> np.ndarray:
        """The units of each group."""
        return self.seen_in.sum(axis=0)

    @property
    def n_paired(self) -> int:
        """How many subjects are seen in more than one group."""
        return int(np.sum(self.seen_in.sum(axis=1) > 1))

    @property
    def x(self) -> np.ndarray:
        """The covariates, shaped (row, term)."""
        return np.reshape(list(self.covariates.values()), (-1, len(self.value))).T

    @property
    def terms(self) -> list[str]:
        """The names of the covariates, each once."""
        return list(self.covariates)[: len(self.covariates) - len(self.split_terms)]

    @property
    def x_units(self) -> np.ndarray:
        """Their SDs, or one for a column that does not vary."""
        return np.where(np.ptp(self.x, axis=0) > 0, self.x.std(axis=0), 1)

    @property
    def sizes(self) -> np.ndarray:
        """Each row's trials or exposure, or one."""
        return np.ones(len(self.value)) if self.size is None else self.size

    @property
    def events(self) -> np.ndarray:
        """Each row's count."""
        return np.round(self.value * self.sizes)

    @property
    def outcomes(self) -> np.ndarray:
        """The rows in the units of the curves."""
        return np.exp(self.value) if self.log else self.value

    @property
    def own_scale(self) -> str:
        """How the model compares groups."""
        if self.family.has_trials:
            return "odds ratio"
        return "ratio" if self.log or self.family.is_count else "difference"

    @property
    def effect(self) -> str:
        """How the answers compare groups: ``"difference"``, ``"ratio"`` or ``"odds ratio"``."""
        return self.scale or self.own_scale

    @property
    def is_ratio(self) -> bool:
        """Whether equal groups give one, and not zero."""
        return self.effect != "difference"

    @property
    def outcome_name(self) -> str:
        """What the curves are the means of."""
        name = self.names["value"]
        if self.family.has_trials:
            return f"probability of {name}"
        return f"{name} per {self.names['exposure']}" if "exposure" in self.names else name

    @property
    def quantity(self) -> str:
        """What is estimated, as the start of a sentence."""
        name = self.names["value"] if self.effect == "odds ratio" else self.outcome_name
        return f"{self.effect.capitalize()} {'of' if self.is_ratio else 'in'} {name}"

    @property
    def baseline(self) -> str | None:
        """The last time at which the groups are known to be equal, as text."""
        return time_labels(self.grid.times[: self.n_equal])[-1] if self.n_equal else None

    def group_name(self, group: int) -> str:
        """The label with the column's name, such as ``"diet 2"``."""
        return f"{self.names['group']} {self.labels[group]}"

    def contrast_name(self, contrast: Contrast) -> str:
        """Such as ``"2 - 1"``, or ``"2 / 1"`` for a ratio."""
        return (" / " if self.is_ratio else " - ").join(self.labels[group] for group in contrast)

    def direction(self, contrast: Contrast) -> str:
        """The same with the column's name, such as ``"diet 2 - diet 1"``."""
        return (" / " if self.is_ratio else " - ").join(map(self.group_name, contrast))

    def compared(self, contrasts: Sequence[Contrast]) -> str:
        """The direction of one contrast, or what several have in common."""
        if len(contrasts) == 1:
            return self.direction(contrasts[0])
        return f"each {self.names['group']} against {self.group_name(contrasts[0][1])}"

    def as_given(self, values: Any) -> Any:
        """A difference of two curves as it is reported. That of logarithms becomes a ratio."""
        return np.exp(values) if self.is_ratio else values

    def as_outcome(self, curve: np.ndarray) -> np.ndarray:
        """A curve in the outcome's units."""
        return LINKS[self.effect].inverse_link(curve)

    def cell_sums(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Sums over the rows, shaped (group, time). Without weights, counts."""
        return np.bincount(self.cell, weights, np.prod(self.shape)).reshape(self.shape).astype(float)

    def steps_within_tracks(self, values: np.ndarray) -> np.ndarray:
        """The change in a value from each row to the next of its track."""
        order = np.argsort(self.track, kind="stable")
        return np.diff(values[order])[np.diff(self.track[order]) == 0]

    def standardisation(self) -> tuple[float, float]:
        """The mean and SD of the values, at any magnitude."""
        size = np.abs(self.value).max()
        return float(size * np.mean(self.value / size)), float(size * np.std(self.value / size, ddof=1))

    def take(self, rows: np.ndarray) -> "SeriesData":
        """Some of the rows, with their subjects numbered afresh."""
        return replace(
            self,
            position=self.position[rows],
            group=self.group[rows],
            subject=None if self.subject is None else np.unique(self.subject[rows], return_inverse=True)[1],
            value=self.value[rows],
            size=None if self.size is None else self.size[rows],
            covariates={term: column[rows] for term, column in self.covariates.items()},
        )

    def of_groups(self, groups: Sequence[int]) -> "SeriesData":
        """The rows of some groups, whose codes are given in order."""
        own = self.take(np.isin(self.group, groups))
        return replace(
            own, group=np.searchsorted(groups, own.group), labels=tuple(self.labels[g] for g in groups)
        )

    def table(self) -> pd.DataFrame:
        """The rows under their columns' names, ready to be fitted again. Subjects have their codes."""
        columns = {
            "time": self.grid.times[self.position],
            "group": pd.Categorical.from_codes(self.group, self.labels),
            "subject": self.subject,
            "value": self.events if self.family.has_events else self.outcomes,
            size_role(self.family): self.size,
        }
        return pd.DataFrame({self.names[role]: own for role, own in columns.items() if role in self.names})
