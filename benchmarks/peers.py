"""Timing a job beside its peers, R included."""

import shutil
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from benchmarks.timing import best_seconds

# A peer times itself, and returns its seconds.
Peer = Callable[[], float]
_BUDGET = 0.4
_R_TIMER = """
data <- read.csv("{path}"); invisible(suppressMessages({{ {setup} }}))
job <- function() suppressWarnings({{ {code} }})
times <- c()
while (sum(times) < {budget} || (length(times) < 2 && times[1] < 5 * {budget})) {{
  start <- Sys.time(); job(); times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
}}
cat(min(times) / {per})
"""


def python(work: Callable[[], object], scale: float = 1) -> Peer:
    """``scale`` is for a peer that runs only a share of the job."""
    return lambda: scale * best_seconds(work, _BUDGET)


def r(setup: str, code: str, scale: float = 1, /, *, per: str = "1", **columns) -> Peer:
    """R code, which finds the columns in ``data``. The time is divided by ``per``, which is R too."""

    def seconds() -> float:
        if shutil.which("Rscript") is None:
            raise SystemExit("These benchmarks need R, with boot, coin, mcmc, MCMCpack and sandwich.")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "data.csv")
            pd.DataFrame(columns or {"unused": [0]}).to_csv(path, index=False)
            script = _R_TIMER.format(path=path.as_posix(), setup=setup, code=code, budget=_BUDGET, per=per)
            ran = subprocess.run(
                ["Rscript", "-"], input=script, stdout=subprocess.PIPE, text=True, check=True
            )
        return scale * float(ran.stdout)

    return seconds


@dataclass(frozen=True)
class Job:
    name: str
    ours: Callable[[], object]
    peers: dict[str, Peer]
    target: float = 2

    def measure(self, size: str) -> dict:
        self.ours()  # Compiles.
        # Ours is timed before and after the peers, as the machine's speed drifts.
        before = best_seconds(self.ours, _BUDGET / 2)
        theirs = {name: peer() for name, peer in self.peers.items()}
        seconds = before if before > 2 else min(before, best_seconds(self.ours, _BUDGET / 2))
        tracemalloc.start()
        self.ours()
        megabytes = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        fastest = min(theirs, key=theirs.get)
        ratio = theirs[fastest] / seconds
        others = ", ".join(f"{name} {1000 * time:,.1f}" for name, time in theirs.items())
        print(
            f"{self.name}, {size}: {1000 * seconds:,.2f} ms, {megabytes:.1f} MB; "
            f"{verdict(ratio, self.target)} [{others}]",
            flush=True,
        )
        return {"job": self.name, "ms": 1000 * seconds, "MB": megabytes, "ratio": ratio, "peer": fastest}


def verdict(ratio: float, target: float) -> str:
    return f"{ratio:,.1f}x" + f", target {target:,}x" * bool(target) + " MISSED" * bool(ratio < target)


def wanted(name: str) -> bool:
    """Words on the command line pick the jobs that have them in their names."""
    return not sys.argv[1:] or any(word.lower() in name.lower() for word in sys.argv[1:])


def run(jobs: Callable[..., Iterator[Job]], sizes: Iterable) -> None:
    """Time the jobs at each size, and end with a table that has a line for each."""
    warnings.simplefilter("ignore")
    rows = [job.measure(str(size)) for size in sizes for job in jobs(size) if wanted(job.name)]
    if not rows:
        return
    print("\n| Job | Our ms | Ratio | Largest MB | Fastest peer |\n|---|---|---|---|---|")
    for name, own in pd.DataFrame(rows).groupby("job", sort=False):
        times, ratios = (
            " · ".join(f"{v:,.{int(v < 10)}f}" for v in own[column]) for column in ("ms", "ratio")
        )
        print(f"| {name} | {times} | {ratios} | {own['MB'].max():.0f} | {', '.join(own['peer'].unique())} |")
    print(flush=True)
