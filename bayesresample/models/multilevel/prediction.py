"""Draws for new rows, whose levels may be known, new, or left open."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.models.multilevel.fitted import Fitted

NEW, AVERAGE = -1, -2


@dataclass(frozen=True, eq=False)
class NewRows:
    fitted: Fitted
    x: np.ndarray
    offset: np.ndarray
    columns: list[np.ndarray]  # each grouping's z
    codes: list[np.ndarray]  # of each grouping's levels, or NEW, or AVERAGE where the table lacks its column
    normals: np.ndarray  # (2, draw): all rows share them, which keeps a curve's band smooth

    @classmethod
    def of(cls, fitted: Fitted, table: pd.DataFrame, rng: np.random.Generator) -> "NewRows":
        codes = [
            own.new_codes(table) if set(own.by) <= set(table) else np.full(len(table), AVERAGE)
            for own in fitted.groupings
        ]
        quantiles = special.ndtri((np.arange(fitted.sampled.count) + 0.5) / fitted.sampled.count)
        normals = rng.permuted([quantiles, quantiles], axis=1)
        columns = [own.new_z(table) for own in fitted.groupings]
        return cls(fitted, *fitted.model.new_rows(table), columns, codes, normals)

    def treatment(self) -> dict[str, np.ndarray]:
        """For each grouping, what was done about each row's level."""
        return {
            own.level_name: np.select([codes == NEW, codes == AVERAGE], ["new", "average"], "known")
            for own, codes in zip(self.fitted.groupings, self.codes, strict=True)
        }

    def eta(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """(draw, row), with effects drawn for new levels. And the variance of those that are left open."""
        fitted, count = self.fitted, self.fitted.sampled.count
        eta = fitted.coefficients.reshape(count, -1) @ self.x[rows].T + self.offset[rows]
        variances = {NEW: np.zeros_like(eta), AVERAGE: np.zeros_like(eta)}
        for k, (z, codes) in enumerate(zip(self.columns, self.codes, strict=True)):
            z, codes = z[rows], codes[rows]
            if (known := codes >= 0).any():
                eta[:, known] += (fitted.effects(k, codes[known]) * z[known]).sum(axis=-1).reshape(count, -1)
            for code, variance in variances.items():
                if (chosen := codes == code).any():
                    root = fitted.root(k, fitted.sampled.scales.reshape(count, -1))
                    variance[:, chosen] += np.square(z[chosen] @ root).sum(axis=-1)
        return eta + np.sqrt(variances[NEW]) * self.normals[0][:, None], variances[AVERAGE]

    def outcomes(self, eta: np.ndarray, open_variance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One new outcome of weight 1 for each draw. Where its level is left open, it is from a new one."""
        family = self.fitted.model.family
        mean = family.inverse_link(eta + np.sqrt(open_variance) * self.normals[1][:, None])
        return family.simulate(mean, np.ones(1), self.fitted.scale.reshape(-1, 1), rng)
