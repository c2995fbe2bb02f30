"""The log posterior of a regression on very many rows, from a few of them and a correction.

The likelihood of many rows is all but quadratic in the parameters. What is not comes from rows whose fit is
uncertain, such as those of a rare category. So those rows are kept, with a weighted sample of the others,
and a quadratic makes up the difference from the whole.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesresample.core.design import Pool
from bayesresample.models.glm import Glm

LogDensities = Callable[[np.ndarray], np.ndarray]

ROWS = 4000
MOST_ERROR = 0.02  # the SD of the log density's error; it moves no probability by over about 0.01
_MOST_PARAMETERS = 50  # past which fitting the quadratic saves too little
_SPARE_POINTS = 30


def telling_rows(glm: Glm, peak: np.ndarray, covariance: np.ndarray, rng: np.random.Generator) -> Glm:
    """About `ROWS` rows that stand for all, with better chances for those far from quadratic."""
    p = glm.basis.shape[1]
    variance = np.einsum("ij,ij->i", glm.basis @ covariance[:p, :p], glm.basis)
    slope = glm.family.slope(glm.family.inverse_link(glm.basis @ peak[:p] + glm.offset))
    third_order = glm.mass * slope * variance**1.5
    # A row near certainty has no slope at the peak, but may have one within the posterior's reach.
    shares = sum(own / own.sum() for own in (third_order, variance, glm.mass)) / 3
    chances = np.minimum(ROWS * shares, 1)
    rows = np.flatnonzero(rng.random(len(chances)) < chances)
    return replace(
        glm,
        basis=glm.basis[rows],
        y=glm.y[rows],
        weights=glm.mass[rows] / chances[rows],
        offset=glm.offset[rows],
        pool=Pool((glm.y[rows],), None, np.array([0, len(rows)])),
    )


def _quadratic_terms(z: np.ndarray) -> np.ndarray:
    z = np.column_stack([np.ones(len(z)), z])
    first, second = np.triu_indices(z.shape[1])
    return z[:, first] * z[:, second]


def corrected(
    exact: LogDensities,
    rough: LogDensities,
    peak: np.ndarray,
    covariance: np.ndarray,
    rng: np.random.Generator,
) -> LogDensities | None:
    """``rough`` plus the quadratic that brings it nearest to ``exact``. None if that is not near enough."""
    if (d := len(peak)) > _MOST_PARAMETERS:
        return None
    root = np.linalg.cholesky(covariance)
    # The points are spread more widely than the posterior, so that the check covers its tails.
    z = 1.5 * rng.standard_normal(((d + 1) * (d + 2) * 3 // 5 + _SPARE_POINTS, d))
    points, terms = peak + z @ root.T, _quadratic_terms(z)
    gaps = exact(points) - rough(points)
    if not np.isfinite(gaps).all():
        return None
    fitted = np.linalg.lstsq(terms, gaps)[0]
    if np.sum((gaps - terms @ fitted) ** 2) > MOST_ERROR**2 * (len(z) - len(fitted)):
        return None

    def log_densities(points: np.ndarray) -> np.ndarray:
        z = np.linalg.solve(root, (points - peak).T).T
        values = rough(points) + _quadratic_terms(z) @ fitted
        if (is_far := np.linalg.norm(z, axis=1) > np.sqrt(d) + 7).any():
            values[is_far] = exact(points[is_far])
        return values

    return log_densities
