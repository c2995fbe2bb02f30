"""The priors that a user can set, in the data's units or, for events, on the scale of the link."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from bayesresample.core.checks import check_choice, listing
from bayesresample.errors import InputError
from bayesresample.timeseries import rough_events
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.spread import usual_sd

Priors = str | Mapping[str, Any]

SCALES = ("sigma_obs", "sigma_trend", "sigma_difference")
STARTS = ("level", "slope", "difference")
PARTS = ("level", "slope", "walk", "bend")
# In SDs of the data. A million is flat to every digit that is reported.
_SCALE_WIDTH, _START_WIDTH, _FLAT_WIDTH = 2, 10, 1e6
_FLAT_NEEDS_TIMES = 4
_TRIALS_WALK_WIDTH = 0.5
_LINKED_WIDTHS = {"sigma_trend": 1.0, "level": 3.0, "slope": 1.5, "coefficient": 2.5}
# In SDs of the rows at a time.
_JUMP_WIDTH, _DIFFERENCE_WIDTH = 0.5, 0.42


def subject_scales(owner: str) -> tuple[str, ...]:
    """The names of the scales of a ``"subject"``'s own curve, or of the curve that is ``"shared"``."""
    return tuple(f"sigma_{owner}_{part}" for part in PARTS)


def _of_subjects(data: SeriesData, width: float) -> dict[str, float]:
    owners = ["subject"] * (data.subject is not None) + ["shared"] * bool(data.n_paired)
    return {name: width for owner in owners for name in subject_scales(owner)}


def _of_groups(usual: float) -> dict[str, float]:
    return {
        "sigma_obs": usual,
        "sigma_difference": _JUMP_WIDTH * usual,
        "difference": _DIFFERENCE_WIDTH * usual,
    }


def _for_events(data: SeriesData) -> dict[str, float]:
    """On the scale of the link. They are narrow enough to hold a curve where no event does."""
    usual = rough_events.linked_sd(data)
    widths = {name: width * max(1, usual / 2) for name, width in _LINKED_WIDTHS.items()}
    if not data.covariates:
        del widths["coefficient"]
    first = float(rough_events.levels(data)[0])
    of_subjects = _of_subjects(data, usual)
    if data.has_single_trials:
        # A rough walk is the trial's own chance by another name. With room for one, all log odds could grow
        # together, which changes no answer and slows the chains tenfold.
        of_subjects |= {name: _TRIALS_WALK_WIDTH for name in of_subjects if name.endswith("walk")}
    return _of_groups(usual) | widths | of_subjects | {"level_mean": first}


def _defaults(data: SeriesData, model: str) -> dict[str, float]:
    if data.family.has_events:
        return _for_events(data)
    centre, spread = data.standardisation()
    widths = dict.fromkeys(SCALES, _SCALE_WIDTH * spread) | dict.fromkeys(STARTS, _START_WIDTH * spread)
    if model == "general":
        # A trend can dwarf all else, so the rest is measured against the scatter at a time.
        sds = spread * usual_sd(data, (data.value - centre) / spread)
        usual = float(sds[len(sds) // 2])
        widths |= _of_groups(usual) | _of_subjects(data, usual)
        widths |= {"coefficient": _START_WIDTH * spread} if data.covariates else {}
    return widths | {"level_mean": centre}


def resolve_priors(priors: Priors, data: SeriesData, model: str) -> dict[str, float]:
    """The SD of every prior, and ``level_mean``. ``sigma_drift`` is among them only if it was given."""
    resolved, spread = _defaults(data, model), 1 if data.family.has_events else data.standardisation()[1]
    known = [*resolved, *["sigma_drift"] * (model == "general")]
    if not isinstance(priors, Mapping):
        if priors not in ("default", "flat"):
            raise InputError(
                f'priors={priors!r} must be "default", "flat" or a dict of {listing(known, 20)}.'
            )
        if priors == "flat":
            _check_flat_is_proper(data)
            resolved |= dict.fromkeys(resolved.keys() - {"level_mean"}, _FLAT_WIDTH * spread)
        return resolved
    for name, given in priors.items():
        check_choice("A key of priors", name, known)
        if not (isinstance(given, numbers.Real) and math.isfinite(given)):
            raise InputError(f"priors[{name!r}] is {given!r}. Give one finite number, in the data's units.")
        if name != "level_mean" and not 1e-12 * spread <= float(given) <= 1e12 * spread:
            raise InputError(
                f"priors[{name!r}] is {given!r}. Give a positive SD. The data's own is {spread:.3g}."
            )
        resolved[name] = float(given)
    return resolved


def _check_flat_is_proper(data: SeriesData) -> None:
    if data.family.has_events:
        raise InputError("Flat priors give no posterior at a time without events. Use the default priors.")
    if data.subject is not None and len(data.seen_in) < len(data.labels) + 4:
        raise InputError(
            f"Flat priors need at least {len(data.labels) + 4} subjects to give a posterior. Use the default "
            "priors."
        )
    for label, n_times in zip(data.labels, np.count_nonzero(data.cell_sums(), axis=1), strict=True):
        if n_times < _FLAT_NEEDS_TIMES:
            raise InputError(
                f"Flat priors need each group at {_FLAT_NEEDS_TIMES} or more times to give a posterior, "
                f"and {label!r} is at {n_times}. Use the default priors."
            )
