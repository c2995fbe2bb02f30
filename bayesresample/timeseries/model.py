"""The two models, as lists of components. docs/time-series-model.md gives their equations.

Both engines work on standardised values.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayesresample.errors import InputError
from bayesresample.timeseries.by_code import scatter_by
from bayesresample.timeseries.components import Component, Law, Owner, Parameter, PriorKind, Profile, Scale
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.priors import SCALES, STARTS, subject_scales
from bayesresample.timeseries.spikes import Spikes, find_spikes
from bayesresample.timeseries.spread import choose_knots, usual_sd

# The least noise, in SDs of the data. Below it the likelihood is lost to rounding.
NOISE_FLOOR = 1e-6
# In the general model a wider start would be no flatter in any reported digit, and would cost precision.
_WIDEST_START = 100.0
# Each group's drift, as multiples of its fixed size. The length is a share of the series.
DRIFT = {"level": 0.7, "slope": 1.0, "walk": 0.1, "bend": 0.5, "length": 0.3}
# The widths of the priors that do not depend on the data's units.
WIDTHS = {
    "subject_length": 0.7,
    "subject_warp": 1.5,
    "group_scale": 0.25,
    "group_tilt": 0.25,
    "noise_ratio": 0.15,
    "spread": 0.5,
    "noise_power": 0.5,
    "drift_growth": 0.5,
}
# In mean gaps between times.
LEAST_LENGTH = 1.5
CENTRES = {"subject_length": float(np.log(0.35)), "noise_power": 0.7}
# Of the negative binomial's logarithm: the mean, the SD of what the groups share, and that of each one's own.
OVERDISPERSION_PRIOR = float(np.log(0.4)), 1.0, 0.25


def _significant(numbers: float | np.ndarray) -> np.ndarray:
    """Rounding away the last bits lets one seed give one answer in any units."""
    return np.vectorize(lambda number: float(f"{number:.10g}"))(numbers)


@dataclass(frozen=True, eq=False)
class SeriesModel:
    """What both engines are given. ``name`` is ``"general"`` or ``"article"``."""

    name: str
    data: SeriesData
    priors: Mapping[str, float]

    @property
    def has_noise(self) -> bool:
        """Whether ``sigma_obs`` is a parameter."""
        return True

    @property
    def has_spread(self) -> bool:
        """Whether the subjects and the noise may vary more at some times and in some groups."""
        return self.name != "article"

    @property
    def is_overdispersed(self) -> bool:
        """Whether each group has a negative binomial's overdispersion."""
        return self.data.family.is_count and self.data.family.scale_name is not None

    @property
    def n_alike(self) -> int:
        """At how many of the first times the groups share one spread."""
        return 0

    @property
    def rows_apart(self) -> bool:
        """Whether independent rows cannot be summed into one cell for each group and time."""
        return False

    @cached_property
    def unit(self) -> float:
        return self.data.standardisation()[1]

    @property
    def origin(self) -> float:
        return self.data.standardisation()[0]

    @cached_property
    def values(self) -> np.ndarray:
        return np.round(self.data.value / self.unit - self.origin / self.unit, 10)

    @property
    def level_mean(self) -> float:
        return round((self.priors["level_mean"] - self.origin) / self.unit, 10)

    @property
    def x(self) -> np.ndarray:
        return np.round(self.data.x / self.data.x_units, 10)

    def width(self, prior: str) -> float:
        """Of a prior that has the data's units."""
        width = float(_significant(self.priors[prior] / self.unit))
        is_capped = self.name == "general" and not prior.startswith("sigma")
        return min(width, _WIDEST_START) if is_capped else width

    @cached_property
    def gap(self) -> np.ndarray:
        return np.round(self.data.grid.gap, 12).clip(min=1e-12)

    @cached_property
    def clock(self) -> np.ndarray:
        """The time of the drift and the subjects, from 0 to 1.

        It is the mean of real time and rank, as studies look more often where things change fast.
        """
        return (np.append(0, np.cumsum(self.gap)) / self.gap.sum() + np.linspace(0, 1, len(self.gap) + 1)) / 2

    @property
    def least_length(self) -> float:
        """A subject's wave that faded any faster between visits would be noise by another name."""
        return LEAST_LENGTH / len(self.gap)

    @cached_property
    def knots(self) -> np.ndarray:
        return (
            np.array([0, len(self.gap)])
            if self.name == "article"
            else choose_knots(self.data, self.tamed_values)
        )

    @property
    def anchor(self) -> int:
        """The knot at which the spread is one, so that the scales are SDs in mid-series."""
        return int(np.abs(self.knots - len(self.clock) // 2).argmin())

    @cached_property
    def usual_sd(self) -> np.ndarray:
        return _significant(usual_sd(self.data, self.tamed_values))

    @cached_property
    def drift_size(self) -> np.ndarray:
        """At each time. Learnt from the differences themselves, it would shrink real ones away."""
        if "sigma_drift" in self.priors:
            return np.full(len(self.clock), self.width("sigma_drift"))
        return self.usual_sd

    @property
    def rounding_variance(self) -> float:
        return float(np.diff(np.unique(self.values)).min() ** 2 / 12)

    @cached_property
    def spikes(self) -> Spikes:
        return find_spikes(self.data, self.values)

    @property
    def tamed_values(self) -> np.ndarray:
        """Without their spikes, for a rough idea of the spread."""
        return self.values - np.bincount(self.spikes.rows, self.spikes.heights, len(self.values))

    @cached_property
    def extra_noise(self) -> np.ndarray:
        """A variance for each group and time, beyond the noise that is learnt.

        A spike adds to that of its own cell, as it would in Welch's test. Left to the scales, it would bend
        them all. Rows that are all tied show only that the noise is below their rounding.
        """
        data, counts = self.data, self.data.cell_sums()
        if self.name == "article":
            return np.full(data.shape, NOISE_FLOOR**2)
        heights = self.spikes.heights * np.isinf(data.family.df)  # Heavy tails allow for spikes already.
        squares = data.cell_sums(np.bincount(self.spikes.rows, heights**2, len(self.values)))
        scatter, df = scatter_by(data.cell, self.values, counts.size)
        is_tied = ((df > 0) & (scatter < 1e-22)).reshape(data.shape)
        of_ties = max(self.rounding_variance, 1e-6 * self.usual_sd.max() ** 2)
        return _significant(squares / np.maximum(counts, 1) + is_tied * of_ties + NOISE_FLOOR**2)

    @property
    def owners(self) -> dict[str, Owner]:
        """Of the subjects' curves, by the word in their scales' names."""
        if self.data.subject is None:
            return {}
        return {"subject": Owner.TRACK} | ({"shared": Owner.SUBJECT} if self.data.n_paired else {})

    @property
    def has_both(self) -> bool:
        """Whether there are subjects' curves and noise, which share the jitter between them."""
        return bool(self.owners) and self.has_noise

    @property
    def most_tracks(self) -> int:
        """Of one subject."""
        return int(self.data.seen_in.sum(axis=1).max())

    @cached_property
    def components(self) -> list[Component]:
        """A row is the sum of their curves, its covariates' terms, and noise."""
        starts = (Scale(factor=self.width("level")), Scale(factor=self.width("slope")))
        trend = Component("trend", Law.TREND, Owner.STUDY, Profile.EVEN, (*starts, Scale("sigma_trend")))
        if self.name == "article":
            scales = (Scale(factor=self.width("difference")), Scale("sigma_difference"))
            return [trend, Component("jumps", Law.JUMPS, Owner.OTHER_GROUP, Profile.EVEN, scales)]
        # Two groups' jumps differ by a walk with the article's scales.
        jumps = (Scale("line_growth", self.width("difference") / np.sqrt(2)), Scale("sigma_difference", 0.5))
        line = tuple(Scale("line_growth", DRIFT[part]) for part in ("level", "slope"))
        wave = (
            *(Scale("wave_growth", DRIFT[part]) for part in ("walk", "bend")),
            Scale(factor=DRIFT["length"]),
        )
        components = [
            trend,
            Component("jumps", Law.JUMPS, Owner.GROUP, Profile.AFTER_BASELINE, jumps),
            Component("drift line", Law.LINE, Owner.GROUP, Profile.DRIFT, line),
            Component("drift wave", Law.WAVE, Owner.GROUP, Profile.DRIFT, wave),
        ]
        for word, owner in self.owners.items():
            level, slope, walk, bend = map(Scale, subject_scales(word))
            components += [
                Component(f"{word} line", Law.LINE, owner, Profile.SPREAD, (level, slope)),
                Component(
                    f"{word} wave",
                    Law.WAVE,
                    owner,
                    Profile.SPREAD,
                    (walk, bend, Scale("subject_length"), Scale("subject_warp")),
                ),
            ]
        return components

    @cached_property
    def parameters(self) -> list[Parameter]:
        """Those of the noise and the subjects, then those of the groups' curves, and last the trend's."""

        def scale(name: str) -> Parameter:
            return Parameter(name, PriorKind.HALF_NORMAL, self.width(name))

        def fixed(name: str, prior: PriorKind, size: int = 1) -> Parameter:
            return Parameter(name, prior, WIDTHS[name], CENTRES.get(name, 0.0), size)

        if self.name == "article":
            return [scale(name) for name in ("sigma_obs", "sigma_difference", "sigma_trend")]
        of_subjects = [scale(name) for word in self.owners for name in subject_scales(word)]
        if self.owners:
            of_subjects += [
                replace(fixed("subject_length", PriorKind.LOG_NORMAL), least=self.least_length),
                fixed("subject_warp", PriorKind.NORMAL),
                *[fixed("noise_power", PriorKind.NORMAL)] * self.has_noise,
            ]
        between_groups = ["group_scale", "group_tilt"] * self.has_spread + ["noise_ratio"] * self.has_both
        return [
            *map(scale, ["sigma_obs"] * self.has_noise),
            *of_subjects,
            *(fixed(name, PriorKind.STUDENT, len(self.data.labels) - 1) for name in between_groups),
            *(
                Parameter(name, PriorKind.STUDENT, WIDTHS["spread"] * np.sqrt(gap))
                for name, gap in zip(self.step_names, np.diff(self.clock[self.knots]), strict=False)
            ),
            scale("sigma_difference"),
            *(
                Parameter(f"{part}_growth", PriorKind.PARETO, WIDTHS["drift_growth"])
                for part in ("line", "wave")
            ),
            scale("sigma_trend"),
        ]

    @property
    def step_names(self) -> list[str]:
        """Of the changes in the log spread from each knot to the next."""
        return [f"spread_step[{k}]" for k in range(len(self.knots) - 1) if self.has_spread]

    @property
    def scalar_names(self) -> list[str]:
        """The parameters that a fit reports as they are. The others set the spread and the groups' scales."""
        names = [parameter.name for parameter in self.parameters if parameter.prior != PriorKind.STUDENT]
        return [*(name for name in SCALES if name in names), *(name for name in names if name not in SCALES)]

    def check_noise_shows(self) -> int:
        """Rows that are tied within every cell prove that there is no noise, and no posterior exists.

        A few are the work of rounding, and their number is returned. More are copies, and are refused.
        """
        data = self.data
        same_cell = (np.diff(data.position) == 0) & (np.diff(data.group) == 0)
        same_cell &= True if data.subject is None else np.diff(data.subject) == 0
        repeats = int(same_cell.sum())
        if np.diff(self.values)[same_cell].any():
            return 0
        if repeats > max(3, len(self.values) // 10):
            raise InputError(
                f"At each time, all of a {'group' if data.subject is None else 'subject'}'s rows have the "
                f"same {data.names['value']!r}, so the noise cannot be measured. If the rows are copies, "
                "drop them with DataFrame.drop_duplicates."
            )
        return repeats

    def article_data(self) -> dict[str, Any]:
        """The data block of ``stan/two_group_series.stan``."""
        rows, total = self.data.cell_sums(), self.data.cell_sums(self.values)
        rounding = self.check_noise_shows() * self.rounding_variance
        return {
            "gap": self.gap,
            "rows_at": np.stack([rows.sum(axis=0), rows[1]]),
            "total": np.stack([total.sum(axis=0), total[1]]),
            "sum_of_squares": float(np.sum(self.values**2) + rounding),
            "scale_prior": np.array([self.width(name) for name in SCALES]),
            "start_prior": np.array([self.width(name) for name in STARTS]),
            "level_mean": self.level_mean,
            "noise_floor": NOISE_FLOOR,
        }
