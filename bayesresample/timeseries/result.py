"""A fitted series."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice, check_count, check_level, listing, suggestion
from bayesresample.core.diagnostics import ALARM
from bayesresample.core.inference_data import for_installed_arviz
from bayesresample.core.loo import leave_one_out
from bayesresample.core.parallel import Runner
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Result
from bayesresample.core.seeds import Purpose, Rng, child_generator, resolve_seed
from bayesresample.core.storage import write_tree
from bayesresample.display.text import percent
from bayesresample.errors import InputError
from bayesresample.files import PathLike
from bayesresample.models.families import GAUSSIAN
from bayesresample.timeseries import between, finding, questions, storage, tables, variables
from bayesresample.timeseries.data import LINKS, Contrast, SeriesData
from bayesresample.timeseries.event_model import model_of
from bayesresample.timeseries.grid import like_grid, time_labels
from bayesresample.timeseries.model import SeriesModel

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree

    from bayesresample.timeseries.calibration import Calibration
    from bayesresample.timeseries.comparison import SeriesComparison

_MOST_POINTWISE_BY_DEFAULT = 20_000_000


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SeriesFit(Result):
    """The posterior of `series` or `two_group_series`.

    Its answers concern each group against the reference, and `contrast` gives those for any two groups.
    With ``log=True`` or counts every difference is reported as a ratio, and with a binomial outcome as an
    odds ratio. ``rope`` is then a ratio too, such as 1.1.

    Attributes
    ----------
    data
        The rows that were fitted. ``data.table()`` gives them as a DataFrame.
    posterior
        Every variable, in the data's units, their logarithm or the log odds. ``trend`` is the reference
        group's curve, and ``difference`` each other group's difference from it.
    model
        ``"general"`` or ``"article"``, or ``"format 1"`` for a fit with subjects from a file of that format.
    priors
        The SD of each prior.
    pairs
        The contrasts, as places in ``data.labels``. The second of each is subtracted.
    """

    data: SeriesData
    posterior: Posterior
    model: str
    priors: Mapping[str, float]
    pairs: tuple[Contrast, ...]
    _blocks: dict[float, list[pd.DataFrame]] = field(default_factory=dict, init=False)

    @classmethod
    def from_tree(cls, tree: "DataTree", record: Mapping[str, Any]) -> Self:
        """The fit in a file that `save` wrote. `load` is the way to open one."""
        return cls(**storage.read(tree, record))

    @property
    def times(self) -> pd.Index:
        """The times at which the curves are estimated."""
        return self.data.grid.times.rename("time")

    @property
    def contrasts(self) -> list[str]:
        """The direction of each difference, such as ``"treated - control"``."""
        return [self.data.contrast_name(pair) for pair in self.pairs]

    @property
    def draws(self) -> dict[str, np.ndarray]:
        """The posterior's arrays (chain, draw, ...) by name. Curves have the time last."""
        return {name: own.values for name, own in self.posterior.variables.items()}

    @property
    def engine(self) -> str:
        """``"gibbs"`` or ``"stan"``."""
        return self.posterior.method

    @property
    def seed(self) -> int:
        """Passing it as ``rng`` repeats the fit."""
        return self.posterior.seed

    @property
    def settings(self) -> Mapping[str, Any]:
        """The chains, draws and warm-up, and the ``effort`` by which they were run longer."""
        return self.posterior.settings

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        """Warnings and remarks."""
        return self.posterior.notes

    @property
    def divergences(self) -> int:
        """How many of Stan's transitions diverged."""
        sampling = self.posterior.sampling
        return 0 if sampling is None or sampling.divergences is None else int(sampling.divergences.sum())

    @property
    def diagnostics(self) -> pd.DataFrame:
        """R-hat and bulk and tail ESS for each variable, with the run's count of divergences."""
        return self.posterior.diagnostics.assign(divergences=self.divergences)

    @property
    def converged(self) -> bool:
        """Whether every R-hat is below 1.01 and every ESS above 400, with no divergence."""
        return self.posterior.converged

    @property
    def failure(self) -> str | None:
        """Why the numbers cannot be trusted, if they cannot."""
        return self.posterior.failure

    @property
    def _flat(self) -> dict[str, np.ndarray]:
        return variables.strung(self.posterior.variables)

    @property
    def _shown(self) -> variables.Draws:
        return variables.relinked(self._flat, self.data)

    @property
    def _modelled(self) -> variables.Draws:
        return variables.of_median_subject(self._flat, self._parts)

    @property
    def _parts(self) -> dict[str, np.ndarray]:
        return variables.strung(self.posterior.groups.get(variables.PARTS, {}))

    @property
    def _groups(self) -> list[int]:
        return [self.pairs[0][1], *(first for first, _ in self.pairs)]

    @cached_property
    def _model(self) -> SeriesModel:
        return model_of(self.model, self.data, self.priors)

    @property
    def _checkable_model(self) -> SeriesModel:
        if self.model == storage.RETIRED:
            columns = ", ".join(f"{role}={name!r}" for role, name in self.data.names.items())
            raise InputError(
                "This check needs the model of the subjects, which has changed since the fit was saved. Fit "
                f"the stored data again: series(fit.data.table(), {columns}{', log=True' * self.data.log})."
            )
        return self._model

    def _differences(self) -> list[np.ndarray]:
        return list(map(partial(variables.difference_of, self._shown), self.pairs))

    def _code(self, label: Any) -> int:
        labels = self.data.labels
        for code, own in enumerate(labels):
            if own in (str(label), f"{label}.0"):
                return code
        raise InputError(
            f"{label!r} is not a group of {self.data.names['group']!r}.{suggestion(label, labels)} The "
            f"groups are {listing(labels)}."
        )

    def contrast(self, a: Any, b: Any) -> Self:
        """Group ``a`` against group ``b``, as a fit of two groups from the same posterior.

        Its band holds over all times, but for this contrast alone.

        Parameters
        ----------
        a, b
            The groups' labels. ``b`` is subtracted.

        Returns
        -------
        SeriesFit
            With every question and check.
        """
        if (pair := (self._code(a), self._code(b)))[0] == pair[1]:
            raise InputError(f"A contrast needs two different groups, not {a!r} twice.")
        return replace(self, pairs=(pair,))

    def on_scale(self, scale: str) -> Self:
        """The same fit of counts or a binomial outcome, with its groups compared in another way.

        Parameters
        ----------
        scale
            ``"difference"``, ``"ratio"`` or, for a binomial outcome, ``"odds ratio"``.

        Returns
        -------
        SeriesFit
            With every question and check on that scale.
        """
        data = self.data
        offered = {data.own_scale, *["difference", "ratio"] * data.family.has_events}
        if check_choice("scale", scale, LINKS) not in offered:
            raise InputError(
                f"This fit has no {scale}, only {listing(sorted(offered))}. Fit again with another family, "
                f"or with log={not data.log}."
            )
        return replace(self, data=replace(data, scale=scale))

    def _tables(self, level: float) -> list[pd.DataFrame]:
        if (level := check_level(level)) not in self._blocks:
            self._blocks[level] = tables.with_band(self.data, self._shown, self.pairs, level)
        return self._blocks[level]

    def summary(self, level: float = 0.95, *, rope: float | None = None) -> pd.DataFrame:
        """One row per time, in a block for each ``contrast``.

        ``estimate`` is the posterior median of the difference and ``se`` its SD on the model's scale.
        ``low`` and ``high`` bound its pointwise interval, ``low_50`` and ``high_50`` the 50% one, and
        ``band_low`` and ``band_high`` the band that holds over all times and contrasts. ``p_positive`` is
        the probability that the difference is positive, and with ``rope``, ``p_beyond`` that it is larger
        than that either way. ``trend``, ``trend_low`` and ``trend_high`` describe the curve of the group
        that is subtracted.
        """
        blocks = self._tables(level)
        if rope is not None:
            size = questions.size_that_matters(self.data, rope)
            beyond = [(np.abs(own) > size).mean(axis=0) for own in self._differences()]
            blocks = [block.assign(p_beyond=own) for block, own in zip(blocks, beyond, strict=True)]
        return tables.in_users_terms(self.data, self.pairs, blocks, level, self.converged)

    def curves(self, level: float = 0.95) -> pd.DataFrame:
        """Each ``group``'s own mean by time, as ``estimate``, ``low`` and ``high``.

        It is the average over the subjects, in the outcome's units. With ``adjust=``, every group is given
        the covariates of the whole study.
        """
        return self.posterior.flagged(tables.curves(self.data, self._shown, self._groups, check_level(level)))

    def at(self, times: Any, level: float = 0.95) -> pd.DataFrame:
        """The pointwise columns of `summary` at any times within the series, observed or not."""
        wanted, rng = like_grid(self.times, times), child_generator(self.seed, Purpose.SERIES_BETWEEN_TIMES)
        drawn = between.curves_at(self._model, self._flat, self._parts, wanted, rng)
        blocks = tables.pointwise(
            variables.relinked(drawn, self.data), self.pairs, wanted, check_level(level)
        )
        return tables.in_users_terms(self.data, self.pairs, blocks, level, self.converged)

    def _windows(self, simultaneous: bool, level: float, rope: float | None = None) -> list[tables.Window]:
        return tables.windows(self._tables(level), simultaneous, questions.size_that_matters(self.data, rope))

    def _with_contrast(self, table: pd.DataFrame, blocks: np.ndarray) -> pd.DataFrame:
        named = table.assign(contrast=np.array(self.contrasts)[blocks]) if len(self.pairs) > 1 else table
        return self.posterior.flagged(named)

    def windows(
        self, simultaneous: bool = True, *, level: float = 0.95, rope: float | None = None
    ) -> pd.DataFrame:
        """The periods in which the groups differ, by more than ``rope``: ``start``, ``end`` and ``sign``.

        Both ends are inclusive. With more than two groups, ``contrast`` says which differ. The simultaneous
        band allows for having looked at every time and contrast. Pointwise windows are longer, and appear
        by chance more often. A fit that failed adds the column ``converged``, all false.
        """
        block, first, last, sign, _ = (
            np.array(self._windows(simultaneous, level, rope), np.int64).reshape(-1, 5).T
        )
        table = pd.DataFrame({"start": self.times[first], "end": self.times[last], "sign": sign})
        return self._with_contrast(table, block)

    def timing(
        self, simultaneous: bool = True, *, level: float = 0.95, rope: float | None = None
    ) -> pd.DataFrame:
        """The ``onset``, ``end`` and ``duration`` (end less onset) of each window, each with an interval.

        In each draw a window is the run of times, through its peak, where the difference is beyond
        ``threshold``: ``rope``, or by default half the peak. ``probability`` is the share of draws that
        have such a run. An onset or end at the edge of the series may really lie outside it.
        """
        rows, windows, differences = {}, self._windows(simultaneous, level, rope), self._differences()
        for k, window in enumerate(windows):
            height = abs(self._tables(level)[window.block]["estimate"].iloc[window.peak])
            threshold = height / 2 if rope is None else questions.size_that_matters(self.data, rope)
            above = window.sign * differences[window.block] > threshold
            about = [
                self.data.as_given(window.sign * threshold),
                above[:, window.peak].mean(),
                level,
                "credible",
            ]
            for name, limits in questions.timing(above, window.peak, self.times, level).items():
                rows[k, name] = limits + about
        columns = ["estimate", "low", "high", "threshold", "probability", "level", "kind"]
        index = pd.MultiIndex.from_tuples(list(rows), names=["window", "quantity"])
        blocks = np.array([windows[k].block for k, _ in rows], dtype=np.int64)
        return self._with_contrast(pd.DataFrame(list(rows.values()), index, columns), blocks)

    def probability(self, rope: float, *, start: Any = None, end: Any = None) -> float:
        """The probability that some contrast is beyond ``rope``, either way, at some time of a period."""
        period = questions.period(self.times, start, end)
        largest = np.abs([questions.peak(own[:, period]) for own in self._differences()]).max(axis=0)
        return float(np.mean(largest > questions.size_that_matters(self.data, rope)))

    def _posterior_of(self, what: str, when: str, answer: Callable[[np.ndarray], np.ndarray]) -> Posterior:
        label = f"{what} {self.data.effect}"
        values = self.data.as_given(np.stack([answer(own) for own in self._differences()], axis=-1))
        values = values.reshape(*self.draws["trend"].shape[:2], -1)
        heading = f"The {label}, {self.data.compared(self.pairs)}, {when}"
        if len(self.pairs) == 1:
            return self.posterior.of_draws(values[..., 0], [label], heading)
        return self.posterior.of_draws(values, self.contrasts, heading)

    def _told(self, period: slice) -> str:
        times = time_labels(self.times[period])
        return f"from {times[0]} to {times[-1]}"

    def average(self, start: Any = None, end: Any = None) -> Posterior:
        """The mean difference over a period, in which each time counts for the stretch that it stands for."""
        period = questions.period(self.times, start, end)
        return self._posterior_of(
            "average", self._told(period), lambda own: questions.average(own, self.data.grid, period)
        )

    def peak(self, start: Any = None, end: Any = None) -> Posterior:
        """The largest difference over a period in either direction, with its sign."""
        period = questions.period(self.times, start, end)
        return self._posterior_of("peak", self._told(period), lambda own: questions.peak(own[:, period]))

    def change(self, at: Any) -> Posterior:
        """The `average` difference from the time ``at`` on, less its average before.

        It is a difference in differences or, where those are ratios, a ratio of ratios.
        """
        after, grid = questions.period(self.times, at, None), self.data.grid
        if after.start == 0:
            raise InputError(f"at={at!r} leaves no time before it. The series starts at {self.times[0]}.")
        before = slice(0, after.start)
        return self._posterior_of(
            "change in the average",
            f"{self._told(after)} against {self._told(before).removeprefix('from ')}",
            lambda own: questions.average(own, grid, after) - questions.average(own, grid, before),
        )

    def compare(
        self,
        *,
        n_resamples: int | None = None,
        level: float = 0.95,
        rng: Rng = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> "SeriesComparison":
        """Set a bootstrap band and a max-T permutation test, both of whole subjects, beside the posterior.

        They assume no model of the curves. They use each time's means, adjusted by least squares for the
        fit's baseline and covariates. ``n_resamples`` is 9,999, or 1,999 past 1,000 times and contrasts.
        The seed is the fit's unless ``rng`` gives another.
        """
        from bayesresample.timeseries.comparison import compare_with_resampling

        usual = 9999 if len(self.times) * len(self.pairs) <= 1000 else 1999
        total = check_count("n_resamples", usual if n_resamples is None else n_resamples, 19)
        seed, runner = self.seed if rng is None else resolve_seed(rng), Runner(workers, progress)
        return compare_with_resampling(
            self.data, self.pairs, self.summary(level), self.failure, total, level, seed, runner
        )

    def calibrate(
        self,
        n_splits: int = 200,
        *,
        group: Any = None,
        level: float = 0.95,
        rng: Rng = None,
        workers: int | None = None,
        progress: bool | None = None,
    ) -> "Calibration":
        """The false-alarm rate on these data: how often two random halves of one group are found to differ.

        The groups take turns unless ``group`` names one. Where subjects are seen in several groups, each
        subject's groups are shuffled instead, once any fitted differences of measurements are taken out. Each
        split is a fit by the built-in engine.
        """
        from bayesresample.timeseries.calibration import calibrate

        groups = [self._code(group)] if group is not None else None if self.data.n_paired else self._groups
        fitted = variables.means({name: own.mean(axis=0, keepdims=True) for name, own in self._flat.items()})
        seed, runner = self.seed if rng is None else resolve_seed(rng), Runner(workers, progress)
        total = check_count("n_splits", n_splits, most=100_000)
        return calibrate(self._checkable_model, fitted[0], groups, total, check_level(level), seed, runner)

    def loo(self) -> pd.Series:
        """ArviZ's leave-one-out estimate of predictive accuracy. ``unit`` says what is left out.

        With subjects it is a whole subject, so the score is for predicting a new one. ``n_unreliable``
        counts the units whose Pareto k is too high for the estimate to be trusted.
        """
        found = leave_one_out(self._tree("log_likelihood"), self.data.unit_name, self.notes)
        return found if self.converged else pd.concat([found, pd.Series({"converged": False})]).rename("loo")

    def sensitivity(self) -> pd.DataFrame:
        """ArviZ's power-scaling check of the scales and the difference. Above 0.05, the ``prior`` matters."""
        from bayesresample.timeseries.checks import prior_sensitivity

        return self.posterior.flagged(
            prior_sensitivity(self._tree("log_likelihood", "log_prior"), self._model)
        )

    def plot(self, kind: str = "fit", *, level: float = 0.95) -> "Figure":
        """``"fit"``: the curves and their differences. ``"predictive"``: new rows' range, and residuals."""
        from bayesresample.timeseries import figures

        if check_choice("kind", kind, ("fit", "predictive")) == "predictive":
            rng = child_generator(self.seed, Purpose.SERIES_PREDICTIONS)
            model = self._checkable_model
            return figures.predictive(
                model, self._modelled, self._groups, check_level(level), self.failure, rng
            )
        summary, windows = self.summary(level), self._windows(True, level)
        return figures.fitted(self.data, self.pairs, self.curves(level), summary, windows, self.failure)

    def _tree(self, *checks: str) -> "DataTree":
        groups = {**self.posterior.groups, **storage.data_groups(self.data)}
        if checks:
            from bayesresample.timeseries.checks import arviz_groups

            rng, chains = child_generator(self.seed, Purpose.SERIES_CHECKS), len(self.draws["trend"])
            groups |= arviz_groups(checks, self._checkable_model, self._modelled, self._parts, chains, rng)
        tree = replace(self.posterior, groups=groups).to_tree()
        about = {"contrast": ", ".join(self.contrasts), "engine": self.engine, "notes": "\n".join(self.notes)}
        tree["posterior"].attrs.update(about)
        return tree

    def to_arviz(self, pointwise: bool | None = None) -> "DataTree":
        """The draws and the data, in the form that the installed ArviZ takes.

        ``pointwise`` adds the log likelihood, the log prior, and predictive draws for new subjects. By
        default they are added if draws times rows is at most 20 million, or a million if the family is not
        Gaussian.
        """
        if pointwise is None:
            size = (
                len(self._flat["trend"]) * len(self.data.value) * (1 if self.data.family is GAUSSIAN else 20)
            )
            pointwise = size <= _MOST_POINTWISE_BY_DEFAULT and self.model != storage.RETIRED
        checks = ("log_likelihood", "log_prior", "posterior_predictive") if pointwise else ()
        return for_installed_arviz(self._tree(*checks))

    def save(self, path: PathLike) -> None:
        """Write the fit as netCDF, whole or not at all. `load` and ``arviz.from_netcdf`` open it."""
        about = {"model": self.model, "priors": self.priors, "pairs": self.pairs}
        write_tree(self._tree(), storage.record(self.data, self.posterior, **about), path)

    def finding(self, level: float = 0.95, *, rope: float | None = None) -> str:
        """What printing the fit says, at any level and for any size that matters."""
        return "\n".join([*self._finding(level, rope), *(f"Note: {note}" for note in self.notes)])

    def _finding(self, level: float, rope: float | None) -> list[str]:
        data, summary = self.data, self.summary(level, rope=rope)
        beyond = "" if rope is None else f" by more than {rope:g}"
        headings = {
            True: f"Where the groups differ{beyond}, by the {percent(level)} simultaneous credible band:",
            False: f"By {percent(level)} pointwise intervals, which do not allow for looking at every time:",
        }
        lines = [f"{finding.title(data, self.pairs)} (the reference is {data.labels[self.pairs[0][1]]})"]
        for simultaneous, heading in headings.items() if self.converged else ():
            told = finding.windows_told(
                data, self.pairs, summary, self.windows(simultaneous, level=level, rope=rope)
            )
            lines += [heading, *(f"  {line}" for line in told or ["nowhere"])]
        chains, draws = self.draws["trend"].shape[:2]
        family = f", {data.family.label}" * (data.family is not GAUSSIAN)
        return [
            *[ALARM] * (not self.converged),
            *lines,
            f"Data: {finding.data_told(data)}",
            f"Model: {'; '.join([self.model + family, *finding.adjustments_told(data)])}",
            f"Engine: {self.engine}, {chains} chains of {draws:,} draws, seed {self.seed}",
            f"Checks: {finding.checks_told(self.diagnostics)}",
        ]

    def _shown_table(self) -> None:
        return None

    def _headline(self) -> list[str]:
        return self._finding(0.95, None)
