"""The result of a bootstrap."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.core.intervals import Interval, Numbers
from bayesresample.core.result import Estimates
from bayesresample.core.simultaneous import tail_of_draws
from bayesresample.errors import DegenerateWarning, warn
from bayesresample.resampling.bootstrap.intervals import IntervalMaker
from bayesresample.resampling.bootstrap.replicates import BootstrapRun
from bayesresample.resampling.schemes.units import Blocks
from bayesresample.resampling.shortcuts import shortcut_told
from bayesresample.resampling.standard_errors import design_effects

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapResult(Estimates):
    """Replicates of a statistic, and the intervals that they give.

    ``interval()`` picks the method that covers best, and names it. The methods are ``"normal"``,
    ``"basic"``, ``"percentile"``, ``"bc"``, ``"bca"`` and ``"studentized"``, and the formulas ``"student"``,
    ``"welch"``, ``"fisher"``, ``"wilson"``, ``"newcombe"``, ``"chi-squared"``, ``"f"`` and ``"order"``.

    Its option ``expand`` says whether percentile, BC and BCa limits are widened for small samples, as
    Student's are. By default they are, unless the method is named: then it is the textbook's.
    """

    _run: BootstrapRun
    scheme: str
    notes: list[str]

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return self._run.estimator.labels, self._run.estimator.is_vector

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The bias and SD of the finite replicates."""
        moments = np.full((2, len(self._run.ordered)), np.nan)
        for k, deviations in enumerate(self._run.ordered - self._run.estimator.estimate[:, None]):
            if len(finite := deviations[np.isfinite(deviations)]) > 1:
                moments[:, k] = finite.mean(), finite.std(ddof=1)
        return moments[0], moments[1]

    @property
    def estimate(self) -> Numbers:
        """The statistic on the data."""
        return self._labelled(self._run.estimator.estimate)

    @property
    def se(self) -> Numbers:
        """The SD of the replicates."""
        return self._labelled(self._moments[1])

    @property
    def bias(self) -> Numbers:
        """The mean of the replicates less the estimate."""
        return self._labelled(self._moments[0])

    @property
    def corrected(self) -> Numbers:
        """The estimate less its bias."""
        return self.estimate - self.bias

    @cached_property
    def design_effect(self) -> Numbers:
        """The variance over that of as many independent rows. NaN where no formula gives that."""
        return self._labelled(design_effects(self._run.estimator, self._moments[1] ** 2))

    @property
    def shortcut(self) -> str | None:
        """What was done in place of plain resampling, because the data are large."""
        return self._run.plan.shortcut

    @property
    def acceleration(self) -> Numbers:
        """BCa's acceleration, from the jackknife."""
        return self._labelled(np.nan_to_num(self._run.skew.acceleration))

    @property
    def replicates(self) -> np.ndarray:
        """An array (replicate,), or (replicate, component) for a vector, without those that failed."""
        replicates = self._run.replicates
        return np.array(replicates if self._run.estimator.is_vector else replicates[:, 0])

    @property
    def n_resamples(self) -> int:
        """How many resamples were drawn, with any that failed."""
        return self._run.plan.total

    @property
    def n_failed(self) -> int:
        """How many resamples were left out because the statistic was undefined on them."""
        return self.n_resamples - len(self._run.replicates)

    @property
    def seed(self) -> int:
        """Repeats the result when passed as ``rng``."""
        return self._run.seed

    @property
    def contrast(self) -> str | None:
        """The direction of a comparison of two groups, such as ``"obese - normal"``."""
        return self._run.estimator.direction

    @property
    def block_length(self) -> int | list[int] | None:
        """Of a block scheme. Several independent series have one each."""
        plan = self._run.plan
        return (plan.lengths if plan.lengths[1:] else plan.lengths[0]) if isinstance(plan, Blocks) else None

    def _doubt(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(warn(message, DegenerateWarning))

    def _interval(
        self, component: int, method: str, level: float, alternative: str, expand: bool | None = None
    ) -> Interval:
        return IntervalMaker(self._run, component, level, alternative, self._doubt).interval(method, expand)

    def _joint_tail(self, risk: float, sides: Sequence[int]) -> float:
        return tail_of_draws(self._run.replicates, risk, sides)

    def _columns(self) -> dict[str, Any]:
        bias, se = self._moments
        columns = {"estimate": self._run.estimator.estimate, "se": se, "bias": bias}
        is_weighted = self._run.estimator.design.weights is not None
        return columns | ({"design_effect": np.ravel(self.design_effect)} if is_weighted else {})

    def plot(self, kind: str = "replicates", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """The replicates beside a normal Q-Q plot or, with ``"intervals"``, error bars."""
        from bayesresample.display import distributions

        table = self.summary(method, level)
        heading = self._headline()[0]
        if check_choice("kind", kind, ("replicates", "intervals")) == "intervals":
            return distributions.intervals_figure(table, heading, is_ratio=self._run.estimator.is_ratio)
        return distributions.replicates_figure(self._run.ordered, table, heading, normal_plot=True)

    def _headline(self) -> list[str]:
        estimator = self._run.estimator
        blocks = "" if self.block_length is None else f", block length {self.block_length}"
        return [
            f"Bootstrap of the {estimator.title}",
            f"{self.n_resamples:,} {self.scheme} resamples of {estimator.design.describe()}{blocks}, seed "
            f"{self.seed}",
            *shortcut_told(self.shortcut),
        ]
