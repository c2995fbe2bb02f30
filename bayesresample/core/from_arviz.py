"""Draws that were made elsewhere, in ArviZ's layout, as a `Posterior`."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesresample.core.diagnostics import Sampling, frozen_chain, trajectory_doubts, undefined_doubts
from bayesresample.core.inference_data import variables_of
from bayesresample.core.posterior import Posterior
from bayesresample.core.variables import Variable
from bayesresample.errors import ConvergenceWarning, InputError, ModelWarning, warn

GIVEN = "given"  # the method of such a posterior


def is_arviz(given: Any) -> bool:
    """A Dataset or DataArray may hold plain data, so it counts only if it has draws."""
    library = {kind.__module__.partition(".")[0] for kind in type(given).__mro__}
    if "xarray" in library and not hasattr(given, "children"):
        return "draw" in given.dims or "draw" in given.coords
    return bool(library & {"xarray", "arviz"})


def posterior_from(given: Any) -> Posterior:
    """From a DataTree or InferenceData, or its posterior alone, or one variable of that."""
    groups = _datasets(given)
    if "posterior" not in groups:
        raise InputError("The ArviZ object has no posterior group. Pass the group that holds the draws.")
    about = groups["posterior"].attrs
    variables = {
        name: replace(own, may_be_constant=True) for name, own in _draws(groups["posterior"]).items()
    }
    if not variables or min(own.values.shape[1] for own in variables.values()) < 4:
        raise InputError("The posterior needs a numeric variable with at least 4 draws in each chain.")
    others: dict[str, dict[str, Variable]] = {
        name: _draws(groups[name]) for name in ("sample_stats", "posterior_predictive") if name in groups
    }
    if "observed_data" in groups:
        others["observed_data"] = variables_of(groups["observed_data"])
    statistics = others.get("sample_stats", {})
    diverging = statistics.get("diverging")
    notes = [warn(doubt, ModelWarning) for doubt in undefined_doubts(variables)]
    notes += [warn(doubt, ConvergenceWarning) for doubt in trajectory_doubts(statistics)]
    library = about.get("inference_library")
    return Posterior(
        variables=variables,
        method=GIVEN,
        seed=0,
        heading=f"Posterior from {library}" if library else "Posterior",
        notes=notes,
        sampling=Sampling(
            divergences=None if diverging is None else diverging.values.astype(np.int64),
            fault=frozen_chain(variables.values()),
            remedy="Run the sampler for longer, or reparameterise the model.",
        ),
        groups=others,
    )


def _datasets(given: Any) -> dict[str, Any]:
    import xarray

    if isinstance(given, xarray.DataArray):
        return {"posterior": given.to_dataset(name=given.name or "x")}
    if isinstance(given, xarray.Dataset):
        return {"posterior": given}
    if isinstance(given, xarray.DataTree):
        nodes = given.children or {"posterior": given}
        return {name: node.to_dataset() for name, node in nodes.items()}
    return {name: given[name] for name in given.groups()}


def _draws(dataset: Any) -> dict[str, Variable]:
    """The numeric variables that have draws, shaped (chain, draw, ...). The caller's stay writeable."""
    if "sample" in dataset.dims:
        dataset = _unstacked(dataset)
    drawn = [
        name for name, own in dataset.items() if "draw" in own.dims and own.dtype.kind in "biuf" and own.size
    ]
    dataset = dataset[drawn] if "chain" in dataset.dims else dataset[drawn].expand_dims("chain")
    return {name: replace(own, values=own.values.view()) for name, own in variables_of(dataset).items()}


def _unstacked(dataset: Any) -> Any:
    """The chains again, if they are whole. Otherwise the samples count as one chain."""
    if {"chain", "draw"} <= set(getattr(dataset.indexes.get("sample"), "names", ())):
        chains = dataset.unstack("sample")
        if chains.sizes["chain"] * chains.sizes["draw"] == dataset.sizes["sample"]:
            return chains
    return dataset.drop_vars(["sample", "chain", "draw"], errors="ignore").rename_dims(sample="draw")
