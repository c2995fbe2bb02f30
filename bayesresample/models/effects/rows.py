"""The model's rows under each setting, and the means of their predictions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from bayesresample.core.checks import listing
from bayesresample.core.parallel import spans
from bayesresample.errors import InputError
from bayesresample.models.effects.question import Question, Setting
from bayesresample.models.formulas.terms import columns_of
from bayesresample.models.model import Model

# From the linear predictor (draw, row) and the parameters (draw, component) to the outcome's mean.
InverseLink = Callable[[np.ndarray, np.ndarray], np.ndarray]
MOST_PREDICTIONS = 50_000_000  # rows times settings
_TILE_ROWS, _TILE_ENTRIES, _ENCODED_ENTRIES = 8192, 2**17, 2**20
# A group that a resample lacks then keeps its own rows. No other average is changed by it.
TRACE = 1e-30


def averaging_weights(model: Model) -> np.ndarray:
    """Each row's weight, times its trials and its frequency, as they were before any rebalancing."""
    outcome = model.matrices.outcome
    return model.glm.counted(model.rows.weights * (outcome.sum(axis=1) if outcome.shape[1] == 2 else 1))


class _Tile(NamedTuple):
    rows: np.ndarray
    x: np.ndarray  # with the offset as its last column
    changes: Sequence[sparse.csr_array]
    inverse_links: Sequence[InverseLink]
    totals: sparse.csr_array  # (group, row), of the weights


@dataclass(frozen=True, eq=False)
class ChangedRows:
    """Some of a model's rows, with a weight each. A setting adds its ``changes`` to their terms."""

    model: Model
    question: Question
    inverse_link_of: Callable[[pd.DataFrame], InverseLink]
    changes: Sequence[sparse.csr_array]  # for each setting, (kind of row, term and then the offset)
    kind: np.ndarray  # of each of the model's rows
    rows: np.ndarray
    weights: np.ndarray
    group_weights: np.ndarray  # of all the model's rows

    @classmethod
    def of(
        cls,
        model: Model,
        question: Question,
        weights: np.ndarray,
        inverse_link_of: Callable[[pd.DataFrame], InverseLink],
    ) -> "ChangedRows":
        if (size := len(weights) * len(question.settings)) > MOST_PREDICTIONS:
            raise InputError(
                f"{len(weights):,} rows at {len(question.settings):,} values make {size:,} predictions, "
                f"and the limit is {MOST_PREDICTIONS:,}. Ask for fewer values at a time, with at=."
            )
        kind, examples = _kinds(model, question.settings[0])
        changes = list(_changes(model, question.settings, examples))
        rows, totals = np.flatnonzero(weights), np.bincount(question.group, weights)
        return cls(model, question, inverse_link_of, changes, kind, rows, weights[rows], totals)

    @cached_property
    def group(self) -> np.ndarray:
        return self.question.group[self.rows]

    @property
    def size(self) -> int:
        """The predictions that one draw needs."""
        return len(self.rows) * len(self.changes)

    @cached_property
    def _tiles(self) -> list[_Tile]:
        """Few enough rows at a time for their predictions to stay in the processor's cache."""
        tiles, offset = [], _offset(self.model)
        for part in spans(len(self.rows), _TILE_ROWS):
            rows = self.rows[part]
            x = np.column_stack([self.model.matrices.x[rows], offset[rows]])
            places = (self.group[part], np.arange(len(rows)))
            totals = sparse.csr_array((self.weights[part], places), shape=(self.question.n_groups, len(rows)))
            changes = [own[self.kind[rows]] for own in self.changes]
            links = [
                self.inverse_link_of(_changed_table(self.model, [own], rows))
                for own in self.question.settings
            ]
            tiles.append(_Tile(rows, x, changes, links, totals))
        return tiles

    def _predictions(
        self, tile: _Tile, parameters: np.ndarray, directions: np.ndarray | None = None
    ) -> Iterator[np.ndarray]:
        """For each setting, (row, draw). What moves along a separated fit's direction goes all the way."""
        p = tile.x.shape[1] - 1
        coefficients = np.vstack([parameters[:, :p].T, np.ones(len(parameters))])
        own = tile.x @ coefficients
        for change, inverse_link in zip(tile.changes, tile.inverse_links, strict=True):
            eta = change @ coefficients
            eta += own
            if directions is not None:
                slopes = tile.x[:, :p] @ directions.T + change[:, :p] @ directions.T
                eta = np.where(np.abs(slopes) > 1e-5, np.copysign(np.inf, slopes), eta)
            yield inverse_link(eta.T, parameters).T

    def each(self, parameters: np.ndarray) -> np.ndarray:
        """The predictions (row, setting) under one set of parameters."""
        return np.vstack([np.hstack(list(self._predictions(tile, parameters[None]))) for tile in self._tiles])

    def means(
        self, parameters: np.ndarray, counts: np.ndarray | None = None, directions: np.ndarray | None = None
    ) -> np.ndarray:
        """Shaped (draw, group, setting). ``counts`` (draw, unit) says how often a resample has each unit."""
        pool = self.model.glm.pool
        sums = np.zeros((len(self.changes), self.question.n_groups, len(parameters)))
        totals = np.zeros(sums.shape[1:])
        for tile in self._tiles:
            for block in spans(len(parameters), _TILE_ENTRIES // len(tile.rows)):
                times = None
                if counts is not None:
                    units = pool.unit_of_row[tile.rows]
                    times = np.add(counts[block].take(units, axis=1).T, TRACE, order="C")
                    times /= 1 if pool.counts is None else pool.counts[units, None]
                    totals[:, block] += tile.totals @ times
                away = directions[block] if directions is not None and directions[block].any() else None
                for total, predicted in zip(
                    sums, self._predictions(tile, parameters[block], away), strict=True
                ):
                    total[:, block] += tile.totals @ (predicted if times is None else predicted * times)
        return (sums / (self.group_weights[:, None] if counts is None else totals)).T

    @cached_property
    def mean_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Each group's average row, and what each setting adds to it. Both are (term, group, setting)."""
        own = sum(tile.totals @ tile.x for tile in self._tiles)
        added = sum(np.array([(tile.totals @ own).toarray() for own in tile.changes]) for tile in self._tiles)
        own, added = (np.divide(total, self.group_weights[:, None]).T for total in (own, added))
        return np.broadcast_to(own[..., None], added.shape), added


def _offset(model: Model) -> np.ndarray:
    """As it was before any rebalancing."""
    return model.matrices.offset + model.rows.numbers("offset", 0.0)


def _sets_offset(model: Model, setting: Setting) -> bool:
    return isinstance(model.offset_column, str) and model.offset_column in setting


def _kinds(model: Model, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    """Rows that a setting changes alike are of one kind. Returns each row's, and a row of each."""
    encoding = model.matrices.encoding
    uses = [*encoding.sources.values(), *(columns_of([own]) for own in encoding.right.offsets)]
    names = {name for columns in uses if not setting.keys().isdisjoint(columns) for name in columns}
    kind = model.rows.table.groupby([*names.union(setting)], observed=True, sort=False).ngroup().to_numpy()
    examples = np.empty(kind.max() + 1, np.intp)
    examples[kind] = np.arange(len(kind))
    return kind, examples


def _changed_table(model: Model, settings: Sequence[Setting], rows: np.ndarray) -> pd.DataFrame:
    """These rows under each of the settings in turn."""
    table = model.rows.table[model.formula.right.columns].iloc[np.tile(rows, len(settings))]
    for name in settings[0]:
        values: list[Any] = [setting[name] for setting in settings]
        is_each = isinstance(values[0], np.ndarray)
        each = (
            np.concatenate([own[rows] for own in values]) if is_each else pd.Index(values).repeat(len(rows))
        )
        table[name] = each
    return table


def _changes(model: Model, settings: Sequence[Setting], rows: np.ndarray) -> Iterator[sparse.csr_array]:
    matrices, sets_offset = model.matrices, _sets_offset(model, settings[0])
    new_rows = model.new_rows if sets_offset else matrices.encoding.new_rows
    own = np.column_stack([matrices.x[rows], (_offset(model) if sets_offset else matrices.offset)[rows]])
    for some in spans(len(settings), _ENCODED_ENTRIES // own.size):
        try:
            new = np.column_stack(new_rows(_changed_table(model, settings[some], rows)))
        except InputError as error:
            raise InputError(
                f"The model cannot predict at the values given to {listing(settings[0])}: {error}"
            ) from None
        yield from map(sparse.csr_array, new.reshape(-1, *own.shape) - own)
