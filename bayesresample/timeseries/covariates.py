"""The columns of ``adjust=``."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesresample.core.checks import listing
from bayesresample.errors import InputError
from bayesresample.models.formulas import Terms, encode, parse_terms
from bayesresample.timeseries.by_code import less_means, means_by
from bayesresample.timeseries.data import SeriesData

MOST_TERMS = 100
_MOST_ENTRIES = 50_000_000
# A column that keeps less than this share of its size beside some others is made of them.
_TOLERANCE = 1e-7
_FITTING_ROUNDS = 50
_HAS_ALREADY = {
    "value": "That is the outcome. For its values at the start, pass baseline=.",
    "group": "Each group has its own curve already.",
    "subject": "Each subject has its own curve already.",
}


def read_terms(text: str, table: pd.DataFrame, names: Mapping[str, Hashable]) -> Terms:
    terms = parse_terms(text, table)
    if terms.groups or terms.offsets or not terms.terms:
        raise InputError(
            f'adjust={text!r} must name covariates, as in "age + site", with no offset and no (1 | group).'
        )
    for role, reason in _HAS_ALREADY.items():
        if names.get(role) in terms.columns:
            raise InputError(f"adjust= cannot use {names[role]!r}. {reason}")
    return terms


def _less_average_subject(x: np.ndarray, data: SeriesData) -> np.ndarray:
    """Fit each column as a subject's part plus a time's, and keep all but the time's.

    So the curves are those of the study's average subject, whoever drops out, and its age may rise with time.
    """
    centred = x
    for _ in range(_FITTING_ROUNDS):
        within = less_means(centred, data.unit)
        if np.abs(of_time := within - less_means(within, data.position)).max() < _TOLERANCE:
            break
        centred = centred - of_time
    return centred - means_by(data.unit, centred).mean(axis=0)


def _check_separate(x: np.ndarray, terms: list[str], data: SeriesData) -> None:
    """Each term must vary among rows of one group and time, in a way of its own."""
    has_room = len(x) - np.count_nonzero(data.cell_sums()) > 2 * len(terms)
    left = less_means(x, data.cell if has_room else data.group)
    if len(terms) >= len(left) - len(data.labels):
        raise InputError(f"adjust= makes {len(terms)} columns for only {len(left)} rows. Use fewer.")
    if (is_made := np.abs(np.diag(np.linalg.qr(left, mode="r"))) < _TOLERANCE * np.sqrt(len(x))).any():
        raise InputError(
            f"The term {terms[is_made.argmax()]} of adjust= is fixed by the group, the time and the terms "
            "before it, so its effect cannot be told from theirs. Leave it out."
        )


def _split_at_baseline(data: SeriesData) -> SeriesData:
    """Give each term a second coefficient up to the baseline, as an analysis of covariance does in effect.

    With one for all times, a covariate would explain nothing of the change from the baseline.
    """
    is_early, columns, split = data.position < data.n_equal, dict(data.covariates), []
    for k, (name, column) in enumerate(data.covariates.items() if is_early.any() else ()):
        varies = np.abs(less_means(column, data.position)) > _TOLERANCE * np.abs(column).max()
        if varies[is_early].any() and varies[~is_early].any():
            columns |= {name: column * ~is_early, f"{name} at baseline": column * is_early}
            split.append(k)
    return replace(data, covariates=columns, split_terms=tuple(split))


def with_covariates(
    terms: Terms, table: pd.DataFrame, data: SeriesData, time: Hashable
) -> tuple[SeriesData, list[str]]:
    """The data with the centred columns, and a note on any that were left out."""
    made = encode(replace(terms, intercept=True), table)
    names, x = list(made.terms[1:]), made.x[:, 1:]
    if len(names) > MOST_TERMS or x.size > _MOST_ENTRIES:
        raise InputError(
            f"adjust= makes {len(names):,} columns of {len(x):,} rows. The limits are {MOST_TERMS} columns "
            f"and {_MOST_ENTRIES:,} entries."
        )
    x = x - x.mean(axis=0)
    units = np.where(np.ptp(x, axis=0) > 0, np.abs(x).max(axis=0), 1)
    x = x / units
    within_times = less_means(x, data.position)
    is_kept = np.abs(within_times).max(axis=0) > _TOLERANCE
    kept = [name for name, keep in zip(names, is_kept, strict=True) if keep]
    if kept:
        _check_separate(x[:, is_kept], kept, data)
    if data.subject is not None:
        x = _less_average_subject(x, data)
    else:
        x = np.where([time in made.encoding.sources[name] for name in names], within_times, x)
    dropped = [name for name in names if name not in kept]
    note = (
        f"Left out of adjust=, as all rows of a time share them and the trend has that: {listing(dropped)}."
    )
    columns = dict(zip(kept, (x * units)[:, is_kept].T, strict=True))
    return _split_at_baseline(replace(data, covariates=columns)), [note] * bool(dropped)
