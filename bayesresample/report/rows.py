"""The rows of a report's table."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import worst_figures
from bayesresample.core.intervals import Interval, quantile_and_error
from bayesresample.errors import InputError

Row = dict[str, Any]
DEFAULT, BCA, BAYESIAN, MODEL = "default bootstrap", "BCa bootstrap", "Bayesian bootstrap", "model posterior"
_COLUMNS = [
    "quantity",
    "method",
    "kind",
    "estimate",
    "low",
    "high",
    "level",
    "p_positive",
    "p_negligible",
    "estimates",
    "approach",
]


@dataclass(frozen=True)
class Quantity:
    """One thing that every method estimates."""

    name: str
    estimates: str
    level: float  # of each interval, after any adjustment
    neutral: float  # no effect
    rope: tuple[float, float] | None

    def row(self, approach: str, method: str, estimate: float, interval: Interval) -> Row:
        return {
            "quantity": self.name,
            "approach": approach,
            "method": method,
            "kind": interval.kind,
            "estimate": float(estimate),
            "low": interval.low,
            "high": interval.high,
            "estimates": self.estimates,
            "mc_error": max(interval.mc_error),
        }

    def resampled(self, approach: str, estimate: float, interval: Interval) -> Row:
        """A bootstrap row. The default may be a formula, and says which method it is."""
        chosen = ", ".join(filter(None, (interval.method.replace("bca", "BCa"), interval.detail)))
        return self.row(
            approach, approach if approach == BCA else f"{approach} ({chosen})", estimate, interval
        )

    def credible(self, approach: str, method: str, draws: np.ndarray) -> Row:
        ordered = np.sort(draws, axis=None)
        (low, _), (middle, _), (high, _) = (
            quantile_and_error(ordered, 0.5 + side * self.level / 2) for side in (-1, 0, 1)
        )
        row = self.row(
            approach, method, middle, Interval(low, high, self.level, "eti", "credible", (math.nan, math.nan))
        )
        row["p_positive"] = float(np.mean(ordered > self.neutral))
        if self.rope:
            row["p_negligible"] = float(np.mean((self.rope[0] <= ordered) & (ordered <= self.rope[1])))
        return row


def as_rope(rope: Any, neutral: float) -> tuple[float, float] | None:
    """The negligible range, from its two ends or from a size in either direction."""
    if rope is None:
        return None
    if isinstance(rope, numbers.Real):
        size = float(rope)
        rope = (1 / max(size, 1), size) if neutral == 1 else (-size, size)
    if (
        np.shape(rope) != (2,)
        or not all(isinstance(end, numbers.Real) for end in rope)
        or not rope[0] < rope[1]
    ):
        raise InputError(
            "rope= must be (low, high), a positive size or, for a ratio, a ratio above 1 such as 1.1."
        )
    return float(rope[0]), float(rope[1])


def as_table(rows: list[Row], level: float, has_rope: bool) -> pd.DataFrame:
    table = pd.DataFrame(rows).assign(level=level).reindex(columns=_COLUMNS)
    return table if has_rope else table.drop(columns="p_negligible")


def outside_draws(posteriors: Any) -> dict[str, np.ndarray]:
    """Posteriors from elsewhere, by name: an ArviZ variable, one of our own, or an array of draws."""
    if posteriors is None:
        return {}
    named = (
        posteriors
        if isinstance(posteriors, dict)
        else {getattr(posteriors, "name", None) or "given": posteriors}
    )
    found = {}
    for name, given in named.items():
        given = getattr(given, "posterior", given)
        if isinstance(given, Mapping):
            if len(variables := list(getattr(given, "data_vars", given))) != 1:
                raise InputError(
                    f"posteriors[{name!r}] has {len(variables)} variables. Pass one, as in "
                    "data.posterior['b']."
                )
            given = given[variables[0]]
        extra = set(getattr(given, "dims", ())) - {"chain", "draw", "sample"}
        draws = np.asarray(getattr(given, "draws", given), dtype=float)
        if extra or draws.ndim > 2 or draws.size < 20 or not np.isfinite(draws).all():
            raise InputError(
                f"posteriors[{name!r}] must be finite draws of one number. Pick a component with .sel()."
            )
        found[str(name)] = np.atleast_2d(draws)
    return found


def outside_rows(quantity: Quantity, draws: Mapping[str, np.ndarray]) -> tuple[list[Row], list[str]]:
    """Their rows, and their diagnostics."""
    from bayesresample.core.diagnostics import diagnose, shortfalls

    rows, checks = [], []
    for name, values in draws.items():
        rows.append(quantity.credible("given posterior", f"posterior: {name}", values))
        table = diagnose(values[..., None], [name])
        checks.append(
            f"Posterior {name}: {worst_figures(table)}." + " It has not converged." * bool(shortfalls(table))
        )
    return rows, checks
