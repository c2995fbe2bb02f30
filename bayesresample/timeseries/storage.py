"""A fit's data as ArviZ's groups and as text, and the way back. docs/time-series-model.md has the format."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import COLUMNS, shortfalls
from bayesresample.core.posterior import FORMAT_VERSION as POSTERIOR_VERSION
from bayesresample.core.posterior import Posterior
from bayesresample.core.storage import check_version
from bayesresample.core.variables import Variable
from bayesresample.models.families import SERIES_FAMILIES
from bayesresample.timeseries import variables, zones
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import Grid

FORMAT_VERSION = 2
# The released name, so that an older release tells its user to upgrade.
KIND = "two_group_series"
# The model of a format 1 fit with subjects. Its draws can be read, but it is not here to be checked.
RETIRED = "format 1"
_ABOUT_DATA = ("log", "labels", "names", "n_missing", "n_equal", "split_terms", "scale")


def data_groups(data: SeriesData) -> dict[str, dict[str, Variable]]:
    row = {"row": np.arange(len(data.value))}
    constants = {
        "position": Variable(data.position, row),
        "group": Variable(data.group, row),
        "gap": Variable(np.append(data.grid.gap, np.nan), {"time": variables.stored_times(data)}),
    }
    if data.subject is not None:
        constants["subject_of_row"] = Variable(data.subject, row)
    if data.size is not None:
        constants["size"] = Variable(data.size, row)
    if data.covariates:
        constants["x"] = Variable(data.x, row | {"term": list(data.covariates)})
    return {"observed_data": {"value": Variable(data.value, row)}, "constant_data": constants}


def record(data: SeriesData, posterior: Posterior, **about: Any) -> dict[str, Any]:
    """All that the groups do not hold."""
    times = data.grid.times
    return about | {
        "kind": KIND,
        "format_version": FORMAT_VERSION,
        "time_dtype": str(times.dtype),
        "utc_offsets": None if getattr(times, "tz", None) is None else zones.offsets(times),
        "family": data.family.name,
        "data": {name: getattr(data, name) for name in _ABOUT_DATA},
        "posterior": posterior.record(),
    }


def _times(tree: Any, about: Mapping[str, Any]) -> pd.Index:
    times = pd.Index(tree["posterior"]["time"].to_numpy())
    if zoned := re.fullmatch(r"datetime64\[(\w+), (.*)\]", about["time_dtype"]):
        return zones.in_zone(times.as_unit(zoned[1]), zoned[2], about.get("utc_offsets"))
    return times.astype(about["time_dtype"])


def _data(tree: Any, about: Mapping[str, Any]) -> SeriesData:
    constants = {name: own.to_numpy() for name, own in tree["constant_data"].data_vars.items()}
    terms = map(str, tree["constant_data"]["term"].to_numpy()) if "x" in constants else []
    return SeriesData(
        grid=Grid(_times(tree, about), constants["gap"][:-1]),
        position=constants["position"],
        group=constants["group"],
        subject=constants.get("subject_of_row"),
        value=tree["observed_data"]["value"].to_numpy(),
        size=constants.get("size"),
        family=SERIES_FAMILIES[about.get("family", "gaussian")],
        covariates={term: constants["x"][:, k] for k, term in enumerate(terms)},
        **about["data"] | {"labels": tuple(about["data"]["labels"])},
    )


def _from_format_1(tree: Any, about: Mapping[str, Any]) -> dict[str, Any]:
    """The record that format 2 has for the same fit."""
    table = pd.DataFrame(**about["diagnostics"], columns=COLUMNS)
    divergences = tree["sample_stats"]["divergences"].to_numpy()
    posterior = {
        "format_version": POSTERIOR_VERSION,
        "about": {"method": about["engine"], "seed": about["seed"], "heading": "", "notes": about["notes"]},
        "variables": {name: {} for name in tree["posterior"].data_vars},
        "sampling": {"settings": about["settings"]},
        "diagnostics": about["diagnostics"],
        "problems": shortfalls(table, int(divergences.sum()))
        + ["R-hat needs 2 chains"] * (len(divergences) == 1),
    }
    model = RETIRED if "subject_of_row" in tree["constant_data"] else "article"
    return {**about, "posterior": posterior, "model": model, "pairs": [(1, 0)]}


def read(tree: Any, about: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of the fit that was saved, in any format."""
    check_version(about, FORMAT_VERSION)
    if about["format_version"] == 1:
        about = _from_format_1(tree, about)
    posterior = Posterior.from_tree(tree, about["posterior"])
    parts = {name: group for name, group in posterior.groups.items() if name == variables.PARTS}
    return {
        "data": _data(tree, about),
        "posterior": replace(posterior, groups=parts),
        "model": about["model"],
        "priors": about["priors"],
        "pairs": tuple(map(tuple, about["pairs"])),
    }
