"""The table and the picture of the data behind a statistic."""

from collections.abc import Mapping
from dataclasses import replace

from bayesresample.core.design import Design
from bayesresample.report import data_views
from bayesresample.report.description import (
    Description,
    Measure,
    Sample,
    clusters_told,
    measure_of,
    records_of,
    samples_of,
)
from bayesresample.report.figures import DataView
from bayesresample.report.request import Request
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.statistics.catalogue import Proportion


def _measured(
    design: Design, estimator: Estimator, units: Mapping[str, str]
) -> tuple[list[Sample], list[Measure | None]]:
    """The data as the user gave them or, for the share of one category, as that category against the rest."""
    if design.frame is not None:
        return samples_of(design), [None]
    if isinstance(statistic := estimator.statistic, Proportion) and statistic.of is not None:
        encoded = estimator.design.source or estimator.design
        return samples_of(encoded), [Measure(design.names[0], categories={str(statistic.of): 1})]
    levels = design.levels or [None] * len(design.columns)
    if statistic.compiled and not statistic.ordinal:  # which takes numbers for numbers
        levels = [None] * len(design.columns)
    columns = zip(design.names, design.columns, levels, strict=True)
    return samples_of(design), [measure_of(*own, units.get(own[0], "")) for own in columns]


def _differences(design: Design, samples: list[Sample], measure: Measure | None) -> list[Sample]:
    if not design.paired or measure is None or measure.categories or len(design.columns) > 1:
        return []
    first, *others = samples
    return [
        replace(own, label=f"{own.label} - {first.label}", columns=[own.columns[0] - first.columns[0]])
        for own in others
        if len(own.columns[0]) == len(first.columns[0])
    ]


def _heading(design: Design) -> str:
    """Labels such as 1 and 2 mean nothing without their column's name."""
    return "Group" if design.group_name == "group" else design.group_name


def _view(
    design: Design,
    estimator: Estimator,
    samples: list[Sample],
    measures: list[Measure | None],
    request: Request,
) -> DataView | None:
    statistic, known = estimator.statistic, [own for own in measures if own]
    if statistic.scores and statistic.ordinal:
        return data_views.roc_curves(samples_of(estimator.design))
    if len(known) < len(measures) or len(known) > 2:
        return None
    is_numeric = not any(own.categories for own in known)
    if len(known) == 2:
        return data_views.of_two_columns(samples, known) if is_numeric else None
    if request.blocks and is_numeric:
        return data_views.in_time(samples, known[0], request.unit_of(design))
    return data_views.of_groups(samples, known[0], _heading(design), design.paired)


def data_shown(
    design: Design, estimator: Estimator, units: Mapping[str, str], request: Request
) -> tuple[Description, DataView | None]:
    """``estimator`` is of all the design's groups."""
    samples, measures = _measured(design, estimator, units)
    description = Description(
        [*records_of([*samples, *_differences(design, samples, measures[0])], measures)],
        request.unit_of(design),
        units,
        is_weighted=design.weights is not None,
        remark=clusters_told(design, bool(request.unit)),
        heading=_heading(design),
    )
    return description, _view(design, estimator, samples, measures, request)
