"""The operators, functions and constants that a formula knows, with R's meanings."""

import ast
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from scipy import special

from bayesresample.errors import InputError
from bayesresample.models.formulas import curves, factors
from bayesresample.models.formulas.limits import MOST_ROWS
from bayesresample.models.formulas.values import (
    categories,
    codes_among,
    defined,
    floats,
    is_categorical,
    is_labels,
    known_codes,
    numbers,
    truths,
)


def _on(read: Callable[[Any], Any], function: Callable[..., Any], *operands: Any, **options: Any) -> Any:
    return function(*map(read, operands), **options)


def _arithmetic(function: Callable[..., Any]) -> Callable[..., Any]:
    return partial(_on, numbers, function)


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    return partial(_on, truths, function)


def _add(left: Any, right: Any) -> Any:
    return left + right if is_labels(left) and is_labels(right) else numbers(left) + numbers(right)


def _is_in(values: Any, others: Any) -> Any:
    found = codes_among(values, [others] if np.isscalar(others) else others) >= 0
    return pd.Series(found) if np.ndim(values) else found[0]


def _equal(left: Any, right: Any) -> Any:
    left, right = sorted((defined(left), defined(right)), key=np.isscalar)
    if np.ndim(right) and len(left) != len(right):
        raise InputError("== and != compare with one value. For several write g %in% c(...).")
    if np.isscalar(left) or not (is_labels(left) or is_labels(right)) or left.dtype.kind in "mM":
        return left == right
    if np.isscalar(right):
        return _is_in(left, right)
    right = categories(right).cat
    return pd.Series(codes_among(left, right.categories) == right.codes.to_numpy())


def _unequal(left: Any, right: Any) -> Any:
    return np.logical_not(_equal(left, right))


def _invert(values: Any) -> Any:
    return np.logical_not(truths(values))


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: _add,
    ast.Sub: _arithmetic(operator.sub),
    ast.Mult: _arithmetic(operator.mul),
    ast.Div: _arithmetic(operator.truediv),
    ast.FloorDiv: _arithmetic(operator.floordiv),
    ast.Mod: _arithmetic(operator.mod),
    ast.Pow: _arithmetic(np.float_power),
    ast.MatMult: _arithmetic(operator.matmul),
    ast.UAdd: _arithmetic(operator.pos),
    ast.USub: _arithmetic(operator.neg),
    ast.Invert: _invert,
    ast.BitAnd: _logical(operator.and_),
    ast.BitOr: _logical(operator.or_),
    ast.Eq: _equal,
    ast.NotEq: _unequal,
    ast.Lt: partial(_on, defined, operator.lt),
    ast.LtE: partial(_on, defined, operator.le),
    ast.Gt: partial(_on, defined, operator.gt),
    ast.GtE: partial(_on, defined, operator.ge),
}


def _identity(values: Any) -> Any:
    return values


def _log(x: Any, base: float | None = None) -> Any:
    return np.log(numbers(x)) if base is None else np.log(numbers(x)) / np.log(base)


def _round(x: Any, digits: int = 0) -> Any:
    return np.round(numbers(x), digits)


def _combine(*parts: Any) -> np.ndarray:
    values = [value for part in parts for value in np.ravel(part).tolist()]
    return np.array(values, dtype=object if any(isinstance(value, str) for value in values) else None)


def _sequence(from_: float, to: float, by: float | None = None, length_out: int | None = None) -> np.ndarray:
    step = by or (1 if to >= from_ else -1)
    # The slack keeps the last value of seq(0, 0.3, 0.1), which rounding puts just past the end.
    count = int(length_out or (to - from_) / step + 1 + 1e-10)
    if not 0 < count <= MOST_ROWS:
        raise InputError(f"a sequence cannot go from {from_:g} to {to:g} in {count:,} values.")
    if length_out:
        return np.linspace(from_, to, count)
    return (from_ + step * np.arange(count)).clip(min(from_, to), max(from_, to))


def _if_else(test: Any, yes: Any, no: Any) -> pd.Series:
    dtype = object if is_labels(yes) or is_labels(no) else None
    return pd.Series(np.where(truths(test), np.asarray(yes, dtype), np.asarray(no, dtype)))


def _as_numeric(x: Any, *, _state: dict[str, Any]) -> Any:
    """As in R, a category becomes its position among the levels, from 1."""
    if is_categorical(x):
        levels = _state.setdefault("levels", x.cat.categories)
        return pd.Series(known_codes(x, levels, x.name or "the factor") + 1.0)
    if hasattr(x, "dtype") and x.dtype.kind in "mM":
        raise InputError("a date or duration needs a unit. Write (date - date.min()).dt.days.")
    return numbers(x) * 1.0


def _as_integer(x: Any, *, _state: dict[str, Any]) -> Any:
    return np.trunc(_as_numeric(x, _state=_state))


def _parallel(function: np.ufunc, *parts: Any, na_rm: bool = False) -> Any:
    return reduce(function, map(numbers, parts))


def _extreme(function: Callable[..., Any], *parts: Any, na_rm: bool = False) -> Any:
    return function([function(part) for part in parts])


def _summary(function: Callable[..., Any], x: Any, *, na_rm: bool = False) -> Any:
    values = floats(x)
    return function(values[~np.isnan(values)] if na_rm else values)


def _quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), *, na_rm: bool = False) -> Any:
    return _summary(partial(np.quantile, q=probs), x, na_rm=na_rm)


def _interquartile_range(x: Any, *, na_rm: bool = False) -> Any:
    return np.ptp(_quantile(x, (0.25, 0.75), na_rm=na_rm))


def _range(*arguments: Any) -> Any:
    """R's for a column, and Python's for whole numbers."""
    return _quantile(arguments[0], (0, 1)) if np.ndim(arguments[0]) else range(*arguments)


def _rank(x: Any) -> pd.Series:
    return pd.Series(floats(x)).rank()


def _group_values(x: Any, *groups: Any, FUN: Any = "mean") -> pd.Series:
    keys = [np.asarray(group) for group in groups] or np.zeros(len(x))
    return pd.Series(floats(x)).groupby(keys).transform(FUN)


def _bind_columns(*parts: Any) -> pd.DataFrame:
    return pd.DataFrame({k: floats(part) for k, part in enumerate(parts, 1)})


def _rescaled(name: str, x: Any, *arguments: Any, _state: dict[str, Any], **options: Any) -> pd.Series:
    return pd.Series(TRANSFORMS[name](floats(x), *arguments, _state=_state, **options))


_ELEMENTWISE = {
    name: getattr(np, name)
    for name in "abs sign sqrt exp exp2 expm1 log2 log10 log1p floor trunc sin cos tan sinh cosh tanh".split()  # noqa: SIM905
} | {
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "atanh": np.arctanh,
    "ceiling": np.ceil,
    "exp10": special.exp10,
    "qlogis": special.logit,
    "plogis": special.expit,
    "qnorm": special.ndtri,
    "pnorm": special.ndtr,
}
_SUMMARIES: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "sum": np.sum,
    "sd": partial(np.std, ddof=1),
    "var": partial(np.var, ddof=1),
}
# Within these, whole numbers are labels and stay whole. Elsewhere they are floats, which do not wrap around.
LABELLING: dict[str, Callable[..., Any]] = {
    "C": factors.categorical,
    "as.factor": factors.categorical,
    "factor": factors.factor,
    "droplevels": factors.factor,
    "ordered": factors.ordered,
    "as.ordered": factors.ordered,
    "relevel": factors.relevel,
    "interaction": factors.interaction,
    "as.character": factors.as_character,
    "paste": factors.paste,
    "paste0": partial(factors.paste, sep=""),
}
NAMES: dict[str, Any] = {
    **_ELEMENTWISE,
    **LABELLING,
    **{name: partial(_summary, function) for name, function in _SUMMARIES.items()},
    **{name: partial(_rescaled, name) for name in ("scale", "center", "standardize")},
    **{name: partial(curves.cubic_spline, name) for name in ("cr", "cs", "cc")},
    **{
        name: TRANSFORMS[name]
        for name in ("np", "contr", "Treatment", "Sum", "Helmert", "Diff", "Poly", "lag")
    },
    "!": _invert,
    "||": OPERATORS[ast.BitOr],
    "%%": OPERATORS[ast.Mod],
    "%/%": OPERATORS[ast.FloorDiv],
    "%in%": _is_in,
    ":": _sequence,
    "I": _identity,
    "as.vector": _identity,
    "c": _combine,
    "seq": _sequence,
    "cbind": _bind_columns,
    "rowSums": partial(np.sum, axis=1),
    "rowMeans": partial(np.mean, axis=1),
    "log": _log,
    "round": _round,
    "ifelse": _if_else,
    "xor": _logical(operator.xor),
    "pmin": partial(_parallel, np.minimum),
    "pmax": partial(_parallel, np.maximum),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "as.integer": _as_integer,
    "as.logical": truths,
    "min": partial(_extreme, np.min),
    "max": partial(_extreme, np.max),
    "range": _range,
    "quantile": _quantile,
    "IQR": _interquartile_range,
    "length": len,
    "rank": _rank,
    "cumsum": _arithmetic(np.cumsum),
    "ave": _group_values,
    "cut": factors.cut,
    "hashed": factors.hashed,
    "poly": curves.poly,
    "bs": curves.bs,
    "ns": curves.ns,
    "T": True,
    "F": False,
    "NA": np.nan,
    "Inf": np.inf,
    "pi": np.pi,
}
# For what R users may write, and is not here.
HINTS = {
    **dict.fromkeys(("s", "te", "lo", "rcs", "pspline"), "For a smooth curve write ns(x, 4)."),
    **dict.fromkeys(("cluster", "Error"), "For subjects or clusters, use cluster=."),
    "strata": "For strata, use strata=.",
    "trials": "Write cbind(successes, trials - successes) on the left.",
    "is.na": "Rows with missing values never reach a formula, so fill them in the table first.",
    "offset": "An offset must be added as a term of its own, as in y ~ x + offset(log(days)).",
}
