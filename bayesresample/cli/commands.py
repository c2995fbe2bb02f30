"""What each command does. Each takes the options that were given, and returns the exit status."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import bayesresample as br
from bayesresample.cli.reading import Options, read_for, take
from bayesresample.errors import InputError
from bayesresample.files import check_writable
from bayesresample.report.document import report_format
from bayesresample.tables.write import as_json, write_csv

NOT_CONVERGED = 3


class _Output:
    """Where a result goes. What cannot be written is refused before any long work."""

    def __init__(self, options: Options) -> None:
        self.json = options.pop("json", False)
        self.paths = take(options, "report", "figure", "table", "netcdf")
        taken = [Path(options["file"]).resolve()] if "file" in options else []
        for path in self.paths.values():
            if (target := check_writable(path)) in taken:
                raise InputError(f"{path} is named twice, and would be overwritten. Choose another name.")
            taken.append(target)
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
            made.notes[:0] = notes
        result.notes[:0] = notes
        if "report" in self.paths:
            made.save(self.paths["report"])
        if "figure" in self.paths:
            from bayesresample.display.style import save_figure

            save_figure(result.plot(), self.paths["figure"])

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
            from bayesresample.report.of_results import report_of

            return report_of(result, table, settings)

        self.write(result, report or alone, read)
        if self.json:
            print(as_json({"table": table, "notes": result.notes, "settings": settings}))
        else:
            print(result.describe(table.set_index("quantity").rename_axis(None)))
        return 0 if getattr(result, "converged", True) else NOT_CONVERGED


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(names="quantity")


def _none(options: Options, name: str) -> None:
    if options.get(name) == "none":
        options[name] = None


def compare(options: Options) -> int:
    output, table = _Output(options), read_for(options)
    _none(options, "model")
    if len(options.get("rope", ())) == 1:
        options["rope"] = options["rope"][0]
    allowed = (
        ("weights", "offset")
        if "formula" not in options
        else ("statistic", "value", "group", "reference", "pair")
    )
    if stray := take(options, *allowed):
        raise InputError(
            f"--{next(iter(stray))} {'does not go with' if 'formula' in options else 'needs'} --formula."
        )
    report = br.compare(table, options.pop("formula", None) or options.pop("statistic", "mean"), **options)
    output.write(report, lambda: report, table)
    print(report.to_json() if output.json else report)
    return 0


def bootstrap(options: Options) -> int:
    output, table = _Output(options), read_for(options)
    _none(options, "contrast")
    asked = take(options, "method", "level", "alternative")
    result = br.bootstrap(
        table,
        options.setdefault("statistic", "mean"),
        **{k: v for k, v in options.items() if k != "statistic"},
    )
    settings = options | {"contrast": result.contrast, "n_resamples": result.n_resamples}
    return output.finish(result, _labelled(result.summary(**asked)), settings, table)


def _asks_for_table(table: pd.DataFrame, options: Options) -> bool:
    """Whether categories are to be tested, with no option that a test of a table lacks."""
    columns = [options.get(role) for role in ("value", "group")]
    named = all(isinstance(name, str) and name in table for name in columns)
    taken = inspect.signature(br.contingency_test).parameters.keys() - {"statistic"}
    return named and table[columns[0]].dtype == "str" and options.keys() <= taken


def test(options: Options) -> int:
    output, table = _Output(options), read_for(options)
    if "null" in options and (stray := take(options, "scheme", "exact")):
        raise InputError(f"--{next(iter(stray))} is for a permutation test. Leave out --null.")
    if _asks_for_table(table, options):
        result = br.contingency_test(table, **options)
    else:
        result = (br.bootstrap_test if "null" in options else br.permutation_test)(table, **options)
    summary = (
        _labelled(result.summary()).assign(null=result.null) if output.json else _labelled(result.summary())
    )
    return output.finish(result, summary, options | {"contrast": result.contrast}, table)


def regression(options: Options) -> int:
    output, table = _Output(options), read_for(options)
    formula = options.pop("formula")
    level = take(options, "level")
    result = br.regression(formula, table, **options)
    # The report sets the methods side by side, which it can do for a plain fit.
    shared: Options = {"family": "gaussian"} | {
        name: given
        for name, given in options.items()
        if name not in ("method", "draws", "warmup", "chains", "rng")
    }
    report = (
        None
        if "rebalance" in options or "method" in options
        else lambda: br.compare(table, formula, **shared, **level, rng=result.seed)
    )
    settings = options | {"formula": formula, "family": result.family}
    return output.finish(result, _labelled(result.summary(**level)), settings, table, report)


def series(options: Options) -> int:
    output = _Output(options)
    table = read_for(options, "time") if "file" in options else br.datasets.two_group_article()
    asked, resampling = take(options, "level", "rope"), take(options, "n_resamples")
    if options.pop("independent", False):
        options["subject"] = None
    if "time_step" in options and pd.notna(step := pd.to_numeric(options["time_step"], errors="coerce")):
        options["time_step"] = float(step)
    fit = br.two_group_series(table, **options)
    summary = fit.summary(**asked).reset_index()
    if "table" in output.paths:
        write_csv(summary, output.paths["table"])
    if "netcdf" in output.paths:
        fit.save(output.paths["netcdf"])
    output.write(fit, lambda: br.compare(fit, **asked, **resampling), table)
    if output.json:
        settings = {
            name: getattr(fit, name) for name in ("engine", "seed", "contrast", "priors", "converged")
        }
        tables = {
            "table": summary,
            "windows": fit.windows(**asked),
            "pointwise_windows": fit.windows(False, **asked),
        }
        about = {"diagnostics": fit.diagnostics.reset_index(), "notes": fit.notes}
        print(
            as_json(
                tables | about | {"settings": settings | dict(fit.settings) | {"version": br.__version__}}
            )
        )
    else:
        print(fit.finding(**asked))
    return 0 if fit.converged else NOT_CONVERGED


def demo(options: Options) -> int:
    if not options.get("json"):
        print("Simulated data: group 2 is truly higher by 0.5 from time 8 to 12, and equal elsewhere.\n")
    return series(options)


def install_stan(options: Options) -> int:
    from bayesresample.cmdstan.build import executable, stan_dir
    from bayesresample.core.parallel import on_threads, resolve_workers

    toolchain = br.install_stan(progress=True)
    list(
        on_threads(
            lambda program: executable(program, progress=True),
            sorted(stan_dir().glob("*.stan")),
            resolve_workers(None),
        )
    )
    print(f"Ready: {toolchain}")
    return 0
