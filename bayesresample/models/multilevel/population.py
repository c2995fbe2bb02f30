"""Averages over the distribution of the group effects, which is what resampling clusters estimates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.models.families import POISSON
from bayesresample.models.model import Model
from bayesresample.models.multilevel import scales
from bayesresample.models.multilevel.groupings import Grouping


def effect_variance(
    groupings: Sequence[Grouping], columns: Sequence[np.ndarray], group_scales: np.ndarray
) -> np.ndarray:
    """What the group effects add to eta, (draw, row), or (draw, 1) if only intercepts vary.

    ``group_scales`` are draws of each grouping's named scales in turn, and ``columns`` its z.
    """
    total, first = np.zeros((len(group_scales), 1)), 0
    for grouping, z in zip(groupings, columns, strict=True):
        covariance = scales.covariance(grouping, group_scales[:, first:])
        z = z[:1] if grouping.columns == ("Intercept",) else z
        total = (
            total + covariance.reshape(len(total), -1) @ (z[:, :, None] * z[:, None]).reshape(len(z), -1).T
        )
        first += len(scales.scale_names(grouping))
    return np.maximum(total, 0)


def population_coefficients(
    model: Model, groupings: Sequence[Grouping], parameters: np.ndarray
) -> np.ndarray:
    """For each draw, those of the regression without group terms that best fits the population's means."""
    glm, p = model.glm, len(model.terms)
    if model.family.is_linear:
        return parameters[:, :p]
    # Resampling fits counts as Poisson's, which matters where the terms do not fit the means exactly.
    glm, found = replace(glm, family=POISSON) if model.family.is_count else glm, []
    for part in spans(len(parameters), 2**17 // len(glm.y)):
        eta = parameters[part, :p] @ model.matrices.x.T + glm.offset
        variance = effect_variance(groupings, [own.z for own in groupings], parameters[part, p:])
        found.append(glm.fit(glm.everyone, y=model.family.average(eta, variance)).values(glm.to_terms))
    return np.concatenate(found)
