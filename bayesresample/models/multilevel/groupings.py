"""Group terms as arrays: each row's level, and the columns whose coefficients vary by level."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bayesresample.core.checks import listing
from bayesresample.core.columns import check_magnitude, first_offender
from bayesresample.errors import InputError
from bayesresample.models.formulas import Encoding, GroupTerm, encode
from bayesresample.models.formulas.values import codes_among
from bayesresample.models.model import Rows

MOST_VARYING = 30


@dataclass(frozen=True, eq=False)
class Grouping:
    """All the group terms that share what follows the bar."""

    by: tuple[Any, ...]  # the table's columns
    levels: pd.MultiIndex
    codes: np.ndarray  # of each row's level
    z: np.ndarray  # (row, varying column)
    columns: tuple[str, ...]
    sets: tuple[slice, ...]  # of the columns whose effects may be correlated
    encodings: tuple[Encoding, ...]

    @property
    def name(self) -> str:
        return ":".join(map(str, self.by))

    @property
    def level_name(self) -> str:
        """For a column or dimension of its levels. Its own name may be that of a term."""
        return f"{self.name} level"

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def size(self) -> int:
        """How many effects it has."""
        return len(self.levels) * self.width

    @property
    def labels(self) -> pd.Index:
        """Of the levels."""
        return self.levels if len(self.by) > 1 else self.levels.get_level_values(0)

    def matrix(self) -> sparse.csr_array:
        """(row, effect), with each level's effects together. Zeros are stored too."""
        places = self.codes[:, None] * self.width + np.arange(self.width)
        starts = np.arange(0, places.size + 1, self.width)
        return sparse.csr_array((self.z.ravel(), places.ravel(), starts), (len(places), self.size))

    def of_levels(self, values: np.ndarray) -> np.ndarray:
        """For each level, the value on one of its rows."""
        found = np.empty(len(self.levels), values.dtype)
        found[self.codes] = values
        return found

    def is_within(self, codes: np.ndarray) -> bool:
        """Whether each level's rows all have one of these codes."""
        return bool((self.of_levels(codes)[self.codes] == codes).all())

    def new_z(self, table: pd.DataFrame) -> np.ndarray:
        return np.hstack([encoding.new_rows(table)[0] for encoding in self.encodings])

    def new_codes(self, table: pd.DataFrame) -> np.ndarray:
        """The levels of other rows, with -1 for one that the model never saw."""
        for name in self.by:
            if (absent := table[name].isna()).any():
                raise InputError(
                    f"{name!r} is {first_offender(table[name], absent)} of the new rows. For a new level "
                    "give it any new label."
                )
        codes = [
            _codes_among(table[name], own) for name, own in zip(self.by, self.levels.levels, strict=True)
        ]
        return pd.MultiIndex.from_arrays(self.levels.codes).get_indexer(pd.MultiIndex.from_arrays(codes))


def _codes_among(column: pd.Series, labels: pd.Index) -> np.ndarray:
    """A date finds its level whether either is held as text, a date or a time stamp."""
    codes = codes_among(column, labels)
    if labels.inferred_type in ("date", "datetime64", "datetime"):
        zone = getattr(labels[0], "tzinfo", None)
        days = {label: _as_time(label, zone) for label in column[codes < 0].unique()}
        codes[codes < 0] = codes_among(column[codes < 0].astype(object).map(days), map(pd.Timestamp, labels))
    return codes


def _as_time(label: Any, zone: Any) -> pd.Timestamp | None:
    """Only from ISO's spelling, in which the day cannot be taken for the month."""
    try:
        time = datetime.fromisoformat(str(label))
    except ValueError:
        return None
    return pd.Timestamp(time) if time.tzinfo else pd.Timestamp(time, tz=zone)


def groupings_of(terms: Sequence[GroupTerm], rows: Rows) -> list[Grouping]:
    """In the order of the formula."""
    alike: dict[frozenset[Any], list[GroupTerm]] = {}
    for term in terms:
        alike.setdefault(frozenset(term.by), []).append(term)
    return [_grouping(own, rows) for own in alike.values()]


def count_groups(table: pd.DataFrame, *by: Any) -> int:
    """How many combinations of these columns' labels occur."""
    return len(table[list(dict.fromkeys(by))].drop_duplicates())


def _levels(labels: pd.DataFrame) -> tuple[np.ndarray, pd.MultiIndex]:
    """A code for each row, and the combinations of labels that occur, in order."""
    found = [pd.factorize(column, sort=True) for _, column in labels.items()]
    codes = found[0][0]
    for inner, uniques in found[1:]:
        codes = pd.factorize(codes * len(uniques) + inner, sort=True)[0]
    a_row = np.empty(codes.max() + 1, np.intp)
    a_row[codes] = np.arange(len(codes))
    uniques = [pd.Index(np.asarray(own), tupleize_cols=False) for _, own in found]
    return codes, pd.MultiIndex(uniques, [own[a_row] for own, _ in found], names=list(labels.columns))


def _grouping(terms: list[GroupTerm], rows: Rows) -> Grouping:
    by, name = terms[0].by, terms[0].name
    codes, levels = _levels(rows.table[list(by)])
    if len(levels) < 2:
        raise InputError(f"{name!r} has one level, which cannot show how levels vary. Leave its term out.")
    # As for the other terms, variables are computed in the user's order.
    arrival = np.argsort(rows.positions, kind="stable")
    encoded = [encode(term.varying, rows.table[term.varying.columns].iloc[arrival]) for term in terms]
    columns: list[str] = []
    sets = []
    for term, own in zip(terms, encoded, strict=True):
        first, width = len(columns), len(own.terms) if term.correlated else 1
        columns += own.terms
        sets += [slice(start, start + width) for start in range(first, len(columns), width)]
    _check_columns(columns, name)
    z = np.empty((len(codes), len(columns)))
    z[arrival] = np.hstack([own.x for own in encoded])
    return Grouping(by, levels, codes, z, tuple(columns), tuple(sets), tuple(own.encoding for own in encoded))


def _check_columns(columns: list[str], name: str) -> None:
    if twice := [column for column, uses in Counter(columns).items() if uses > 1]:
        raise InputError(
            f"{listing(twice)} varies by {name} in two terms. Each term has an intercept unless it says "
            f"otherwise, as in (1 | {name}) + (0 + x | {name})."
        )
    if len(columns) > MOST_VARYING:
        raise InputError(
            f"{len(columns)} coefficients vary by {name}, and the limit is {MOST_VARYING}. For a category f "
            f"with many levels write (1 | {name}) + (1 | {name}:f)."
        )


def standardised(grouping: Grouping, mass: np.ndarray, rotate: bool) -> tuple[Grouping, np.ndarray]:
    """With columns of mean square one, and the map from their effects to the user's.

    To ``rotate`` also centres the columns of each correlated set and makes them orthogonal, in the way that
    favours none of them. The model stays the same, and its prior no longer depends on where a predictor's
    zero lies.
    """
    to_columns, share = np.eye(grouping.width), mass / mass.sum()
    for own in grouping.sets:
        z, names = grouping.z[:, own], grouping.columns[own]
        centring = np.eye(len(names))
        if names[0] == "Intercept":
            centring[0, 1:] = -share @ z[:, 1:]
        for column, name in zip(z.T, names, strict=True):
            check_magnitude(column, name)
        centred = z @ centring
        sizes, raw_sizes = np.sqrt(share @ centred**2), np.sqrt(share @ z**2)
        varies = sizes > 1e-12 * raw_sizes
        scaled = centred / np.where(varies, sizes, np.inf)
        values, vectors = np.linalg.eigh(scaled.T @ (scaled * share[:, None]))
        if values[0] < 1e-13:
            raise InputError(
                f"Of the terms that vary by {grouping.name}, {listing(names)}, one is constant or a "
                "combination of the others. Leave it out."
            )
        rotation = (centring / sizes) @ (vectors / np.sqrt(values)) @ vectors.T
        to_columns[own, own] = rotation if rotate else np.diag(1 / raw_sizes)
    return replace(grouping, z=grouping.z @ to_columns), to_columns
