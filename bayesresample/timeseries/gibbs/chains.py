"""The chains of each model: where they start, what they learn in warm-up, and what they record."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from bayesresample.timeseries.gibbs import entries, starts
from bayesresample.timeseries.gibbs.article import MESSAGE, OBS, ArticleData, ArticleState
from bayesresample.timeseries.gibbs.layout import ChainLayout
from bayesresample.timeseries.gibbs.sweep import Record
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.priors import SCALES
from bayesresample.timeseries.runs import Attempt

# Arrays shaped (chain, draw, ...).
Records = Sequence[np.ndarray]


class Chains(Protocol):
    """``thin`` is the usual sweeps to a draw, and ``cost`` the rough nanoseconds of one."""

    thin: int
    cost: int

    def blank_records(self, draws: int, *, with_curves: bool) -> Records: ...

    def advance(self, chain: int, thin: int, tuning: float, records: Records) -> None: ...

    def learn(self, history: np.ndarray) -> None:
        """From the first of the records, over the part of the warm-up that can be trusted."""

    def attempt(self, records: Records, effort: int, is_last: bool) -> Attempt: ...


class ArticleChains:
    def __init__(self, model: SeriesModel, rngs: Sequence[np.random.Generator]) -> None:
        self._data, self._rngs, self._n_times = ArticleData(**model.article_data()), rngs, len(model.clock)
        self._states = [self._start(rng) for rng in rngs]
        # Sweeps are cheap and draws take memory, so only nearly independent ones are kept.
        self.thin, self.cost = 4 if self._n_times <= 50 else 8, 150 * self._n_times

    def _start(self, rng: np.random.Generator) -> ArticleState:
        size, data = self._n_times, self._data
        scales = np.minimum([0.5, 10 / size**1.5, 1 / size], data.scale_prior) * np.exp(
            rng.uniform(-1.5, 1.5, 3)
        )
        scales[OBS] = max(scales[OBS], 2 * data.noise_floor)
        mixing = rng.standard_normal(size) ** -2
        return ArticleState(
            scales, np.full(3, 0.5), mixing, np.zeros((2, size)), np.zeros((2, size), MESSAGE)
        )

    def blank_records(self, draws: int, *, with_curves: bool) -> Records:
        return [
            np.empty((len(self._rngs), draws, *shape)) for shape in [(3,), (2, self._n_times * with_curves)]
        ]

    def advance(self, chain: int, thin: int, tuning: float, records: Records) -> None:
        entries.run_article_chain(self._data, self._states[chain], thin, tuning, *records, self._rngs[chain])

    def learn(self, history: np.ndarray) -> None:
        """Each chain tunes its own strides."""

    def attempt(self, records: Records, effort: int, is_last: bool) -> Attempt:
        scales, curves = records
        parameters = dict(zip(SCALES, np.moveaxis(scales, -1, 0), strict=True))
        return Attempt(curves=curves, parameters=parameters, effort=effort, is_last=is_last)


class GeneralChains:
    def __init__(self, model: SeriesModel, rngs: Sequence[np.random.Generator]) -> None:
        self._model, self._rngs, self._layout = model, rngs, ChainLayout(model)
        guesses = starts.guesses(model)
        self._states = [starts.start(self._layout, *guesses, rng) for rng in rngs]
        self._studies = [starts.own_study(self._layout, *own) for own in zip(self._states, rngs, strict=True)]
        n_slots, n_blocks = self._states[0].subject_system.loading.shape[1:3]
        self.thin = 2
        self.cost = 300 * len(self._states[0].curves.fitted) + len(model.clock) * (
            3000 + 200 * len(self._layout.study.cast.last) * n_slots * n_blocks**2
        )

    def blank_records(self, draws: int, *, with_curves: bool) -> Records:
        layout, (n_groups, n_times), leading = self._layout, self._model.data.shape, (len(self._rngs), draws)
        return Record(
            position=np.empty((*leading, layout.coordinates.size)),
            values=np.empty((*leading, layout.coordinates.n_values)),
            coefficients=np.empty((*leading, len(self._model.data.covariates))),
            log_overdispersion=np.empty((*leading, n_groups * self._model.is_overdispersed)),
            means=np.empty((*leading, n_groups, n_times * with_curves)),
            parts=np.empty((*leading, 2, n_groups, n_times * with_curves), dtype=np.float32),
        )

    def advance(self, chain: int, thin: int, tuning: float, records: Records) -> None:
        record = Record(*records)
        entries.run_chain(self._studies[chain], self._states[chain], thin, tuning, record, self._rngs[chain])
        record.means[:, 1:] -= record.means[:, :1].copy()
        record.means[:, 0] += self._model.level_mean

    def learn(self, history: np.ndarray) -> None:
        """Centre the proposals on the chains' positions, and shape them by their covariance."""
        positions, n = history.reshape(-1, history.shape[-1]), history.shape[-1]
        if len(positions) < 2 * n or not np.ptp(positions, axis=0).all():
            return
        correlation = np.corrcoef(positions.T) * (1 - n / (n + len(positions)))
        # The groups' scales and the trend's move in other parts of the sweep than the rest.
        apart = self._layout.coordinates.first_of_groups
        correlation[apart:] = correlation[:, apart:] = 0
        np.fill_diagonal(correlation, 1)
        root = np.linalg.cholesky(correlation) * positions.std(axis=0)[:, None]
        for k, state in enumerate(self._states):
            proposal = self._layout.coordinates.proposal(
                positions.mean(axis=0), root, state.proposal.angles.clip(min=0.7)
            )
            self._states[k] = state._replace(proposal=proposal)

    def attempt(self, records: Records, effort: int, is_last: bool) -> Attempt:
        record, coordinates = Record(*records), self._layout.coordinates
        parameters = {
            name: coordinates.part(record.values, name)
            for name in (*self._model.scalar_names, *coordinates.derived)
        }
        return Attempt(
            curves=record.means,
            parameters=parameters
            | {"coefficient": record.coefficients, "overdispersion": np.exp(record.log_overdispersion)},
            parts={"jumps": record.parts[:, :, 0], "drift": record.parts[:, :, 1]},
            effort=effort,
            is_last=is_last,
        )
