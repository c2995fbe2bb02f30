"""A report, and its parts."""

import functools
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresample.core.result import Result
from bayesresample.errors import InputError
from bayesresample.files import PathLike, atomic_path
from bayesresample.tables.write import as_json, write_csv
from bayesresample.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMATS = (".html", ".htm", ".md", ".tex", ".csv", ".json")


def report_format(path: PathLike) -> str:
    if (suffix := Path(path).suffix.lower()) not in FORMATS:
        raise InputError(
            f"Cannot tell a report's format from {path}. End the name in .html, .md, .tex, .csv or .json."
        )
    return suffix


@functools.cache
def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "scipy", "numba", "arviz")}
    return {"bayesresample": __version__, "Python": platform.python_version(), **libraries}


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Report(Result):
    """What `compare` found, ready to hand in.

    Attributes
    ----------
    table
        A row for each quantity and method. ``estimates`` says what the row is about, and ``kind`` whether
        its interval is a confidence or a credible one. Credible rows have ``p_positive`` and, given a
        ``rope``, ``p_negligible``.
    tests
        Each test, with its null and p-value.
    finding, agreement, methods
        In words: the result, where the methods disagree and why, and a paragraph for a paper.
    """

    title: str
    finding: Sequence[str]
    table: pd.DataFrame
    methods: str
    settings: Mapping[str, Any]
    figures: Sequence[tuple[str, Callable[[], "Figure"]]]  # each with its caption
    tests: pd.DataFrame = field(default_factory=pd.DataFrame)
    agreement: Sequence[str] = ()
    diagnostics: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)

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
        return self.table.copy()

    def plot(self) -> "Figure":
        """The raw data beside the intervals."""
        return self.figures[0][1]()

    def to_json(self) -> str:
        parts = {
            name: getattr(self, name)
            for name in ("title", "finding", "table", "tests", "agreement", "diagnostics", "notes")
        }
        return as_json(
            parts | {"methods": self.methods_paragraph, "settings": {**self.settings, "versions": versions()}}
        )

    def save(self, path: PathLike) -> None:
        """Write the report, whole or not at all, in the format that the name's ending asks for.

        ``.html`` is one page that holds its figures. ``.md`` and ``.tex`` have the text and tables. ``.csv``
        has the rows of ``table`` and ``tests``, and ``.json`` everything but the figures.
        """
        from bayesresample.report import render

        if (suffix := report_format(path)) == ".csv":
            rows = pd.concat(
                [self.table, self.tests.assign(kind="test")] if len(self.tests) else [self.table]
            )
            write_csv(rows.assign(notes=" ".join(self.notes)) if self.notes else rows, path)
            return
        text = (
            self.to_json()
            if suffix == ".json"
            else {".md": render.markdown, ".tex": render.latex}.get(suffix, render.page)(self)
        )
        with atomic_path(path) as partial:
            partial.write_text(text, encoding="utf-8")

    def _headline(self) -> list[str]:
        return [self.title, *self.finding]

    def __repr__(self) -> str:
        from bayesresample.report import render

        return render.plain(self)

    def _repr_html_(self) -> str:
        from bayesresample.report import render

        return render.page(self, whole=False)
