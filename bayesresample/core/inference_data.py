"""The one conversion to ArviZ."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from bayesresample.errors import InputError
from bayesresample.version import __version__

MOST_POINTWISE = 200_000_000


def check_pointwise(size: int) -> None:
    """``size`` is the draws times the rows."""
    if size > MOST_POINTWISE:
        raise InputError(f"Draws times rows is past the limit of {MOST_POINTWISE:,}. Fit with fewer draws.")


def build_tree(
    groups: Mapping[str, Mapping[str, Any]],
    dims: Mapping[str, list[str]] | None = None,
    coords: Mapping[str, Any] | None = None,
) -> Any:
    """An ``xarray.DataTree`` in ArviZ's layout. Draws are shaped (chain, draw, ...)."""
    from arviz_base import from_dict

    tree = from_dict(
        dict(groups), dims=dims, coords=coords, sample_dims=["chain", "draw"], check_conventions=False
    )
    tree["posterior"].attrs.update(inference_library="bayesresample", inference_library_version=__version__)
    return tree


def for_installed_arviz(tree: Any) -> Any:
    """The tree itself for ArviZ 1, and an ``InferenceData`` for ArviZ 0.x, which Python 3.11 gets."""
    if not version("arviz").startswith("0."):
        return tree
    import arviz

    return arviz.from_datatree(tree)
