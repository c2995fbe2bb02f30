"""The outcome's distribution: its link, its likelihood, and which one the data call for."""

import numpy as np
from scipy import special

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.design import is_binary
from bayesresample.errors import InputError
from bayesresample.models.formulas import Matrices

# In the order of the fitter's codes.
FITTED = ("gaussian", "binomial", "poisson")
FAMILIES = (*FITTED, "negative_binomial")


def is_counts(outcome: np.ndarray) -> bool:
    return bool((outcome >= 0).all() and (outcome == np.round(outcome)).all())


def suggest_family(outcome: np.ndarray) -> str:
    """Whole numbers are counts if they come near zero for their spread. Test scores, say, do not."""
    if is_binary(outcome):
        return "binomial"
    return (
        "poisson"
        if is_counts(outcome) and outcome.mean() <= (3 if outcome.min() == 0 else 2) * outcome.std()
        else "gaussian"
    )


def read_outcome(matrices: Matrices, family: str, weights: np.ndarray) -> tuple[str, np.ndarray, np.ndarray]:
    """The family, the outcome and the weights. A binomial outcome is a share, and its weight the trials."""
    check_choice("family", family, (*FAMILIES, "auto"))
    columns, names = matrices.outcome, matrices.outcome_names
    y = columns[:, -1]
    if columns.shape[1] == 2:
        if family not in ("binomial", "auto"):
            raise InputError(
                f"The outcome has the columns {listing(names)}. It must be one number or, with "
                'family="binomial", two categories or successes + failures.'
            )
        if columns.min() < 0:
            raise InputError(
                f"A count cannot be negative, but {names[columns.min(axis=0).argmin()]} has "
                f"{columns.min():g}. Give the successes, and then the failures."
            )
        trials = columns.sum(axis=1)
        y = y if matrices.is_categorical else columns[:, 0] / np.where(trials == 0, 1, trials)
        return "binomial", y, weights * trials
    family = suggest_family(y) if family == "auto" else family
    check_outcome(family, y, names[0])
    return family, y, weights


def check_outcome(family: str, y: np.ndarray, name: str) -> None:
    if family == "binomial" and (bad := (y < 0) | (y > 1)).any():
        raise InputError(
            f"A binomial outcome is 0 or 1, but {name} has {y[bad][0]:g}. Recode it, or write "
            "successes + failures, or give shares with the trials as weights=."
        )
    if family in ("poisson", "negative_binomial") and y.min() < 0:
        raise InputError(f'A count cannot be negative, but {name} has {y.min():g}. Use family="gaussian".')


def link(family: str, mean: np.ndarray) -> np.ndarray:
    return mean if family == "gaussian" else special.logit(mean) if family == "binomial" else np.log(mean)


def inverse_link(family: str, eta: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return eta if family == "gaussian" else special.expit(eta) if family == "binomial" else np.exp(eta)


def variance(family: str, mean: np.ndarray) -> np.ndarray:
    return np.ones_like(mean) if family == "gaussian" else mean * (1 - mean) if family == "binomial" else mean


def unit_deviance(family: str, y: np.ndarray, mean: np.ndarray) -> np.ndarray:
    if family == "gaussian":
        return (y - mean) ** 2
    return 2 * (special.kl_div(y, mean) + (special.kl_div(1 - y, 1 - mean) if family == "binomial" else 0))


def log_kernel(family: str, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """The part of a binomial or Poisson log likelihood that depends on the model, per unit of weight."""
    if family == "binomial":
        return y * eta - np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))
    return y * eta - np.exp(eta)


def log_likelihood(
    family: str, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Of each row.

    ``scale`` is the Gaussian's sigma, or the negative binomial's extra coefficient of variation.
    """
    if family == "gaussian":
        log_density = (
            np.log(weights / (2 * np.pi), where=weights > 0, out=np.zeros(len(y)))
            - weights * ((y - eta) / scale) ** 2
        ) / 2
        return np.where(weights > 0, log_density - np.log(scale), 0)
    if family == "binomial":
        ways = -np.log1p(weights) - special.betaln(1 + weights * y, 1 + weights * (1 - y))
        return weights * log_kernel(family, y, eta) + ways
    if family == "poisson":
        return weights * (log_kernel(family, y, eta) - special.gammaln(y + 1))
    size = np.maximum(scale, 1e-4) ** -2
    counts, which = np.unique(y, return_inverse=True)
    ways = (-np.log(counts + size) - special.betaln(size, counts + 1))[..., which]
    return weights * (ways + y * (eta - np.log(size)) - (y + size) * np.log1p(np.exp(eta) / size))


def simulate(
    family: str, mean: np.ndarray, weights: np.ndarray, scale: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """New outcomes, shaped like ``mean``."""
    usable = np.where(weights > 0, weights, 1)
    if family == "gaussian":
        return mean + scale / np.sqrt(usable) * rng.standard_normal(mean.shape)
    if family == "binomial":
        trials = np.maximum(np.round(usable), 1).astype(np.int64)
        return rng.binomial(trials, mean) / trials
    if family == "negative_binomial":
        mean = mean * rng.gamma(scale**-2, scale**2, mean.shape)
    return rng.poisson(np.minimum(mean * usable, 1e18)) / usable
