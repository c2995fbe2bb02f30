"""Writing a table so that a spreadsheet reads its text as text."""

import pandas as pd

from bayesresample.files import PathLike, atomic_path

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of a table. Text that would run as a formula gets a leading apostrophe."""
    safe = table.apply(lambda column: column.map(_inert) if column.dtype.kind == "O" else column)
    with atomic_path(path) as partial:
        safe.rename(columns=_inert).to_csv(partial, index=False, compression=None)
