"""A fitted two-group series."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count, check_level
from bayesresample.core.diagnostics import shortfalls
from bayesresample.core.inference_data import for_installed_arviz
from bayesresample.core.parallel import Runner
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Result
from bayesresample.core.seeds import Rng, child_generator, resolve_seed
from bayesresample.errors import InputError
from bayesresample.files import PathLike
from bayesresample.timeseries import bands, checks, finding, questions, storage
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import time_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from bayesresample.timeseries.calibration import Calibration
    from bayesresample.timeseries.comparison import SeriesComparison


@dataclass(frozen=True, repr=False, eq=False)
class SeriesFit(Result):
    """The posterior of `two_group_series`.

    With ``log=True`` every difference is reported as a ratio, and ``rope`` is a ratio too, such as 1.1.

    Attributes
    ----------
    draws
        Arrays (chain, draw, ...) by name, in the data's units or their logarithm. Curves have a time axis.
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
    notes: list[str]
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

    @cached_property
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

    @cached_property
    def _flat(self) -> dict[str, np.ndarray]:
        """The draws with their chains strung together."""
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in self.draws.items()}

    def _rope(self, rope: Any) -> float:
        """The size that matters, on the model's scale."""
        if rope is None:
            return 0.0
        if not (isinstance(rope, numbers.Real) and (1 if self.data.log else 0) <= float(rope) < math.inf):
            what = (
                "a ratio from 1 up, such as 1.1" if self.data.log else "a size from 0 up, in the data's units"
            )
            raise InputError(f"rope={rope!r} must be {what}. It applies in both directions.")
        return math.log(rope) if self.data.log else float(rope)

    def _flagged(self, table: pd.DataFrame) -> pd.DataFrame:
        return table if self.converged else table.assign(converged=False)

    def _described(self, table: pd.DataFrame, level: float) -> pd.DataFrame:
        sizes = table.columns.difference(["se", "p_positive", "p_beyond"])
        table = table.assign(**self.data.as_given(table[sizes]))
        return table.assign(level=level, kind="credible", contrast=self.contrast, converged=self.converged)

    def _table(self, level: float) -> pd.DataFrame:
        """The summary on the model's scale."""
        if (level := check_level(level)) not in self._tables:
            table = bands.pointwise_table(self._flat["trend"], self._flat["difference"], level)
            low, high = bands.simultaneous_band(self._flat["difference"], level)
            table.insert(6, "band_low", np.minimum(low, table["low"]))
            table.insert(7, "band_high", np.maximum(high, table["high"]))
            self._tables[level] = table.set_axis(self.times)
        return self._tables[level]

    def summary(self, level: float = 0.95, *, rope: float | None = None) -> pd.DataFrame:
        """One row per time.

        ``estimate`` is the posterior median of the difference and ``se`` its SD on the model's scale.
        ``low`` and ``high`` bound its pointwise interval, ``low_50`` and ``high_50`` the 50% one, and
        ``band_low`` and ``band_high`` the simultaneous band. ``p_positive`` is the probability that the
        second group is higher, and with ``rope``, ``p_beyond`` that the difference is larger than that
        either way. ``trend``, ``trend_low`` and ``trend_high`` describe the reference group's curve.
        """
        table = self._table(level)
        if rope is not None:
            table = table.assign(p_beyond=(np.abs(self._flat["difference"]) > self._rope(rope)).mean(axis=0))
        return self._described(table, level)

    def at(self, times: Any, level: float = 0.95) -> pd.DataFrame:
        """The pointwise columns of `summary` at any times within the series, observed or not."""
        wanted = questions.like_grid(self.times, times)
        curves = questions.curves_at(self._flat, self.data.grid, wanted, child_generator(self.seed, 12))
        return self._described(
            bands.pointwise_table(curves[0], curves[1], check_level(level)).set_axis(wanted.rename("time")),
            level,
        )

    def _runs(
        self, simultaneous: bool, level: float, rope: float | None = None
    ) -> list[tuple[int, int, int]]:
        low, high = (
            self._table(level)[["band_low", "band_high"] if simultaneous else ["low", "high"]].to_numpy().T
        )
        return bands.runs(low - self._rope(rope), high + self._rope(rope))

    def windows(
        self, simultaneous: bool = True, *, level: float = 0.95, rope: float | None = None
    ) -> pd.DataFrame:
        """The periods in which the groups differ, by more than ``rope``: ``start``, ``end`` and ``sign``.

        Both ends are inclusive. The simultaneous band allows for having looked at every time. Pointwise
        windows are longer, and appear by chance more often. A fit that failed adds the column
        ``converged``, all false.
        """
        first, last, sign = np.array(self._runs(simultaneous, level, rope), dtype=np.int64).reshape(-1, 3).T
        return self._flagged(
            pd.DataFrame({"start": self.times[first], "end": self.times[last], "sign": sign})
        )

    def timing(
        self, simultaneous: bool = True, *, level: float = 0.95, rope: float | None = None
    ) -> pd.DataFrame:
        """The ``onset``, ``end`` and ``duration`` (end less onset) of each window, each with an interval.

        In each draw a window is the run of times, through its peak, where the difference is beyond
        ``threshold``: ``rope``, or by default half the peak. ``probability`` is the share of draws that
        have such a run. An onset or end at the edge of the series may really lie outside it.
        """
        rows, shares = {}, [0.5, (1 - level) / 2, (1 + level) / 2]
        for k, (first, last, sign) in enumerate(self._runs(simultaneous, level, rope)):
            heights = sign * self._table(level)["estimate"].to_numpy()[first : last + 1]
            threshold = heights.max() / 2 if rope is None else self._rope(rope)
            above = sign * self._flat["difference"] > threshold
            onsets, ends = (
                self.times[part] for part in questions.run_around(above, first + int(heights.argmax()))
            )
            for name, values in (("onset", onsets), ("end", ends), ("duration", ends - onsets)):
                limits = pd.Series(values).quantile(shares, interpolation="nearest")
                rows[k, name] = [
                    *limits,
                    self.data.as_given(sign * threshold),
                    len(onsets) / len(above),
                    level,
                    "credible",
                ]
        columns = ["estimate", "low", "high", "threshold", "probability", "level", "kind"]
        index = pd.MultiIndex.from_tuples(list(rows), names=["window", "quantity"])
        return self._flagged(pd.DataFrame(list(rows.values()), index, columns))

    def probability(self, rope: float, *, start: Any = None, end: Any = None) -> float:
        """The probability that the groups differ by more than ``rope`` at some time of a period."""
        difference = self._flat["difference"][:, questions.period(self.times, start, end)]
        return float(np.mean(np.maximum(difference.max(axis=1), -difference.min(axis=1)) > self._rope(rope)))

    def _posterior_of(self, what: str, values: np.ndarray, period: slice) -> Posterior:
        label = f"{what} {'ratio' if self.data.log else 'difference'}"
        times = time_labels(self.times[period])
        return Posterior.of(
            self.data.as_given(values).reshape(self.divergent.shape),
            [label],
            method=self.engine,
            seed=self.seed,
            heading=f"The {label}, {self.data.direction}, from {times[0]} to {times[-1]}",
            notes=list(self.notes),
        )

    def average(self, start: Any = None, end: Any = None) -> Posterior:
        """The mean difference over a period, in which each time counts for the stretch that it stands for."""
        period = questions.period(self.times, start, end)
        weights = questions.stretches(self.data.grid)[period]
        return self._posterior_of(
            "average", self._flat["difference"][:, period] @ (weights / weights.sum()), period
        )

    def peak(self, start: Any = None, end: Any = None) -> Posterior:
        """The largest difference over a period in either direction, with its sign."""
        period = questions.period(self.times, start, end)
        lowest, highest = (
            extreme(self._flat["difference"][:, period], axis=1) for extreme in (np.min, np.max)
        )
        return self._posterior_of("peak", np.where(highest > -lowest, highest, lowest), period)

    def compare(
        self,
        *,
        n_resamples: int | None = None,
        level: float = 0.95,
        rng: Rng = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> "SeriesComparison":
        """Set a bootstrap band and a max-T permutation test, both of whole subjects, beside the posterior.

        They assume no model, and use each time's raw means. ``n_resamples`` is 9,999, or 1,999 past 1,000
        times. The seed is the fit's unless ``rng`` gives another.
        """
        from bayesresample.timeseries.comparison import compare_with_resampling

        usual = 9999 if len(self.times) <= 1000 else 1999
        total = check_count("n_resamples", usual if n_resamples is None else n_resamples, 19)
        seed = self.seed if rng is None else resolve_seed(rng)
        return compare_with_resampling(
            self.data, self.summary(level), self.failure, total, level, seed, Runner(workers, progress)
        )

    def calibrate(
        self,
        n_splits: int = 200,
        *,
        group: Any = None,
        level: float = 0.95,
        rng: Rng = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> "Calibration":
        """The false-alarm rate on these data: how often two random halves of one group are found to differ.

        The groups take turns unless ``group`` names one. Each split is a fit by the built-in engine.
        """
        from bayesresample.timeseries.calibration import calibrate

        labels = self.data.labels
        groups = [0, 1] if group is None else [labels.index(check_choice("group", str(group), labels))]
        seed = self.seed if rng is None else resolve_seed(rng)
        total = check_count("n_splits", n_splits, most=100_000)
        return calibrate(
            self.data, self.priors, groups, total, check_level(level), seed, Runner(workers, progress)
        )

    def loo(self) -> pd.Series:
        """ArviZ's leave-one-out estimate of predictive accuracy. ``unit`` says what is left out.

        With subjects it is a whole subject, so the score is for predicting a new one. ``n_unreliable``
        counts the units whose Pareto k is too high for the estimate to be trusted.
        """
        return checks.leave_one_out(self._checked_tree("log_likelihood"), self.data, self.notes)

    def sensitivity(self) -> pd.DataFrame:
        """ArviZ's power-scaling check of the scales and the difference. Above 0.05, the ``prior`` matters."""
        return checks.prior_sensitivity(self._checked_tree("log_likelihood", "log_prior"), self.data)

    def plot(self, kind: str = "fit", *, level: float = 0.95) -> "Figure":
        """``"fit"``: the curves and their difference.

        ``"predictive"``: predictive intervals and residuals.
        """
        from bayesresample.timeseries import figures

        captions = self.data.captions(check_level(level), self.failure)
        if check_choice("kind", kind, ("fit", "predictive")) == "predictive":
            return figures.predictive(self.data, self._flat, captions, child_generator(self.seed, 13))
        windows = [(first, last) for first, last, _ in self._runs(True, level)]
        return figures.fitted(self.data, self._flat, self.summary(level), windows, captions)

    def _checked_tree(self, *groups: str) -> Any:
        rng = child_generator(self.seed, 14)
        return storage.to_tree(
            self, checks.arviz_groups(groups, self.data, self._flat, self.priors, len(self.divergent), rng)
        )

    def to_arviz(self, pointwise: bool | None = None) -> Any:
        """The draws and the data, in the form that the installed ArviZ takes.

        ``pointwise`` adds the log likelihood, the log prior, and predictive draws for new subjects. By
        default they are added if draws times rows is at most 20 million.
        """
        if pointwise is None:
            pointwise = self.divergent.size * len(self.data.value) <= 20_000_000
        return for_installed_arviz(self._checked_tree(*checks.GROUPS * pointwise))

    def save(self, path: PathLike) -> None:
        """Write the fit as netCDF, whole or not at all. `load` and ``arviz.from_netcdf`` open it."""
        storage.save(self, path)

    def finding(self, level: float = 0.95, *, rope: float | None = None) -> str:
        """What printing the fit says, at any level and for any size that matters."""
        return "\n".join([*finding.lines(self, level, rope), *(f"Note: {note}" for note in self.notes)])

    def _shown_table(self) -> None:
        return None

    def _headline(self) -> list[str]:
        return finding.lines(self, 0.95, None)
