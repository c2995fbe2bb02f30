"""From a model to the arrays that the kernels read and write."""

import numpy as np

from bayesresample.models.families import GAUSSIAN
from bayesresample.timeseries.components import Owner, Profile
from bayesresample.timeseries.gibbs import casting, entries, lanes
from bayesresample.timeseries.gibbs.coordinates import Coordinates
from bayesresample.timeseries.gibbs.filter import STEP, System, make_room
from bayesresample.timeseries.gibbs.groups import Batches, CurvePool
from bayesresample.timeseries.gibbs.mixing import TALLY, Mixing
from bayesresample.timeseries.gibbs.parameters import Scales
from bayesresample.timeseries.gibbs.subjects import Cells, CoefficientRoom, Curves, NormalRows
from bayesresample.timeseries.gibbs.sweep import JUMPS, TIER, TREND, ChainInputs, State
from bayesresample.timeseries.model import OVERDISPERSION_PRIOR, SeriesModel
from bayesresample.timeseries.rough_events import expected_counts

# Poisson's law is the negative binomial's of so large a size.
_VAST = 1e20


class ChainLayout:
    """``study`` has the arrays that a model's chains share, and ``places`` says where each row is in them."""

    def __init__(self, model: SeriesModel) -> None:
        self.model, self.coordinates = model, Coordinates(model)
        self._cast, self.places = casting.make_cast(model.data, model.components, model.rows_apart)
        rows = self.rows(model.values, np.ones(len(model.values)))
        self.study = ChainInputs(
            self.coordinates.rules(), self._cast, _mixing(model), rows, self._cells(rows), *self._tiers()
        )

    def rows(self, values: np.ndarray, precision: np.ndarray) -> NormalRows:
        columns = np.column_stack([self.model.x, values - self.model.level_mean])
        return NormalRows(self.places, np.ascontiguousarray(columns), precision)

    def with_rows(self, rows: NormalRows) -> ChainInputs:
        """The study, with rows and cells of its own."""
        return self.study._replace(rows=rows, cells=self._cells(rows))

    def _cells(self, rows: NormalRows) -> Cells:
        model, n_columns = self.model, rows.columns.shape[1]
        tiled = len(self._cast.last), len(model.clock), model.most_tracks
        cells = Cells(
            inexactness=lanes.zeros(*tiled),
            means=lanes.zeros(n_columns, *tiled),
            scatter=np.zeros((*model.data.shape, n_columns, n_columns)),
            repeats=np.zeros(model.data.shape),
            is_latent=model.data.family.has_events,
        )
        entries.collect(rows, cells)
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
        cast, data, shape = self._cast, self.model.data, self.model.data.shape
        n_tiles, *tile = self.study.cells.inexactness.shape[:-1]
        is_mixed, n_dispersed = data.family is not GAUSSIAN, shape[0] * self.model.is_overdispersed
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
            own=lanes.zeros(n_tiles, *tile),
            scatter=np.zeros(shape),
            residual=np.zeros((len(cast.group_of_strand), shape[1])),
            precision=np.zeros((len(cast.group_of_strand), shape[1])),
            left=lanes.zeros(n_tiles * is_mixed, *tile),
            drawn_residual=np.zeros((len(cast.group_of_strand) * is_mixed, shape[1])),
            fitted=np.zeros(len(data.value) * is_mixed),
            overdispersion=np.full((4, n_dispersed), OVERDISPERSION_PRIOR[0]),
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
            regression=CoefficientRoom(
                whitened=lanes.zeros(n_columns, n_times, n_slots),
                products=np.zeros((n_columns, n_columns)),
                prior_sd=self.model.width("coefficient") if n_columns > 1 else 0.0,
            ),
            pool=CurvePool(
                system=_blank_system(scales.steps, n_pooled_slots, n_pooled_blocks),
                shocks=lanes.zeros(n_times, n_pooled_blocks, 2),
                readings=lanes.zeros(n_times, n_pooled_slots),
                change=lanes.zeros(1),
            ),
            pool_room=make_room(n_times, n_pooled_slots, n_pooled_blocks),
            parts=np.zeros((2, *self.model.data.shape)),
        )


def _mixing(model: SeriesModel) -> Mixing:
    data, family = model.data, model.data.family
    tallies = np.zeros(len(data.value) * family.has_events, TALLY)
    if family.has_events:
        tallies["events"], tallies["expected_events"] = data.events, expected_counts(data, data.events)
        tallies["offset"] = model.level_mean
    if family.has_trials:
        tallies["others"] = data.sizes - data.events
        tallies["expected_others"] = expected_counts(data, tallies["others"])
    elif family.is_count:
        tallies["others"] = tallies["expected_others"] = _VAST
        tallies["offset"] += np.log(data.sizes / (1 if model.is_overdispersed else _VAST))
    stretches = family.has_trials and bool(model.owners) and not model.has_noise
    return Mixing(tallies, family.df, OVERDISPERSION_PRIOR, stretches)


def _blank_system(steps: np.ndarray, n_slots: int, n_blocks: int) -> System:
    n_times = len(steps)
    size = lanes.zeros(n_times, n_blocks)
    size[:] = 1
    loading, noise = lanes.zeros(n_times, n_slots, n_blocks), lanes.zeros(n_times, n_slots)
    return System(steps, np.zeros(0, dtype=np.int64), 0, size, loading, noise)
