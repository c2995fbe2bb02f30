"""A whole formula: its outcome, and its terms."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.errors import InputError
from bayesresample.models.formulas import syntax
from bayesresample.models.formulas.encoding import Predictors, encode
from bayesresample.models.formulas.limits import MOST_COLUMNS
from bayesresample.models.formulas.scope import Expression, Scope
from bayesresample.models.formulas.terms import Terms, columns_of, expand
from bayesresample.models.formulas.variables import learn


@dataclass(frozen=True, eq=False)
class Matrices(Predictors):
    """A model's numbers. The outcome has two columns for successes and failures, or for two categories."""

    outcome: np.ndarray
    outcome_names: tuple[str, ...]
    outcome_levels: tuple[Any, ...]  # of two categories: the failure, and then the success

    @property
    def is_categorical(self) -> bool:
        return bool(self.outcome_levels)


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    outcome: tuple[Expression, ...]  # one, or the two counts of cbind()
    addends: tuple[Expression, ...]  # of an outcome a + b, which to a binomial are the two counts
    right: Terms

    @property
    def outcome_columns(self) -> list[Any]:
        return columns_of(self.outcome)

    @property
    def columns(self) -> list[Any]:
        """All the table's columns that it uses."""
        return list(dict.fromkeys([*self.outcome_columns, *self.right.columns]))

    def matrices(
        self, table: pd.DataFrame, positions: np.ndarray | None = None, binomial: bool = False
    ) -> Matrices:
        """Of complete rows, in their order.

        ``positions`` are their places in the user's table. Variables are computed in that order, as one
        such as ``x.cumsum()`` must not change when a design sorts the rows.
        """
        order = None
        if positions is not None and (np.diff(positions) < 0).any():
            arrival = np.argsort(positions, kind="stable")
            table, order = table[self.columns].iloc[arrival], np.empty_like(arrival)
            order[arrival] = np.arange(len(arrival))
        outcome, names, levels = _outcome(self.addends if binomial and self.addends else self.outcome, table)
        made = encode(self.right, table, order)
        if not made.terms:
            raise InputError(f"The formula {self.text!r} has no terms. For a constant model write y ~ 1.")
        return Matrices(
            made.x, made.offset, made.encoding, outcome if order is None else outcome[order], names, levels
        )


def _outcome(
    variables: tuple[Expression, ...], table: pd.DataFrame
) -> tuple[np.ndarray, tuple[str, ...], tuple[Any, ...]]:
    columns = []
    for variable in variables:
        own, values = learn(variable, table)
        if len(variables) == 1 and len(own.levels) == 2 and not own.is_truth:
            names = tuple(f"{variable.name}[{level}]" for level in own.levels)
            return np.eye(2)[values], names, own.levels
        if (own.levels or own.width > 1) and not own.is_truth:
            found = f"the categories {listing(own.levels)}" if own.levels else f"{own.width} columns"
            raise InputError(
                f"The outcome {variable.name} has {found}. It must be one number or, with "
                'family="binomial", two categories or successes + failures.'
            )
        columns.append(values.reshape(-1, 1).astype(float, copy=False))
    return np.hstack(columns), tuple(variable.name for variable in variables), ()


@contextmanager
def _within_depth() -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(
            f"The formula is too long. It may make {MOST_COLUMNS} columns. Compute a long expression in the "
            "table first."
        ) from None


def _scope(table: Any) -> Scope:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"data must be a DataFrame, not a {type(table).__name__}. The formula comes first.")
    return Scope(table)


def parse(text: Any, table: Any) -> Formula:
    """Read a formula about a table. It may use the functions and constants of whoever called the package."""
    scope = _scope(table)
    sides = syntax.split_at_tilde(text) if isinstance(text, str) else None
    if sides is None or not all(sides):
        raise InputError(f'formula={text!r} must be text with one tilde, such as "y ~ x + group".')
    with _within_depth():
        left, right = (syntax.read(side, scope.columns) for side in sides)
        outcome, addends = _left_side(left)
        variables = tuple(map(scope.variable, outcome))
        on_left = columns_of(variables)
        terms = expand(right, scope, (name for name in table.columns if name not in on_left))
        formula = Formula(text, variables, tuple(map(scope.variable, addends)), terms)
    if len(variables) == 1 and any(own.name == variables[0].name for term in terms.terms for own in term):
        raise InputError(f"The outcome {variables[0].name} is also among the terms. Leave it out of them.")
    return formula


def _left_side(left: ast.expr) -> tuple[list[ast.expr], list[ast.expr]]:
    """The outcome's one or two expressions, and the two addends if it is a bare ``a + b``."""
    match left:
        case ast.Call(ast.Name("cbind"), counts, named) if {len(counts), len(named)} == {0, 2}:
            return [*counts, *(count.value for count in named)], []
        case ast.BinOp(ast.BinOp(op=ast.Add()) as first, ast.Add()) if not syntax.is_bracketed(first):
            return [left], []
        case ast.BinOp(first, ast.Add(), second) if not syntax.is_bracketed(left):
            return [left], [first, second]
    return [left], []


def parse_terms(text: Any, table: Any) -> Terms:
    """Read a right side alone, such as ``"age + site"``. A dot stands for all the table's columns."""
    scope = _scope(table)
    left, right = (syntax.split_at_tilde(text) or ("", text)) if isinstance(text, str) else ("", "")
    if left or not right.strip():
        raise InputError(f'{text!r} must be the right side of a formula, such as "age + site".')
    with _within_depth():
        return expand(syntax.read(right, scope.columns), scope, table.columns)
