"""The parameters of a log density: their names, their bounds, and how the density is called."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from bayesresample.core.checks import check_choice
from bayesresample.errors import InputError
from bayesresample.samplers.kernels import LOG_DENSITY_TYPE, random_step

MOST_PARAMETERS = 200


@dataclass(frozen=True, eq=False)
class Space:
    labels: list[str]
    is_scalar: bool
    table: np.ndarray  # as `random_step` takes it
    starts: np.ndarray  # (1 or chain, parameter)

    @property
    def whole(self) -> bool:
        return bool(self.table[2, 0])

    def show(self, values: np.ndarray) -> str:
        return ", ".join(f"{label} = {value:.6g}" for label, value in zip(self.labels, values, strict=False))

    def point(self, values: np.ndarray) -> np.ndarray:
        """A point as the kernels hold it, but for its log density."""
        (low, high, _), d = self.table, len(values)
        if not ((low < values) & (values < high)).all():
            raise InputError(
                f"The start ({self.show(values)}) is on or outside its bounds. Start inside them."
            )
        with np.errstate(invalid="ignore"):
            above, below = np.log(values - low), np.log(high - values)
            free = np.where(
                low > -np.inf,
                above - np.where(high < np.inf, below, 0),
                np.where(high < np.inf, below, values),
            )
        point = np.concatenate([values, values if self.whole else free, [0, 0]])
        random_step(point.copy(), np.zeros(d), 0.0, self.table, point)
        return point


def as_bounds(bounds: Any, labels: Sequence[str]) -> np.ndarray:
    """Lower and upper bounds, shaped (2, parameter), from one pair for all, a pair each, or a dict."""
    if isinstance(bounds, Mapping):
        named = {check_choice("A key of bounds", str(name), labels): pair for name, pair in bounds.items()}
        bounds = [named.get(label, (None, None)) for label in labels]
    try:
        given = np.broadcast_to(
            np.array((None, None) if bounds is None else bounds, dtype=float), (len(labels), 2)
        )
        limits = np.where(np.isnan(given), [-np.inf, np.inf], given).T
    except (TypeError, ValueError):
        limits = np.zeros((2, 1))
    if not (limits[0] < limits[1]).all():
        raise InputError(
            f"bounds={bounds!r} must be (low, high), or such a pair for each parameter. None is no bound."
        )
    return limits


def make_space(initial: Any, names: Sequence[str] | None, bounds: Any, discrete: bool) -> Space:
    if initial is None:
        raise InputError("A log density needs initial=: a number, a list or a dict of starting values.")
    if hasattr(initial, "keys"):
        names = names or list(initial.keys())
        if set(names) != set(initial.keys()):
            raise InputError("names= and the keys of initial= differ. Leave out names=.")
        initial = [initial[name] for name in names]
    try:
        starts = np.array(initial, dtype=float, ndmin=2)
    except (TypeError, ValueError):
        starts = np.empty((0, 0))
    d = starts.shape[1]
    if starts.ndim > 2 or not 0 < d <= MOST_PARAMETERS or not np.isfinite(starts).all():
        raise InputError(
            f"initial= must be 1 to {MOST_PARAMETERS} finite numbers, or a row of them for each chain."
        )
    is_scalar = np.ndim(initial) == 0
    labels = [names] if isinstance(names, str) else list(map(str, names or ()))
    labels = labels or (["x"] if is_scalar else [f"x[{k}]" for k in range(d)])
    if len(set(labels)) != d or len(labels) != d:
        raise InputError(f"names= must give a different name to each of the {d} parameters.")
    if discrete and (starts != np.round(starts)).any():
        raise InputError("With discrete=True the start must be whole numbers.")
    # The bounds of whole numbers are inclusive.
    limits = as_bounds(bounds, labels) + np.array([[-0.5], [0.5]]) * discrete
    return Space(
        labels, is_scalar, np.ascontiguousarray(np.vstack([limits, np.full(d, float(discrete))])), starts
    )


def _argument_names(target: Callable[..., Any]) -> list[str]:
    try:
        parameters = inspect.signature(getattr(target, "py_func", target)).parameters.values()
    except (TypeError, ValueError):
        return []
    return [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]


def as_log_density(target: Any, space: Space) -> Callable[[np.ndarray], float]:
    """The target as a function of one vector. It is compiled if the target is.

    A target takes a number, a vector, or one argument per parameter, matched by name where they have theirs.
    """
    arguments, order = _argument_names(target), None
    if len(arguments) > 1 and len(arguments) != len(space.labels):
        raise InputError(
            f"The target takes {len(arguments)} arguments, but initial= has {len(space.labels)} values."
        )
    if set(arguments) == set(space.labels):
        order = tuple(space.labels.index(name) for name in arguments)
    elif len(arguments) > 1 or space.is_scalar:
        order = tuple(range(len(space.labels)))
    kind = np.int64 if space.whole else np.float64
    if is_jitted(target):
        return _compiled_adapter(target, order, kind)

    def log_density(values: np.ndarray) -> float:
        own = values.astype(kind)
        value = target(own) if order is None else target(*[own.item(k) for k in order])
        return value if isinstance(value, float) else _one_number(value)

    return log_density


def _one_number(value: Any) -> float:
    if value is None or np.size(value) != 1:
        raise InputError(
            f"The target returned {value!r}. It must return one log density; sum it over the data."
        )
    return float(np.asarray(value).item())


@functools.lru_cache(maxsize=32)
def _compiled_adapter(
    target: Any, order: tuple[int, ...] | None, kind: type
) -> Callable[[np.ndarray], float]:
    # Numba cannot unpack an array into arguments, so the call is spelt out. Only whole numbers go into it.
    arguments = "x.astype(kind)" if order is None else ", ".join(f"kind(x[{k:d}])" for k in order)
    adapter = eval(f"lambda x: target({arguments})", {"target": target, "kind": kind})
    try:
        return numba.njit(LOG_DENSITY_TYPE, nogil=True)(adapter)
    except numba.TypingError as error:
        raise InputError(
            f"The Numba target does not compile to one number from these parameters.\n{error}"
        ) from None
