"""The errors and warnings that the package raises."""

import sys
import warnings
from types import FrameType

_OWN_FRAMES = ("bayesresample.", "functools")


class InputError(ValueError):
    """The data or an option cannot be used. The message names the cause and the remedy."""


class StanError(RuntimeError):
    """CmdStan is missing, or could not be installed, compile a program or run it."""


class ReliabilityWarning(UserWarning):
    """A result is doubtful. The same message is kept in the result's ``notes``."""


class ConvergenceWarning(ReliabilityWarning):
    """The chains do not show that they represent the posterior."""


class DegenerateWarning(ReliabilityWarning):
    """The data are too few, too tied or too exact for the method."""


class ModelWarning(ReliabilityWarning):
    """The model does not suit the data."""


def warn(message: str, category: type[ReliabilityWarning]) -> str:
    """Warn from the user's own line, and return the message for the result's notes."""
    frame: FrameType | None = sys._getframe()
    depth = 1
    while frame is not None and frame.f_globals.get("__name__", "").startswith(_OWN_FRAMES):
        frame, depth = frame.f_back, depth + 1
    warnings.warn(message, category, stacklevel=depth)
    return message
