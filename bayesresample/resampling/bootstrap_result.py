"""The result of a bootstrap."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.core.intervals import Interval, interval_columns, labelled, stack
from bayesresample.core.result import Result
from bayesresample.errors import DegenerateWarning, warn
from bayesresample.resampling.evidence import Evidence
from bayesresample.resampling.methods import Request
from bayesresample.resampling.schemes import Blocks

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class BootstrapResult(Result):
    """Replicates of a statistic, and the intervals that they give.

    A scalar statistic gives floats, and a vector one Series labelled by name.
    """

    _evidence: Evidence
    scheme: str
    notes: list[str]

    def _labelled(self, values: np.ndarray) -> Any:
        return labelled(values, self._evidence.estimator.vector_labels)

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The bias and SD of the finite replicates."""
        deviations = [
            row[np.isfinite(row)]
            for row in self._evidence.ordered - self._evidence.estimator.estimate[:, None]
        ]
        return tuple(
            np.array([(d.mean(), d.std(ddof=1)) if len(d) > 1 else (np.nan, np.nan) for d in deviations]).T
        )

    @property
    def estimate(self) -> Any:
        """The statistic on the data."""
        return self._labelled(self._evidence.estimator.estimate)

    @property
    def se(self) -> Any:
        """The SD of the replicates."""
        return self._labelled(self._moments[1])

    @property
    def bias(self) -> Any:
        """The mean of the replicates less the estimate."""
        return self._labelled(self._moments[0])

    @property
    def corrected(self) -> Any:
        """The estimate less its bias."""
        return self.estimate - self.bias

    @property
    def acceleration(self) -> Any:
        """BCa's acceleration, from the jackknife."""
        return self._labelled(np.nan_to_num(self._evidence.skew.acceleration))

    @property
    def replicates(self) -> np.ndarray:
        """An array (replicate,), or (replicate, component) for a vector, without those that failed."""
        replicates = self._evidence.replicates
        return np.array(replicates if self._evidence.estimator.is_vector else replicates[:, 0])

    @property
    def n_resamples(self) -> int:
        return self._evidence.plan.total

    @property
    def n_failed(self) -> int:
        """How many resamples were left out because the statistic was undefined on them."""
        return self.n_resamples - len(self._evidence.replicates)

    @property
    def seed(self) -> int:
        return self._evidence.seed

    @property
    def contrast(self) -> str | None:
        """The direction of a comparison of two groups, such as ``"obese - normal"``."""
        return self._evidence.estimator.direction

    @property
    def block_length(self) -> int | list[int] | None:
        """Of a block scheme. Several independent series have one each."""
        plan = self._evidence.plan
        return (plan.lengths if plan.lengths[1:] else plan.lengths[0]) if isinstance(plan, Blocks) else None

    def _doubt(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(warn(message, DegenerateWarning))

    def _intervals(self, method: str, level: float, alternative: str, expand: bool | None) -> list[Interval]:
        components = range(len(self._evidence.estimator.labels))
        return [
            Request(self._evidence, k, level, alternative, self._doubt).interval(method, expand)
            for k in components
        ]

    def interval(
        self,
        method: str = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        expand: bool | None = None,
    ) -> Any:
        """A confidence interval, or a list of them for a list of levels.

        Parameters
        ----------
        method
            ``"auto"`` picks the method that covers best, and the interval names it. The others are
            ``"normal"``, ``"basic"``, ``"percentile"``, ``"bc"``, ``"bca"`` and ``"studentized"``, and
            the formulas ``"student"``, ``"welch"``, ``"fisher"``, ``"wilson"``, ``"newcombe"``,
            ``"chi-squared"``, ``"f"`` and ``"order"``.
        alternative
            ``"greater"`` gives a lower limit only, and ``"less"`` an upper one.
        expand
            Whether percentile, BC and BCa limits are widened for small samples, as Student's are. By
            default they are under ``"auto"``, and a method that is named is the textbook's.
        """
        if np.ndim(level):
            return [self.interval(method, each, alternative=alternative, expand=expand) for each in level]
        return stack(
            self._intervals(method, level, alternative, expand), self._evidence.estimator.vector_labels
        )

    def summary(
        self, method: Any = "auto", level: Any = 0.95, *, alternative: str = "two-sided"
    ) -> "pd.DataFrame":
        """A row for each component, and for each of several methods or levels."""
        import pandas as pd

        estimator, (bias, se) = self._evidence.estimator, self._moments
        rows = [
            {"label": estimator.labels[k], "estimate": estimator.estimate[k], "se": se[k], "bias": bias[k]}
            | interval_columns(interval)
            for each_method in np.atleast_1d(method).tolist()
            for each_level in np.atleast_1d(level).tolist()
            for k, interval in enumerate(self._intervals(each_method, each_level, alternative, None))
        ]
        return pd.DataFrame(rows).set_index("label").rename_axis(None)

    def plot(self, kind: str = "replicates", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """The replicates beside a normal Q-Q plot or, with ``"intervals"``, error bars."""
        from bayesresample.display import distributions

        table, heading = self.summary(method, level), self._headline()[0]
        if check_choice("kind", kind, ("replicates", "intervals")) == "intervals":
            return distributions.intervals_figure(table, heading)
        return distributions.replicates_figure(self._evidence.ordered, table, heading, normal_plot=True)

    def _headline(self) -> list[str]:
        estimator = self._evidence.estimator
        blocks = "" if self.block_length is None else f", block length {self.block_length}"
        return [
            f"Bootstrap of the {estimator.title}",
            f"{self.n_resamples:,} {self.scheme} resamples of {estimator.design.describe()}{blocks}, seed "
            f"{self.seed}",
        ]
