"""Where each parameter lies in a chain's vectors, and the lines along which the chain moves."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from scipy import linalg

from bayesresample.timeseries.components import PriorKind
from bayesresample.timeseries.gibbs.parameters import COMPONENT, PRIOR, Places, Proposal, Rules
from bayesresample.timeseries.model import SeriesModel

# The coordinates of the spread and of the groups' scales are nearly normal, and move this many at a time.
_TOGETHER = 4
# These also move by themselves, as their ties to the rest are far from straight.
_ALONE = ("sigma_subject_walk", "sigma_subject_bend", "sigma_shared_walk", "sigma_shared_bend")
# With subjects these have two coordinates between them, and their priors are taken with those.
JOINED = ("sigma_obs", "sigma_subject_walk")


class Coordinates:
    """A position has the parameters' coordinates in order. The values have more after them."""

    def __init__(self, model: SeriesModel) -> None:
        self._model = model
        n_groups, n_knots = len(model.data.labels), len(model.knots)
        sizes = {parameter.name: parameter.size for parameter in model.parameters}
        self.size = sum(sizes.values())
        self.derived = {"spread": (n_knots,), "group_scales": (n_groups, 2), "noise_ratios": (n_groups,)}
        sizes |= {"one": 1, "zeros": max(n_groups, n_knots)}
        sizes |= {name: int(np.prod(shape)) for name, shape in self.derived.items()}
        *firsts, self.n_values = np.cumsum([0, *sizes.values()]).tolist()
        self._first = dict(zip(sizes, firsts, strict=True))
        # The coordinates before this are the subjects' and the noise's.
        self.first_of_groups = self._first["sigma_difference"]
        self._alone = [self._first[name] for name in _ALONE if name in self._first]
        self.moves = self._moves()

    def part(self, values: np.ndarray, name: str) -> np.ndarray:
        """A view of one parameter, from values that lie along the last axis."""
        first, shape = self._first[name], self.derived.get(name, ())
        return values[..., first : first + int(np.prod(shape))].reshape(values.shape[:-1] + shape)

    def values_of(self, parameters: Mapping[str, np.ndarray], *leading: int) -> np.ndarray:
        """The reverse of `part`. A spread or a group's scale that is not given is one."""
        values = np.zeros((*leading, self.n_values))
        for name in ("one", *self.derived, *parameters):
            self.part(values, name)[...] = parameters.get(name, 1)
        return values

    def _moves(self) -> np.ndarray:
        """The first and stop of each move's lines. Each coordinate has a line, and then the lone ones."""
        students = [self._first[own.name] for own in self._model.parameters if own.prior == PriorKind.STUDENT]
        first_student = min([*students, self.first_of_groups])
        bounds = [
            *range(first_student),
            *range(first_student, self.first_of_groups, _TOGETHER),
            *range(self.first_of_groups, self.size + 1),
        ]
        return np.array([*pairwise(range(self.size, self.size + len(self._alone) + 1)), *pairwise(bounds)])

    def proposal(self, centre: np.ndarray, root: np.ndarray, angles: np.ndarray) -> Proposal:
        """``root`` is Cholesky's factor of the covariance, so a coordinate carries the later ones along."""
        inverse = linalg.solve_triangular(root, np.eye(self.size), lower=True)
        precision = (inverse.T @ inverse)[self._alone]
        sds_alone = precision[:, self._alone].diagonal()[:, None] ** -0.5
        directions = np.ascontiguousarray(np.vstack([root.T, sds_alone * np.eye(self.size)[self._alone]]))
        gauges = np.ascontiguousarray(np.vstack([inverse, sds_alone * precision]))
        return Proposal(
            centre, directions, gauges, self.moves, angles, np.zeros(len(gauges)), np.zeros(self.size)
        )

    def _components(self) -> np.ndarray:
        records = np.zeros(len(self._model.components), COMPONENT)
        for record, component in zip(records, self._model.components, strict=True):
            record["law"], record["profile"] = component.law, component.profile
            for k, scale in enumerate(component.scales):
                record["parameter"][k], record["factor"][k] = (
                    self._first[scale.parameter or "one"],
                    scale.factor,
                )
        return records

    def _priors(self) -> np.ndarray:
        parameters = [
            own for own in self._model.parameters if not (self._model.has_both and own.name in JOINED)
        ]
        firsts = [self._first[own.name] for own in parameters]
        records = [
            (own.prior, first, first + own.size, own.centre, own.width, own.least)
            for own, first in zip(parameters, firsts, strict=True)
        ]
        return np.array(records, PRIOR)

    def _places(self) -> Places:
        zeros = self._first["zeros"]
        known = {
            "noise_power": self._first["one"],
            "spread_steps": self._first.get(next(iter(self._model.step_names), ""), zeros),
        }
        return Places(*((known | self._first).get(name, zeros) for name in Places._fields))

    def rules(self) -> Rules:
        model = self._model
        return Rules(
            components=self._components(),
            priors=self._priors(),
            places=self._places(),
            gap=np.pad(model.gap, 1),
            clock=model.clock,
            knot=np.interp(model.clock, model.clock[model.knots], np.arange(len(model.knots))),
            anchor=model.anchor,
            n_alike=model.n_alike,
            visit_gap=_visit_gap(model),
            noise_width=model.width("sigma_obs"),
            walk_width=model.width("sigma_subject_walk") if model.owners else 0.0,
            group_basis=np.ascontiguousarray(linalg.helmert(len(model.data.labels)).T),
            extra_noise=model.extra_noise,
        )


def _visit_gap(model: SeriesModel) -> float:
    if not model.has_both:
        return 0.0
    gaps = model.data.steps_within_tracks(model.clock[model.data.position])
    return float(gaps[gaps > 0].mean()) if gaps.any() else 1.0
