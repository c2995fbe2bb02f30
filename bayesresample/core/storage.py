"""Results as netCDF files in ArviZ's layout. docs/saving.md describes the format."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesresample.errors import InputError
from bayesresample.files import PathLike, atomic_path

if TYPE_CHECKING:
    from xarray import DataTree

_ATTRIBUTE = "bayesresample"


def write_tree(tree: "DataTree", about: Mapping[str, Any], path: PathLike) -> None:
    """Write the file whole or not at all. ``about`` needs a ``kind`` and a ``format_version``."""
    # netCDF attributes hold no nested or very large values, so all of it goes in one JSON text.
    text = json.dumps(about, default=lambda array: array.tolist())
    tree["posterior"].attrs.update({_ATTRIBUTE: text, "format_version": about["format_version"]})
    with atomic_path(path) as partial:
        # HDF5 crashes the process when a write fails, as on a full disk. So it writes to memory.
        partial.write_bytes(tree.to_netcdf(engine="h5netcdf"))


def read_tree(path: PathLike) -> tuple["DataTree", dict[str, Any]]:
    """The groups, and the ``about`` that was written with them."""
    import xarray

    try:
        with (
            Path(path).expanduser().open("rb") as file,
            xarray.open_datatree(file, engine="h5netcdf", decode_timedelta=True) as opened,
        ):
            tree = opened.load()
        return tree, json.loads(tree["posterior"].attrs[_ATTRIBUTE])
    except (OSError, ValueError, KeyError) as error:
        cause = getattr(error, "errno", None) and getattr(error, "strerror", None)
        raise InputError(
            f"Cannot load {path}: {cause or 'it is not a saved fit, or it is damaged'}."
        ) from None


def check_version(about: Mapping[str, Any], newest: int) -> None:
    if about["format_version"] > newest:
        raise InputError(
            f"The file has format version {about['format_version']}. Upgrade bayesresample to open it."
        )
