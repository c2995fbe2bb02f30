"""Polars and Arrow tables give what pandas gives, and a reader's notes travel."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal

import bayesresample as br
from bayesresample.core.frames import as_pandas

ENERGY = br.datasets.energy().assign(high=lambda rows: rows["energy"] > 9)
GROUPS = {"value": "energy", "group": "group", "rng": 1}
CALLS = {
    "bootstrap": lambda table: br.bootstrap(table, "median", **GROUPS),
    "bayesian": lambda table: br.bayesian_bootstrap(table, "mean", **GROUPS),
    "jackknife": lambda table: br.jackknife(table, "mean", **GROUPS),
    "columns": lambda table: br.bootstrap(table["energy"], "mean", group=table["group"], rng=1),
    "permutation": lambda table: br.permutation_test(table, **GROUPS),
    "bootstrap test": lambda table: br.bootstrap_test(table, **GROUPS),
    "contingency": lambda table: br.contingency_test(table, value="high", group="group"),
    "regression": lambda table: br.regression("energy ~ group", table, rng=1),
    "validation": lambda table: br.cross_validate("energy ~ group", table, rng=1),
    "rebalance": lambda table: br.rebalance(table, by="high", rng=1),
    "compare": lambda table: br.compare(table, "mean", **GROUPS),
    "compare a formula": lambda table: br.compare("energy ~ group", table, rng=1),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table], ids=["polars", "arrow"])
def test_another_librarys_table_gives_the_same_answer(call, convert):
    assert_frame_equal(*(call(own).summary().reset_index(drop=True) for own in (convert(ENERGY), ENERGY)))


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_readers_notes_reach_the_result(call):
    table = ENERGY.copy()
    table.attrs["notes"] = ["Line 9 was left out."]
    assert call(table).notes.count("Line 9 was left out.") == 1


def test_long_ids_orders_and_zones_survive():
    when = pd.Timestamp("2026-03-29 03:00", tz="Europe/Paris")
    columns = {
        "id": [10**17 + 1, None, 10**17 + 2],
        "dose": pl.Series(["low", "high", None], dtype=pl.Enum(["low", "high"])),
        "when": pl.from_pandas(pd.Series([when] * 3)),
    }
    for table in (as_pandas(pl.LazyFrame(columns)), as_pandas(pl.DataFrame(columns).to_arrow())):
        assert table["id"].dropna().tolist() == [10**17 + 1, 10**17 + 2]
        assert table["dose"].cat.categories.tolist() == ["low", "high"]
        assert np.array_equal(table["dose"].cat.codes, [0, 1, -1])
        assert (table["when"][0], str(table["when"].dt.tz)) == (when, "Europe/Paris")
