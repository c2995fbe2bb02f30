"""The outcome's distribution: its link, its likelihood, its simulation, and which one the data call for.

``weights`` are a Gaussian's precisions, a binomial share's trials, and otherwise how often a row counts.
``scale`` is the Gaussian's sigma, or the negative binomial's extra coefficient of variation.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
from scipy import special

from bayesresample.core.checks import check_choice
from bayesresample.core.design import is_binary
from bayesresample.errors import InputError
from bayesresample.models import glm_kernels


class Family(ABC):
    """One kind of outcome. Callers ask it what they need to know, and never test its name."""

    name: ClassVar[str]
    code: ClassVar[int]  # in the fitter
    scale_name: ClassVar[str | None] = None  # of its one further parameter
    link_words: ClassVar[str] = ""  # the scale of the coefficients, to follow their name
    is_linear: ClassVar[bool] = False  # least squares fits it
    is_count: ClassVar[bool] = False
    has_trials: ClassVar[bool] = False
    df: ClassVar[float] = np.inf  # of the noise

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    @property
    def has_events(self) -> bool:
        """Whether the outcome counts events, with trials or without."""
        return self.is_count or self.has_trials

    @property
    def overdispersed(self) -> "Family | None":
        """The family to use where the data vary more than this one allows, if there is one."""
        return None

    def __reduce__(self) -> tuple[Any, ...]:
        return family_named, (self.name,)

    def check(self, y: np.ndarray, name: str) -> None:  # noqa: B027
        """Refuse values that the family cannot have."""

    @abstractmethod
    def link(self, mean: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def inverse_link(self, eta: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def average(self, eta: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """The mean, where a normal effect of this variance is added to eta."""

    @abstractmethod
    def level(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray) -> float:
        """Nearly the intercept of a constant model. Half a pseudo-observation keeps it finite."""

    @abstractmethod
    def slope(self, mean: np.ndarray) -> np.ndarray:
        """Of the mean, with respect to the linear predictor."""

    def variance(self, mean: np.ndarray, scale: Any = 0.0) -> np.ndarray:
        """Of a row of unit weight, but for the Gaussian's sigma."""
        return self.slope(mean)

    def working(
        self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The slope and the precision of each row's log likelihood at eta, but for the Gaussian's sigma.

        Near eta the row is like a Gaussian one of that precision, whose value is eta + slope / precision.
        """
        mean = self.inverse_link(eta)
        return weights * (y - mean), weights * self.slope(mean)

    @abstractmethod
    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, scale: float = 0.0) -> np.ndarray: ...

    @abstractmethod
    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        """Of each row."""

    def log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        """The log likelihood for a unit of weight, which may lack terms that no parameter enters."""
        return self.log_likelihood(y, np.ones(len(y)), eta, scale)

    @abstractmethod
    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        """New outcomes, shaped like ``mean``."""


def _positive(weights: np.ndarray) -> np.ndarray:
    return np.where(weights > 0, weights, 1)


class Gaussian(Family):
    name, code, scale_name, is_linear = "gaussian", glm_kernels.GAUSSIAN, "sigma", True

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return eta

    def average(self, eta: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return eta

    def level(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray) -> float:
        return float(np.average(y - offset, weights=weights))

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return np.ones_like(mean)

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, scale: float = 0.0) -> np.ndarray:
        return (y - mean) ** 2

    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        log_density = (np.log(_positive(weights) / (2 * np.pi)) - weights * ((y - eta) / scale) ** 2) / 2
        return np.where(weights > 0, log_density - np.log(scale), 0)

    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        return mean + scale / np.sqrt(_positive(weights)) * rng.standard_normal(mean.shape)


class Student(Gaussian):
    """Noise with outliers. Given a precision from a gamma distribution, a row is Gaussian."""

    name, is_linear, df = "student", False, 4.0

    def __reduce__(self) -> Any:
        return "STUDENT"

    def working(
        self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        precision = weights * (self.df + 1) / (self.df + weights * ((y - eta) / scale) ** 2)
        return precision * (y - eta), precision

    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        variance = self.df * scale**2 / weights
        tail = (self.df + 1) * np.log1p((y - eta) ** 2 / variance)
        return -(tail + np.log(variance)) / 2 - special.betaln(0.5, self.df / 2)

    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        return mean + scale / np.sqrt(weights) * rng.standard_t(self.df, mean.shape)


class Binomial(Family):
    name, code, link_words, has_trials = "binomial", glm_kernels.BINOMIAL, ", in log odds", True

    def check(self, y: np.ndarray, name: str) -> None:
        if (bad := (y < 0) | (y > 1)).any():
            raise InputError(
                f"A binomial outcome is 0 or 1, but {name} has {y[bad][0]:g}. Recode it, or write "
                "successes + failures, or give shares with the trials as weights=."
            )

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(mean)

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        return special.expit(eta)

    def average(self, eta: np.ndarray, variance: np.ndarray) -> np.ndarray:
        """By the trapezoid rule, to 7 digits while the SD is below 30. A rare event's weight lies far out."""
        sd = np.sqrt(variance)
        if not (largest := sd.max()):
            return special.expit(eta)
        step, reach = np.clip(1 / largest, 1 / 30, 0.8), 5.5 + min(largest, 3)
        nodes = step * np.arange(-np.ceil(reach / step), np.ceil(reach / step) + 1)
        weights = np.exp(-(nodes**2) / 2)
        odds_against, total = np.exp(-np.clip(eta, -300, 300)), np.zeros_like(eta)
        for node, weight in zip(nodes, weights / weights.sum(), strict=True):
            total += weight / (1 + odds_against * np.exp(np.clip(node * sd, -300, 300)))
        return total

    def level(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray) -> float:
        events = weights @ y + 0.5 * weights.mean()
        odds = events / (weights.sum() + weights.mean() - events)
        return float(np.log(odds) - np.average(offset, weights=weights))

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, scale: float = 0.0) -> np.ndarray:
        return 2 * (special.kl_div(y, mean) + special.kl_div(1 - y, 1 - mean))

    def log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        return y * eta - np.maximum(eta, 0) - np.log1p(np.exp(-np.abs(eta)))

    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        ways = -np.log1p(weights) - special.betaln(1 + weights * y, 1 + weights * (1 - y))
        return weights * self.log_kernel(y, eta, scale) + ways

    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        trials = np.maximum(np.round(weights), 1).astype(np.int64)
        return rng.binomial(trials, mean) / trials


class _Count(Family):
    link_words, is_count = ", on the log scale", True

    def check(self, y: np.ndarray, name: str) -> None:
        if y.min() < 0:
            raise InputError(
                f'A count cannot be negative, but {name} has {y.min():g}. Use family="gaussian".'
            )

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def inverse_link(self, eta: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return np.exp(eta)

    def average(self, eta: np.ndarray, variance: np.ndarray) -> np.ndarray:
        return self.inverse_link(eta + variance / 2)

    def level(self, y: np.ndarray, weights: np.ndarray, offset: np.ndarray) -> float:
        return float(np.log((weights @ y + 0.5 * weights.mean()) / (weights @ np.exp(offset))))

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean


class Poisson(_Count):
    name, code = "poisson", glm_kernels.POISSON

    @property
    def overdispersed(self) -> Family:
        return NEGATIVE_BINOMIAL

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, scale: float = 0.0) -> np.ndarray:
        return 2 * special.kl_div(y, mean)

    def log_kernel(self, y: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        return y * eta - np.exp(eta)

    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        return weights * (self.log_kernel(y, eta, scale) - special.gammaln(y + 1))

    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        return rng.poisson(np.minimum(mean * _positive(weights), 1e18)) / _positive(weights)


class NegativeBinomial(_Count):
    """Its variance is the mean plus the square of the scale times the mean."""

    name, code, scale_name = "negative_binomial", glm_kernels.NEGATIVE_BINOMIAL, "overdispersion"

    @staticmethod
    def _size(scale: Any) -> Any:
        return np.maximum(scale, 1e-4) ** -2

    def variance(self, mean: np.ndarray, scale: Any = 0.0) -> np.ndarray:
        return mean + (scale * mean) ** 2

    def working(
        self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        mean = self.inverse_link(eta)
        damping = 1 / (1 + scale**2 * mean)
        return weights * (y - mean) * damping, weights * mean * (1 + scale**2 * y) * damping**2

    def unit_deviance(self, y: np.ndarray, mean: np.ndarray, scale: float = 0.0) -> np.ndarray:
        size = self._size(scale)
        return 2 * (special.rel_entr(y, mean) - (y + size) * np.log1p((y - mean) / (mean + size)))

    def log_likelihood(self, y: np.ndarray, weights: np.ndarray, eta: np.ndarray, scale: Any) -> np.ndarray:
        size = self._size(scale)
        counts, which = np.unique(y, return_inverse=True)
        ways = (-np.log(counts + size) - special.betaln(size, counts + 1))[..., which]
        return weights * (ways + y * (eta - np.log(size)) - (y + size) * np.log1p(np.exp(eta) / size))

    def simulate(
        self, mean: np.ndarray, weights: np.ndarray, scale: Any, rng: np.random.Generator
    ) -> np.ndarray:
        return POISSON.simulate(mean * rng.gamma(scale**-2, scale**2, mean.shape), weights, scale, rng)


GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL = Gaussian(), Binomial(), Poisson(), NegativeBinomial()
FAMILIES = {family.name: family for family in (GAUSSIAN, BINOMIAL, POISSON, NEGATIVE_BINOMIAL)}
STUDENT = Student()
SERIES_FAMILIES = FAMILIES | {STUDENT.name: STUDENT}


def family_named(name: str) -> Family:
    return FAMILIES[check_choice("family", name, FAMILIES)]


def asked_for(name: str) -> Family | None:
    """None for ``"auto"``, which leaves the choice to the data."""
    return FAMILIES.get(check_choice("family", name, [*FAMILIES, "auto"]))


def is_counts(outcome: np.ndarray) -> bool:
    return bool((outcome >= 0).all() and (outcome == np.round(outcome)).all())


def suggest_family(outcome: np.ndarray) -> Family:
    """Whole numbers are counts if they come near zero for their spread. Test scores, say, do not."""
    if is_binary(outcome):
        return BINOMIAL
    return (
        POISSON
        if is_counts(outcome) and outcome.mean() <= (3 if outcome.min() == 0 else 2) * outcome.std()
        else GAUSSIAN
    )
