"""Computing a variable from a table."""

import ast
import inspect
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.models.formulas.functions import LABELLING, NAMES, OPERATORS
from bayesresample.models.formulas.scope import Expression
from bayesresample.models.formulas.syntax import called, label
from bayesresample.models.formulas.values import numbers

_LOGICAL_UFUNCS = (np.invert, np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.equal, np.not_equal)


@dataclass
class Memory:
    """What a variable has learnt from the model's rows, by the part of its expression."""

    summaries: dict[ast.AST, Any] = field(default_factory=dict)  # such as x.mean()
    states: dict[ast.AST, dict[str, Any]] = field(default_factory=dict)  # such as a spline's knots


@dataclass
class Evaluation:
    """While ``learning`` it fills the memory. Afterwards it takes from it, so new rows change nothing."""

    variable: Expression
    columns: dict[str, pd.Series]
    index: pd.Index
    memory: Memory
    learning: bool

    def result(self) -> Any:
        try:
            with np.errstate(all="ignore"):
                return self._value(self.variable.tree, False)
        except InputError as error:
            raise InputError(f"{self.variable.name} cannot be computed: {error}") from None
        except Exception as error:  # it may be any code of the user's
            cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
            raise InputError(f"{self.variable.name} cannot be computed. {cause}") from error

    def _value(self, node: ast.expr, as_label: bool) -> Any:
        if node in self.memory.summaries:
            return self.memory.summaries[node]
        value = self._computed(node, as_label)
        if self.learning and self._is_summary(value):
            self.memory.summaries[node] = value
        elif isinstance(value, pd.Series | pd.DataFrame) and value.index.identical(
            pd.RangeIndex(len(self.index))
        ):
            # A function that made a new Series went by position, and pandas must not match it by label.
            value = value.set_axis(self.index)
        return value

    def _is_summary(self, value: Any) -> bool:
        if isinstance(value, list | tuple | dict):
            entries = value.values() if isinstance(value, dict) else value
            return len(value) != len(self.index) and all(map(pd.api.types.is_scalar, entries))
        if isinstance(
            value, np.ndarray | pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray
        ):
            return len(self.index) not in value.shape
        return pd.api.types.is_scalar(value)

    def _computed(self, node: ast.expr, as_label: bool) -> Any:
        def values(*nodes: ast.expr) -> list[Any]:
            return [self._value(own, as_label) for own in nodes]

        if any(isinstance(child, ast.Starred) for child in ast.iter_child_nodes(node)):
            return self._by_python(node)
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._column(name, as_label) if name in self.columns else self.variable.constants[name]
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in OPERATORS:
                return OPERATORS[type(op)](*values(left, right))
            case ast.UnaryOp(op, operand):
                return OPERATORS[type(op)](*values(operand))
            case ast.Call():
                return self._call(node, as_label or called(node) in LABELLING)
            case ast.Attribute(owner, attribute):
                return getattr(self._value(owner, as_label), attribute)
            case ast.Subscript(owner, key):
                return self._item(node, *values(owner, key))
            case ast.List(entries):
                return values(*entries)
            case ast.Tuple(entries):
                return tuple(values(*entries))
        return self._by_python(node)

    def _column(self, name: str, as_label: bool) -> pd.Series:
        """A copy, which a function may change. Whole numbers would wrap around in arithmetic."""
        column = self.columns[name]
        return column.astype(float) if column.dtype.kind in "iu" and not as_label else column.copy(deep=False)

    def _call(self, node: ast.Call, as_label: bool) -> Any:
        function = self.variable.functions[called(node)] if called(node) else self._value(node.func, as_label)
        arguments = [self._value(own, as_label) for own in node.args]
        options: dict[str, Any] = {}
        for option in node.keywords:
            value = self._value(option.value, as_label)
            options |= {option.arg: value} if option.arg else value
        if isinstance(function, np.ufunc) and function not in _LOGICAL_UFUNCS:
            arguments = list(map(numbers, arguments))
        elif _keeps_state(function):
            options["_state"] = self.memory.states.setdefault(node, {})
        return function(*arguments, **options)

    def _item(self, node: ast.Subscript, owner: Any, key: Any) -> Any:
        is_r_vector = getattr(node.value, "id", "") in self.columns or called(node.value) in NAMES
        if is_r_vector and np.asarray(key).dtype.kind != "b":
            raise InputError(
                f"{label(node)} could count from 1, as in R, or from 0. Write x.iloc[0] for the first."
            )
        return owner[key]

    def _by_python(self, node: ast.expr) -> Any:
        """Lambdas, dicts, comprehensions and the like."""
        columns = {name: self._column(name, False) for name in self.columns}
        code = compile(ast.fix_missing_locations(ast.Expression(node)), "<formula>", "eval")
        return eval(code, {**self.variable.functions, **self.variable.constants, **columns})


def _keeps_state(function: Any) -> bool:
    """By formulaic's convention, which users' own transforms may follow too."""
    try:
        return "_state" in inspect.signature(function).parameters
    except ValueError:  # some built-in functions have no signature
        return False
