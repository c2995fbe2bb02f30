"""Progress bars, always on standard error."""

import sys
import time
from types import TracebackType
from typing import Any, Self

_QUIET_SECONDS = 0.7


def wanted(progress: bool | None) -> bool:
    """Whether to show progress. ``None`` shows it on a terminal or in a notebook."""
    if progress is None:
        return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    return progress


def announce(message: str, progress: bool | None) -> None:
    """Explain a wait that has no bar."""
    if wanted(progress):
        print(message, file=sys.stderr, flush=True)


class Progress:
    """A bar that, unless it was asked for, appears only once the work proves slow."""

    def __init__(self, description: str, total: int, progress: bool | None) -> None:
        self._description, self._total, self._done = description, total, 0
        self._wanted = wanted(progress)
        self._due = time.monotonic() + (0 if progress else _QUIET_SECONDS)
        self._bar: Any = None

    def advance(self, steps: int) -> None:
        self._done += steps
        if self._bar is not None:
            self._bar.update(steps)
        elif self._wanted and time.monotonic() >= self._due:
            from tqdm import tqdm

            self._bar = tqdm(desc=self._description, total=self._total, initial=self._done, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        if self._bar is not None:
            self._bar.close()
