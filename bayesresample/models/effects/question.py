"""What is asked: the values that the rows are set to, their groups, and how the means are compared."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing, suggestion
from bayesresample.core.columns import as_numbers, find_column, first_offender
from bayesresample.core.frames import as_pandas
from bayesresample.display.text import number
from bayesresample.errors import InputError
from bayesresample.models.effects.slopes import steps_around
from bayesresample.models.formulas.limits import MOST_COLUMNS
from bayesresample.models.formulas.terms import columns_of
from bayesresample.models.model import Model

SCALES = ("difference", "ratio", "odds ratio")
MOST_MEANS = 2000
_MOST_VALUES = 20  # of a number, for each to count as a level or a group

# New values for some columns: one for all rows, or an array with one for each.
Setting = Mapping[Any, Any]


@dataclass(frozen=True, eq=False)
class Question:
    """It has a mean for each group and setting. The term's ``n_levels`` values change fastest among those."""

    name: str
    labels: tuple[str, ...]
    settings: Sequence[Setting]
    group: np.ndarray  # of each row
    n_groups: int
    n_levels: int
    scale: str | None  # None for the means themselves
    step: float = 1.0  # for a slope, how far apart its two settings are
    interaction: bool = False  # whether each later group's or setting's effects are set against the first's

    @property
    def is_linear(self) -> bool:
        """Whether the answer is a weighted sum of the means."""
        return self.scale in (None, "difference")

    def answer(self, means: np.ndarray) -> np.ndarray:
        """Shaped (draw, label), from the means (draw, group, setting)."""
        levels = means.reshape(len(means), -1, self.n_levels)
        with np.errstate(all="ignore"):
            if self.scale == "odds ratio":
                levels = levels / (1 - levels)
            reference, others = levels[..., :1], levels[..., 1:]
            if self.scale == "difference":
                levels = (others - reference) / self.step
            elif self.scale is not None:
                levels = (others / reference) ** (1 / self.step)
            if self.interaction:
                levels = (np.subtract if self.is_linear else np.divide)(levels[:, 1:], levels[:, :1])
        return levels.reshape(len(means), -1)


def checked_scale(scale: Any) -> str:
    # By its spelling alone, the nearest choice to these would be the odds ratio.
    if scale in ("risk ratio", "rate ratio", "relative risk"):
        raise InputError(f'For a {scale}, pass scale="ratio".')
    return check_choice("scale", scale, SCALES)


def ask(
    model: Model, weights: np.ndarray, term: Any, by: Any, at: Any, scale: str | None, interaction: bool
) -> Question:
    """``weights`` are those of the rows in an average."""
    table, fixed = model.rows.table, _checked_values(model, at)
    if isinstance(term, list | tuple) and len(term) > 1:
        raise InputError(
            f"term={term!r} must be one column. For combinations, pass the others in by= or at=."
        )
    _check_predictor(model, term, "term")
    if scale == "odds ratio" and not model.family.has_trials:
        raise InputError(
            f'An odds ratio needs family="binomial". For a {model.family.label} one use scale="ratio".'
        )
    levels, step = fixed.pop(term, None) or _levels(model, weights, term, scale), 1.0
    if levels is None:
        levels, step = steps_around(model, term)
        names = [str(term)]
    else:
        names = _level_names(term, levels, scale)
    grid = [dict(zip(fixed, values, strict=True)) for values in itertools.product(*fixed.values())]
    group, groups = _groups(table, by, weights)
    if (count := len(groups) * len(grid) * len(levels)) > MOST_MEANS:
        raise InputError(
            f"That is {count:,} means, and the limit is {MOST_MEANS:,}. Ask for fewer at a time."
        )
    cells = [[*_told(own), *_told(point)] for own in groups for point in grid]
    labels = (
        _interaction_labels(names, cells)
        if interaction
        else [", ".join([name, *cell]) for cell in cells for name in names]
    )
    settings = [point | {term: level} for point in grid for level in levels]
    what = _in_words(model, term, scale, is_slope=np.ndim(levels[0]) > 0)
    what = f"change in the {what}" if interaction else what
    return Question(what, tuple(labels), settings, group, len(groups), len(levels), scale, step, interaction)


def _interaction_labels(names: Sequence[str], cells: Sequence[Sequence[str]]) -> list[str]:
    first, *others = map(", ".join, cells)
    if not others:
        raise InputError(
            "interaction=True compares effects. Give at least two groups in by=, or values in at=."
        )
    return [f"{name}, {other} against {first}" for other in others for name in names]


def _check_predictor(model: Model, name: Any, argument: str) -> None:
    known = columns_of(model.matrices.encoding.learnt)
    if not any(isinstance(name, type(own)) and name == own for own in known):
        raise InputError(
            f"{argument}={name!r} is not a predictor.{suggestion(name, known)} Name one column that "
            f"the formula's terms use: {listing(known) or 'it has none'}."
        )


def _checked_values(model: Model, at: Any) -> dict[Any, list[Any]]:
    if not isinstance(at, Mapping | None):
        raise InputError(f'at={at!r} must be a dict of values by column, such as {{"age": [40, 60]}}.')
    checked = {}
    for name, given in (at or {}).items():
        if not (isinstance(model.offset_column, str) and name == model.offset_column):
            _check_predictor(model, name, "A key of at")
        values = checked[name] = (
            list(given) if pd.api.types.is_list_like(given := as_pandas(given)) else [given]
        )
        if not values or np.ndim(values) != 1 or pd.isna(values).any() or len(set(values)) < len(values):
            raise InputError(f"at[{name!r}] must be one value, or a list of different ones.")
        is_number = model.rows.table[name].dtype.kind in "fiu"
        if is_number and pd.to_numeric(pd.Series(values, dtype=object), errors="coerce").isna().any():
            raise InputError(
                f"at[{name!r}] is {given!r}, but the column holds numbers. Give the numbers themselves."
            )
    if math.prod(map(len, checked.values())) > MOST_MEANS:
        raise InputError(f"at= has over {MOST_MEANS:,} combinations of values. Ask for fewer at a time.")
    return checked


def _levels(model: Model, weights: np.ndarray, term: Any, scale: str | None) -> list[Any] | None:
    """The reference comes first. None for a number whose effect is a slope."""
    column = model.rows.table[term]
    # A column of many numbers is no category, which a glance at it shows.
    is_number = column.dtype.kind == "f" and column.iloc[: 4 * MOST_COLUMNS].nunique() > MOST_COLUMNS
    if not is_number and (categories := model.matrices.encoding.categories(term, model.rows.table)):
        return categories
    distinct = np.unique(as_numbers(column))
    if distinct.tolist() == [0, 1]:
        return [0, 1]
    if scale is not None:
        return None
    if len(distinct) <= _MOST_VALUES:
        return distinct.tolist()
    quartiles = np.quantile(as_numbers(column), [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    # Rounded, so that each label is short and exact.
    return sorted({float(number(own, np.ptp(quartiles), 3)) for own in quartiles})


def _level_names(term: Any, levels: Sequence[Any], scale: str | None) -> list[str]:
    reference, *others = names = list(map(_shown, levels))
    if scale is None:
        return names
    if not others:
        raise InputError(
            f"An effect compares values. Give at least two in at[{term!r}], the reference first."
        )
    return [f"{other} {'-' if scale == 'difference' else '/'} {reference}" for other in others]


def _groups(table: pd.DataFrame, by: Any, weights: np.ndarray) -> tuple[np.ndarray, list[dict[Any, Any]]]:
    """Each row's group, and each group's values. Rows of no weight make no group."""
    names = [] if by is None else list(dict.fromkeys(by)) if isinstance(by, list | tuple) else [by]
    if not names:
        return np.zeros(len(table), np.intp), [{}]
    for name in names:
        column = find_column(table, name, "by")
        if column.isna().any():
            raise InputError(
                f"by={name!r} has {first_offender(column, column.isna())}. Fill it in, and fit again."
            )
        if column.dtype.kind == "f" and (column % 1).any() and column.nunique() > _MOST_VALUES:
            raise InputError(
                f"by={name!r} has {column.nunique():,} different numbers. Choose some, as in at={{{name!r}: "
                "[low, high]}, or make a column of groups before fitting."
            )
    grouped = table.loc[weights > 0, names].groupby(names, observed=True, sort=True)
    group = np.zeros(len(table), np.intp)
    group[weights > 0] = grouped.ngroup()
    return group, grouped.size().index.to_frame().to_dict("records")


def _shown(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def _told(values: Mapping[Any, Any]) -> list[str]:
    return [f"{name} = {_shown(value)}" for name, value in values.items()]


def _in_words(model: Model, term: Any, scale: str | None, is_slope: bool) -> str:
    mean = f"{'probability of' if model.family.has_trials else 'mean'} {model.outcome_name}"
    if scale is None:
        return f"{mean} at each value of {term}"
    return f"effect of {term} on the {mean} ({scale}{' per unit' * is_slope})"
