"""Tables as CSV and JSON."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.files import PathLike, atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of a table.

    Text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    safe = table.apply(lambda column: column.map(_inert) if column.dtype.kind == "O" else column)
    text = safe.rename(columns=_inert).to_csv(index=False)
    with atomic_path(path) as partial:
        # Excel reads a file as UTF-8 only if it begins with the byte-order mark.
        partial.write_bytes(text.encode("utf-8" if text.isascii() else "utf-8-sig"))


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity. NaN becomes null, and an infinite limit the text "inf" or "-inf"."""
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if pd.isna(value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if value in (np.inf, -np.inf):
        return str(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def as_json(document: Mapping[str, Any]) -> str:
    """Tables become lists of rows."""
    return json.dumps(_plain(document), indent=1, default=str)
