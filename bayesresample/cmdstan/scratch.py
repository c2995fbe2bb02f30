"""A folder for one run of Stan that leaves nothing behind."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bayesresample.cmdstan import janitor


@contextmanager
def scratch(parent: Path | None = None, *, also: str | None = None) -> Iterator[Path]:
    """A new folder. However the block or the process ends, it goes, with the processes that name it.

    ``also`` is another folder that is removed only if this process is killed.
    """
    folder = (parent or Path(tempfile.gettempdir())) / f"bayesresample-{secrets.token_hex(8)}"
    command = [sys.executable, "-P", "-X", "utf8", janitor.__file__]
    # Its own session keeps the janitor out of reach of a Ctrl-C or a closing terminal.
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as guard:
        try:
            assert guard.stdin is not None
            guard.stdin.write("".join(f"{path}\n" for path in (folder, also) if path).encode())
            folder.mkdir(mode=0o700)
            yield folder
            shutil.rmtree(folder, ignore_errors=True)
        except BaseException:
            janitor.clear(str(folder))
            raise
        finally:
            guard.kill()
