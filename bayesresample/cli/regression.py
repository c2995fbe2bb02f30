"""The ``regression`` command."""

from functools import partial
from typing import Any

import pandas as pd

import bayesresample as br
from bayesresample.cli.output import Output
from bayesresample.cli.reading import Options, read_for, take
from bayesresample.errors import InputError
from bayesresample.models.formulas import Formula, parse
from bayesresample.report.of_clusters import outermost
from bayesresample.tables.write import write_csv

_QUESTIONS = ("means", "effects", "predict", "group_effects", "loo", "by", "scale")


def _check_asked(asked: Options, options: Options, formula: Formula, output: Output) -> None:
    """What the fit could not answer is refused before it is made."""
    method = options.get("method", "posterior" if formula.right.groups else "case")
    is_multilevel = method == "posterior" and bool(formula.right.groups or "cluster" in options)
    for name in asked.keys() & {"group_effects", "loo"} if not is_multilevel else ():
        raise InputError(f"--{name.replace('_', '-')} is for a formula with group terms, such as (1 | site).")
    if "netcdf" in output.paths and method not in ("posterior", "bayesian_bootstrap"):
        raise InputError(
            "--netcdf saves a posterior. Pass --method posterior, or write the table with --table."
        )
    if ("by" in asked and not asked.keys() & {"means", "effects"}) or (
        "scale" in asked and "effects" not in asked
    ):
        raise InputError("--by goes with --means or --effects, and --scale with --effects.")


def _new_rows(path: str, table: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Read as the data were, so that a label such as 007 stays the same label."""
    labels = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
    present = br.read_table(path, **options).columns
    return br.read_table(path, labels=[name for name in labels if name in present], **options)


def _answer(fit: Any, asked: Options, level: Options) -> tuple[Any, pd.DataFrame]:
    """The result that heads the output, and the table."""
    if "means" in asked or "effects" in asked:
        question = "means" if "means" in asked else "effects"
        found = getattr(fit, question)(asked[question], **take(asked, "by", "scale"))
        return found, found.summary(**level)
    if "predict" in asked:
        return fit, fit.predict(asked["predict"], **level).set_axis(range(1, len(asked["predict"]) + 1))
    if "group_effects" in asked:
        table = fit.group_effects(asked["group_effects"], **level)
        return fit, table.set_axis(
            [":".join(map(str, own)) if isinstance(own, tuple) else own for own in table.index]
        )
    if "loo" in asked:
        return fit, fit.loo(asked["loo"]).to_frame().T.infer_objects()
    return fit, fit.summary(**level)


def _report(fit: Any, formula: Formula, table: pd.DataFrame, options: Options) -> Any:
    """It sets the methods side by side, unless one was named or no clusters can be resampled."""
    is_crossed = formula.right.groups and "cluster" not in options and not outermost(formula, table)
    if is_crossed or options.keys() & {"rebalance", "method", "engine"}:
        return br.compare(fit, **take(options, "level", "unit", "measured_in"))
    shared = {name: given for name, given in options.items() if name not in ("draws", "warmup", "chains")}
    shared = {"family": "gaussian"} | shared | {"rng": fit.seed}
    return br.compare(table, formula.text, **shared)


def run(options: Options) -> int:
    output, asked = Output(options), take(options, *_QUESTIONS)
    spelling: Options = {
        name: options[name] for name in ("encoding", "decimal", "dayfirst", "keep_case") if name in options
    }
    # A column that only --by names must be read too.
    table = read_for(options, also=asked.get("by", ()))
    formula, level = parse(options.pop("formula"), table), take(options, "level")
    _check_asked(asked, options, formula, output)
    if "predict" in asked:
        asked["predict"] = _new_rows(asked["predict"], table, spelling)
    fit = br.regression(formula, table, **options)
    report = None if asked else partial(_report, fit, formula, table, options | level | output.words)
    result, shown = _answer(fit, asked, level)
    shown = shown.rename_axis(None).reset_index(names="quantity")
    if "table" in output.paths:
        write_csv(shown, output.paths["table"])
    if "netcdf" in output.paths:
        fit.save(output.paths["netcdf"])
    return output.finish(
        result, shown, options | {"formula": formula.text, "family": fit.family}, table, report
    )
