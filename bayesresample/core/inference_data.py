"""The one conversion to ArviZ."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesresample.core.variables import Variable
from bayesresample.errors import InputError
from bayesresample.version import __version__

if TYPE_CHECKING:
    from xarray import Dataset, DataTree

MOST_POINTWISE = 150_000_000  # at up to 48 bytes each


def check_pointwise(size: int) -> None:
    """``size`` is the draws times the rows."""
    if size > MOST_POINTWISE:
        raise InputError(f"Draws times rows is past the limit of {MOST_POINTWISE:,}. Fit with fewer draws.")


def build_tree(
    groups: Mapping[str, Mapping[str, Any]],
    dims: Mapping[str, list[str]] | None = None,
    coords: Mapping[str, Any] | None = None,
) -> "DataTree":
    """An ``xarray.DataTree`` in ArviZ's layout. Draws are shaped (chain, draw, ...)."""
    from arviz_base import from_dict

    tree = from_dict(
        dict(groups), dims=dims, coords=coords, sample_dims=["chain", "draw"], check_conventions=False
    )
    tree["posterior"].attrs.update(inference_library="bayesresample", inference_library_version=__version__)
    return tree


def arviz_name(name: str) -> str:
    """ArviZ reads a slash in a name as a path, so it gets the look-alike division slash."""
    return f"{name}_" if name in ("chain", "draw") else name.replace("/", "\u2215")


def tree_of(groups: Mapping[str, Mapping[str, Variable]]) -> "DataTree":
    """Variables of one name in several groups share their dimensions, as do dimensions of one name."""
    named = [(arviz_name(name), variable) for group in groups.values() for name, variable in group.items()]
    return build_tree(
        {key: {arviz_name(name): own.values for name, own in group.items()} for key, group in groups.items()},
        {name: list(map(arviz_name, own.coords)) for name, own in named if own.coords},
        {arviz_name(dim): np.asarray(labels) for _, own in named for dim, labels in own.coords.items()},
    )


def variables_of(group: "DataTree | Dataset") -> dict[str, Variable]:
    """One of ArviZ's groups as variables."""
    found = {}
    for name, array in group.data_vars.items():
        leading = [dim for dim in ("chain", "draw") if dim in array.dims]
        array = array.transpose(*leading, ...)
        coords = {str(dim): array[dim].to_numpy() for dim in array.dims[len(leading) :]}
        found[str(name)] = Variable(array.to_numpy(), coords)
    return found


def for_installed_arviz(tree: "DataTree") -> "DataTree":
    """The tree itself for ArviZ 1, and an ``InferenceData`` for ArviZ 0.x, which Python 3.11 gets."""
    if not version("arviz").startswith("0."):
        return tree
    import arviz

    return arviz.from_datatree(tree)
