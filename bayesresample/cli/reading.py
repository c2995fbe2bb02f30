"""From a command's options to its table."""

import re
from typing import Any

import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.read import read_table

Options = dict[str, Any]
_READING = ("sheet", "encoding", "header", "decimal", "dayfirst", "na", "keep_case")
_COLUMNS = ("time", "value", "group", "subject", "pair", "cluster", "strata", "weights", "offset")


def take(options: Options, *names: str) -> Options:
    """Remove and return those of the named options that were given."""
    return {name: options.pop(name) for name in names if name in options}


def _named_columns(options: Options) -> list[str]:
    named = [options[role] for role in _COLUMNS if role in options]
    words = re.findall(r"`([^`]*)`|([^\W\d][\w.]*)(?![\w.]*\s*\()", options.get("formula", ""))
    return [name for own in named for name in ([own] if isinstance(own, str) else own)] + [
        "".join(word) for word in words
    ]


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


def read_for(options: Options, kind: str = "group") -> pd.DataFrame:
    """The table, with the columns that the options name. The options about the file are used up."""
    wide = _wide_options(options, kind)
    table = read_table(
        options.pop("file"), columns=_named_columns(options), by_line=True, **wide, **take(options, *_READING)
    )
    if isinstance(options.get("value"), list) and len(options["value"]) == 1:
        options["value"] = options["value"][0]
    if "formula" not in options:
        _find_values(table, options, kind)
    # Alphabetical order whatever the case, so that a capital cannot turn a comparison round.
    if (group := options.get("group")) in table and table[group].dtype == "str":
        labels = sorted(table[group].dropna().unique(), key=str.casefold)
        table[group] = pd.Categorical(table[group], labels)
        same = [
            label for label in labels if label.casefold() == options.get("reference", "").strip().casefold()
        ]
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
            f"Name a column with --{absent[0]}, from {', '.join(table.columns[:12])}. If there is one per "
            f"{kind}, pass --wide."
        )
    if len(numeric) > 1 and not any(
        name in table for role in (kind, "value") for name in _named_columns({role: options.get(role, [])})
    ):
        raise InputError(
            f"The columns that were named are not among {', '.join(table.columns[:12])}. If there is one per "
            f"{kind}, pass --wide."
        )
