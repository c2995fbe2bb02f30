"""Opening a saved result, whichever kind it is."""

from collections.abc import Callable

from bayesresample.core.posterior import Posterior
from bayesresample.core.storage import read_tree
from bayesresample.errors import InputError
from bayesresample.files import PathLike
from bayesresample.samplers.finite import FinitePosterior
from bayesresample.timeseries import storage
from bayesresample.timeseries.result import SeriesFit

_READERS: dict[str, Callable[..., Posterior | SeriesFit]] = {
    Posterior.KIND: Posterior.from_tree,
    FinitePosterior.KIND: FinitePosterior.from_tree,
    storage.KIND: SeriesFit.from_tree,
}


def load(path: PathLike) -> Posterior | SeriesFit:
    """Open a posterior or a series fit that ``save`` wrote, in this release or any earlier one.

    Opening a file never runs code. A formula is code, so a regression comes back as its `Posterior`,
    without ``predict``. To keep that too, pickle the result.

    Parameters
    ----------
    path
        The netCDF file.

    Returns
    -------
    Posterior or SeriesFit
        What was saved.
    """
    tree, about = read_tree(path)
    if about["kind"] not in _READERS:
        raise InputError(f"{path} holds a {about['kind']!r}. Upgrade bayesresample to open it.")
    return _READERS[about["kind"]](tree, about)
