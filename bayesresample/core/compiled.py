"""How kernels are compiled.

Numba's disk cache does not notice a change to a callee in another file, so kernels that call each
other stay in one file.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from bayesresample.core.kernel_cache import cache_on_disk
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


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    cache_on_disk(dispatcher)
    return cast(Function, dispatcher)


def _without_allocation(function: Function, fastmath: set[str]) -> Function:
    """Numba has no public switch for reference counting, which would cost more than a small helper's work."""
    return _compile(function, fastmath=fastmath, _nrt=False)


def kernel(function: Function) -> Function:
    """Compile on first use and cache on disk. The kernel releases the GIL and divides as NumPy does.

    It cannot allocate arrays.
    """
    return _without_allocation(function, {"contract"})


def kernel_of_type(signature: Any, function: Function) -> Function:
    """A kernel that is compiled at once. Only so can one that takes functions be cached."""
    dispatcher: Any = _compile(function)
    dispatcher.compile(signature)
    dispatcher.disable_compile()
    return dispatcher


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, which lets them use vector instructions."""
    return _without_allocation(function, {"contract", "reassoc", "nsz"})
