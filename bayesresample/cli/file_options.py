"""The options that say how to read a file."""

import argparse


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="a CSV, Excel, Parquet, Stata, SPSS or SAS file, or - for standard input"
    )
    group = parser.add_argument_group("reading the file")
    group.add_argument(
        "--wide", nargs="*", metavar="COLUMN", help="the table has a column per group, or per time"
    )
    group.add_argument("--sheet", metavar="NAME")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--header", type=int, metavar="LINE", help="the line that names the columns")
    for name, kind, metavar, purpose in (
        ("--skip-lines", int, "LINE", "lines that are not data"),
        ("--keep-lines", int, "LINE", "lines that are data, though they look like summaries"),
        ("--labels", str, "COLUMN", "columns that hold labels, though they look like numbers"),
        ("--numbers", str, "COLUMN", "columns that hold numbers, though they look like labels"),
    ):
        group.add_argument(name, type=kind, nargs="+", action="extend", metavar=metavar, help=purpose)
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument("--dayfirst", action=argparse.BooleanOptionalAction, help="how to read 01/02/2024")
    group.add_argument("--na", action="append", metavar="MARK", help="a further mark for missing")
    group.add_argument(
        "--keep-case", action="store_true", help="labels that differ only by case are different"
    )
