"""`compare`, a fit's resampling check, and the commands, beside scripts that do the same work on SciPy.

    python -m benchmarks.reports [word ...]

The commands run inside this process, from a CSV file to printed text, so start-up is left out here and
timed by benchmarks.commands. The scripts get the model posterior from its closed form, with no diagnostics.
"""

import contextlib
import io
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.api as sm
from scipy import stats

import bayesresample as br
from bayesresample import cli
from benchmarks.peers import Job, python, run
from benchmarks.resampling import B, rng


def difference(a, b, axis):
    return b.mean(axis) - a.mean(axis)


def welch(a, b, axis):
    return difference(a, b, axis) / np.sqrt(
        a.var(axis) / (a.shape[axis] - 1) + b.var(axis) / (b.shape[axis] - 1)
    )


def samples_of(table: pd.DataFrame) -> list[np.ndarray]:
    return [own.to_numpy() for _, own in table.groupby("g")["y"]]


def scripted_bootstrap(table: pd.DataFrame, method: str = "percentile"):
    return stats.bootstrap(samples_of(table), difference, method=method, batch=500)


def scripted_test(table: pd.DataFrame):
    return stats.permutation_test(samples_of(table), welch, batch=500)


def scripted_regression(table: pd.DataFrame, count: int) -> None:
    x, y = sm.add_constant(table["x"].to_numpy()), table["y"].to_numpy()
    fits = [np.linalg.lstsq(x[rows], y[rows])[0] for rows in rng.integers(len(y), size=(count, len(y)))]
    np.quantile(fits, [0.025, 0.975], axis=0)


def scripted_comparison(table: pd.DataFrame) -> None:
    a, b = samples_of(table)
    stats.ttest_ind(a, b, equal_var=False).confidence_interval()
    scripted_bootstrap(table, "BCa"), scripted_test(table)
    stats.bootstrap((a - a.mean(), b - b.mean()), welch, method="percentile", batch=500)
    for draw in (
        lambda x: rng.dirichlet(np.ones(len(x)), B) @ x,
        lambda x: stats.t.rvs(len(x) - 1, x.mean(), stats.sem(x), B),
    ):
        np.quantile(draw(b) - draw(a), [0.025, 0.5, 0.975])


def scripted_groups(table: pd.DataFrame) -> None:
    for other in "bcde":
        scripted_comparison(table[table["g"].isin(["a", other])])


def scripted_logistic(table: pd.DataFrame, count: int) -> None:
    """Only the bootstrap of the odds ratios and the average effects, with no posterior."""
    x, y = sm.add_constant(table[["x", "z"]].to_numpy()), table["ill"].to_numpy()
    fits = [
        sm.Logit(y[rows], x[rows]).fit(disp=0).params for rows in rng.integers(len(y), size=(count, len(y)))
    ]
    slopes = [stats.logistic.pdf(x @ own).mean() * own for own in fits]
    np.quantile(np.c_[np.exp(fits), slopes], [0.025, 0.975], axis=0)


def larger_reports(n: int) -> Iterator[Job]:
    table = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "y", "z"])
    table = table.assign(g=np.resize(list("abcde"), n), ill=table["x"] / 2 > rng.logistic(size=n))
    peer = python(lambda: scripted_groups(table))
    yield Job("`compare` of five groups", lambda: br.compare(table, value="y", group="g"), {"SciPy": peer})
    peer = python(lambda: scripted_logistic(table, 200), B / 200)
    yield Job(
        "`compare` of a logistic formula", lambda: br.compare(table, "ill ~ x + z"), {"statsmodels": peer}
    )


def command(*arguments: str) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert cli.main(arguments) == 0


def commands(folder: str, n: int) -> Iterator[Job]:
    table = pd.DataFrame(
        {"g": np.resize(["a", "b"], n), "x": rng.normal(size=n), "y": rng.normal(9, 2, n)}
    ).round(4)
    table.to_csv(path := str(Path(folder, "data.csv")), index=False)
    yield Job(
        "`compare`",
        lambda: br.compare(table, value="y", group="g"),
        {"SciPy": python(lambda: scripted_comparison(table))},
    )
    for name, script in (
        ("compare", scripted_comparison),
        ("bootstrap", scripted_bootstrap),
        ("test", scripted_test),
    ):
        peer = python(lambda script=script: script(pd.read_csv(path)))
        yield Job(
            f"Command `{name}`", partial(command, name, path, "--value", "y", "--group", "g"), {"SciPy": peer}
        )
    peer = python(lambda: scripted_regression(pd.read_csv(path), 1000), B / 1000)
    yield Job(
        "Command `regression`", partial(command, "regression", path, "--formula", "y ~ x"), {"NumPy": peer}
    )


def series_check(size: tuple[int, int]) -> Iterator[Job]:
    n_times, n = size
    table = br.datasets.simulate_two_group(n_times=n_times, n_series=(n, n), missing=0, rng=1)
    curves = [own.to_numpy().reshape(n, n_times) for _, own in table.groupby("group")["value"]]

    def by_hand() -> None:
        stats.bootstrap(curves, welch, method="percentile", n_resamples=1000, batch=100)
        stats.permutation_test(curves, welch, n_resamples=1000, batch=100)

    fit = br.two_group_series(
        table, time="time", value="value", group="group", subject="id", engine="gibbs", draws=100
    )
    yield Job("A series fit's `compare()`", fit.compare, {"SciPy": python(by_hand, B / 1000)})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        run(partial(commands, scratch), (40, 1000, 10_000))
    run(larger_reports, (200, 2000, 10_000))
    run(series_check, ((8, 10), (24, 20), (240, 20)))
