"""Numba's disk cache, made safe against damaged files and a full disk.

Numba unpickles and runs whatever it finds, and has no public hook for a check. With ``_nrt`` in
`compiled`, this is all that we use of its insides; tests/core/test_kernels.py fails if they change.
"""

import contextlib
import pickle
import zlib
from collections.abc import Callable
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class _CheckedFiles:
    """Each entry has a checksum, and says what it is for.

    Numba writes its index before an entry, so a failed write can leave the index pointing at an older one.
    """

    def __init__(self, files: Any, source_stamp: Any) -> None:
        self._files, self._stamp = files, source_stamp
        self.flush = files.flush

    def save(self, key: Any, data: Any) -> None:
        entry = dumps((key, self._stamp, data))
        self._files.save(key, (zlib.crc32(entry), entry))

    def load(self, key: Any) -> Any:
        try:
            checksum, entry = self._files.load(key) or (None, b"")
        except Exception:  # Unpickling rubbish can raise anything.
            with contextlib.suppress(OSError):
                self.flush()
            return None
        if not isinstance(entry, bytes) or zlib.crc32(entry) != checksum:
            return None
        saved_key, stamp, data = pickle.loads(entry)
        return data if (saved_key, stamp) == (key, self._stamp) else None


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self._cache_file, self._impl.locator.get_source_stamp())

    def save_overload(self, sig: Any, data: Any) -> None:
        # The disk may be full, or hold a damaged index that cannot be replaced. The kernel works anyway.
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


def cache_on_disk(dispatcher: Any) -> None:
    """Like ``cache=True``. Where no folder is writable the kernel is compiled in each process."""
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)
