"""The priors, in the data's units."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

from bayesresample.core.checks import check_choice, listing
from bayesresample.errors import InputError
from bayesresample.timeseries.data import SeriesData

Priors = str | Mapping[str, Any]

SCALES = ("sigma_obs", "sigma_trend", "sigma_difference")
SUBJECT_SCALES = tuple(f"sigma_subject_{part}" for part in ("level", "slope", "walk", "bend"))
STARTS = ("level", "slope", "difference")
# Prior SDs, in SDs of the data. A million is flat to every digit that is reported.
_SCALE_WIDTH, _START_WIDTH, _FLAT_WIDTH = 2, 10, 1e6
_FLAT_NEEDS_TIMES = 4


def scale_names(data: SeriesData) -> tuple[str, ...]:
    return SCALES + (() if data.subject is None else (*SUBJECT_SCALES, "sigma_drift"))


def resolve_priors(priors: Priors, data: SeriesData) -> dict[str, float]:
    """The SD of every prior, and ``level_mean``."""
    centre, spread = data.standardisation()
    widths = dict.fromkeys(scale_names(data), _SCALE_WIDTH * spread) | dict.fromkeys(
        STARTS, _START_WIDTH * spread
    )
    resolved = widths | {"level_mean": centre}
    if not isinstance(priors, Mapping):
        if priors not in ("default", "flat"):
            raise InputError(f'priors={priors!r} must be "default", "flat" or a dict of {listing(resolved)}.')
        if priors == "flat":
            _check_flat_is_proper(data)
            resolved |= dict.fromkeys(widths, _FLAT_WIDTH * spread)
        return resolved
    for name, given in priors.items():
        check_choice("A key of priors", name, resolved)
        if not (isinstance(given, numbers.Real) and math.isfinite(given)):
            raise InputError(f"priors[{name!r}] is {given!r}. Give one finite number, in the data's units.")
        if name in widths and not 1e-12 * spread <= float(given) <= 1e12 * spread:
            raise InputError(
                f"priors[{name!r}] is {given!r}. Give a positive SD. The data's own is {spread:.3g}."
            )
        resolved[name] = float(given)
    return resolved


def _check_flat_is_proper(data: SeriesData) -> None:
    if data.subject is not None and data.n_subjects.sum() < 6:
        raise InputError("Flat priors need at least 6 subjects to give a posterior. Use the default priors.")
    for label, n_times in zip(data.labels, (data.cell_sums() > 0).sum(axis=1), strict=True):
        if n_times < _FLAT_NEEDS_TIMES:
            raise InputError(
                f"Flat priors need each group at {_FLAT_NEEDS_TIMES} or more times to give a posterior, "
                f"and {label!r} is at {n_times}. Use the default priors."
            )
