"""Where a command's result goes: standard output, and the files that were asked for."""

import contextlib
import sys
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

import bayesresample as br
from bayesresample.cli.reading import Options, take
from bayesresample.errors import InputError
from bayesresample.files import check_writable, identity
from bayesresample.report.document import report_format
from bayesresample.tables.write import as_json

NOT_CONVERGED = 3


def _check_distinct(sources: Iterable[str | None], paths: Iterable[str]) -> None:
    """No output may replace the input or another output, by whatever name or link."""
    taken = set[object]()
    for source in filter(None, sources):
        with contextlib.suppress(OSError):  # A missing input is reported when it is read.
            taken.add(identity(sys.stdin.fileno() if source == "-" else source))
    for path in paths:
        target = check_writable(path)
        # Two new names that differ only by case are one file on Windows and macOS.
        if (own := identity(target) if target.exists() else str(target).casefold()) in taken:
            raise InputError(f"{path} is named twice, and would be overwritten. Choose another name.")
        taken.add(own)


def _units_given(given: list[str]) -> str | dict[str, str]:
    if not any("=" in own for own in given):
        return " ".join(given)
    if not all("=" in own for own in given):
        raise InputError(
            '--measured-in takes COLUMN=UNITS for each column. Quote spaces, as in "wt=1000 lb".'
        )
    return dict(own.rsplit("=", 1) for own in given)


class Output:
    """Where a result goes. What cannot be written is refused before any long work."""

    def __init__(self, options: Options) -> None:
        self.json = options.pop("json", False)
        self.paths = take(options, "report", "figure", "table", "netcdf")
        _check_distinct(map(options.get, ("file", "predict")), self.paths.values())
        self.words = take(options, "unit", "measured_in")  # for `compare`
        if "measured_in" in self.words:
            self.words["measured_in"] = _units_given(self.words["measured_in"])
        self.plot = list(take(options, "plot").values())  # the figure's kind, if one was named
        if self.plot and "figure" not in self.paths:
            raise InputError("--plot chooses what --figure draws. Name a file with that too.")
        if "report" in self.paths:
            report_format(self.paths["report"])
        if self.paths.keys() & {"report", "figure"}:
            import matplotlib

            from bayesresample.display.style import figure_format

            matplotlib.use("agg")
            figure_format(self.paths.get("figure", "figure.png"))

    def write(self, result: Any, report: Callable[[], Any], read: pd.DataFrame) -> None:
        """Write the files. What was done to the table in reading it joins the notes."""
        notes = read.attrs.get("notes", [])
        if "report" in self.paths and (made := report()) is not result:
            made.notes[:0] = [note for note in notes if note not in made.notes]
        result.notes[:0] = [note for note in notes if note not in result.notes]
        if "report" in self.paths:
            made.save(self.paths["report"])
        if "figure" in self.paths:
            from bayesresample.display.style import save_figure

            save_figure(result.plot(*self.plot), self.paths["figure"])

    def finish(
        self,
        result: Any,
        table: pd.DataFrame,
        settings: Options,
        read: pd.DataFrame,
        report: Callable[[], Any] | None = None,
    ) -> int:
        settings = settings | {"seed": result.seed, "version": br.__version__}

        def alone() -> Any:
            from bayesresample.report.of_result import report_of

            return report_of(result, table, settings)

        self.write(result, report or alone, read)
        if self.json:
            print(as_json({"table": table, "notes": result.notes, "settings": settings}))
        else:
            print(result.describe(table.set_index("quantity").rename_axis(None)))
        return 0 if getattr(result, "converged", True) else NOT_CONVERGED
