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
from bayesresample.core.frames import as_pandas
from bayesresample.core.inference_data import MOST_POINTWISE, check_pointwise
from bayesresample.core.intervals import Interval, quantile
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Estimates
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.coefficients import RegressionRun, derived_estimator
from bayesresample.models.model import Model
from bayesresample.models.posterior import pointwise_groups
from bayesresample.resampling.bootstrap.result import BootstrapResult
from bayesresample.resampling.bootstrap.run import summarise
from bayesresample.resampling.jackknife.result import JackknifeResult
from bayesresample.resampling.jackknife.run import jackknife_of

if TYPE_CHECKING:
    from xarray import DataTree

Kind = TypeVar("Kind", BootstrapResult, JackknifeResult, Posterior)
_PREDICTED = ["estimate", "low", "high", "level", "method", "kind"]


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
        self, method: Any = "auto", level: Any = 0.95, *, alternative: str = "two-sided"
    ) -> pd.DataFrame:
        """A row for each term, with the model's own SE and whether the interval excludes zero."""
        table = self.result.summary(method, level, alternative=alternative)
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

    def predict(
        self,
        data: Any,
        *,
        method: str = "auto",
        level: float = 0.95,
        scale: str = "response",
        kind: str = "mean",
    ) -> pd.DataFrame:
        """Predictions for new rows, with intervals.

        Parameters
        ----------
        data
            A table, or a dict of columns, with the formula's predictors.
        method, level
            Of the intervals.
        scale
            ``"response"`` for the outcome's units, or ``"link"`` for the linear predictor.
        kind
            ``"mean"`` bounds the expected outcome, and ``"observation"`` one new outcome of weight 1.

        Returns
        -------
        DataFrame
            A row for each new row.
        """
        check_choice("scale", scale, ("response", "link"))
        check_choice("kind", kind, ("mean", "observation"))
        table = pd.DataFrame(
            [data] if isinstance(data, Mapping) and all(map(np.isscalar, data.values())) else as_pandas(data)
        )
        if table.empty:
            raise InputError(
                "There are no new rows to predict. Pass a DataFrame with the formula's predictors."
            )
        (x, offset), parts = self.model.new_rows(table), []
        for block in spans(len(x), 500):
            rule = np.pad(x[block], [(0, 0), (0, len(self._components[0]) - x.shape[1])])
            linear = self.transformed(Derived("prediction", tuple(map(str, range(len(rule)))), rule))
            parts.append(Estimates.summary(linear, method, level)[_PREDICTED])
        result = pd.concat(parts).set_axis(table.index)
        numbers = ["estimate", "low", "high"]
        eta = result[numbers].to_numpy() + offset[:, None]
        result[numbers] = eta if scale == "link" else self.model.family.inverse_link(eta)
        if kind == "observation":
            if scale == "link" or self.model.family.has_trials:
                raise InputError(
                    "An interval for one observation needs numbers or counts, on their own scale. Use "
                    'kind="mean".'
                )
            result[["low", "high"]] = [self._new_outcomes(*row, level) for row in zip(x, offset, strict=True)]
            result[["method", "kind"]] = "simulation", "prediction"
        return self._flagged(result)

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

    def _more_columns(self) -> dict[str, pd.Series]:
        medians = [quantile(ordered, 0.5) for ordered in self.result._run.ordered]
        return {"median": self._labelled(medians)} | super()._more_columns()

    def _plausible(self) -> np.ndarray:
        return self.result.replicates

    def transformed(self, derived: Derived) -> BootstrapResult:
        """The bootstrap of what a rule makes of the coefficients."""
        run = self.result._run
        assert isinstance(run, RegressionRun)
        # Infinite coefficients do not say what their sum is, so then the replicates are fitted again.
        known = derived(run.all_replicates) if callable(derived.rule) or not self.n_separated else None
        changed = replace(run, estimator=derived_estimator(run.estimator, derived), known=known)
        return summarise(changed, self.result.scheme, told=self.result.notes)


@JackknifeResult.register
class RegressionJackknife(Regression[JackknifeResult]):
    """A jackknife of a regression."""

    def _plausible(self) -> np.ndarray:
        raise InputError('The jackknife gives no interval for one observation. Use method="case".')

    def transformed(self, derived: Derived) -> JackknifeResult:
        """The jackknife of what a rule makes of the coefficients."""
        estimator = derived_estimator(self.result._estimator, derived)
        return jackknife_of(estimator, 1, 0, 0, Runner(), told=self.result.notes)


@Posterior.register
class RegressionDraws(Regression[Posterior]):
    """A Bayesian bootstrap of a regression."""

    def _plausible(self) -> np.ndarray:
        return self.result.draws.reshape(-1, len(self.result.labels))

    def _flagged(self, table: pd.DataFrame) -> pd.DataFrame:
        return self.result.flagged(table)

    def transformed(self, derived: Derived) -> Posterior:
        """The posterior of what a rule makes of the coefficients."""
        return self.result.transformed(derived)


class RegressionPosterior(RegressionDraws):
    """A Bayesian regression, with any ``sigma`` or ``overdispersion`` after the terms."""

    def _simulate(self, mean: np.ndarray, scale: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.model.family.simulate(mean, np.ones(1), scale, rng)

    def to_arviz(self, pointwise: bool | None = None) -> "DataTree":
        """The draws, with each row's log likelihood and predictive draws for LOO and predictive checks.

        By default those are left out if there would be over 150 million of each.
        """
        size = self.result.draws[..., 0].size * len(self.model.glm.y)
        is_table = self.model.glm.frequency is not None
        if not (pointwise or (pointwise is None and size <= MOST_POINTWISE and not is_table)):
            return self.result.to_arviz()
        if is_table:
            raise InputError("Pointwise values are of single rows. Fit the rows that frequency= stands for.")
        check_pointwise(size)
        return replace(
            self.result, groups=pointwise_groups(self.model, self.result.draws, self.seed)
        ).to_arviz()
