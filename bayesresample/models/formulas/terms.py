"""The right side of a formula, expanded into terms by R's rules. What R would silently lose is refused."""

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from bayesresample.errors import InputError
from bayesresample.models.formulas.limits import MOST_COLUMNS, check_size
from bayesresample.models.formulas.scope import Expression, Scope
from bayesresample.models.formulas.syntax import called, identifier, is_bracketed, label

Term = tuple[Expression, ...]  # their product. The empty one is a 1 among other terms.


def columns_of(variables: Iterable[Expression]) -> list[Any]:
    return list(dict.fromkeys(name for variable in variables for name in variable.columns.values()))


def term_name(term: Term) -> str:
    return ":".join(variable.name for variable in term)


@dataclass(frozen=True, eq=False)
class Terms:
    """A right side. Main effects come first, and then interactions by their order."""

    intercept: bool
    terms: tuple[Term, ...]
    offsets: tuple[Expression, ...]
    groups: tuple["GroupTerm", ...]

    @property
    def variables(self) -> list[Expression]:
        """Of the terms and offsets."""
        return list(dict.fromkeys(chain(*self.terms, self.offsets)))

    @property
    def columns(self) -> list[Any]:
        """The table's columns that it uses, in group terms too."""
        of_groups = (name for group in self.groups for name in (*group.varying.columns, *group.by))
        return list(dict.fromkeys([*columns_of(self.variables), *of_groups]))


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """lme4's ``(x | g)``, or ``(x || g)`` if not ``correlated``. ``(1 | a/b)`` is two: by a and by a:b."""

    varying: Terms
    by: tuple[Any, ...]  # the columns whose combinations are the groups
    correlated: bool

    @property
    def name(self) -> str:
        return ":".join(map(str, self.by))


def expand(tree: ast.expr, scope: Scope, others: Iterable[Any]) -> Terms:
    """``others`` are the columns that a dot stands for."""
    _check_loose_operator(tree)
    expansion = _Expansion(scope, list(others))
    terms = sorted(filter(None, expansion.sum(tree, outermost=True)), key=len)
    return Terms(expansion.intercept, tuple(terms), tuple(expansion.offsets), tuple(expansion.groups))


class _Expansion:
    def __init__(self, scope: Scope, others: list[Any]) -> None:
        self.scope, self.others = scope, others
        self.intercept = True
        self.variables: dict[str, Expression] = {}
        self.offsets: list[Expression] = []
        self.groups: list[GroupTerm] = []

    def sum(self, node: ast.expr, outermost: bool = False) -> list[Term]:
        """Only an ``outermost`` sum, which is in no product or subtraction, may hold more than terms."""
        terms: list[Term] = []
        for is_added, part in _addends(node):
            if isinstance(part, ast.Constant) and repr(part.value) in ("0", "1"):
                self.intercept = is_added == bool(part.value)
                if not self.intercept and (is_bracketed(node) or not outermost):
                    raise _arithmetic(node)
                terms += [()]
            elif not is_added:
                terms = self._without(terms, part)
            elif outermost and called(part) == "offset":
                self._add_offset(part)
            elif outermost and _is_bar(part):
                self._add_groups(part)
            else:
                terms += self.sum(part, outermost) if _is_sum(part) else self._product(part)
        return _distinct(terms)

    def _without(self, terms: list[Term], node: ast.expr) -> list[Term]:
        unwanted = set(map(frozenset, self.sum(node)))
        kept = [term for term in terms if frozenset(term) not in unwanted]
        if len(kept) == len(terms) or frozenset() in unwanted:
            raise InputError(
                f"In a formula - removes a term, but {label(node)} is not among those before it. For a "
                "difference write I(a - b), and put a name with a hyphen in backticks."
            )
        return kept

    def _product(self, node: ast.expr) -> list[Term]:
        match node:
            case ast.Name("."):
                return [self._variable(ast.Name(identifier(str(name)), ast.Load())) for name in self.others]
            case ast.BinOp(left, ast.Mult(), right):
                first, second = self._operands(node, left, right)
                return _distinct([*first, *second, *_crossed(first, second)])
            case ast.BinOp(left, ast.Div(), right):
                outer, inner = self._operands(node, left, right)
                return _distinct([*outer, *_crossed([_merged(*outer)], inner)])
            case ast.Call(ast.Name(":"), [left, right]):
                return _crossed(*self._operands(node, left, right, allow_one=False))
            case ast.Call(ast.Name("%in%"), [_, values]) if _is_literal(values):
                raise InputError(f"Between terms %in% means nesting. For a condition write I({label(node)}).")
            case ast.Call(ast.Name("%in%"), [left, right]):
                inner, outer = self._operands(node, left, right, allow_one=False)
                return _crossed([_merged(*outer)], inner)
            case ast.BinOp(base, ast.Pow(), exponent):
                return self._power(node, base, exponent)
            case ast.Constant() | ast.UnaryOp(ast.USub()):
                raise InputError(
                    f"{label(node)} is not a term. Put arithmetic in I(), as in I(2 * x), and a column with "
                    "such a name in backticks."
                )
        if _is_bar(node):
            raise InputError(f"The group term ({label(node)}) must be added as a term of its own.")
        if isinstance(node, ast.Call) and called(node) == "!" and not is_bracketed(node.args[0]):
            _check_loose_operator(node)
        return [self._variable(node)]

    def _operands(self, node: ast.expr, *sides: ast.expr, allow_one: bool = True) -> list[list[Term]]:
        if any(isinstance(side, ast.Constant) for side in sides):
            raise _arithmetic(node)
        first, second = (self.sum(side) for side in sides)
        if not allow_one and () in first + second:
            raise _arithmetic(node)
        if len(first) == 1 and first == second:
            raise InputError(
                f"In a formula {label(node)} is only {term_name(first[0])}. Write I({label(node)})."
            )
        return [list(filter(None, first)), list(filter(None, second))]

    def _power(self, node: ast.expr, base: ast.expr, exponent: ast.expr) -> list[Term]:
        order = exponent.value if isinstance(exponent, ast.Constant) else None
        if isinstance(base, ast.Constant) or not isinstance(order, int) or order < 1:
            raise _arithmetic(node)
        terms = single = self.sum(base)
        if order > 1 and len(list(filter(None, single))) == 1:
            power = label(node).replace(" ** ", "**")
            raise InputError(
                f"In a formula {power} is only {label(base)} again. For a power write I({power})."
            )
        for _ in range(min(order, len(single)) - 1):
            terms = _crossed(terms, single)
        return terms

    def _variable(self, node: ast.expr) -> Term:
        new = self.scope.variable(node)
        known = self.variables.setdefault(new.name, new)
        if set(known.columns.values()) != set(new.columns.values()):
            raise InputError(f"{new.name} is both a column and an expression. Rename the column.")
        return (known,)

    def _add_offset(self, node: Any) -> None:
        if len(node.args) != 1 or node.keywords:
            raise InputError(f"{label(node)} must hold one expression, as in offset(log(days)).")
        (variable,) = self._variable(node.args[0])
        if variable in self.offsets:
            raise InputError(f"{label(node)} is there twice. Leave one out, or write offset(2 * ...).")
        self.offsets.append(variable)

    def _add_groups(self, node: Any) -> None:
        correlated = isinstance(node, ast.BinOp)
        left, right = (node.left, node.right) if correlated else node.args
        varying = expand(left, self.scope, self.others)
        if varying.offsets or varying.groups or not (varying.intercept or varying.terms):
            raise InputError(f"In ({label(node)}) only terms may stand before the bar, as in (1 + x | g).")
        for grouping in _Expansion(self.scope, []).sum(right) or [()]:
            if not grouping or not all(_is_column(variable.tree) for variable in grouping):
                raise InputError(
                    f"In ({label(node)}) columns must follow the bar, as in (1 | school/class). For a "
                    f"condition write I({label(node)})."
                )
            self.groups.append(GroupTerm(varying, tuple(columns_of(grouping)), correlated))


def _is_sum(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub)


def _is_bar(node: ast.expr) -> bool:
    return called(node) == "||" or (isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr))


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and called(node) == ":":
        node = node.args[0]
    return called(node) == "c" or isinstance(node, ast.List | ast.Constant)


def _is_column(node: ast.expr) -> bool:
    if isinstance(node, ast.Call) and called(node) in ("C", "factor", "as.factor") and node.args:
        node = node.args[0]
    return isinstance(node, ast.Name)


def _addends(node: ast.expr) -> Iterator[tuple[bool, ast.expr]]:
    """The parts of a sum from the left, each with whether it is added."""
    parts = []
    while isinstance(node, ast.BinOp) and _is_sum(node):
        parts.append((isinstance(node.op, ast.Add), node.right))
        node = node.left
    for is_added, part in [(True, node), *reversed(parts)]:
        match part:
            case ast.UnaryOp(ast.UAdd(), operand):
                yield is_added, operand
            case ast.UnaryOp(ast.USub(), ast.Constant() as number):
                yield not is_added, number
            case _:
                yield is_added, part


def _merged(*terms: Term) -> Term:
    return tuple(dict.fromkeys(chain(*terms)))


def _crossed(first: list[Term], second: list[Term]) -> list[Term]:
    return _distinct(_merged(a, b) for a in first for b in second)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[Expression], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), term)
        if len(found) > 4 * MOST_COLUMNS:  # more than are likely to be removed again
            check_size(0, len(found), "its many terms")
    return list(found.values())


def _arithmetic(node: ast.expr) -> InputError:
    example = "2 * x" if called(node) else label(node)
    return InputError(
        f"In a formula {label(node)} combines terms. Put arithmetic in I(), as in I({example})."
    )


def _check_loose_operator(node: ast.expr) -> None:
    """R reads ``a + x > 3`` as the one term ``(a + x) > 3``, and ``!a + x`` as ``!(a + x)``."""
    if _is_bar(node) and not is_bracketed(node):
        raise InputError(
            f"{label(node)} has a bar outside brackets. Write a group term as + (1 | g), fixed effects as "
            "+ factor(g), and a condition as I(a | b)."
        )
    is_and = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd)
    if called(node) != "!" and (is_bracketed(node) or not (is_and or isinstance(node, ast.Compare))):
        return
    for operand in ast.iter_child_nodes(node):
        if isinstance(operand, ast.expr) and not is_bracketed(operand):
            if called(operand) == ":" or (
                isinstance(operand, ast.BinOp) and not isinstance(operand.op, ast.BitAnd)
            ):
                raise InputError(
                    f"{label(node)} would be a single term. Put each condition in I(), as in z + I(x > 3)."
                )
            _check_loose_operator(operand)
