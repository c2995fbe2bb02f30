"""The options of the ``series`` and ``demo`` commands."""

import argparse
from typing import Any

from bayesresample.cli.shared_options import add_chains, add_command, add_level, read_priors


def _add_series(parser: argparse.ArgumentParser) -> None:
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
        "Find when two groups differ over time, and by how much.",
        "growth.csv --time day --value weight --group diet --subject chick --report growth.html",
    )
    series.add_argument("--time", metavar="COLUMN", help="numbers or dates")
    series.add_argument("--value", metavar="COLUMN")
    series.add_argument("--group", required=True, metavar="COLUMN", help="a column with two labels")
    series.add_argument("--reference", metavar="LABEL", help="default: the first in alphabetical order")
    rows = series.add_mutually_exclusive_group(required=True)
    rows.add_argument("--subject", metavar="COLUMN", help="the IDs of subjects that are measured repeatedly")
    rows.add_argument("--independent", action="store_true", help="state that no subject is measured twice")
    series.add_argument("--log", action="store_true", help="model the logarithm, and report ratios")
    series.add_argument("--time-step", metavar="STEP", help="round the times to it, such as 0.5 or 7D")
    demo = add_command(commands, "demo", "Run the series command on bundled data.", "--report demo.html")
    demo.set_defaults(rng=1, time="time", value="value", group="group", subject="id")
    for own in (series, demo):
        _add_series(own)

    return series, demo
