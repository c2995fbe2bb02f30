"""Formulas as R spells them. Left to Python, ``I(x^2)`` would silently be an exclusive or."""

import re
from collections.abc import Iterable
from typing import Any

from bayesresample.errors import InputError

_QUOTED = re.compile(r"""(`[^`]*`|'[^']*'|"[^"]*")""")
_DOTTED = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.\w+)+(?![\w.]|\s*\()")
_POWER = re.compile(r"(`[^`]*`|(?<![\w.])[^\W\d]\w*)\s*\*\*\s*(\d+)")


def in_python(formula: str, columns: Iterable[Any]) -> str:
    """With ``^``, ``factor``, ``cbind`` and dotted column names as formulaic reads them."""
    names = set(columns)

    def respelt(code: str) -> str:
        code = re.sub(r"(?<![\w.])(?:as\.)?factor\s*\(", "C(", code.replace("^", "**"))
        return _DOTTED.sub(lambda name: f"`{name[0]}`" if name[0] in names else name[0], code)

    # Each count is wrapped, so that trials - successes stays a subtraction.
    formula = re.sub(r"^\s*cbind\s*\(([^,]+),([^,]+)\)\s*~", r"I(\1) + I(\2) ~", formula)
    return "".join(part if k % 2 else respelt(part) for k, part in enumerate(_QUOTED.split(formula)))


def check_powers(formula: str, calls: Iterable[str]) -> None:
    """Outside a call, a power of one variable is its interaction with itself, which adds no term."""
    computed = {power for call in calls for power in _POWER.findall(call)}
    for name, exponent in _POWER.findall(formula):
        if (name, exponent) not in computed:
            raise InputError(
                f"In a formula {name}**{exponent} is only {name} again. For a power write "
                f"I({name}**{exponent})."
            )
