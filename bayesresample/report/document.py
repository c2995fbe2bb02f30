"""A report, and its parts."""

import functools
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresample.core.checks import check_count
from bayesresample.core.result import Result
from bayesresample.errors import InputError
from bayesresample.files import PathLike, atomic_path
from bayesresample.report import latex, render
from bayesresample.report.exhibits import Part, Picture, Sections, Text, printed
from bayesresample.tables.write import as_json, write_csv
from bayesresample.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

APPENDIX = "Appendix"
_TEXTS = {".html": render.page, ".htm": render.page, ".md": render.markdown, ".tex": latex.document}
_FIGURES = (".svg", ".pdf", ".png")


def report_format(path: PathLike, or_figure: bool = False) -> str:
    if (suffix := Path(path).suffix.lower()) not in (*_TEXTS, ".csv", ".json", *_FIGURES * or_figure):
        figure = ", or for a figure in .svg, .pdf or .png" if or_figure else ". To get a PDF, print the page"
        raise InputError(
            f"Cannot tell a report's format from {path}. End the name in .html, .md, .tex, .csv or "
            f".json{figure}."
        )
    return suffix


@functools.cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "arviz")}
    return {"bayesresample": __version__, "Python": platform.python_version(), **libraries}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report(Result):
    """What `compare` found, ready to hand in. Its tables hold the numbers in full, and are empty if unused.

    Attributes
    ----------
    table
        A row for each quantity and method. ``estimates`` says what the row is about, and ``kind`` whether
        its interval is a confidence or a credible one. Credible rows have ``p_positive``, the probability of
        lying above the value of no effect, and, given a ``rope``, ``p_negligible``.
    tests
        Each test, with its null and p-value.
    description
        Each group's size ``n``, and a variable's ``mean`` and ``sd`` or a category's ``count`` and ``share``.
    groups
        Each group's own statistic and, among several, ``p_highest`` and ``p_lowest``.
    effects, parameters
        Like ``table``, for a regression's average effects and for a multilevel model's own parameters.
    finding, agreement, methods
        In words: the result, where the methods disagree and why, and a paragraph for a paper.
    figures
        Each figure's caption, and a function that draws it.
    """

    title: str
    finding: Sequence[str]
    table: pd.DataFrame
    methods: str
    settings: Mapping[str, Any]
    figures: Sequence[tuple[str, Callable[[], "Figure"]]]
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    description: pd.DataFrame = field(default_factory=pd.DataFrame)
    groups: pd.DataFrame = field(default_factory=pd.DataFrame)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    parameters: pd.DataFrame = field(default_factory=pd.DataFrame)
    agreement: Sequence[str] = ()
    diagnostics: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    sections: Sections | None = None  # the tables and figures as shown; by default, just as they come

    @property
    def seed(self) -> int | None:
        """What repeats the report. None for one on draws that were made elsewhere."""
        return self.settings["seed"]

    @property
    def converged(self) -> bool:
        """Whether every posterior in it did. One that did not is marked, and takes no part in the finding."""
        return "converged" not in self.table or bool(self.table["converged"].all())

    @property
    def methods_paragraph(self) -> str:
        """``methods``, with the seed and the versions."""
        (own, number), *others = versions().items()
        libraries = ", ".join(f"{name} {each}" for name, each in others)
        seed = "" if self.seed is None else f" The seed was {self.seed}."
        return f"{self.methods}{seed} The software was {own} {number} ({libraries})."

    def summary(self) -> pd.DataFrame:
        """A copy of ``table``."""
        return self.table.copy()

    def plot(self, figure: int = 1) -> "Figure":
        """Draw one of the report's figures.

        Parameters
        ----------
        figure
            Its number on the page. The first has the intervals and, for a statistic, the raw data.

        Returns
        -------
        Figure
        """
        return self.figures[check_count("figure", figure, most=len(self.figures)) - 1][1]()

    def to_json(self) -> str:
        """Everything but the figures."""
        names = ["title", "finding", "table", "tests", "description", "groups", "effects", "parameters"]
        parts = {name: getattr(self, name) for name in (*names, "agreement", "diagnostics", "notes")}
        settings = {**self.settings, "versions": versions()}
        return as_json(parts | {"methods": self.methods_paragraph, "settings": settings})

    def save(self, path: PathLike, *, figure: int = 1) -> None:
        """Write the report or a figure, whole or not at all, in the format that the name's ending asks for.

        Parameters
        ----------
        path
            ``.html`` is one page that holds its figures. ``.md`` and ``.tex`` have the text and tables.
            ``.csv`` has the rows of ``table``, ``effects`` and ``tests``, and ``.json`` everything but the
            figures. ``.svg``, ``.pdf`` and ``.png`` hold one figure.
        figure
            Which one, by its number on the page.
        """
        if (suffix := report_format(path, or_figure=True)) in _FIGURES:
            render.save_drawn(self.plot(figure), path)
        elif suffix == ".csv":
            tests = self.tests.assign(kind="test")
            rows = pd.concat([self.table, *(own for own in (self.effects, tests) if len(own))])
            write_csv(rows.assign(notes=" ".join(self.notes)) if self.notes else rows, path)
        else:
            text = self.to_json() if suffix == ".json" else _TEXTS[suffix](self._text())
            with atomic_path(path) as partial:
                partial.write_text(text, encoding="utf-8")

    def _text(self) -> Text:
        as_they_come: dict[str, Sequence[Part]] = {
            "Results": [*(Picture(*own) for own in self.figures), printed(self.table, f"{self.title}.")],
            "Tests": [printed(self.tests, "Tests.")] if len(self.tests) else [],
        }
        sections = dict(self.sections or as_they_come)
        pictures, appendix = (sections.pop(heading, ()) for heading in ("Diagnostics", APPENDIX))
        sections |= {
            "Do the methods agree?": self.agreement,
            "Notes": self.notes,
            "Methods": [self.methods_paragraph],
            "Diagnostics": [*self.diagnostics, *pictures],
            APPENDIX: appendix,
        }
        return Text(self.title, self.finding, {heading: own for heading, own in sections.items() if own})

    def _headline(self) -> list[str]:
        return [self.title, *self.finding]

    def __repr__(self) -> str:
        return render.plain(self._text())

    def _repr_html_(self) -> str:
        return render.page(self._text(), whole=False)
