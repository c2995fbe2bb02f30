"""The SDs and correlations of the group effects: their names, and how the engines hold them.

An engine holds a grouping's scales as a lower triangle, row by row, with the SDs on its diagonal and the
canonical partial correlations below. The family's own scale comes after the last triangle.
"""

from collections.abc import Iterator

import numpy as np

from bayesresample.models.multilevel.groupings import Grouping


def sd_name(grouping: Grouping, a: int) -> str:
    return f"sd({grouping.columns[a]} | {grouping.name})"


def correlation_name(grouping: Grouping, a: int, b: int) -> str:
    return f"cor({grouping.columns[a]}, {grouping.columns[b]} | {grouping.name})"


def correlated_pairs(grouping: Grouping) -> Iterator[tuple[int, int]]:
    for own in grouping.sets:
        yield from ((a, b) for a in range(own.start, own.stop) for b in range(a + 1, own.stop))


def scale_names(grouping: Grouping) -> list[str]:
    """The SDs, and then the correlations."""
    sds = [sd_name(grouping, a) for a in range(grouping.width)]
    return sds + [correlation_name(grouping, a, b) for a, b in correlated_pairs(grouping)]


def covariance_root(triangle: np.ndarray, width: int) -> np.ndarray:
    """Cholesky's factor of one level's covariance, (..., width, width), from triangles (..., scale)."""
    square = np.zeros((*triangle.shape[:-1], width, width))
    square[..., *np.tril_indices(width)] = triangle
    partial = np.tril(square, -1)
    unexplained = np.cumprod(np.sqrt(1 - partial**2), axis=-1) / np.sqrt(1 - partial**2)
    return np.diagonal(square, axis1=-2, axis2=-1)[..., None] * unexplained * (partial + np.eye(width))


def named_scales(grouping: Grouping, root: np.ndarray) -> np.ndarray:
    """(..., scale) in the order of `scale_names`, from any root of the covariance."""
    sds = np.linalg.norm(root, axis=-1)
    unit = root / sds[..., None]
    correlations = [(unit[..., a, :] * unit[..., b, :]).sum(axis=-1) for a, b in correlated_pairs(grouping)]
    return np.stack([*np.moveaxis(sds, -1, 0), *correlations], axis=-1)


def covariance(grouping: Grouping, scales: np.ndarray) -> np.ndarray:
    """The reverse of `named_scales`: one level's covariance, (..., width, width)."""
    sds = scales[..., : grouping.width]
    matrix = np.tile(np.eye(grouping.width), (*scales.shape[:-1], 1, 1))
    for k, (a, b) in enumerate(correlated_pairs(grouping), grouping.width):
        matrix[..., a, b] = matrix[..., b, a] = scales[..., k]
    return matrix * sds[..., None] * sds[..., None, :]


def at_point(point: np.ndarray, is_correlation: np.ndarray) -> np.ndarray:
    """The scales that the built-in engine's coordinates stand for."""
    return np.where(is_correlation, np.tanh(point), point**2)


def as_point(scales: np.ndarray, is_correlation: np.ndarray) -> np.ndarray:
    return np.where(is_correlation, np.arctanh(scales * is_correlation), np.sqrt(np.abs(scales)))
