"""The options that say how to read a file."""

import argparse


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a CSV, TSV or Excel file, or - for standard input")
    group = parser.add_argument_group("reading the file")
    group.add_argument(
        "--wide", nargs="*", metavar="COLUMN", help="the table has a column per group, or per time"
    )
    group.add_argument("--sheet", metavar="NAME")
    group.add_argument("--encoding", metavar="NAME", help="if not UTF-8, UTF-16 or Windows-1252")
    group.add_argument("--header", type=int, metavar="LINE", help="the line that names the columns")
    group.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="a point or a comma")
    group.add_argument("--dayfirst", action=argparse.BooleanOptionalAction, help="how to read 01/02/2024")
    group.add_argument("--na", action="append", metavar="MARK", help="a further mark for missing")
    group.add_argument(
        "--keep-case", action="store_true", help="labels that differ only by case are different"
    )
