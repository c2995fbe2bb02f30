"""Pools the units of a large sample at random into buckets, which are then resampled in their place.

A smooth statistic depends on the data only through sums, and the sums of K random buckets vary as those of
the units do. Their variance is off by a share of about sqrt(2 / K), whatever the tails.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from bayesresample.core.design import Design, Pool
from bayesresample.core.parallel import spans
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.estimator import Estimator
from bayesresample.resampling.statistics.smooth import Smooth

_CHUNK = 2**17


@dataclass(frozen=True, eq=False)
class Buckets:
    """Of one pool's units. All that share a stratum are equally large, or their sizes would add variance."""

    of_unit: np.ndarray
    stratum: np.ndarray  # of each bucket: 2h within the pool's stratum h, and 2h + 1 for what is left over

    @classmethod
    def of(cls, pool: Pool, size: int, rng: np.random.Generator, singly: bool = True) -> "Buckets":
        """The units that are left over are buckets of their own or, unless ``singly``, one together."""
        whole, spare = np.divmod(np.diff(pool.strata), size)
        counts = np.column_stack([whole, spare if singly else spare > 0]).ravel()
        sizes = np.column_stack([np.full(len(whole), size), np.ones_like(spare) if singly else spare]).ravel()
        labels = np.arange(counts.sum(), dtype=np.min_scalar_type(counts.sum())).repeat(sizes.repeat(counts))
        for first, end in pairwise(pool.strata):
            rng.shuffle(labels[first:end])
        return cls(labels, np.arange(len(counts)).repeat(counts))

    def totals(self, pool: Pool, features: Callable[[slice], np.ndarray]) -> np.ndarray:
        """Shaped (feature, bucket), from the features (1, feature, row) of a few rows at a time."""
        totals: Any = 0.0
        for rows in spans(pool.n_rows, _CHUNK):
            bucket = self.of_unit[rows if pool.offsets is None else pool.unit_of_row[rows]].astype(np.intp)
            totals += np.array([np.bincount(bucket, own, len(self.stratum)) for own in features(rows)[0]])
        return totals


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class _OfTotals(Smooth):
    """A smooth statistic whose columns hold only positions in tables of the buckets' totals."""

    tables: dict[tuple[int, ...], tuple[np.ndarray, list[float]]]
    expansions: np.ndarray

    of_rows = False

    def prepare(self, pool: Pool, columns: tuple[int, ...]) -> tuple[np.ndarray, list[float], float]:
        totals, centres = self.tables[columns]
        rows = pool.columns[0].astype(np.intp)
        return (
            pool.unit_totals(np.ascontiguousarray(totals[None, :, rows])),
            centres,
            self.expansions[rows[0]],
        )


def of_each_group(design: Design, buckets: list[Buckets]) -> list[Buckets]:
    """Groups that are resampled together share their buckets."""
    return [own for own, block in zip(buckets, design.blocks, strict=True) for _ in block]


def bucket_design(design: Design, buckets: list[Buckets]) -> tuple[Design, np.ndarray]:
    """A row for each group's share of each bucket, and where each is among the groups' buckets in turn."""
    of_group = of_each_group(design, buckets)
    firsts = np.cumsum([0, *(len(own.stratum) for own in of_group)])
    group = np.arange(design.n_groups).repeat(np.diff(firsts))
    stratum = np.concatenate([own.stratum for own in of_group])
    unit = np.arange(len(group)) - (firsts[group] if design.crossed else 0)
    order = np.lexsort((unit, stratum))
    small = Design(
        (order.astype(float),) * len(design.columns),
        design.names,
        None if design.group is None else group[order],
        design.labels,
        unit=np.cumsum(np.diff(unit[order], prepend=unit[order[0]]) != 0),
        stratum=stratum[order],
        paired=design.paired,
        clustered=True,
    )
    return small, group


def make_buckets(design: Design, sizes: list[int], seed: int, singly: bool = True) -> list[Buckets]:
    rng = child_generator(seed, Purpose.BUCKETS)
    return [Buckets.of(pool, size, rng, singly) for pool, size in zip(design.layouts, sizes, strict=True)]


def bucketed(estimator: Estimator, buckets: list[Buckets]) -> Estimator:
    """The same smooth statistic, with buckets for units."""
    design, statistic = estimator.design, estimator.statistic
    assert isinstance(statistic, Smooth)
    of_group = of_each_group(design, buckets)
    tables = {}
    for columns in estimator.column_sets:
        centres = statistic.centres(design.pools[0], columns)
        totals = [
            own.totals(pool, partial(statistic.features, pool, columns, centres))
            for own, pool in zip(of_group, design.pools, strict=True)
        ]
        tables[columns] = np.hstack(totals), centres
    small, group = bucket_design(design, buckets)
    expansions = np.array([pool.expansion or 1.0 for pool in design.pools])[group]
    traits = {own.name: getattr(statistic, own.name) for own in fields(Smooth)}
    return Estimator(small, _OfTotals(**traits, tables=tables, expansions=expansions), estimator.contrast)
