"""Checks of options, which run once at the public function."""

import difflib
import numbers
from collections.abc import Iterable
from typing import Any

from bayesresample.errors import InputError

# For keywords that other libraries have.
_HINTS = dict.fromkeys(("seed", "random_state"), " Pass a seed as rng=.") | dict.fromkeys(
    ("level", "confidence_level", "method"), " Pass method= and level= to the result's interval()."
)


def listing(items: Iterable[Any], most: int = 8) -> str:
    """A few items, quoted where they are text, for a message."""
    shown = [repr(item) if isinstance(item, str) else str(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


def suggestion(word: Any, known: Iterable[Any]) -> str:
    """A sentence that offers the nearest known word, if one is near."""
    folded = {str(name).casefold().strip(): name for name in known}
    near = difflib.get_close_matches(str(word).casefold().strip(), folded, n=1)
    return f" Did you mean {folded[near[0]]!r}?" if near else ""


def check_choice(name: str, value: Any, choices: Iterable[str]) -> str:
    """One of a few words."""
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{name}={value!r} is not known.{suggestion(value, choices)} Choose from {listing(choices, 30)}."
        )
    return value


def check_keywords(given: Iterable[str], known: Iterable[str]) -> None:
    """For keywords that a function gathers with ``**``, where Python would let a slip pass."""
    for name in set(given) - set(known):
        raise TypeError(f"{name}= is not an option.{_HINTS.get(name) or suggestion(name, known)}")


def check_count(name: str, value: Any, least: int = 1, most: int = 10**9) -> int:
    """A whole number in a range. Floats such as ``1e5`` are accepted."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and least <= value <= most and value == int(value)):
        raise InputError(f"{name}={value!r} must be a whole number from {least:,} to {most:,}.")
    return int(value)


def check_level(level: Any) -> float:
    """The level of an interval, as a fraction."""
    if not isinstance(level, numbers.Real) or not 0 < float(level) < 1:
        raise InputError(f"level={level!r} must lie between 0 and 1. For a 95% interval pass 0.95.")
    return float(level)
