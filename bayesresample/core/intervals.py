"""Intervals, and quantiles with their Monte Carlo error."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from bayesresample.core.checks import check_choice, check_level
from bayesresample.core.scores import normal_score
from bayesresample.display.text import number, percent

if TYPE_CHECKING:
    import pandas as pd

# A float for a scalar statistic, and a Series by name for a vector one.
Numbers: TypeAlias = "float | pd.Series"

ALTERNATIVES = ("two-sided", "greater", "less")

# A limit and its Monte Carlo error, from the probability that lies below it.
Limit = Callable[[float], tuple[float, float]]


@dataclass(frozen=True, repr=False, eq=False)
class Interval:
    """A confidence or credible interval. It unpacks as ``low, high``.

    For a vector statistic the limits are Series. ``mc_error`` holds the standard errors of ``low`` and
    ``high`` that come from using a finite number of resamples or draws. ``detail`` names a variant of
    the method, such as the log scale.
    """

    low: Any
    high: Any
    level: float
    method: Any
    kind: str
    mc_error: tuple[Any, Any]
    detail: Any = ""

    def __iter__(self) -> Iterator[Any]:
        return iter((self.low, self.high))

    def of(self, name: str) -> "Interval":
        """The interval of one component of a vector."""

        def own(part: Any) -> Any:
            return part if isinstance(part, str) else part[name]

        errors = (own(self.mc_error[0]), own(self.mc_error[1]))
        return Interval(
            own(self.low), own(self.high), self.level, own(self.method), self.kind, errors, own(self.detail)
        )

    def __repr__(self) -> str:
        heading = f"{percent(self.level)} {self.kind} interval"
        if np.ndim(self.low):
            table = self.low.to_frame("low").assign(high=self.high, method=self.method)
            together = ", simultaneous" * ("simultaneous" in str(np.ravel(self.detail)[0]))
            return f"{heading}s{together}\n{table.to_string()}"
        low, high = (number(limit, self.high - self.low) for limit in self)
        return f"{heading} ({', '.join(filter(None, (self.method, self.detail)))}): {low} to {high}"


def interval_from(
    limit: Limit, level: float, alternative: str, method: str, *, kind: str = "confidence", detail: str = ""
) -> Interval:
    """``"greater"`` gives a lower limit only, and ``"less"`` an upper one."""
    level = check_level(level)
    tail = (1 - level) / (2 if check_choice("alternative", alternative, ALTERNATIVES) == "two-sided" else 1)
    low, low_error = (-math.inf, 0.0) if alternative == "less" else limit(tail)
    high, high_error = (math.inf, 0.0) if alternative == "greater" else limit(1 - tail)
    return Interval(
        float(low), float(high), level, method, kind, (float(low_error), float(high_error)), detail
    )


def around(estimate: float, se: float, df: float) -> Limit:
    """The estimate plus a Student quantile of standard errors."""
    return lambda probability: (estimate + se * normal_score(probability, df=df), 0.0)


def labelled(values: Sequence[Any] | np.ndarray, labels: Sequence[str] | None) -> Any:
    """A float for a scalar statistic, which has no labels, and a Series for a vector one."""
    if labels is None:
        return float(values[0])
    import pandas as pd

    return pd.Series(values, index=list(labels), copy=True)


def stack(parts: Sequence[Interval], labels: Sequence[str] | None) -> Interval:
    """The intervals of a statistic's components as one."""
    if labels is None:
        return parts[0]

    def shared(words: list[str]) -> Any:
        return words[0] if len(set(words)) == 1 else labelled(words, labels)

    low, high, low_error, high_error = (
        labelled(column, labels) for column in np.array([(*part, *part.mc_error) for part in parts]).T
    )
    method = shared([part.method for part in parts])
    detail = shared([part.detail for part in parts])
    return Interval(low, high, parts[0].level, method, parts[0].kind, (low_error, high_error), detail)


def quantile(ordered: np.ndarray, probability: float) -> float:
    """The order statistic of rank (n + 1) p, interpolated. Values may be infinite."""
    place = min(max(round((len(ordered) + 1) * probability, 8) - 1, 0), len(ordered) - 1)
    below, above = float(ordered[math.floor(place)]), float(ordered[math.ceil(place)])
    if below == above or math.isinf(below) or math.isinf(above):
        return below if probability < 0.5 else above
    return below + (place % 1) * (above - below)


def quantile_and_error(
    ordered: np.ndarray, probability: float, variance: float | None = None
) -> tuple[float, float]:
    """A quantile, and its error when the probability below it has this sampling variance."""
    if variance is None:
        variance = probability * (1 - probability) / len(ordered)
    # Two standard errors either way make the slope of the quantile function less noisy than one.
    reach = 2 * math.sqrt(max(variance, 0))
    low = quantile(ordered, probability - reach)
    high = quantile(ordered, probability + reach)
    return quantile(ordered, probability), 0.0 if low == high else (high - low) / 4
