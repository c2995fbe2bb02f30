"""From terms to a matrix. formulaic chooses the columns that span them, and codes the categories."""

import math
from collections import UserString
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.parser.types import Factor, Term
from formulaic.transforms import C
from formulaic.transforms.contrasts import CustomContrasts, TreatmentContrasts

from bayesresample.core.checks import listing
from bayesresample.core.parallel import spans
from bayesresample.errors import InputError
from bayesresample.models.formulas.limits import check_size
from bayesresample.models.formulas.scope import Expression
from bayesresample.models.formulas.terms import Terms, columns_of, term_name
from bayesresample.models.formulas.values import categories, is_labels, typed
from bayesresample.models.formulas.variables import Learnt, check_finite, learn

# formulaic makes several copies of what it is given, so it gets this many entries at a time.
_BLOCK_ENTRIES = 2**21


@dataclass(frozen=True, eq=False)
class Encoding:
    """A right side with all that it learnt from a model's rows."""

    right: Terms
    learnt: Mapping[Expression, Learnt]
    sources: Mapping[str, list[Any]]  # for each of the matrix's columns, the table's columns that make it

    @property
    def has_learnt(self) -> bool:
        """Whether the matrix rests on summaries of the rows, such as a mean or a spline's knots."""
        return any(own.has_learnt for own in self.learnt.values())

    @property
    def is_row_by_row(self) -> bool:
        """Whether a row's entries stay the same among other rows. If not, `new_rows` refuses."""
        return all(own.is_row_by_row for own in self.learnt.values())

    def new_rows(self, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset of other rows."""
        if lacking := [name for name in columns_of(self.learnt) if name not in table]:
            raise InputError(f"The new rows lack {listing(lacking)}. Give every column that the terms use.")
        check_size(len(table), len(self.sources), "its terms")
        values = {variable: own.new_values(table) for variable, own in self.learnt.items()}
        made = _assembled(self, values, table.index)
        return made.x, made.offset

    def relearnt(self, table: pd.DataFrame, train: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset of the model's rows, with summaries taken from the training rows alone."""
        learnt, values = dict(self.learnt), {}
        for variable, own in self.learnt.items():
            learnt[variable], values[variable] = (
                own.relearnt(table, train) if own.has_learnt else (own, own.values(table))
            )
            if learnt[variable].width != own.width:
                raise InputError(
                    f"{variable.name} has other categories in some training sets. Name its levels."
                )
        made = _assembled(replace(self, learnt=learnt), values, table.index)
        return made.x, made.offset

    def categories(self, column: Any, table: pd.DataFrame) -> list[Any] | None:
        """The values of a categorical column in the model's rows, reference first. None for a number.

        Numbers are categorical if the formula gives each its own level, as ``factor(k)`` does.
        """
        rows = table[[column]].drop_duplicates()
        for own in self.learnt.values():
            if columns_of([own.variable]) == [column] and len(own.levels) == len(rows) and own.is_row_by_row:
                values = rows[column].iloc[np.argsort(own.values(rows))].tolist()
                if isinstance(own.contrasts, TreatmentContrasts) and own.contrasts.base in own.levels:
                    values.insert(0, values.pop(own.levels.index(own.contrasts.base)))
                return values
        distinct = typed(rows[column])
        is_number = not is_labels(distinct) and distinct.dtype.kind != "b"
        return None if is_number else categories(distinct).sort_values().tolist()


@dataclass(frozen=True, eq=False)
class Predictors:
    x: np.ndarray  # (row, term)
    offset: np.ndarray
    encoding: Encoding

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(self.encoding.sources)


def encode(right: Terms, table: pd.DataFrame, order: np.ndarray | None = None) -> Predictors:
    """The matrix of complete rows, in any given ``order`` of them. Group terms are no part of it."""
    check_size(len(table), right.intercept + len(right.terms), "its many terms")
    learnt, values, held = {}, {}, 0
    for variable in right.variables:
        own, values[variable] = learn(variable, table)
        learnt[variable] = _checked(own, right)
        held += len(own.fields)
        check_size(len(table), held, "its curves")
    if order is not None:
        values = {variable: own[order] for variable, own in values.items()}
    return _assembled(
        Encoding(right, learnt, {}), values, table.index if order is None else table.index[order]
    )


def _checked(own: Learnt, right: Terms) -> Learnt:
    name = own.variable.name
    if own.variable in right.offsets and (own.width > 1 or own.levels) and not own.is_truth:
        raise InputError(f"An offset must be one number for each row, but {name} is not.")
    if len(own.levels) == 1:
        raise InputError(f"{name} is {listing(own.levels)} in every row. Leave it out of the formula.")
    names = own.levels or own.fields
    if len(set(map(str, names))) < len(names):
        raise InputError(f"{name} has labels that print alike, such as 1 and '1'. Give them one type.")
    return own


def _widths(encoding: Encoding, dropping: bool) -> dict[str, int]:
    """Of each term, with all the levels or with each reference dropped."""

    def width(own: Learnt) -> int:
        return own.width - (dropping and (bool(own.levels) or own.spans_intercept))

    terms = encoding.right.terms
    return {term_name(term): math.prod(width(encoding.learnt[own]) for own in term) for term in terms}


def _assembled(encoding: Encoding, values: Mapping[Expression, np.ndarray], index: pd.Index) -> Predictors:
    right, n_rows = encoding.right, len(index)
    full = _widths(encoding, False)
    widest = max(full, key=full.__getitem__, default="")
    # Until formulaic has chosen the columns, their number is known only within bounds.
    check_size(n_rows, max([right.intercept + sum(_widths(encoding, True).values()), *full.values()]), widest)
    offset = sum((values[own].reshape(-1) for own in right.offsets), np.zeros(n_rows))
    if not (right.intercept or right.terms):
        return Predictors(np.empty((n_rows, 0)), offset, encoding)
    terms = [Term([Factor("1", eval_method="literal")])] * right.intercept
    terms += [Term([Factor(own.name, eval_method="lookup") for own in term]) for term in right.terms]
    formula = formulaic.SimpleFormula(terms)
    for rows in spans(n_rows, _BLOCK_ENTRIES // (1 + sum(full.values()))):
        block = _block(formula, encoding, values, rows)
        if rows.start == 0:
            encoding = replace(encoding, sources=_sources(block.model_spec, right))
            check_size(n_rows, block.shape[1], widest)
            x = np.empty((n_rows, block.shape[1]), order="F")
        x[rows] = block
        check_finite(x[rows], list(encoding.sources), index[rows])
    return Predictors(x, offset, encoding)


def _block(formula: Any, encoding: Encoding, values: Mapping[Expression, np.ndarray], rows: slice) -> Any:
    blank = pd.DataFrame(index=range(rows.stop - rows.start))
    try:
        context = {own.name: _factor(learnt, values[own][rows]) for own, learnt in encoding.learnt.items()}
        with np.errstate(all="ignore"):
            return formula.get_model_matrix(blank, context=context, output="numpy", na_action="ignore")
    except (ValueError, TypeError) as error:
        given = [own.variable.name for own in encoding.learnt.values() if own.contrasts is not None]
        raise InputError(f"The contrasts do not fit the levels of {listing(given)}: {error}") from error


def _factor(own: Learnt, values: np.ndarray) -> Any:
    # formulaic passes over a str that starts with two underscores.
    names = [UserString(name) if str(name).startswith("__") else name for name in own.levels or own.fields]
    if isinstance(own.contrasts, CustomContrasts):
        # formulaic would never add the constant that such contrasts need where there is no intercept.
        coding = own.contrasts.get_coding_matrix(own.levels)
        return _numeric_factor({"mean": np.ones(len(values)), **coding.iloc[values].to_dict("series")}, True)
    if own.levels:
        levels = pd.Index(names, dtype=object, tupleize_cols=False)
        return C(pd.Series(pd.Categorical.from_codes(values, levels, validate=False)), own.contrasts)
    if own.fields:
        return _numeric_factor(dict(zip(names, values.T, strict=True)), own.spans_intercept)
    return values


def _numeric_factor(columns: dict[Any, Any], spans_intercept: bool) -> Any:
    """If the columns span the intercept, the first is left out beside one."""
    columns = {name: np.asarray(column) for name, column in columns.items()}
    first = next(iter(columns))
    return formulaic.FactorValues(
        columns, kind="numerical", spans_intercept=spans_intercept, drop_field=first
    )


def _sources(spec: Any, right: Terms) -> dict[str, list[Any]]:
    sources = {}
    terms = [()] * right.intercept + list(right.terms)
    for term, positions in zip(terms, spec.term_indices.values(), strict=True):
        if not positions:
            raise InputError(f"{term_name(term)} adds nothing to the terms before it. Leave it out.")
        for name in (spec.column_names[k] for k in positions):
            if name in sources:
                raise InputError(f"Two terms would both be called {name!r}. Rename that column.")
            sources[name] = columns_of(term)
    return sources
