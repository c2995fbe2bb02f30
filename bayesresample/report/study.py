"""The one path from what the methods found to a report. Each kind of report only fills in a `Study`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayesresample.display.text import percent
from bayesresample.report import agreement, finding
from bayesresample.report.description import Description
from bayesresample.report.document import APPENDIX, Report
from bayesresample.report.exhibits import (
    MOST_ROWS,
    Part,
    Picture,
    PrintedColumn,
    PrintedTable,
    estimate_text,
    printed,
    statistic_text,
)
from bayesresample.report.figures import DataView, forests
from bayesresample.report.ranking import Ranking
from bayesresample.report.rounding import Rounding, probability
from bayesresample.report.rows import Answer, Row, Tested, as_table, roundings_of, tests_table
from bayesresample.report.wording import capitalised, joined, p_told

ALL_GROUPS = "all groups"


@dataclass(frozen=True)
class Topic:
    """Answers that share a table and a forest plot."""

    name: str  # in the plural if they are several, such as "odds ratios"
    heading: str  # of the column that names them
    answers: Sequence[Answer]
    remark: str = ""  # on how to read them
    adjustment: str = ""  # by which the intervals hold together

    @property
    def is_joint(self) -> bool:
        return bool(self.adjustment)


@dataclass(kw_only=True)
class Study:
    title: str
    level: float
    main: Topic
    methods: Sequence[str]
    settings: Mapping[str, Any]
    finding: Sequence[str] | None = None  # in place of the usual one
    further_findings: Sequence[str] = ()
    descriptions: Sequence[Description] = ()
    data_view: DataView | None = None
    groups: Ranking | None = None
    effects: Topic | None = None
    parameters: Topic | None = None
    overall_test: Tested | None = None
    reasons: Sequence[str] = ()  # for which the methods might disagree
    checks: Sequence[str] = ()
    check_pictures: Sequence[Picture] = ()
    notes: list[str] = field(default_factory=list)


def _labels(topic: Topic) -> dict[str, str]:
    """With the units, where the caption cannot give them for all."""
    quantities = [answer.quantity for answer in topic.answers]
    differ = len({own.units for own in quantities}) > 1
    return {own.name: own.label + f", in {own.units}" * bool(differ and own.units) for own in quantities}


def _subject(topic: Topic) -> str:
    units = {answer.quantity.units for answer in topic.answers}
    return topic.name + (f", in {units.pop()}" if len(units) == 1 and all(units) else "")


def _chance_headings(topic: Topic) -> dict[str, str]:
    neutrals = {answer.quantity.neutral for answer in topic.answers} - {None}
    return {"p_positive": f"P(> {neutrals.pop():g})" if len(neutrals) == 1 else "P(higher)"}


def _in_full(topic: Topic, table: pd.DataFrame, roundings: Mapping[str, Rounding]) -> PrintedTable:
    """A row for each quantity and method."""
    first, alone = topic.answers[0], len(topic.answers) == 1
    headings = _chance_headings(topic) | {"quantity": topic.heading}
    is_one_method = table["method"].nunique() == 1 and not alone
    how = f"by the {first.rows[0].method}" if is_one_method else "by each method" if len(table) > 1 else ""
    if is_one_method:
        table = table.drop(columns=["method", "kind"])
        headings["low"] = f"{percent(table['level'].iloc[0])} {first.rows[0].kind} interval"
    caption = f"{', '.join(filter(None, (capitalised(_subject(topic)), how)))}. {topic.remark}".strip()
    whole = printed(table, caption, roundings, _labels(topic), headings)
    return PrintedTable(whole.caption, whole.columns[alone:])


def _in_brief(topic: Topic, roundings: Mapping[str, Rounding], level: float) -> PrintedTable:
    """A row for each quantity, with the default bootstrap beside the posterior."""
    answers, labels = topic.answers[:MOST_ROWS], _labels(topic)

    def estimates(rows: Sequence[Row | None]) -> list[str]:
        return [
            estimate_text(roundings[own.quantity.name], row.estimate, row.low, row.high) if row else ""
            for own, row in zip(answers, rows, strict=True)
        ]

    columns = [
        PrintedColumn(topic.heading, [labels[own.quantity.name] for own in answers], False),
        PrintedColumn(f"Estimate ({percent(level)} CI)", estimates([own.leading for own in answers])),
    ]
    sources = [f"Confidence intervals (CI) are the {answers[0].leading.approach}'s"]
    if tested := [own.tests[0] for own in answers if own.tests]:
        cells = [probability(own.tests[0].pvalue) if own.tests else "" for own in answers]
        columns.append(PrintedColumn("p-value", cells))
        sources.append(f"p-values the {tested[0].approach} test's")
    if any(posteriors := [own.posterior for own in answers]):
        columns.append(PrintedColumn(f"Posterior median ({percent(level)} CrI)", estimates(posteriors)))
        chances = _chance_headings(topic) | (
            {"p_negligible": "P(negligible)"} if answers[0].quantity.rope else {}
        )
        for name, heading in chances.items():
            cells = [probability(getattr(row, name)) if row else "" for row in posteriors]
            columns += [PrintedColumn(heading, cells)] * any(cells)
        used = joined([*dict.fromkeys(f"the {row.method}" for row in posteriors if row)])
        sources.append(f"credible intervals (CrI) those of {used}")
    caption = f"{capitalised(_subject(topic))}. {topic.remark} {joined(sources)}."
    return PrintedTable(" ".join(caption.split()), columns)


def _printed_tests(topic: Topic, tests: pd.DataFrame) -> PrintedTable:
    adjusted = " The p-values are adjusted by Holm's method." * ("unadjusted" in tests)
    table = tests.drop(columns=["quantity"] * (len(topic.answers) == 1))
    labels = {answer.quantity.name: answer.quantity.label for answer in topic.answers}
    headings = {"quantity": topic.heading, "method": "Test", "null": "Null hypothesis"}
    return printed(table, f"Two-sided tests.{adjusted}", labels=labels, headings=headings)


def _overall_told(test: Tested) -> str:
    statistic = statistic_text(test.statistic, test.distribution)
    return f"The {test.method} test that {test.null} gives {statistic}, {p_told(test.pvalue)}."


class _Layout:
    """Puts each topic's figures and tables in its section, and the long tables at the end."""

    def __init__(self, level: float) -> None:
        self.level = level
        self.sections: dict[str, list[Part]] = {}
        self.appendix: list[Part] = []

    def add(self, heading: str, *parts: Part) -> None:
        self.sections.setdefault(heading, []).extend(parts)

    def add_topic(
        self, heading: str, topic: Topic, data: DataView | None = None, drawn: bool = True
    ) -> pd.DataFrame:
        table, roundings = as_table(topic.answers, self.level), roundings_of(topic.answers)
        if drawn:
            intervals = f"{percent(self.level)} {'simultaneous ' * topic.is_joint}intervals"
            caption = f"the {topic.name}, with {intervals}."
            self.add(heading, *forests(finding.major(topic.answers), roundings, self.level, caption, data))
        full = _in_full(topic, table, roundings)
        if len(topic.answers) > 1 and len(table) > len(topic.answers):
            self.add(heading, _in_brief(topic, roundings, self.level))
            self.appendix.append(full)
        else:
            self.add(heading, full)
        return table


def assemble(study: Study) -> Report:
    main, layout = study.main, _Layout(study.level)
    layout.add("Data", *(own.printed() for own in study.descriptions))
    table = layout.add_topic("Results", main, study.data_view)
    frames = {"description": pd.DataFrame([record for own in study.descriptions for record in own.records])}
    if study.groups:
        frames["groups"] = study.groups.table
    if study.groups and study.groups.is_news:
        layout.add("Results", study.groups.printed(roundings_of(main.answers)[main.answers[0].quantity.name]))
    if study.effects:
        frames["effects"] = layout.add_topic("Average effects", study.effects)
    if study.parameters:
        frames["parameters"] = layout.add_topic("The multilevel model", study.parameters, drawn=False)
    tested = [(answer.quantity.name, test) for answer in main.answers for test in answer.tests]
    if tested and len(main.answers) == 1:
        layout.add("Tests", _printed_tests(main, tests_table(tested)))
    elif tested:
        layout.appendix.append(_printed_tests(main, tests_table(tested)))
    if study.overall_test:
        tested.append((ALL_GROUPS, study.overall_test))
        layout.add("Results", _overall_told(study.overall_test))
    layout.add("Diagnostics", *study.check_pictures)
    opening = (
        finding.finding(main.answers, study.level, main.is_joint) if study.finding is None else study.finding
    )
    if study.effects and study.finding is None and len(study.effects.answers) == 1:
        (effect,) = study.effects.answers
        opening = [*opening, finding.estimate_told(effect, effect.rounding, study.level)]
    return Report(
        title=capitalised(study.title),
        finding=[*opening, *study.further_findings],
        table=table.assign(adjustment=main.adjustment) if main.is_joint else table,
        tests=tests_table(tested),
        agreement=agreement.agreement(finding.major(main.answers), study.level, study.reasons),
        diagnostics=study.checks,
        notes=list(dict.fromkeys(study.notes)),
        methods=" ".join(filter(None, study.methods)),
        settings=study.settings,
        figures=[part for parts in layout.sections.values() for part in parts if isinstance(part, Picture)],
        sections=layout.sections | {APPENDIX: layout.appendix},
        **frames,
    )
