"""The Stan engine."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import linalg

from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import stan_dir
from bayesresample.core.seeds import Purpose, child_generator
from bayesresample.errors import InputError
from bayesresample.timeseries.model import CENTRES, DRIFT, OVERDISPERSION_PRIOR, WIDTHS, SeriesModel
from bayesresample.timeseries.patterns import row_data
from bayesresample.timeseries.priors import PARTS, SCALES, subject_scales
from bayesresample.timeseries.runs import Attempt, Run

PROGRAM = stan_dir() / "two_group_series.stan"
GENERAL_PROGRAM = stan_dir() / "series.stan"
_ADAPT_DELTA = {1: 0.9, 3: 0.97, 9: 0.995}
_MOST_PLACES, _MOST_PAIRS = 1000, 5_000_000
# Of the draws that Stan writes, which are all read before they are thinned.
_MOST_VALUES = 100_000_000


def program(model: SeriesModel) -> Path:
    return PROGRAM if model.name == "article" else GENERAL_PROGRAM


def expected_seconds(model: SeriesModel, run: Run) -> float:
    """Roughly, in CPU seconds of a current processor, allowing for the chance of a second attempt."""
    (n_groups, n_times), iterations = model.data.shape, run.chains * (run.warmup + run.draws)
    if model.name == "article":
        return iterations * 2e-7 * n_times * (n_times + 30)
    places = n_groups * n_times
    return iterations * (1e-3 + 1e-7 * places**2 * (places + 50) + 2e-7 * n_times * len(model.values))


def general_data(model: SeriesModel, typical: Mapping[str, float]) -> dict[str, Any]:
    """The data block of ``stan/series.stan``."""
    (n_groups, n_times), knots = model.data.shape, model.clock[model.knots]
    of_subjects = [subject_scales(word) for word in model.owners]
    return row_data(model) | {
        "T": n_times,
        "G": n_groups,
        "gap": model.gap,
        "clock": model.clock,
        "may_differ": 1.0 * (np.arange(n_times) >= model.data.n_equal),
        "may_vary": 1.0 * (np.arange(n_times) >= model.n_alike),
        "has_noise": int(model.has_noise),
        "overdispersion_prior": OVERDISPERSION_PRIOR,
        "drift_size": model.drift_size,
        "drift_shape": tuple(DRIFT.values()),
        "K": len(knots),
        "from_knots": np.transpose([np.interp(model.clock, knots, one) for one in np.eye(len(knots))]),
        "anchor": model.anchor + 1,
        "group_basis": linalg.helmert(n_groups).T,
        "S": len(of_subjects),
        "scale_prior": [model.width(name) for name in SCALES],
        "subject_prior": [[model.width(name) for name in names] for names in of_subjects],
        "typical": [typical.get(name, 1.0) for name in SCALES],
        "subject_typical": [[typical[name] for name in names] for names in of_subjects],
        **{f"{name}_prior": model.width(name) for name in ("level", "slope", "difference")},
        "coefficient_prior": model.width("coefficient") if model.data.covariates else 1.0,
        "length_prior": (CENTRES["subject_length"], WIDTHS["subject_length"]),
        "least_length": model.least_length,
        "warp_prior": WIDTHS["subject_warp"],
        "power_prior": (CENTRES["noise_power"], WIDTHS["noise_power"]),
        **{
            f"{name}_prior": WIDTHS[name] * model.has_spread
            for name in ("group_scale", "group_tilt", "noise_ratio")
        },
        "growth_prior": WIDTHS["drift_growth"],
        "spread_prior": WIDTHS["spread"] * model.has_spread * np.sqrt(np.diff(knots)),
        "extra_noise": model.extra_noise.ravel(),
    }


def _typical_scales(model: SeriesModel, seed: int) -> dict[str, float]:
    """From a short run of the built-in engine. They set the units of Stan's parameters, and nothing else."""
    from bayesresample.timeseries.gibbs.engine import attempts as pilot_attempts

    pilot = next(pilot_attempts(model, Run(seed=seed, chains=2, draws=50, warmup=100))).parameters
    return {
        name: float(f"{max(pilot[name].std(), pilot[name].mean() / 4):.1g}") for name in model.scalar_names
    }


def _checked_data(model: SeriesModel, seed: int) -> dict[str, Any]:
    if model.name == "article":
        return model.article_data() | {"T": len(model.clock)}
    places, pairs = (
        np.prod(model.data.shape),
        np.sum(np.reshape(row_data(model)["pattern"], (-1, 2))[:, 1] ** 2),
    )
    if places > _MOST_PLACES or pairs > _MOST_PAIRS:
        raise InputError(
            f"Stan takes up to {_MOST_PLACES:,} groups times times and {_MOST_PAIRS:,} pairs of visits, and "
            f'here are {places:,} and {pairs:,}. Use engine="gibbs", whose cost grows linearly.'
        )
    return general_data(model, _typical_scales(model, seed))


def _general_attempt(model: SeriesModel, drawn: dict[str, np.ndarray], **about: Any) -> Attempt:
    parts = {name: drawn.pop(name) for name in ("jumps", "drift")}
    curves = parts["jumps"] + parts["drift"]
    curves[:, :, 1:] -= curves[:, :, :1].copy()
    curves[:, :, 0] += drawn.pop("trend") + model.level_mean
    for k, word in enumerate(model.owners):
        drawn |= zip(subject_scales(word), np.moveaxis(drawn["subject_scales"][:, :, k], -1, 0), strict=True)
    drawn.pop("subject_scales", None)
    return Attempt(curves=curves, parameters=drawn, parts=parts, **about)


def _names(model: SeriesModel) -> list[str]:
    if model.name == "article":
        return [*SCALES, "trend", "difference"]
    scalars = [name for name in model.scalar_names if name in SCALES or name.split("_")[-1] not in PARTS]
    optional = ["subject_scales"] * bool(model.owners) + ["coefficient"] * bool(model.data.covariates)
    return [
        *scalars,
        *optional,
        "spread",
        "group_scales",
        "noise_ratios",
        "overdispersion",
        "trend",
        "jumps",
        "drift",
    ]


def attempts(model: SeriesModel, run: Run) -> Iterator[Attempt]:
    """Each attempt starts afresh, with more iterations and smaller steps."""
    data, size = _checked_data(model, run.seed), run.chains * run.draws * np.prod(model.data.shape)
    efforts = [own for own in _ADAPT_DELTA if own == 1 or (run.persist and own * size <= _MOST_VALUES)]
    for effort in efforts:
        # Every iteration is read and thinned here: Stan's own thinning would hide divergences.
        drawn = cmdstan.sample(
            program(model),
            data,
            [*_names(model), "divergent__"],
            progress=run.progress,
            chains=run.chains,
            parallel_chains=min(run.workers, run.chains),
            iter_warmup=run.warmup * effort,
            iter_sampling=run.draws * effort,
            adapt_engaged=run.warmup > 0,
            adapt_delta=_ADAPT_DELTA[effort] if run.warmup else None,
            inits=None if model.name == "article" else 0.5,
            seed=int(child_generator(run.seed, Purpose.SERIES_CHAINS, effort).integers(2**31)),
        )
        divergences = drawn.pop("divergent__").reshape(run.chains, run.draws, -1).sum(axis=2).astype(np.int64)
        about = {"effort": effort, "is_last": effort == efforts[-1], "divergences": divergences}
        kept = {name: values[:, effort - 1 :: effort].copy() for name, values in drawn.items()}
        if model.name == "article":
            curves = np.stack([kept.pop("trend"), kept.pop("difference")], axis=2)
            yield Attempt(curves=curves, parameters=kept, **about)
        else:
            yield _general_attempt(model, kept, **about)
