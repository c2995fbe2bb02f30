"""What each command does. Each takes the options that were given, and returns the exit status."""

import inspect

import pandas as pd

import bayesresample as br
from bayesresample.cli.output import NOT_CONVERGED, Output
from bayesresample.cli.reading import Options, read_for, take
from bayesresample.cli.series import demo as demo
from bayesresample.cli.series import series as series
from bayesresample.errors import InputError


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.reset_index(names="quantity")


def _none(options: Options, name: str) -> None:
    if options.get(name) == "none":
        options[name] = None


def compare(options: Options) -> int:
    output, table = Output(options), read_for(options)
    _none(options, "model")
    if len(options.get("rope", ())) == 1:
        options["rope"] = options["rope"][0]
    allowed = (
        ("offset",) if "formula" not in options else ("statistic", "value", "group", "reference", "pair")
    )
    if stray := take(options, *allowed):
        raise InputError(
            f"--{next(iter(stray))} {'does not go with' if 'formula' in options else 'needs'} --formula."
        )
    report = br.compare(
        table, options.pop("formula", None) or options.pop("statistic", "mean"), **options, **output.words
    )
    output.write(report, lambda: report, table)
    print(report.to_json() if output.json else report)
    return 0 if report.converged else NOT_CONVERGED


def bootstrap(options: Options) -> int:
    output, table = Output(options), read_for(options)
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
    output, table = Output(options), read_for(options)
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
    from bayesresample.cli.regression import run  # It loads libraries that the other commands can do without.

    return run(options)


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
