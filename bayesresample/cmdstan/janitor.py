"""Clears up after Stan, even when Python is killed.

Run as a script, this waits for its standard input to close, which the end of its parent causes.
It imports nothing of the package, so that it starts at once.
"""

import contextlib
import os
import shutil
import sys


def clear(folder: str) -> None:
    """Remove a folder, and stop every process whose command line names it."""
    import psutil

    # The folder goes first: a chain that is still queued cannot start without it.
    shutil.rmtree(folder, ignore_errors=True)
    name = os.path.basename(folder)
    while users := [
        process
        for process in psutil.process_iter(["cmdline"])
        if any(name in word for word in process.info["cmdline"] or ()) and process.pid != os.getpid()
    ]:
        stopped = False
        for process in users:
            with contextlib.suppress(psutil.Error):
                for member in (*process.children(recursive=True), process):
                    member.kill()
                stopped = True
        if not stopped:
            break
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    for orphan in sys.stdin.read().splitlines():
        clear(orphan)
