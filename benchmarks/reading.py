"""The time and memory that `read_table` takes on large files, beside `pandas.read_csv`.

    python -m benchmarks.reading

The targets are three times pandas' time, and ten times the file's size in memory beyond the imports.
Where pandas would leave the work undone, it is given the options that it needs.
"""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import bayesresample as br
from benchmarks.peers import wanted
from benchmarks.timing import best_seconds, in_new_process

ROWS = 10**6


def files() -> Iterator[tuple[str, pd.DataFrame, dict, dict, dict]]:
    """A name, a table, and the options with which pandas writes it, pandas reads it and we read it."""
    rng = np.random.default_rng(0)
    number, value = np.arange(ROWS), rng.normal(50, 10, ROWS).round(4)
    group, time = rng.choice(["control", "treated"], ROWS), rng.integers(50, size=ROWS)
    plain = pd.DataFrame({"id": number, "group": group, "time": time, "value": value})
    european = {"sep": ";", "decimal": ","}
    yield "commas", plain, {}, {}, {}
    yield "semicolons", plain, european, european, {}
    yield "missing values", plain.assign(value=np.where(time, value, np.nan)), {"na_rep": "NA"}, {}, {}
    yield "one decimal", plain.round(1), {}, {}, {}
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(time, "D")
    yield "dates", plain.assign(time=days), {}, {"parse_dates": ["time"]}, {}
    seconds = pd.Timestamp("2024-01-01") + pd.to_timedelta(37 * number, "s")
    yield "distinct times", plain.assign(time=seconds), {}, {"parse_dates": ["time"]}, {}
    as_labels = {"dtype": {"id": "str", "group": "str"}}
    yield "declared labels", plain.assign(id=number // 20), {}, as_labels, {"labels": ["id", "group"]}
    yield "text IDs", pd.DataFrame({"id": [f"P{k:07}" for k in number], "value": value.round(3)}), {}, {}, {}


def megabytes(path: Path, options: dict) -> tuple[float, float]:
    """The peak of a new process that reads the file, and how far that is above one that only imports."""
    start = "import bayesresample as br; br.read_table"
    peak = in_new_process(f"{start}({str(path)!r}, **{options})")[1]
    return peak, peak - in_new_process(start)[1]


def report(name: str, path: Path, ours: dict, peer: Callable[[], object]) -> None:
    own, theirs = best_seconds(lambda: br.read_table(path, **ours)), best_seconds(peer)
    size, (peak, used) = path.stat().st_size / 2**20, megabytes(path, ours)
    print(
        f"A million rows with {name}: {own:.3f} s, {own / theirs:.1f} times pandas' {theirs:.3f} s"
        + " MISSED" * (own > 3 * theirs)
        + f"; {used:.0f} MB, {used / size:.1f} times the file's {size:.0f} MB ({peak:.0f} MB with imports)"
        + " MISSED" * (used > 10 * size),
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "large.csv"
        for name, table, writing, theirs, ours in files() if wanted("reading") else ():
            table.to_csv(path, index=False, **writing)
            report(name, path, ours, lambda options=theirs: pd.read_csv(path, **options))
