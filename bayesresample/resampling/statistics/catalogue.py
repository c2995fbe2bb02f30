"""The built-in statistics, by name."""

import numbers
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice, check_count
from bayesresample.errors import InputError
from bayesresample.resampling.statistics import smooth
from bayesresample.resampling.statistics.arch import engle_statistic
from bayesresample.resampling.statistics.base import ALL_GROUPS, Statistic
from bayesresample.resampling.statistics.gathered import Gathered
from bayesresample.resampling.statistics.ranks import KolmogorovSmirnov, Spearman, WindowMean
from bayesresample.resampling.statistics.smooth import (
    BOTH_SPREADS,
    LINE,
    MEAN,
    SPREAD,
    TWO_MEANS,
    Moments,
    Smooth,
)


def _share(name: str, value: Any, most: float, closed: bool) -> float:
    if not (isinstance(value, numbers.Real) and 0 <= float(value) <= most and (closed or value != most)):
        raise InputError(f"{name}={value!r} must be a fraction from 0 to {'' if closed else 'below '}{most}.")
    return float(value)


def quantile(probability: float) -> Statistic:
    """A quantile, interpolated as by ``numpy.quantile``. Also spelt ``"quantile(0.9)"``.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.bootstrap(range(1, 102), br.quantile(0.9), rng=1).estimate
    91.0
    """
    p = _share("probability", probability, 1, closed=True)

    def window(total: np.ndarray, one: float) -> tuple[np.ndarray, np.ndarray]:
        return (total - one) * p, (total - one) * p + one

    return WindowMean(
        name="median" if p == 0.5 else f"quantile({p:g})", window=window, location=True, smooth=False
    )


def trimmed_mean(share: float = 0.2) -> Statistic:
    """The mean without this share of the rows at each end, rounded down. Also ``"trimmed_mean(0.1)"``."""
    share = _share("share", share, 0.5, closed=False)

    def window(total: np.ndarray, one: float) -> tuple[np.ndarray, np.ndarray]:
        cut = np.floor(total * share) if one else total * share
        return cut, total - cut

    return WindowMean(name=f"trimmed_mean({share:g})", window=window, location=True, smooth=True)


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Proportion(Smooth):
    of: Any


def proportion(of: Any = None) -> Statistic:
    """The share of rows that equal ``of``, or of ones in 0/1 data. Also ``"proportion(yes)"``."""
    name = "proportion" if of is None else f"proportion({of})"
    return Proportion(name=name, terms=MEAN, formula=Moments.mean, location=True, of=of)


def arch(lags: int = 10) -> Statistic:
    """Engle's ARCH statistic of a series in time order. Also ``"arch(5)"``."""
    function = partial(engle_statistic, lags=check_count("lags", lags, most=500))
    return Gathered(
        name=f"arch({lags:g})", function=function, vectorized=True, distance=True, order_dependent=True
    )


def _of_groups(name: str, formula: Callable[..., np.ndarray], n_groups: int = 2, **traits: Any) -> Smooth:
    return Smooth(name=name, terms=SPREAD, formula=formula, n_groups=n_groups, **traits)


def _scale(name: str, formula: Callable[[Moments], np.ndarray]) -> Smooth:
    return Smooth(name=name, terms=SPREAD, formula=formula, positive=True)


NAMED: dict[str, Statistic] = {
    statistic.name: statistic
    for statistic in (
        Smooth(name="mean", terms=MEAN, formula=Moments.mean, location=True),
        quantile(0.5),
        _scale("var", lambda sample: sample.variance),
        _scale("sd", lambda sample: np.sqrt(sample.variance)),
        Smooth(name="t", terms=SPREAD, formula=smooth.one_sample_t),
        Smooth(name="ratio", terms=TWO_MEANS, formula=lambda both: both.mean(1) / both.mean(0), n_columns=2),
        Smooth(name="correlation", terms=BOTH_SPREADS, formula=smooth.correlation, n_columns=2, slopes=(0,)),
        Spearman(name="spearman", n_columns=2),
        Smooth(name="slope", terms=LINE, formula=smooth.slope, n_columns=2, linear=True, slopes=(0,)),
        _of_groups("cohens_d", smooth.cohens_d),
        _of_groups("hedges_g", smooth.hedges_g),
        _of_groups("pooled_t", smooth.pooled_t),
        _of_groups("welch_t", smooth.welch_t),
        _of_groups("variance_ratio", lambda first, second: second.variance / first.variance, positive=True),
        _of_groups("f", smooth.one_way_f, ALL_GROUPS, distance=True),
        _of_groups("welch_f", smooth.welch_f, ALL_GROUPS, distance=True),
        KolmogorovSmirnov(name="ks", n_groups=2, distance=True),
    )
}
_FAMILIES: dict[str, Callable[..., Statistic]] = {
    family.__name__: family for family in (quantile, trimmed_mean, proportion, arch)
}
_OTHER_NAMES = {"variance": "var", "std": "sd", "pearson": "correlation", "ratio_of_means": "ratio"}
# NumPy's divide by n.
_FUNCTIONS: dict[Any, Statistic] = {
    **dict.fromkeys((np.mean, np.average, np.nanmean, statistics.mean, statistics.fmean), NAMED["mean"]),
    **dict.fromkeys((np.median, np.nanmedian, statistics.median), NAMED["median"]),
    np.var: _scale("np.var", lambda sample: sample.scatter() / sample.weight),
    np.std: _scale("np.std", lambda sample: np.sqrt(sample.scatter() / sample.weight)),
    statistics.variance: NAMED["var"],
    statistics.stdev: NAMED["sd"],
}


def built_in(statistic: Any) -> Statistic | None:
    """The built-in statistic that a name or a well-known function stands for. None for other callables."""
    if isinstance(statistic, Statistic):
        return statistic
    if callable(statistic):
        return next((known for function, known in _FUNCTIONS.items() if function is statistic), None)
    if not isinstance(statistic, str):
        raise InputError(f'statistic={statistic!r} must be a name such as "mean", or a function.')
    parts = re.fullmatch(r"(.*?)(?:\((.*)\))?", statistic.strip(), re.DOTALL)
    assert parts is not None
    name = re.sub(r"[\s-]", "_", parts[1].lower().replace("'", ""))
    argument = parts[2]
    name = check_choice("statistic", _OTHER_NAMES.get(name, name), [*NAMED, *_FAMILIES])
    if name in NAMED and not argument:
        return NAMED[name]
    if name in NAMED or (name == "quantile" and not argument):
        raise InputError(
            f'statistic={statistic!r}: write "mean", or with a number "quantile(0.9)", and so on.'
        )
    if not argument:
        return _FAMILIES[name]()
    is_number = name != "proportion" and re.fullmatch(r"\s*\d*\.?\d+\s*", argument)
    return _FAMILIES[name](float(argument) if is_number else argument)
