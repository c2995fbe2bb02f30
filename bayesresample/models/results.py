"""The result of a regression: a bootstrap, jackknife or posterior of the coefficients, with their model."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.derived import Derived, as_derived
from bayesresample.core.inference_data import MOST_POINTWISE, check_pointwise
from bayesresample.core.intervals import Interval, quantile
from bayesresample.core.loo import leave_one_out
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Estimates
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.coefficients import RegressionRun, derived_estimator
from bayesresample.models.effects import averages
from bayesresample.models.effects.large import means_near
from bayesresample.models.effects.question import MOST_MEANS, Question, ask, checked_scale
from bayesresample.models.effects.rows import ChangedRows, InverseLink, averaging_weights
from bayesresample.models.model import Model
from bayesresample.models.posterior import pointwise_groups
from bayesresample.models.predictions import band_figure, check_request, new_table, with_predictors
from bayesresample.models.predictive import (
    check_figure,
    draw_from_prior,
    simulated_outcomes,
    simulation_count,
)
from bayesresample.models.priors import Prior
from bayesresample.resampling.bootstrap.result import BootstrapResult
from bayesresample.resampling.bootstrap.run import summarise
from bayesresample.resampling.jackknife.result import JackknifeResult
from bayesresample.resampling.jackknife.run import jackknife_of
from bayesresample.resampling.schemes.values import MadeValues

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from xarray import DataTree

Kind = TypeVar("Kind", BootstrapResult, JackknifeResult, Posterior)
_PREDICTED = ["estimate", "low", "high", "level", "method", "kind", "simultaneous"]


@dataclass(frozen=True, repr=False, eq=False)
class Regression(Estimates, Generic[Kind]):
    """A fitted regression. It also has every member of the result that it holds, labelled by term.

    Attributes
    ----------
    result
        The `BootstrapResult`, `JackknifeResult` or `Posterior` of the coefficients.
    model
        The formula, the family and the rows.
    remarks
        How the rows were rebalanced and which priors were used, in words.
    """

    result: Kind
    model: Model
    remarks: Sequence[str] = ()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *dir(self.result)})

    @property
    def _components(self) -> tuple[Sequence[str], bool]:
        return self.result._components

    def _columns(self) -> dict[str, Any]:
        return self.result._columns()

    def _interval(
        self, component: int, method: str, level: float, alternative: str, **options: Any
    ) -> Interval:
        return self.result._interval(component, method, level, alternative, **options)

    def _joint_tail(self, risk: float, sides: Sequence[int]) -> float:
        return self.result._joint_tail(risk, sides)

    def _headline(self) -> list[str]:
        figures: str = ", ".join(f"{name} {value:.4g}" for name, value in self.fit_statistics.items())
        return [*self.result._headline(), *self.remarks, *([f"Fit: {figures}"] if figures else [])]

    @property
    def family(self) -> str:
        """The name of the outcome's distribution."""
        return self.model.family.name

    @cached_property
    def fit_statistics(self) -> pd.Series:
        """``deviance``, ``null_deviance``, ``r_squared``, ``aic`` and ``dispersion`` of the best fit."""
        return pd.Series(self.model.fit_statistics() if self.model.glm.has_estimate else {}, dtype=float)

    @property
    def dispersion(self) -> float:
        """Pearson's. Well above 1, binomial or Poisson data vary more than their model allows."""
        return float(self.fit_statistics.get("dispersion", np.nan))

    @property
    def model_se(self) -> pd.Series:
        """The standard errors that the model gives when it is taken at its word."""
        return pd.Series(self.model.glm.estimate.errors[0], list(self.model.terms))

    def summary(
        self,
        method: Any = "auto",
        level: Any = 0.95,
        *,
        alternative: str = "two-sided",
        simultaneous: bool = False,
    ) -> pd.DataFrame:
        """A row for each term, with the model's own SE and whether the interval excludes zero."""
        table = self.result.summary(method, level, alternative=alternative, simultaneous=simultaneous)
        for name, values in self._more_columns().items():
            table.insert(table.columns.get_loc("low"), name, values.reindex(table.index))
        return table.assign(excludes_zero=(table["low"] > 0) | (table["high"] < 0))

    def _more_columns(self) -> dict[str, pd.Series]:
        return {"model_se": self.model_se}

    @abstractmethod
    def transformed(self, derived: Derived) -> Kind:
        """A result of the same kind for what a rule makes of the coefficients."""

    @abstractmethod
    def _plausible(self) -> np.ndarray:
        """Coefficients, and any scale after them, that are spread as widely as our uncertainty."""

    def _flagged(self, table: pd.DataFrame) -> pd.DataFrame:
        return table

    def derive(
        self, function: Callable[[pd.Series], Any] | Mapping[str, float], name: str = "derived value"
    ) -> Kind:
        """A function of the coefficients, from the same resamples or draws.

        Parameters
        ----------
        function
            It takes a Series by term, as in ``lambda b: np.exp(b["dose"])``. A dict of weights by term
            gives a linear combination.
        name
            What to call the result.

        Returns
        -------
        BootstrapResult, JackknifeResult or Posterior
            Of the same kind as ``result``.
        """
        estimate = np.array(self._columns()["estimate"])
        return self.transformed(as_derived(function, name, self._components[0], estimate))

    def means(
        self, term: Any, by: Any = None, *, at: Mapping[Any, Any] | None = None, fixed_rows: bool = False
    ) -> Kind:
        """The outcome's mean if every row had each value of one predictor, and kept its other values.

        Parameters
        ----------
        term
            A column that the formula uses. A number is taken at each of its values if it has up to 20, and
            otherwise at its quartiles.
        by
            A column, or a list of them. Each group of rows then gets its own averages.
        at
            Values to give every row, by column, such as ``{"age": [40, 60]}``. Those of ``term`` take the
            place of its own, with the reference first.
        fixed_rows
            A method that resamples rows also resamples those that are averaged over, so that its intervals
            are about the population. True keeps them as they are, as a model's posterior does.

        Returns
        -------
        BootstrapResult, JackknifeResult or Posterior
            Of the same kind as ``result``, labelled by value and group.
        """
        return self._averages(term, by, at, None, False, fixed_rows)

    def effects(
        self,
        term: Any,
        by: Any = None,
        scale: str = "difference",
        *,
        at: Mapping[Any, Any] | None = None,
        interaction: bool = False,
        fixed_rows: bool = False,
    ) -> Kind:
        """Each of the `means` against the reference's, or the average slope of a number.

        Parameters
        ----------
        term
            A column that the formula uses. One of 0 and 1 counts as two levels.
        scale
            ``"difference"``, ``"ratio"`` or, for a binomial outcome, ``"odds ratio"``. For a slope it is the
            change for one unit.
        interaction
            Whether the effect differs: each later group of ``by`` or value of ``at`` is set against the
            first, as a difference of differences or a ratio of ratios.
        by, at, fixed_rows
            As for `means`.

        Returns
        -------
        BootstrapResult, JackknifeResult or Posterior
            Of the same kind as ``result``, with labels such as ``"b - a"`` or ``"b / a, sex = f"``.
        """
        return self._averages(term, by, at, checked_scale(scale), interaction, fixed_rows)

    def _averages(
        self, term: Any, by: Any, at: Any, scale: str | None, interaction: bool, fixed_rows: bool
    ) -> Kind:
        weights = averaging_weights(self.model)
        question = ask(self.model, weights, term, by, at, scale, interaction)
        rows = ChangedRows.of(self.model, question, weights, self._inverse_link)
        averages.check_positive(rows)
        resamples_rows = self._resamples_rows and not fixed_rows
        if rule := averages.linear_rule(rows, resamples_rows, len(self._components[0])):
            return self.transformed(rule)
        return self._averaged(rows, resamples_rows)

    @property
    def _resamples_rows(self) -> bool:
        return True

    @abstractmethod
    def _averaged(self, rows: ChangedRows, resamples_rows: bool) -> Kind: ...

    def _inverse_link(self, table: pd.DataFrame) -> InverseLink:
        """For these rows' predictors. A model with group effects averages over them here."""
        family = self.model.family
        return lambda eta, parameters: family.inverse_link(eta)

    def predict(
        self,
        data: Any = None,
        *,
        method: str = "auto",
        level: float = 0.95,
        scale: str = "response",
        kind: str = "mean",
        simultaneous: bool = False,
    ) -> pd.DataFrame:
        """Predictions for new rows, with intervals.

        Parameters
        ----------
        data
            A table, or a dict of columns, with the formula's predictors. By default, the fitted rows.
        method, level
            Of the intervals.
        scale
            ``"response"`` for the outcome's units, or ``"link"`` for the linear predictor.
        kind
            ``"mean"`` bounds the expected outcome, and ``"observation"`` one new outcome. Where
            weights are precisions, it has the weight 1.
        simultaneous
            Whether the level holds for all the rows' means at once, as for a whole curve.

        Returns
        -------
        DataFrame
            Each new row's predictors, estimate and interval.
        """
        table = new_table(self.model, data)
        check_request(self.model.family, len(table), scale, kind, simultaneous)
        (x, offset), parts = self.model.new_rows(table), []
        for block in spans(len(x), MOST_MEANS if simultaneous else 500):
            rule = np.pad(x[block], [(0, 0), (0, len(self._components[0]) - x.shape[1])])
            linear = self.transformed(Derived("prediction", tuple(map(str, range(len(rule)))), rule))
            parts.append(
                Estimates.summary(linear, method, level, simultaneous=simultaneous).filter(_PREDICTED)
            )
        result = pd.concat(parts).set_axis(table.index)
        numbers = ["estimate", "low", "high"]
        eta = result[numbers].to_numpy() + offset[:, None]
        result[numbers] = eta if scale == "link" else self.model.family.inverse_link(eta)
        if kind == "observation":
            result[["low", "high"]] = [self._new_outcomes(*row, level) for row in zip(x, offset, strict=True)]
            result[["method", "kind"]] = "simulation", "prediction"
        return with_predictors(self.model, table, self._flagged(result))

    def plot_predictions(self, data: Any, x: Any = None, **options: Any) -> "Figure":
        """Draw what `predict` gives: a curve with its band, or error bars for a category.

        Parameters
        ----------
        data
            The new rows. Each combination of the other predictors in them gets a curve.
        x
            The predictor to draw along. By default it is the number with the most values.
        **options
            Of `predict`.

        Returns
        -------
        Figure
            It has each curve's data too, unless the new rows hold some number still.
        """
        table = new_table(self.model, data)
        return band_figure(
            self.model, table, self.predict(table, **options), x, options.get("scale") == "link"
        )

    def _new_outcomes(self, x: np.ndarray, offset: float, level: float) -> list[float]:
        plausible = self._plausible()
        plausible = plausible[np.isfinite(plausible).all(axis=1)]
        mean = self.model.family.inverse_link(plausible[:, : len(x)] @ x + offset)
        rng = child_generator(self.seed, Purpose.NEW_OUTCOMES)
        outcomes = np.sort(self._simulate(mean, plausible[:, -1], rng))
        return [quantile(outcomes, (1 - level) / 2), quantile(outcomes, (1 + level) / 2)]

    def _simulate(self, mean: np.ndarray, scale: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """New outcomes that vary as the data do, whether or not the model says so."""
        glm = self.model.glm
        if glm.family.is_linear:
            residuals = glm.modified_residuals[glm.weights > 0]
            chances = None if glm.frequency is None else glm.frequency[glm.weights > 0] / glm.size
            if "weights" in self.model.rows.extras and self._resamples_rows:
                # A new outcome is like a row drawn by its sampling weight, whatever the weights' own scale.
                residuals = residuals / np.sqrt(glm.weights[glm.weights > 0])
                chances = glm.mass[glm.weights > 0] / glm.mass.sum()
            return mean + rng.choice(residuals - np.average(residuals, weights=chances), len(mean), p=chances)
        # A negative binomial whose variance is the dispersion times the mean.
        extra = np.sqrt(max(glm.dispersion - 1, 1e-9) / np.maximum(mean, 1e-300))
        return families.NEGATIVE_BINOMIAL.simulate(mean, np.ones(1), extra, rng)


@BootstrapResult.register
class RegressionBootstrap(Regression[BootstrapResult]):
    """A bootstrap of a regression. ``n_failed`` counts the replicates that lost rank."""

    @property
    def n_separated(self) -> int:
        """How many replicates have no finite estimate. They count as infinite."""
        return int(np.isinf(self.result.replicates).any(axis=1).sum())

    @property
    def _run(self) -> RegressionRun:
        run = self.result._run
        assert isinstance(run, RegressionRun)
        return run

    @property
    def _resamples_rows(self) -> bool:
        return not isinstance(self._run.plan, MadeValues)

    def _averaged(self, rows: ChangedRows, resamples_rows: bool) -> BootstrapResult:
        changed = averages.averaged_run(self._run, rows, resamples_rows, self._run.all_replicates)
        return summarise(changed, self.result.scheme, told=self.result.notes)

    def _more_columns(self) -> dict[str, pd.Series]:
        medians = [quantile(ordered, 0.5) for ordered in self.result._run.ordered]
        return {"median": self._labelled(medians)} | super()._more_columns()

    def _plausible(self) -> np.ndarray:
        return self.result.replicates

    def transformed(self, derived: Derived) -> BootstrapResult:
        """The bootstrap of what a rule makes of the coefficients."""
        run = self._run
        # Infinite coefficients do not say what their sum is, so then the replicates are fitted again.
        known = derived(run.all_replicates) if callable(derived.rule) or not self.n_separated else None
        changed = replace(run, estimator=derived_estimator(run.estimator, derived), known=known)
        return summarise(changed, self.result.scheme, told=self.result.notes)


@JackknifeResult.register
class RegressionJackknife(Regression[JackknifeResult]):
    """A jackknife of a regression."""

    def _plausible(self) -> np.ndarray:
        raise InputError('The jackknife gives no interval for one observation. Use method="case".')

    def _averaged(self, rows: ChangedRows, resamples_rows: bool) -> JackknifeResult:
        estimator = averages.averages_estimator(self.result._estimator, rows, resamples_rows, None)
        return jackknife_of(estimator, 1, 0, 0, Runner(), told=self.result.notes)

    def transformed(self, derived: Derived) -> JackknifeResult:
        """The jackknife of what a rule makes of the coefficients."""
        estimator = derived_estimator(self.result._estimator, derived)
        return jackknife_of(estimator, 1, 0, 0, Runner(), told=self.result.notes)


@Posterior.register
class RegressionDraws(Regression[Posterior]):
    """A regression whose coefficients are drawn from a posterior."""

    def _of_answers(self, answers: np.ndarray, question: Question) -> Posterior:
        draws = answers.reshape(len(self.result.draws), -1, len(question.labels))
        drawn = self.result.of_draws(draws, question.labels, f"{self.result.heading}: {question.name}")
        return replace(drawn, is_ratio=not question.is_linear)

    def _plausible(self) -> np.ndarray:
        return self.result.draws.reshape(-1, len(self.result.labels))

    def _flagged(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.result.flagged(table)

    def transformed(self, derived: Derived) -> Posterior:
        """The posterior of what a rule makes of the coefficients."""
        return self.result.transformed(derived)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionWeighted(RegressionDraws):
    """A Bayesian bootstrap of a regression."""

    _run: RegressionRun  # which can draw the weights again

    def _averaged(self, rows: ChangedRows, resamples_rows: bool) -> Posterior:
        changed = averages.averaged_run(self._run, rows, resamples_rows, self._plausible())
        return self._of_answers(changed.replicates, rows.question)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionPosterior(RegressionDraws):
    """A Bayesian regression, with any ``sigma`` or ``overdispersion`` after the terms."""

    _prior: Prior | None = None

    @property
    def _resamples_rows(self) -> bool:
        return False

    def _averaged(self, rows: ChangedRows, resamples_rows: bool) -> Posterior:
        draws = self._plausible()
        means = means_near(rows, np.median(draws, axis=0), draws)
        return self._of_answers(averages.answers(rows, means, draws, Runner()), rows.question)

    def _replicated(self, count: int, rng: np.random.Generator, *, prior: bool) -> np.ndarray:
        """Simulated outcomes, (data set, row), of the `checked_rows`."""
        if prior:
            assert self._prior is not None
            parameters = draw_from_prior(self.model, self._prior, count, rng)
        else:
            parameters = rng.choice(self._plausible(), count)
        return simulated_outcomes(self.model, parameters, rng)

    def plot(self, kind: str = "density", *, method: str = "auto", level: float = 0.95) -> "Figure":
        """As `Posterior.plot`. ``"predictive"`` sets the data beside data sets that the fit simulates.

        ``"prior"`` does so for those that the priors alone would give.
        """
        check_choice("kind", kind, ("density", "intervals", "trace", "rank", "predictive", "prior"))
        if kind not in ("predictive", "prior"):
            return self.result.plot(kind, method=method, level=level)
        rng = child_generator(self.seed, Purpose.PREDICTIVE_DRAWS)
        simulated = self._replicated(simulation_count(self.model), rng, prior=kind == "prior")
        return check_figure(self.model, simulated, kind == "prior", self.result.failure)

    def _simulate(self, mean: np.ndarray, scale: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.model.family.simulate(mean, np.ones(1), scale, rng)

    def loo(self) -> pd.Series:
        """ArviZ's leave-one-out estimate of how well the model predicts one more row.

        Returns
        -------
        Series
            ``elpd`` with its ``se``, ``p_loo``, and ``n_unreliable``: the rows whose Pareto k is too high.
        """
        return leave_one_out(self._with_rows().to_tree(), "row", self.result.notes)

    def _with_rows(self) -> Posterior:
        if self.model.glm.frequency is not None:
            raise InputError("Pointwise values are of single rows. Fit the rows that frequency= stands for.")
        check_pointwise(self.result.draws[..., 0].size * len(self.model.glm.y))
        return replace(self.result, groups=pointwise_groups(self.model, self.result.draws, self.seed))

    def to_arviz(self, pointwise: bool | None = None) -> "DataTree":
        """The draws, with each row's log likelihood and predictive draws for LOO and predictive checks.

        By default those are left out if there would be over 150 million of each.
        """
        size = self.result.draws[..., 0].size * len(self.model.glm.y)
        if pointwise is None:
            pointwise = size <= MOST_POINTWISE and self.model.glm.frequency is None
        return (self._with_rows() if pointwise else self.result).to_arviz()
