"""Model posteriors of a statistic: each group gets a distribution of its own."""

import math
import numbers
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from bayesresample.core.checks import check_choice
from bayesresample.core.design import Counted, is_binary
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models.families import suggest_family
from bayesresample.models.regression import regression
from bayesresample.resampling.estimator import Estimator
from bayesresample.samplers.beta import beta_sampler
from bayesresample.samplers.markov import metropolis

MODELS = ("normal", "lognormal", "binomial", "counts", "poisson", "negative_binomial")
_DRAWS = 2500


class NoModel(Exception):
    """No model here describes this statistic under this design. The message says why."""


@dataclass(frozen=True)
class ModelDraws:
    values: np.ndarray  # of the statistic, (chain, draw)
    name: str
    priors: str
    parts: list[Posterior]


def suggest_model(samples: list[Counted]) -> str:
    """Lognormal only where it fits clearly better than the normal, by a likelihood ratio of 20."""
    everything = np.concatenate([own.values for own in samples])
    if samples[0].counts is not None:  # The choice needs only the shape, which some thousands of rows keep.
        counts = np.concatenate([own.counts for own in samples if own.counts is not None])
        everything = everything.repeat(np.ceil(counts * min(1e5 / counts.sum(), 1)).astype(int))
    if not (family := suggest_family(everything)).is_linear:
        return "binomial" if family.has_trials else "counts"
    if everything.min() <= 0 or not _all_vary(samples):
        return "normal"
    logs = [Counted(np.log(own.values), own.counts) for own in samples]
    gain = sum(
        x.size * (np.log(x.variance / log.variance) / 2 - log.mean())
        for x, log in zip(samples, logs, strict=True)
    )
    return "lognormal" if gain > math.log(20) else "normal"


def _all_vary(samples: list[Counted]) -> bool:
    return all(np.ptp(own.values) for own in samples)


def _fit(
    formula: str, table: dict[str, np.ndarray], priors: Any, terms: dict[str, str], **options: Any
) -> Any:
    """``terms`` gives the regression's name for each key of ``priors`` that has another."""
    if isinstance(priors, dict):
        priors = {terms.get(name, name): prior for name, prior in priors.items()}
    return regression(
        formula, pd.DataFrame(table), method="posterior", priors=priors, draws=_DRAWS, **options
    )


def _distribution(model: str, counted: Counted, priors: Any, **options: Any) -> tuple[Any, Posterior]:
    """One group's distribution, with arrays of draws as its parameters, and the chains that drew them."""
    sample, frequency = counted
    if model == "binomial":
        shapes: Any = (
            {"default": (0.5, 0.5), "flat": (1, 1)}.get(priors) if isinstance(priors, str) else priors
        )
        if (
            not is_binary(sample)
            or np.shape(shapes) != (2,)
            or not all(isinstance(s, numbers.Real) and float(s) > 0 for s in shapes)
        ):
            raise InputError(
                "The binomial model needs 0/1 values. Its priors are two Beta shapes, such as (1, 1)."
            )
        drawn = beta_sampler(
            *np.add(shapes, [ones := round(counted.size * counted.mean()), counted.size - ones]),
            draws=_DRAWS,
            **options,
        )
        return stats.bernoulli(drawn.draws), drawn
    if model == "lognormal" and sample.min() <= 0:
        raise InputError('The lognormal model needs positive values. Use model="normal" or "counts".')
    family = "gaussian" if model.endswith("normal") else model
    y = np.log(sample) if model == "lognormal" else sample
    if family != "gaussian" and len(y) > 5000 and frequency is None:
        y, frequency = np.unique(y, return_counts=True)
    drawn = _fit(
        "y ~ 1", {"y": y}, priors, {"mean": "Intercept"}, family=family, frequency=frequency, **options
    )
    centre, scale = drawn.draws[..., 0], drawn.draws[..., -1]
    makers: dict[str, Callable[[], Any]] = {
        "normal": lambda: stats.norm(centre, scale),
        "lognormal": lambda: stats.lognorm(scale, scale=np.exp(centre)),
        "poisson": lambda: stats.poisson(np.exp(centre)),
        "negative_binomial": lambda: stats.nbinom(scale**-2, 1 / (1 + np.exp(centre) * scale**2)),
    }
    return makers[model](), drawn


def _of_groups(estimator: Estimator, distributions: list[Any]) -> np.ndarray:
    population = estimator.statistic.population
    assert population is not None
    if estimator.statistic.n_groups == 2:
        return population(*distributions, [pool.size for pool in estimator.design.pools])
    values = list(map(population, distributions))
    if len(values) == 1:
        return values[0]
    return values[1] / values[0] if estimator.contrast == "ratio" else values[1] - values[0]


def _of_two_columns(estimator: Estimator, priors: Any, **options: Any) -> ModelDraws:
    x, y = estimator.design.columns
    if estimator.statistic.linear:
        drawn = _fit(
            "y ~ x", {"x": x, "y": y}, priors, {"slope": "x"}, frequency=estimator.design.frequency, **options
        )
        return ModelDraws(drawn.draws[..., 1], "normal linear", _described(priors), [drawn])
    r, n = float(estimator.estimate[0]), estimator.design.pools[0].size
    if abs(r) > 1 - 1e-12 or not isinstance(priors, str):
        raise NoModel("the model of a correlation takes no priors, and needs points that are not on a line")

    def log_density(rho: float) -> float:
        """Jeffreys's (1961) close approximation to the likelihood of a correlation."""
        return (n - 1) / 2 * math.log1p(-(rho**2)) - (n - 1.5) * math.log1p(-rho * r)

    drawn = metropolis(log_density, initial=r, bounds=(-1, 1), draws=_DRAWS, thin=2, **options)
    return ModelDraws(drawn.draws, "bivariate normal", "uniform", [drawn])


def _described(priors: Any) -> str:
    if not isinstance(priors, str):
        return f"as given, {priors}"
    return "weakly informative" if priors == "default" else priors


def _settled_model(estimator: Estimator, model: str, samples: list[Counted]) -> str:
    design, chosen = estimator.design, model == "auto"
    if chosen:
        if design.source is not None and all(map(is_binary, design.source.columns)):
            raise NoModel("the models here do not describe matched 0/1 outcomes")
        model = suggest_model(samples) if design.source is None else "normal"
    if model == "counts":
        excess = sum((x.size - 1) * x.variance / x.mean() for x in samples if x.values.any())
        chance = stats.chi2.sf(excess, sum(x.size - 1 for x in samples))
        model = "negative_binomial" if chance < 0.1 else "poisson"
        # No model of counts varies less than Poisson's, as ratings do.
        model = "normal" if chosen and chance > 0.95 and _all_vary(samples) else model
    if model in ("poisson", "negative_binomial") and not estimator.is_mean:
        raise NoModel(
            "a model of counts estimates their mean, and ties their spread and quantiles to it whether or "
            "not the data do"
        )
    if model.endswith("normal") and not _all_vary(samples):
        raise NoModel("a sample does not vary")
    return model


def model_draws(
    estimator: Estimator, model: str, priors: Any, seed: int, progress: bool | None
) -> ModelDraws:
    """For one sample or two groups. Raises `NoModel` rather than ignore a part of the design."""
    design = estimator.design
    statistic = estimator.statistic
    rng = child_generator(seed, Purpose.MODEL_POSTERIOR)
    check_choice("model", model, ("auto", *MODELS))
    if not design.is_plain or design.paired:
        raise NoModel("the models here treat rows as independent, and would ignore the design")
    if design.n_groups == 1 and (statistic.linear or statistic.classical == "fisher"):
        return _of_two_columns(estimator, priors, rng=rng, progress=progress)
    if statistic.population is None:
        raise NoModel(f"it is not known what {statistic.name!r} means for a distribution")
    samples = [Counted(pool.columns[0], pool.counts) for pool in design.pools]
    model = _settled_model(estimator, model, samples)
    if (model, priors) == ("normal", "default"):
        priors = "flat"  # The usual reference prior, under which one sample gets Student's interval.
    distributions, parts = zip(
        *(_distribution(model, x, priors, rng=rng, progress=progress) for x in samples), strict=True
    )
    with np.errstate(all="ignore"):
        values = _of_groups(estimator, list(distributions))
    if np.isnan(values).any():
        raise NoModel(f"the {statistic.name} is undefined under a {model.replace('_', ' ')} model")
    name = model.replace("_", " ") + ", unequal variances" * (model.endswith("normal") and len(samples) > 1)
    return ModelDraws(
        values,
        name,
        "Jeffreys" if (model, priors) == ("binomial", "default") else _described(priors),
        list(parts),
    )
