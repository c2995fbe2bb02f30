"""From a model to the arrays that the kernels read and write."""

import numpy as np

from bayesresample.timeseries.components import Owner, Profile
from bayesresample.timeseries.gibbs import casting, entries, lanes
from bayesresample.timeseries.gibbs.coordinates import Coordinates
from bayesresample.timeseries.gibbs.filter import STEP, System, make_room
from bayesresample.timeseries.gibbs.groups import Batches, Pool
from bayesresample.timeseries.gibbs.parameters import Scales
from bayesresample.timeseries.gibbs.subjects import Cells, Curves, Regression, Rows
from bayesresample.timeseries.gibbs.sweep import JUMPS, TIER, TREND, State, Study
from bayesresample.timeseries.model import SeriesModel


class Layout:
    """``study`` has the arrays that a model's chains share, and ``places`` says where each row is in them."""

    def __init__(self, model: SeriesModel) -> None:
        self.model, self.coordinates = model, Coordinates(model)
        self._cast, self.places = casting.make_cast(model.data, model.components)
        self.study = Study(self.coordinates.rules(), self._cast, self._cells(), *self._tiers())

    def _cells(self) -> Cells:
        model = self.model
        columns = np.ascontiguousarray(np.column_stack([model.x, model.values - model.level_mean]))
        tiled = len(self._cast.last), len(model.clock), model.most_tracks
        cells = Cells(
            inexactness=lanes.zeros(*tiled),
            means=lanes.zeros(columns.shape[1], *tiled),
            scatter=np.zeros((*model.data.shape, columns.shape[1], columns.shape[1])),
            repeats=np.zeros(model.data.shape),
        )
        entries.collect(Rows(self.places, columns, precision=np.ones(len(columns))), cells)
        return cells

    def _tiers(self) -> tuple[Batches, np.ndarray]:
        model, coordinates = self.model, self.coordinates
        n_groups, n_moves = len(model.data.labels), len(coordinates.moves)
        n_shared = sum(component.owner < Owner.TRACK for component in model.components)
        n_own_moves = n_moves - (coordinates.size - coordinates.first_of_groups)
        linked = casting.linked_groups(model.data)
        # Each tier's pools of groups, its components and its moves.
        plans = [
            (np.arange(n_groups), (JUMPS, n_shared), (n_own_moves, n_moves - 1)),
            *[(linked, (0, 0), (0, 0))] * bool(0 < linked.max() < n_groups - 1),
            (np.zeros(n_groups, dtype=int), (TREND, JUMPS), (n_moves - 1, n_moves)),
        ]
        tiers, batches = [(0, 0, n_shared, len(model.components), 0, n_own_moves)], list[Batches]()
        for pools, components, moves in plans:
            own = list(casting.batches_of(self._cast, pools))
            tiers.append((len(batches), len(batches) + len(own), *components, *moves))
            batches += own
        stacked = (np.array(part, dtype=np.int64) for part in zip(*batches, strict=True))
        return Batches(*stacked), np.array(tiers, TIER)

    def _scales(self) -> Scales:
        model, coordinates = self.model, self.coordinates
        values, profiles = coordinates.values_of({}), np.ones((len(Profile), *model.data.shape))
        profiles[Profile.DRIFT] = model.drift_size
        profiles[[Profile.AFTER_BASELINE, Profile.DRIFT], :, : model.data.n_equal] = 0
        return Scales(
            position=np.zeros(coordinates.size),
            values=values,
            **{name: coordinates.part(values, name) for name in coordinates.derived},
            steps=np.zeros((len(model.clock), len(model.components)), STEP),
            profiles=profiles,
            noise=np.zeros(model.data.shape),
        )

    def _curves(self) -> Curves:
        cast, shape = self._cast, self.model.data.shape
        weight = np.ones((len(cast.component_of_curve), shape[1]))
        for cohort in cast.cohorts:
            last = cast.last[cohort["first_tile"] : cohort["stop_tile"]]
            remaining = np.bincount(last[last >= 0], minlength=shape[1])[::-1].cumsum()[::-1]
            weight[cohort["first_curve"] : cohort["stop_curve"]] = remaining
        return Curves(
            shocks=np.zeros((*weight.shape, 2)),
            weight=weight,
            means=np.zeros(shape),
            coefficients=np.append(np.zeros(len(self.model.data.covariates)), -1),
            own=lanes.zeros(*self.study.cells.inexactness.shape[:-1]),
            scatter=np.zeros(shape),
            residual=np.zeros((len(cast.group_of_strand), shape[1])),
            precision=np.zeros((len(cast.group_of_strand), shape[1])),
        )

    def new_state(self) -> State:
        """One chain's arrays, with every coordinate and curve at zero."""
        scales, cohorts, coordinates = self._scales(), self._cast.cohorts, self.coordinates
        n_columns, _, n_times, n_slots, _ = self.study.cells.means.shape
        n_blocks = max(1, (cohorts["stop_curve"] - cohorts["first_curve"]).max())
        n_pooled_slots, n_pooled_blocks = self.study.batches.n_slots.max(), self.study.batches.n_blocks.max()
        angles = np.full(len(coordinates.moves), 0.3)
        return State(
            scales=scales,
            proposal=coordinates.proposal(np.zeros(coordinates.size), np.eye(coordinates.size), angles),
            curves=self._curves(),
            subject_system=_blank_system(scales.steps, n_slots, n_blocks),
            subject_room=make_room(n_times, n_slots, n_blocks),
            regression=Regression(
                whitened=lanes.zeros(n_columns, n_times, n_slots),
                products=np.zeros((n_columns, n_columns)),
                prior_sd=self.model.width("coefficient") if n_columns > 1 else 0.0,
            ),
            pool=Pool(
                system=_blank_system(scales.steps, n_pooled_slots, n_pooled_blocks),
                shocks=lanes.zeros(n_times, n_pooled_blocks, 2),
                readings=lanes.zeros(n_times, n_pooled_slots),
                change=lanes.zeros(1),
            ),
            pool_room=make_room(n_times, n_pooled_slots, n_pooled_blocks),
            parts=np.zeros((2, *self.model.data.shape)),
        )


def _blank_system(steps: np.ndarray, n_slots: int, n_blocks: int) -> System:
    n_times = len(steps)
    size = lanes.zeros(n_times, n_blocks)
    size[:] = 1
    loading, noise = lanes.zeros(n_times, n_slots, n_blocks), lanes.zeros(n_times, n_slots)
    return System(steps, np.zeros(0, dtype=np.int64), 0, size, loading, noise)
