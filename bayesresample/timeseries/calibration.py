"""The false-alarm rate on the user's own data, from random splits within a group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesresample.core.parallel import Runner, spans
from bayesresample.core.result import Result
from bayesresample.core.scores import wilson
from bayesresample.core.seeds import child_generator
from bayesresample.display.text import percent
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.timeseries import bands
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.model import Run
from bayesresample.timeseries.sampling import DEFAULT_DRAWS, DEFAULT_WARMUP, Problem

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SUBJECTS = 4


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """How often a difference was found between two random halves of one group, where there is none.

    ``alarms`` has a row for each split, which says whether each kind of window was found.
    """

    alarms: pd.DataFrame
    level: float
    seed: int
    _split: str
    notes: Sequence[str]

    @property
    def rate(self) -> float:
        """The share of splits in which the simultaneous band found a window."""
        return float(self.alarms["simultaneous"].mean())

    def summary(self) -> pd.DataFrame:
        """Each kind of window's false-alarm rate, with its 95% Monte Carlo interval."""
        rates, n = self.alarms.mean(), len(self.alarms)
        limits = {
            name: [wilson(rate, n, p) for rate in rates] for name, p in (("low", 0.025), ("high", 0.975))
        }
        return pd.DataFrame(
            {"estimate": rates, **limits, "level": 0.95, "method": "wilson", "kind": "confidence"}
        )

    def plot(self) -> "Figure":
        from bayesresample.display.distributions import intervals_figure

        return intervals_figure(self.summary(), self._headline()[0])

    def _headline(self) -> list[str]:
        return [
            f"False alarms of {percent(self.level)} windows in {len(self.alarms):,} random splits of "
            f"{self._split}",
            f"The simultaneous rate should be at most {percent(1 - self.level)}. Seed {self.seed}",
        ]


def split_in_two(data: SeriesData, group: int, rng: np.random.Generator) -> SeriesData:
    """One group's subjects, or independent rows, dealt at random into two."""
    rows = np.flatnonzero(data.group == group)
    unit = np.unique(rows if data.subject is None else data.subject[rows], return_inverse=True)[1]
    unit = rng.permutation(n := unit.max() + 1)[unit]
    order = np.lexsort((unit, data.position[rows]))
    rows, unit = rows[order], unit[order]
    subject = None if data.subject is None else unit
    return replace(
        data,
        position=data.position[rows],
        group=(unit >= n // 2).astype(np.intp),
        subject=subject,
        value=data.value[rows],
    )


def calibrate(
    data: SeriesData,
    priors: Mapping[str, float],
    groups: Sequence[int],
    n_splits: int,
    level: float,
    seed: int,
    runner: Runner,
) -> Calibration:
    unit = f"{data.unit_name}s"
    if not (groups := [group for group in groups if data.n_subjects[group] >= _LEAST_SUBJECTS]):
        raise InputError(f"A group needs at least {_LEAST_SUBJECTS} {unit} to be split in two.")

    def one_split(block: slice) -> np.ndarray:
        rng = child_generator(seed, 11, block.start)
        halves = split_in_two(data, groups[block.start % len(groups)], rng)
        run = Run(4, DEFAULT_DRAWS, DEFAULT_WARMUP, 1, int(rng.integers(2**48)), 1, False)
        difference = (
            Problem(halves, priors).sample("gibbs", run).curves[:, :, 1].reshape(-1, len(data.grid.times))
        )
        pointwise = bands.quantiles([(1 - level) / 2, (1 + level) / 2], difference)
        return np.array(
            [
                [
                    bool(bands.runs(*limits))
                    for limits in (bands.simultaneous_band(difference, level), pointwise)
                ]
            ]
        )

    found = runner.run(one_split, spans(n_splits, 1), compiled=True, task="Splitting", costly=True)
    notes = []
    if wilson(rate := found[:, 0].mean(), n_splits, 0.025) > 1 - level:
        doubt = (
            f"The band finds a difference in {rate:.0%} of splits where there is none, so trust its "
            "windows less."
        )
        notes.append(
            warn(doubt + " Try log=True, and look at fit.compare() and fit.plot('predictive').", ModelWarning)
        )
    split = f"the {unit} of {data.names['group']} {' or '.join(data.labels[group] for group in groups)}"
    return Calibration(pd.DataFrame(found, columns=["simultaneous", "pointwise"]), level, seed, split, notes)
