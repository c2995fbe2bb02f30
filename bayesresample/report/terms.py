"""A regression's terms and data in a reader's words: ratios, levels against their reference, and units."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.design import is_binary
from bayesresample.models.model import Model
from bayesresample.report import data_views
from bayesresample.report.description import (
    MOST_CATEGORIES,
    Description,
    Measure,
    Sample,
    clusters_told,
    measure_of,
    records_of,
    with_weight,
)
from bayesresample.report.figures import DataView
from bayesresample.report.quantity import Quantity, as_rope
from bayesresample.report.request import Request
from bayesresample.report.wording import capitalised, joined, with_units

INTERCEPT = "Intercept"
_MOST_DESCRIBED = 30
_CALL = re.compile(r"\w\w\(")
_LEVEL = re.compile(r"(?P<variable>.*)\[T\.(?P<level>.*)\]")


def _shown(value: Any) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class ModelWords:
    """What a report says of a model, whichever methods fitted it."""

    model: Model
    request: Request

    @cached_property
    def predictors(self) -> dict[Any, list[Any] | None]:
        """The columns that the terms use, each with its levels from the reference on, or None if a number."""
        encoding, table = self.model.matrices.encoding, self.model.rows.table

        def levels(name: Any) -> list[Any] | None:
            column = table[name]
            if column.dtype.kind == "f" and column.iloc[:2000].nunique() > 500:
                return None
            is_flag = column.dtype.kind in "iuf" and is_binary(column.to_numpy(float))
            return encoding.categories(name, table) or ([0, 1] if is_flag else None)

        return {name: levels(name) for names in encoding.sources.values() for name in names}

    @cached_property
    def units(self) -> dict[str, str]:
        """A column's units are not those of its logarithm, or of another function of it."""
        formula, name = self.model.formula, self.model.outcome_name
        outcomes = formula.outcome_columns if _CALL.search(name) else [name]
        return self.request.units_by_name(outcomes, [name, *formula.columns])

    @property
    def outcome(self) -> str:
        """For two categories, which one is the event."""
        matrices = self.model.matrices
        if not matrices.is_categorical:
            return self.model.outcome_name
        return f"{self.model.formula.outcome[0].name} = {matrices.outcome_levels[1]}"

    @property
    def kind(self) -> str:
        """What a term's estimate is."""
        family = self.model.family
        return "coefficient" if family.is_linear else "odds ratio" if family.has_trials else "rate ratio"

    @property
    def subject(self) -> str:
        """What all the terms' estimates are."""
        return f"{self.kind}s" if len(self.model.terms) > 1 else self.quantities[0].estimates

    def _is_interaction(self, term: str) -> bool:
        return len(self.model.matrices.encoding.sources[term]) > 1 and ":" in term

    @property
    def cautions(self) -> list[str]:
        """Without which the finding would mislead."""
        caution = (
            "A term that is also in an interaction holds where its partners are 0, or at their reference."
        )
        return [caution] * any(map(self._is_interaction, self.model.terms))

    @property
    def remark(self) -> str:
        """On how to read the estimates."""
        told = [f"A number's {self.kind} is for a rise of one unit."] * (None in self.predictors.values())
        baselines = [self._label(term) for term in self.model.terms if self._is_baseline(term)]
        if baselines and self.predictors and not self.model.family.is_linear:
            what = self.kind.removesuffix(" ratio")
            told.append(
                f"For {joined(baselines, 4)} it is no ratio, but the {what} where all other terms are 0."
            )
        return " ".join(told + self.cautions)

    def level_label(self, name: Any, level: Any) -> str:
        levels = self.predictors[name] or [None]
        reference, is_flag = levels[0], levels == [0, 1]
        return str(name) if is_flag else f"{name} ({_shown(level)} vs {_shown(reference)})"

    def _label(self, term: str) -> str:
        """A level is set against its reference only if that alone has no term."""
        names, terms = self.model.matrices.encoding.sources[term], self.model.terms
        if len(names) == 1 and (levels := self.predictors[names[0]]) and (parts := _LEVEL.fullmatch(term)):
            lacking = [own for own in levels if f"{parts['variable']}[T.{_shown(own)}]" not in terms]
            if lacking == levels[:1]:
                return self.level_label(names[0], parts["level"])
        return term.replace("[T.", "[")

    def _coefficient(self, term: str) -> Quantity:
        names, label = self.model.matrices.encoding.sources[term], self._label(term)
        own, axis = self.units.get(self.outcome, ""), "Coefficient"
        if any(self.predictors[name] is None for name in names) or not names:
            per = self.units.get(term) or f"unit of {label}"
            own, axis = f"{own} per {per}" if own and names else own, f"Coefficient of {label}"
        estimates = "intercept" if term == INTERCEPT else f"coefficient of {label}"
        return Quantity(name=term, label=label, estimates=estimates, axis=with_units(axis, own), units=own)

    def _is_baseline(self, term: str) -> bool:
        """Whether a term is a level of the outcome and no comparison, as all a factor's are in y ~ 0 + g."""
        names = self.model.matrices.encoding.sources[term]
        is_level = all(self.predictors[name] for name in names) and term.endswith("]") and "[T." not in term
        return term == INTERCEPT or (is_level and INTERCEPT not in self.model.terms)

    def _ratio(self, term: str) -> Quantity:
        label = with_units(self._label(term), self.units.get(term))
        is_number = term in self.predictors and self.predictors[term] is None
        estimates = f"{self.kind} {'per unit of' if is_number else 'for'} {label}"
        axis = f"{self.kind} of {self.outcome}"
        if self._is_baseline(term):
            axis = axis.replace(" ratio", "", 1)
            estimates = (
                f"{axis} for {label}" if term != INTERCEPT else "baseline " * bool(self.predictors) + axis
            )
        elif self._is_interaction(term):
            estimates = f"interaction {estimates}"
        about: dict[str, Any] = {"is_ratio": True, "is_logged": True}
        return Quantity(name=term, label=label, estimates=estimates, axis=capitalised(axis), **about)

    @cached_property
    def quantities(self) -> list[Quantity]:
        """One for each term."""
        is_ratio, terms = not self.model.family.is_linear, self.model.terms
        neutral = float(is_ratio) if self.request.null_value is None else self.request.null_value
        about: dict[str, Any] = {"neutral": neutral, "rope": as_rope(self.request.rope, neutral, is_ratio)}
        made = self._ratio if is_ratio else self._coefficient
        return [replace(made(term), **about, is_minor=term == INTERCEPT and len(terms) > 1) for term in terms]

    def with_scales(self, labels: Sequence[str]) -> list[Quantity]:
        """For a posterior's labels: the terms, then SDs and correlations, which are held against nothing."""
        units = self.units.get(self.outcome, "") * self.model.family.is_linear
        scales = [
            (own, units * own.startswith(("sigma", "sd(Intercept ")))
            for own in labels[len(self.model.terms) :]
        ]
        return self.quantities + [
            Quantity(
                name=name,
                label=name,
                estimates=f"estimate of {name}",
                axis=with_units(name, own),
                units=own,
                is_minor=True,
            )
            for name, own in scales
        ]

    @cached_property
    def _outcomes(self) -> Sample:
        """Where a binomial's outcomes are shares, its weights are their trials."""
        model, design = self.model, self.model.design
        weights, trials = model.rows.weights if "weights" in model.rows.extras else None, None
        if model.matrices.outcome.shape[1] == 2 and not model.matrices.is_categorical:
            trials = model.matrices.outcome.sum(axis=1)
        elif model.family.has_trials and (model.glm.y % 1).any():
            weights, trials = None, weights
        return Sample(
            "", [model.glm.y], design.frequency, weights, design.unit if design.clustered else None, trials
        )

    @property
    def _outcome_measure(self) -> Measure:
        matrices, name = self.model.matrices, self.model.outcome_name
        if matrices.is_categorical:
            return Measure(
                self.model.formula.outcome[0].name, categories={str(matrices.outcome_levels[1]): 1}
            )
        if self.model.family.has_trials:
            return Measure(name, categories={"1" if self._outcomes.trials is None else "": 1})
        return Measure(name, self.units.get(name, ""))

    def _levels(self) -> Iterator[Sample]:
        """The outcomes at each level of each predictor that has a few."""
        for name, levels in [*self.predictors.items()][:_MOST_DESCRIBED]:
            for level in levels if levels and len(levels) <= 3 * MOST_CATEGORIES else ():
                chosen = (self.model.rows.table[name] == level).to_numpy(bool)
                yield with_weight(self._outcomes.taking(chosen, f"{name} = {_shown(level)}"))

    def descriptions(self) -> list[Description]:
        """The outcome in each group that the predictors make, and then the predictors that are numbers."""
        design, table, outcomes = self.model.design, self.model.rows.table, self._outcomes
        groups = [own for own in self._levels() if len(own.columns[0])]
        everything = replace(with_weight(outcomes), label="All" * bool(groups))
        of_outcome = [*records_of([everything, *groups], [self._outcome_measure])]
        names = [name for name, levels in self.predictors.items() if levels is None][:_MOST_DESCRIBED]
        names = [name for name in names if pd.api.types.is_numeric_dtype(table[name])]
        columns = [table[name].to_numpy(float) for name in names]
        measures = [measure_of(str(name), own, None) for name, own in zip(names, columns, strict=True)]
        numbers = [with_weight(replace(outcomes, columns=columns, trials=None))] if names else []
        of_numbers = [*records_of(numbers, measures)]
        first = Description(
            of_outcome,
            self.request.unit_of(design),
            self.units,
            is_weighted=outcomes.weights is not None,
            remark=clusters_told(design, bool(self.request.unit)),
        )
        if not groups and outcomes.trials is None:
            return [replace(first, records=of_outcome + of_numbers)]
        second = replace(first, records=of_numbers, subject="The predictors that are numbers", remark="")
        return [replace(first, subject="The outcome"), *[second] * bool(names)]

    def fit_view(self) -> DataView | None:
        """None for outcomes of 0 and 1, which lie on two lines whatever the fit."""
        glm = self.model.glm
        if not glm.has_estimate or is_binary(glm.y) or not np.ptp(glm.mean) > 1e-9 * np.abs(glm.mean).max():
            return None
        name, units = self.outcome + ", as a share" * glm.family.has_trials, self.units.get(self.outcome, "")
        points = replace(self._outcomes, columns=[glm.mean, glm.y])
        view = data_views.of_two_columns(
            [points], [Measure(f"Fitted {name}", units), Measure(name, units)], True
        )
        return replace(view, caption=f"{view.caption.removesuffix('.')}, against their fitted values.")
