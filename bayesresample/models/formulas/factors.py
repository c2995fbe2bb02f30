"""The functions of a formula that make categories.

Each returns a categorical Series, with any contrasts in its ``attrs``. One that has a ``_state`` keeps in it
what it learns from the model's rows, for use on new rows.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from formulaic import transforms

from bayesresample.core.checks import check_count, listing
from bayesresample.errors import InputError
from bayesresample.models.formulas.values import as_text, categories, codes_among, floats

CONTRASTS = transforms.ContrastsRegistry


def _labelled(codes: np.ndarray, labels: Any, ordered: bool = False) -> pd.Series:
    """Equal labels make one category. Ordered categories get polynomial contrasts, as in R."""
    merged, distinct = pd.factorize(pd.Index(list(labels), tupleize_cols=False))
    column = pd.Series(pd.Categorical.from_codes(np.append(merged, -1)[codes], distinct, ordered))
    if ordered:
        column.attrs["contrasts"] = CONTRASTS.poly()
    return column


def _among(x: Any, levels: Any) -> np.ndarray:
    codes = codes_among(x, levels)
    if (codes < 0).any():
        lacking = pd.Series(x)[codes < 0].unique().tolist()
        raise InputError(f"its levels lack {listing(lacking)}. Add them, or leave those rows out.")
    return codes


def categorical(data: Any, contrasts: Any = None, *, levels: Any = None) -> pd.Series:
    """``C``, of patsy and formulaic."""
    column = categories(data) if levels is None else _labelled(_among(data, levels), levels)
    if contrasts is not None:
        column.attrs["contrasts"] = contrasts() if isinstance(contrasts, type) else contrasts
    return column


def factor(
    x: Any, levels: Any = None, labels: Any = None, *, ordered: bool = False, _state: dict[str, Any]
) -> pd.Series:
    if levels is None:
        levels = categories(x).cat.remove_unused_categories().cat.categories
        if labels is not None:
            levels = _state.setdefault("levels", levels)
    if labels is not None and len(labels) != len(levels):
        raise InputError(f"there are {len(labels)} labels for the levels {listing(levels)}. Give one each.")
    return _labelled(_among(x, levels), levels if labels is None else labels, ordered)


def ordered(x: Any, levels: Any = None, labels: Any = None, *, _state: dict[str, Any]) -> pd.Series:
    return factor(x, levels, labels, ordered=True, _state=_state)


def relevel(x: Any, ref: Any, *, _state: dict[str, Any]) -> pd.Series:
    column = categories(x)
    levels = list(column.cat.categories)
    if not isinstance(ref, str | bool):
        ref = _state["first"] = _state["first"] if _state else _numbered_level(ref, levels)
    # New rows may lack the reference. That the model's own rows have it is checked with the contrasts.
    first = levels[code] if (code := codes_among([ref], levels)[0]) >= 0 else ref
    others = [level for level in levels if level != first]
    return categorical(column, CONTRASTS.treatment(first), levels=[first, *others])


def _numbered_level(number: Any, levels: list[Any]) -> Any:
    """To R a number is a position among the levels, though people often mean a label."""
    if number not in range(1, len(levels) + 1):
        return number
    if codes_among([number], levels)[0] not in (-1, number - 1):
        raise InputError(f'ref={number} could be a position or a label. For the label write ref="{number}".')
    return levels[int(number) - 1]


def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
    *,
    _state: dict[str, Any],
) -> pd.Series:
    """Given a number of intervals, the outer two also take any new rows beyond the model's own."""
    values, is_count = floats(x), np.size(breaks) == 1
    if is_count and "edges" not in _state:
        margin = np.ptp(values) / 1000
        _state["edges"] = np.linspace(values.min(), values.max(), check_count("breaks", breaks, 2, 10**5) + 1)
        _state["edges"][[0, -1]] += [-margin, margin]
    edges = _state["edges"] if is_count else np.sort(floats(breaks))
    if not (np.diff(edges) > 0).all():
        raise InputError(f"its breaks, {listing(edges.tolist())}, are not all different. Use fewer.")
    closed_end = edges[0 if right else -1] if include_lowest else np.nan
    inside = (
        (edges[0] < values) & (values <= edges[-1]) if right else (edges[0] <= values) & (values < edges[-1])
    )
    if (outside := np.isnan(values) if is_count else ~inside & (values != closed_end)).any():
        raise InputError(
            f"{values[outside][0]:g} is in none of its intervals. Make -Inf and Inf the outer breaks or, "
            "for a value on an outer break, add include.lowest=TRUE."
        )
    codes = np.searchsorted(edges[1:-1], values, "left" if right else "right")
    if labels is False:
        return pd.Series(codes + 1.0)
    names = _intervals(edges, right, include_lowest, dig_lab) if labels is None else labels
    if len(names) != len(edges) - 1:
        raise InputError(f"there are {len(names)} labels for {len(edges) - 1} intervals. Give one each.")
    return _labelled(codes, names, ordered_result)


def _intervals(edges: np.ndarray, right: bool, include_lowest: bool, least_digits: int) -> list[str]:
    for digits in range(least_digits, 18):
        ends = [f"{edge:.{digits}g}".replace("inf", "Inf") for edge in edges]
        if len(set(ends)) == len(ends):
            break
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if include_lowest:
        outer = 0 if right else -1
        names[outer] = f"[{names[outer][1:-1]}]"
    return names


def interaction(*parts: Any, sep: str = ".", drop: bool = True) -> pd.Series:
    """The first part varies fastest. Combinations that do not occur are always dropped."""
    columns = [categories(part).cat for part in parts]
    shape = [len(column.categories) for column in columns]
    cells = np.ravel_multi_index([column.codes for column in columns], shape, order="F")
    codes, seen = pd.factorize(cells, sort=True)
    own_codes = np.unravel_index(seen, shape, order="F")
    labels = [map(as_text, column.categories[own]) for column, own in zip(columns, own_codes, strict=True)]
    return _labelled(codes, map(sep.join, zip(*labels, strict=True)))


def as_character(x: Any) -> pd.Series:
    column = categories(x).cat
    texts = np.array([*map(as_text, column.categories), None], dtype=object)
    return pd.Series(texts[column.codes], dtype="str")


def paste(*parts: Any, sep: str = " ") -> pd.Series:
    first, *others = (as_character(part) if np.ndim(part) else as_text(part) for part in parts)
    for other in others:
        first = first + sep + other
    return first


def hashed(data: Any, levels: int) -> pd.Series:
    return categories(np.asarray(transforms.hashed(data, levels)))
