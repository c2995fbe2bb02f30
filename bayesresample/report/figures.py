"""A report's forest plots, from its answers. Matplotlib loads only when one is drawn."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from bayesresample.display.text import percent
from bayesresample.report.exhibits import Picture, estimate_text
from bayesresample.report.rounding import Rounding
from bayesresample.report.rows import DEFAULT, GIVEN, MODEL, Answer, Row
from bayesresample.report.wording import capitalised

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayesresample.display.reports import DataPanel

_MOST_SHOWN = 60
_MOST_WITH_EVERY_METHOD = 6
_PAGE = 28  # the entries that fit one, where an axis takes the room of two


@dataclass(frozen=True)
class DataView:
    """The data as a panel: a function of `display.reports` by name, with its arguments."""

    caption: str
    function: str
    arguments: Mapping[str, Any]
    inches: float

    def panel(self) -> "DataPanel":
        from bayesresample.display import reports

        return reports.DataPanel(partial(getattr(reports, self.function), **self.arguments), self.inches)

    def figure(self) -> "Figure":
        from bayesresample.display import reports

        return reports.data_figure(self.panel())


def _key(row: Row, answer: Answer) -> str:
    """The method's name, as short as will tell it from the others."""
    is_alone = sum(other.approach == row.approach for other in answer.rows) == 1
    return capitalised(row.approach if is_alone and row.converged and row.approach != GIVEN else row.method)


@dataclass(frozen=True)
class _Forest:
    roundings: Mapping[str, Rounding]
    level: float
    by_method: bool  # one quantity, whose entries are its methods
    every_method: bool

    def _entries(self, answer: Answer) -> list[Any]:
        from bayesresample.display.reports import Bar, ForestEntry

        def numbers(row: Row) -> str:
            return estimate_text(self.roundings[answer.quantity.name], row.estimate, row.low, row.high)

        def bar(row: Row) -> Bar:
            is_by_kind = self.by_method or len(answer.rows) == 1
            key = f"{percent(self.level)} {row.kind} interval" if is_by_kind else _key(row, answer)
            return Bar(key, row.kind, row.estimate, row.low, row.high)

        if self.by_method:
            return [ForestEntry(_key(row, answer), numbers(row), [bar(row)]) for row in answer.rows]
        rows = [row for row in answer.rows if self.every_method or row in (answer.leading, answer.posterior)]
        return [ForestEntry(answer.quantity.label, numbers(answer.leading), [*map(bar, rows)])]

    def figure(self, answers: Sequence[Answer], data: DataView | None) -> "Figure":
        from bayesresample.display.reports import ForestPanel, forest_figure

        panels = []
        for axis, run in itertools.groupby(answers, lambda answer: answer.quantity.axis):
            quantity = (own := list(run))[0].quantity
            entries = [entry for answer in own for entry in self._entries(answer)]
            panels.append(ForestPanel(axis, entries, quantity.null, quantity.rope, quantity.is_ratio))
        is_plain = self.by_method or len(answers[0].rows) == 1
        heading = "Estimate (interval)" if is_plain else capitalised(answers[0].leading.approach)
        failed = {row.method: None for answer in answers for row in answer.rows if not row.converged}
        warning = capitalised("; ".join(failed)) or None
        bold = [*map(capitalised, (DEFAULT, MODEL))]
        return forest_figure(panels, heading, data.panel() if data else None, bold, warning)


def _pages(answers: Sequence[Answer], room: float) -> list[list[Answer]]:
    """``room`` is what the first one has left, in entries."""
    pages: list[list[Answer]] = [[]]
    for answer in answers:
        shares_axis = pages[-1] and pages[-1][-1].quantity.axis == answer.quantity.axis
        if (room := room - (1 if shares_axis else 3)) < 0 and pages[-1]:
            pages.append([])
            room = _PAGE - 3
        pages[-1].append(answer)
    return pages


def forests(
    answers: Sequence[Answer],
    roundings: Mapping[str, Rounding],
    level: float,
    caption: str,
    data: DataView | None = None,
) -> list[Picture]:
    """One figure, or more if it would not fit a page. The data go above the first, if there is room."""
    shown = answers[:_MOST_SHOWN]
    order = {axis: k for k, axis in enumerate(dict.fromkeys(answer.quantity.axis for answer in shown))}
    shown = sorted(shown, key=lambda answer: order[answer.quantity.axis])
    if len(shown) < len(answers):
        caption += f" The first {len(shown)} of {len(answers):,} are shown."
    by_method = len(answers) == 1 and len(answers[0].rows) > 1
    forest = _Forest(roundings, level, by_method, len(answers) <= _MOST_WITH_EVERY_METHOD)
    above = data if data and len(shown) + 4 * data.inches + 6 <= _PAGE else None
    first, *others = _pages(shown, _PAGE)
    both = f"Above: {above.caption} Below: {caption}" if above else capitalised(caption)
    return [
        Picture(both, partial(forest.figure, first, above)),
        *(Picture("The same, continued.", partial(forest.figure, page, None)) for page in others),
        *([Picture(capitalised(data.caption), data.figure)] if data and not above else []),
    ]
