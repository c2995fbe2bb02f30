"""The words in which a model is written: components, and the parameters that scale them."""

from dataclasses import dataclass
from enum import IntEnum


class Law(IntEnum):
    """How a curve moves, and its scales."""

    TREND = 0  # a second-order walk: the SDs of its first level, its first slope and each change of slope
    JUMPS = 1  # a Cauchy walk: the SD of its start, and the scale of its steps
    LINE = 2  # the SDs of a level in mid-series, and of a slope over the whole series
    WAVE = 3  # stationary: the SDs of a rough part (walk) and of a smooth one (bend), and their length


class Profile(IntEnum):
    """What a curve is multiplied by, in each group and at each time."""

    EVEN = 0  # one
    AFTER_BASELINE = 1  # one, but zero while the groups are known to be equal
    DRIFT = 2  # that, times the fixed size of the drift
    SPREAD = 3  # the spread, times the group's scale


class Owner(IntEnum):
    """What has one curve of a component."""

    STUDY = 0
    GROUP = 1
    OTHER_GROUP = 2  # but the reference
    TRACK = 3  # a subject in one group
    SUBJECT = 4


class PriorKind(IntEnum):
    HALF_NORMAL = 0
    LOG_NORMAL = 1
    NORMAL = 2
    STUDENT = 3  # of one number or of several together, with 3 degrees of freedom
    PARETO = 4  # from one up. Its width is the mean of the logarithm.


@dataclass(frozen=True)
class Parameter:
    name: str
    prior: PriorKind
    width: float
    centre: float = 0.0
    size: int = 1
    least: float = 0.0  # added to a log-normal number


@dataclass(frozen=True)
class Scale:
    """A factor, times the parameter of this name if there is one."""

    parameter: str | None = None
    factor: float = 1.0


@dataclass(frozen=True)
class Component:
    name: str
    law: Law
    owner: Owner
    profile: Profile
    scales: tuple[Scale, ...]
