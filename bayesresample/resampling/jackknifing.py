"""The jackknife."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.declare import DesignOptions, declare
from bayesresample.core.design import Design
from bayesresample.core.intervals import Interval, interval_columns, interval_from, labelled, stack
from bayesresample.core.parallel import Runner
from bayesresample.core.result import Result
from bayesresample.core.scores import normal_score
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import doubts
from bayesresample.resampling.arrangements import Arrangements
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.estimator import MOST_STORED, Estimator, bind
from bayesresample.resampling.leaving_out import InOneBlock, leave_one_out, small_sample_terms, within_strata
from bayesresample.resampling.statistics.ranks import KolmogorovSmirnov, WindowMean

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class JackknifeResult(Result):
    """The jackknife's standard error and bias, and each unit's influence.

    Attributes
    ----------
    values
        The statistic without each unit, in the order of ``units``; for delete-d, without each subset.
    pseudo_values, influence
        For each unit, from leaving it out alone. For a mean they are the value and its deviation.
    units
        The labels of the rows, or of the pairs or clusters in sort order.
    """

    _estimator: Estimator
    _bias: np.ndarray
    _variance: np.ndarray
    _df: np.ndarray
    values: np.ndarray
    pseudo_values: np.ndarray
    influence: np.ndarray
    units: Any
    delete: int
    seed: int | None
    notes: list[str]

    @property
    def estimate(self) -> Any:
        return labelled(self._estimator.estimate, self._estimator.vector_labels)

    @property
    def variance(self) -> Any:
        return labelled(self._variance, self._estimator.vector_labels)

    @property
    def se(self) -> Any:
        return self.variance**0.5

    @property
    def bias(self) -> Any:
        return labelled(self._bias, self._estimator.vector_labels)

    @property
    def corrected(self) -> Any:
        """The estimate less its bias."""
        return self.estimate - self.bias

    @property
    def contrast(self) -> str | None:
        return self._estimator.direction

    def _intervals(self, method: str, level: float, alternative: str) -> list[Interval]:
        check_choice("method", method, ("auto", "student"))

        def around(estimate: float, variance: float, df: float) -> Interval:
            def limit(probability: float) -> tuple[float, float]:
                return estimate + math.sqrt(variance) * normal_score(probability, df=df), 0.0

            return interval_from(limit, level, alternative, "student", detail="jackknife")

        return list(map(around, self._estimator.estimate, self._variance, self._df))

    def interval(self, method: str = "auto", level: Any = 0.95, *, alternative: str = "two-sided") -> Any:
        """The estimate plus and minus a Student quantile of jackknife standard errors."""
        if np.ndim(level):
            return [self.interval(method, each, alternative=alternative) for each in level]
        return stack(self._intervals(method, level, alternative), self._estimator.vector_labels)

    def summary(self, method: str = "auto", level: float = 0.95) -> "pd.DataFrame":
        import pandas as pd

        estimate, labels = self._estimator.estimate, self._estimator.labels
        columns = {
            "estimate": estimate,
            "se": self._variance**0.5,
            "bias": self._bias,
            "corrected": estimate - self._bias,
        }
        intervals = pd.DataFrame(
            map(interval_columns, self._intervals(method, level, "two-sided")), index=labels
        )
        return pd.concat([pd.DataFrame(columns, index=labels), intervals], axis=1)

    def plot(self) -> "Figure":
        """Each unit's influence, with the largest named."""
        from bayesresample.display.distributions import influence_figure

        influence = self.influence.reshape(len(self.units), -1).T
        unit = self._estimator.design.unit_name
        return influence_figure(influence, self.units, self._estimator.labels, unit, self._headline()[0])

    def _headline(self) -> list[str]:
        subsets = f" in {len(self.values):,} subsets" * (self.delete > 1) + f", seed {self.seed}" * (
            self.seed is not None
        )
        return [
            f"Jackknife of the {self._estimator.title}",
            f"Leaving out {self.delete} of {self._estimator.design.describe()}{subsets}",
        ]


def jackknife(
    data: Any,
    statistic: Any,
    *,
    delete: int = 1,
    n_resamples: int = 9999,
    contrast: str | None = "difference",
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> JackknifeResult:
    """Leave out each row, pair or cluster in turn.

    The statistic should be smooth. For a median or another quantile, leave out ``delete`` units at a
    time, between sqrt(n) and n / 2: in every way, or in ``n_resamples`` random ways if there are more.
    The other parameters are those of `bootstrap`.

    References
    ----------
    Shao and Wu (1989), A general theory for jackknife variance estimation.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.jackknife([1, 2, 3, 4, 10], "mean").influence.round(6).tolist()
    [-3.0, -2.0, -1.0, 0.0, 6.0]
    """
    estimator = bind(declare(data, **design), statistic, contrast)
    total = check_count("n_resamples", n_resamples, 2, MOST_STORED)
    return jackknife_of(estimator, delete, total, resolve_seed(rng), Runner(workers, progress))


def jackknife_of(
    estimator: Estimator,
    delete: int,
    n_resamples: int,
    seed: int,
    runner: Runner,
    told: list[str] | None = None,
) -> JackknifeResult:
    doubts.check_estimate(estimator)
    design, estimate = estimator.design, estimator.estimate
    notes = [*design.notes, *doubts.design_doubts(design)] if told is None else list(told)
    sizes = np.concatenate([np.diff(pool.strata) for pool in design.layouts])
    delete = check_count("delete", delete, most=max(sizes.min() - 1, 1))
    bounds = np.append(0, np.cumsum(sizes))
    single = np.concatenate([leave_one_out(estimator, groups, runner) for groups in design.blocks])
    single = _checked(np.where(np.repeat(sizes, sizes)[:, None] > 1, single, estimate), design)
    means, counts = within_strata(single, bounds)
    place = _places(design)
    values, sampled = single, False
    if delete > 1:
        values, bounds, sampled = _without_subsets(estimator, delete, n_resamples, seed, runner)
    centres, repeats = within_strata(_checked(values, design), bounds)
    factor = ((sizes - delete) / delete)[:, None]
    variances = factor * np.add.reduceat((values - centres) ** 2 / repeats, bounds[:-1])
    # Random subsets miss the mean by more than the bias itself, so that comes from single units.
    bias = (
        ((counts - 1) * (means - estimate) / counts)
        if sampled
        else factor * (centres[bounds[:-1]] - estimate)
    )
    notes += _statistic_doubts(estimator, variances.sum(axis=0), delete)

    def in_user_order(by_unit: np.ndarray) -> np.ndarray:
        return by_unit[place] if estimator.is_vector else by_unit[place, 0]

    shares = (
        np.where(variances.any(axis=0), variances * (sizes - 1)[:, None], sizes[:, None] - 1) / sizes[:, None]
    )
    return JackknifeResult(
        estimator,
        bias.sum(axis=0),
        variances.sum(axis=0),
        small_sample_terms(sizes, shares)[1],
        values=in_user_order(single) if delete == 1 else values if estimator.is_vector else values[:, 0],
        pseudo_values=in_user_order(estimate + (counts - 1) * (estimate - single)),
        influence=in_user_order((counts - 1) * (means - single)),
        units=np.arange(len(place)) if design.unit_labels is None else design.unit_labels,
        delete=delete,
        seed=seed if sampled else None,
        notes=notes,
    )


def _checked(values: np.ndarray, design: Design) -> np.ndarray:
    if failed := int((~np.isfinite(values)).any(axis=1).sum()):
        raise InputError(
            f"The statistic is undefined or infinite on {failed:,} of the {len(values):,} samples with "
            f"{design.unit_name}s left out. Use bootstrap, which counts such samples."
        )
    return values


def _places(design: Design) -> np.ndarray:
    """Where each unit, in the user's order, comes when the blocks of groups are strung together."""
    units = np.concatenate([design.units_of(design.group_rows[groups[0]]) for groups in design.blocks])
    return np.argsort(units if design.arrival is None else design.arrival[units])


def _statistic_doubts(estimator: Estimator, variance: np.ndarray, delete: int) -> list[str]:
    statistic, found = estimator.statistic, []
    rough = isinstance(statistic, KolmogorovSmirnov) or (
        isinstance(statistic, WindowMean) and not statistic.smooth
    )
    if rough and delete == 1 and not estimator.design.clustered:
        enough = math.ceil(math.sqrt(min(pool.n_units for pool in estimator.design.layouts)))
        found.append(
            f"Leaving out one unit gives an unreliable SE for the {statistic.name}, however large the "
            f"sample. Pass delete={enough} or more, or use bootstrap."
        )
    elif (still := np.sqrt(variance) <= 1e-15 * np.abs(estimator.estimate)).any():
        found.append(doubts.no_variation(estimator.labels[still.argmax()]))
    return [warn(doubt, DegenerateWarning) for doubt in found]


class _DeleteSome(InOneBlock):
    """Leaves ``delete`` units out of one stratum."""

    def __init__(self, design: Design, groups: list[int], stratum: slice, kept: Arrangements) -> None:
        super().__init__(design, kept.total, groups)
        self.stratum, self.kept = stratum, kept

    def draws(self, block: slice, gathered: bool) -> list[Draw]:
        weights = np.ones((block.stop - block.start, self.design.pools[self.groups[0]].n_units), np.uint8)
        weights[:, self.stratum] = self.kept.block(block)
        return self.weighted(weights)


def _without_subsets(
    estimator: Estimator, delete: int, n_resamples: int, seed: int, runner: Runner
) -> tuple[np.ndarray, np.ndarray, bool]:
    """The values, where each stratum's begin, and whether any subsets were sampled."""
    design = estimator.design
    strata = [
        (g, slice(*ends))
        for g, pool in zip(design.blocks, design.layouts, strict=True)
        for ends in pairwise(pool.strata)
    ]
    values, sampled = [], False
    for k, (groups, stratum) in enumerate(strata):
        size = stratum.stop - stratum.start
        labels = (np.arange(size) >= delete).astype(np.uint8)
        kept = Arrangements(labels, np.array([0, size]), max(n_resamples // len(strata), 100), None, seed + k)
        values.append(estimator.replicate(_DeleteSome(design, groups, stratum, kept), runner, "Jackknife"))
        sampled |= not kept.exact
    return np.concatenate(values), np.cumsum([0, *map(len, values)]), sampled
