"""Each method's answer for each quantity, taken from the public members of its result."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.intervals import Interval, Limit, interval_from, quantile
from bayesresample.display.text import percent
from bayesresample.report.quantity import Quantity
from bayesresample.report.rounding import Rounding
from bayesresample.report.wording import joined

CLASSICAL, DEFAULT, BCA = "classical", "default bootstrap", "BCa bootstrap"
BAYESIAN, MODEL, GIVEN = "Bayesian bootstrap", "model posterior", "given posterior"
UNCONVERGED = "NOT CONVERGED"
_SPELLINGS = {"bca": "BCa", "bc": "BC", "wilson": "Wilson", "newcombe": "Newcombe"}
_BY_FORMULA = (f"{DEFAULT} (Wilson)", f"{DEFAULT} (Newcombe)")


@dataclass(frozen=True, kw_only=True)
class Row:
    approach: str
    method: str
    kind: str
    estimate: float
    low: float
    high: float
    p_positive: float = math.nan
    p_negligible: float = math.nan
    converged: bool = True
    mc_error: float = 0.0
    more: Mapping[str, Any] = field(default_factory=dict)  # further columns of the table

    def side(self, null: float) -> int:
        """1 if the interval lies above the null, -1 if below, and 0 if it includes it."""
        return int(self.low > null) - int(self.high < null)


@dataclass(frozen=True, kw_only=True)
class Tested:
    approach: str
    method: str
    null: str
    statistic: float
    pvalue: float
    distribution: str | None = None  # of a classical test's statistic, such as "t(12)"
    unadjusted: float | None = None


@dataclass(frozen=True)
class Answer:
    """All that the methods say about one quantity."""

    quantity: Quantity
    rows: Sequence[Row]
    tests: Sequence[Tested] = ()

    @property
    def trusted(self) -> list[Row]:
        """The rows that may shape a finding."""
        return [row for row in self.rows if row.converged]

    @property
    def leading(self) -> Row:
        """The row that the finding quotes."""
        return next((row for row in self.rows if row.approach == DEFAULT), self.rows[0])

    @property
    def posterior(self) -> Row | None:
        """The credible row that stands beside it: the model's, or else the Bayesian bootstrap's."""
        return next((row for row in reversed(self.trusted) if row.approach in (BAYESIAN, MODEL)), None)

    @property
    def sides(self) -> list[int]:
        null = self.quantity.null
        return [] if null is None else [row.side(null) for row in self.trusted]

    @property
    def rounding(self) -> Rounding:
        """By the middle one of the intervals' widths. A ratio is the more precise at its lower limit."""
        errors = []
        for row in self.trusted or self.rows:
            width = row.high - row.low
            if self.quantity.is_ratio and 0 < row.low < row.high:
                width = max(row.low, row.estimate / 10) * math.log(row.high / row.low)
            if math.isinf(width):
                width = 2 * min(row.high - row.estimate, row.estimate - row.low)
            errors += [width / 4] * (0 < width < math.inf)
        return Rounding.for_error(float(np.median(errors or 0)), abs(self.leading.estimate))


def roundings_of(answers: Sequence[Answer]) -> dict[str, Rounding]:
    """By name. Quantities on one scale that are about as precise get the same, so that a column lines up."""
    own = {answer.quantity.name: answer.rounding for answer in answers}
    by_axis: dict[tuple[str, bool], dict[str, int]] = {}
    for quantity in (answer.quantity for answer in answers):
        if (place := own[quantity.name].place) is not None:
            by_axis.setdefault((quantity.axis, quantity.is_ratio), {})[quantity.name] = place
    for (_, is_ratio), places in by_axis.items():
        if max(places.values()) - min(places.values()) <= 1:
            # Ratios were rounded for their lower limits, and so have a digit to spare.
            own |= dict.fromkeys(places, own[(max if is_ratio else min)(places, key=places.__getitem__)])
    return own


def gathered(quantities: Sequence[Quantity], by_method: Iterable[Sequence[Row | None]]) -> list[Answer]:
    """From each method's rows, which has one or None for each quantity."""
    by_quantity = zip(*by_method, strict=True)
    return [Answer(own, [*filter(None, rows)]) for own, rows in zip(quantities, by_quantity, strict=True)]


def interval_row(quantity: Quantity, approach: str, method: str, estimate: float, interval: Interval) -> Row:
    estimate, low, high = map(float, quantity.reported([estimate, interval.low, interval.high]))
    numbers: dict[str, Any] = {"estimate": estimate, "low": low, "high": high}
    return Row(
        approach=approach, method=method, kind=interval.kind, mc_error=max(interval.mc_error), **numbers
    )


def formula_row(quantity: Quantity, method: str, estimate: float, limit: Limit, level: float) -> Row:
    return interval_row(quantity, CLASSICAL, method, estimate, interval_from(limit, level, "two-sided", ""))


def result_rows(quantities: Sequence[Quantity], result: Any, approach: str, interval: Interval) -> list[Row]:
    """From a result's interval for all its components. Each says which method it is."""
    parts = [interval.of(label) for label in interval.low.index] if np.ndim(interval.low) else [interval]
    estimates, rows = np.ravel(result.estimate), []
    for quantity, estimate, part in zip(quantities, estimates, parts, strict=True):
        chosen = ", ".join(filter(None, (_SPELLINGS.get(part.method, part.method), part.detail)))
        method = approach if approach == BCA else f"{approach} ({chosen})"
        rows.append(interval_row(quantity, approach, method, estimate, part))
    return rows


def bootstrap_rows(quantities: Sequence[Quantity], result: Any, level: float) -> list[list[Row]]:
    """Those of the default interval and, unless the rows came in blocks, of BCa."""
    methods = {DEFAULT: "auto"} | ({BCA: "bca"} if result.block_length is None else {})
    return [
        result_rows(quantities, result, approach, result.interval(method, level))
        for approach, method in methods.items()
    ]


def credible_row(
    quantity: Quantity, approach: str, method: str, draws: np.ndarray, level: float, converged: bool = True
) -> Row:
    ordered = np.sort(draws, axis=None).astype(float)
    numbers: dict[str, Any] = dict.fromkeys(("low", "estimate", "high"), math.nan)
    if not np.isnan(ordered[-1]):
        limits = [quantile(ordered, 0.5 + side * level / 2) for side in (-1, 0, 1)]
        numbers = dict(zip(numbers, map(float, quantity.reported(limits)), strict=True))
        values = quantity.reported(ordered)
        if quantity.neutral is not None:
            numbers["p_positive"] = float(np.mean(values > quantity.neutral))
        if quantity.rope:
            low, high = quantity.rope
            numbers["p_negligible"] = float(np.mean((low <= values) & (values <= high)))
    method += f", {UNCONVERGED}" * (not converged)
    return Row(approach=approach, method=method, kind="credible", converged=converged, **numbers)


def credible_rows(
    quantities: Sequence[Quantity], posterior: Any, approach: str, level: float, title: str = ""
) -> list[Row]:
    """From a posterior whose first components are the quantities."""
    draws, method = np.atleast_3d(posterior.draws), f"{approach} ({title})" if title else approach
    return [
        credible_row(quantity, approach, method, draws[..., k], level, posterior.converged)
        for k, quantity in enumerate(quantities)
    ]


def intervals_told(
    answers: Sequence[Answer], level: float, n_resamples: int, drawn: str, models: Sequence[str]
) -> list[str]:
    """For a methods paragraph: the methods that were run, and no others. ``drawn`` is what was resampled."""
    rows = [row for answer in answers for row in answer.rows]
    used = {row.method: row.approach for row in rows}
    # The default for 0/1 data is the classical formula.
    used = {method: approach for method, approach in used.items() if method not in _BY_FORMULA}
    resampled, formulas = (
        [f"the {method}" for method, approach in used.items() if approach in approaches]
        for approaches in ((DEFAULT, BCA), (CLASSICAL,))
    )
    also = f", and from {joined(formulas)} formula" if formulas else ""
    also += ", which is the default for 0/1 data" * any(row.method in _BY_FORMULA for row in rows)
    has_credible = any(row.kind == "credible" for row in rows)
    return [
        f"{percent(level)} confidence intervals come from {joined(resampled)}, with {n_resamples:,} "
        f"resamples of {drawn}{also}.",
        f"The {BAYESIAN} has {n_resamples + 1:,} draws." * any(row.approach == BAYESIAN for row in rows),
        *models,
        "Credible intervals are equal-tailed, and their estimates are medians." * has_credible,
    ]


def as_table(answers: Sequence[Answer], level: float) -> pd.DataFrame:
    """A row for each quantity and method, with the numbers in full."""
    has_rope = any(answer.quantity.rope for answer in answers)
    has_failures = not all(row.converged for answer in answers for row in answer.rows)

    def record(quantity: Quantity, row: Row) -> dict[str, Any]:
        names = ["method", "kind", "estimate", "low", "high"]
        numbers = {name: getattr(row, name) for name in names} | {
            "level": level,
            "p_positive": row.p_positive,
        }
        numbers |= {"p_negligible": row.p_negligible} if has_rope else {}
        about: dict[str, Any] = {"estimates": quantity.estimates, "approach": row.approach}
        about |= {"converged": row.converged} if has_failures else {}
        return {"quantity": quantity.name, **numbers, **row.more, **about}

    return pd.DataFrame([record(answer.quantity, row) for answer in answers for row in answer.rows])


def tests_table(tests: Iterable[tuple[str, Tested]]) -> pd.DataFrame:
    """From each test with the name of its quantity."""
    names = ("method", "null", "statistic", "pvalue", "unadjusted", "distribution", "approach")
    records = [{"quantity": own} | {name: getattr(test, name) for name in names} for own, test in tests]
    return pd.DataFrame(records).dropna(axis=1, how="all")
