"""Statistics that take the resampled rows themselves: users' callables, and those that depend on order."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from bayesresample.core.design import Design
from bayesresample.errors import InputError
from bayesresample.resampling.draws import Draw
from bayesresample.resampling.statistics.base import ALL_GROUPS, Statistic
from bayesresample.resampling.statistics.copies import Renaming, copy_numbers

# What a sound function may raise on an unlucky resample. Anything else is a fault, and stops the run.
_FAILURES = (ArithmeticError, ValueError, LookupError)
_WEIGHTS = ("weights", "sample_weight")


@dataclass(frozen=True)
class _Rows:
    columns: list[Any]  # each (replicate, row), or a list of arrays
    weights: Any  # the same, or None


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Gathered(Statistic):
    function: Callable[..., Any]
    frame: Any = None  # if set, the one column holds row numbers into it
    renamings: tuple[tuple[int, Renaming], ...] = ()  # for the columns that hold IDs
    keys: tuple[Any, ...] | None = None  # of a function that returns a Series or a dict

    compiled: ClassVar[bool] = False

    def reduce(self, draw: Draw, columns: tuple[int, ...]) -> _Rows:
        pool = draw.pool
        own = None if pool.weights is None else pool.weights * (pool.expansion or 1)
        if own is not None and draw.observation and not draw.listed:
            # The rest make up for units that a jackknife leaves out, or a total would shrink.
            own = own * (pool.size / draw.weights[0].sum())
        if not draw.observation or pool.counts is not None:
            weights = draw.weights[:, pool.unit_of_row] * (1.0 if own is None else own)
            values = [np.tile(pool.columns[column], (len(draw), 1)) for column in columns]
            is_plain = own is None and pool.counts is None
            return _Rows(values, weights / weights.sum(axis=1, keepdims=True) if is_plain else weights)
        gathered = draw.gather(columns)
        for column, rename in () if self.frame is not None or pool.is_made else self.renamings:
            gathered[column] = list(map(rename, gathered[column], map(copy_numbers, draw.rows())))
        return _Rows(
            gathered,
            None if own is None else Draw(pool.with_columns(own), draw.chosen, draw.listed).gather((0,))[0],
        )

    def finish(self, reductions: Sequence[_Rows]) -> np.ndarray:
        count = max(len(rows.columns[0]) for rows in reductions)
        samples = [_repeated(column, count) for rows in reductions for column in rows.columns]
        weights = [_repeated(rows.weights, count) for rows in reductions if rows.weights is not None]
        if self.vectorized and all(isinstance(sample, np.ndarray) for sample in samples):
            try:
                return self._batch(samples, weights)
            except _FAILURES:
                pass  # One at a time shows which replicates fail.
        if self.frame is not None:
            samples = [map(self._rows_of_frame, sample) for sample in samples]
        function = self.function
        out = np.empty((count, len(self.components or "1")))
        for r, arguments in enumerate(zip(*samples, strict=True)):
            try:
                value = (
                    function(*arguments, **_weights_option([w[r] for w in weights]))
                    if weights
                    else function(*arguments)
                )
            except _FAILURES:
                value = np.nan
            out[r] = value if isinstance(value, float) else self._numbers(value)
        return out

    def _rows_of_frame(self, rows: np.ndarray) -> Any:
        # Repeated labels would make pandas pair each copy of a row with every other.
        resample = self.frame.take(rows)
        resample.index = self.frame.index[: len(rows)] if len(rows) <= len(self.frame) else range(len(rows))
        for column, rename in self.renamings:
            resample.isetitem(column, rename(resample.iloc[:, column].array, copy_numbers(rows)))
        return resample

    def _batch(self, samples: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> np.ndarray:
        values = self.function(*samples, axis=-1, **_weights_option(weights))
        return np.asarray(getattr(values, "statistic", values), dtype=float).reshape(-1, len(samples[0])).T

    def _numbers(self, value: Any) -> Any:
        if self.keys is not None:
            return [value.get(key, np.nan) for key in self.keys]
        numbers = np.asarray(_unwrapped(value), dtype=float).ravel()
        if len(numbers) != len(self.components or "1"):
            raise InputError(
                f"{self.name} gave {len(numbers)} values on a resample but {len(self.components or '1')} on "
                "the data. Return the same number each time, or a dict or Series so that they are matched by "
                "name."
            )
        return numbers

    def fitted_to(self, reductions: Sequence[_Rows]) -> "Gathered":
        """Learn from one call on the data what the function returns, and whether batches agree with it."""
        samples = [column[0] for rows in reductions for column in rows.columns]
        take = np.copy if self.frame is None else self._rows_of_frame
        weights = [rows.weights[0].copy() for rows in reductions if rows.weights is not None]
        value = _unwrapped(self.function(*map(take, samples), **_weights_option(weights)))
        named = hasattr(value, "keys") and not hasattr(value, "columns")
        keys = tuple(value.keys()) if named else None
        try:
            numbers = np.asarray([value[key] for key in keys] if keys else value, dtype=float)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if value is None or numbers.size == 0:
            raise InputError(f"{self.name} returned {value!r}. A statistic must return one or more numbers.")
        names = keys or getattr(value, "_fields", None) or range(numbers.size)
        fitted = replace(self, keys=keys, components=tuple(map(str, names)) if numbers.ndim else None)
        # Batches are tried without weights, so they are trusted only without.
        agrees = self.vectorized and not weights and fitted._batches_agree(samples, numbers.ravel())
        return replace(fitted, vectorized=agrees)

    def _batches_agree(self, samples: Sequence[np.ndarray], expected: np.ndarray) -> bool:
        """An ``axis`` parameter may be ignored or misused, so a small batch is tried."""
        parts = [np.resize(sample[: len(sample) // 2 + 1], len(sample)) for sample in samples]
        try:
            found = self._batch([np.stack([a, b, a]) for a, b in zip(samples, parts, strict=True)], [])
            wanted = np.array([expected, self._numbers(self.function(*parts)), expected])
            return found.shape == wanted.shape and np.allclose(
                found, wanted, rtol=1e-9, atol=0, equal_nan=True
            )
        except Exception:
            return False


def _repeated(sample: Any, count: int) -> Any:
    return sample if len(sample) == count else np.tile(sample[0], (count, 1))


def _unwrapped(value: Any) -> Any:
    """The statistic of a SciPy result, or the value itself."""
    return value.statistic if hasattr(value, "pvalue") and hasattr(value, "statistic") else value


def _weights_option(weights: Sequence[np.ndarray]) -> dict[str, Any]:
    return {"weights": weights[0] if len(weights) == 1 else tuple(weights)} if weights else {}


def _with_sample_weight(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a function that has scikit-learn's name for the weights."""

    def call(*samples: Any, weights: Any = None, **options: Any) -> Any:
        return function(*samples, sample_weight=weights, **options)

    return call


def _with_equal_weights(function: Callable[..., Any], n_columns: int) -> Callable[..., Any]:
    """For a function whose ``weights`` has no default: plain rows weigh the same."""

    def call(*samples: Any, **options: Any) -> Any:
        equal = [np.full(np.shape(s)[: 1 + ("axis" in options)], 1.0) for s in samples[::n_columns]]
        return function(*samples, **_weights_option([w / w.shape[-1] for w in equal]) | options)

    return call


def _parameters(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    try:
        return inspect.signature(function).parameters
    except (TypeError, ValueError):
        return {}


def from_callable(function: Callable[..., Any], design: Design) -> Gathered:
    """Read from a function's parameters whether it wants one array, one per column or one per group."""
    parameters = _parameters(function)
    positional = [p for p in parameters.values() if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    required = sum(p.default is p.empty and p.name not in ("axis", *_WEIGHTS) for p in positional)
    any_number = required < 2 and any(p.kind is p.VAR_POSITIONAL for p in parameters.values())
    n_columns, n_groups = len(design.columns), design.n_groups
    # As in numpy.corrcoef and scipy.stats.spearmanr, an optional y or b is the second column.
    if n_columns == 2 and required == 1 and [p.name for p in positional[1:2]] in (["y"], ["b"]):
        required = 2
    if any_number:
        shape = (n_columns, 1) if n_columns > 1 or n_groups == 1 else (1, ALL_GROUPS)
    elif required <= 1 or (n_columns > 1 and required == n_columns and required != n_columns * n_groups):
        shape = (max(required, 1), 1)
    elif required == n_columns * n_groups:
        shape = (n_columns, 1 if n_groups == 1 else 2 if n_groups == 2 else ALL_GROUPS)
    elif required == 2 and n_groups > 1:
        shape = (1, 2)
    else:
        raise InputError(
            f"The statistic needs {required} arguments, but the data have {n_columns} column(s) in "
            f"{n_groups} group(s). It gets one array per column or one per group; give its other parameters "
            "defaults."
        )
    name = getattr(getattr(function, "func", function), "__name__", "<lambda>")
    vectorized = "axis" in parameters and design.frame is None
    if "axis" in parameters and parameters["axis"].default is inspect.Parameter.empty:
        function = partial(function, axis=-1)
    weights = next((parameters[name] for name in _WEIGHTS if name in parameters), None)
    if weights and weights.name != "weights":
        function = _with_sample_weight(function)
    if weights and weights.default is weights.empty:
        function = _with_equal_weights(function, shape[0])
    return Gathered(
        name="statistic" if name == "<lambda>" else name,
        function=function,
        n_columns=shape[0],
        n_groups=shape[1],
        frame=design.frame,
        test="association" if shape[0] > 1 else "signs",
        vectorized=vectorized,
        takes_weights=weights is not None,
    )
