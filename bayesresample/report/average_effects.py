"""What each predictor does to a probability or a count, in the outcome's own units."""

from collections.abc import Sequence
from typing import Any

from bayesresample.core.posterior import Posterior
from bayesresample.errors import InputError
from bayesresample.report import rows
from bayesresample.report.quantity import Quantity
from bayesresample.report.rows import Answer, Row
from bayesresample.report.study import Topic
from bayesresample.report.terms import ModelWords
from bayesresample.report.wording import capitalised, joined, with_units

# Each effect predicts every row again for every resample.
_MOST_EFFECTS = 20


def _quantities(words: ModelWords, name: Any, change: str) -> list[Quantity]:
    levels = words.predictors[name]
    labels = [words.level_label(name, own) for own in levels[1:]] if levels else [str(name)]
    per = "" if levels else f" per unit of {with_units(str(name), words.units.get(str(name)))}"
    return [
        Quantity(
            name=label,
            label=label if levels else with_units(label, words.units.get(label)),
            estimates=f"average {change}{per or f' for {label}'}",
            axis=capitalised(change + per),
            neutral=0.0,
        )
        for label in labels
    ]


def _rows(quantities: Sequence[Quantity], effects: Any, approach: str, title: str, level: float) -> list[Row]:
    if isinstance(effects, Posterior):
        return rows.credible_rows(quantities, effects, approach, level, title)
    return rows.result_rows(quantities, effects, approach, effects.interval(level=level))


def average_effects(
    words: ModelWords, fits: Sequence[tuple[str, str, Any]], fixed_rows: bool
) -> tuple[Topic | None, list[str]]:
    """The topic and its notes, from each fit with its approach and title. A linear model needs none."""
    family, level = words.model.family, words.request.level
    if family.is_linear:
        return None, []
    change = f"change in the {'probability' if family.has_trials else 'mean'} of {words.outcome}"
    answers: list[Answer] = []
    left_out, notes = [], []
    for name in words.predictors:
        quantities = _quantities(words, name, change)
        if len(answers) + len(quantities) > _MOST_EFFECTS:
            left_out.append(str(name))
            continue
        try:
            found = [
                (fit.effects(name, fixed_rows=fixed_rows), approach, title) for approach, title, fit in fits
            ]
        except InputError as reason:
            notes.append(f"There is no average effect of {name}. {reason}")
            continue
        answers += rows.gathered(quantities, [_rows(quantities, *own, level) for own in found])
    if left_out:
        notes.append(
            f"A report has up to {_MOST_EFFECTS} average effects. For those of {joined(left_out)}, call a "
            "regression's effects()."
        )
    remark = "Each is averaged over the observations, with the other predictors as they are."
    remark += " A number's effect is a slope, for one unit." * (None in words.predictors.values())
    name = f"average {change}".replace("change", "changes" if answers[1:] else "change", 1)
    return Topic(name, "Predictor", answers, remark) if answers else None, notes
