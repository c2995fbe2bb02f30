"""Sums and means over the rows that share a code, such as a time or a subject."""

import numpy as np
from scipy import sparse


def sums_by(codes: np.ndarray, values: np.ndarray, size: int | None = None) -> np.ndarray:
    """A row for each code, from values that have any number of columns."""
    shape = (codes.max() + 1 if size is None else size, len(codes))
    return sparse.csc_array((np.ones(len(codes)), codes, np.arange(len(codes) + 1)), shape=shape) @ values


def means_by(codes: np.ndarray, values: np.ndarray, size: int | None = None) -> np.ndarray:
    """A code that has no rows gets zero."""
    return (sums_by(codes, values, size).T / np.maximum(np.bincount(codes, minlength=size or 0), 1)).T


def less_means(values: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return values - means_by(codes, values)[codes]


def scatter_by(codes: np.ndarray, values: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The sum of squares about the mean of each code, and its degrees of freedom."""
    df = np.maximum(np.bincount(codes, minlength=size) - 1.0, 0)
    return sums_by(codes, less_means(values, codes) ** 2, size), df
