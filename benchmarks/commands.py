"""Whole processes: start-up, and each command.

    python -m benchmarks.commands

Each figure is the best of three new processes, with the kernels already in their cache.
"""

import tempfile
from pathlib import Path

import bayesresample as br
from benchmarks.peers import wanted
from benchmarks.timing import in_new_process

DATA = Path(br.datasets.__file__).parent
ENERGY = [str(DATA / "energy.csv"), "--value", "energy", "--group", "group"]
SERIES = [str(DATA / "two_group_article.csv"), "--time", "time", "--value", "value", "--group", "group"]


def best(code: str) -> tuple[float, float]:
    return min(in_new_process(code)[:2] for _ in range(3))


def start_up() -> None:
    sample = "import numpy as np; x = np.random.default_rng(0).normal(size=30)\n"
    for job, ours, theirs, most in (
        ("import", "import bayesresample", "import pandas", 1),
        (
            "small script",
            sample + "import bayesresample as br; print(br.bootstrap(x, 'mean').interval())",
            sample + "from scipy import stats; print(stats.bootstrap((x,), np.mean).confidence_interval)",
            1.5,
        ),
    ):
        (own, _), (peer, _) = best(ours), best(theirs)
        print(
            f"{job}: {own:.2f} s, {own / peer:.2f} times the peer's {peer:.2f} s"
            + " MISSED" * (own > most * peer)
        )


def commands(folder: Path) -> None:
    report = ["--report", str(folder / "report.html")]
    for name, arguments in {
        "--help": ["--help"],
        "bootstrap": ["bootstrap", *ENERGY],
        "test": ["test", *ENERGY],
        "regression": ["regression", str(DATA / "iq.csv"), "--formula", "math ~ verbal"],
        "compare": ["compare", *ENERGY],
        "compare --report": ["compare", *ENERGY, *report],
        "series": ["series", *SERIES, "--subject", "id"],
        "series --report": ["series", *SERIES, "--subject", "id", *report],
    }.items():
        code = (
            f"import contextlib, bayesresample.cli as c\nwith contextlib.suppress(SystemExit): "
            f"c.main({arguments})"
        )
        print("{}: {:.2f} s, {:.0f} MB".format(name, *best(code)))


if __name__ == "__main__" and wanted("start-up"):
    start_up()
    with tempfile.TemporaryDirectory() as scratch:
        commands(Path(scratch))
