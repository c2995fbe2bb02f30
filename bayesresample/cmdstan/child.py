"""Running one of the `steps` in a process and a folder of its own, which leave nothing behind."""

import contextlib
import json
import os
import pickle
import secrets
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from bayesresample.cmdstan import janitor, steps

_PYTHON = [sys.executable, "-P", "-u", "-X", "utf8"]


class StepError(Exception):
    """The message is what the step said. Its caller knows what that means to the user."""


@contextlib.contextmanager
def _janitor(folder: Path) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """The janitor's input, and the step's output."""
    # Its own session keeps the janitor out of reach of a Ctrl-C or a closing terminal.
    with subprocess.Popen(
        [*_PYTHON, "-S", janitor.__file__, *_PYTHON, steps.__file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(folder)),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as guard:
        assert guard.stdin is not None and guard.stdout is not None
        try:
            yield guard.stdin, guard.stdout
        finally:
            # Closing the pipe would not do, as a fork of this process may hold it open.
            with contextlib.suppress(OSError):
                guard.stdin.write(b"stop\n")
                guard.stdin.close()
            guard.wait()


def run_step(
    step: Callable[..., Any],
    parent: Path | None = None,
    watch: Callable[[str], None] = lambda line: None,
    **arguments: Any,
) -> Any:
    """What ``step(folder, **arguments)`` returns. The folder is in ``parent``. ``watch`` sees its lines."""
    folder = (parent or Path(tempfile.gettempdir())) / f"bayesresample-{secrets.token_hex(8)}"
    last: deque[str] = deque(maxlen=5)
    with _janitor(folder) as (orders, output):
        try:
            folder.mkdir(mode=0o700)
            with (folder / steps.JOB).open("wb") as file:
                pickle.dump((step.__name__, arguments), file, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise StepError(f"Cannot write in {folder.parent}: {error.strerror}.") from error
        orders.write(b"start\n")
        orders.flush()
        for line in (raw.decode(errors="replace").rstrip() for raw in output):
            if line.startswith(steps.FAILED):
                raise StepError(json.loads(line.removeprefix(steps.FAILED)))
            watch(line)
            last.append(line)
        if not (folder / steps.OUTCOME).exists():
            raise StepError("\n".join(["Its process was ended, perhaps for lack of memory.", *last]))
        with (folder / steps.OUTCOME).open("rb") as file:
            return pickle.load(file)
