"""What a regression result offers beyond the result that it is built on."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesresample.core.checks import check_choice
from bayesresample.core.inference_data import MOST_POINTWISE, build_tree, check_pointwise, for_installed_arviz
from bayesresample.core.intervals import quantile
from bayesresample.core.parallel import Runner, spans
from bayesresample.core.posterior import Posterior
from bayesresample.core.result import Estimates
from bayesresample.core.seeds import child_generator
from bayesresample.errors import InputError
from bayesresample.models import families
from bayesresample.models.coefficients import Derived, ModelEvidence
from bayesresample.models.model import Model
from bayesresample.models.posterior import pointwise_groups
from bayesresample.resampling.bootstrap.result import BootstrapResult
from bayesresample.resampling.bootstrap.run import summarise
from bayesresample.resampling.jackknife.result import JackknifeResult
from bayesresample.resampling.jackknife.run import jackknife_of
from bayesresample.samplers.result import ChainPosterior


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class ModelAnswers(Estimates):
    _model: Model
    _settings: Sequence[str] = ()  # in words

    @classmethod
    def around(cls, result: Any, model: Model, *settings: str) -> Self:
        return cls(
            **{f.name: getattr(result, f.name) for f in fields(result)}, _model=model, _settings=settings
        )

    @property
    def family(self) -> str:
        return self._model.family

    @cached_property
    def fit_statistics(self) -> pd.Series:
        """``deviance``, ``null_deviance``, ``r_squared``, ``aic`` and ``dispersion`` of the best fit.

        For the negative binomial they are the Poisson fit's.
        """
        return pd.Series(self._model.fit_statistics() if self._model.glm.has_estimate else {}, dtype=float)

    @property
    def dispersion(self) -> float:
        """Pearson's. Well above 1, binomial or Poisson data vary more than their model allows."""
        return float(self.fit_statistics.get("dispersion", np.nan))

    @property
    def model_se(self) -> pd.Series:
        """The standard errors that the model gives when it is taken at its word."""
        glm = self._model.glm
        errors = glm.estimate.errors(glm.to_terms)[0] if self.family in families.FITTED else np.nan
        return pd.Series(errors, list(self._model.terms))

    def summary(
        self, method: Any = "auto", level: Any = 0.95, *, alternative: str = "two-sided"
    ) -> pd.DataFrame:
        table = super().summary(method, level, alternative=alternative)
        if self.family in families.FITTED:
            table.insert(table.columns.get_loc("low"), "model_se", self.model_se.reindex(table.index))
        return table.assign(excludes_zero=(table["low"] > 0) | (table["high"] < 0))

    def _remarks(self) -> list[str]:
        figures = ", ".join(f"{name} {value:.4g}" for name, value in self.fit_statistics.items())
        name = "Fit" if self.family in families.FITTED else "Poisson fit"
        return [*self._settings, *([f"{name}: {figures}"] if figures else [])]

    @abstractmethod
    def _derived(self, derived: Derived) -> Any: ...

    @abstractmethod
    def _plausible(self) -> np.ndarray:
        """Coefficients, and any scale after them, that are spread as widely as our uncertainty."""

    def derive(
        self, function: Callable[[pd.Series], Any] | Mapping[str, float], name: str = "derived value"
    ) -> Any:
        """A result of the same kind for a function of the coefficients, from the same resamples or draws.

        ``function`` takes a Series by term, as in ``lambda b: np.exp(b["dose"])``. A dict of weights by
        term gives a linear combination.
        """
        terms = self._model.terms
        if isinstance(function, Mapping):
            weights = {check_choice("A term", term, terms): weight for term, weight in function.items()}
            return self._derived(
                Derived(name, None, np.array([[weights.get(term, 0) for term in terms]], dtype=float))
            )
        index = pd.Index(terms)
        estimate = pd.Series(self._columns()["estimate"][: len(terms)], index)
        try:
            first = function(estimate)
        except KeyError as error:
            check_choice("A term", error.args[0], terms)
            raise

        def on_rows(rows: np.ndarray) -> np.ndarray:
            values = np.full((len(rows), len(keys)), np.nan)
            with np.errstate(all="ignore"):
                for r in np.flatnonzero(~np.isnan(rows).any(axis=1)):
                    value = function(pd.Series(rows[r], index))
                    values[r] = [value[key] for key in keys] if hasattr(value, "keys") else value
            return values

        keys = list(first.keys() if hasattr(first, "keys") else range(np.size(first)))
        return self._derived(Derived(name, None if np.isscalar(first) else tuple(map(str, keys)), on_rows))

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

        ``kind="mean"`` bounds the expected outcome, and ``"observation"`` one new outcome of weight 1.
        ``scale="link"`` gives the linear predictor.
        """
        check_choice("scale", scale, ("response", "link"))
        check_choice("kind", kind, ("mean", "observation"))
        table = pd.DataFrame(
            [data] if isinstance(data, Mapping) and all(map(np.isscalar, data.values())) else data
        )
        if table.empty:
            raise InputError(
                "There are no new rows to predict. Pass a DataFrame with the formula's predictors."
            )
        (x, offset), parts = self._model.new_rows(table), []
        for block in spans(len(x), 500):
            derived = Derived("prediction", tuple(map(str, range(block.start, block.stop))), x[block])
            parts.append(
                self._derived(derived).summary(method, level)[
                    ["estimate", "low", "high", "level", "method", "kind"]
                ]
            )
        result = pd.concat(parts).set_axis(table.index)
        numbers = ["estimate", "low", "high"]
        linear = result[numbers].to_numpy() + offset[:, None]
        result[numbers] = linear if scale == "link" else families.inverse_link(self.family, linear)
        if kind == "observation":
            if scale == "link" or self.family == "binomial":
                raise InputError(
                    "An interval for one observation needs numbers or counts, on their own scale. Use "
                    'kind="mean".'
                )
            result[["low", "high"]] = [self._new_outcomes(*row, level) for row in zip(x, offset, strict=True)]
            result[["method", "kind"]] = "simulation", "prediction"
        return result

    def _new_outcomes(self, x: np.ndarray, offset: float, level: float) -> list[float]:
        glm = self._model.glm
        family = self.family
        plausible = self._plausible()
        assert isinstance(self, BootstrapResult | Posterior)
        rng = child_generator(self.seed, 9)
        plausible = plausible[np.isfinite(plausible).all(axis=1)]
        mean = families.inverse_link(family, plausible[:, : len(x)] @ x + offset)
        scale = plausible[:, -1]
        if isinstance(self, ChainPosterior):
            outcomes = families.simulate(family, mean, np.ones(1), scale, rng)
        elif family == "gaussian":
            residuals = glm.modified_residuals[glm.weights > 0]
            outcomes = mean + rng.choice(residuals - residuals.mean(), len(mean))
        else:
            # A negative binomial whose variance is the dispersion times the mean.
            extra = np.sqrt(max(glm.dispersion - 1, 1e-9) / np.maximum(mean, 1e-300))
            outcomes = families.simulate("negative_binomial", mean, np.ones(1), extra, rng)
        outcomes.sort()
        return [quantile(outcomes, (1 - level) / 2), quantile(outcomes, (1 + level) / 2)]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionBootstrap(ModelAnswers, BootstrapResult):
    """A bootstrap of a regression, labelled by term. ``n_failed`` counts the replicates that lost rank."""

    @property
    def n_separated(self) -> int:
        """How many replicates have no finite estimate. They count as infinite."""
        return int(np.isinf(self._evidence.replicates).any(axis=1).sum())

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"median": [quantile(ordered, 0.5) for ordered in self._evidence.ordered]}

    def _plausible(self) -> np.ndarray:
        return self._evidence.replicates

    def _derived(self, derived: Derived) -> BootstrapResult:
        evidence = self._evidence
        assert isinstance(evidence, ModelEvidence)
        # Infinite coefficients do not say what their sum is, so then the replicates are fitted again.
        known = derived(evidence.all_replicates) if callable(derived.rule) or not self.n_separated else None
        changed = replace(evidence, estimator=derived.estimator(evidence.estimator), known=known)
        return summarise(changed, self.scheme, told=self.notes)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionJackknife(ModelAnswers, JackknifeResult):
    """A jackknife of a regression, labelled by term."""

    def _plausible(self) -> np.ndarray:
        raise InputError('The jackknife gives no interval for one observation. Use method="case".')

    def _derived(self, derived: Derived) -> JackknifeResult:
        return jackknife_of(derived.estimator(self._estimator), 1, 0, 0, Runner(), told=self.notes)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionDraws(ModelAnswers, Posterior):
    """A Bayesian bootstrap of a regression, labelled by term."""

    def _plausible(self) -> np.ndarray:
        return self.draws.reshape(-1, len(self.labels))

    def _derived(self, derived: Derived) -> Posterior:
        values = derived(self._plausible()[:, : len(self._model.terms)]).reshape(*self.draws.shape[:2], -1)
        kind = ChainPosterior if isinstance(self, ChainPosterior) else Posterior
        changes: dict[str, Any] = {
            "draws": values if derived.components else values[..., 0],
            "labels": derived.components or [derived.name],
            "heading": f"{self.heading}: {derived.name}",
            "notes": list(self.notes),
        }
        return kind(**{f.name: getattr(self, f.name) for f in fields(kind)} | changes)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class RegressionPosterior(RegressionDraws, ChainPosterior):
    """A Bayesian regression, labelled by term, with any ``sigma`` or ``overdispersion`` last."""

    def to_arviz(self, pointwise: bool | None = None) -> Any:
        """The draws, with each row's log likelihood and predictive draws for LOO and predictive checks.

        By default those are left out if there would be over 200 million of each.
        """
        groups = self._arviz_groups()
        size = self.draws[..., 0].size * len(self._model.glm.y)
        if pointwise or (pointwise is None and size <= MOST_POINTWISE):
            check_pointwise(size)
            groups |= pointwise_groups(self._model, self.draws, self.seed)
        return for_installed_arviz(build_tree(groups, {} if "y" in self.labels else {"y": ["row"]}))
