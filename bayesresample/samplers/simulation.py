"""Plain Monte Carlo: a probability or expectation as the mean of independent draws."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.core.design import is_binary
from bayesresample.core.intervals import Interval, around, interval_from
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.result import Estimates
from bayesresample.core.scores import wilson
from bayesresample.core.seeds import Rng, child_generator, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.samplers import batches

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False)
class MonteCarloResult(Estimates):
    """The mean of ``values``, the function at each draw, with its standard error.

    An interval says where the exact value lies: ``"wilson"`` for a probability, and otherwise ``"student"``.
    """

    values: np.ndarray
    estimate: float
    se: float
    seed: int
    notes: list[str]

    @cached_property
    def _is_probability(self) -> bool:
        return all(is_binary(self.values[block]) for block in spans(len(self.values), 2**15))

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return ["probability" if self._is_probability else "expectation"], False

    def _columns(self) -> dict[str, Any]:
        return {"estimate": [self.estimate], "se": [self.se]}

    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval:
        n = len(self.values)
        check_choice("method", method, ["auto", "student"] + ["wilson"] * self._is_probability)
        if self._is_probability and method != "student":
            return interval_from(lambda p: (wilson(self.estimate, n, p), 0), level, alternative, "wilson")
        return interval_from(around(self.estimate, self.se, n - 1), level, alternative, "student")

    def plot(self) -> "Figure":
        """The estimate as the draws accumulate."""
        from bayesresample.display.chains import running_mean_figure

        return running_mean_figure(self.values, self._headline()[0])

    def _headline(self) -> list[str]:
        return [f"Monte Carlo estimate from {len(self.values):,} independent draws, seed {self.seed}"]


def monte_carlo(
    function: Callable[[Any], Any],
    distribution: Any,
    *,
    draws: int = 100_000,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> MonteCarloResult:
    """The expectation of ``function``, or its probability if it gives true or false.

    The standard error assumes that the function has a finite variance.

    Parameters
    ----------
    function
        Of one draw.
    distribution
        A SciPy distribution, or a function ``(size, rng)`` that returns that many draws.
    draws
        How many to make. Four times as many halve the standard error.
    rng, workers, progress
        As for `bootstrap`.

    Returns
    -------
    MonteCarloResult
        The estimate, with its standard error.

    Examples
    --------
    >>> import bayesresample as br
    >>> from scipy import stats
    >>> round(br.monte_carlo(lambda x: -1 < x < 0, stats.norm(), rng=1).estimate, 2)
    0.34
    """
    total = check_count("draws", draws, 2, 200_000_000)
    seed = resolve_seed(rng)
    if not (callable(function) and (batches.is_distribution(distribution) or callable(distribution))):
        raise InputError(
            "monte_carlo takes a function, then a SciPy distribution or a simulator (size, rng)."
        )

    is_scipy = batches.is_distribution(distribution)

    def draw(block: slice) -> np.ndarray:
        own, count = child_generator(seed, block.start), block.stop - block.start
        size = max(count, 2)  # SciPy drops the axis of a single draw.
        return (
            batches.draw_from(distribution, size, own) if is_scipy else np.asarray(distribution(size, own))
        )[:count]

    evaluate = batches.on_rows(function, draw(slice(total, total + 101)))
    runner, blocks = Runner(workers, progress), spans(total, 2**15)
    values = runner.run(lambda block: evaluate(draw(block)), blocks, compiled=False, task="Simulating")
    with np.errstate(all="ignore"):
        estimate = float(values.mean())
    if values.shape != (total,) or not math.isfinite(estimate):
        raise InputError("The function must give one finite number, or true or false, for each draw.")
    scatter = float(sum(np.square(values[block] - estimate).sum() for block in blocks))
    result = MonteCarloResult(values, estimate, math.sqrt(scatter / (total - 1) / total), seed, [])
    farthest = max(values.max() - estimate, estimate - values.min())
    if total >= 1000 and farthest**2 > 0.1 * scatter and not result._is_probability:
        doubt = (
            "One draw makes over a tenth of the variance, which may be infinite. The SE cannot be trusted."
        )
        result.notes.append(warn(doubt, DegenerateWarning))
    return result
