"""Checking a user's values against a Stan program's declarations."""

import decimal
import itertools
import json
import numbers
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.cmdstan.declarations import Declaration, Declarations
from bayesresample.core.checks import check_choice, listing, suggestion
from bayesresample.core.frames import as_pandas
from bayesresample.errors import InputError

_LARGEST_INT = 2**31 - 1
_NUMBER = numbers.Real | decimal.Decimal | np.bool_
_WRONG_SIZE = re.compile(r"variable name=([\w.]+);.*?dims declared=\((.*?)\); dims found=\((.*?)\)")
_BROKEN_CONSTRAINT = re.compile(r"_namespace::\w+: ((\w+).*?) \(in (.*?line \d+)")
_BAD_START = re.compile(r"Exception: \w+_free: (.*?) \(in (.*?line \d+)")


def checked_data(data: Any, declared: Declarations) -> dict[str, Any]:
    """The variables that the program declares, as Stan takes them. Any others are passed over."""
    given = _by_name(data)
    if lacking := [name for name in declared.data if name not in given]:
        unused = [name for name in given if name not in declared.data]
        raise InputError(
            f"The data lack {listing(lacking)}, which the program declares.{suggestion(lacking[0], unused)} "
            'Pass every variable of its data block, sizes too, as in {"N": len(y), "y": y}.'
        )
    _check_row_order({name: given[name] for name in declared.data})
    return {
        name: _checked(name, given[name], own, declared.expects_nan) for name, own in declared.data.items()
    }


def checked_starts(initial: Any, declared: Declarations, chains: int) -> list[dict[str, Any]]:
    """Starting values for each chain, from one dict or a list of them."""
    if initial is None:
        return [{}] * chains
    starts = [initial] * chains if isinstance(initial, Mapping) else initial
    if not (
        isinstance(starts, list | tuple) and [isinstance(own, Mapping) for own in starts] == [True] * chains
    ):
        raise InputError(f"initial= must be a dict by parameter, or a list of {chains}: one for each chain.")
    known = declared.parameters
    return [
        {
            name: _checked(name, own[name], known[check_choice("A key of initial", name, known)])
            for name in own
        }
        for own in starts
    ]


def _by_name(data: Any) -> Mapping[str, Any]:
    if isinstance(data, str | os.PathLike):
        try:
            data = json.loads(Path(data).expanduser().read_bytes())
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot read the data in {data}: {getattr(error, 'strerror', error)}. A file must be Stan's "
                "JSON. For a table use read_table, and pass its columns in a dict."
            ) from None
    data = {} if data is None else as_pandas(data)
    if not hasattr(data, "keys"):
        raise InputError(f'data must be a dict such as {{"N": len(y), "y": y}}, not a {type(data).__name__}.')
    return data


def _check_row_order(given: Mapping[str, Any]) -> None:
    """Stan pairs values by position, where pandas would pair them by label."""
    indexes = {name: own.index for name, own in given.items() if isinstance(own, pd.Series | pd.DataFrame)}
    for (first, one), (second, other) in itertools.combinations(indexes.items(), 2):
        is_alike = len(one) == len(other) and one.is_unique and other.is_unique
        if is_alike and not one.equals(other) and one.isin(other).all():
            raise InputError(
                f"{first} and {second} have the same row labels in different orders. To match them by label "
                f"pass {second}.loc[{first}.index], or by position {second}.to_numpy()."
            )


def _checked(name: str, value: Any, declared: Declaration, allow_nan: bool = False) -> Any:
    kind, n_axes = declared["type"], declared["dimensions"]
    if isinstance(kind, list):
        return _checked_tuples(name, value, declared, allow_nan)
    array = _as_array(name, value)
    if array.ndim != n_axes and (array.size or not n_axes):
        wanted = {0: "one number", 1: "a list of numbers"}.get(n_axes, f"an array with {n_axes} dimensions")
        found = f"has the shape {array.shape}" if array.ndim else "is one number"
        raise InputError(f"{name} {found}, but the program declares {wanted}. Reshape it to match.")
    if np.isnan(array).any() and not (allow_nan and kind != "int"):
        raise InputError(
            f"{_first(name, array, np.isnan(array))[0]} is missing, and Stan takes no missing values. Leave "
            "out the incomplete rows, or model the missing values as parameters."
        )
    if kind == "complex":
        return array.astype(complex)
    if array.dtype.kind == "c":
        raise InputError(f"{name} is complex, but the program declares it {kind}. Pass {name}.real.")
    if kind == "real":
        return array
    if (bad := (array != np.round(array)) | (np.abs(array) > _LARGEST_INT)).any():
        place, number = _first(name, array, bad)
        raise InputError(
            f"{place} is {number:.15g}, but the program declares {name} an int: a whole number up to "
            f"{_LARGEST_INT:,}. Declare it real, or round or renumber the values."
        )
    return array.astype(np.int64)


def _checked_tuples(name: str, value: Any, declared: Declaration, allow_nan: bool) -> Any:
    members, n_axes = declared["type"], declared["dimensions"]
    parts = [value[key] for key in sorted(value)] if isinstance(value, Mapping) else value
    if not isinstance(parts, list | tuple) or not (n_axes or len(parts) == len(members)):
        wanted = "a list of tuples" if n_axes else f"a tuple of {len(members)} values"
        raise InputError(f"The program declares {name} {wanted}. Pass it as one.")
    if n_axes:
        inner = declared | {"dimensions": n_axes - 1}
        return [_checked(f"{name}[{k + 1}]", part, inner, allow_nan) for k, part in enumerate(parts)]
    return tuple(_checked(f"{name}.{k + 1}", part, members[k], allow_nan) for k, part in enumerate(parts))


def _as_array(name: str, value: Any) -> np.ndarray:
    """Floats or complex numbers, with NaN for whatever is missing."""
    try:
        array = np.asarray(as_pandas(value))
    except ValueError:
        raise InputError(
            f"The rows of {name} differ in length, and Stan's cannot. Pad or join them."
        ) from None
    if array.dtype.kind not in "biufc":
        is_missing = np.asarray(pd.isna(array))
        present = array[~is_missing]
        if others := [entry for entry in present if array.dtype != object or not isinstance(entry, _NUMBER)]:
            raise InputError(
                f"{name} has {str(others[0])!r}, and Stan takes only numbers. Number any labels from 1, as "
                f"pandas.factorize({name})[0] + 1 does, and turn dates into days."
            )
        array = np.where(is_missing, np.nan, array)
    array = array.astype(complex if array.dtype.kind == "c" else float)
    return np.where(value.mask, np.nan, array) if np.ma.isMaskedArray(value) else array


def _first(name: str, array: np.ndarray, where: np.ndarray) -> tuple[str, float]:
    """The first such entry's label, counted from 1 as Stan counts, and its value."""
    place = np.argwhere(where)[0]
    return name + f"[{','.join(map(str, place + 1))}]" * bool(array.ndim), array[tuple(place)]


def refusal(console: str, declared: Declarations) -> InputError | None:
    """Stan itself checks sizes and constraints, before it samples. This is any fault that it found."""
    if found := _WRONG_SIZE.search(console):
        name, wanted, given = (part.replace(",", " by ") or "1" for part in found.groups())
        return InputError(
            f"{name} has {given} values, but the program declares {wanted}. Check its length, and the sizes "
            "that its declaration uses."
        )
    if (found := _BROKEN_CONSTRAINT.search(console)) and found[2] in declared.data:
        name, said, hint = found[2], _without_zeros(found[1]), ""
        if said.endswith(" is 0, but must be greater than or equal to 1"):
            hint = " Stan counts from 1, so add 1 to codes that start at 0."
        elif "less than" in said and declared.data[name]["type"] == "int" and "[" in said:
            hint = f" If these are IDs, number them from 1, as pandas.factorize({name})[0] + 1 does."
        return InputError(f"In the data, {said} (in {found[3]}). Correct the value or the declaration.{hint}")
    if found := _BAD_START.search(console):
        return InputError(
            f"initial= breaks the declaration in {found[2]}: {_without_zeros(found[1])}. Start within it."
        )
    return None


def _without_zeros(said: str) -> str:
    return re.sub(r"(\d)\.0+\b", r"\1", said)
