"""Eight numbers that kernels treat as one, so that a formula for one subject runs for eight at once.

Numba vectorises long loops, but the filter's are two or three steps long. So `Lanes` is LLVM's own
vector type, which it fits to any processor. Arrays hold the lanes along their last axis.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import lower_builtin, models, register_model, type_callable

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_BYTES = 8 * WIDTH

# An intrinsic is called without its first argument, which a type checker cannot know.
intrinsic: Any = extending.intrinsic

# Lanes exist only inside kernels. They add, subtract, multiply and divide, among themselves or with floats.
Lanes = Any


class Pair(NamedTuple):
    """A component's state, or anything else with an entry for each part of it."""

    value: Lanes
    rate: Lanes


class Square(NamedTuple):
    """A 2 by 2 matrix between two states. The first word is the row."""

    value_value: Lanes
    value_rate: Lanes
    rate_value: Lanes
    rate_rate: Lanes


def zeros(*shape: int) -> np.ndarray:
    """An array with a last axis of lanes, which starts at an address that vector instructions accept."""
    size = int(np.prod(shape)) * WIDTH
    room = np.zeros(size + WIDTH)
    start = -room.ctypes.data % _BYTES // 8
    return room[start : start + size].reshape(*shape, WIDTH)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, _VECTOR)


def _vector(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    if number.type == _VECTOR:
        return number
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _define_operator(instruction: str, *spellings: Callable[..., Any]) -> None:
    operands = [(_LANES, _LANES), (_LANES, types.float64), (types.float64, _LANES)]

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, numbers: Any) -> ir.Value:
        return getattr(builder, instruction)(*(_vector(builder, n) for n in numbers), flags=["contract"])

    for spelling in spellings:
        type_callable(spelling)(lambda context: lambda a, b: _LANES if (a, b) in operands else None)
        for pair in operands:
            lower_builtin(spelling, *pair)(lower)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv)


def _function(name: str) -> Any:
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, numbers: Any) -> ir.Value:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.v{WIDTH}f64", (), kind), numbers)

    return intrinsic(lambda context, numbers: (_LANES(_LANES), lower))


log, sqrt = _function("log"), _function("sqrt")


@intrinsic
def in_every_lane(context: Any, number: Any) -> Any:
    """A float as lanes."""
    return _LANES(types.float64), lambda context, builder, signature, given: _vector(builder, given[0])


@intrinsic
def total(context: Any, numbers: Any) -> Any:
    """The sum over the lanes."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
        terms = [builder.extract_element(given[0], ir.IntType(32)(lane)) for lane in range(WIDTH)]
        while half := len(terms) // 2:
            terms = list(map(builder.fadd, terms[:half], terms[half:]))
        return terms[0]

    return types.float64(_LANES), lower


@intrinsic
def where_finite(context: Any, test: Any, finite: Any, otherwise: Any) -> Any:
    """Lane by lane, ``finite`` where ``test`` is below infinity, and the float ``otherwise`` elsewhere."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
        is_finite = builder.fcmp_ordered("<", given[0], _VECTOR([np.inf] * WIDTH))
        return builder.select(is_finite, given[1], _vector(builder, given[2]))

    return _LANES(_LANES, _LANES, types.float64), lower


def _view(item: types.Type, axes: int) -> Any:
    """Reads the last axes of an array from `zeros`, or of a contiguous part of one, as single items."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, given: Any) -> ir.Value:
        array = context.make_array(signature.args[0])(context, builder, given[0])
        view = context.make_array(signature.return_type)(context, builder)
        shape, strides = (
            [builder.extract_value(sizes, axis) for axis in range(signature.return_type.ndim)]
            for sizes in (array.shape, array.strides)
        )
        data = builder.bitcast(array.data, view.data.type)
        context.populate_array(
            view, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None
        )
        return view._getvalue()

    def typed(context: Any, array: types.Array) -> Any:
        if array.layout != "C":
            return None
        return types.Array(item, array.ndim - axes, "C")(array), lower

    return intrinsic(typed)


as_lanes = _view(_LANES, 1)
as_pairs = _view(types.NamedUniTuple(_LANES, 2, Pair), 2)
as_squares = _view(types.NamedUniTuple(_LANES, 4, Square), 2)
