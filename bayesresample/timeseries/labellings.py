"""The ways in which subjects might have been dealt into the groups."""

import numpy as np

from bayesresample.core.design import run_bounds
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.resampling.schemes.arrangements import Arrangements
from bayesresample.timeseries.data import SeriesData


class Labellings:
    """Subjects who are seen in equally many groups trade their sets of groups, and each shuffles its own.

    Independent rows trade groups only with rows of the same time. All the ways are listed if there are no
    more than ``n_resamples``.
    """

    def __init__(self, data: SeriesData, n_resamples: int, seed: int) -> None:
        self._sets, set_of_unit = np.unique(data.seen_in, axis=0, return_inverse=True)
        n_tracks = data.seen_in.sum(axis=1)
        kind = data.position if data.subject is None else n_tracks
        order = np.argsort(kind, kind="stable")
        self._place_of_track = np.repeat(np.argsort(order), n_tracks)
        starts = np.append(0, np.cumsum(n_tracks))
        turn_of_track = np.arange(starts[-1]) - np.repeat(starts[:-1], n_tracks)
        second_seed = int(child_generator(seed, Purpose.PERMUTATIONS, 1).integers(2**48))

        def both(exact: bool) -> tuple[Arrangements, Arrangements]:
            return (
                Arrangements(
                    set_of_unit[order].astype(np.int32), run_bounds(kind[order]), n_resamples, exact, seed
                ),
                Arrangements(turn_of_track.astype(np.int32), starts, n_resamples, exact, second_seed),
            )

        self._between, self._within = both(False)
        self.exact = self._between.count * self._within.count <= n_resamples
        if self.exact:
            self._between, self._within = both(True)
        self.total = self._between.total * self._within.total if self.exact else n_resamples

    def block(self, block: slice) -> np.ndarray:
        """The groups, shaped (replicate, track), where the tracks are in order of unit and then of group."""
        if self.exact:
            between, within = np.divmod(np.arange(block.start, block.stop), self._within.total)
            sets = self._between.block(slice(between[0], between[-1] + 1))[between - between[0]]
            turns = self._within.block(slice(0, self._within.total))[within]
        else:
            sets, turns = self._between.block(block), self._within.block(block)
        groups_in_turn = np.argsort(~self._sets, axis=1, kind="stable").astype(np.int8)
        return groups_in_turn[sets[:, self._place_of_track], turns]
