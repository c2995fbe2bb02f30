"""Options that several commands have."""

import argparse
import json
from typing import Any


def add_command(commands: Any, name: str, purpose: str, *examples: str) -> argparse.ArgumentParser:
    """Options that are not given stay out of the namespace, so that the functions' own defaults hold."""
    return commands.add_parser(
        name,
        help=purpose,
        description=purpose,
        usage=f"bayesresample {name}{' FILE' * (name not in ('demo', 'install-stan'))} [options]",
        epilog="examples:\n"
        + "\n".join(f"  bayesresample {name} {example}".rstrip() for example in examples),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        argument_default=argparse.SUPPRESS,
    )


def read_priors(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip()[:1] in "{[" else text
    except ValueError:
        raise argparse.ArgumentTypeError(
            """give default, flat or JSON such as '{"mean": [8, 2]}'"""
        ) from None


def add_level(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--level", type=float, metavar="SHARE", help="default: 0.95")


def add_chains(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--draws", type=int, metavar="N", help="per chain")
    parser.add_argument("--warmup", type=int, metavar="N", help="iterations per chain")
    parser.add_argument("--chains", type=int, metavar="N")
