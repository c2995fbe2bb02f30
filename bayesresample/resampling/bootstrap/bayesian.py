"""The Bayesian bootstrap."""

from typing import Any, Unpack

import numpy as np

from bayesresample.core.checks import check_count
from bayesresample.core.declare import DesignOptions
from bayesresample.core.parallel import Runner
from bayesresample.core.posterior import Posterior
from bayesresample.core.seeds import Rng, resolve_seed
from bayesresample.errors import DegenerateWarning, InputError, warn
from bayesresample.resampling import reliability, shortcuts
from bayesresample.resampling.binding import bind, declare_for
from bayesresample.resampling.estimator import MOST_STORED, Estimator
from bayesresample.resampling.schemes.plan import Plan


def bayesian_bootstrap(
    data: Any,
    statistic: Any,
    *,
    draws: int = 10_000,
    contrast: str | None = "auto",
    shortcut: bool = True,
    rng: Rng = None,
    workers: int | None = None,
    progress: bool | None = None,
    **design: Unpack[DesignOptions],
) -> Posterior:
    """The posterior of a statistic under flat Dirichlet weights on the units.

    It assumes that the population holds no values but those seen, so small samples give narrow
    intervals. Groups and strata get independent weights.

    Parameters
    ----------
    statistic
        A name such as ``"mean"``, or a function with a ``weights`` parameter. That receives weights that sum
        to one, in a tuple if it takes several groups.
    draws
        How many sets of weights to draw.
    data, contrast, shortcut, rng, workers, progress, **design
        As for `bootstrap`.

    Returns
    -------
    Posterior
        Independent draws of the statistic.

    References
    ----------
    Rubin (1981), The Bayesian bootstrap.

    Examples
    --------
    >>> import bayesresample as br
    >>> posterior = br.bayesian_bootstrap(br.datasets.energy(), "mean", value="energy", group="group", rng=1)
    >>> posterior.probability(above=0) > 0.98
    True
    """
    total = check_count("draws", draws, 2, MOST_STORED)
    seed = resolve_seed(rng)
    estimator = bind(
        shortcuts.with_many_counts_expanded(declare_for(data, statistic, False, **design)),
        statistic,
        contrast,
    )
    if not (chosen := estimator.statistic).takes_weights:
        raise InputError(
            f"The Bayesian bootstrap weights the rows, and {chosen.name} has no weights parameter. Add one, "
            "as numpy.average has, or name a built-in statistic. Resampling by the weights would overstate "
            "the spread."
        )
    estimator, plan = shortcuts.for_bootstrap(estimator, total, seed, shortcut, bayesian=True)
    return dirichlet_posterior(estimator, plan, seed, Runner(workers, progress))


def dirichlet_posterior(estimator: Estimator, plan: Plan, seed: int, runner: Runner) -> Posterior:
    reliability.check_estimate(estimator)
    notes = [*estimator.design.notes, *reliability.design_doubts(estimator.design)]
    values = estimator.resampled.replicate(plan, runner, "Drawing weights")
    notes += reliability.failure_doubts(values, "draws")
    values = values[~np.isnan(values).any(axis=1)]
    if (still := np.ptp(values, axis=0) <= 1e-15 * np.abs(estimator.estimate)).any():
        notes.append(warn(reliability.no_variation(estimator.labels[still.argmax()]), DegenerateWarning))
    return Posterior.of(
        values[None] if estimator.is_vector else values.T,
        estimator.labels,
        method="bayesian_bootstrap",
        seed=seed,
        heading=f"Bayesian bootstrap of the {estimator.title} ({estimator.design.describe()})",
        notes=notes + shortcuts.shortcut_told(plan.shortcut),
    )
