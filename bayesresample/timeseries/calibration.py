"""The false-alarm rate on the user's own data, from random splits in which no difference exists."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesresample.core.parallel import Runner, spans
from bayesresample.core.result import Result
from bayesresample.core.scores import wilson
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.display.text import percent
from bayesresample.errors import InputError, ModelWarning, warn
from bayesresample.timeseries import bands
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.labellings import Labellings
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Run
from bayesresample.timeseries.sampling import attempts

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEAST_SUBJECTS = 4


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Result):
    """How often a difference was found in random splits of the data, where there is none.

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
        """The two rates with their intervals."""
        from bayesresample.display.distributions import intervals_figure

        return intervals_figure(self.summary(), self._headline()[0])

    def _headline(self) -> list[str]:
        return [
            f"False alarms of {percent(self.level)} windows in {len(self.alarms):,} random splits of "
            f"{self._split}",
            f"The simultaneous rate should be at most {percent(1 - self.level)}. Seed {self.seed}",
        ]


def _in_order(data: SeriesData) -> SeriesData:
    return data.take(np.lexsort((data.track, data.position)))


def split_in_two(data: SeriesData, group: int, rng: np.random.Generator) -> SeriesData:
    """One group's subjects, or independent rows, dealt at random into two."""
    own = data.of_groups([group])
    half = rng.permutation(len(own.seen_in)) >= len(own.seen_in) // 2
    return _in_order(replace(own, group=half[own.unit].astype(np.intp), labels=("first", "second")))


def relabelled(data: SeriesData, rng: np.random.Generator) -> SeriesData:
    """The groups dealt anew, within each subject that is seen in several."""
    labellings = Labellings(data, 0, int(rng.integers(2**48)))
    return _in_order(replace(data, group=labellings.block(slice(0, 1))[0, data.track].astype(np.intp)))


def _alarms(model: SeriesModel, level: float, rng: np.random.Generator) -> list[bool]:
    """Whether the simultaneous band, and then the pointwise intervals, find a difference."""
    curves = next(attempts(model, "gibbs", Run(seed=int(rng.integers(2**48)), chains=2))).curves
    differences = list(curves.reshape(-1, *model.data.shape)[:, 1:, model.data.n_equal :].swapaxes(0, 1))
    pointwise = np.hstack([bands.limits(level, own)[1:] for own in differences])
    return [
        bool(np.any((low > 0) | (high < 0)))
        for low, high in (bands.simultaneous_band(differences, level), pointwise)
    ]


def calibrate(
    model: SeriesModel,
    fitted: np.ndarray,
    groups: Sequence[int] | None,
    n_splits: int,
    level: float,
    seed: int,
    runner: Runner,
) -> Calibration:
    """Halve the groups in turn. With no ``groups``, take out the ``fitted`` differences and relabel pairs."""
    data, unit = model.data, f"{model.data.unit_name}s"
    if groups is None and data.family.has_events:
        split = f"the groups within {unit}"
    elif groups is None:
        data = replace(data, value=data.value - (fitted - fitted[0])[data.group, data.position])
        split = f"the groups within {unit}, less the fitted differences"
    elif groups := [group for group in groups if data.n_subjects[group] >= _LEAST_SUBJECTS]:
        split = f"the {unit} of {data.names['group']} {' or '.join(data.labels[group] for group in groups)}"
    else:
        raise InputError(f"A group needs at least {_LEAST_SUBJECTS} {unit} to be split in two.")

    def one_split(block: slice) -> np.ndarray:
        rng = child_generator(seed, Purpose.SERIES_SPLITS, block.start)
        own = (
            relabelled(data, rng)
            if groups is None
            else split_in_two(data, groups[block.start % len(groups)], rng)
        )
        return np.array([_alarms(replace(model, data=own), level, rng)])

    found = runner.run(one_split, spans(n_splits, 1), compiled=True, task="Splitting", costly=True)
    notes = []
    if wilson(rate := found[:, 0].mean(), n_splits, 0.025) > 1 - level:
        doubt = (
            f"The band finds a difference in {rate:.0%} of splits where there is none, so trust its "
            "windows less."
        )
        remedy = " Look at fit.compare() and fit.plot('predictive'), and try another family or log=True."
        notes.append(warn(doubt + remedy, ModelWarning))
    return Calibration(pd.DataFrame(found, columns=["simultaneous", "pointwise"]), level, seed, split, notes)
