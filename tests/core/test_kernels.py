"""All that we use of Numba's insides: the disk cache, and kernels without reference counting."""

import resource
import runpy
from contextlib import contextmanager

import numba
import numpy as np
import pytest

from bayesresample.core.compiled import kernel, kernel_of_type, summing_kernel


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Makes a kernel as a new process would, from a file whose cache is beside it."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def start(factor=3, compiler=kernel):
        (tmp_path / "kernels.py").write_text(f"def scale(x):\n    return x * {factor}\n")
        return compiler(runpy.run_path(str(tmp_path / "kernels.py"), run_name=__name__)["scale"])

    return start


def comes_from_cache(scale, expected=6):
    assert scale(2) == expected
    return bool(scale.stats.cache_hits)


@contextmanager
def no_file_above(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def garble_machine_code(saved):
    """The file still unpickles, so only a checksum can tell."""
    at = saved.index(b"\x7fELF") + 64 if b"\x7fELF" in saved else len(saved) // 2
    return saved[:at] + b"\xcc" * 40 + saved[at + 40 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[::-1], garble_machine_code]
)
def test_a_damaged_cache_is_rebuilt(suffix, damage, start, tmp_path):
    assert not comes_from_cache(start())
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert not comes_from_cache(start())
    assert comes_from_cache(start())


def test_a_kernel_with_a_signature_is_cached_too(start):
    def typed(function):
        return kernel_of_type(numba.int64(numba.int64), function)

    assert [comes_from_cache(start(compiler=typed)) for _ in "ab"] == [False, True]


@pytest.mark.parametrize("room", [0, 2000])
def test_a_full_disk_neither_breaks_a_call_nor_brings_back_old_code(room, start, tmp_path):
    """With 2,000 bytes the index is written, and names the entry of the older source."""
    start(3)(2)
    changed = start(50)
    with no_file_above(room):
        assert changed(2) == 100
    assert not list(tmp_path.rglob("*.tmp.*"))
    assert [comes_from_cache(start(50), 100) for _ in "ab"] == [False, True]


@pytest.mark.parametrize("compiler", [kernel, summing_kernel])
def test_kernels_count_no_references_and_so_cannot_allocate(compiler):
    def allocate(n):
        return np.empty(n)

    with pytest.raises(numba.TypingError, match="array passed into the function"):
        compiler(allocate)(3)
