"""From a command's options to its table."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bayesresample.core.columns import COMBINABLE
from bayesresample.errors import InputError
from bayesresample.tables.cells import listed
from bayesresample.tables.read import read_table

Options = dict[str, Any]
_READING = (
    "sheet",
    "encoding",
    "header",
    "skip_lines",
    "keep_lines",
    "decimal",
    "dayfirst",
    "na",
    "keep_case",
)
_LABELS = ("group", "subject", "pair", "cluster", "strata")
_NUMBERS = ("value", "weights", "frequency", "offset", "exposure", "trials")
_FORMULAS = ("formula", "adjust")
_NAME = r"`([^`]*)`|([^\W\d][\w.]*)(?![\w.]*\s*\()"
# The id of (1 | id) and of C(id).
_AS_LABELS = r"\|(?:`[^`]*`|[\w.\s:/|])+\)|\b(?:C|factor)\(\s*(?:`[^`]*`|[\w.]+)\s*\)"


def take(options: Options, *names: str) -> Options:
    """Remove and return those of the named options that were given."""
    return {name: options.pop(name) for name in names if name in options}


def _columns_of(options: Options, *roles: str) -> list[str]:
    given = [options[role] for role in roles if options.get(role)]
    return [name for own in given for name in ([own] if isinstance(own, str) else own)]


def _combined(options: Options) -> list[str]:
    """Names such as stratum:psu, which may be one column or several."""
    return [name for name in _columns_of(options, *COMBINABLE) if ":" in name]


def _names_in(formula: str) -> list[str]:
    return ["".join(word) for word in re.findall(_NAME, formula)]


def _named_columns(options: Options) -> list[str]:
    formulas = " + ".join(_columns_of(options, *_FORMULAS))
    parts = [part for name in _combined(options) for part in name.split(":")]
    return _columns_of(options, "time", *_LABELS, *_NUMBERS) + _names_in(formulas) + parts


def _has_value_labels(file: str) -> bool:
    return bool(re.search(r"\.(dta|z?sav|sas7bdat)(\.\w+)?$", file, re.I))


def _roles(options: Options) -> Options:
    """What the options say that each column holds. A cluster that is also a slope must stay a number."""
    formulas = " + ".join(_columns_of(options, *_FORMULAS))
    labels = _columns_of(options, *_LABELS) + _names_in(" ".join(re.findall(_AS_LABELS, formulas)))
    numbers = _columns_of(options, *_NUMBERS)
    computed = _names_in(f"{re.sub(_AS_LABELS, ' ', formulas)} {options.get('rebalance', '')}")
    said_labels, said_numbers = options.pop("labels", []), options.pop("numbers", [])
    not_labels = {*numbers, *computed, *said_numbers, *_combined(options), options.get("time")}
    is_share = str(options.get("statistic")).startswith("proportion") or options.get("family") == "binomial"
    if is_share or _has_value_labels(options["file"]):
        numbers = [name for name in numbers if name not in _columns_of(options, "value")]
    return {
        "columns": None if re.search(r"[~+]\s*\.(?![\w.])", formulas) else _named_columns(options),
        "labels": [name for name in labels if name not in not_labels] + said_labels,
        "numbers": [name for name in numbers if name not in said_labels] + said_numbers,
    }


def _wide_options(options: Options, kind: str) -> Options:
    """Settle the new columns' names in ``options``, and return what `read_table` needs for a wide table."""
    wide, paired = options.pop("wide", None), options.pop("paired", False)
    if paired and wide is None and len(options.get("value", ())) > 1:
        wide = options.pop("value")
    if wide is None:
        if paired:
            raise InputError(
                "--paired needs the matched columns, as in --value before after. For a long table use --pair."
            )
        return {}
    value = options.get("value", "value")
    options["value"] = value if isinstance(value, str) else value[0]
    if paired:
        options["pair"] = "row"
    return {"wide": wide or kind, "names": (options.setdefault(kind, kind), options["value"])}


def read_for(options: Options, kind: str = "group", also: Sequence[str] = ()) -> pd.DataFrame:
    """The table, with the columns that the options name. The options about the file are used up."""
    wide = _wide_options(options, kind)
    roles = _roles(options)
    if "value" not in options and "formula" not in options:
        roles["columns"] = None  # Any column may turn out to be the one.
    elif roles["columns"] is not None:
        roles["columns"] += also
    table = read_table(file := options.pop("file"), by_line=True, **roles, **wide, **take(options, *_READING))
    for name in set(_columns_of(options, "value")) & set(table.select_dtypes("category")):
        if _has_value_labels(file) and name not in roles["labels"]:
            raise InputError(
                f"Every code of {name!r} has a label. Pass --numbers {name} to compute with the codes, or "
                f"--labels {name} if they are categories."
            )
        table[name] = table[name].astype("str")
    if isinstance(options.get("value"), list) and len(options["value"]) == 1:
        options["value"] = options["value"][0]
    if "formula" not in options:
        _find_values(table, options, kind)
    if "reference" in options and options.get("group") in table:
        wanted = options["reference"].strip().casefold()
        same = [label for label in table[options["group"]].unique() if str(label).casefold() == wanted]
        options.update({"reference": same[0]} if len(same) == 1 else {})
    return table


def _find_values(table: pd.DataFrame, options: Options, kind: str) -> None:
    """A lone column of numbers needs no naming. A table that looks wide gets the option that reads it."""
    numeric = [name for name in table.select_dtypes("number") if name not in _named_columns(options)]
    if "value" not in options and len(numeric) == 1:
        options["value"] = numeric[0]
    needed = ("time", "value") if kind == "time" else ("value",)
    if absent := [role for role in needed if role not in options]:
        raise InputError(
            f"Name a column with --{absent[0]}, from {listed(table.columns)}. If there is one per "
            f"{kind}, pass --wide."
        )
    if len(numeric) > 1 and not any(name in table for name in _columns_of(options, kind, "value")):
        raise InputError(
            f"{_columns_of(options, 'value')[0]!r} is not among the columns {listed(table.columns)}. "
            f"If there is one per {kind}, pass --wide."
        )
