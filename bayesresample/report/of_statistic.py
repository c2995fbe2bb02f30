"""The report on a statistic of one sample, or of groups against a reference."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.design import Design
from bayesresample.core.diagnostics import worst_figures
from bayesresample.display.text import number, percent
from bayesresample.errors import InputError
from bayesresample.models.samples import ModelDraws, NoModel, model_draws
from bayesresample.report import agreement, of_clusters, outside, rows, statistic_words, wording
from bayesresample.report.classical_tests import overall_test
from bayesresample.report.document import Report
from bayesresample.report.quantity import Quantity
from bayesresample.report.ranking import Ranking
from bayesresample.report.request import Request
from bayesresample.report.rows import BAYESIAN, CLASSICAL, MODEL, Answer, Row, Tested
from bayesresample.report.significance import PERMUTATION, run_tests, with_holm
from bayesresample.report.statistic_data import data_shown
from bayesresample.report.study import Study, Topic, assemble
from bayesresample.resampling.binding import bind
from bayesresample.resampling.bootstrap import classical_intervals
from bayesresample.resampling.bootstrap.bayesian import bayesian_bootstrap
from bayesresample.resampling.bootstrap.result import BootstrapResult
from bayesresample.resampling.bootstrap.run import bootstrap
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.values import fitted_to
from bayesresample.resampling.serial import serial_doubts
from bayesresample.resampling.shortcuts import shortcut_told
from bayesresample.resampling.statistics.base import ALL_GROUPS
from bayesresample.resampling.statistics.catalogue import Proportion

_WITHIN_STRATA = (
    "The permutation test, and any classical one, compares the groups within each stratum. The estimate and "
    "its intervals compare them as wholes, without adjusting for the strata. To adjust, put the strata in a "
    "formula."
)


@dataclass
class _Comparisons:
    """Runs each method on one sample, or on every group against the reference, and keeps what it says."""

    design: Design
    statistic: Any
    contrast: str
    request: Request
    checks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    models: list[ModelDraws] = field(default_factory=list)

    @cached_property
    def pairs(self) -> list[Design]:
        """The design of each comparison on its own."""
        others = range(1, self.design.n_groups)
        return [self.design.of_groups(0, other) for other in others] if len(others) > 1 else [self.design]

    @cached_property
    def estimators(self) -> list[Estimator]:
        """One for each comparison."""
        found = [bind(own, self.statistic, self.contrast) for own in self.pairs]
        if found[0].is_vector or found[0].statistic.n_groups == ALL_GROUPS or found[0].statistic.distance:
            raise InputError(
                "compare reports one number that can be higher or lower, such as a mean. Call it once for "
                "each."
            )
        return found

    @cached_property
    def whole(self) -> Estimator | None:
        """Of all the comparisons at once. None if the statistic takes two matched groups as its columns."""
        first = self.estimators[0]
        if len(self.pairs) == 1:
            return first
        if first.design.source is not None and not first.is_of_differences:
            return None
        return bind(self.design, self.statistic, self.contrast)

    @cached_property
    def units(self) -> dict[str, str]:
        return self.request.units_by_name(self.design.names)

    @cached_property
    def quantities(self) -> list[Quantity]:
        alone = len(self.pairs) == 1
        return [statistic_words.quantity_of(own, self.request, self.units, alone) for own in self.estimators]

    @property
    def _parts(self) -> list[tuple[Design, Sequence[Quantity]]]:
        """What is resampled in one run, with the quantities that it gives."""
        if self.whole:
            return [(self.design, self.quantities)]
        return [(own, [quantity]) for own, quantity in zip(self.pairs, self.quantities, strict=True)]

    @cached_property
    def resampled(self) -> list[BootstrapResult]:
        request = self.request
        options = {"n_resamples": request.n_resamples, **request.resampling, **request.blocks}
        return [bootstrap(own, self.statistic, contrast=self.contrast, **options) for own, _ in self._parts]

    @cached_property
    def level(self) -> float:
        """Of each interval, so that they hold together. Separate runs leave only Bonferroni's bound."""
        if self.whole:
            return self.resampled[0].pointwise_level(self.request.level)
        return 1 - (1 - self.request.level) / len(self.pairs)

    def classical_rows(self) -> list[Row | None]:
        def row(estimator: Estimator, quantity: Quantity) -> Row | None:
            if self.request.blocks or not (methods := classical_intervals.available(estimator, 0)):
                return None
            limit = classical_intervals.classical_limit(estimator, 0, methods[0])
            name = f"{CLASSICAL} ({classical_intervals.TITLES[methods[0]]})"
            return rows.formula_row(quantity, name, estimator.estimate[0], limit, self.level)

        return list(map(row, self.estimators, self.quantities))

    def bootstrap_rows(self) -> list[list[Row]]:
        by_part = []
        for (_, quantities), result in zip(self._parts, self.resampled, strict=True):
            by_part.append(found := rows.bootstrap_rows(quantities, result, self.level))
            errors, biases = np.ravel(result.se), np.ravel(result.bias)
            for quantity, se, bias, *own in zip(quantities, errors, biases, *found, strict=True):
                self.checks.append(
                    f"Bootstrap{f' of {quantity.label}' * (len(self.pairs) > 1)}: SE {number(se, None, 3)}, "
                    f"bias {number(bias, None, 2)}, {result.n_failed:,} failed resamples, limits good to "
                    f"about {number(max(row.mc_error for row in own), None, 1)}."
                )
            self.checks += shortcut_told(result.shortcut)
            self.notes += result.notes
            if (
                self.design.weights is not None
                and np.isfinite(effects := np.ravel(result.design_effect)).all()
            ):
                self.checks.append(
                    f"The design effect is {wording.joined([f'{own:.3g}' for own in effects])}."
                )
        return [[row for part in method for row in part] for method in zip(*by_part, strict=True)]

    def _weighted(self, design: Design, contrast: str | None) -> Any:
        options = {"draws": self.request.n_resamples + 1, **self.request.resampling}
        return bayesian_bootstrap(design, self.statistic, contrast=contrast, **options)

    def bayesian_rows(self) -> list[list[Row]]:
        if not self.estimators[0].statistic.takes_weights:
            self.notes.append(f"There is no {BAYESIAN}, because the statistic has no weights parameter.")
            return []
        found = []
        for design, quantities in self._parts:
            posterior = self._weighted(design, self.contrast)
            found += rows.credible_rows(quantities, posterior, BAYESIAN, self.level)
            self.notes += posterior.notes
        return [found]

    def _fitted(self, model: str) -> list[ModelDraws]:
        """Independent groups share one kind of model. Those that share units get one for each comparison."""
        request, is_share = self.request, isinstance(self.estimators[0].statistic, Proportion)
        if any(self.design.ordered) and not is_share and model == "auto" and not request.has_priors:
            raise NoModel("the values are ordered categories, and the models here are of measurements")
        estimators = [self.whole] if self.whole and not self.design.crossed else self.estimators
        return [model_draws(own, model, request.priors, request.seed, request.progress) for own in estimators]

    def model_rows(self, model: str) -> list[list[Row]]:
        try:
            self.models = self._fitted(model)
        except NoModel as reason:
            if model != "auto" or self.request.has_priors:
                raise InputError(
                    f"No model can be fitted here: {reason}. Leave out model= and priors=."
                ) from None
            self.notes.append(f"There is no {MODEL}, because {reason}.")
            return []
        parts = [part for drawn in self.models for part in drawn.parts]
        self.checks.append(
            f"Model posterior: {worst_figures(pd.concat([own.diagnostics for own in parts]))}."
        )
        self.notes += [note for part in parts for note in part.notes]
        self.notes += [of_clusters.PERHAPS_DROPPED] * of_clusters.is_uneven(self.design)
        columns = [(drawn, draws) for drawn in self.models for draws in np.moveaxis(drawn.values, -1, 0)]
        return [
            [
                rows.credible_row(own, MODEL, f"{MODEL} ({drawn.name})", draws, self.level, drawn.converged)
                for own, (drawn, draws) in zip(self.quantities, columns, strict=True)
            ]
        ]

    def tests(self) -> list[list[Tested]]:
        found: list[list[Tested]] = []
        for design, estimator, quantity in zip(self.pairs, self.estimators, self.quantities, strict=True):
            if quantity.null is None and (design.n_groups > 1 or len(design.columns) > 1):
                self.notes.append(
                    "It is not known which value means no effect. To test one, pass null_value=."
                )
            if quantity.null is None or self.request.blocks:
                found.append([])
                continue
            testing = run_tests(estimator, design, self.statistic, self.contrast, quantity.null, self.request)
            found.append(testing.tests)
            self.checks += [f"{quantity.label}. " * (len(self.pairs) > 1) + own for own in testing.checks]
            self.notes += testing.notes
        return with_holm(found) if len(found) > 1 else found

    def ranking(self) -> Ranking | None:
        """Of each group's own statistic, where it has one. The probabilities are for several groups."""
        first = self.estimators[0]
        if self.design.n_groups == 1 or not self.whole or first.statistic.n_groups != 1:
            return None
        each = bind(self.design, self.statistic, None)
        if each.group_labels != list(self.design.labels) or each.contrast is not None:
            return None
        words = statistic_words.own_words(each), statistic_words.own_units(each, self.units)
        ranking = Ranking(self.design.labels, each.estimate, *words, each.is_mean)
        if len(self.pairs) == 1 or self.request.blocks or not first.statistic.takes_weights:
            return ranking
        if len(self.models) == 1 and self.models[0].converged and self.models[0].of_groups is not None:
            return replace(ranking, draws=np.concatenate(self.models[0].of_groups), source=MODEL)
        return replace(ranking, draws=self._weighted(self.design, None).draws[0], source=BAYESIAN)


def _serial_notes(design: Design) -> list[str]:
    is_simple = design.is_plain and design.is_numeric and not design.paired and design.frequency is None
    if not is_simple or len(design.columns) > 2:
        return []
    residuals = [own[-1][1] for own in fitted_to(design, line=len(design.columns) == 2)]
    return serial_doubts(residuals, 'Pass scheme="stationary", or cluster=.')


def _adjustment(run: _Comparisons, is_tested: bool) -> str:
    if len(run.pairs) == 1:
        return ""
    how = "the max-T method on the bootstrap's replicates" if run.whole else "Bonferroni's rule"
    return (
        f"To allow for {len(run.pairs)} comparisons, each interval is at the level "
        f"{percent(round(run.level, 4))}, found by {how}, so that together they hold "
        f"{percent(run.request.level)}." + " P-values are adjusted by Holm's method." * is_tested
    )


def _methods(run: _Comparisons, answers: Sequence[Answer]) -> list[str]:
    design, request, count = run.design, run.request, f"{run.request.n_resamples:,}"
    unit, subject = request.unit_of(design), run.quantities[0].estimates
    if len(answers) > 1:
        subject = (
            f"{statistic_words.compared_words(run.estimators[0])}, for each group against {design.labels[0]},"
        )
    parts = ["group"] * (len(design.blocks) > 1) + ["stratum"] * (design.stratum is not None)
    drawn = f"{unit} in {wording.blocks_told(run.resampled[0])}" if request.blocks else unit
    drawn += f" within each {' and '.join(parts)}" * bool(parts)
    tests = [*dict.fromkeys(test.method.removesuffix(", exact") for own in answers for test in own.tests)]
    resampled = f" Those that resample have {count} resamples, unless they are exact."
    models = (
        f"The {MODEL} ({own.name}; priors: {own.priors}) has {wording.chains_told(own.parts[0])}."
        for own in run.models
    )
    return [
        f"We estimated the {subject} from {wording.sizes_told(design, unit)}.",
        *rows.intervals_told(answers, request.level, request.n_resamples, drawn, [*dict.fromkeys(models)]),
        f"Tests are two-sided: {wording.joined(tests)}.{resampled * (PERMUTATION in tests)}" if tests else "",
        _adjustment(run, bool(tests)),
    ]


def _reasons(run: _Comparisons) -> list[str]:
    design, estimators = run.design, [run.whole] if run.whole else run.estimators
    is_raw = design.frame is None and design.frequency is None
    columns = [column for own in estimators for pool in own.design.pools for column in pool.columns]
    samples = [column[:: 1 + len(column) // 20_000] for column in columns if is_raw]
    fewest, unit = min(pool.size for pool in design.layouts), run.request.unit_of(design)
    reasons = agreement.likely_reasons(
        samples, fewest, unit, own_priors=run.request.has_priors, ties_matter=not estimators[0].is_mean
    )
    return reasons + [of_clusters.UNEVEN] * (bool(run.models) and of_clusters.is_uneven(design))


def _answers(run: _Comparisons, model: str | None) -> list[Answer]:
    request = run.request
    outside.check_placed(request.outside, run.quantities)
    by_method: list[Sequence[Row | None]] = [run.classical_rows(), *run.bootstrap_rows()]
    if request.blocks:
        run.notes.append(wording.only_blocks(run.resampled[0]))
    else:
        by_method += run.bayesian_rows()
        by_method += run.model_rows(model) if model else []
    by_method += outside.outside_rows(request.outside, run.quantities, run.level)
    run.checks += outside.outside_checks(request.outside)
    gathered = zip(rows.gathered(run.quantities, by_method), run.tests(), strict=True)
    if not request.blocks:
        run.notes += [note for own in run.estimators for note in _serial_notes(own.design)]
    return [replace(answer, tests=tests) for answer, tests in gathered]


def report_on_statistic(
    design: Design, statistic: Any, contrast: str, model: str | None, request: Request
) -> Report:
    run = _Comparisons(design, statistic, contrast, request)
    answers, first = _answers(run, model), run.estimators[0]
    several, words = len(answers) > 1, statistic_words.compared_words(first)
    title = f"{words}, against {design.labels[0]}" if several else answers[0].quantity.estimates
    ranking, reasons = run.ranking(), _reasons(run)
    is_permuted = any(test.approach == PERMUTATION for test in answers[0].tests)
    if design.stratum is not None and len(design.pools) > 1 and not design.paired and is_permuted:
        is_felt = any(agreement.tests_differ(own, request.level) for own in answers)
        (reasons if is_felt else run.notes).append(_WITHIN_STRATA)
    description, view = data_shown(design, run.whole or first, run.units, request)
    joint = f"The {percent(request.level)} level holds for the {len(answers)} comparisons together."
    adjustment = f"{'max-T' if run.whole else 'Bonferroni'}, {len(answers)} comparisons" * several
    settings = {"statistic": first.statistic.name, "contrast": None if several else first.direction}
    is_omnibus = several and not request.blocks and request.null_value is None
    study = Study(
        title=title,
        level=request.level,
        main=Topic(title, "Comparison", answers, joint * several, adjustment),
        further_findings=ranking.finding() if ranking else [],
        descriptions=[description],
        data_view=view,
        groups=ranking,
        overall_test=overall_test(run.whole) if is_omnibus and run.whole else None,
        reasons=reasons,
        checks=run.checks,
        notes=[*design.notes, *run.notes],
        methods=_methods(run, answers),
        settings=request.settings | settings | {"unit": design.unit_name},
    )
    return assemble(study)
