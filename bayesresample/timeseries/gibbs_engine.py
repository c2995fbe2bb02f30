"""The built-in engine: chains of compiled sweeps, on threads."""

import functools

import numpy as np

from bayesresample.core.parallel import on_threads, spans
from bayesresample.core.progress import Progress
from bayesresample.core.seeds import child_generator
from bayesresample.timeseries import gibbs_kernels as kernels
from bayesresample.timeseries.model import LANES, Model, Run, Sample, Subjects

EFFORTS = (1, 3, 9, 27)
# Sweeps times cells in one compiled call: a fraction of a second, so that Ctrl-C is heard.
_WORK_PER_CALL = 1_000_000
_SUBJECT_SCALES = [kernels.OBS, kernels.LEVEL, kernels.SLOPE, kernels.WALK, kernels.BEND]


def pooled_room(subjects: Subjects) -> kernels.Pooled:
    tiles, size = subjects.cells.shape[:2]
    return kernels.Pooled(
        directions=np.eye(7)[_SUBJECT_SCALES] * 0.1,
        filtered=np.zeros(7 * LANES),
        messages=np.zeros((tiles, size, kernels.SUBJECT_MESSAGE_WIDTH * LANES)),
        log_likelihoods=np.zeros(tiles * LANES),
        sums=np.zeros((2, size)),
        shocks=np.zeros((2, size, 2)),
    )


class _Sampler:
    """One chain, from a dispersed start."""

    def __init__(self, model: Model, subjects: Subjects | None, rng: np.random.Generator) -> None:
        size, n_scales = model.gap.size + 1, len(model.scale_prior)
        typical = np.minimum([0.5, 10 / size**1.5, 1 / size, *[0.3] * 5][:n_scales], model.scale_prior)
        scales = typical * np.exp(rng.uniform(-1.5, 1.5, n_scales))
        scales[kernels.OBS] = max(scales[kernels.OBS], 2 * model.noise_floor)
        width = kernels.MESSAGE_WIDTH if subjects is None else kernels.GROUP_MESSAGE_WIDTH
        self.rng = rng
        self.chain = kernels.Chain(
            scales=scales,
            strides=np.full(n_scales, 0.5),
            mixing=rng.standard_normal(size) ** -2,
            curves=np.zeros((2 + (subjects is not None), size)),
            messages=np.zeros((2, size, width)),
            sweeps=np.zeros(1, dtype=np.int64),
        )
        self.pooled = None if subjects is None else pooled_room(subjects)
        self.run = functools.partial(kernels.run_chain, model, self.chain)
        if subjects is not None and self.pooled is not None:
            own = model._replace(total=model.total.copy())
            self.run = functools.partial(
                kernels.run_chain_with_subjects, own, subjects, self.chain, self.pooled
            )
        self.seen: list[np.ndarray] = []

    def warm_up(self, sweeps: int) -> int:
        scales = np.empty((sweeps, len(self.chain.scales)))
        self.run(1, True, scales, np.empty((sweeps, 2, 0)), self.rng)
        self.seen.append(scales)
        return sweeps


def _learn_directions(samplers: list[_Sampler]) -> None:
    """Let the subjects' scales move along the axes of their covariance in the later warm-up so far."""
    histories = [np.concatenate(sampler.seen)[:, _SUBJECT_SCALES] for sampler in samplers]
    covariance = np.mean([np.cov(history[len(history) // 2 :].T) for history in histories], axis=0)
    if not (np.diag(covariance) > 0).all():
        return
    root = np.linalg.cholesky(0.98 * covariance + 0.02 * np.diag(np.diag(covariance)))
    for sampler in samplers:
        assert sampler.pooled is not None
        sampler.pooled.directions[:, _SUBJECT_SCALES] = root.T
        sampler.chain.strides[_SUBJECT_SCALES] = 1.8


def sample(model: Model, subjects: Subjects | None, run: Run) -> Sample:
    size = model.gap.size + 1
    # Sweeps are cheap and draws take memory, so only nearly independent ones are kept.
    thin = run.effort * (4 if size <= 50 else 8)
    per_call = _WORK_PER_CALL // (size * (1 if subjects is None else 3 + len(subjects.group) // 4))
    samplers = [
        _Sampler(model, subjects, child_generator(run.seed, run.effort, k)) for k in range(run.chains)
    ]
    scales = np.empty((run.chains, run.draws, len(model.scale_prior)))
    curves = np.empty((run.chains, run.draws, *samplers[0].chain.curves.shape))

    def draw(k: int, kept: slice) -> int:
        samplers[k].run(thin, False, scales[k, kept], curves[k, kept], samplers[k].rng)
        return thin * (kept.stop - kept.start)

    warmup = run.warmup * run.effort
    stages = [warmup] if subjects is None or warmup < 100 else [warmup // 2, warmup // 4, warmup // 4]
    with Progress("Sampling", run.chains * (sum(stages) + thin * run.draws), run.progress) as bar:
        for done, stage in enumerate(stages):
            if done:
                _learn_directions(samplers)
            for part in spans(stage, per_call):
                work = functools.partial(_Sampler.warm_up, sweeps=part.stop - part.start)
                bar.advance(sum(on_threads(work, samplers, run.workers)))
        for kept in spans(run.draws, per_call // thin):
            bar.advance(sum(on_threads(functools.partial(draw, kept=kept), range(run.chains), run.workers)))
    return Sample(scales, curves, np.zeros((run.chains, run.draws), dtype=np.int64))
