"""Between an engine's standardised arrays and a posterior's named variables, in the data's units."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesresample.core.variables import Variable
from bayesresample.timeseries.data import LINKS, Contrast, SeriesData
from bayesresample.timeseries.model import SeriesModel
from bayesresample.timeseries.runs import Attempt

# The group that holds each group's jumps and drift and, for events, the lift of its population's average
# over the curve of its median subject.
PARTS = "curve_parts"
# Each is (draw, ...), with the chains strung together.
Draws = Mapping[str, np.ndarray]


def stored_times(data: SeriesData) -> pd.Index:
    """As files and ArviZ hold them: in UTC, if they have a zone."""
    times = data.grid.times
    return times if getattr(times, "tz", None) is None else times.tz_convert(None)


def _unit_of(name: str, model: SeriesModel) -> float | np.ndarray:
    return (
        model.unit / model.data.x_units if name == "coefficient" else model.unit if "sigma" in name else 1.0
    )


def to_data_units(model: SeriesModel, attempt: Attempt) -> None:
    """In place, as the curves may fill the memory."""
    attempt.curves[...] *= model.unit
    attempt.curves[:, :, 0] += model.origin
    for name, values in attempt.parameters.items():
        values *= _unit_of(name, model)


def named(model: SeriesModel, attempt: Attempt) -> tuple[dict[str, Variable], dict[str, Variable]]:
    """The posterior's variables and the curves' parts, as views of the attempt's arrays."""
    data, curves = model.data, attempt.curves
    time, group = {"time": stored_times(data)}, {"group_label": list(data.labels)}
    contrast = {"contrast": [data.contrast_name((other, 0)) for other in range(1, len(data.labels))]}
    others = curves[:, :, 1] if len(data.labels) == 2 else curves[:, :, 1:]
    drawn = {
        "trend": Variable(curves[:, :, 0], time),
        "difference": Variable(
            others, contrast | time if others.ndim == 4 else time, may_be_constant=data.n_equal > 0
        ),
    }
    coords: dict[str, Mapping[str, object]] = {name: {} for name in model.scalar_names}
    if model.has_spread:
        knot = {"knot": time["time"][model.knots]}
        coords |= {"spread": knot, "group_scales": group | {"end": ["first", "last"]}}
    coords |= {"noise_ratios": group} if model.has_both else {}
    coords |= {"overdispersion": group} if model.is_overdispersed else {}
    coords |= {"coefficient": {"term": list(data.covariates)}} if data.covariates else {}
    for name, own in coords.items():
        drawn[name] = Variable(attempt.parameters[name], own, may_be_constant=name == "spread")
    return drawn, {name: Variable(part, group | time) for name, part in attempt.parts.items()}


def strung(variables: Mapping[str, Variable]) -> dict[str, np.ndarray]:
    return {name: own.values.reshape(-1, *own.values.shape[2:]) for name, own in variables.items()}


def standardised(model: SeriesModel, draws: Draws) -> dict[str, np.ndarray]:
    """The parameters, as the engines have them."""
    return {
        name: own / _unit_of(name, model)
        for name, own in draws.items()
        if name not in ("trend", "difference", "overdispersion")
    }


def differences(draws: Draws) -> np.ndarray:
    """Of each other group from the reference, shaped (draw, contrast, time)."""
    return draws["difference"].reshape(len(draws["trend"]), -1, draws["trend"].shape[1])


def terms_of_curve(draws: Draws, group: int) -> list[np.ndarray]:
    """The arrays (draw, time) whose sum is a group's mean."""
    return [draws["trend"], *([differences(draws)[:, group - 1]] if group else [])]


def difference_of(draws: Draws, contrast: Contrast) -> np.ndarray:
    """Shaped (draw, time)."""
    (a, b), stored = contrast, differences(draws)
    return (
        stored[:, a - 1] if b == 0 else -stored[:, b - 1] if a == 0 else stored[:, a - 1] - stored[:, b - 1]
    )


def means(draws: Draws) -> np.ndarray:
    """Every group's, shaped (draw, group, time)."""
    return draws["trend"][:, None] + np.pad(differences(draws), ((0, 0), (1, 0), (0, 0)))


def from_means(means: np.ndarray) -> dict[str, np.ndarray]:
    """The reverse of `means`."""
    return {"trend": means[:, 0], "difference": means[:, 1:] - means[:, :1]}


def of_median_subject(draws: Draws, parts: Draws) -> Draws:
    """The draws with the curves that the model is written in."""
    return {**draws, **from_means(means(draws) - parts["lift"])} if "lift" in parts else draws


def relinked(draws: Draws, data: SeriesData) -> Draws:
    """The curves under the link whose differences are the scale that was asked for."""
    if data.effect == data.own_scale:
        return draws
    return from_means(LINKS[data.effect].link(LINKS[data.own_scale].inverse_link(means(draws))))
