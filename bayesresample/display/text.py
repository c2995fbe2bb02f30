"""Numbers and tables as text."""

import math
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_MOST_ROWS = 40
_PLAIN = ("level", "p_positive", "pvalue")


def number(value: float, spread: float | None = None, digits: int = 4) -> str:
    """So many significant digits, and more where they are needed to show a small ``spread``."""
    if spread and value and math.isfinite(spread) and math.isfinite(value / spread):
        digits = min(max(digits, math.ceil(math.log10(abs(value / spread))) + 2), 15)
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < 1e15 else text


def percent(level: float) -> str:
    return f"{level * 100:.10g}%"


def formatted(table: "pd.DataFrame") -> "pd.DataFrame":
    """Floats as text, with enough digits in each row to show the width of its interval."""
    has_limits = "low" in table and "high" in table and table["low"].dtype.kind == "f"
    widths = (table["high"] - table["low"]).tolist() if has_limits else [None] * len(table)
    text = table.copy()
    for name in table.select_dtypes(float):
        if str(name).startswith("ess_"):
            text[name] = table[name].map("{:,.0f}".format)
        elif name == "r_hat":
            text[name] = table[name].map("{:.3f}".format)
        else:
            text[name] = list(map(number, table[name], [None] * len(table) if name in _PLAIN else widths))
    return text


def _shortened(table: "pd.DataFrame") -> "pd.DataFrame":
    """One more row than is shown, so that pandas marks the gap."""
    half = _MOST_ROWS // 2
    return formatted(table if len(table) <= _MOST_ROWS else table.iloc[[*range(half + 1), *range(-half, 0)]])


def table_text(table: "pd.DataFrame") -> str:
    return _shortened(table).to_string(max_rows=_MOST_ROWS)


def table_html(table: "pd.DataFrame") -> str:
    return _shortened(table).to_html(escape=True, max_rows=_MOST_ROWS)
