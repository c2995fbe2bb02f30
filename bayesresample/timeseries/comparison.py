"""The frequentist check of a fit: a bootstrap band and a permutation test, both by subject."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from bayesresample.core.parallel import Runner, spans
from bayesresample.core.result import Result
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.display.text import percent
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling.significance.pvalues import count_tails, max_t
from bayesresample.timeseries import bands
from bayesresample.timeseries.data import Contrast, SeriesData
from bayesresample.timeseries.labellings import Labellings
from bayesresample.timeseries.ratios import TwoMeans, ratio_limit
from bayesresample.timeseries.raw_means import Tracks
from bayesresample.timeseries.replicates import Bootstrap, Relabelling
from bayesresample.timeseries.verdict import weigh

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POSTERIOR_COLUMNS = ["estimate", "low", "high", "band_low", "band_high"]
_MOST_VALUES = 200_000_000
_VALUES_PER_BLOCK = 50_000
_FEW_UNITS = 5


class TooFewToResample(InputError):
    """The posterior has no check, as with one count for each group and time."""


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SeriesComparison(Result):
    """The posterior of the differences, beside what resampling whole subjects says about them.

    Attributes
    ----------
    table
        A row per time, in a block for each ``contrast``. The posterior's columns are those of the fit's
        summary. The ``bootstrap_`` columns are the difference of means, adjusted as the fit is, with its
        pointwise interval and its simultaneous band. ``pvalue`` is the permutation test's, adjusted for all
        times and contrasts by max-T. Times that a group lacks, and those of the baseline, have NaN.
    agree
        Whether all three methods find differences in the same contrasts, and at some of the same times.
    verdict
        That in words, with where each finds them.
    exact
        Whether the permutation test lists every arrangement.
    """

    table: pd.DataFrame
    agree: bool
    verdict: str
    level: float
    n_resamples: int
    exact: bool
    seed: int
    notes: Sequence[str]
    _data: SeriesData
    _contrasts: Sequence[Contrast]
    _failure: str | None

    @property
    def pvalue(self) -> float:
        """For the null that the groups have the same distribution at every time."""
        return float(self.table["pvalue"].min())

    def summary(self) -> pd.DataFrame:
        """A copy of ``table``."""
        return self.table.copy()

    def plot(self) -> "Figure":
        """The posterior's bands with the bootstrap's over them, and the permutation test's p-values."""
        from bayesresample.timeseries import figures

        return figures.compared(self._data, self._contrasts, self.table, self.level, self._failure)

    def _headline(self) -> list[str]:
        compared = self._data.compared(self._contrasts)
        return [
            f"{compared}: the posterior beside the bootstrap and a permutation test of "
            f"{self._data.unit_name}s",
            self.verdict,
            f"{percent(self.level)} intervals, {self.n_resamples:,} resamples, seed {self.seed}",
        ]


def _blocks(total: int, tracks: Tracks, n_columns: int) -> list[slice]:
    return spans(total, max(_VALUES_PER_BLOCK // max(len(tracks.unit), n_columns), 16))


def _reaches(
    boot: Bootstrap, used: np.ndarray, total: int, level: float, seed: int, runner: Runner
) -> dict[str, np.ndarray]:
    """How many standard errors each limit lies from the estimate."""
    n_units = len(boot.tracks.data.seen_in)

    def sizes_of(block: slice) -> np.ndarray:
        rng = child_generator(seed, Purpose.RESAMPLES, block.start)
        signs = 2.0 * rng.integers(2, size=(block.stop - block.start, n_units), dtype=np.int8) - 1
        return np.abs(boot.pivots(signs)[:, used])

    sizes = runner.run(sizes_of, _blocks(total, boot.tracks, len(used)), compiled=True, task="Resampling")
    # A few subjects cannot show their own tails, so no limit is nearer than Student's.
    own = np.maximum(bands.quantiles([level], sizes)[0], special.stdtrit(boot.df[used], (1 + level) / 2))
    widest = np.maximum(np.quantile(sizes.max(axis=1), level), own)
    return {"estimate": 0 * own, "low": -own, "high": own, "band_low": -widest, "band_high": widest}


def _limit(boot: Bootstrap, contrasts: Sequence[Contrast], used: np.ndarray, reach: np.ndarray) -> np.ndarray:
    data, scale = boot.tracks.data, boot.tracks.scale
    unit = np.tile(scale, len(contrasts))[used]
    if not (data.family.has_events and data.is_ratio):
        return data.as_given(unit * (boot.estimate[used] + reach * boot.error[used]))
    means, variances = scale * boot.fit.means + boot.tracks.level, scale**2 * boot.mean_variances
    for bound in (0, 1):  # Rounding must not leave a trace of an event.
        means[np.abs(means - bound) < 1e-9 * scale] = bound
    sides = [own[groups].ravel()[used] for own in (means, variances) for groups in np.transpose(contrasts)]
    return ratio_limit(data, TwoMeans._make([*sides, unit * boot.error[used]]), reach)


def _pvalues(test: Relabelling, labellings: Labellings, used: np.ndarray, runner: Runner) -> np.ndarray:
    observed = test.statistics(test.tracks.group[None])[0, used]
    null = runner.run(
        lambda block: test.statistics(labellings.block(block))[:, used],
        _blocks(labellings.total, test.tracks, len(used)),
        compiled=True,
        task="Permuting",
    )
    tolerance = np.full(len(observed), 1e-9)
    tails = count_tails(observed, null, tolerance, "two-sided")
    return max_t(observed, null, tolerance, "two-sided", tails).pvalues(labellings.exact)


def frequentist_table(
    data: SeriesData, contrasts: Sequence[Contrast], total: int, level: float, seed: int, runner: Runner
) -> tuple[pd.DataFrame, bool]:
    """The bootstrap's and the permutation test's columns, and whether the test is exact.

    Only the groups of the contrasts take part. Others may differ from them without harm to the test.
    """
    groups = sorted({group for contrast in contrasts for group in contrast})
    data = data.of_groups(groups)
    contrasts = [(groups.index(a), groups.index(b)) for a, b in contrasts]
    if (size := total * len(contrasts) * data.shape[1]) > _MOST_VALUES:
        raise InputError(
            f"Resamples times contrasts times times is {size:,}, and the limit is {_MOST_VALUES:,}. Lower "
            "n_resamples, or check one fit.contrast(a, b)."
        )
    tracks = Tracks.of(data)
    boot = Bootstrap(tracks, contrasts)
    used = np.isfinite(boot.estimate)
    if data.n_subjects.min() < 2 or not used.any() or boot.fit.counts.max() < 2:
        raise TooFewToResample(
            f"Resampling needs times at which both groups are seen, with 2 or more "
            f"{data.unit_name}s in a group."
        )
    reaches = _reaches(boot, used, total, level, seed, runner)
    limits = {f"bootstrap_{name}": _limit(boot, contrasts, used, reach) for name, reach in reaches.items()}
    table = pd.DataFrame(limits, np.flatnonzero(used))
    labellings = Labellings(data, total, seed)
    table["pvalue"] = _pvalues(Relabelling(tracks, contrasts), labellings, used, runner)
    if np.ptp(data.sizes):
        # Rows of unlike exposure cannot stand in for each other: a small one has no event for that alone.
        alone = 2 * special.ndtr(-np.abs(boot.estimate[used] / boot.error[used]))
        table["pvalue"] = np.maximum(table["pvalue"], alone * boot.is_sparse[used])
    return table.reindex(range(len(used))), labellings.exact


def compare_with_resampling(
    data: SeriesData,
    contrasts: Sequence[Contrast],
    posterior: pd.DataFrame,
    failure: str | None,
    total: int,
    level: float,
    seed: int,
    runner: Runner,
) -> SeriesComparison:
    resampled, exact = frequentist_table(data, contrasts, total, level, seed, runner)
    table = pd.concat([posterior[_POSTERIOR_COLUMNS], resampled.set_axis(posterior.index)], axis=1)
    if len(contrasts) > 1:
        table["contrast"] = posterior["contrast"]
    notes = []
    if failure:
        table["converged"], notes = False, [failure]
    if (fewest := data.n_subjects[np.ravel(contrasts)].min()) < _FEW_UNITS:
        doubt = f"With only {fewest} {data.unit_name}s in a group, the bootstrap's intervals are too narrow."
        notes.append(warn(doubt, DegenerateWarning))
    verdict = weigh(data, contrasts, table, level, failure is None)
    return SeriesComparison(
        table=table,
        agree=verdict.agree,
        verdict=verdict.text,
        level=level,
        n_resamples=total,
        exact=exact,
        seed=seed,
        notes=notes,
        _data=data,
        _contrasts=contrasts,
        _failure=failure,
    )
