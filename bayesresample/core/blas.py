"""Keeping the linear algebra library to one thread while our own work runs.

Its threads spin as they wait for each other. Beside ours, or on a busy machine, that made a loop of small
products fifty times slower. They also sum in another order, so their number would alter the last digits.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Lock
from typing import Any


@dataclass
class _Limit:
    """Most libraries have one setting for the whole process, so the last user to leave restores it."""

    users: int = 0
    before: dict[str, Callable[[], None]] = field(default_factory=dict)  # how to restore each library
    lock: Lock = field(default_factory=Lock)


_LIMIT = _Limit()


@functools.lru_cache(maxsize=1)
def _libraries(n_modules: int) -> list[Any]:
    """The search takes milliseconds, and only an import can bring a new library."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


@contextmanager
def one_blas_thread() -> Iterator[Callable[[], None]]:
    """Gives a function for each new thread to call, as some libraries keep a setting for each thread."""
    libraries = _libraries(len(sys.modules))

    def limit() -> None:
        for library in libraries:
            library.set_num_threads(1)

    try:
        with _LIMIT.lock:
            _LIMIT.users += 1
            for library in libraries:
                restore = functools.partial(library.set_num_threads, library.num_threads)
                _LIMIT.before.setdefault(library.filepath, restore)
            limit()
        yield limit
    finally:
        with _LIMIT.lock:
            _LIMIT.users -= 1
            while _LIMIT.before and not _LIMIT.users:
                _LIMIT.before.popitem()[1]()
