"""What the names in a formula mean: columns, then the caller's own names, then ours."""

import ast
import builtins
import copy
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from bayesresample.core.checks import listing, suggestion
from bayesresample.errors import InputError
from bayesresample.models.formulas.functions import HINTS, NAMES
from bayesresample.models.formulas.syntax import column_name, label

# Their functions mean what ours do, but cannot take a column, or keep nothing for new rows.
_SUPERSEDED = ("math", "patsy", "formulaic")
_RESERVED = ("I", "C", "factor", "offset")


class Names(dict[str, Any]):
    """Pickled by value, as users' functions are often lambdas or local."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickled_names, (cloudpickle.dumps(dict(self)),)


def _unpickled_names(pickled: bytes) -> Names:
    return Names(cloudpickle.loads(pickled))


@dataclass(frozen=True, eq=False)
class Expression:
    """A variable of a formula, which gives each row a number, several numbers or a category."""

    name: str
    tree: ast.expr
    columns: Mapping[str, Any]  # the table's, by their spelling in the tree
    functions: Names  # apart from the rest, so that a column may be called C or log
    constants: Names


class Scope:
    """Makes the variables of one formula."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.columns = {str(name): name for name in table.columns}
        self.n_rows = len(table)
        frame: FrameType | None = sys._getframe()
        while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesresample."):
            frame = frame.f_back
        self.callers = {} if frame is None else {**frame.f_globals, **frame.f_locals}

    def variable(self, tree: ast.expr) -> Expression:
        if isinstance(tree, ast.Set) and len(tree.elts) == 1:  # formulaic's {x + 1}
            tree = tree.elts[0]
        nodes = list(ast.walk(tree))
        names = [node for node in nodes if isinstance(node, ast.Name)]
        callees = {node.func for node in nodes if isinstance(node, ast.Call)}
        bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
        bound |= {name.id for name in names if isinstance(name.ctx, ast.Store)}
        dotted = {node.value: label(node) for node in nodes if isinstance(node, ast.Attribute)}
        columns, functions, constants = {}, Names(), Names()
        for name in names:
            if name not in callees and column_name(name.id) in self.columns:
                columns[name.id] = self.columns[column_name(name.id)]
            elif name is tree:
                raise self._no_column(name.id)
            elif name.id not in bound and name in callees:
                functions[name.id] = self._function(name.id)
            elif name.id not in bound:
                constants[name.id] = self._constant(name.id, dotted.get(name, name.id))
        return Expression(label(tree), tree, columns, functions, constants)

    def _own(self, name: str) -> Any:
        """The caller's function of this name, if it takes the place of ours."""
        own = self.callers.get(name)
        library = str(getattr(own, "__module__", "")).split(".")[0]
        gives_way = name in _RESERVED or (name in NAMES and library in _SUPERSEDED)
        return own if callable(own) and not gives_way else None

    def _function(self, name: str) -> Any:
        for found in (self._own(name), NAMES.get(name), vars(builtins).get(name)):
            if callable(found):
                return found
        if name in self.columns:
            raise InputError(f"{name!r} is a column, not a function. Put + or * before the bracket.")
        remedy = HINTS.get(name) or "Define or import it, or compute the column in the table first."
        near = "" if name in HINTS else suggestion(name, filter(str.isidentifier, NAMES))
        raise InputError(f"The formula cannot use the function {name}().{near} {remedy}")

    def _constant(self, name: str, as_written: str) -> Any:
        if name in self.callers and (not callable(self.callers[name]) or self._own(name)):
            value = self.callers[name]
            if isinstance(value, np.ndarray | pd.Series | pd.DataFrame) and value.shape[:1] == (self.n_rows,):
                raise InputError(
                    f"{name!r} has a value for each row, but is not a column of the table. Put what the "
                    "formula needs in the table, and name its columns alone."
                )
            return copy.copy(value) if isinstance(value, list | dict | set | np.ndarray) else value
        for known in (NAMES, vars(builtins)):
            if name in known:
                return known[name]
        raise self._no_column(as_written)

    def _no_column(self, spelt: str) -> InputError:
        name = column_name(spelt)
        longer = [own for own in self.columns if name in own and not own.replace(".", "_").isidentifier()]
        hint = f" Put a name with spaces or signs in backticks: `{longer[0]}`." if longer else ""
        return InputError(
            f"The formula's variable {name!r} is not a column.{hint or suggestion(name, self.columns)} "
            f"The columns are {listing(self.columns)}."
        )
