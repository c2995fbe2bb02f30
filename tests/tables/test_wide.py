"""Tables with a column per group or per time."""

import pandas as pd
import pytest

import bayesresample as br
from tests.tables.reading import read


def by(table, key):
    return table.groupby(key)["value"].agg(list).to_dict()


def test_a_column_that_ends_early_is_a_smaller_group():
    table = read("old,new\n1,4\n2,5\n3,\n", wide="group")
    assert table.to_numpy().tolist() == [
        [1, "old", 1],
        [2, "old", 2],
        [3, "old", 3],
        [1, "new", 4],
        [2, "new", 5],
    ]


@pytest.mark.parametrize("heading", ["", "Unnamed: 0", "Mouse", "Animal ID", "#"])
def test_row_numbers_are_no_group(heading):
    table = read(f"{heading},a,b\n0,5.5,7\n1,6.5,8\n", wide="group")
    assert by(table, "group") == {"a": [5.5, 6.5], "b": [7, 8]}
    assert "The groups are the columns a, b, and not" in table.attrs["notes"][0]


def test_a_column_that_counts_is_asked_about():
    text = "Plot,a,b\n" + "".join(f"{k},5.25,7\n" for k in range(1, 6))
    with pytest.raises(br.InputError, match="'Plot' counts up by one"):
        read(text, wide="group")
    assert set(read(text, wide=["a", "b"])["group"]) == {"a", "b"}


@pytest.mark.parametrize("heading", ["Mean", "SD", "Total", "N"])
def test_a_column_that_may_summarise_the_groups_is_asked_about(heading):
    with pytest.raises(br.InputError, match=f"'{heading}' could summarise the others"):
        read(f"a,b,{heading}\n5.5,7,6.25\n6.5,8,7.25\n", wide="group")


@pytest.mark.parametrize("wide", ["group", ["a", "b", "c"]])
def test_a_stray_cell_removes_no_group(wide):
    text = "a,b,c\n5.1,6,9\n4.8,7,>10\n5.3,5,8\n"
    with pytest.raises(br.InputError, match="'c' holds numbers, but has '>10' on line 3"):
        read(text, wide=wide, columns=["value"])
    with pytest.warns(br.ReliabilityWarning, match="left out: line 3"):
        assert by(read(text, wide=wide, na=">10"), "group")["c"] == [9, 8]


@pytest.mark.parametrize("header", ["a,,,b,,", "a,a,a,b,b,b"])
def test_replicates_belong_to_their_heading(header):
    table = read(f"{header}\n1,2,3,11,12,13\n4,5,6,14,15,\n", wide="group")
    assert by(table, "group") == {"a": [1, 4, 2, 5, 3, 6], "b": [11, 14, 12, 15, 13]}
    assert table.pivot(index="row", columns="group", values="value").diff(axis=1)["b"].dropna().eq(10).all()


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("day 0,day 7,day 14", [0, 7, 14]),
        ("0,7,14", [0, 7, 14]),
        ("D-3,D0,D3", [-3, 0, 3]),
        ("weight_0,weight_0.5,weight_1", [0, 0.5, 1]),
        ("6h,12h,2d", list(pd.to_timedelta([6, 12, 48], unit="h"))),
        ("0:30,1:00,36:00", list(pd.to_timedelta([0.5, 1, 36], unit="h"))),
        ("2024-01-31,2024-02-29,2024-03-31", list(pd.date_range("2024-01-31", periods=3, freq="ME"))),
    ],
)
def test_columns_named_for_times(header, times):
    table = read(f"id,age,{header}\n1,30,1,2,\n2,40,4,5,6\n", wide="time")
    assert by(table.fillna({"value": 0}), "time") == dict(zip(times, [[1, 4], [2, 5], [0, 6]], strict=True))
    assert table["age"].tolist() == [30, 40] * 3


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("baseline,week 1,week 2,week 3", "'baseline' in column 2"),
        ("week 1,week 2,week 3,month 6", "'month 6' in column 5"),
        ("a,b,c,d", "does not pick out"),
    ],
)
def test_a_column_with_no_time_is_asked_about(header, cause):
    with pytest.raises(br.InputError, match=cause):
        read(f"id,{header}\n1,1,2,3,4\n2,4,5,6,7\n", wide="time")
