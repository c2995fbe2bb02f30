"""Who has which curves: subjects in cohorts and lanes, and curves in the batches that pool them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csgraph

from bayesresample.timeseries.components import Component, Owner
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.gibbs.groups import Batches
from bayesresample.timeseries.gibbs.lanes import WIDTH
from bayesresample.timeseries.gibbs.subjects import COHORT, Cast


def _members(data: SeriesData, rows_apart: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subject, and the groups in which each subject is seen.

    A group's independent rows are cast as one subject who has no curves or, if they must stay apart, as one
    for the first row of each time, another for the second, and so on.
    """
    if data.subject is not None:
        return data.subject, data.seen_in
    n_groups, turn = len(data.labels), pd.Series(data.cell).groupby(data.cell).cumcount().to_numpy()
    members, subject = np.unique(rows_apart * turn * n_groups + data.group, return_inverse=True)
    return subject, np.eye(n_groups, dtype=bool)[members % n_groups]


def make_cast(data: SeriesData, components: Sequence[Component], rows_apart: bool) -> tuple[Cast, np.ndarray]:
    """The cast, and each row's tile, time, slot, lane and group."""
    subject, seen_in = _members(data, rows_apart)
    sets, cohort_of, sizes = np.unique(seen_in, axis=0, return_inverse=True, return_counts=True)
    cohort_of_strand, group_of_strand = np.nonzero(sets)
    curves = list(_curves(components, cohort_of_strand, group_of_strand))
    curve_of = np.full((len(group_of_strand), len(components)), -1)
    for curve, (_, component, strands) in enumerate(curves):
        curve_of[strands, component] = curve
    cohort_of_curve, component_of_curve, _ = zip(*curves, strict=True)

    cohorts = np.zeros(len(sets), COHORT)
    cohorts["n_subjects"] = sizes
    cohort_of_tile = np.repeat(np.arange(len(sets)), -(-sizes // WIDTH))
    for name, owners in (("tile", cohort_of_tile), ("strand", cohort_of_strand), ("curve", cohort_of_curve)):
        cohorts[f"first_{name}"] = np.searchsorted(owners, np.arange(len(sets)))
        cohorts[f"stop_{name}"] = np.searchsorted(owners, np.arange(len(sets)), side="right")
    rank = np.argsort(np.argsort(cohort_of, kind="stable")) - (np.cumsum(sizes) - sizes)[cohort_of]
    tile, lane = np.divmod((WIDTH * cohorts["first_tile"][cohort_of] + rank)[subject], WIDTH)
    slot = (np.cumsum(seen_in, axis=1) - 1)[subject, data.group]
    last = np.full((len(cohort_of_tile), WIDTH), -1)
    np.maximum.at(last, (tile, lane), data.position)
    strand_of_group = np.unique(group_of_strand, return_index=True)[1]
    cast = Cast(
        cohorts, group_of_strand.copy(), strand_of_group, np.array(component_of_curve), curve_of, last
    )
    return cast, np.column_stack([tile, data.position, slot, lane, data.group])


def _curves(
    components: Sequence[Component], cohort_of_strand: np.ndarray, group_of_strand: np.ndarray
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Each curve's cohort, component and strands. The study's and the groups' come first, with no cohort."""
    of_group = [np.flatnonzero(group_of_strand == group) for group in range(group_of_strand.max() + 1)]
    shared = {Owner.STUDY: [np.concatenate(of_group)], Owner.GROUP: of_group, Owner.OTHER_GROUP: of_group[1:]}
    for c, component in enumerate(components):
        yield from ((-1, c, strands) for strands in shared.get(component.owner, []))
    for cohort in range(cohort_of_strand.max() + 1):
        together = np.flatnonzero(cohort_of_strand == cohort)
        own = {Owner.TRACK: list(together[:, None]), Owner.SUBJECT: [together]}
        for c, component in enumerate(components):
            yield from ((cohort, c, strands) for strands in own.get(component.owner, []))


def linked_groups(data: SeriesData) -> np.ndarray:
    """A number for each group, which is the same for groups that subjects link."""
    sets = np.unique(data.seen_in, axis=0).astype(int)
    return csgraph.connected_components(sets.T @ sets)[1]


def batches_of(cast: Cast, pool_of_group: np.ndarray) -> Iterator[Batches]:
    """A lane for each pool of groups. It moves the curves that are read in that pool alone."""
    pool_of_strand = pool_of_group[cast.group_of_strand]
    readers = (
        pool_of_strand[cast.curve_of[:, c] == curve] for curve, c in enumerate(cast.component_of_curve)
    )
    pool_of_curve = np.array([pools[0] if np.ptp(pools) == 0 else -1 for pools in readers])
    components = np.unique(cast.component_of_curve[pool_of_curve >= 0])
    slot_of_strand = np.array([np.sum(pool_of_strand[:k] == pool) for k, pool in enumerate(pool_of_strand)])
    n_pools = pool_of_group.max() + 1
    for first in range(0, n_pools, WIDTH):
        lane_of_curve, lane_of_strand = (
            np.where((pools >= first) & (pools < first + WIDTH), pools - first, -1)
            for pools in (pool_of_curve, pool_of_strand)
        )
        yield Batches(
            lane_of_curve=lane_of_curve,
            block_of_curve=np.searchsorted(components, cast.component_of_curve),
            lane_of_strand=lane_of_strand,
            slot_of_strand=slot_of_strand,
            components=np.resize(components, cast.curve_of.shape[1]),
            n_blocks=np.array(len(components)),
            n_slots=slot_of_strand.max() + 1,
            n_lanes=np.minimum(WIDTH, n_pools - first),
        )
