"""Numbers and tables as text."""

import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40


def number(value: float, spread: float | None = None) -> str:
    """Four significant digits, and more where they are needed to show a small ``spread``."""
    digits = 4
    if spread and value and math.isfinite(value / spread):
        digits = min(max(digits, math.ceil(math.log10(abs(value / spread))) + 2), 15)
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e15 else text


def percent(level: float) -> str:
    return f"{level * 100:.10g}%"


def _layout(table: "pd.DataFrame") -> dict[str, Any]:
    spread = float(table["se"].where(table["se"] > 0).min()) if "se" in table else None
    return {"max_rows": _MOST_ROWS, "float_format": lambda value: number(value, spread)}


def table_text(table: "pd.DataFrame") -> str:
    return table.to_string(**_layout(table))


def table_html(table: "pd.DataFrame") -> str:
    return table.to_html(escape=True, **_layout(table))
