"""Draws from a posterior, and the questions that they answer."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.checks import check_choice, check_level
from bayesresample.core.inference_data import build_tree, for_installed_arviz
from bayesresample.core.intervals import Interval, interval_from, quantile, quantile_and_error
from bayesresample.core.result import Estimates
from bayesresample.errors import InputError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Posterior(Estimates):
    """Independent draws from a posterior.

    An interval is equal-tailed (``"eti"``, the default) or the shortest (``"hdi"``).

    Attributes
    ----------
    draws
        An array (chain, draw), or (chain, draw, component) for a vector.
    labels
        The name of each component.
    method, seed
        What made the draws.
    """

    draws: np.ndarray
    labels: Sequence[str]
    method: str
    seed: int
    heading: str
    notes: list[str]

    def __post_init__(self) -> None:
        self.draws.flags.writeable = False

    @property
    def _values(self) -> np.ndarray:
        """The draws as numbers, shaped (chain, draw, component)."""
        return np.atleast_3d(self.draws)

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return self.labels, self.draws.ndim == 3

    @cached_property
    def _ordered(self) -> np.ndarray:
        return np.sort(self._values.reshape(-1, len(self.labels)).T.astype(float, order="C"))

    @property
    def estimate(self) -> Any:
        """The posterior mean."""
        return self._labelled(self._values.mean(axis=(0, 1)))

    @property
    def se(self) -> Any:
        """The posterior SD."""
        return self._labelled(self._values.std(axis=(0, 1), ddof=1))

    @cached_property
    def diagnostics(self) -> "pd.DataFrame":
        """R-hat and bulk and tail ESS from ArviZ, worked out when first asked for."""
        from bayesresample.core.diagnostics import diagnose

        return diagnose(self._values, self.labels)

    def _ess_below(self, component: int, value: float) -> float:
        """The effective number of draws for the probability of lying below a value."""
        return self._ordered.shape[1]

    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval:
        ordered = self._ordered[component]
        shortest = None
        if check_choice("method", method, ("auto", "eti", "hdi")) == "hdi":
            if alternative != "two-sided":
                raise InputError('A highest-density interval has two sides. Use method="eti" for one.')
            inside = math.floor(check_level(level) * len(ordered))
            start = np.argmin(ordered[inside:] - ordered[: len(ordered) - inside])
            shortest = (np.array([start, start + inside]) + 1) / (len(ordered) + 1)

        def limit(tail: float) -> tuple[float, float]:
            p = tail if shortest is None else shortest[int(tail > 0.5)]
            if math.isnan(ess := self._ess_below(component, quantile(ordered, p))):
                return quantile(ordered, p), math.nan
            return quantile_and_error(ordered, p, p * (1 - p) / ess)

        return interval_from(limit, level, alternative, "hdi" if method == "hdi" else "eti", kind="credible")

    def probability(self, above: float | None = None, below: float | None = None) -> Any:
        """The probability of lying strictly above one number, below another, or between both."""
        if above is None and below is None:
            raise InputError("Pass above=, below= or both, as in probability(above=0).")
        low = -math.inf if above is None else above
        high = math.inf if below is None else below
        if not low < high:
            raise InputError(f"above={above} must be less than below={below}: both bound one range.")
        inside = (self._values > low) & (self._values < high)
        return self._labelled(inside.mean(axis=(0, 1)))

    def _columns(self) -> dict[str, Any]:
        ordered = self._ordered
        return {
            "estimate": ordered.mean(axis=1),
            "se": ordered.std(axis=1, ddof=1),
            "median": np.median(ordered, axis=1),
        }

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """``"density"``: each component's draws with its interval. ``"intervals"``: error bars."""
        from bayesresample.display import distributions

        table = self.summary(method, level)
        if check_choice("kind", kind, ("density", "intervals")) == "intervals":
            return distributions.intervals_figure(table, self.heading, warning=self._failure())
        return distributions.replicates_figure(self._ordered, table, self.heading, warning=self._failure())

    def _failure(self) -> str | None:
        return None

    def _arviz_groups(self) -> dict[str, Mapping[str, np.ndarray]]:
        # ArviZ reads a slash in a name as a path, so it gets the look-alike division slash.
        names = [label.replace("/", "\u2215") for label in self.labels]
        names = [f"{name}_" if name in ("chain", "draw") else name for name in names]
        return {"posterior": {name: self._values[:, :, k] for k, name in enumerate(names)}}

    def to_arviz(self) -> Any:
        """The draws, one variable per component, in the form that the installed ArviZ takes."""
        return for_installed_arviz(build_tree(self._arviz_groups()))

    def _headline(self) -> list[str]:
        chains, draws = self.draws.shape[:2]
        return [self.heading, f"{chains} chains of " * (chains > 1) + f"{draws:,} draws, seed {self.seed}"]
