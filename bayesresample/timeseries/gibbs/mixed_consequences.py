"""New data and likelihoods for the families that are not Gaussian."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bayesresample.core.seeds import child_generator
from bayesresample.models.families import GAUSSIAN
from bayesresample.timeseries.by_code import sums_by
from bayesresample.timeseries.gibbs.consequences import Consequences
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.variables import Draws

_IMPORTANCE_DRAWS = 16
_FITTING_ROUNDS = 30
_LEAST_PRECISION = 1e-8
_HIGHEST_OVER_COUNT = 4.0  # on the log scale. A draw beyond it would swamp the mean curvature.


class _Drawn(NamedTuple):
    """Each is (draw, row), but for the first two."""

    block: np.ndarray
    deviance: np.ndarray  # of each unit under the Gaussian stand-in, less that given its drawn curves
    means: np.ndarray  # without the subjects' curves
    eta: np.ndarray
    noise: np.ndarray


class MixedConsequences(Consequences):
    def _by_family(
        self, work: Callable[..., Any], block: np.ndarray, eta: np.ndarray, noise: np.ndarray
    ) -> np.ndarray:
        """One of the family's functions of each row's value, weight, link and scale."""
        data, family = self._model.data, self._model.data.family
        if not family.has_events:
            return np.asarray(work(self._model.values, data.sizes, eta, np.sqrt(noise)))
        if family.has_trials:
            return np.asarray(work(data.value, data.sizes, eta, 0.0))
        scales = self._draws.get("overdispersion", np.zeros((block.max() + 1, data.shape[0])))[block]
        groups = [np.flatnonzero(data.group == group) for group in range(data.shape[0])]
        events, eta = data.events, eta + np.log(data.sizes)
        parts = [work(events[own], 1.0, eta[:, own], scales[:, [g]]) for g, own in enumerate(groups)]
        return np.concatenate(parts, axis=-1)[..., np.argsort(np.concatenate(groups))]

    def _cell_normals(self, n: int, rng: np.random.Generator) -> np.ndarray:
        return rng.standard_normal((n, self._cell.max() + 1))[:, self._cell]

    def new_rows(self, rng: np.random.Generator) -> np.ndarray:
        data, family, rows = self._model.data, self._model.data.family, []
        for block, given, wanted in self._blocks("noise", "new_curves", rng=rng):
            eta = self._row_means(given) + self._at_rows(wanted.new_curves)
            scale = np.sqrt(wanted.noise[:, self._group, self._time])
            if family.has_events:
                eta += scale * self._cell_normals(len(block), rng)
            if self._model.is_overdispersed:
                scale = self._draws["overdispersion"][block][:, self._group]
            rows.append(family.simulate(family.inverse_link(eta), data.sizes, scale, rng))
        return np.concatenate(rows)

    def _drawn(
        self, values: np.ndarray, precision: np.ndarray, rng: np.random.Generator, repeats: int
    ) -> Iterator[_Drawn]:
        """The rows' links, drawn as if the rows were Gaussian with these values and precisions."""
        model, cell, data = self._model, self._cell, self._model.data
        self._study = self._layout.with_rows(self._layout.rows(values, precision))
        total, first_rows = np.bincount(cell, precision), np.unique(cell, return_index=True)[1]
        is_exact = data.subject is None and not model.rows_apart
        wanted_names = ("noise",) if is_exact else ("noise", "deviance", "residual")
        for block, given, wanted in self._blocks(*wanted_names, rng=rng, repeats=repeats):
            means, noise = self._row_means(given), wanted.noise[:, self._group, self._time]
            if is_exact:
                yield _Drawn(block, np.zeros(1), means, means, noise)
                continue
            own = sums_by(cell, (precision * (values - means)).T).T / total
            left, of_cell = self._at_rows(wanted.residual)[:, first_rows], noise[:, first_rows]
            variance = 1 / total if data.family.has_events else of_cell / total
            if data.family.has_events:
                share = of_cell / (of_cell + variance)
                left -= share * left + np.sqrt(share * variance) * rng.standard_normal(left.shape)
            if data.subject is None:
                marginal = (own**2 / (of_cell + variance) + np.log(of_cell + variance))[:, cell]
            else:
                marginal = self._of_subjects(wanted.deviance)
            given_curves = sums_by(data.unit[first_rows], (left**2 / variance + np.log(variance)).T).T
            yield _Drawn(block, marginal - given_curves, means, means + (own - left)[:, cell], noise)

    @property
    def _repeats(self) -> int:
        return _IMPORTANCE_DRAWS if self._model.data.subject is not None or self._model.rows_apart else 1

    def _stand_ins(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Gaussian rows that are like the real ones, for the posterior's mean."""
        model = self._model
        point = {name: own.mean(axis=0, keepdims=True).repeat(4, axis=0) for name, own in self._draws.items()}
        at_point, data = MixedConsequences(model, point), model.data
        eta = (
            data.family.link((data.events + 0.5) / (data.sizes + data.family.has_trials))
            if data.family.has_events
            else model.values
        )
        highest = eta + _HIGHEST_OVER_COUNT if data.family.is_count else np.inf
        pull, precision = eta, np.ones(len(eta))
        for turn in range(_FITTING_ROUNDS):
            drawn = next(at_point._drawn(pull / precision, precision, rng, self._repeats))
            # At first the links are the rows' own, from where Newton's steps cannot overshoot.
            links = np.minimum(drawn.eta, highest) if turn else np.broadcast_to(eta, drawn.eta.shape)
            slopes, curvatures = at_point._by_family(data.family.working, drawn.block, links, drawn.noise)
            curvature = np.maximum(curvatures.mean(axis=0), _LEAST_PRECISION)
            step = max(1 / (1 + turn), 0.2)
            pull = pull + step * (curvature * links.mean(axis=0) + slopes.mean(axis=0) - pull)
            precision = precision + step * (curvature - precision)
        return pull / precision, precision

    def departures(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some draws, and for each a draw of what every row's subject and noise add to its link."""
        for drawn in self._drawn(*self._stand_ins(rng), rng, repeats=1):
            yield drawn.block, drawn.eta - drawn.means

    def log_likelihoods(self) -> np.ndarray:
        """A subject's curves are integrated out by importance sampling from the Gaussian stand-in."""
        data, rng, found = self._model.data, child_generator(0), []
        for drawn in self._drawn(*self._stand_ins(rng), rng, self._repeats):
            rows = self._by_family(data.family.log_likelihood, drawn.block, drawn.eta, drawn.noise)
            weights = (sums_by(data.unit, rows.T).T - drawn.deviance / 2).reshape(
                -1, self._repeats, len(data.seen_in)
            )
            found.append(special.logsumexp(weights, axis=1) - np.log(self._repeats))
        return np.concatenate(found)


def consequences(model: SeriesModel, draws: Draws) -> Consequences:
    return (Consequences if model.data.family is GAUSSIAN else MixedConsequences)(model, draws)
