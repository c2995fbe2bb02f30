"""The kernels that Python calls.

Numba's disk cache notices a change only to a kernel's own file and to what it closes over. So the parts are
compiled into the kernels and are not cached themselves, and each kernel closes over a digest of their files.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayesresample.core.compiled import kernel
from bayesresample.timeseries import components
from bayesresample.timeseries.gibbs import article, given, mixing, subjects, sweep

_TEXTS = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
_PARTS = [Path(components.__file__).read_bytes(), *(text for text in _TEXTS if b"\nfrom numba" in text)]
_DIGEST = hashlib.sha256(b"".join(_PARTS)).hexdigest()


def entry(part: Callable[..., Any], digest: str = _DIGEST) -> Callable[..., Any]:
    """A part of the kernels, compiled so that Python can call it."""

    def call(*arguments: Any) -> Any:
        digest  # noqa: B018
        return part(*arguments)

    return kernel(call)


collect = entry(subjects.collect)
set_events = entry(mixing.set_events)
run_chain = entry(sweep.run_chain)
run_article_chain = entry(article.run_chain)
evaluate = entry(given.evaluate)
