"""The parameters of a log density: their names, their bounds, and how the density is called."""

import functools
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted

from bayesresample.core.checks import check_choice, listing
from bayesresample.core.variables import Variable, component_labels, numbered, split_by_name
from bayesresample.errors import InputError
from bayesresample.samplers.kernels import LOG_DENSITY_TYPE, random_step

MOST_PARAMETERS = 200
Shapes = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Space:
    labels: list[str]  # of the components
    shapes: Shapes  # of the parameters, which lie end to end in a point
    is_scalar: bool
    table: np.ndarray  # as `random_step` takes it
    starts: np.ndarray  # (1 or chain, parameter)

    @property
    def whole(self) -> bool:
        return bool(self.table[2, 0])

    def variables(self, draws: np.ndarray) -> dict[str, Variable]:
        """From draws (chain, draw, component)."""
        parts = split_by_name(draws, self.shapes)
        return {name: Variable(own, numbered(name, self.shapes[name])) for name, own in parts.items()}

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


def _pairs(bounds: Any, shape: tuple[int, ...]) -> np.ndarray:
    """Lower and upper bounds, shaped (2, component), from one pair for all or a pair each."""
    try:
        given = np.array((None, None) if bounds is None else bounds, dtype=float)
        given = np.broadcast_to(given, (*shape, 2)).reshape(-1, 2)
        limits = np.where(np.isnan(given), [-np.inf, np.inf], given).T
    except (TypeError, ValueError):
        limits = np.zeros((2, 1))
    if not (limits[0] < limits[1]).all():
        raise InputError(
            f"bounds={bounds!r} must be (low, high), or such a pair for each parameter. None is no bound."
        )
    return limits


def as_bounds(bounds: Any, labels: Sequence[str], shapes: Shapes | None = None) -> np.ndarray:
    """Lower and upper bounds, shaped (2, component). A dict's keys are labels, or the names of ``shapes``."""
    if not isinstance(bounds, Mapping):
        return _pairs(bounds, (len(labels),))
    places = split_by_name(np.arange(len(labels)), shapes or {})
    places |= {label: k for k, label in enumerate(labels)}
    named = {check_choice("A key of bounds", str(name), places): pair for name, pair in bounds.items()}
    limits = _pairs(None, (len(labels),))
    for name, place in places.items():  # A component's own bounds come last, and so prevail.
        if name in named:
            limits[:, np.ravel(place)] = _pairs(named[name], np.shape(place))
    return limits


def _as_numbers(values: Any) -> np.ndarray:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError):
        return np.array(np.nan)


def _named_starts(starts: Sequence[Any], names: Sequence[str] | None) -> tuple[np.ndarray, Shapes]:
    """A row for each dict of numbers and arrays, and the shapes in it."""
    keys = [names] if isinstance(names, str) else list(names or starts[0].keys())
    if set(keys) != set(starts[0].keys()):
        raise InputError("names= and the keys of initial= differ. Leave out names=.")
    arrays = [{key: _as_numbers(start[key]) for key in start.keys()} for start in starts]  # noqa: SIM118
    first, *others = ({key: own.shape for key, own in start.items()} for start in arrays)
    if any(other != first for other in others):
        raise InputError("Each chain's dict in initial= must have the same names and shapes.")
    for key in keys:
        if not all(start[key].size and np.isfinite(start[key]).all() for start in arrays):
            raise InputError(f"initial[{key!r}] must be a finite number, or an array of them.")
    rows = [np.concatenate([[], *(start[key].ravel() for key in keys)]) for start in arrays]
    return np.array(rows), {str(key): first[key] for key in keys}


def _labels(shapes: Shapes) -> list[str]:
    return [
        label for name, shape in shapes.items() for label in component_labels(name, numbered(name, shape))
    ]


def make_space(initial: Any, names: Sequence[str] | None, bounds: Any, discrete: bool) -> Space:
    if initial is None:
        raise InputError("A log density needs initial=: a number, a list or a dict of starting values.")
    each = initial if isinstance(initial, list | tuple) and initial else [initial]
    if all(hasattr(start, "keys") for start in each):
        starts, shapes = _named_starts(each, names)
        labels, is_scalar = _labels(shapes), False
    else:
        starts, is_scalar = np.atleast_2d(given := _as_numbers(initial)), given.ndim == 0
        labels = [names] if isinstance(names, str) else list(map(str, names or ()))
        labels = labels or _labels({"x": () if is_scalar else starts.shape[1:2]})
        shapes = dict.fromkeys(labels, ())
    d = starts.shape[1]
    if starts.ndim > 2 or not 0 < d <= MOST_PARAMETERS or not np.isfinite(starts).all():
        raise InputError(
            f"initial= must be 1 to {MOST_PARAMETERS} finite numbers, or a row of them for each chain."
            + " For more parameters use sample_stan." * (d > MOST_PARAMETERS)
        )
    if len(set(labels)) != d or len(labels) != d:
        raise InputError(f"names= must give a different name to each of the {d} parameters.")
    if discrete and (starts != np.round(starts)).any():
        raise InputError("With discrete=True the start must be whole numbers.")
    # The bounds of whole numbers are inclusive.
    limits = as_bounds(bounds, labels, shapes) + np.array([[-0.5], [0.5]]) * discrete
    table = np.ascontiguousarray(np.vstack([limits, np.full(d, float(discrete))]))
    return Space(labels, shapes, is_scalar, table, starts)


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
    arguments, names = _argument_names(target), list(space.shapes)
    if len(arguments) > 1 and len(arguments) != len(names):
        raise InputError(
            f"The target takes {len(arguments)} arguments, but initial= has {len(names)} values."
        )
    places = split_by_name(np.arange(len(space.labels)), space.shapes)
    if set(arguments) == set(names):
        order = [places[name] for name in arguments]
    elif len(arguments) > 1 or space.is_scalar or (len(names) == 1 and any(space.shapes.values())):
        order = list(places.values())
    else:
        order = [np.arange(len(space.labels))]
    kind = np.int64 if space.whole else np.float64
    if is_jitted(target):
        return _compiled_adapter(target, tuple((int(own.min()), own.shape) for own in order), kind)
    where = [own if own.ndim else int(own) for own in order]

    def log_density(values: np.ndarray) -> float:
        own = values.astype(kind)
        value = target(*[own.item(k) if isinstance(k, int) else own[k] for k in where])
        return value if isinstance(value, float) else _one_number(value)

    if len(order) < len(names):
        _check_takes_vector(log_density, space)
    return log_density


def _check_takes_vector(log_density: Callable[[np.ndarray], float], space: Space) -> None:
    try:
        log_density(space.point(space.starts[0])[: len(space.labels)])
    except IndexError as error:
        raise InputError(
            f"The target has one argument, so it gets one vector of {len(space.labels)} values, which it "
            f"could not index. Give it one argument for each of {listing(space.shapes)}."
        ) from error


def _one_number(value: Any) -> float:
    if value is None or np.size(value) != 1:
        raise InputError(
            f"The target returned {value!r}. It must return one log density; sum it over the data."
        )
    return float(np.asarray(value).item())


@functools.lru_cache(maxsize=32)
def _compiled_adapter(
    target: Any, layout: tuple[tuple[int, tuple[int, ...]], ...], kind: type
) -> Callable[[np.ndarray], float]:
    """``layout`` has each argument's first position and its shape."""
    # Numba cannot unpack an array into arguments, so the call is spelt out. Only whole numbers go into it.
    arguments = ", ".join(
        f"x[{k}:{k + math.prod(shape)}].astype(kind).reshape({shape})" if shape else f"kind(x[{k}])"
        for k, shape in layout
    )
    adapter = eval(f"lambda x: target({arguments})", {"target": target, "kind": kind})
    try:
        return numba.njit(LOG_DENSITY_TYPE, nogil=True)(adapter)
    except numba.TypingError as error:
        raise InputError(
            f"The Numba target does not compile to one number from these parameters.\n{error}"
        ) from None
