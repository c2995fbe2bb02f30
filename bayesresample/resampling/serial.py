"""Whether rows that were taken for independent plainly follow one another."""

from collections.abc import Iterable

import numpy as np


def is_sorted(values: np.ndarray) -> bool:
    return not ((values[1:] > values[:-1]).any() and (values[1:] < values[:-1]).any())


def serial_doubts(samples: Iterable[np.ndarray], remedy: str) -> list[str]:
    """From residuals in the order of their rows. Sorted values are no sign of time order."""
    together = squares = count = 0.0
    for residuals in samples:
        if not is_sorted(residuals):
            scaled = (residuals - residuals.mean()) / np.ptp(residuals)
            together += np.einsum("i,i", scaled[1:], scaled[:-1])
            squares += np.einsum("i,i", scaled, scaled)
            count += len(residuals)
    if not squares or (correlation := together / squares) < max(0.2, 3.5 / count**0.5):
        return []
    return [
        f"Each row's residual is like the one before it (autocorrelation {correlation:.2f}). If the rows are "
        "in time order, or come in clusters, they are not independent and these intervals are too narrow. "
        + remedy
    ]
