"""Small bundled tables and simulators, one function each. SOURCES.md in this folder credits them."""

from pathlib import Path

import numpy as np
import pandas as pd

from bayesresample.errors import InputError


def _bundled(name: str) -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name(f"{name}.csv"))


def energy() -> pd.DataFrame:
    """Daily energy expenditure in MJ, in a normal-weight and an obese group.

    Returns
    -------
    DataFrame
        22 rows of ``energy`` and ``group``.
    """
    return _bundled("energy")


def iq() -> pd.DataFrame:
    """The verbal and mathematical scores of 16 people.

    Returns
    -------
    DataFrame
        A row for each, with ``verbal`` and ``math``.
    """
    return _bundled("iq")


def acuity_paired() -> pd.DataFrame:
    """Letters read by 20 patients, with one eye treated by a blue laser and the other by a red.

    Returns
    -------
    DataFrame
        A row for each patient, with ``blue`` and ``red``.
    """
    return _bundled("acuity_paired")


def acuity_unpaired() -> pd.DataFrame:
    """The acuity of 20 patients who had one eye treated.

    Returns
    -------
    DataFrame
        A row for each, with ``acuity`` and the ``laser`` that was used.
    """
    return _bundled("acuity_unpaired")


def stages() -> pd.DataFrame:
    """The simulated similarity of 10 plots at each site, with 3 sites to each stage.

    Returns
    -------
    DataFrame
        A row for each plot, with ``similarity``, ``site`` and ``stage``.
    """
    return _bundled("stages")


def seven_values() -> pd.DataFrame:
    """Seven numbers, few enough to list every resample.

    Returns
    -------
    DataFrame
        One column, ``value``.
    """
    return _bundled("seven_values")


def exp_mean() -> pd.DataFrame:
    """Ten numbers on which the exponential of the mean shows its bias.

    Returns
    -------
    DataFrame
        One column, ``value``.
    """
    return _bundled("exp_mean")


def rounded_normal() -> pd.DataFrame:
    """100 simulated normal numbers, rounded so that they are heavily tied.

    Returns
    -------
    DataFrame
        One column, ``value``.
    """
    return _bundled("rounded_normal")


def simulate_imbalanced(n: int = 10_000, *, rng: int | np.random.Generator | None = None) -> pd.DataFrame:
    """A 0/1 ``y`` whose log odds are -2 + ``x1`` + ``x2``, with standard normal predictors. 18% are ones.

    Parameters
    ----------
    n
        How many rows.
    rng
        A seed or ``Generator``.

    Returns
    -------
    DataFrame
        ``y``, ``x1`` and ``x2``.
    """
    if not 1 <= n <= 10**8:
        raise InputError(f"n={n!r} must be from 1 to 100 million.")
    generator = np.random.default_rng(rng)
    x1, x2 = generator.standard_normal((2, n))
    return pd.DataFrame({"y": (generator.logistic(size=n) < x1 + x2 - 2).astype(int), "x1": x1, "x2": x2})


def two_group_article() -> pd.DataFrame:
    """One draw of `simulate_two_group`'s design, made in R.

    Returns
    -------
    DataFrame
        209 rows of ``time``, ``id``, ``group`` and ``value``.
    """
    return _bundled("two_group_article")


def simulate_two_group(
    *,
    n_times: int = 24,
    n_series: tuple[int, int] = (10, 7),
    noise: float = 0.3,
    shift: float = 0.5,
    window: tuple[int, int] | None = None,
    missing: float = 0.5,
    rng: int | np.random.Generator | None = None,
) -> pd.DataFrame:
    """Two groups of series that follow one period of a sine, where group 2 is shifted for a while.

    Parameters
    ----------
    n_times, n_series
        The times are 1 to ``n_times``. ``id`` numbers the series, through both groups.
    noise, shift
        The SD of the independent noise, and what group 2 gains inside the window.
    window
        The first and last shifted time. By default 8 to 12 of 24, and the same share of other lengths.
    missing
        The chance that each row is left out.
    rng
        A seed or ``Generator``.

    Returns
    -------
    DataFrame
        A row for each observation, with ``time``, ``id``, ``group`` and ``value``.

    Examples
    --------
    >>> simulate_two_group(missing=0, rng=1).shape
    (408, 4)
    """
    if n_times < 1 or len(n_series) != 2 or min(n_series) < 1 or n_times * sum(n_series) > 10**8:
        raise InputError(
            "n_times and the two n_series must be at least 1, and make at most 100 million rows."
        )
    if not (0 <= missing < 1 and noise >= 0):
        raise InputError(f"missing={missing!r} must be from 0 to below 1, and noise={noise!r} at least 0.")
    generator = np.random.default_rng(rng)
    first, last = window or (7 * n_times // 24 + 1, n_times // 2)
    time = np.tile(np.arange(1, n_times + 1), sum(n_series))
    group = np.repeat([1, 2], np.multiply(n_series, n_times))
    shifted = (group == 2) & (first <= time) & (time <= last)
    table = pd.DataFrame(
        {
            "time": time,
            "id": np.repeat(np.arange(1, sum(n_series) + 1), n_times),
            "group": group,
            "value": np.sin(2 * np.pi * time / n_times)
            + shift * shifted
            + generator.normal(0, noise, len(time)),
        }
    )
    return table[generator.random(len(table)) >= missing].reset_index(drop=True)
