"""The report on one bootstrap or jackknife of a regression, with no other method beside it."""

from typing import Any

from bayesresample.display.text import percent
from bayesresample.report import rows
from bayesresample.report.average_effects import average_effects
from bayesresample.report.document import Report
from bayesresample.report.request import Request
from bayesresample.report.study import Study, Topic, assemble
from bayesresample.report.terms import ModelWords
from bayesresample.resampling.jackknife.result import JackknifeResult


def report_on_fit(fit: Any, request: Request) -> Report:
    words, interval = ModelWords(fit.model, request), fit.interval(level=request.level)
    approach = "jackknife" if isinstance(fit, JackknifeResult) else "bootstrap"
    answers = rows.gathered(words.quantities, [rows.result_rows(words.quantities, fit, approach, interval)])
    effects, notes = average_effects(words, [(approach, "", fit)], fixed_rows=False)
    used = ", ".join(dict.fromkeys(answer.leading.method for answer in answers))
    study = Study(
        title=fit.model.title,
        level=request.level,
        main=Topic(words.subject, "Term", answers, words.remark),
        further_findings=words.cautions,
        effects=effects,
        descriptions=words.descriptions(),
        data_view=words.fit_view(),
        notes=[*fit.notes, *notes],
        methods=[
            *(f"{line.removesuffix('.')}." for line in fit.headline),
            f"{percent(request.level)} confidence intervals come from the {used}, and are not adjusted for "
            "their number.",
        ],
        settings={
            "level": request.level,
            "seed": fit.seed,
            "formula": fit.model.formula.text,
            "family": fit.family,
        },
    )
    return assemble(study)
