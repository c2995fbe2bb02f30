"""Where a chain of the general model starts: about rough estimates, and far from the other chains.

From anywhere else it may settle in a poor mode, in which one scale makes up for another.
"""

import numpy as np

from bayesresample.timeseries import rough_events
from bayesresample.timeseries.by_code import less_means
from bayesresample.timeseries.components import PriorKind
from bayesresample.timeseries.gibbs import entries
from bayesresample.timeseries.gibbs.coordinates import JOINED
from bayesresample.timeseries.gibbs.layout import ChainLayout
from bayesresample.timeseries.gibbs.sweep import TREND, ChainInputs, State
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.spread import usual_sd


def _jitter(model: SeriesModel, sd: np.ndarray) -> float:
    """Roughly how far a subject moves from one row to the next, as a share of the SD at the time."""
    data = model.data
    standard = less_means(model.values, data.cell) / sd[data.position]
    steps = np.abs(data.steps_within_tracks(standard))
    return float(np.median(steps[steps > 1e-9])) if (steps > 1e-9).any() else 0.5


def guesses(model: SeriesModel) -> tuple[np.ndarray, np.ndarray]:
    """For each coordinate a rough estimate, and how far from it the posterior may lie."""
    n_times = len(model.clock)
    if model.data.family.has_events:
        sd, jitter_share = np.full(n_times, rough_events.linked_sd(model.data) / 2), 0.5
    else:
        sd = usual_sd(model.data, model.tamed_values, within_groups=True).clip(min=1e-6)
        jitter_share = _jitter(model, sd)
    usual = sd[n_times // 2]
    jitter = usual * jitter_share
    scales = {"sigma_trend": 10 / n_times**1.5, "sigma_difference": usual / n_times / 3}
    scales |= {"sigma_subject_bend": jitter / 6}
    steps = dict(zip(model.step_names, np.diff(np.log(sd[model.knots])), strict=False))
    joined = (
        dict(zip(JOINED, [(np.log(jitter), 1.0), (np.pi / 4, 1.0)], strict=True)) if model.has_both else {}
    )
    found = []
    for parameter in model.parameters:
        if parameter.name in joined:
            guess = joined[parameter.name]
        elif parameter.prior == PriorKind.HALF_NORMAL:
            root = np.sqrt(min(scales.get(parameter.name, usual / 2), parameter.width))
            guess = root, root
        elif parameter.prior == PriorKind.PARETO:
            guess = 0.6, 0.6
        elif parameter.prior == PriorKind.STUDENT:
            guess = np.arcsinh(steps.get(parameter.name, 0) / parameter.width / 2), 0.6
        else:
            guess = parameter.centre, parameter.width
        found += [guess] * parameter.size
    centre, reach = np.round(found, 8).T
    return centre, reach


def start(layout: ChainLayout, centre: np.ndarray, reach: np.ndarray, rng: np.random.Generator) -> State:
    """The trend begins at the raw means."""
    model, state = layout.model, layout.new_state()
    state.scales.position[:] = centre + reach * rng.uniform(-0.5, 0.5, len(centre))
    counts, totals = (
        model.data.cell_sums(own).sum(axis=0) for own in (None, model.values - model.level_mean)
    )
    seen = np.flatnonzero(counts)
    state.curves.means[:] = np.interp(np.arange(len(counts)), seen, totals[seen] / counts[seen])
    state.curves.shocks[TREND, :, 0] = np.diff(state.curves.means[0], prepend=0)
    return state._replace(
        proposal=layout.coordinates.proposal(centre.copy(), np.diag(reach), state.proposal.angles)
    )


def own_study(layout: ChainLayout, state: State, rng: np.random.Generator) -> ChainInputs:
    """The study with a chain's first precisions, if its family renews them."""
    model, curves = layout.model, state.curves
    if not len(curves.fitted):
        return layout.study
    rows = layout.rows(model.values, np.ones(len(model.values)))
    rows.precision[model.spikes.rows] = 1e-3
    curves.overdispersion[0] += rng.uniform(-0.5, 0.5)
    entries.set_events(layout.study.mixing, rows, rows.columns[:, -1].copy(), curves.overdispersion[0], rng)
    return layout.with_rows(rows)
