"""The built-in engine: chains of compiled sweeps, on threads."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from bayesresample.core.parallel import on_threads, spans
from bayesresample.core.progress import Progress
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.timeseries.gibbs.chains import ArticleChains, Chains, GeneralChains, Records
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Attempt, Run

# The efforts of the attempts, in rounds. A round warms up and draws afresh, and then doubles its length.
_ROUNDS = ((1, 2, 4), (8, 16, 32))
# Each stage's share of the warm-up, and how fast it tunes the moves. The chains learn between stages.
_STAGES = ((0.08, 0.3), (0.12, 0.2), (0.2, 0.1), (0.45, 0.08), (0.15, 0.05))
# One compiled call takes a fraction of a second, so that Ctrl-C is heard.
_NANOSECONDS_PER_CALL = 200_000_000
_WARMUP_THIN = 2


def _fill(chains: Chains, records: Records, thin: int, tuning: float, run: Run, bar: Progress) -> None:
    def advance(chain: int, draws: slice) -> int:
        chains.advance(chain, thin, tuning, [record[chain, draws] for record in records])
        return thin * (draws.stop - draws.start)

    for draws in spans(records[0].shape[1], _NANOSECONDS_PER_CALL // (thin * chains.cost)):
        bar.advance(sum(on_threads(partial(advance, draws=draws), range(run.chains), run.workers)))


def _warm_up(chains: Chains, effort: int, run: Run, bar: Progress) -> None:
    history = chains.blank_records(0, with_curves=False)[0]
    for share, tuning in _STAGES:
        chains.learn(history[:, history.shape[1] // 3 :])
        records = chains.blank_records(round(share * run.warmup * _WARMUP_THIN), with_curves=False)
        _fill(chains, records, effort, tuning / np.sqrt(effort), run, bar)
        history = np.concatenate([history, records[0]], axis=1)


def _halve(records: Records) -> Records:
    """Keep every second draw, and return the room that this leaves."""
    kept = records[0].shape[1] // 2
    for record in records:
        for chain in record:
            chain[:kept] = chain[1::2]
    return [record[:, kept:] for record in records]


def attempts(model: SeriesModel, run: Run) -> Iterator[Attempt]:
    """Each goes on from where the last one stopped, and may overwrite its arrays."""
    rngs = [child_generator(run.seed, Purpose.SERIES_CHAINS, chain) for chain in range(run.chains)]
    chains = ArticleChains(model, rngs) if model.name == "article" else GeneralChains(model, rngs)
    records = chains.blank_records(run.draws, with_curves=True)
    for efforts in _ROUNDS if run.persist else [(1,)]:
        for effort in efforts:
            is_fresh = effort == efforts[0]
            room = records if is_fresh else _halve(records)
            sweeps = effort * (is_fresh * _WARMUP_THIN * run.warmup + chains.thin * room[0].shape[1])
            with Progress("Sampling", run.chains * sweeps, run.progress) as bar:
                if is_fresh:
                    _warm_up(chains, effort, run, bar)
                else:
                    chains.learn(records[0][:, : run.draws // 2])
                _fill(chains, room, effort * chains.thin, 0.0, run, bar)
            yield chains.attempt(records, effort, is_last=not run.persist or effort == _ROUNDS[-1][-1])
