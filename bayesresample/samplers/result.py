"""Draws from Markov chains, which check themselves."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayesresample.core.checks import check_choice
from bayesresample.core.diagnostics import ALARM, ESS_LIMIT, batch_ess, diagnose, shortfalls
from bayesresample.core.posterior import Posterior
from bayesresample.errors import ConvergenceWarning, warn

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_SCREENED_DRAWS = 4000
_FAILURE = "The chains cannot be trusted: "


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ChainPosterior(Posterior):
    """A `Posterior` drawn by Markov chains.

    Attributes
    ----------
    acceptance_rate
        The share of proposals accepted after warm-up.
    proposal
        The proposal, in words.
    pareto_k
        Of an independence sampler's weights. From 0.5 up the proposal's tails are too light.
    settings
        The warm-up and thinning that were used.
    """

    notes: list[str] = field(default_factory=list)
    acceptance_rate: float
    proposal: str
    settings: Mapping[str, Any]
    pareto_k: float | None = None
    fault: str | None = None  # something wrong that R-hat and ESS would not show
    log_target: Callable[[np.ndarray], np.ndarray] | None = None  # of one parameter, for the plot

    def screened(self) -> Self:
        """Warn at once of chains that look wrong. Chains that look right do not wait for ArviZ."""
        values = self._values[:, :: 1 + self.draws.shape[1] // _SCREENED_DRAWS]
        moving = (values != values[:, :1]).any(axis=1).all()
        if self.fault or not moving or not (batch_ess(values) > 1.5 * ESS_LIMIT).all():
            self.diagnostics  # noqa: B018
        return self

    @cached_property
    def diagnostics(self) -> "pd.DataFrame":
        """R-hat and bulk and tail ESS from ArviZ. Chains that cannot be right have NaN for their ESS."""
        table = diagnose(self._values, self.labels)
        if reasons := [self.fault] if self.fault else shortfalls(table):
            remedy = "" if self.fault else " Ask for more draws, or check the target and the proposal."
            self.notes.insert(0, warn(f"{_FAILURE}{'; '.join(reasons)}.{remedy}", ConvergenceWarning))
        return table.assign(ess_bulk=math.nan, ess_tail=math.nan) if self.fault else table

    @property
    def converged(self) -> bool:
        """Whether R-hat is below 1.01 and ESS above 400 throughout, and nothing else is amiss."""
        self.diagnostics  # noqa: B018
        return self._failure() is None

    def _failure(self) -> str | None:
        return next((note for note in self.notes if note.startswith(_FAILURE)), None)

    def _ess_below(self, component: int, value: float) -> float:
        values = self._values[:, :, component]
        if self.fault or not (values != values[:, :1]).any(axis=1).all():
            return math.nan
        ess = float(batch_ess(values <= value))
        return ess if ess > 0 else values.size

    def summary(
        self, method: Any = "auto", level: Any = 0.95, *, alternative: str = "two-sided"
    ) -> "pd.DataFrame":
        """The mean (``estimate``), SD (``se``), median, interval and diagnostics of each parameter."""
        return super().summary(method, level, alternative=alternative).join(self.diagnostics)

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """``"density"`` (with a one-parameter target), ``"trace"``, ``"rank"`` or ``"intervals"``."""
        from bayesresample.display import chains

        check_choice("kind", kind, ("density", "trace", "rank", "intervals"))
        warning = None if self.converged else self._failure()
        if kind in ("trace", "rank"):
            figure = chains.trace_figure if kind == "trace" else chains.rank_figure
            return figure(self._values, self.labels, self.heading, warning)
        if kind == "density" and self.log_target is not None:
            return chains.target_figure(
                self._ordered[0], self.log_target, self.labels[0], self.heading, warning
            )
        return super().plot(kind, method=method, level=level)

    def _headline(self) -> list[str]:
        heading, sizes = super()._headline()
        alarm = [] if self.converged else [ALARM]
        return [*alarm, heading, f"Proposal: {self.proposal}; {self.acceptance_rate:.1%} accepted", sizes]
