"""The built-in engine: chains of compiled sweeps, on threads."""

import functools

import numpy as np

from bayesresample.core.parallel import on_threads, spans
from bayesresample.core.progress import Progress
from bayesresample.core.seeds import child_generator
from bayesresample.timeseries.gibbs_kernels import MESSAGE_WIDTH, Chain, run_chain
from bayesresample.timeseries.model import Model, Run, Sample

EFFORTS = (1, 3, 9, 27)
# Sweeps times grid times in one compiled call: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 1_000_000


def _dispersed_start(model: Model, rng: np.random.Generator) -> Chain:
    size = model.gap.size + 1
    typical = np.minimum([0.5, 10 / size**1.5, 1 / size], model.scale_prior)
    return Chain(
        scales=np.maximum(typical * np.exp(rng.uniform(-1.5, 1.5, 3)), [2 * model.noise_floor, 0, 0]),
        strides=np.full(3, 0.5),
        mixing=rng.standard_normal(size) ** -2,
        curves=np.zeros((2, size)),
        messages=np.zeros((2, size, MESSAGE_WIDTH)),
        sweeps=np.zeros(1, dtype=np.int64),
    )


def sample(model: Model, run: Run) -> Sample:
    size = model.gap.size + 1
    # Sweeps are cheap and draws take memory, so only nearly independent ones are kept.
    thin = run.effort * (4 if size <= 50 else 8)
    generators = [child_generator(run.seed, run.effort, k) for k in range(run.chains)]
    chains = [_dispersed_start(model, rng) for rng in generators]
    scales, curves = np.empty((run.chains, run.draws, 3)), np.empty((run.chains, run.draws, 2, size))

    def advance(k: int, sweeps: int, adapt: bool, kept: slice) -> int:
        run_chain(model, chains[k], sweeps, adapt, scales[k, kept], curves[k, kept], generators[k])
        return sweeps * (kept.stop - kept.start)

    # Warm-up writes over the first draw.
    warmup = run.warmup * run.effort
    calls = [(part.stop - part.start, True, slice(0, 1)) for part in spans(warmup, _WORK_PER_CALL // size)]
    calls += [(thin, False, part) for part in spans(run.draws, _WORK_PER_CALL // (size * thin))]
    with Progress("Sampling", run.chains * (warmup + thin * run.draws), run.progress) as bar:
        for sweeps, adapt, kept in calls:
            work = functools.partial(advance, sweeps=sweeps, adapt=adapt, kept=kept)
            bar.advance(sum(on_threads(work, range(run.chains), run.workers)))
    return Sample(scales, curves, np.zeros((run.chains, run.draws), dtype=np.int64))
