"""The rows of a report's table."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import Sampling, judge, worst_figures
from bayesresample.core.intervals import Interval, quantile_and_error
from bayesresample.core.posterior import Posterior
from bayesresample.core.variables import scalars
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
    "converged",
]


@dataclass(frozen=True)
class Quantity:
    """One thing that every method estimates."""

    name: str
    estimates: str
    level: float  # of each interval, after any adjustment
    neutral: float | None  # no effect, where that is known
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
            "converged": True,
            "mc_error": max(interval.mc_error),
        }

    def resampled(self, approach: str, estimate: float, interval: Interval) -> Row:
        """A bootstrap row. The default may be a formula, and says which method it is."""
        chosen = ", ".join(filter(None, (interval.method.replace("bca", "BCa"), interval.detail)))
        return self.row(
            approach, approach if approach == BCA else f"{approach} ({chosen})", estimate, interval
        )

    def credible(self, approach: str, method: str, draws: np.ndarray, converged: bool = True) -> Row:
        ordered = np.sort(draws, axis=None)
        (low, _), (middle, _), (high, _) = (
            quantile_and_error(ordered, 0.5 + side * self.level / 2) for side in (-1, 0, 1)
        )
        row = self.row(
            approach, method, middle, Interval(low, high, self.level, "eti", "credible", (math.nan, math.nan))
        )
        if not converged:
            row |= {"method": f"{method}, NOT CONVERGED", "converged": False}
        if self.neutral is not None:
            row["p_positive"] = float(np.mean(ordered > self.neutral))
        if self.rope:
            row["p_negligible"] = float(np.mean((self.rope[0] <= ordered) & (ordered <= self.rope[1])))
        return row


def bootstrap_rows(blocks: Mapping[str, Any]) -> dict[str, str]:
    """The interval method of each. BCa takes the rows for independent."""
    return {DEFAULT: "auto"} if blocks else {DEFAULT: "auto", BCA: "bca"}


def trusted(rows: list[Row]) -> list[Row]:
    """Those that may shape a finding."""
    return [row for row in rows if row["converged"]]


def as_rope(rope: Any, neutral: float | None, is_ratio: bool = False) -> tuple[float, float] | None:
    """The negligible range, from its two ends or from a size in either direction."""
    if rope is None:
        return None
    if isinstance(rope, numbers.Real):
        if neutral is None:
            raise InputError(
                "The statistic has no known value of no effect. Give rope=(low, high), or null_value=."
            )
        size = float(rope)
        rope = (neutral / max(size, 1), neutral * size) if is_ratio else (neutral - size, neutral + size)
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
    return table.drop(
        columns=["p_negligible"] * (not has_rope) + ["converged"] * bool(table["converged"].all())
    )


def outside_draws(posteriors: Any) -> dict[str, Posterior]:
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
            if len(names := list(getattr(given, "data_vars", given))) != 1:
                raise InputError(
                    f"posteriors[{name!r}] has {len(names)} variables. Pass one, as in data.posterior['b']."
                )
            given = given[names[0]]
        extra = set(getattr(given, "dims", ())) - {"chain", "draw", "sample"}
        draws = np.asarray(getattr(given, "draws", given), dtype=float)
        if extra or draws.ndim > 2 or draws.size < 20 or not np.isfinite(draws).all():
            raise InputError(
                f"posteriors[{name!r}] must be finite draws of one number. Pick a component with .sel()."
            )
        variables = scalars(np.atleast_2d(draws), [str(name)])
        about: dict[str, Any] = {"method": "given", "seed": 0, "heading": str(name), "is_scalar": True}
        wrapped = Posterior(
            variables=variables, sampling=Sampling(), verdict=judge(variables, Sampling()), **about
        )
        found[str(name)] = given if isinstance(given, Posterior) else wrapped
    return found


def outside_rows(quantity: Quantity, given: Mapping[str, Posterior]) -> tuple[list[Row], list[str]]:
    """Their rows, and their diagnostics."""
    rows, checks = [], []
    for name, posterior in given.items():
        rows.append(
            quantity.credible("given posterior", f"posterior: {name}", posterior.draws, posterior.converged)
        )
        failed = " It has not converged." * (not posterior.converged)
        checks.append(f"Posterior {name}: {worst_figures(posterior.diagnostics)}.{failed}")
    return rows, checks
