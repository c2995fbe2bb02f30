"""What a report estimates, and what it is called."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesresample.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Quantity:
    """One thing that every method estimates."""

    name: str  # by which programs know it
    label: str  # in a printed table or a figure
    estimates: str  # in a sentence, after "the"
    axis: str  # the label of its scale, which it shares with others that have the same
    units: str = ""
    neutral: float | None = None  # no effect, where that is known
    is_judged: bool = True  # whether its intervals are held against that
    rope: tuple[float, float] | None = None
    is_ratio: bool = False
    is_logged: bool = False  # the results hold its logarithm
    is_minor: bool = False  # as an intercept is, which stays out of the finding and the figure

    @property
    def null(self) -> float | None:
        return self.neutral if self.is_judged else None

    def reported(self, values: Any) -> Any:
        """From the scale of the results to that of the report."""
        with np.errstate(over="ignore"):
            return np.exp(values) if self.is_logged else values


def as_rope(rope: Any, neutral: float | None, is_ratio: bool = False) -> tuple[float, float] | None:
    """The negligible range, from its two ends or from a size in either direction."""
    if rope is None:
        return None
    ends = rope
    if isinstance(rope, numbers.Real):
        if neutral is None:
            raise InputError(
                "The statistic has no known value of no effect. Give rope=(low, high), or null_value=."
            )
        size = float(rope)
        ends = (neutral / max(size, 1), neutral * size) if is_ratio else (neutral - size, neutral + size)
    is_range = np.shape(ends) == (2,) and all(isinstance(end, numbers.Real) for end in ends)
    if is_ratio and not (is_range and 0 <= ends[0] < ends[1]):
        raise InputError(f"rope={rope!r} must be a ratio above 1, such as 1.1, or two such as (0.8, 1.25).")
    if not (is_range and ends[0] < ends[1]):
        raise InputError(f"rope={rope!r} must be a positive size, or (low, high).")
    return float(ends[0]), float(ends[1])
