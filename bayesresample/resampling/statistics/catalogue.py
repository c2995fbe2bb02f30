"""The built-in statistics, by name."""

import numbers
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice, check_count, listing
from bayesresample.core.design import Design, is_binary
from bayesresample.errors import InputError
from bayesresample.resampling.statistics import scores, smooth
from bayesresample.resampling.statistics.arch import engle_statistic
from bayesresample.resampling.statistics.base import ALL_GROUPS, Statistic
from bayesresample.resampling.statistics.gathered import Gathered
from bayesresample.resampling.statistics.ranks import KolmogorovSmirnov, Spearman, Superiority, WindowMean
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

    Parameters
    ----------
    probability
        The share of the values that lie below it, from 0 to 1.

    Returns
    -------
    Statistic
        To pass as ``statistic``.

    Examples
    --------
    >>> import bayesresample as br
    >>> br.bootstrap(range(1, 102), br.quantile(0.9), rng=1).estimate
    91.0
    """
    p = _share("probability", probability, 1, closed=True)

    def window(total: np.ndarray, one: float) -> tuple[np.ndarray, np.ndarray]:
        # Without observations to count, it is the first value at which the weight reaches that share.
        low = (total - one) * p if one else total * p * (1 - 1e-12)
        return low, low + one

    named: dict[str, Any] = {"name": f"quantile({p:g})"}
    if p == 0.5:
        named = {"name": "median", "neutral": 0.0, "classical": "order"}
    return WindowMean(
        **named,
        window=window,
        location=True,
        smooth=False,
        ordinal=True,
        quantile=p,
        population=lambda own: own.ppf(p),
    )


def trimmed_mean(share: float = 0.2) -> Statistic:
    """The mean without this share of the rows at each end, rounded down. Also ``"trimmed_mean(0.1)"``.

    Parameters
    ----------
    share
        From 0 to below 0.5.

    Returns
    -------
    Statistic
        To pass as ``statistic``.
    """
    share = _share("share", share, 0.5, closed=False)

    def window(total: np.ndarray, one: float) -> tuple[np.ndarray, np.ndarray]:
        cut = np.floor(total * share + 1e-9) if one else total * share
        return cut, total - cut

    def population(distribution: Any) -> np.ndarray:
        shares = share + (1 - 2 * share) * (np.arange(20) + 0.5) / 20
        return np.mean([distribution.ppf(below) for below in shares], axis=0)

    return WindowMean(
        name=f"trimmed_mean({share:g})",
        label=f"trimmed mean({share:g})",
        window=window,
        neutral=0.0,
        location=True,
        population=population,
    )


_AS_A_MEAN: dict[str, Any] = {
    "terms": MEAN,
    "formula": Moments.mean,
    "neutral": 0.0,
    "is_mean": True,
    "location": True,
    "studentized": True,
    "population": lambda distribution: distribution.mean(),
}


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Proportion(Smooth):
    of: Any

    def encoded(self, design: Design) -> Design:
        names = [name or "the data" for name in design.names]
        return replace(design, columns=tuple(map(self._indicator, design.columns, names)))

    def _indicator(self, column: np.ndarray, name: str) -> np.ndarray:
        """One where the row is counted, and otherwise zero."""
        of = self.of
        if of is None and is_binary(column):
            return column
        found = list(dict.fromkeys(column.tolist()))
        if of is None:
            raise InputError(
                f"A proportion needs 0/1 values, but {name!r} has {listing(found)}. "
                f'Name the one to count, as in "proportion({found[0]})".'
            )
        # A name such as "proportion(3)" gives text, whatever the column holds.
        same = [
            v for v in found if v == of or str(of) in (str(v), f"{v:g}" if isinstance(v, float) else None)
        ]
        near = [v for v in found if str(v).strip().casefold() == str(of).strip().casefold() and v not in same]
        if near:
            raise InputError(f"{name!r} has {listing(near)}, which is almost {of!r}. Spell them alike.")
        return np.isin(column, same) if same else np.zeros(len(column))


def proportion(of: Any = None) -> Statistic:
    """The share of rows that equal ``of``, or of ones in 0/1 data. Also ``"proportion(yes)"``.

    Parameters
    ----------
    of
        The value or label to count.

    Returns
    -------
    Statistic
        To pass as ``statistic``.
    """
    return Proportion(name="proportion" if of is None else f"proportion({of})", of=of, **_AS_A_MEAN)


def arch(lags: int = 10) -> Statistic:
    """Engle's ARCH statistic of a series in time order. Also ``"arch(5)"``.

    Parameters
    ----------
    lags
        How many earlier squares each square is regressed on.

    Returns
    -------
    Statistic
        To pass as ``statistic``.
    """
    function = partial(engle_statistic, lags=check_count("lags", lags, most=500))
    return Gathered(
        name=f"arch({lags:g})",
        function=function,
        vectorized=True,
        distance=True,
        order_dependent=True,
        test="order",
        takes_weights=False,
    )


def _of_groups(name: str, formula: Callable[..., np.ndarray], n_groups: int = 2, **traits: Any) -> Smooth:
    traits = {"about_means": True, "neutral": 0.0} | traits
    return Smooth(name=name, terms=SPREAD, formula=formula, n_groups=n_groups, **traits)


def _spread(name: str, power: int, variance: Callable[[Moments], np.ndarray], **traits: Any) -> Smooth:
    """An SD, of power 1, or a variance."""
    return Smooth(
        name=name,
        label="SD" if power == 1 else "variance",
        terms=SPREAD,
        formula=variance if power == 2 else lambda sample: np.sqrt(variance(sample)),
        scale=power,
        population=lambda distribution: distribution.var() ** (power / 2),
        **traits,
    )


def _standardised_gap(first: Any, second: Any, sizes: list[int]) -> np.ndarray:
    variance = np.average([first.var(), second.var()], axis=0, weights=sizes)
    return (second.mean() - first.mean()) / np.sqrt(variance)


_MEAN = Smooth(name="mean", **_AS_A_MEAN)
_ASSOCIATION: dict[str, Any] = {"n_columns": 2, "neutral": 0.0, "test": "association"}
# A row of high leverage misleads BCa's acceleration, as it does the sandwich. Least-squares slopes and
# correlations have next to no bias to correct either. So their interval is the percentile one.
_CORRELATION = Smooth(
    name="correlation",
    terms=BOTH_SPREADS,
    formula=smooth.correlation,
    interval="percentile",
    classical="fisher",
    **_ASSOCIATION,
)
NAMED: dict[str, Statistic] = {
    statistic.name: statistic
    for statistic in (
        _MEAN,
        quantile(0.5),
        _spread("var", 2, lambda sample: sample.variance, classical="chi-squared"),
        _spread("sd", 1, lambda sample: sample.variance, classical="chi-squared"),
        Smooth(name="t", terms=SPREAD, formula=smooth.one_sample_t, neutral=0.0, about_means=True),
        Smooth(
            name="ratio",
            label="ratio of means",
            joiner="{1} / {0}",
            terms=TWO_MEANS,
            formula=lambda both: both.mean(1) / both.mean(0),
            n_columns=2,
            neutral=1.0,
            is_ratio=True,
            of_groups=_MEAN,
        ),
        _CORRELATION,
        Spearman(
            name="spearman", label="Spearman correlation", of_ranks=_CORRELATION, ordinal=True, **_ASSOCIATION
        ),
        Smooth(
            name="slope",
            joiner="{1} on {0}",
            terms=LINE,
            formula=smooth.slope,
            linear=True,
            interval="percentile",
            classical="student",
            **_ASSOCIATION,
        ),
        _of_groups("cohens_d", smooth.cohens_d, label="Cohen's d", population=_standardised_gap),
        _of_groups("hedges_g", smooth.hedges_g, label="Hedges' g", population=_standardised_gap),
        _of_groups("pooled_t", smooth.pooled_t),
        _of_groups("welch_t", smooth.welch_t),
        _of_groups(
            "variance_ratio",
            lambda first, second: second.variance / first.variance,
            label="variance ratio",
            neutral=1.0,
            is_ratio=True,
            about_means=False,
            scale=2,
            classical="f",
            population=lambda first, second, sizes: second.var() / first.var(),
        ),
        _of_groups("f", smooth.one_way_f, ALL_GROUPS, neutral=None, distance=True),
        _of_groups("welch_f", smooth.welch_f, ALL_GROUPS, neutral=None, distance=True),
        KolmogorovSmirnov(name="ks", n_groups=2, distance=True, smooth=False, ordinal=True),
        Superiority(
            name="superiority", label="probability of superiority", n_groups=2, neutral=0.5, ordinal=True
        ),
        Smooth(
            name="total", terms=MEAN, formula=Moments.total, neutral=0.0, extensive=True, studentized=True
        ),
        *(scores.AUC, scores.ACCURACY, scores.F1, scores.RMSE),
    )
}
_FAMILIES: dict[str, Callable[..., Statistic]] = {
    "quantile": quantile,
    "trimmed_mean": trimmed_mean,
    "proportion": proportion,
    "arch": arch,
}
_OTHER_NAMES = {"variance": "var", "std": "sd", "pearson": "correlation", "ratio_of_means": "ratio"}
# NumPy's divide by n.
_FUNCTIONS: dict[Any, Statistic] = {
    **dict.fromkeys((np.mean, np.average, np.nanmean, statistics.mean, statistics.fmean), NAMED["mean"]),
    **dict.fromkeys((np.median, np.nanmedian, statistics.median), NAMED["median"]),
    np.var: _spread("np.var", 2, lambda sample: sample.scatter() / sample.weight),
    np.std: _spread("np.std", 1, lambda sample: sample.scatter() / sample.weight),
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
