"""Starts a step of Stan's work and clears up after it, even when the user's Python is killed.

Run as a script with the step's command as its arguments, and its folder as TMPDIR. A first line on standard
input starts the step. A second one, or the end of the input when the parent dies, ends it. This imports
nothing of the package, so that it starts at once.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import sys


def _end(step: subprocess.Popen[bytes]) -> None:
    """With all that it started. It is not awaited before this, so its ID cannot have passed to another."""
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(step.pid)], capture_output=True, check=False)
    else:
        with contextlib.suppress(OSError):
            os.killpg(step.pid, signal.SIGKILL)
    step.wait()


def _main(command: list[str], folder: str) -> None:
    # A service manager signals every process at once, and the parent's end will follow.
    signal.signal(signal.SIGTERM, lambda *_: None)
    try:
        if sys.stdin.readline().strip() == "start":
            step = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, start_new_session=True
            )
            # The parent reads this pipe until the step closes it.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.stdin.readline()
            _end(step)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _main(sys.argv[1:], os.environ["TMPDIR"])
