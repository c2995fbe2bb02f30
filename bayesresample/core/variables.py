"""Named arrays with labelled dimensions, which is what a posterior is made of."""

import itertools
import math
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
        Whether an entry may stand still or be NaN by construction, which is then no stuck chain.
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
        return component_labels(name, self.coords)


def component_labels(name: str, coords: Mapping[str, Any]) -> list[str]:
    if not coords:
        return [name]
    return [f"{name}[{','.join(map(str, at))}]" for at in itertools.product(*coords.values())]


class OneDraw(dict[str, Any]):
    """The variables by name. It also gives a component by its label, such as ``theta[1]``."""

    def __init__(self, variables: Mapping[str, Any], row: np.ndarray, places: Mapping[str, int]) -> None:
        super().__init__(variables)
        self._row, self._places = row, places

    def __missing__(self, label: str) -> float:
        return self._row[self._places[label]]


def split_by_name(values: np.ndarray, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, Any]:
    """The arrays of these shapes that lie end to end along the last axis."""
    parts, start = {}, 0
    for name, shape in shapes.items():
        stop = start + math.prod(shape)
        parts[name], start = values[..., start:stop].reshape(values.shape[:-1] + shape)[()], stop
    return parts


def numbered(name: str, shape: Sequence[int], first: int = 0) -> dict[str, np.ndarray]:
    """The coordinates of an array that has only positions, under the names that ArviZ would give them."""
    return {f"{name}_dim_{axis}": np.arange(size) + first for axis, size in enumerate(shape)}


def scalars(draws: np.ndarray, labels: Sequence[str]) -> dict[str, Variable]:
    """A variable for each label, from draws (chain, draw) or (chain, draw, component)."""
    if len(set(labels)) < len(labels):
        labels = [f"{label} ({k + 1})" for k, label in enumerate(labels)]
    return {label: Variable(np.atleast_3d(draws)[:, :, k]) for k, label in enumerate(labels)}
