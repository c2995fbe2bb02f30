"""A fitted two-group series."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_level
from bayesresample.core.diagnostics import shortfalls, worst_figures
from bayesresample.core.inference_data import build_tree, for_installed_arviz
from bayesresample.core.result import Result
from bayesresample.display.text import number, percent
from bayesresample.files import PathLike, atomic_path
from bayesresample.timeseries import bands
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import time_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CURVES = ("trend", "difference")
_MOST_WINDOWS_TOLD = 8


@dataclass(frozen=True, repr=False, eq=False)
class SeriesFit(Result):
    """The posterior of `two_group_series`.

    Attributes
    ----------
    draws
        Arrays (chain, draw, ...) by name, in the data's units. The curves have a time axis.
    diagnostics
        R-hat and bulk and tail ESS for each variable, with the run's count of divergences.
    engine, seed, priors, settings
        What made the draws.
    notes
        Warnings and remarks.
    """

    data: SeriesData
    draws: Mapping[str, np.ndarray]
    divergent: np.ndarray
    diagnostics: pd.DataFrame
    engine: str
    seed: int
    priors: Mapping[str, float]
    settings: Mapping[str, Any]
    notes: Sequence[str]
    _tables: dict[float, pd.DataFrame] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for values in self.draws.values():
            values.flags.writeable = False

    @property
    def times(self) -> pd.Index:
        return self.data.grid.times.rename("time")

    @property
    def contrast(self) -> str:
        """The direction of the difference, such as ``"treated - control"``."""
        return self.data.contrast

    @property
    def divergences(self) -> int:
        return int(self.divergent.sum())

    @property
    def converged(self) -> bool:
        """Whether every R-hat is below 1.01 and every ESS above 400, with no divergence."""
        return self.failure is None

    @property
    def failure(self) -> str | None:
        """Why the numbers cannot be trusted, if they cannot."""
        reasons = shortfalls(self.diagnostics, self.divergences)
        if len(self.divergent) == 1:
            reasons.append("R-hat needs at least 2 chains")
        if not reasons:
            return None
        return (
            f"The fit has not converged: {'; '.join(reasons)}. "
            "Do not rely on its numbers. Ask for more draws or chains, or try the other engine."
        )

    def _curve(self, name: str) -> np.ndarray:
        return self.draws[name].reshape(-1, len(self.times))

    def summary(self, level: float = 0.95) -> pd.DataFrame:
        """One row per time.

        ``estimate`` is the posterior median of the difference and ``se`` its SD. ``low`` and ``high``
        bound its pointwise interval, ``low_50`` and ``high_50`` the 50% one, and ``band_low`` and
        ``band_high`` the simultaneous band. ``p_positive`` is the probability that it is above zero.
        ``trend``, ``trend_low`` and ``trend_high`` describe the reference group's curve.
        """
        level = check_level(level)
        if level not in self._tables:
            self._tables[level] = self._summarise(level)
        return self._tables[level].copy()

    def _summarise(self, level: float) -> pd.DataFrame:
        tails = [(1 - level) / 2, (1 + level) / 2]
        difference = self._curve("difference")
        trend = bands.quantiles([0.5, *tails], self._curve("trend"))
        estimate, low, high, low_50, high_50 = bands.quantiles([0.5, *tails, 0.25, 0.75], difference)
        se, p_positive = bands.spread_and_sign(difference)
        band_low, band_high = bands.simultaneous_band(difference, level)
        columns = {
            "estimate": estimate,
            "se": se,
            "low": low,
            "high": high,
            "low_50": low_50,
            "high_50": high_50,
            "band_low": np.minimum(band_low, low),
            "band_high": np.maximum(band_high, high),
            "p_positive": p_positive,
            "trend": trend[0],
            "trend_low": trend[1],
            "trend_high": trend[2],
            "level": level,
            "kind": "credible",
            "contrast": self.contrast,
            "converged": self.converged,
        }
        return pd.DataFrame(columns, index=self.times)

    def _runs(self, simultaneous: bool, level: float) -> list[tuple[int, int, int]]:
        limits = self.summary(level)[["band_low", "band_high"] if simultaneous else ["low", "high"]]
        return bands.runs(*limits.to_numpy().T)

    def windows(self, simultaneous: bool = True, *, level: float = 0.95) -> pd.DataFrame:
        """The periods in which the groups differ: ``start`` and ``end``, both inclusive, and ``sign``.

        The simultaneous band allows for having looked at every time. Pointwise windows are longer, and
        appear by chance more often. A fit that failed adds the column ``converged``, all false.
        """
        first, last, sign = np.array(self._runs(simultaneous, level), dtype=np.int64).reshape(-1, 3).T
        table = pd.DataFrame({"start": self.times[first], "end": self.times[last], "sign": sign})
        return table if self.converged else table.assign(converged=False)

    def plot(self, level: float = 0.95) -> "Figure":
        """The data with both fitted curves above, and the difference with its bands below."""
        from bayesresample.display.series import GroupCurve, series_figure

        table, data = self.summary(level), self.data
        groups = []
        for k, label in enumerate(data.labels):
            curve = bands.quantiles(
                [0.5, (1 - level) / 2, (1 + level) / 2], *map(self._curve, CURVES[: k + 1])
            )
            name = f"{data.names['group']} {label}" + (" (reference)" if k == 0 else "")
            groups.append(
                GroupCurve(name, data.position[data.group == k], data.value[data.group == k], *curve)
            )
        return series_figure(
            table,
            groups,
            [(first, last) for first, last, _ in self._runs(True, level)],
            time_name=data.names["time"],
            value_name=data.names["value"],
            contrast=self._direction(),
            level=percent(level),
            warning=self.failure,
        )

    def _tree(self) -> Any:
        data, times = self.data, self.times
        if getattr(times, "tz", None) is not None:
            times = times.tz_convert(None)
        groups = {
            "posterior": self.draws,
            "sample_stats": {"diverging": self.divergent > 0},
            "observed_data": {"value": data.value},
            "constant_data": {"position": data.position, "group": data.group},
        }
        dims = {name: ["time"] for name in CURVES} | {
            name: ["row"] for name in ("value", "position", "group")
        }
        tree = build_tree(groups, dims, {"time": times.to_numpy()})
        tree["posterior"].attrs.update(
            contrast=self.contrast, engine=self.engine, seed=str(self.seed), notes="\n".join(self.notes)
        )
        return tree

    def to_arviz(self) -> Any:
        """The draws and the data, in the form that the installed ArviZ takes."""
        return for_installed_arviz(self._tree())

    def save(self, path: PathLike) -> None:
        """Write the draws and the data as netCDF, which ``arviz.from_netcdf`` opens."""
        with atomic_path(path) as partial:
            self._tree().to_netcdf(partial, engine="h5netcdf")

    def _direction(self) -> str:
        group, (first, second) = self.data.names["group"], self.data.labels
        return f"{group} {second} - {group} {first}"

    def _shown_table(self) -> None:
        return None

    def _windows_told(self, simultaneous: bool) -> list[str]:
        table, labels, found = self.summary(), time_labels(self.times), self._runs(simultaneous, 0.95)
        lines = []
        for first, last, sign in found[:_MOST_WINDOWS_TOLD]:
            peak = first + int(np.argmax(sign * table["estimate"].to_numpy()[first : last + 1]))
            estimate, low, high = (number(table[name].iloc[peak]) for name in ("estimate", "low", "high"))
            when = f"at {labels[first]}" if first == last else f"from {labels[first]} to {labels[last]}"
            size = f"by up to {estimate.lstrip('-')} (95% interval at {labels[peak]}: {low} to {high})"
            side = "higher" if sign > 0 else "lower"
            lines.append(f"  {self.data.names['group']} {self.data.labels[1]} is {side} {when}, {size}")
        if len(found) > len(lines):
            lines.append(f"  and {len(found) - len(lines)} more: see windows()")
        return lines or ["  nowhere"]

    def _headline(self) -> list[str]:
        data, counts = self.data, self.data.cell_sums()
        rows = counts.sum(axis=1)
        return [
            *([] if self.converged else ["NOT CONVERGED: do not rely on these numbers. See the note below."]),
            f"Difference in {data.names['value']} over {data.names['time']}: {self._direction()} "
            f"(the reference is {data.labels[0]})",
            "Where the groups differ, by the 95% simultaneous credible band:",
            *self._windows_told(True),
            "By 95% pointwise intervals, which do not allow for looking at every time:",
            *self._windows_told(False),
            f"Data: {rows[0]:,.0f} and {rows[1]:,.0f} independent rows at {len(self.times):,} "
            f"times, {np.sum(counts == 0):,} empty cells, {data.n_missing:,} incomplete rows left out",
            f"Engine: {self.engine}, {len(self.divergent)} chains of {self.divergent.shape[1]:,} draws, "
            f"seed {self.seed}",
            f"Checks: {worst_figures(self.diagnostics)}, {self.divergences} divergences",
        ]
