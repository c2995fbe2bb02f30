"""The likelihood of each whole cluster with its own effects integrated out, for leaving clusters out.

Summing its rows' log likelihoods would not do: its effects are fitted to those very rows, so the importance
weights would have no finite variance.
"""

import math

import numpy as np
from scipy import sparse, special

from bayesresample.core.blas import one_blas_thread
from bayesresample.models.multilevel import kernels, scales
from bayesresample.models.multilevel.approximation import Approximation
from bayesresample.models.multilevel.blocks import Block, by_size
from bayesresample.models.multilevel.fitted import Fitted

_NODES = 16
_LOGISTIC_SCALE = 0.65  # a little wider than the standard normal


def _members(codes: np.ndarray) -> sparse.csr_array:
    """Sums over each cluster."""
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))


def _nodes(own: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A Latin hypercube of logistic values of z, (node, column), and their log densities.

    The draw's ``own`` z is one of the nodes. That makes the reciprocal of the integral unbiased, and the
    reciprocal is what LOO averages, so few nodes add noise but no bias.
    """
    shifts = np.tile(np.arange(_NODES)[:, None] / _NODES, len(own))
    shifts[1:] = rng.permuted(shifts[1:], axis=0)
    places = np.clip((special.expit(own / _LOGISTIC_SCALE) + shifts) % 1, 1e-15, 1 - 1e-15)
    return _LOGISTIC_SCALE * special.logit(places), np.log(places * (1 - places) / _LOGISTIC_SCALE)


def _log_priors(block: Block, standard_scales: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """Of a block's effects (node, column), each given those before it in its level."""
    target, found = block.target, []
    for part, own in zip(block.parts, np.hsplit(effects, block.layout.tier_bounds[1:-1]), strict=True):
        width = target.groupings[part].width
        root = scales.covariance_root(standard_scales[target.triangles[part]], width)
        standard = own.reshape(-1, width) @ np.linalg.inv(root).T
        found.append((-(standard**2) / 2 - np.log(np.diag(root) * math.sqrt(2 * math.pi))).reshape(own.shape))
    return np.hstack(found)


@one_blas_thread()
def cluster_log_likelihood(fitted: Fitted, k: int, rng: np.random.Generator) -> np.ndarray:
    """(chain, draw, level) of grouping k. The effects of groupings within it are integrated out too."""
    target, sampled, glm, cluster = fitted.target, fitted.sampled, fitted.model.glm, fitted.groupings[k].codes
    block = Block(
        target, by_size(target, [g for g, own in enumerate(target.groupings) if own.is_within(cluster)])
    )
    layout, room, approximation = block.layout, block.workspace(), Approximation.fitted(target, sampled)
    a_row_of_column = block.transposed.indices[block.transposed.indptr[:-1]]
    of_rows, of_columns = _members(cluster), _members(cluster[a_row_of_column])
    # For a Gaussian outcome the stand-in is exact, and one node is enough.
    z = np.zeros((1, len(block.effects)))
    log_densities = z - math.log(2 * math.pi) / 2
    found = np.empty((sampled.count, of_rows.shape[0]))
    for draw, scale in enumerate(fitted.scale.flat):
        own_scales, effects = sampled.one(draw)
        own_scales = np.where(
            target.prior_sd > 0, np.maximum(own_scales, 2 * kernels.SMALLEST_SD), own_scales
        )
        room.point[0], eta = scales.as_point(own_scales, target.is_correlation), target.eta(effects)
        kernels.integrate(layout, target.density, approximation.around(block, effects, eta), room, 0)
        if not target.family.is_linear:
            z, log_densities = _nodes(-room.whitened[0], rng)
        changes = np.empty_like(z)
        for node, change in zip(z, changes, strict=True):
            kernels.solve(layout, room, 0, node, change)
        by_column = _log_priors(block, own_scales, effects[block.effects] + changes) - log_densities
        by_column += np.log(room.factor[0, layout.starts[:-1]])
        at_nodes = fitted.outcome_eta(eta + (block.matrix @ changes.T).T)
        with np.errstate(over="ignore"):
            by_row = glm.counted(glm.family.log_likelihood(glm.y, glm.weights, at_nodes, scale))
        found[draw] = np.logaddexp.reduce(of_rows @ by_row.T + of_columns @ by_column.T, axis=1) - math.log(
            len(z)
        )
    return found.reshape(*fitted.scale.shape, -1)
