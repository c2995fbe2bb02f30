"""The commands and their options."""

import argparse
from typing import Any

from bayesresample.version import __version__


def _command(commands: Any, name: str, purpose: str, *examples: str) -> argparse.ArgumentParser:
    return commands.add_parser(
        name,
        help=purpose,
        description=purpose,
        epilog="examples:\n"
        + "\n".join(f"  bayesresample {name} {example}".rstrip() for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, metavar="N", help="makes the result repeatable")
    parser.add_argument("--workers", type=int, metavar="N", help="cores to use (default: all)")
    parser.add_argument("--json", action="store_true", help="print the table, notes and settings as JSON")


def _add_series_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=["auto", "stan", "gibbs"], default="auto", help="gibbs is built in"
    )
    parser.add_argument("--priors", choices=["default", "flat"], default="default")
    parser.add_argument("--draws", type=int, metavar="N", help="per chain (default: until converged)")
    parser.add_argument("--warmup", type=int, metavar="N", help="iterations per chain")
    parser.add_argument("--chains", type=int, metavar="N", default=4)
    parser.add_argument("--table", metavar="FILE", help="write the summary per time as CSV")
    parser.add_argument("--figure", metavar="FILE", help="write the figure as PNG, PDF or SVG")
    parser.add_argument("--netcdf", metavar="FILE", help="write the draws for ArviZ")
    _add_run_options(parser)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bayesresample", description="How sure is this estimate?")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    series = _command(
        commands,
        "series",
        "Find when two groups differ over time, and by how much.",
        "growth.csv --time day --value weight --group diet --subject chick --figure growth.pdf",
    )
    series.add_argument("file", metavar="FILE", help="a CSV file with one row per measurement")
    series.add_argument(
        "--time", required=True, metavar="COLUMN", help="numbers, or dates such as 2024-01-31"
    )
    series.add_argument("--value", required=True, metavar="COLUMN")
    series.add_argument("--group", required=True, metavar="COLUMN", help="a column with two labels")
    series.add_argument(
        "--reference", metavar="LABEL", help="the group to subtract (default: first in order)"
    )
    rows = series.add_mutually_exclusive_group(required=True)
    rows.add_argument("--subject", metavar="COLUMN", help="the IDs of subjects that are measured repeatedly")
    rows.add_argument("--independent", action="store_true", help="state that no subject is measured twice")
    series.add_argument("--log", action="store_true", help="model the logarithm, and report ratios")
    _add_series_options(series)

    demo = _command(commands, "demo", "Run the series command on bundled data.", "--figure demo.png")
    _add_series_options(demo)
    demo.set_defaults(
        seed=1, file=None, time="time", value="value", group="group", subject="id", reference=None, log=False
    )

    _command(commands, "install-stan", "Fetch CmdStan and a compiler if they are missing, and compile.", "")
    return parser
