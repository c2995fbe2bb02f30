"""The frequentist check of a fit: a bootstrap band and a permutation test, both by subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayesresample.core.design import Design
from bayesresample.core.parallel import Runner
from bayesresample.core.result import Result
from bayesresample.display.text import percent
from bayesresample.errors import InputError
from bayesresample.resampling import reliability
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes import permutations
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.resampling.schemes.units import Ordinary
from bayesresample.resampling.significance.pvalues import count_tails, max_t
from bayesresample.timeseries import bands
from bayesresample.timeseries.contrast import CurveContrast, raw_differences, student_reach, subject_design
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import time_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POSTERIOR_COLUMNS = ["estimate", "low", "high", "band_low", "band_high"]


@dataclass(frozen=True, repr=False, eq=False)
class SeriesComparison(Result):
    """The posterior of the difference, beside what resampling whole subjects says about it.

    Attributes
    ----------
    table
        A row per time. The posterior's columns are those of the fit's summary. The ``bootstrap_`` columns
        are the raw difference of means, its pointwise interval and its simultaneous band. ``pvalue`` is
        the permutation test's, adjusted for all times by max-T. Times that a group lacks have NaN.
    verdict
        Whether the methods agree, and where they do not, in words.
    """

    table: pd.DataFrame
    verdict: str
    level: float
    n_resamples: int
    exact: bool
    seed: int
    _data: SeriesData
    _failure: str | None
    notes: Sequence[str]

    @property
    def pvalue(self) -> float:
        """For the null that the groups have the same distribution at every time."""
        return float(self.table["pvalue"].min())

    def summary(self) -> pd.DataFrame:
        return self.table.copy()

    def plot(self) -> "Figure":
        from bayesresample.display.series import comparison_figure

        return comparison_figure(self.table, self._data.captions(self.level, self._failure))

    def _headline(self) -> list[str]:
        unit = f"{self._data.unit_name}s"
        return [
            f"{self._data.direction}: the posterior beside the bootstrap and a permutation test of {unit}",
            self.verdict,
            f"{percent(self.level)} intervals, {self.n_resamples:,} resamples, seed {self.seed}",
        ]


def _estimator(design: Design, centre: np.ndarray) -> Estimator:
    statistic = CurveContrast(
        name="studentized difference",
        n_columns=2,
        n_groups=2,
        components=tuple(map(str, range(len(centre)))),
        cost=max(1, 20 * len(centre) // design.n_rows),
        scratch=64 * len(centre),
        centre=centre,
    )
    return Estimator(design, statistic, None)


def frequentist_table(
    data: SeriesData, total: int, level: float, seed: int, runner: Runner
) -> tuple[pd.DataFrame, bool, list[str]]:
    """The bootstrap's and the permutation test's columns, whether the test is exact, and any doubts."""
    counts = data.cell_sums()
    if data.n_subjects.min() < 2 or not (counts > 0).all(axis=0).any() or counts.max() < 2:
        raise InputError(
            "Resampling needs 2 or more subjects in each group, and times at which both groups are seen."
        )
    design, shared = subject_design(data, within_times=False)
    difference, error = raw_differences(design, len(shared))
    pivots = _estimator(design, difference).replicate(Ordinary(design, total, seed), runner)
    # The bands are symmetric: cells of a few subjects say too little about their skew.
    sizes = np.abs(pivots, out=pivots)
    own = bands.quantiles([level], sizes)[0]
    widest = np.quantile(sizes.max(axis=1), level)
    # So few cannot show their own tails either, so no limit is nearer than Student's.
    own = np.maximum(own, student_reach(design, 1 - level))
    limits = {"estimate": 0, "low": -own, "high": own, "band_low": -widest, "band_high": widest}
    table = pd.DataFrame(
        {f"bootstrap_{name}": difference + reach * error for name, reach in limits.items()}, shared
    )
    table *= data.standardisation()[1]
    notes = reliability.design_doubts(design)

    if data.subject is None:
        design, _ = subject_design(data, within_times=True)
    estimator = _estimator(design, np.zeros(len(shared)))
    plan = permutations.between_groups(
        estimator.design, partial(Arrangements, n_resamples=total, exact=None, seed=seed)
    )
    null = estimator.replicate(plan, runner, "Permuting")
    tolerance = np.full(len(shared), 1e-9)
    tails = count_tails(estimator.estimate, null, tolerance, "two-sided")
    adjusted = max_t(estimator.estimate, null, tolerance, "two-sided", tails).pvalues(plan.arrangements.exact)
    table = data.as_given(table).assign(pvalue=adjusted)
    return table.reindex(range(len(data.grid.times))), plan.arrangements.exact, notes


def _times_told(found: np.ndarray, labels: list[str]) -> str:
    spans = [labels[a] if a == b else f"{labels[a]} to {labels[b]}" for a, b, _ in bands.runs(found, found)]
    return (
        "at " + ", ".join(spans[:5]) + f" and {len(spans) - 5} more" * (len(spans) > 5)
        if spans
        else "nowhere"
    )


def _verdict(table: pd.DataFrame, level: float, neutral: float) -> str:
    signs = {
        name: np.sign(table[f"{prefix}estimate"].fillna(neutral) - neutral).to_numpy()
        * ((table[f"{prefix}band_low"] > neutral) | (table[f"{prefix}band_high"] < neutral)).to_numpy()
        for name, prefix in (("posterior", ""), ("bootstrap", "bootstrap_"))
    }
    found = [
        signs["posterior"] != 0,
        signs["bootstrap"] != 0,
        (table["pvalue"] <= 1 - level + 1e-12).to_numpy(),
    ]
    labels = time_labels(table.index)
    overall = f"permutation p = {table['pvalue'].min():.3g}"
    if (signs["posterior"] * signs["bootstrap"] < 0).any():
        return (
            f"The methods disagree on the direction "
            f"{_times_told(signs['posterior'] * signs['bootstrap'] < 0, labels)}. Check the model there."
        )
    if all(np.array_equal(found[0], other) for other in found[1:]):
        return f"The methods agree: the groups differ {_times_told(found[0], labels)} ({overall})."
    where = [_times_told(own, labels) for own in found]
    reason = (
        "The model pools neighbouring times, so it finds lasting differences that single times cannot "
        "show, but it assumes more."
    )
    if (~found[0] & (found[1] | found[2])).any():
        reason = (
            "The model smooths over brief differences, and assumes that all subjects vary alike: check "
            "its predictive plot."
        )
    return (
        f"The methods disagree. The posterior band finds a difference {where[0]}; the bootstrap band, "
        f"{where[1]}; the permutation test, {where[2]} ({overall}). {reason}"
    )


def compare_with_resampling(
    data: SeriesData,
    posterior: pd.DataFrame,
    failure: str | None,
    total: int,
    level: float,
    seed: int,
    runner: Runner,
) -> SeriesComparison:
    resampled, exact, notes = frequentist_table(data, total, level, seed, runner)
    table = pd.concat([posterior[_POSTERIOR_COLUMNS], resampled.set_axis(posterior.index)], axis=1)
    verdict = _verdict(table, level, float(data.log))
    return SeriesComparison(
        table, verdict, level, total, exact, seed, data, failure, [*filter(None, [failure]), *notes]
    )
