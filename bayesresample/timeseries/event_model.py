"""The general model for counts and yes-or-no outcomes, whose components add up on the scale of the link."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from bayesresample.timeseries import rough_events
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.model import NOISE_FLOOR, SeriesModel
from bayesresample.timeseries.spikes import Spikes

# Events say too little about the spread to give it more.
_MOST_KNOTS = 6
# An effect on a subject's log odds is larger than the population's. Less drift would shrink real ones.
_TRIALS_DRIFT = 2


class EventModel(SeriesModel):
    """Its noise is added under the link, once to each subject's cell or independent row.

    That allows for counts that vary more than Poisson's law or the binomial says. The negative binomial
    has a noise of its own instead, and a single trial cannot show any.
    """

    unit, origin = 1.0, 0.0

    @cached_property
    def has_noise(self) -> bool:
        return not (self.is_overdispersed or self.data.has_single_trials)

    @property
    def has_spread(self) -> bool:
        """The variance of a single trial is fixed by its mean."""
        return self.has_noise or (bool(self.owners) and self.data.family.is_count)

    @property
    def n_alike(self) -> int:
        """A population's average depends on its spread, so groups that are equal must share that too."""
        return self.data.n_equal

    @property
    def rows_apart(self) -> bool:
        return self.has_noise and not self.owners

    @cached_property
    def values(self) -> np.ndarray:
        """Only rough ones, at which the chains start."""
        return np.round(rough_events.levels(self.data), 10)

    @cached_property
    def knots(self) -> np.ndarray:
        n_knots = min(len(self.clock), _MOST_KNOTS) if self.has_spread else 2
        return np.linspace(0, len(self.gap), n_knots).round().astype(np.int64)

    @cached_property
    def usual_sd(self) -> np.ndarray:
        factor = _TRIALS_DRIFT if self.data.has_single_trials else 1
        return np.full(len(self.clock), round(factor * rough_events.linked_sd(self.data), 10))

    @cached_property
    def spikes(self) -> Spikes:
        return Spikes(np.zeros(0, dtype=np.intp), np.zeros(0), np.zeros(0, dtype=bool))

    @cached_property
    def extra_noise(self) -> np.ndarray:
        return np.full(self.data.shape, NOISE_FLOOR**2)

    def check_noise_shows(self) -> int:
        """Events have a noise of their own, so ties prove nothing."""
        return 0


def model_of(name: str, data: SeriesData, priors: Mapping[str, float]) -> SeriesModel:
    return (EventModel if data.family.has_events else SeriesModel)(name, data, priors)
