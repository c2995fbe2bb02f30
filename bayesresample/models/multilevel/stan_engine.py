"""The Stan engine."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import stan_dir
from bayesresample.core.diagnostics import Sampling
from bayesresample.core.parallel import resolve_workers
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.models.multilevel import gibbs_engine
from bayesresample.models.multilevel.approximation import Approximation
from bayesresample.models.multilevel.blocks import Block, choose_blocks
from bayesresample.models.multilevel.target import Sampled, Target
from bayesresample.samplers.driver import Settings

PROGRAM = stan_dir() / "multilevel.stan"
_WARMUP = 500
_ADAPT_DELTA = {1: 0.9, 2: 0.98, 4: 0.998}  # by the iterations to a kept draw
_MOST_VALUES = 100_000_000  # Stan writes each as text, twice


def _separate_blocks(target: Target) -> list[Block]:
    """Each part in one block only. The coefficients go with the last, whose levels are fewest."""
    blocks, taken = [], set[int]()
    for block in reversed(choose_blocks(target, 2e4 + 10 * len(target.y))):
        if parts := tuple(part for part in block.parts if part not in taken):
            blocks.append(Block(target, parts))
        taken.update(parts)
    return blocks


def _coordinates(target: Target, pilot: Sampled) -> dict[str, Any]:
    """The Gaussian likelihood that sets Stan's coordinates. What links one block to another is left out."""
    approximation = Approximation.fitted(target, pilot)
    anchor = pilot.one(pilot.spread_out(100))[1].mean(axis=0)
    blocks = _separate_blocks(target)
    stand_ins = [approximation.around(block, anchor, target.eta(anchor)) for block in blocks]
    firsts = np.cumsum([1, *(len(block.effects) for block in blocks)])
    rows = np.concatenate([block.layout.rows + first for block, first in zip(blocks, firsts, strict=False)])
    return {
        "anchor": anchor,
        "column_of": np.argsort(np.concatenate([block.effects for block in blocks])) + 1,
        "F": len(rows),
        "factor_start": np.concatenate([[1], *(np.diff(block.layout.starts) for block in blocks)]).cumsum(),
        "factor_row": rows,
        "gram": np.concatenate([own.gram for own in stand_ins]),
        "pull": np.concatenate([own.pull for own in stand_ins]),
    }


def _model_data(target: Target) -> dict[str, Any]:
    w, sd_at, partial_at = target.matrix, np.flatnonzero(target.prior_sd), np.flatnonzero(target.prior_shape)
    return {
        "family": target.family.code,
        "N": len(target.y),
        "y": target.y,
        "weight": target.weights,
        "observations": target.n_observations,
        "eta_offset": target.offset,
        "G": len(target.groupings),
        "levels": [len(own.levels) for own in target.groupings],
        "width": [own.width for own in target.groupings],
        "P": target.x.shape[1],
        "K": w.shape[1],
        "E": w.nnz,
        "entry": w.data,
        "entry_column": w.indices + 1,
        "row_start": w.indptr + 1,
        "coefficient_mean": target.coefficient_mean,
        "coefficient_precision": target.coefficient_precision,
        "S": len(target.known),
        "known": target.known,
        "D": len(sd_at),
        "sd_at": sd_at + 1,
        "sd_prior": target.prior_sd[sd_at],
        "C": len(partial_at),
        "partial_at": partial_at + 1,
        "partial_shape": target.prior_shape[partial_at],
    }


def attempts(target: Target, settings: Settings) -> Iterator[Sampled]:
    """Draws with shorter steps and more iterations each time."""
    if (size := settings.chains * settings.draws * target.matrix.shape[1]) > _MOST_VALUES:
        raise InputError(
            f'Stan would write {size:,} effects, and the limit is {_MOST_VALUES:,}. Use engine="gibbs".'
        )
    pilot = next(gibbs_engine.attempts(target, replace(settings, draws=50, warmup=None, progress=False)))
    data = _model_data(target) | _coordinates(target, pilot)
    warmup, n_effects = _WARMUP if settings.warmup is None else settings.warmup, target.parts[-1].start
    starts = [
        {"sds": own[target.prior_sd > 0], "partial": own[target.is_correlation], "z": np.zeros(data["K"])}
        for own in pilot.scales[:, -1]
    ]
    for thin, adapt_delta in _ADAPT_DELTA.items():
        if thin * size > _MOST_VALUES:
            return
        # Every iteration is read and thinned here: Stan's own thinning would hide divergences.
        drawn = cmdstan.sample(
            PROGRAM,
            data,
            ["scales", "effects", "divergent__"],
            progress=settings.progress,
            chains=settings.chains,
            parallel_chains=min(resolve_workers(settings.workers), settings.chains),
            inits=starts,
            iter_warmup=warmup * thin,
            iter_sampling=settings.draws * thin,
            adapt_engaged=warmup > 0,
            adapt_delta=adapt_delta if warmup else None,
            seed=int(child_generator(settings.seed, Purpose.MULTILEVEL_STAN, thin).integers(2**31)),
        )
        scales, effects = (drawn[name][:, thin - 1 :: thin] for name in ("scales", "effects"))
        sampling = Sampling(
            settings={"engine": "stan", "warmup": warmup * thin, "thin": thin, "adapt_delta": adapt_delta},
            divergences=drawn["divergent__"].reshape(*scales.shape[:2], -1).sum(axis=2).astype(np.int64),
        )
        yield Sampled(
            scales, effects[..., n_effects:].copy(), effects[..., :n_effects].astype(np.float32), sampling
        )
