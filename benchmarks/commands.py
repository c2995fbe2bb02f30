"""Whole processes: start-up, each command, and reading a large file.

    python -m benchmarks.commands [start-up] [reading]

Each figure is the best of three new processes, with the kernels already in their cache.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bayesresample as br
from benchmarks.peers import wanted
from benchmarks.timing import best_seconds, in_new_process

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


def reading(folder: Path) -> None:
    rng, path, n = np.random.default_rng(0), folder / "large.csv", 10**6
    columns = {
        "id": np.arange(n),
        "group": rng.choice(["control", "treated"], n),
        "time": rng.integers(50, size=n),
    }
    table = pd.DataFrame(columns | {"value": rng.normal(50, 10, n).round(4)})
    for name, options in (("commas", {}), ("semicolons", {"sep": ";", "decimal": ","})):
        table.to_csv(path, index=False, **options)
        own, peer = (
            best_seconds(lambda: br.read_table(path)),
            best_seconds(lambda o=options: pd.read_csv(path, **o)),
        )
        print(
            f"A million rows with {name}: {own:.2f} s, {own / peer:.2f} times pandas.read_csv's {peer:.2f} s"
            + " MISSED" * (own > 2 * peer)
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if wanted("start-up"):
            start_up()
            commands(Path(scratch))
        if wanted("reading"):
            reading(Path(scratch))
