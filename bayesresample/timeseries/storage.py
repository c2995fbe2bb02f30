"""A fit as ArviZ's groups, and as a netCDF file of them. docs/time-series-model.md describes the format."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesresample.core.diagnostics import COLUMNS
from bayesresample.core.inference_data import build_tree
from bayesresample.core.storage import check_version, write_tree
from bayesresample.files import PathLike
from bayesresample.timeseries.data import SeriesData
from bayesresample.timeseries.grid import Grid
from bayesresample.timeseries.sampling import CURVES

if TYPE_CHECKING:
    from bayesresample.timeseries.result import SeriesFit

FORMAT_VERSION = 1


def to_tree(fit: "SeriesFit", more: Mapping[str, Mapping[str, np.ndarray]] | None = None) -> Any:
    data, times = fit.data, fit.times
    constants = {"position": data.position, "group": data.group, "gap": np.append(data.grid.gap, np.nan)}
    groups = {
        "posterior": fit.draws,
        "sample_stats": {"diverging": fit.divergent > 0, "divergences": fit.divergent},
        "observed_data": {"value": data.value},
        "constant_data": constants | ({} if data.subject is None else {"subject_of_row": data.subject}),
    }
    dims = {name: ["time"] for name in (*CURVES, "drift", "gap")} | {"rows_of_subject": ["subject"]}
    dims |= {name: ["row"] for name in ("value", "position", "group", "subject_of_row")}
    naive = times.tz_convert(None) if getattr(times, "tz", None) is not None else times
    tree = build_tree(groups | dict(more or {}), dims, {"time": naive.to_numpy()})
    tree["posterior"].attrs.update(contrast=fit.contrast, engine=fit.engine, notes="\n".join(fit.notes))
    return tree


def save(fit: "SeriesFit", path: PathLike) -> None:
    data, tree = fit.data, to_tree(fit)
    about = {
        "format_version": FORMAT_VERSION,
        "kind": "two_group_series",
        "time_dtype": str(fit.times.dtype),
        "data": {name: getattr(data, name) for name in ("log", "labels", "names", "n_missing")},
        "diagnostics": {
            "index": list(fit.diagnostics.index),
            "data": fit.diagnostics[COLUMNS].to_numpy().tolist(),
        },
    } | {name: getattr(fit, name) for name in ("engine", "seed", "priors", "settings", "notes")}
    write_tree(tree, about, path)


def from_tree(tree: Any, about: Mapping[str, Any]) -> "SeriesFit":
    """A fit that `SeriesFit.save` wrote."""
    from bayesresample.timeseries.result import SeriesFit

    check_version(about, FORMAT_VERSION)
    constants = tree["constant_data"]
    dtype = pd.api.types.pandas_dtype(about["time_dtype"])
    times = pd.Index(tree["posterior"]["time"].to_numpy())
    data = SeriesData(
        grid=Grid(
            (times.tz_localize("UTC") if hasattr(dtype, "tz") else times).astype(dtype),
            constants["gap"].to_numpy()[:-1],
        ),
        position=constants["position"].to_numpy(),
        group=constants["group"].to_numpy(),
        subject=constants["subject_of_row"].to_numpy() if "subject_of_row" in constants else None,
        value=tree["observed_data"]["value"].to_numpy(),
        **about["data"] | {"labels": tuple(about["data"]["labels"])},
    )
    divergent = tree["sample_stats"]["divergences"].to_numpy()
    diagnostics = pd.DataFrame(**about["diagnostics"], columns=COLUMNS).rename_axis("variable")
    return SeriesFit(
        data=data,
        draws={str(name): values.to_numpy() for name, values in tree["posterior"].data_vars.items()},
        divergent=divergent,
        diagnostics=diagnostics.assign(divergences=divergent.sum()),
        **{name: about[name] for name in ("engine", "seed", "priors", "settings", "notes")},
    )
