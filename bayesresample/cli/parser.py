"""The commands and their options. An option has the name of the function's parameter."""

import argparse
from typing import Any

from bayesresample.cli.file_options import add_reading
from bayesresample.cli.series_options import add_series_commands
from bayesresample.cli.shared_options import add_chains, add_command, add_level, read_priors
from bayesresample.version import __version__


def _add_running(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("running and output")
    group.add_argument(
        "--seed", "--rng", dest="rng", type=int, metavar="N", help="makes the result repeatable"
    )
    group.add_argument("--workers", type=int, metavar="N", help="cores to use (default: all)")
    group.add_argument("--n-resamples", type=int, metavar="N", help="default: 9999")
    group.add_argument("--json", action="store_true", help="print the table, notes and settings as JSON")
    group.add_argument("--report", metavar="FILE", help="write a report: .html, .md, .tex, .csv or .json")
    group.add_argument("--figure", metavar="FILE", help="write the figure: .png, .pdf or .svg")


def _add_words(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the words of a report")
    group.add_argument("--unit", metavar="PLURAL", help="what the independent units are, such as patients")
    group.add_argument(
        "--measured-in", nargs="+", metavar="UNITS", help="the outcome's, such as kg, or weight=kg age=years"
    )


def _add_units(group: Any) -> None:
    group.add_argument("--cluster", metavar="COLUMN", help="rows that are resampled together")
    group.add_argument("--strata", metavar="COLUMN", help="sets that are resampled apart")
    group.add_argument("--weights", metavar="COLUMN", help="sampling weights, which travel with their rows")
    group.add_argument("--frequency", metavar="COLUMN", help="how many identical rows each one stands for")
    group.add_argument(
        "--shortcut", action=argparse.BooleanOptionalAction, help="for large data (default: yes)"
    )
    group.add_argument("--missing", choices=["raise", "drop"], help="drop leaves incomplete rows out")


def _add_design(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--statistic", metavar="NAME", help='such as mean, median, sd, correlation or "quantile(0.9)"'
    )
    parser.add_argument(
        "--value", nargs="+", metavar="COLUMN", help="what was measured; two for a correlation"
    )
    parser.add_argument("--group", metavar="COLUMN", help="the samples to compare: each less the reference")
    parser.add_argument("--reference", metavar="LABEL", help="default: the first in alphabetical order")
    parser.add_argument("--pair", metavar="COLUMN", help="the ID that matches rows across groups")
    parser.add_argument(
        "--paired", action="store_true", help="the columns of --value or --wide are matched by row"
    )
    _add_units(parser)


def _add_model(parser: argparse.ArgumentParser, required: bool) -> None:
    parser.add_argument(
        "--formula", required=required, help='such as "y ~ log(x) + (1 | site)"; it is run as Python code'
    )
    parser.add_argument("--family", help="gaussian, binomial, poisson, negative_binomial or auto")
    parser.add_argument("--scheme", help="for rows in time order: stationary, circular or moving")
    parser.add_argument("--block-length", type=int, metavar="N")
    parser.add_argument("--offset", metavar="COLUMN")
    parser.add_argument("--priors", type=read_priors, help="default, flat, or JSON")
    add_level(parser)


def _add_questions(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to show in place of the coefficients")
    one = group.add_mutually_exclusive_group()
    one.add_argument("--means", metavar="COLUMN", help="the outcome's mean at each of its values")
    one.add_argument("--effects", metavar="COLUMN", help="each of those against the reference, or the slope")
    one.add_argument("--predict", metavar="FILE", help="predictions for the rows of another table")
    one.add_argument("--group-effects", metavar="GROUPING", help="each level's effects")
    one.add_argument(
        "--loo", nargs="?", const=None, metavar="GROUPING", help="leave out each row, or each level"
    )
    group.add_argument("--by", nargs="+", metavar="COLUMN", help="for --means and --effects")
    group.add_argument("--scale", choices=["difference", "ratio", "odds ratio"], help="for --effects")
    parser.add_argument(
        "--plot", metavar="KIND", help="for --figure, such as intervals, trace, predictive or prior"
    )
    parser.add_argument("--table", metavar="FILE", help="write the table as CSV")
    parser.add_argument("--netcdf", metavar="FILE", help="save a posterior, for ArviZ or bayesresample.load")


def _add_statistic_commands(commands: Any) -> list[argparse.ArgumentParser]:
    compare = add_command(
        commands,
        "compare",
        "Set credible and bootstrap intervals side by side.",
        "energy.csv --value energy --group group --seed 1 --report energy.html",
        "acuity.csv --value red blue --paired --rope 5",
        'islands.csv --formula "Species ~ log(Area)" --json',
    )
    bootstrap = add_command(
        commands,
        "bootstrap",
        "Bootstrap a statistic.",
        "scores.csv --value verbal math --statistic correlation",
        "sales.csv --value sales --scheme stationary",
    )
    test = add_command(
        commands,
        "test",
        "Run a permutation test or, with --null, a bootstrap test.",
        "energy.csv --value energy --group group",
        "energy.csv --value energy --group group --null means",
    )
    for parser in (compare, bootstrap, test):
        _add_design(parser)
    for parser in (compare, bootstrap):
        parser.add_argument(
            "--contrast", choices=["difference", "ratio", "none"][: 2 + (parser is bootstrap)]
        )
    for parser in (compare, test):
        parser.add_argument(
            "--null-value", type=float, metavar="NUMBER", help="a value or shift to test against"
        )
    for parser in (bootstrap, test):
        parser.add_argument("--alternative", choices=["two-sided", "greater", "less"])
    compare.add_argument(
        "--rope", type=float, nargs="+", metavar="SIZE", help="a negligible size, or its two ends"
    )
    compare.add_argument("--model", help="normal, lognormal, binomial, counts or none (default: by the data)")
    _add_model(compare, required=False)
    bootstrap.add_argument(
        "--scheme", help="ordinary, balanced, smoothed, wild, moving, circular or stationary"
    )
    bootstrap.add_argument("--block-length", type=int, metavar="N")
    bootstrap.add_argument(
        "--method", nargs="+", help="of the interval, such as auto, bca, percentile or studentized"
    )
    add_level(bootstrap)
    test.add_argument(
        "--null", choices=["means", "distributions"], help="asks for a bootstrap test of this null"
    )
    test.add_argument("--scheme", help="groups, signs, association or order")
    test.add_argument("--exact", action="store_true", help="count every arrangement")
    return [compare, bootstrap, test]


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bayesresample",
        description="How sure is this estimate?",
        epilog="Start with: bayesresample demo",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    readers = _add_statistic_commands(commands)

    regression = add_command(
        commands,
        "regression",
        "Fit a regression by bootstrap or by posterior.",
        'islands.csv --formula "Species ~ log(Area)" --family poisson --report islands.html',
        'sleep.csv --formula "reaction ~ days + (days | subject)" --group-effects subject',
        'trial.csv --formula "sick ~ arm + (1 | patient)" --family binomial --effects arm --scale ratio',
    )
    _add_model(regression, required=True)
    regression.add_argument(
        "--method", help="case, residual, wild, parametric, jackknife, bayesian_bootstrap or posterior"
    )
    regression.add_argument(
        "--rebalance", metavar="HOW", help='under, over, or a condition such as "x > 0.5"'
    )
    _add_units(regression)
    add_chains(regression)
    regression.add_argument(
        "--engine", choices=["auto", "stan", "gibbs"], help="for group terms; gibbs is built in"
    )
    _add_questions(regression)

    series, demo = add_series_commands(commands)

    for own in (*readers, regression, series):
        add_reading(own)
    for own in (*readers, regression, series, demo):
        _add_running(own)
    for own in (readers[0], regression, series, demo):
        _add_words(own)
    add_command(
        commands, "install-stan", "Fetch CmdStan and a compiler if they are missing, and compile.", ""
    )
    return parser
