"""A column of outcomes as its family has them: measurements, shares of trials, or rates."""

import numbers
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.columns import as_groups, as_numbers, find_column, first_offender
from bayesresample.errors import InputError
from bayesresample.models.families import GAUSSIAN, Family, suggest_family

_MOST_EVENTS = 1e12


class Outcomes(NamedTuple):
    """``values`` are NaN where a row says nothing. Events are divided by ``sizes``: trials or exposures."""

    values: np.ndarray
    sizes: np.ndarray | None
    name: str


def size_role(family: Family) -> str:
    """The keyword that gives the sizes."""
    return "trials" if family.has_trials else "exposure"


def _refuse(column: pd.Series, bad: np.ndarray, rule: str, remedy: str) -> None:
    if bad.any():
        raise InputError(f"{rule}, but {column.name!r} has {first_offender(column, bad)}. {remedy}")


def _measurements(column: pd.Series, log: bool) -> np.ndarray:
    values = as_numbers(column)
    if log:
        _refuse(column, values <= 0, "log=True needs positive values", 'For counts, use family="poisson".')
    return np.log(values) if log else values


def _yes_or_no(column: pd.Series, event: Any) -> tuple[np.ndarray, str]:
    """Unless one is named, the second of two categories is the event, as in a regression."""
    codes, labels = as_groups(column.mask(column.astype(str).str.strip() == ""))
    if len(labels) != 2:
        raise InputError(
            f"A binomial outcome has two categories, but {column.name!r} has {len(labels):,}: "
            f"{listing(labels)}. Recode it."
        )
    texts = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels]
    if event is not None:
        which = texts.index(check_choice("event", str(event), texts))
    else:
        which = int(column.dtype == "category" or texts[0].casefold() <= texts[1].casefold())
    return np.where(codes < 0, np.nan, codes == which), f"{column.name} = {texts[which]}"


def _is_text(column: pd.Series) -> bool:
    labels = pd.Series(column.dropna().unique(), dtype=object)
    return bool(len(labels) and pd.to_numeric(labels, errors="coerce").isna().all())


def _sizes(table: pd.DataFrame, given: Any, family: Family) -> np.ndarray:
    role = size_role(family)
    if given is None or (isinstance(given, numbers.Real) and given not in table.columns):
        column = pd.Series(1 if given is None else given, table.index, name=role)
    else:
        column = find_column(table, given, role)
    sizes = as_numbers(column)
    _refuse(column, sizes < 0, f"{role}= cannot be negative", "Give it as it is, not its logarithm.")
    if family.has_trials:
        _refuse(column, sizes % 1 > 0, "Trials are whole numbers", "Correct it.")
    return sizes


def _events(table: pd.DataFrame, column: pd.Series, family: Family, size: Any, event: Any) -> Outcomes:
    if isinstance(size, str) and size == column.name:
        raise InputError(f"value= and {size_role(family)}= must be different columns, not {size!r} twice.")
    if family.has_trials and size is None and (event is not None or _is_text(column)):
        events, name = _yes_or_no(column, event)
    else:
        events, name = as_numbers(column), str(column.name)
    sizes, whole = _sizes(table, size, family), f"Give the count itself, with {size_role(family)}=."
    if family.has_trials and size is None:
        remedy = "Name the event with event=, or give a count of successes with trials=."
        _refuse(column, np.abs(events * (1 - events)) > 0, "A binomial outcome is 0 or 1", remedy)
    _refuse(column, events < 0, "A count cannot be negative", "Leave a missing one empty.")
    _refuse(column, np.abs(events - events.round()) > 1e-6, "A count is a whole number", whole)
    _refuse(column, events > _MOST_EVENTS, f"The limit of a count is {_MOST_EVENTS:g}", "Use log=True.")
    if family.has_trials:
        _refuse(column, events > sizes, "Successes cannot outnumber their trials", "Correct it.")
    _refuse(column, (events > 0) & (sizes == 0), "Nothing can happen at an exposure of zero", "Correct it.")
    return Outcomes(events.round() / np.where(sizes > 0, sizes, np.nan), sizes, name)


def read_outcomes(
    table: pd.DataFrame, column: pd.Series, family: Family, log: bool, event: Any, **sizes: Any
) -> Outcomes:
    """``sizes`` are ``trials`` and ``exposure``, each a column's name, one number or None."""
    takers = {"trials": '"binomial"', "exposure": '"poisson" or "negative_binomial"'}
    for role, given in sizes.items():
        if given is not None and not (family.has_events and role == size_role(family)):
            instead = f" For this family, pass {size_role(family)}=." * family.has_events
            raise InputError(f"{role}= goes with family={takers[role]}, not {family.name!r}.{instead}")
    if event is not None and not (family.has_trials and sizes["trials"] is None):
        raise InputError(
            'event= picks one of two categories. It goes with family="binomial", without trials=.'
        )
    if not family.has_trials and _is_text(column) and column.nunique() == 2:
        raise InputError(f'{column.name!r} has two categories, and no numbers. Pass family="binomial".')
    if not family.has_events:
        return Outcomes(_measurements(column, log), None, str(column.name))
    if log:
        raise InputError(f"family={family.name!r} reports ratios already. Leave out log=True.")
    return _events(table, column, family, sizes[size_role(family)], event)


def other_family(values: np.ndarray, name: str) -> list[str]:
    """A note, if values that are fitted as measurements look like events."""
    if np.abs(values).max() > _MOST_EVENTS:
        return []
    family = suggest_family(values)
    # Whole grams or scores are no counts, unless they pile up near zero.
    is_near_zero = values.mean() < 1.25 * values.std() or (values.min() == 0 and values.mean() < 10)
    if family is GAUSSIAN or not (family.has_trials or is_near_zero):
        return []
    seen = "is 0 or 1" if family.has_trials else "looks like counts"
    return [
        f"{name!r} {seen}, and was fitted as a measurement, which may take any value. For "
        f"{'odds' if family.has_trials else 'rate'} ratios, and curves that stay in range, pass "
        f'family="{(family.overdispersed or family).name}".'
    ]
