"""A variable as it was learnt from a model's rows, which gives new rows their values on the same terms."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import Contrasts, CustomContrasts, TreatmentContrasts

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_numbers, find_column
from bayesresample.errors import InputError
from bayesresample.models.formulas.evaluation import Evaluation, Memory
from bayesresample.models.formulas.scope import Expression
from bayesresample.models.formulas.values import (
    categories,
    codes_among,
    is_categorical,
    is_labels,
    known_codes,
    typed,
    typed_like,
)


class TruthContrasts(TreatmentContrasts):
    """True against False, named by the variable alone."""

    FACTOR_FORMAT_REDUCED = "{name}"


@dataclass(frozen=True, eq=False)
class Learnt:
    """Its values are floats, in one column for each of any ``fields``, or codes for its ``levels``."""

    variable: Expression
    memory: Memory
    dtypes: Mapping[str, Any]
    levels: tuple[Any, ...] = ()
    contrasts: Any = None
    fields: tuple[Any, ...] = ()
    spans_intercept: bool = False
    witness: tuple[pd.DataFrame, np.ndarray] | None = None  # a few of the model's rows, and their values

    @property
    def width(self) -> int:
        return len(self.levels or self.fields) or 1

    @property
    def is_truth(self) -> bool:
        return isinstance(self.contrasts, TruthContrasts)

    @property
    def has_learnt(self) -> bool:
        """Whether other rows would have taught it something else, apart from its levels."""
        parts = (part for node in self.memory.summaries for part in ast.walk(node))
        of_columns = any(getattr(part, "id", "") in self.variable.columns for part in parts)
        return of_columns or any(self.memory.states.values())

    @cached_property
    def is_row_by_row(self) -> bool:
        """Whether a row's value stays the same among other rows, as it does not in ``x.rank()``."""
        return self.witness is None or self._holds_apart(*self.witness)

    def values(self, table: pd.DataFrame) -> np.ndarray:
        result = self._result(table)
        if not self.levels:
            return _finite(result, self.variable.name)
        return known_codes(_complete(result, self.variable.name), self.levels, self.variable.name)

    def new_values(self, table: pd.DataFrame) -> np.ndarray:
        """The values of new rows, unless they depend on each other."""
        if self.is_row_by_row:
            values = self.values(table)
            witness = _witness(self.variable, table, values) if len(table) > 1 else None
            if witness is None or self._holds_apart(*witness):
                return values
        raise InputError(
            f"In {self.variable.name} a row's value depends on the other rows, so new rows have none. "
            "Compute it in the table first, or write it out, as in I(x - x.mean()), whose mean is kept."
        )

    def relearnt(self, table: pd.DataFrame, train: np.ndarray) -> tuple["Learnt", np.ndarray]:
        """As learnt from the training rows, with the levels and values of all the rows."""
        memory = Memory()
        _result(self.variable, _columns(self.variable, table[train]), table.index[train], memory, True)
        blank = Learnt(self.variable, memory, self.dtypes)
        return _coded(blank, blank._result(table))

    def _result(self, table: pd.DataFrame) -> pd.Series | pd.DataFrame:
        columns = {
            spelt: typed_like(find_column(table, name, "The formula's variable"), self.dtypes[spelt])
            for spelt, name in self.variable.columns.items()
        }
        return _result(self.variable, columns, table.index, self.memory, False)

    def _holds_apart(self, rows: pd.DataFrame, values: np.ndarray) -> bool:
        """Whether these rows get these values in reverse order, and the first few also alone."""
        tolerance = 1e-12 * np.abs(values).max()
        with warnings.catch_warnings(action="ignore"):
            try:
                return all(
                    np.allclose(self.values(rows.iloc[some]), values[some], rtol=1e-9, atol=tolerance)
                    for some in (slice(None, None, -1), *(slice(k, k + 1) for k in range(min(len(rows), 4))))
                )
            except ValueError:  # no value at all, or another number of columns
                return False


def learn(variable: Expression, table: pd.DataFrame) -> tuple[Learnt, np.ndarray]:
    columns, memory = _columns(variable, table), Memory()
    result = _result(variable, columns, table.index, memory, True)
    dtypes = {spelt: column.dtype for spelt, column in columns.items()}
    learnt, values = _coded(Learnt(variable, memory, dtypes), result)
    return replace(learnt, witness=_witness(variable, table, values)), values


def _columns(variable: Expression, table: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        spelt: typed(find_column(table, name, "The formula's variable"))
        for spelt, name in variable.columns.items()
    }


def _witness(variable: Expression, table: pd.DataFrame, values: np.ndarray) -> Any:
    """The rows of extreme value, which clipping or ranking would change, and others from all over."""
    if isinstance(variable.tree, ast.Name):
        return None
    first = values if values.ndim == 1 else values[:, 0]
    spread = np.linspace(len(table) - 1, 0, 30).astype(int)
    rows = pd.unique(np.array([first.argmin(), first.argmax(), len(table) // 2, *spread]))
    return table[list(dict.fromkeys(variable.columns.values()))].iloc[rows], values[rows]


def _result(
    variable: Expression, columns: dict[str, pd.Series], index: pd.Index, memory: Memory, learning: bool
) -> pd.Series | pd.DataFrame:
    """What the expression gives, checked to have one entry for each row."""
    result = Evaluation(variable, columns, index, memory, learning).result()
    result = pd.DataFrame(result) if isinstance(result, dict) else result
    if np.ndim(result) == 0:
        raise InputError(
            f"{variable.name} is one value, not one for each row. Row by row, the larger and smaller of two "
            "are pmax() and pmin()."
        )
    if np.ndim(result) > 2 or len(result) != len(index):
        raise InputError(
            f"{variable.name} has {len(result):,} values for {len(index):,} rows. Give one each."
        )
    if not isinstance(result, pd.Series | pd.DataFrame):
        result = (pd.Series if np.ndim(result) == 1 else pd.DataFrame)(result).set_axis(index)
    if not result.index.equals(index):
        raise InputError(f"{variable.name} reorders or relabels the rows. Compute it in the table first.")
    return typed(result) if result.ndim == 1 else result


def _coded(blank: Learnt, result: pd.Series | pd.DataFrame) -> tuple[Learnt, np.ndarray]:
    name = blank.variable.name
    if result.ndim == 2:
        spans = result.attrs.get("spans_intercept", False)
        return replace(blank, fields=tuple(result.columns), spans_intercept=spans), _finite(result, name)
    if result.dtype.kind == "b":
        return replace(blank, levels=(False, True), contrasts=TruthContrasts()), result.to_numpy(np.int8)
    if not is_labels(result):
        return blank, _finite(result, name)
    column = categories(_complete(result, name)).cat
    if isinstance(blank.variable.tree, ast.Name) and not is_categorical(result):
        _check_text(result, column.categories)
    is_used = np.bincount(column.codes, minlength=len(column.categories)) > 0
    levels = tuple(column.categories[is_used].tolist())
    contrasts = _checked_contrasts(result.attrs.get("contrasts"), levels, name)
    codes = (np.cumsum(is_used, dtype=np.int32) - 1)[column.codes]
    return replace(blank, levels=levels, contrasts=contrasts), codes


def _check_text(column: pd.Series, distinct: pd.Index) -> None:
    """Many numbers in a column of text may be IDs, or measurements with a stray word among them."""
    if pd.to_numeric(distinct, errors="coerce").notna().sum() > max(10, 0.7 * len(distinct)):
        as_numbers(column)
        raise InputError(
            f"{column.name!r} holds numbers as text. Write as.numeric({column.name}) for a number, or "
            f"factor({column.name}) for categories."
        )


def _checked_contrasts(contrasts: Any, levels: tuple[Any, ...], name: str) -> Any:
    if isinstance(contrasts, dict | list | np.ndarray | pd.DataFrame):
        return CustomContrasts(
            contrasts.to_dict("list") if isinstance(contrasts, pd.DataFrame) else contrasts
        )
    if not isinstance(contrasts, Contrasts | None):
        raise InputError(f'In {name} the contrasts must be such as contr.sum or Treatment("b").')
    if not isinstance(contrasts, TreatmentContrasts) or contrasts == type(contrasts)():
        return contrasts
    if (code := codes_among([contrasts.base], levels)[0]) < 0:
        raise InputError(
            f"In {name} no row has the reference {contrasts.base!r}. Choose from {listing(levels)}."
        )
    return TreatmentContrasts(levels[code])


def _complete(column: pd.Series, name: str) -> pd.Series:
    if (absent := column.isna()).any():
        raise InputError(
            f"{name} has no category at row {column.index[absent][0]}. Give it one, or leave it out."
        )
    return column


def _finite(result: pd.Series | pd.DataFrame, name: str) -> np.ndarray:
    for dtype in [result.dtype] if result.ndim == 1 else set(result.dtypes):
        if dtype.kind in "mM":
            raise InputError(
                f"{name} holds dates or durations. Convert it to a number, such as days from the start."
            )
        if dtype.kind not in "biuf":
            raise InputError(f"{name} must hold real numbers, not {dtype} values.")
    values = result.to_numpy(dtype=float)
    check_finite(values, [name] * (values.size // len(values)), result.index)
    return values


def check_finite(values: np.ndarray, names: Any, index: pd.Index) -> None:
    if not np.isfinite(values).all():
        values = values.reshape(len(values), -1)
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{names[column]} is {values[row, column]} at row {index[row]}. Leave out such rows, or use a "
            "transform that allows for them."
        )
