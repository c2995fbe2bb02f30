"""Columns of labels, which stay text as it was typed."""

import itertools
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesresample.errors import InputError
from bayesresample.tables.cells import (
    FULL_WIDTH,
    MISSING,
    NO_VALUE,
    Reading,
    distinct,
    first_with,
    listed,
    respelt,
    uses,
    without,
)
from bayesresample.tables.numbers import are_numbers

FEW_LABELS = 12
_TYPOGRAPHY = FULL_WIDTH | {0x2019: "'", 0x2013: "-"}


def read_labels(cells: pd.Series, reading: Reading) -> pd.Series:
    cells = _without_missing(cells, reading)
    matters = cells.name in reading.named or len(cells.cat.categories) <= min(
        len(cells) / 2 + FEW_LABELS, 1000
    )
    return _without_slips(cells, reading) if matters and not reading.keep_case else cells


def _without_missing(cells: pd.Series, reading: Reading) -> pd.Series:
    """Words in ``na`` take the place of the usual marks, so that NA and null can be labels."""
    texts = distinct(cells)
    marks = texts.isin(MISSING)
    if (blanks := texts.isin(NO_VALUE)).any() and are_numbers(texts[~marks & ~blanks]).all():
        return without(cells, marks | blanks)
    if not marks.any():
        return cells
    where = first_with(cells, marks)[2]
    if reading.na and not are_numbers(pd.Series(reading.na)).all():
        reading.notes.append(f"In {cells.name!r}, {where} is a label, because na= does not list it.")
        return cells
    if "NA" in cells.cat.categories and not marks.all() and texts[~marks].str.fullmatch("[A-Z]{2}").all():
        raise InputError(
            f"{cells.name!r} has {where} among codes of two letters. If it marks a missing value, pass "
            'na="NA" (--na NA). If it is a label, pass na="" (--na "").'
        )
    reading.notes.append(f'In {cells.name!r}, {where} was read as missing. With na="" it is a label.')
    return without(cells, marks)


def _is_ordinary(label: str) -> bool:
    """Whether its capitals and spaces are those of plain words, unlike those of Aa, AaBb, mM and 1 11."""
    words = re.findall(r"[^\W\d_]+", label.replace("'", "").replace("\u2019", ""))
    letters = "".join(words).lower()
    plain = all(word in (word.lower(), word.upper(), word.title()) for word in words)
    return (
        plain
        and (len(letters) > 2 or letters in ("no", "y", "n", "m", "f"))
        and not re.search(r"\d \d", label)
    )


def _without_slips(cells: pd.Series, reading: Reading) -> pd.Series:
    """Spellings of a word that differ only by case, spaces or a full stop become the commonest of them.

    Only a column that was named is known to be used as labels. In any other they are pointed out.
    """
    texts = distinct(cells)
    keys = (texts if texts.str.isascii().all() else texts.str.translate(_TYPOGRAPHY)).str.lower()
    keys = keys.str.replace(" ", "").str.removesuffix(".")
    if not (shared := keys.duplicated(keep=False)).any():
        return cells
    commonest_first = texts[shared].iloc[np.lexsort([texts[shared], -uses(cells)[shared]])]
    usual = commonest_first.groupby(keys).transform("first")
    slips = dict(zip(commonest_first[commonest_first != usual], usual[commonest_first != usual], strict=True))
    if cells.name not in reading.named:
        told = listed([f"{slip!r} and {label!r}" for slip, label in slips.items()], 3)
        reading.warn(
            f"In {cells.name!r}, labels that differ only by case or spacing were kept apart: {told}. "
            f"To merge them, pass labels={cells.name!r} (--labels)."
        )
        return cells
    for slip, label in slips.items():
        by_spaces_only = slip.split() == label.split()
        if not by_spaces_only and not (_is_ordinary(slip) and _is_ordinary(label) and keys.nunique() > 1):
            raise InputError(
                f"{cells.name!r} has both {label!r} and {first_with(cells, texts == slip)[2]}. If they are "
                "one label, spell it one way. If they differ, as genotypes do, pass keep_case=True "
                "(--keep-case)."
            )
    told = listed([f"{slip!r} as {label!r}" for slip, label in slips.items()])
    reading.warn(f"In {cells.name!r}, labels that differ only by case or spacing were merged: {told}.")
    return respelt(cells, usual.reindex(texts.index).fillna(texts))


def in_order(cells: pd.Series) -> pd.Series:
    """Numbers by size, and then words by the alphabet, so that a capital cannot turn a comparison round."""
    texts = distinct(cells)
    sizes = texts.where(texts.str.fullmatch("-?[0-9]+(?:[.,][0-9]+)?")).str.replace(",", ".").astype(float)
    by_alphabet = (texts.str.lower() + "\x01" + texts).sort_values().index
    order = sizes[by_alphabet].sort_values(kind="stable").index
    codes = np.append(np.argsort(order), -1)[cells.array.codes]
    return pd.Series(pd.Categorical.from_codes(codes, texts[order].array), cells.index, name=cells.name)


def from_first_rows(labels: pd.Series, subjects: pd.Series) -> pd.Series | None:
    """Each subject's label on all of its rows, if it is given on every subject's first row and no other."""
    if not labels.hasnans or subjects.hasnans:
        return None
    subject, is_first = pd.factorize(subjects)[0], ~subjects.duplicated().to_numpy()
    if not np.array_equal(labels.notna(), is_first):
        return None
    return labels[is_first].iloc[subject].set_axis(labels.index)


def carry_down(table: pd.DataFrame, names: Collection[str], reading: Reading) -> pd.DataFrame:
    for name, subject in itertools.permutations([name for name in table if name in names], 2):
        if (filled := from_first_rows(table[name], table[subject])) is not None:
            table[name] = filled
            reading.warn(
                f"{name!r} is given on the first row of each {subject!r}, and was copied to the rest."
            )
    return table
