"""How kernels are compiled.

Numba's disk cache does not notice a change to a callee in another file, so kernels that call each
other stay in one file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from bayesresample.core.progress import announce

Function = TypeVar("Function", bound=Callable[..., Any])


class _FirstCompilation(event.Listener):
    """Explains, once, the pause while a kernel that is not yet in the cache compiles."""

    told = False

    def on_start(self, compiling: Any) -> None:
        if not self.told and str(compiling.data["dispatcher"].py_func.__module__).startswith(
            "bayesresample."
        ):
            self.told = True
            announce("Compiling what this call needs. That takes some seconds, the first time only.", None)

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _FirstCompilation())


def _compile(function: Function, *signature: Any, **options: Any) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    njit: Any = numba.njit
    try:
        return cast(Function, njit(*signature, cache=True, **options)(function))
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return cast(Function, njit(*signature, **options)(function))


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. The kernel releases the GIL and divides as NumPy does.

    It cannot allocate: reference counting is off, as it would cost more than a small helper's own work.
    """
    return _compile(function, fastmath={"contract"}, _nrt=False)


def kernel_of_type(signature: Any, function: Function) -> Function:
    """A kernel that is compiled at once. Only so can one that takes functions be cached."""
    return _compile(function, signature)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, which lets them use vector instructions."""
    return _compile(function, fastmath={"contract", "reassoc", "nsz"}, _nrt=False)
