"""Draws from a posterior, and the questions that they answer."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bayesresample.core import diagnostics, inference_data, storage
from bayesresample.core.checks import check_choice, check_level
from bayesresample.core.derived import Derived, as_derived
from bayesresample.core.diagnostics import Convergence, Sampling
from bayesresample.core.intervals import Interval, Numbers, interval_from, quantile, quantile_and_error
from bayesresample.core.result import Estimates
from bayesresample.core.simultaneous import tail_of_draws
from bayesresample.core.variables import OneDraw, Variable, scalars, split_by_name
from bayesresample.errors import ConvergenceWarning, DegenerateWarning, InputError, warn
from bayesresample.files import PathLike

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from xarray import DataTree

FORMAT_VERSION = 1
_FEW_DRAWS = (
    "The simultaneous limits are the most extreme draws, so they may be too narrow. Ask for more draws."
)
_RECORDED = ("method", "seed", "heading", "notes", "is_scalar", "is_ratio")


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Posterior(Estimates):
    """Draws from a posterior: independent ones, or Markov chains that check themselves.

    An interval is equal-tailed (``"eti"``, the default) or the shortest (``"hdi"``).

    Attributes
    ----------
    variables
        By name. Each has its draws as ``values``, shaped (chain, draw, ...), and their labels as ``coords``.
    method, seed, heading
        What made the draws.
    sampling
        What the sampler knows about its chains, or None for independent draws.
    groups
        Further groups for ArviZ, such as ``log_likelihood``.
    """

    variables: Mapping[str, Variable]
    method: str
    seed: int
    heading: str
    notes: list[str] = field(default_factory=list)
    sampling: Sampling | None = None
    groups: Mapping[str, Mapping[str, Variable]] = field(default_factory=dict)
    is_scalar: bool = False  # one number, which gives floats in place of Series
    is_ratio: bool = False  # so that no effect is 1
    source: "Posterior | None" = None  # what it was derived from, whose chains it shares
    verdict: Convergence | None = None  # where that is known already
    log_target: Callable[[np.ndarray], np.ndarray] | None = None  # of one parameter, for the plot

    KIND: ClassVar[str] = "posterior"  # in a saved file

    def __post_init__(self) -> None:
        for variable in self.variables.values():
            variable.values.flags.writeable = False

    @classmethod
    def of(cls, draws: np.ndarray, labels: Sequence[str], **about: Any) -> Self:
        """From draws (chain, draw) of one number, or (chain, draw, component) with a label for each."""
        return cls(variables=scalars(draws, labels), is_scalar=draws.ndim == 2, **about)

    @cached_property
    def labels(self) -> list[str]:
        """The name of each component that the summary lists."""
        return [label for name, own in self.variables.items() if own.listed for label in own.labels(name)]

    @cached_property
    def _values(self) -> np.ndarray:
        listed = [variable.flat for variable in self.variables.values() if variable.listed]
        values = np.concatenate(listed, axis=2) if listed[1:] else listed[0]
        values.flags.writeable = False
        return values

    @property
    def draws(self) -> np.ndarray:
        """An array (chain, draw), or (chain, draw, component) in the order of ``labels``."""
        return self._values[:, :, 0] if self.is_scalar else self._values

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return self.labels, not self.is_scalar

    @cached_property
    def _ordered(self) -> np.ndarray:
        ordered = self._values.reshape(-1, len(self.labels)).T.astype(float, order="C")
        ordered.sort()
        ordered[np.isnan(ordered[:, -1])] = np.nan  # What is undefined on some draws has no quantiles.
        return ordered

    @property
    def estimate(self) -> Numbers:
        """The posterior median. Unlike the mean, it always exists, and is the same on any scale."""
        return self._labelled([quantile(ordered, 0.5) for ordered in self._ordered])

    @property
    def mean(self) -> Numbers:
        """The posterior mean."""
        return self._labelled(self._values.mean(axis=(0, 1)))

    @property
    def se(self) -> Numbers:
        """The posterior SD."""
        return self._labelled(self._values.std(axis=(0, 1), ddof=1))

    @property
    def acceptance_rate(self) -> float | None:
        """The share of a Metropolis-Hastings sampler's proposals that were accepted after warm-up."""
        return (self.sampling or Sampling()).acceptance_rate

    @property
    def divergences(self) -> int:
        """How many of a Hamiltonian sampler's transitions diverged after warm-up."""
        counts = (self.sampling or Sampling()).divergences
        return 0 if counts is None else int(counts.sum())

    @property
    def proposal(self) -> str | None:
        """A Metropolis-Hastings sampler's proposal, in words."""
        return (self.sampling or Sampling()).proposal

    @property
    def pareto_k(self) -> float | None:
        """Of an independence sampler's weights. From 0.5 up the proposal's tails are too light."""
        return (self.sampling or Sampling()).pareto_k

    @property
    def settings(self) -> Mapping[str, Any]:
        """The warm-up, thinning and other settings that were used."""
        return (self.sampling or Sampling()).settings

    @cached_property
    def convergence(self) -> Convergence:
        """The diagnostics and the verdict, worked out when first asked for. A failure warns then."""
        if self.verdict is not None:
            return self.verdict
        found = diagnostics.judge(self.variables, self.sampling)
        if self.source is not None:
            return replace(found, problems=self.source._problems)
        if failure := self._told(found.problems):
            self.notes.insert(0, warn(failure, ConvergenceWarning))
        return found

    @property
    def _problems(self) -> Sequence[str]:
        if self.source is not None:
            return self.source._problems
        return [] if self.sampling is None else self.convergence.problems

    def _told(self, problems: Sequence[str]) -> str | None:
        if not problems or self.sampling is None:
            return None
        remedy = "" if self.sampling.fault else f" {self.sampling.remedy}"
        return f"The chains have not converged, and cannot be trusted: {'; '.join(problems)}.{remedy}"

    @property
    def diagnostics(self) -> "pd.DataFrame":
        """R-hat and bulk and tail ESS from ArviZ. Chains that cannot be right have NaN for their ESS."""
        return self.convergence.table.copy()

    @property
    def converged(self) -> bool:
        """Whether R-hat is below 1.01 and ESS above 400 throughout, and nothing else is amiss."""
        return not self._problems

    @property
    def failure(self) -> str | None:
        """Why the draws cannot be trusted, and what to do about it. None if they converged."""
        return self._told(self._problems)

    @cached_property
    def _is_suspect(self) -> bool:
        if self.source is not None:
            return self.source._is_suspect
        if self.verdict is not None:
            return bool(self.verdict.problems)
        return self.sampling is not None and not diagnostics.looks_sound(self.variables, self.sampling)

    def screened(self) -> Self:
        """Warn at once of chains that look wrong. Chains that look right do not wait for ArviZ."""
        if self._is_suspect:
            self.convergence  # noqa: B018
        return self

    def flagged(self, table: "pd.DataFrame") -> "pd.DataFrame":
        """A table that was made from these draws, with a false ``converged`` column if they failed."""
        return table if self.converged else table.assign(converged=False)

    def _ess_below(self, component: int, value: float) -> float:
        """The effective number of draws for the probability of lying below a value."""
        values = self._values[:, :, component]
        if self.sampling is None:
            return values.size
        if self.sampling.fault or not (values != values[:, :1]).any(axis=1).all():
            return math.nan
        ess = float(diagnostics.batch_ess(values <= value))
        return ess if ess > 0 else values.size

    def _interval(self, component: int, method: str, level: float, alternative: str) -> Interval:
        ordered = self._ordered[component]
        shortest = None
        if check_choice("method", method, ("auto", "eti", "hdi")) == "hdi":
            if alternative != "two-sided":
                raise InputError('A highest-density interval has two sides. Use method="eti" for one.')
            inside = math.floor(check_level(level) * len(ordered))
            with np.errstate(invalid="ignore"):
                start = np.argmin(ordered[inside:] - ordered[: len(ordered) - inside])
            shortest = (np.array([start, start + inside]) + 1) / (len(ordered) + 1)

        def limit(tail: float) -> tuple[float, float]:
            p = tail if shortest is None else shortest[int(tail > 0.5)]
            if math.isnan(ess := self._ess_below(component, quantile(ordered, p))):
                return quantile(ordered, p), math.nan
            return quantile_and_error(ordered, p, p * (1 - p) / ess)

        name = "hdi" if method == "hdi" else "eti"
        detail = "not converged" if self._is_suspect and not self.converged else ""
        return interval_from(limit, level, alternative, name, kind="credible", detail=detail)

    def _joint_tail(self, risk: float, sides: Sequence[int]) -> float:
        draws = self._values.reshape(-1, len(self.labels))
        tail = tail_of_draws(draws, risk, sides)
        if tail * (len(draws) + 1) < 2 and _FEW_DRAWS not in self.notes:
            self.notes.append(warn(_FEW_DRAWS, DegenerateWarning))
        return tail

    def probability(self, above: float | None = None, below: float | None = None) -> Numbers:
        """The probability of lying strictly above one number, below another, or between both."""
        if above is None and below is None:
            raise InputError("Pass above=, below= or both, as in probability(above=0).")
        low = -math.inf if above is None else above
        high = math.inf if below is None else below
        if not low < high:
            raise InputError(f"above={above} must be less than below={below}: both bound one range.")
        inside = (self._values > low) & (self._values < high)
        is_undefined = np.isnan(self._values).any(axis=(0, 1))
        return self._labelled(np.where(is_undefined, np.nan, inside.mean(axis=(0, 1))))

    def _columns(self) -> dict[str, Any]:
        ordered = self._ordered
        medians = [quantile(own, 0.5) for own in ordered]
        with np.errstate(invalid="ignore"):
            se, mean = ordered.std(axis=1, ddof=1), ordered.mean(axis=1)
        return {"estimate": medians, "se": se, "mean": mean, "median": medians}

    def summary(
        self,
        method: Any = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> "pd.DataFrame":
        """The median (``estimate``), SD (``se``), mean and interval of each component, with diagnostics."""
        table = super().summary(method, level, alternative=alternative, simultaneous=simultaneous)
        return table if self.sampling is None else self.flagged(table.join(self.diagnostics))

    def derive(
        self, function: Callable[[Any], Any] | Mapping[str, float], name: str = "derived value"
    ) -> "Posterior":
        """The posterior of a function of the parameters, from the same draws.

        Parameters
        ----------
        function
            It gets one draw: a number, or else the variables by name, as in ``lambda d: d["a"] / d["b"]``.
            It may return a number, an array or a dict. A dict of weights gives a linear combination.
        name
            What to call the result.

        Returns
        -------
        Posterior
            It has converged only if this one has.
        """
        rows = self._values.reshape(-1, len(self.labels))
        return self.transformed(as_derived(function, name, self.labels, rows[0], self._presenter()))

    def _presenter(self) -> Callable[[np.ndarray], Any] | None:
        """How a row of components reaches a user's function, unless it is as a Series."""
        if self.is_scalar:
            return lambda row: row[0]
        shapes = {name: own.values.shape[2:] for name, own in self.variables.items() if own.listed}
        if not any(shapes.values()):
            return None
        places = {label: k for k, label in enumerate(self.labels)}
        return lambda row: OneDraw(split_by_name(row, shapes), row, places)

    def transformed(self, derived: Derived) -> "Posterior":
        """The posterior of what a rule makes of each draw's components."""
        values = derived(self._values.reshape(-1, len(self.labels))).reshape(*self._values.shape[:2], -1)
        if undefined := np.count_nonzero(np.isnan(values).any(axis=2)):
            raise InputError(
                f"The {derived.name} is undefined (NaN) on {undefined:,} of the draws. Check for the "
                "logarithm or root of a negative number."
            )
        draws = values if derived.components else values[..., 0]
        return self.of_draws(draws, derived.components or [derived.name], f"{self.heading}: {derived.name}")

    def of_draws(self, draws: np.ndarray, labels: Sequence[str], heading: str) -> "Posterior":
        """The posterior of values that were computed from these draws. It shares their verdict."""
        about = {"method": self.method, "seed": self.seed, "sampling": self.sampling, "source": self}
        return Posterior.of(draws, labels, heading=heading, notes=list(self.notes), **about)

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """``"density"`` (beside a one-parameter target), ``"intervals"``, ``"trace"`` or ``"rank"``."""
        from bayesresample.display import chains, distributions

        check_choice("kind", kind, ("density", "intervals", "trace", "rank"))
        if kind in ("trace", "rank"):
            figure = chains.trace_figure if kind == "trace" else chains.rank_figure
            return figure(self._values, self.labels, self.heading, self.failure)
        if kind == "density" and self.log_target is not None:
            ordered, label = self._ordered[0], self.labels[0]
            return chains.target_figure(ordered, self.log_target, label, self.heading, self.failure)
        table = Estimates.summary(self, method, level)
        if kind == "intervals":
            return distributions.intervals_figure(
                table, self.heading, warning=self.failure, is_ratio=self.is_ratio
            )
        return distributions.replicates_figure(self._ordered, table, self.heading, warning=self.failure)

    def to_tree(self) -> "DataTree":
        """The draws and any further groups, as an ``xarray.DataTree`` in ArviZ's layout."""
        groups = {"posterior": self.variables, **self.groups}
        if self.sampling is not None and (counts := self.sampling.divergences) is not None:
            divergent = {"diverging": Variable(counts > 0), "divergences": Variable(counts)}
            groups["sample_stats"] = {**groups.get("sample_stats", {}), **divergent}
        return inference_data.tree_of(groups)

    def to_arviz(self) -> "DataTree":
        """The same, in the form that the installed ArviZ takes: before version 1, an ``InferenceData``."""
        return inference_data.for_installed_arviz(self.to_tree())

    def record(self) -> dict[str, Any]:
        """All that `from_tree` needs beside the tree, fit for JSON."""
        sampling, table = self.sampling, self.convergence.table
        return {
            "kind": self.KIND,
            "format_version": FORMAT_VERSION,
            "about": {name: getattr(self, name) for name in _RECORDED},
            "variables": {
                name: {"listed": own.listed, "may_be_constant": own.may_be_constant}
                for name, own in self.variables.items()
            },
            "sampling": sampling
            and {f.name: getattr(sampling, f.name) for f in fields(sampling) if f.name != "divergences"},
            "diagnostics": {"index": list(table.index), "data": table.to_numpy().tolist()},
            "problems": list(self._problems),
        }

    def save(self, path: PathLike) -> None:
        """Write a netCDF file, whole or not at all, which ArviZ and `load` can open."""
        storage.write_tree(self.to_tree(), self.record(), path)

    @classmethod
    def from_tree(cls, tree: "DataTree", record: Mapping[str, Any], **more: Any) -> Self:
        """The posterior that gave this tree and `record`."""
        import pandas as pd

        storage.check_version(record, FORMAT_VERSION)
        groups = {name: inference_data.variables_of(group) for name, group in tree.children.items()}
        stored, counts = groups.pop("posterior"), groups.get("sample_stats", {}).get("divergences")
        divergences = None if counts is None else counts.values
        table = pd.DataFrame(**record["diagnostics"], columns=diagnostics.COLUMNS).rename_axis("variable")
        return cls(
            variables={
                name: replace(stored[inference_data.arviz_name(name)], **traits)
                for name, traits in record["variables"].items()
            },
            sampling=record["sampling"] and Sampling(**record["sampling"], divergences=divergences),
            groups=groups,
            verdict=Convergence(table, record["problems"]),
            **record["about"],
            **more,
        )

    def _headline(self) -> list[str]:
        chains, draws = self._values.shape[:2]
        lines = [self.heading] if self.converged else [diagnostics.ALARM, self.heading]
        if self.proposal:
            lines.append(f"Proposal: {self.proposal}; {self.acceptance_rate:.1%} accepted")
        return [*lines, f"{chains} chains of " * (chains > 1) + f"{draws:,} draws, seed {self.seed}"]
