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
from bayesresample.core.design import Counted, Design, is_binary
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models.families import family_named, suggest_family
from bayesresample.models.multilevel.fit import is_slow
from bayesresample.models.posterior import ExactFit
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
    values: np.ndarray  # of the statistic, (chain, draw, comparison)
    name: str
    priors: str
    parts: list[Posterior]
    of_groups: np.ndarray | None = None  # each group's own statistic, (chain, draw, group)

    @property
    def converged(self) -> bool:
        return all(part.converged for part in self.parts)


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


def _lack_long_tails(samples: list[Counted]) -> bool:
    """Whether whole numbers are clearly less skewed than counts of their spread, as bounded scores are."""
    varied = [own for own in samples if np.ptp(own.values)]
    size = sum(own.size for own in varied)
    seen = due = 0.0
    for own in varied:
        share = own.size / size / np.sqrt(own.variance)
        seen += share * np.average((own.values - own.mean()) ** 3, weights=own.counts) / own.variance
        due += share * (2 * own.variance / own.mean() - 1)
    return bool(varied) and seen + 2 * math.sqrt(6 / size) < 0.75 * due


def _fit(formula: str, table: Any, priors: Any, terms: dict[str, str], **options: Any) -> Any:
    """``terms`` gives the regression's name for each key of ``priors`` that has another."""
    if isinstance(priors, dict):
        priors = {terms.get(name, name): prior for name, prior in priors.items()}
    options.setdefault("draws", _DRAWS)
    return regression(formula, pd.DataFrame(table), method="posterior", priors=priors, **options)


def _family_and_outcome(model: str, sample: np.ndarray) -> tuple[str, np.ndarray]:
    if model == "lognormal" and sample.min() <= 0:
        raise InputError('The lognormal model needs positive values. Use model="normal" or "counts".')
    return "gaussian" if model.endswith("normal") else model, np.log(
        sample
    ) if model == "lognormal" else sample


def _with_same_moments(sample: Counted) -> Counted:
    """Three values with the sample's size, mean and variance, which are all that a normal model sees."""
    half, odd = divmod(sample.size, 2)
    reach = math.sqrt(sample.variance * (sample.size - 1) / (2 * half))
    return Counted(sample.mean() + np.array([-reach, 0, reach]), np.array([half, odd, half]))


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
    family, y = _family_and_outcome(model, sample)
    if family == "gaussian" and len(y) > 5000:
        y, frequency = _with_same_moments(Counted(y, frequency))
    elif len(y) > 5000 and frequency is None:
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


def _fit_clusters(
    design: Design, rows: Any, x: np.ndarray | None, model: str, priors: Any, **options: Any
) -> Any:
    """The last column of some rows. Each cluster has an intercept and, if its rows show one, a slope."""
    assert design.unit is not None
    family, y = _family_and_outcome(model, design.columns[-1][rows].astype(float))
    copies = np.ones(len(y)) if design.frequency is None else design.frequency[rows]
    table = pd.DataFrame({"y": y, "x": 0 if x is None else x, "cluster": design.unit[rows], "copies": copies})
    clusters = table.groupby("cluster").agg(
        values=("x", "nunique"), size=("copies", "sum"), outcomes=("y", "nunique")
    )
    if family == "binomial" and clusters["size"].max() > 1 and clusters["outcomes"].max() == 1:
        raise NoModel("the values do not vary within clusters")
    has_slopes = ((clusters["values"] > 1) & (clusters["size"] > 2)).sum() > 1
    formula = "y ~ 1" if x is None else "y ~ x" + " + (x | cluster)" * int(has_slopes)
    if family != "gaussian":
        table = table.groupby(["y", "x", "cluster"], as_index=False).sum()
    if options.pop("unasked") and is_slow(family_named(family), len(table), len(clusters)):
        raise NoModel('it would take minutes. To wait for one, name it, as in model="normal"')
    if not isinstance(priors, str | dict):
        raise InputError('With clusters, give priors as a dict, such as {"mean": (0, 1)} on the link scale.')
    names = {"mean": "Intercept", "slope": "x"}
    design_options = {"cluster": "cluster", "frequency": "copies", "draws": None}
    try:
        return _fit(formula, table, priors, names, family=family, **design_options, **options)
    except ExactFit:
        raise NoModel("the values do not vary within clusters") from None


def _over_clusters(fit: Any, model: str, x: int) -> Any:
    """The distribution of a row from any cluster. Of counts it has the right mean, and nothing more."""
    draws = dict(zip(fit.labels, np.moveaxis(fit.draws, -1, 0), strict=True))
    names = ("sd(Intercept | cluster)", "sd(x | cluster)", "cor(Intercept, x | cluster)", "x", "sigma")
    level_sd, slope_sd, correlation, slope, sigma = (draws.get(name, 0.0) for name in names)
    centre = draws["Intercept"] + x * slope
    variance = level_sd**2 + x * (2 * correlation * level_sd * slope_sd + slope_sd**2) + sigma**2
    if model.endswith("normal"):
        sd = np.sqrt(variance)
        return stats.norm(centre, sd) if model == "normal" else stats.lognorm(sd, scale=np.exp(centre))
    mean = fit.model.family.average(centre, variance + np.zeros_like(centre))
    return stats.bernoulli(np.minimum(mean, 1)) if model == "binomial" else stats.poisson(mean)


def _clustered(estimator: Estimator, model: str, priors: Any, **options: Any) -> tuple[Any, Any]:
    """Each group's distribution, and the fits. Groups that share clusters share one model."""
    design = estimator.design
    if not design.crossed:
        fits = [_fit_clusters(design, rows, None, model, priors, **options) for rows in design.group_rows]
        return [_over_clusters(fit, model, 0) for fit in fits], fits
    if not estimator.is_mean or (isinstance(priors, dict) and "mean" in priors):
        raise NoModel(
            "the model of groups that share clusters is for their means, and takes no prior on each"
        )
    fit = _fit_clusters(design, slice(None), design.group, model, priors, **options)
    return [_over_clusters(fit, model, x) for x in (0, 1)], [fit]


def _of_groups(estimator: Estimator, distributions: list[Any]) -> tuple[np.ndarray, np.ndarray | None]:
    """Each group against the reference and, if the statistic is of one sample, each group's own."""
    population = estimator.statistic.population
    assert population is not None
    if estimator.statistic.n_groups == 2:
        sizes = [pool.size for pool in estimator.design.pools]
        others = range(1, len(sizes))
        return np.dstack(
            [population(distributions[0], distributions[k], [sizes[0], sizes[k]]) for k in others]
        ), None
    own = np.dstack([*map(population, distributions)])
    if len(distributions) == 1:
        return own, None
    return own[..., 1:] / own[..., :1] if estimator.contrast == "ratio" else own[..., 1:] - own[..., :1], own


def _of_two_columns(estimator: Estimator, priors: Any, **options: Any) -> ModelDraws:
    x, y = estimator.design.columns
    if estimator.design.clustered:
        if not estimator.statistic.linear:
            raise NoModel("the model of a correlation would ignore the clusters")
        drawn = _fit_clusters(estimator.design, slice(None), x, "normal", priors, **options)
        return ModelDraws(drawn.draws[..., 1:2], "multilevel normal linear", _described(priors), [drawn])
    if estimator.statistic.linear:
        drawn = _fit(
            "y ~ x", {"x": x, "y": y}, priors, {"slope": "x"}, frequency=estimator.design.frequency, **options
        )
        return ModelDraws(drawn.draws[..., 1:2], "normal linear", _described(priors), [drawn])
    r, n = float(estimator.estimate[0]), estimator.design.pools[0].size
    if abs(r) > 1 - 1e-12 or not isinstance(priors, str):
        raise NoModel("the model of a correlation takes no priors, and needs points that are not on a line")

    def log_density(rho: float) -> float:
        """Jeffreys's (1961) close approximation to the likelihood of a correlation."""
        return (n - 1) / 2 * math.log1p(-(rho**2)) - (n - 1.5) * math.log1p(-rho * r)

    drawn = metropolis(log_density, initial=r, bounds=(-1, 1), draws=_DRAWS, thin=2, **options)
    return ModelDraws(drawn.draws[..., None], "bivariate normal", "uniform", [drawn])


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
        misfits = chance > 0.95 or _lack_long_tails(samples)
        model = "normal" if chosen and misfits and _all_vary(samples) else model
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
    """Groups that share clusters come two at a time. Raises `NoModel` rather than ignore the design."""
    design = estimator.design
    statistic = estimator.statistic
    rng = child_generator(seed, Purpose.MODEL_POSTERIOR)
    check_choice("model", model, ("auto", *MODELS))
    if statistic.scores:
        raise NoModel("the models here describe an outcome, and not how well it is predicted")
    given = {"strata": design.stratum, "sampling weights": design.weights, "pairs": design.paired or None}
    if ignored := [name for name, own in given.items() if own is not None]:
        raise NoModel(f"the models here would ignore the {' and '.join(ignored)}")
    options: dict[str, Any] = {"rng": rng, "progress": progress}
    if design.clustered:
        options["unasked"] = model == "auto"
    if design.n_groups == 1 and (statistic.linear or statistic.classical == "fisher"):
        return _of_two_columns(estimator, priors, **options)
    if statistic.population is None:
        raise NoModel(f"it is not known what {statistic.name!r} means for a distribution")
    samples = [
        Counted(pool.columns[0], pool.weights if design.clustered else pool.counts) for pool in design.pools
    ]
    model = _settled_model(estimator, model, samples)
    if design.clustered:
        distributions, parts = _clustered(estimator, model, priors, **options)
    else:
        if (model, priors) == ("normal", "default"):
            priors = "flat"  # The usual reference prior, under which one sample gets Student's interval.
        distributions, parts = zip(
            *(_distribution(model, x, priors, **options) for x in samples), strict=True
        )
    with np.errstate(all="ignore"):
        values, of_groups = _of_groups(estimator, list(distributions))
    if np.isnan(values).any():
        raise NoModel(f"the {statistic.name} is undefined under a {model.replace('_', ' ')} model")
    name = model.replace("_", " ") + ", unequal variances" * (model.endswith("normal") and len(parts) > 1)
    if design.clustered:
        name = "multilevel " * any(part.model.formula.right.groups for part in parts) + name
        return ModelDraws(values, name, _described(priors), list(parts), of_groups)
    return ModelDraws(
        values,
        name,
        "Jeffreys" if (model, priors) == ("binomial", "default") else _described(priors),
        list(parts),
        of_groups,
    )
