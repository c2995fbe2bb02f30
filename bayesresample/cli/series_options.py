"""The options of the ``series`` and ``demo`` commands."""

import argparse
from typing import Any

from bayesresample.cli.shared_options import add_chains, add_command, add_level, read_priors


def _add_series(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", choices=["general", "article"], help="the article's has independent rows")
    parser.add_argument("--engine", choices=["auto", "stan", "gibbs"], help="gibbs is built in")
    parser.add_argument("--priors", type=read_priors, help="default, flat, or JSON")
    parser.add_argument(
        "--rope", type=float, metavar="SIZE", help="the largest difference that does not matter"
    )
    add_level(parser)
    add_chains(parser)
    parser.add_argument("--table", metavar="FILE", help="write the summary per time as CSV")
    parser.add_argument("--netcdf", metavar="FILE", help="save the fit, for ArviZ or bayesresample.load")


def add_series_commands(commands: Any) -> tuple[argparse.ArgumentParser, argparse.ArgumentParser]:
    series = add_command(
        commands,
        "series",
        "Find when groups differ over time, and by how much.",
        "growth.csv --time day --value weight --group diet --subject chick --report growth.html",
        'trial.csv --time month --value score --group arm --subject id --baseline 0 --adjust "age + site"',
    )
    series.add_argument("--time", metavar="COLUMN", help="numbers or dates")
    series.add_argument("--value", metavar="COLUMN")
    series.add_argument("--group", required=True, metavar="COLUMN", help="a column with two or more labels")
    series.add_argument("--reference", metavar="LABEL", help="default: the first in alphabetical order")
    rows = series.add_mutually_exclusive_group(required=True)
    rows.add_argument("--subject", metavar="COLUMN", help="the IDs of subjects that are measured repeatedly")
    rows.add_argument("--independent", action="store_true", help="state that no subject is measured twice")
    series.add_argument(
        "--unpaired", action="store_true", help="state that the IDs merely restart in each group"
    )
    series.add_argument("--baseline", metavar="TIME", help="up to which the groups are known to be equal")
    series.add_argument(
        "--adjust", metavar="TERMS", help='covariates, such as "age + site"; run as Python code'
    )
    series.add_argument("--contrast", nargs=2, metavar=("A", "B"), help="report only group A against group B")
    series.add_argument(
        "--family",
        choices=["gaussian", "student", "binomial", "poisson", "negative_binomial"],
        help="student allows for outliers, binomial is for yes or no, and the last two are for counts",
    )
    series.add_argument("--event", metavar="LABEL", help="which of two categories is counted")
    series.add_argument("--trials", metavar="COLUMN", help="of which --value counts the successes")
    series.add_argument("--exposure", metavar="COLUMN", help="the time or size over which a count was taken")
    series.add_argument(
        "--scale", choices=["difference", "ratio", "odds ratio"], help="on which events are compared"
    )
    series.add_argument("--log", action="store_true", help="model the logarithm, and report ratios")
    series.add_argument("--time-step", metavar="STEP", help="round the times to it, such as 0.5 or 7D")
    demo = add_command(commands, "demo", "Fit the article's model to its data.", "--report demo.html")
    demo.set_defaults(rng=1, time="time", value="value", group="group", subject=None, model="article")
    for own in (series, demo):
        _add_series(own)

    return series, demo
