"""Timing a job beside its peers, R included."""

import shutil
import subprocess
import tempfile
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from benchmarks.timing import best_seconds

_R_TIMER = """
data <- read.csv("{path}"); {setup}
job <- function() {{ {code} }}
times <- c()
while (sum(times) < 1 || (length(times) < 2 && times[1] < 5)) {{
  start <- Sys.time(); job(); times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(min(times))
"""


def r_seconds(setup: str, code: str, **columns) -> float:
    """The best time of some R code, which finds the columns in ``data``. Start-up is not counted."""
    if shutil.which("Rscript") is None:
        raise SystemExit("These benchmarks need R, with the packages boot, car, coin and mcmc.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        pd.DataFrame(columns or {"unused": [0]}).to_csv(path, index=False)
        script = _R_TIMER.format(path=path.as_posix(), setup=setup, code=code)
        return float(
            subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True).stdout
        )


def report(
    job: str, ours: Callable[[int | None], object], peers: dict[str, float], target: float = 2
) -> None:
    """Print our time on all cores and on one, our peak allocation, and the ratio to the fastest peer."""
    ours(None)  # Compiles.
    everywhere, alone = (best_seconds(lambda workers=workers: ours(workers)) for workers in (None, 1))
    tracemalloc.start()
    ours(None)
    megabytes = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    fastest = min(peers, key=peers.get)
    others = ", ".join(f"{name} {1000 * seconds:,.1f}" for name, seconds in peers.items())
    ratio = peers[fastest] / everywhere
    print(
        f"{job}: {1000 * everywhere:,.2f} ms, {megabytes:.1f} MB; {ratio:.1f}x {fastest} "
        f"({peers[fastest] / alone:.1f}x on one core), target {target}x{' MISSED' * (ratio < target)}   "
        f"[{others}]",
        flush=True,
    )
