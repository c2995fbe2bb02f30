"""From what a user passes to a `Design`."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal, TypedDict, Unpack

import numpy as np

from bayesresample.core.checks import check_choice, check_keywords
from bayesresample.core.design import Design
from bayesresample.errors import InputError

MOST_ROWS = 200_000_000


class DesignOptions(TypedDict, total=False):
    """The keywords that declare a design. Each is a column name, or an array with an entry per row.

    value
        One or more columns of a DataFrame. Without it a callable gets the resampled DataFrame.
    group, reference
        The samples to compare, and which of them is subtracted.
    pair, paired
        The ID that matches rows across groups; or, for a tuple of samples, ``paired=True``.
    cluster, strata
        Rows that are resampled together, and sets of units that are resampled apart.
    missing
        ``"raise"``, or ``"drop"`` to leave incomplete rows out and report them.
    """

    value: Hashable | Sequence[Hashable]
    group: Any
    reference: Any
    pair: Any
    paired: bool
    cluster: Any
    strata: Any
    missing: Literal["raise", "drop"]


def declare(data: Any, **options: Unpack[DesignOptions]) -> Design:
    check_keywords(options, DesignOptions.__annotations__)
    if isinstance(data, Design):
        return data
    check_choice("missing", options.get("missing", "raise"), ("raise", "drop"))
    if isinstance(data, tuple) and all(np.isscalar(entry) for entry in data):
        data = list(data)
    for sample in data if isinstance(data, tuple) else [data]:
        if (size := max(getattr(sample, "shape", ()), default=0)) > MOST_ROWS:
            raise InputError(f"The data have {size:,} rows, and the limit is {MOST_ROWS:,}. Pass a sample.")
    declared = {name: given for name, given in options.items() if given is not None and given is not False}
    design = (
        None if declared.keys() - {"missing", "paired"} else _of_plain_numbers(data, "paired" in declared)
    )
    if design is None:
        from bayesresample.core.labelled import design_from_labelled

        design = design_from_labelled(data, declared)
    return check_sizes(design)


def sample_labels(count: int) -> tuple[str, ...]:
    return ("first", "second") if count == 2 else tuple(f"sample {k + 1}" for k in range(count))


def _of_plain_numbers(data: Any, paired: bool) -> Design | None:
    """The design of finite numbers in arrays or lists. These need no pandas, which is slow to load."""
    samples = data if isinstance(data, tuple) else (data,)
    if not all(type(s) is np.ndarray or (type(s) is list and s and np.isscalar(s[0])) for s in samples):
        return None
    arrays = [np.asarray(sample) for sample in samples]
    if not all(a.ndim == 1 and a.size and a.dtype.kind in "fiu" and np.isfinite(a).all() for a in arrays):
        return None
    sizes = [len(array) for array in arrays]
    labels = sample_labels(len(arrays))
    if paired and (len(arrays) == 1 or len(set(sizes)) > 1):
        return None
    if len(arrays) == 1:
        return Design((arrays[0].astype(float),), ("",))
    if paired:
        unit, group = np.divmod(np.arange(sum(sizes)), len(arrays))
        return Design(
            (np.stack(arrays, axis=1, dtype=float).ravel(),), ("",), group, labels, unit, paired=True
        )
    return Design(
        (np.concatenate(arrays, dtype=float),), ("",), np.repeat(np.arange(len(arrays)), sizes), labels
    )


def check_sizes(design: Design) -> Design:
    for label, pool in zip(design.labels, design.pools, strict=True):
        if (pool.n_units if pool.offsets is None else np.count_nonzero(np.diff(pool.offsets))) < 2:
            where = f"Group {label!r} has" if design.n_groups > 1 else "The data have"
            raise InputError(
                f"{where} only one {design.unit_name}, which cannot show variation. Give at least 2."
            )
    return design
