"""From a formula and a table to matrices, through formulaic."""

import functools
import math
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from types import FrameType
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS, stateful_transform

from bayesresample.core.checks import listing
from bayesresample.core.columns import as_numbers, find_column
from bayesresample.errors import InputError
from bayesresample.models import spelling

MOST_TERMS, MOST_ENTRIES = 500, 300_000_000
_WORDS = re.compile(r"`([^`]*)`|'([^']*)'|\"([^\"]*)\"|([^\W\d][\w.]*)")


@stateful_transform
def _spline(x: Any, *arguments: Any, _state: Any = None, **options: Any) -> Any:
    """formulaic's, but new rows and test folds may lie beyond the rows that placed its knots."""
    return TRANSFORMS["bs"](x, *arguments, _state=_state, **{"extrapolation": "extend"} | options)


_OWN_TRANSFORMS = {"offset": lambda values: values, "bs": _spline, "sqrt": np.sqrt, "log1p": np.log1p}


@contextmanager
def _explained(text: str) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except (FormulaicError, SyntaxError) as error:
        raise InputError(f"The formula {text!r} cannot be used. {str(error).splitlines()[0]}") from None


def _callers_names(words: set[str], n_rows: int) -> dict[str, Any]:
    """The user's own functions and constants. An array as long as the data belongs in the table."""
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__", "").startswith("bayesresample."):
        frame = frame.f_back
    visible = {} if frame is None else {**frame.f_globals, **frame.f_locals}
    return {
        word: value
        for word in words & visible.keys()
        if callable(value := visible[word])
        or (word not in TRANSFORMS and getattr(value, "shape", ())[:1] != (n_rows,) and word != "offset")
    }


@dataclass(frozen=True, eq=False)
class Matrices:
    """A model's numbers. The outcome has two columns for successes and failures, or for two categories."""

    x: np.ndarray
    offset: np.ndarray
    terms: tuple[str, ...]
    outcome: np.ndarray
    outcome_names: tuple[str, ...]
    is_categorical: bool
    spec: Any  # formulaic's, with what the transforms have learnt; None for a sum of numeric columns


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    parsed: Any
    columns: list[Any]  # those that it uses
    context: Mapping[str, Any]

    @property
    def outcome_columns(self) -> list[Any]:
        return mentioned_columns(str(self.parsed.lhs), self.columns)

    def _model_columns(self, table: pd.DataFrame) -> pd.DataFrame:
        """Integers that are calculated with become floats, which do not wrap around."""
        calls = " ".join(call for call in _factors(self.parsed, "python") if not call.startswith("C("))
        whole = [name for name in mentioned_columns(calls, table.columns) if table[name].dtype.kind == "i"]
        return _as_model_columns(table.astype(dict.fromkeys(whole, float)))

    def _plain_matrices(self, table: pd.DataFrame) -> Matrices | None:
        """A sum of numeric columns needs no encoding, which would cost more than ten small fits."""
        names = [*_term_names(self.parsed.lhs), *_term_names(self.parsed.rhs)]
        if (
            len(self.parsed.lhs) != 1
            or names[0] == "1"
            or not set(names) <= {"1", *self.columns}
            or "1" in table
        ):
            return None
        columns = [np.ones(len(table)) if name == "1" else table[name].to_numpy() for name in names]
        if (
            not all(column.dtype.kind in "fiub" for column in columns)
            or len(table) * len(names) > MOST_ENTRIES
        ):
            return None
        y, *_ = values = np.array(columns, dtype=float)
        if not (1 < len(names) <= MOST_TERMS and np.isfinite(values).all()):
            return None
        terms = tuple("Intercept" if name == "1" else name for name in names[1:])
        return Matrices(values[1:].T, np.zeros(len(y)), terms, y[:, None], (names[0],), False, None)

    def matrices(self, table: pd.DataFrame) -> Matrices:
        if (plain := self._plain_matrices(table)) is not None:
            return plain
        table = self._model_columns(table[self.columns])
        self._check_size(table)
        with _explained(self.text):
            both = self.parsed.get_model_matrix(
                table, context=self.context, output="numpy", na_action="ignore"
            )
        outcome, spec = both.lhs.model_spec, both.rhs.model_spec
        if not spec.column_names:
            raise InputError(f"The formula {self.text!r} has no terms. For a constant model write y ~ 1.")
        x, offset, terms = _split_offset(_finite(both.rhs, table), spec.column_names)
        is_categorical = any(kind.value == "categorical" for kind, _ in outcome.encoder_state.values())
        return Matrices(
            x, offset, terms, _finite(both.lhs, table), outcome.column_names, is_categorical, spec
        )

    def new_rows(self, spec: Any, table: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset of other rows, under what the transforms learnt."""
        used = mentioned_columns(str(self.parsed.rhs), self.columns)
        for name in used:
            if (absent := find_column(table, name, "The formula's variable").isna()).any():
                raise InputError(
                    f"{name!r} is missing at row {table.index[absent][0]} of the new rows. Fill it in."
                )
        if spec is None:
            names = _term_names(self.parsed.rhs)
            columns = [np.ones(len(table)) if name == "1" else as_numbers(table[name]) for name in names]
            return np.column_stack(columns), np.zeros(len(table))
        table = self._model_columns(table[used])
        for factor, (_, state) in spec.encoder_state.items():
            name = next(iter(re.findall(r"^C\(`?([^,`]+)`?[,)]", factor)), factor)
            if (
                name in table
                and "categories" in state
                and (unseen := set(table[name]) - set(state["categories"]))
            ):
                raise InputError(
                    f"{name!r} has {listing(unseen)}, which the model never saw. Leave those rows out."
                )
        with _explained(self.text):
            matrix = spec.get_model_matrix(table, context=self.context)
        return _split_offset(_finite(matrix, table), spec.column_names)[:2]

    def relearnt(self, matrices: Matrices, table: pd.DataFrame, train: np.ndarray) -> np.ndarray:
        """The matrix of all the rows, with transforms learnt from the training rows. The categories stay."""
        table = self._model_columns(table[self.columns])
        blank = matrices.spec.update(transform_state={})
        with _explained(self.text):
            learnt = blank.get_model_matrix(table[train], context=self.context).model_spec
        return self.new_rows(learnt, table)[0]

    def is_row_by_row(self, matrices: Matrices, table: pd.DataFrame) -> bool:
        """Whether a row's entries stay the same among other rows, as they do not in ``I(x - x.mean())``."""
        if all(factor.eval_method.value != "python" for term in self.parsed.rhs for factor in term.factors):
            return True
        some = slice(None, None, 2 + len(table) // 200)
        return np.allclose(self.new_rows(matrices.spec, table.iloc[some])[0], matrices.x[some], rtol=1e-9)

    def _check_size(self, table: pd.DataFrame) -> None:
        def levels(factor: Any) -> int:
            named = mentioned_columns(factor.expr, self.columns)
            categorical = factor.expr.startswith("C(") or (
                factor.expr in table and table[factor.expr].dtype.kind == "O"
            )
            return table[named[0]].nunique() if categorical and named and factor.expr.count("(") < 2 else 1

        sizes = {str(term): math.prod(map(levels, term.factors)) for term in self.parsed.rhs}
        if (width := sum(sizes.values())) > MOST_TERMS or width * len(table) > MOST_ENTRIES:
            raise InputError(
                f"The formula makes about {width:,} columns of {len(table):,} rows, most from "
                f"{max(sizes, key=sizes.__getitem__)}. The limits are {MOST_TERMS} columns and "
                f"{MOST_ENTRIES:,} entries. An ID belongs in cluster=."
            )


def mentioned_columns(text: str, columns: Any) -> list[Any]:
    words = _words(text)
    return [
        name
        for name in columns
        if name in words or (isinstance(name, str) and not name.isidentifier() and name in text)
    ]


def _term_names(side: Any) -> list[str]:
    return [":".join(factor.expr for factor in term.factors) for term in side]


def _words(text: str) -> set[str]:
    whole = {"".join(groups) for groups in _WORDS.findall(text)}
    return whole | {word.split(".")[0] for word in whole}


@functools.lru_cache(maxsize=64)
def _parsed(text: str, columns: tuple[Any, ...]) -> Any:
    with _explained(text):
        return formulaic.Formula(text, _context={"__formulaic_variables_available__": list(columns)})


def _factors(parsed: Any, kind: str) -> list[str]:
    """The text of each factor that is a column's name (``"lookup"``) or a call (``"python"``)."""
    factors = (factor for side in (parsed.lhs, parsed.rhs) for term in side for factor in term.factors)
    return [factor.expr for factor in factors if factor.eval_method.value == kind]


def parse(text: Any, table: Any) -> Formula:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"data must be a DataFrame, not a {type(table).__name__}. The formula comes first.")
    if not isinstance(text, str) or text.count("~") != 1:
        raise InputError(f'formula={text!r} must be text with one tilde, such as "y ~ x + group".')
    respelt = spelling.in_python(text, table.columns)
    parsed = _parsed(respelt, tuple(table.columns))
    if not hasattr(parsed, "lhs") or isinstance(parsed.rhs, tuple) or isinstance(parsed.lhs, tuple):
        raise InputError(
            f"The formula {text!r} needs one outcome and one set of terms. For subjects, use cluster=."
        )
    looked_up = set(_factors(parsed, "lookup"))
    for name in sorted(looked_up.difference(table.columns)):
        find_column(table, name, "The formula's variable")
    calls = _factors(parsed, "python")
    spelling.check_powers(respelt, calls + list(looked_up))
    words = _words(" ".join(calls))
    columns = [name for name in table.columns if name in words or name in looked_up]
    return Formula(text, parsed, columns, _OWN_TRANSFORMS | _callers_names(words, len(table)))


def _as_model_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Text as categories that all occur, and numbers as NumPy's, which formulaic treats alike everywhere."""
    changed = {}
    for name, kind in table.dtypes.items():
        if isinstance(kind, np.dtype) and kind.kind in "fib":
            continue
        column = table[name].infer_objects()
        if isinstance(kind, pd.CategoricalDtype):
            changed[name] = column.cat.remove_unused_categories()
        elif column.dtype.kind in "fiub":
            changed[name] = column.astype(float)
        elif column.dtype.kind in "mM":
            raise InputError(
                f"{name!r} holds dates or durations. Convert it to a number, such as days from the start."
            )
        else:
            # One stray word would turn a column of numbers into a category for each of them.
            distinct = pd.Series(column.unique())
            numbers = pd.to_numeric(distinct, errors="coerce").notna().sum()
            changed[name] = (
                as_numbers(column) if numbers > max(10, 0.7 * len(distinct)) else column.astype("category")
            )
    return table.assign(**changed) if changed else table


def _finite(matrix: Any, table: pd.DataFrame) -> np.ndarray:
    values = np.asarray(matrix, dtype=float)
    if not np.isfinite(values).all():
        row, column = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{matrix.model_spec.column_names[column]} is {values[row, column]} at row {table.index[row]}. "
            "Leave out such rows, or use a transform that allows for them."
        )
    return values


def _split_offset(x: np.ndarray, names: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray, tuple[str, ...]]:
    is_offset = np.array([name.startswith("offset(") for name in names])
    terms = tuple(name for name in names if not name.startswith("offset("))
    return x[:, ~is_offset] if is_offset.any() else x, x[:, is_offset].sum(axis=1), terms
