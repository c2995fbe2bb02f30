"""Signs that resampling cannot be trusted on these data."""

import numpy as np

from bayesresample.core.design import Design
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.schemes.plan import Plan

_FEW_UNITS = 5


def check_defined(estimator: Estimator) -> None:
    if np.isnan(estimator.estimate).any():
        raise InputError(
            f"The {estimator.labels[np.isnan(estimator.estimate).argmax()]} is undefined (NaN) on the data "
            "themselves. Check for a column that does not vary, or a division by zero."
        )


def check_estimate(estimator: Estimator) -> None:
    check_defined(estimator)
    if np.isinf(estimator.estimate).any():
        label = estimator.labels[np.isinf(estimator.estimate).argmax()]
        raise InputError(f"The {label} is infinite on the data themselves. Check for a division by zero.")


def design_doubts(design: Design) -> list[str]:
    """Too few units, in all or within strata."""
    doubts, unit = [], design.unit_name
    sizes = design.stratum_sizes
    if (lone := np.count_nonzero(sizes == 1)) == len(sizes):
        raise InputError(
            f"Every stratum has one {unit}, so nothing can vary. Merge strata, or leave out strata=."
        )
    if (fewest := min(pool.size for pool in design.layouts)) < _FEW_UNITS:
        doubts.append(
            f"With only {fewest} {unit}s in a sample, resampling is unreliable, and its intervals too narrow."
        )
    if lone:
        doubts.append(
            f"Strata with one {unit} ({lone:,} of {len(sizes):,}) add no uncertainty. Merge them with others."
        )
    return [warn(doubt, DegenerateWarning) for doubt in doubts]


def narrowing_doubts(plan: Plan) -> list[str]:
    """A textbook scheme on small strata."""
    sizes = plan.design.stratum_sizes
    kept = np.sqrt((sizes - 1).sum() / max(sizes[sizes > 1].sum(), 1))
    if plan.design.stratum is None or plan.rescaled or kept > 0.92:
        return []
    return [
        f"In strata this small, this scheme's SE is about {kept:.2f} of the true one, and so is the width of "
        "its named percentile intervals. The default scheme corrects that."
    ]


def check_units(values: np.ndarray) -> None:
    """A user's function may give values whose squares overflow or vanish."""
    largest = np.max(np.abs(values), axis=0, where=np.isfinite(values), initial=0)
    typical = np.abs(values[len(values) // 2])
    if ((largest > 0) & (largest < 1e-140) | (typical > 1e140) & np.isfinite(typical)).any():
        raise InputError("The statistic's values lie outside 1e-140 to 1e140. Change their units.")


def failure_doubts(values: np.ndarray, what: str) -> list[str]:
    """Replicates, shaped (replicate, component), that are undefined or infinite."""
    check_units(values[:: 1 + len(values) // 256])
    failed = np.isnan(values).any(axis=1)
    total = len(values)
    doubts = []
    if total - failed.sum() < 2:
        raise InputError(
            f"The statistic is undefined or raises an error on the {what}. Check that it copes with ties."
        )
    if count := int(failed.sum()):
        doubts.append(
            f"The statistic failed on {count:,} of {total:,} {what} ({100 * count / total:.3g}%), which are "
            "left out. If a rare category goes missing so that a model loses rank, stratify with strata=."
        )
    return [warn(doubt, DegenerateWarning) for doubt in doubts]


def no_variation(label: str) -> str:
    return (
        f"The data do not vary enough to move the {label}: every replicate equals the estimate. "
        "An interval of no width does not mean certainty."
    )
