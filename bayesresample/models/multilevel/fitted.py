"""An engine's draws, and what they are in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing, suggestion
from bayesresample.core.variables import Variable, scalars
from bayesresample.errors import InputError
from bayesresample.models.model import Model
from bayesresample.models.multilevel import scales
from bayesresample.models.multilevel.groupings import Grouping
from bayesresample.models.multilevel.target import Sampled, Target, Units
from bayesresample.models.multilevel.tuning import autocorrelation
from bayesresample.models.posterior import scale_last

CHECKED_LEVELS = 40


@dataclass(frozen=True, eq=False)
class Fitted:
    model: Model
    groupings: Sequence[Grouping]  # with the user's columns
    target: Target
    units: Units
    sampled: Sampled

    def find(self, name: Any, argument: str) -> int:
        """A grouping by its name, in which the columns may come in any order. A lone one needs no name."""
        names = [own.name for own in self.groupings]
        for k, own in enumerate(names):
            if sorted(own.split(":")) == sorted(str(name).split(":")) or (name is None and len(names) == 1):
                return k
        raise InputError(
            f"{argument}={name!r} is not one of the model's groupings.{suggestion(name, names)} They are "
            f"{listing(names)}."
        )

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(chain, draw, term)"""
        return self.units.term_origin + self.sampled.coefficients @ self.units.to_terms.T

    @cached_property
    def scale(self) -> np.ndarray:
        """The family's, (chain, draw)."""
        return self.sampled.scales[..., -1] * self.units.of_scale

    def root(self, k: int, standard_scales: np.ndarray) -> np.ndarray:
        """A root of one level's covariance in grouping k, from scales in the target's units."""
        triangle = standard_scales[..., self.target.triangles[k]]
        return self.units.to_columns[k] @ scales.covariance_root(triangle, self.groupings[k].width)

    def effects(self, k: int, levels: Any = slice(None)) -> np.ndarray:
        """Of some levels of grouping k, (chain, draw, level, column)."""
        own = self.sampled.effects[..., self.target.parts[k]]
        return (
            own.reshape(*own.shape[:2], -1, self.groupings[k].width)[:, :, levels]
            @ self.units.to_columns[k].T
        )

    def totals(self, k: int, levels: Any = slice(None)) -> np.ndarray:
        """As `effects`, plus the coefficients and the effects of the levels that these lie within."""
        own, terms = self.groupings[k], list(self.model.terms)
        if lacking := [column for column in own.columns if column not in terms]:
            raise InputError(
                f"total=True adds each effect to its coefficient, but the terms lack {listing(lacking)}. "
                "Write them alike inside and outside the brackets, or use predict."
            )
        total = self.effects(k, levels) + self.coefficients[:, :, None, list(map(terms.index, own.columns))]
        for j, outer in enumerate(self.groupings):
            if j != k and own.is_within(outer.codes):
                effects = self.effects(j, own.of_levels(outer.codes)[levels])
                total += effects @ np.equal.outer(outer.columns, own.columns)
        return total

    def outcome_eta(self, standard_eta: np.ndarray) -> np.ndarray:
        return self.units.eta_origin + self.units.of_eta * standard_eta

    def eta(self, draws: np.ndarray) -> np.ndarray:
        """(draw, row), at draws that are counted through the chains."""
        return self.outcome_eta(self.target.eta(self.sampled.one(draws)[1]))

    def parameters(self) -> dict[str, Variable]:
        """The terms, each grouping's SDs and correlations, and any scale of the family."""
        draws, labels = [self.coefficients], list(self.model.terms)
        for k, grouping in enumerate(self.groupings):
            draws.append(scales.named_scales(grouping, self.root(k, self.sampled.scales)))
            labels += scales.scale_names(grouping)
        if self.target.is_free[-1]:
            draws.append(self.scale)
            labels = scale_last(tuple(labels), self.model.family.scale_name)
        return scalars(np.dstack(draws), labels)

    def effect_variables(self, slowest_only: bool = False) -> dict[str, Variable]:
        """One for each varying column. Checking every level's would take longer than sampling them."""
        variables: dict[str, Variable] = {}
        for k, grouping in enumerate(self.groupings):
            levels = np.arange(len(grouping.levels))
            if slowest_only and len(levels) > CHECKED_LEVELS:
                lags = autocorrelation(self.sampled.effects[..., self.target.parts[k]])
                levels = np.sort(np.argsort(lags.reshape(len(levels), -1).max(axis=1))[-CHECKED_LEVELS:])
            variables |= self.level_variables(k, self.effects(k, levels), levels, listed=False)
        return variables

    def level_variables(self, k: int, draws: np.ndarray, levels: Any, *, listed: bool) -> dict[str, Variable]:
        """From draws (chain, draw, level, column) of these levels of grouping k."""
        own = self.groupings[k]
        coords = {own.level_name: _storable(own.labels[levels])}
        return {
            f"{column} | {own.name}": Variable(draws[..., a], coords, listed)
            for a, column in enumerate(own.columns)
        }

    def cluster_coords(self, k: int) -> dict[str, np.ndarray]:
        return {self.groupings[k].level_name: _storable(self.groupings[k].labels)}


def _storable(labels: pd.Index) -> np.ndarray:
    """Numbers or text, which is what netCDF can hold."""
    if isinstance(labels, pd.MultiIndex):
        return np.array([":".join(map(str, own)) for own in labels])
    return labels.to_numpy() if labels.dtype.kind in "iuf" else np.array(list(map(str, labels)))
