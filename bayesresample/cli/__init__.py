"""The ``bayesresample`` command. Parsing imports nothing heavy, so that help comes at once."""

import io
import os
import re
import sys
import warnings
from collections.abc import Sequence

from bayesresample.cli.parser import build_parser
from bayesresample.errors import InputError, ReliabilityWarning, StanError


def _in_option_words(message: str) -> str:
    """The functions' messages name keywords, such as missing="drop". Here those are options."""
    keywords = "missing|weights|frequency|group|pair|cluster|strata|value|reference|scheme|method|family"
    keywords += "|model|engine|subject"
    message = message.replace("Use bootstrap_test.", "Pass --null means.")
    message = re.sub(rf"\b({keywords})=(?:\"([\w .:]+)\")?", lambda m: f"--{m[1]} {m[2] or ''}", message)
    return re.sub(r"(--\w+) ([ ,.;])", r"\1\2", message)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. The status is 0, or 1 for a failure, 2 for bad input, 3 for no convergence."""
    options = vars(build_parser().parse_args(argv))
    try:
        from bayesresample.cli import commands

        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")

        with warnings.catch_warnings():
            # The printed result carries these as notes.
            warnings.simplefilter("ignore", ReliabilityWarning)
            status: int = getattr(commands, options.pop("command").replace("-", "_"))(options)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (InputError, StanError, OSError) as error:
        print(f"bayesresample: {_in_option_words(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except MemoryError:
        print("bayesresample: out of memory. Ask for fewer resamples or draws.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("bayesresample: interrupted", file=sys.stderr)
        return 130
