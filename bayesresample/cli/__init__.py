"""The ``bayesresample`` command. Parsing imports nothing heavy, so that help comes at once."""

import os
import sys
import warnings
from collections.abc import Sequence

from bayesresample.cli.parser import build_parser
from bayesresample.errors import InputError, ReliabilityWarning, StanError


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 1 for a failure, 2 for bad input, 3 for no convergence."""
    options = build_parser().parse_args(argv)
    try:
        from bayesresample.cli import commands

        with warnings.catch_warnings():
            # The printed result carries these as notes.
            warnings.simplefilter("ignore", ReliabilityWarning)
            status: int = getattr(commands, options.command.replace("-", "_"))(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, StanError, OSError) as error:
        print(f"bayesresample: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("bayesresample: interrupted", file=sys.stderr)
        return 130
