"""Named arrays with labelled dimensions, which is what a posterior is made of."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Variable:
    """An array whose last axes are labelled. Draws have the axes (chain, draw) before those.

    Attributes
    ----------
    values
        The array.
    coords
        The labels along each named dimension, in the order of the axes.
    listed
        Whether a posterior's summary shows it. One that is not shown is still checked and saved.
    may_be_constant
        Whether some entries are fixed by construction, so that a constant one is no stuck chain.
    """

    values: np.ndarray
    coords: Mapping[str, Any] = field(default_factory=dict)
    listed: bool = True
    may_be_constant: bool = False

    @property
    def flat(self) -> np.ndarray:
        """Draws shaped (chain, draw, component)."""
        return self.values.reshape(*self.values.shape[:2], -1)

    def labels(self, name: str) -> list[str]:
        """A label for each component, such as ``theta[1]``."""
        if not self.coords:
            return [name]
        return [f"{name}[{','.join(map(str, at))}]" for at in itertools.product(*self.coords.values())]


def scalars(draws: np.ndarray, labels: Sequence[str]) -> dict[str, Variable]:
    """A variable for each label, from draws (chain, draw) or (chain, draw, component)."""
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({k + 1})" for k, label in enumerate(labels)]
    return {label: Variable(np.atleast_3d(draws)[:, :, k]) for k, label in enumerate(labels)}
