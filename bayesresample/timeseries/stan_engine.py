"""The Stan engine."""

import numpy as np

from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import stan_dir
from bayesresample.core.seeds import child_generator
from bayesresample.timeseries.model import Model, Run, Sample
from bayesresample.timeseries.priors import SCALES

PROGRAM = stan_dir() / "two_group_series.stan"
_ADAPT_DELTA = {1: 0.9, 3: 0.97, 9: 0.995}
EFFORTS = tuple(_ADAPT_DELTA)


def sample(model: Model, run: Run) -> Sample:
    # Every iteration is read and thinned here: Stan's own thinning would hide divergences.
    drawn = cmdstan.sample(
        PROGRAM,
        model._asdict() | {"T": model.gap.size + 1},
        [*SCALES, "trend", "difference", "divergent__"],
        progress=run.progress,
        chains=run.chains,
        parallel_chains=min(run.workers, run.chains),
        iter_warmup=run.warmup * run.effort,
        iter_sampling=run.draws * run.effort,
        adapt_engaged=run.warmup > 0,
        adapt_delta=_ADAPT_DELTA[run.effort] if run.warmup else None,
        seed=int(child_generator(run.seed, run.effort).integers(2**31)),
    )
    kept = {name: values[:, run.effort - 1 :: run.effort] for name, values in drawn.items()}
    return Sample(
        scales=np.stack([kept[name] for name in SCALES], axis=2),
        curves=np.stack([kept["trend"], kept["difference"]], axis=2),
        divergences=drawn["divergent__"].reshape(run.chains, run.draws, -1).sum(axis=2).astype(np.int64),
    )
