"""What given draws imply for the rows, by the filter: variances, likelihoods, new data and residuals."""

from collections.abc import Iterator

import numpy as np

from bayesresample.core.parallel import spans
from bayesresample.core.seeds import child_generator
from bayesresample.timeseries import variables
from bayesresample.timeseries.by_code import less_means, sums_by
from bayesresample.timeseries.gibbs import entries, lanes
from bayesresample.timeseries.gibbs.given import Given, Wanted
from bayesresample.timeseries.gibbs.layout import ChainLayout
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.variables import Draws

_VALUES_PER_BLOCK = 1_000_000


class Consequences:
    """Everything is in SDs of the data."""

    def __init__(self, model: SeriesModel, draws: Draws) -> None:
        self._model, self._draws, self._layout = model, draws, ChainLayout(model)
        self._tile, self._time, self._slot, self._lane, self._group = self._layout.places.T
        self._state, self._x, self._study = self._layout.new_state(), model.x, self._layout.study
        self._cell = model.data.own_cell

    def _given(self, block: np.ndarray) -> Given:
        model, n = self._model, len(block)
        draws = {name: own[block] for name, own in self._draws.items()}
        parameters = variables.standardised(model, draws)
        coefficients = np.column_stack([parameters.pop("coefficient", np.zeros((n, 0))), -np.ones(n)])
        means = (variables.means(draws) - model.origin) / model.unit - model.level_mean
        return Given(self._layout.coordinates.values_of(parameters, n), coefficients, means)

    def _room(self, n: int, names: tuple[str, ...]) -> Wanted:
        counts = {name: n * (name in names) for name in Wanted._fields}
        n_tiles, n_times, n_slots, _ = self._state.curves.own.shape
        return Wanted(
            noise=np.zeros((counts["noise"], *self._model.data.shape)),
            variance=np.zeros((counts["variance"], *self._model.data.shape)),
            deviance=lanes.zeros(counts["deviance"], n_tiles),
            new_curves=lanes.zeros(counts["new_curves"], n_tiles, n_times, n_slots),
            residual=lanes.zeros(counts["residual"], n_tiles, n_times, n_slots),
            smoothed=lanes.zeros(counts["smoothed"], n_tiles, n_times, n_slots),
        )

    def _blocks(
        self, *names: str, rng: np.random.Generator | None = None, repeats: int = 1
    ) -> Iterator[tuple[np.ndarray, Given, Wanted]]:
        """A few draws at a time, each so many times over, with the named answers. Draws need an ``rng``."""
        rng, size = rng or child_generator(0), repeats * max(self._state.curves.own.size, len(self._time))
        for span in spans(len(self._draws["trend"]), _VALUES_PER_BLOCK // size):
            block = np.arange(span.start, span.stop).repeat(repeats)
            given, wanted = self._given(block), self._room(len(block), names)
            entries.evaluate(self._study, self._state, given, wanted, rng)
            yield block, given, wanted

    def _at_rows(self, tiled: np.ndarray) -> np.ndarray:
        return tiled[:, self._tile, self._time, self._slot, self._lane]

    def _of_subjects(self, deviance: np.ndarray) -> np.ndarray:
        first_rows = np.unique(self._model.data.unit, return_index=True)[1]
        return deviance[:, self._tile[first_rows], self._lane[first_rows]]

    def _row_means(self, given: Given) -> np.ndarray:
        of_covariates = given.coefficients[:, :-1] @ self._x.T
        return self._model.level_mean + given.means[:, self._group, self._time] + of_covariates

    def row_sds(self) -> np.ndarray:
        """Of a new subject's row about its group's mean, shaped (draw, group, time)."""
        blocks = self._blocks("noise", "variance")
        return np.concatenate([np.sqrt(wanted.noise + wanted.variance) for _, _, wanted in blocks])

    def new_rows(self, rng: np.random.Generator) -> np.ndarray:
        """As they might be with new subjects, shaped (draw, row)."""
        rows = []
        for _, given, wanted in self._blocks("noise", "new_curves", rng=rng):
            curves = self._at_rows(wanted.new_curves)
            noise = np.sqrt(wanted.noise[:, self._group, self._time])
            rows.append(rng.normal(self._row_means(given) + curves, noise))
        return np.concatenate(rows)

    def log_likelihoods(self) -> np.ndarray:
        """Of each row or, with subjects, of each subject's rows together, shaped (draw, unit)."""
        data = self._model.data
        cell = self._cell
        repeats, deviances = np.bincount(cell)[cell], []
        for _, given, wanted in self._blocks("noise", "deviance"):
            errors, noise = (
                self._model.values - self._row_means(given),
                wanted.noise[:, self._group, self._time],
            )
            if data.subject is None:
                deviances.append(errors**2 / noise + np.log(2 * np.pi * noise))
                continue
            # The filter sees each cell's mean. What is left is how the cell's rows lie about that.
            within = less_means(errors.T, cell).T ** 2 / noise + np.log(2 * np.pi * noise)
            within += np.log(repeats / noise) / repeats
            deviances.append(self._of_subjects(wanted.deviance) + sums_by(data.subject, within.T).T)
        return -np.concatenate(deviances) / 2

    def mean_residuals(self) -> np.ndarray:
        """For the first draw, those of all the subjects about their groups' means, shaped (group, time).

        One who is missing counts with what its other rows predict, so dropout does not bias them.
        """
        data, cast = self._model.data, self._layout.study.cast
        _, _, wanted = next(self._blocks("smoothed"))
        totals = np.zeros(data.shape)
        for cohort in cast.cohorts:
            groups = cast.group_of_strand[cohort["first_strand"] : cohort["stop_strand"]]
            own = wanted.smoothed[0, cohort["first_tile"] : cohort["stop_tile"], :, : len(groups)]
            totals[groups] += own.sum(axis=(0, 3)).T
        return totals / data.n_subjects[:, None]
