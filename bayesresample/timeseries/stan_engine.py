"""The Stan engine."""

from typing import Any

import numpy as np

from bayesresample.cmdstan import run as cmdstan
from bayesresample.cmdstan.build import stan_dir
from bayesresample.core.seeds import child_generator
from bayesresample.errors import InputError
from bayesresample.timeseries import gibbs_engine
from bayesresample.timeseries.model import Model, Run, Sample, Subjects
from bayesresample.timeseries.priors import SCALES

PROGRAM = stan_dir() / "two_group_series.stan"
SUBJECTS_PROGRAM = stan_dir() / "two_group_subjects.stan"
_ADAPT_DELTA = {1: 0.9, 3: 0.97, 9: 0.995}
_MOST_TIMES, _MOST_PAIRS = 500, 5_000_000
EFFORTS = tuple(_ADAPT_DELTA)


def _patterns(subjects: Subjects) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Each set of a group's subjects who have the same rows at each time: its group, rows and members."""
    keys = np.column_stack([subjects.group, subjects.by_subject(0)])
    kinds, which = np.unique(keys, axis=0, return_inverse=True)
    members = np.split(np.argsort(which, kind="stable"), np.cumsum(np.bincount(which))[:-1])
    return [(int(kind[0]), kind[1:], own) for kind, own in zip(kinds, members, strict=True)]


def expected_seconds(model: Model, subjects: Subjects | None, run: Run) -> float:
    """Roughly, in CPU seconds of a current processor, allowing for the chance of a second attempt."""
    size = model.gap.size + 1
    iterations = run.chains * (run.warmup + run.draws)
    if subjects is None:
        return iterations * 1.5e-7 * size * (size + 250)
    visits = np.array([np.count_nonzero(rows) for _, rows, _ in _patterns(subjects)])
    return iterations * (4e-7 * size**2 * (size / 4 + 6) + 2e-8 * np.sum(visits**3 + 40 * visits**2 + 1500))


def _subject_data(model: Model, subjects: Subjects) -> dict[str, Any]:
    patterns = _patterns(subjects)
    means = subjects.by_subject(1)
    size = model.gap.size + 1
    seen = [means[members][:, rows > 0] for _, rows, members in patterns]
    if (pairs := sum(own.shape[1] ** 2 for own in seen)) > _MOST_PAIRS or size > _MOST_TIMES:
        raise InputError(
            f"With subjects, Stan takes up to {_MOST_TIMES} times and {_MOST_PAIRS:,} pairs of visits, and "
            f'here are {size:,} and {pairs:,}. Use engine="gibbs", whose cost grows linearly.'
        )
    return {
        "J": len(patterns),
        "V": sum(own.shape[1] for own in seen),
        "W": pairs,
        "pattern": [[group + 1, *own.shape] for (group, _, _), own in zip(patterns, seen, strict=True)],
        "visit": np.concatenate([np.flatnonzero(rows) + 1 for _, rows, _ in patterns]),
        "repeats": np.concatenate([rows[rows > 0] for _, rows, _ in patterns]),
        "total": np.concatenate([own.sum(axis=0) for own in seen]),
        "scatter": np.concatenate([(own.T @ own).ravel() for own in seen]),
        "within_df": subjects.about[:, 0].sum() - np.count_nonzero(subjects.by_subject(0)),
        "within_squares": subjects.about[:, 1].sum(),
    }


def _typical_scales(model: Model, subjects: Subjects, run: Run) -> np.ndarray:
    """From a short run of the built-in engine. They set the units of Stan's parameters, and nothing else."""
    pilot = gibbs_engine.sample(model, subjects, Run(2, 50, 200, 1, run.seed, 1, False)).scales
    return np.array(
        [float(f"{size:.1g}") for size in np.maximum(pilot.std(axis=(0, 1)), pilot.mean(axis=(0, 1)) / 4)]
    )


def sample(model: Model, subjects: Subjects | None, run: Run) -> Sample:
    data = model._asdict() | {"T": model.gap.size + 1}
    names = SCALES if subjects is None else ("scales",)
    curves = ["trend", "difference"] + ["drift"] * (subjects is not None)
    if subjects is not None:
        data |= _subject_data(model, subjects) | {"typical": _typical_scales(model, subjects, run)}
    # Every iteration is read and thinned here: Stan's own thinning would hide divergences.
    drawn = cmdstan.sample(
        PROGRAM if subjects is None else SUBJECTS_PROGRAM,
        data,
        [*names, *curves, "divergent__"],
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
        scales=np.dstack([kept[name] for name in names]),
        curves=np.stack([kept[name] for name in curves], axis=2),
        divergences=drawn["divergent__"].reshape(run.chains, run.draws, -1).sum(axis=2).astype(np.int64),
    )
