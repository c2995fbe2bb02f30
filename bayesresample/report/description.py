"""The table that a report opens with: each group's size, and its mean and SD or its counts and shares."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.design import Counted, Design, is_binary, mean_weight
from bayesresample.report.exhibits import MOST_ROWS, PrintedColumn, PrintedTable
from bayesresample.report.request import OBSERVATIONS
from bayesresample.report.rounding import Rounding
from bayesresample.report.wording import capitalised, with_units

MOST_CATEGORIES = 8
Record = dict[str, Any]


@dataclass(frozen=True)
class Sample:
    """One group's rows. Frequencies are never expanded."""

    label: str
    columns: Sequence[np.ndarray]
    frequency: np.ndarray | None = None
    weights: np.ndarray | None = None
    cluster: np.ndarray | None = None
    trials: np.ndarray | None = None  # if the values are shares of so many

    def taking(self, rows: np.ndarray, label: str) -> "Sample":
        by_row = (self.frequency, self.weights, self.cluster, self.trials)
        taken = [None if own is None else own[rows] for own in by_row]
        return Sample(label, [column[rows] for column in self.columns], *taken)

    @property
    def mass(self) -> np.ndarray | None:
        """How much each row counts, where one observation counts 1 on average."""
        if self.weights is None:
            return self.frequency
        scaled = self.weights / mean_weight(self.weights, self.frequency)
        return scaled if self.frequency is None else scaled * self.frequency

    def _count(self, values: np.ndarray) -> int:
        return round(values.sum() if self.frequency is None else values @ self.frequency)

    def sizes(self) -> Record:
        n_rows = Counted(self.columns[0], self.frequency).size
        sizes = {"n": n_rows}
        if self.cluster is not None:
            sizes = {"n": len(pd.unique(self.cluster)), "observations": n_rows}
        return sizes if self.trials is None else sizes | {"trials": self._count(self.trials)}

    def moments(self, k: int) -> Record:
        counted = Counted(self.columns[k], self.mass)
        return {"mean": counted.mean(), "sd": math.sqrt(counted.variance) if counted.size > 1 else math.nan}

    def share(self, events: np.ndarray) -> Record:
        """The count is of rows or trials as they were seen, and the share is weighted."""
        if self.trials is None:
            return {"count": self._count(events), "share": Counted(events, self.mass).mean()}
        successes = Counted(events * self.trials, self.mass)
        return {
            "count": self._count(successes.values),
            "share": successes.mean() / successes.mean(self.trials),
        }


@dataclass(frozen=True)
class Measure:
    """A column of the samples. It is described by its ``categories`` if it has any."""

    name: str
    units: str = ""
    categories: Mapping[str, Any] = field(default_factory=dict)  # each value under its label


def with_weight(sample: Sample) -> Sample:
    """Rows of no weight lie outside what is estimated."""
    if sample.weights is None or sample.weights.all():
        return sample
    return sample.taking(sample.weights > 0, sample.label)


def samples_of(design: Design) -> list[Sample]:
    by_row = (design.frequency, design.weights, design.unit if design.clustered else None)
    return [
        with_weight(
            Sample(
                label, pool.columns, *(own if own is None else own[design.group_rows[k]] for own in by_row)
            )
        )
        for k, (label, pool) in enumerate(zip(design.labels, design.pools, strict=True))
    ]


def measure_of(
    name: str, values: np.ndarray, levels: Sequence[Any] | None, units: str = ""
) -> Measure | None:
    """None for what is neither a number nor a few categories."""
    if is_binary(values[:100]) and is_binary(values):
        return Measure(name, categories={"True" if values.dtype.kind == "b" else "1": 1})
    if levels is not None and len(levels) <= MOST_CATEGORIES:
        return Measure(name, categories={str(level): level for level in levels})
    if values.dtype.kind == "f":
        return Measure(name, units)
    distinct = pd.unique(values)
    if len(distinct) > MOST_CATEGORIES:
        return None
    return Measure(name, categories={str(value): value for value in sorted(distinct, key=str)})


def records_of(samples: Sequence[Sample], measures: Sequence[Measure | None]) -> Iterator[Record]:
    """One for each group and variable, or for each of the variable's categories."""
    for sample in samples:
        about = {"group": sample.label, **sample.sizes()}
        if not any(measures):
            yield about
        for k, measure in enumerate(measures):
            if measure is None:
                continue
            named = about | {"variable": measure.name}
            if not measure.categories:
                yield named | sample.moments(k)
            for label, value in measure.categories.items():
                events = sample.columns[k] == value if sample.trials is None else sample.columns[k]
                yield named | {"category": label} | sample.share(events)


def _summaries(records: Sequence[Record]) -> list[str]:
    """The cells of one variable or category, in all the groups."""
    if "share" in records[0]:
        least = min((own["share"] for own in records if own["share"]), default=1)
        decimals = max(1, -1 - math.floor(math.log10(least)))
        return [f"{own['count']:,} ({own['share']:.{decimals}%})" for own in records]
    # No finer than a thousandth of the SD, however large the sample.
    errors = [own["sd"] / min(own["n"], 10_000) ** 0.5 for own in records if own["sd"] > 0]
    rounded = Rounding.for_error(float(np.median(errors or 0)), max(abs(own["mean"]) for own in records))
    return [with_units(rounded(own["mean"]), rounded(own["sd"])) for own in records]


@dataclass(frozen=True)
class Description:
    """The records of `records_of`, with the words to print them in."""

    records: Sequence[Record]
    unit: str
    units: Mapping[str, str]
    subject: str = "The data"
    is_weighted: bool = False
    remark: str = ""
    heading: str = "Group"

    def _by_variable(self) -> dict[str, list[Record]]:
        found: dict[str, list[Record]] = {}
        for own in self.records:
            if "variable" in own:
                name = own["variable"] or "value"
                named = with_units(name, self.units.get(own["variable"]))
                found.setdefault(f"{name} = {own['category']}" if own.get("category") else named, []).append(
                    own
                )
        return found

    def _sizes(self, records: Sequence[Record]) -> list[PrintedColumn]:
        headings = {"n": capitalised(self.unit), OBSERVATIONS: "Observations", "trials": "Trials"}
        return [
            PrintedColumn(heading, [f"{own[name]:,}" for own in records])
            for name, heading in headings.items()
            if name in records[0]
        ]

    def printed(self) -> PrintedTable:
        """A row for each group or, if there is only one, for each variable."""
        groups = list({own["group"]: own for own in self.records}.values())
        if len(groups) > MOST_ROWS:
            kept = {own["group"] for own in groups[:MOST_ROWS]}
            remark = f"{self.remark} The first {MOST_ROWS} groups are shown.".strip()
            return replace(
                self, records=[own for own in self.records if own["group"] in kept], remark=remark
            ).printed()
        variables = self._by_variable()
        kinds = {name: "count (%)" if "share" in own[0] else "mean (SD)" for name, own in variables.items()}
        what = " or ".join(dict.fromkeys(kinds.values()))
        if len(groups) > 1 or not variables:
            columns = [
                PrintedColumn(self.heading, [own["group"] or "All" for own in groups], False),
                *self._sizes(groups),
            ]
            columns += [
                PrintedColumn(f"{name}, {kinds[name]}", _summaries(own)) for name, own in variables.items()
            ]
        else:
            firsts = [own[0] for own in variables.values()]
            columns = [PrintedColumn("Variable", list(variables), False), *self._sizes(firsts)]
            columns.append(PrintedColumn(capitalised(what), [_summaries([own])[0] for own in firsts]))
        weighted = " Means, SDs and percentages are weighted, and counts are not." * self.is_weighted
        caption = f"{self.subject}{' in each group' * (len(groups) > 1)}.{weighted} {self.remark}"
        return PrintedTable(caption.strip(), columns)


def clusters_told(design: Design, unit_is_named: bool) -> str:
    """Which column the clusters are, and that a group's count of them may overlap another's."""
    if not design.clustered:
        return ""
    name = getattr(design.unit_labels, "name", None)
    told = [f"A cluster is one value of {name}."] * bool(name and not unit_is_named)
    return " ".join([*told, "Means, SDs and counts are of the observations."])
