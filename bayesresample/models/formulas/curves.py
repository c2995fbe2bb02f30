"""The functions of a formula that make the columns of a curve: polynomials and splines.

Each returns a DataFrame, whose ``attrs`` say if its columns add up to one. It keeps in ``_state`` what it
learns from the model's rows, for use on new rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS

from bayesresample.core.checks import check_choice, check_count
from bayesresample.errors import InputError
from bayesresample.models.formulas.limits import check_size
from bayesresample.models.formulas.values import floats


def _basis(columns: np.ndarray, first: int, spans_intercept: bool = False) -> pd.DataFrame:
    basis = pd.DataFrame(columns, columns=range(first, first + columns.shape[1]), copy=False)
    basis.attrs["spans_intercept"] = spans_intercept
    return basis


def _finite(x: Any) -> np.ndarray:
    values = floats(x)
    if (bad := ~np.isfinite(values)).any():
        raise InputError(f"it is given {values[bad][0]}. Leave out such rows.")
    return values


def poly(x: Any, *others: Any, _state: dict[str, Any], **options: Any) -> pd.DataFrame:
    if any(map(np.ndim, others)):
        raise InputError("it takes one variable. For a surface write poly(x, 2) * poly(z, 2).")
    return _polynomial(x, *others, **options, _state=_state)


def _polynomial(x: Any, degree: int = 1, raw: bool = False, *, _state: dict[str, Any]) -> pd.DataFrame:
    values, degree = _finite(x), check_count("degree", degree)
    check_size(len(values), degree, "this curve")
    if not (raw or _state) and (distinct := len(pd.unique(values))) <= degree:
        raise InputError(f"its degree must be less than the {distinct} distinct values. Lower it.")
    return _basis(np.asarray(TRANSFORMS["poly"](values, degree, raw, _state=_state)), 0 if raw else 1)


def _knots(values: np.ndarray, count: int, inner: Any, bounds: Any) -> np.ndarray:
    """The bounds with the inner knots between them, by default at ``count`` quantiles."""
    low, high = sorted(
        default if given is None else given
        for given, default in zip(bounds, (values.min(), values.max()), strict=True)
    )
    if inner is None:
        inner = np.quantile(values[(low <= values) & (values <= high)], np.linspace(0, 1, count + 2)[1:-1])
    knots = np.array([low, *np.sort(np.ravel(inner)), high], dtype=float)
    if not knots[0] < knots[1] or not knots[-2] < knots[-1]:
        raise InputError(
            f"its knots must lie strictly between {low:g} and {high:g}, but ties or knots= put one at or "
            "past an end. Lower df=, or give other knots=."
        )
    return knots


def _b_splines(knots: np.ndarray, degree: int, weights: np.ndarray) -> Any:
    """The curves that are the given sums of B-splines."""
    from scipy.interpolate import BSpline

    return BSpline(np.pad(knots, degree, mode="edge"), weights, degree)


def _count_knots(values: np.ndarray, df: Any, knots: Any, without_knots: int) -> int:
    count = np.size(knots) if knots is not None else 0
    if knots is None and df is not None:
        count = check_count("df", df, without_knots) - without_knots
    check_size(len(values), count + without_knots, "this curve")
    return count


def bs(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
    extrapolation: str = "extend",
    _state: dict[str, Any],
) -> pd.DataFrame:
    """B-splines, with the arguments of R and then those of formulaic."""
    values, degree = _finite(x), check_count("degree", degree, 0)
    intercept = intercept or include_intercept
    count = _count_knots(values, df, knots, degree + intercept)
    if "knots" not in _state:
        bounds = (lower_bound, upper_bound) if Boundary_knots is None else Boundary_knots
        _state["knots"] = _knots(values, count, knots, bounds)
    inside = values.clip(*_state["knots"][[0, -1]])
    curves = _b_splines(_state["knots"], degree, np.eye(count + degree + 1)[:, int(not intercept) :])
    check_choice("extrapolation", extrapolation, ("extend", "clip", "zero", "na", "raise"))
    columns = curves(values if extrapolation == "extend" else inside)
    if extrapolation not in ("extend", "clip"):
        columns[inside != values] = 0 if extrapolation == "zero" else np.nan
    return _basis(columns, int(not intercept), intercept)


def ns(
    x: Any,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = (None, None),
    *,
    _state: dict[str, Any],
) -> pd.DataFrame:
    """R's natural cubic splines: the sums of B-splines that have no curvature at the bounds."""
    values = _finite(x)
    count = _count_knots(values, df, knots, 1 + intercept)
    if "knots" not in _state:
        _state["knots"] = _knots(values, count, knots, Boundary_knots)
    bounds, kept = _state["knots"][[0, -1]], np.eye(count + 4)[:, int(not intercept) :]
    curvature = _b_splines(_state["knots"], 3, kept)(bounds, nu=2)
    curves = _b_splines(_state["knots"], 3, kept @ np.linalg.qr(curvature.T, "complete").Q[:, 2:])
    inside = values.clip(*bounds)
    columns, beyond = curves(inside), inside != values
    columns[beyond] += curves(inside[beyond], nu=1) * (values - inside)[beyond, None]
    return _basis(columns, 1, intercept)


def cubic_spline(
    kind: str, x: Any, df: int | None = None, knots: Any = None, *, _state: dict[str, Any], **options: Any
) -> pd.DataFrame:
    """mgcv's natural (``cr``) or cyclic (``cc``) splines, as formulaic makes them."""
    values = _finite(x)
    check_size(len(values), np.size(knots) if df is None else check_count("df", df), "this curve")
    columns = TRANSFORMS[kind](values, df, knots, **options, _state=_state)
    return _basis(np.array(list(columns.values())).T, 1, options.get("constraints") is None)
