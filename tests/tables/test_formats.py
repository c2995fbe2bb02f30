"""Workbooks, archives, and the formats of other programs."""

import datetime
import io
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

import bayesresample as br
from bayesresample.core.times import as_times
from tests.tables.reading import read

TABLE = pd.DataFrame({"id": ["007", "7", "NA"], "n": [3, 10, 2], "y": [1.234, np.nan, -2.5]})
WRITERS = {
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "dta": lambda table, path: table.to_stata(path, write_index=False),
    "new.dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "xpt": pyreadstat.write_xport,
}


def workbook(*rows, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book)
    book.save(stream := io.BytesIO())
    return stream.getvalue()


@pytest.mark.parametrize("ending", WRITERS)
def test_a_typed_format_keeps_its_types(ending, tmp_path):
    WRITERS[ending](TABLE, path := tmp_path / f"table.{ending}")
    pd.testing.assert_frame_equal(br.read_table(path), TABLE)
    table = read(path.read_bytes(), columns=["Y"], labels=["N"], na=-2.5)
    assert (table["N"].cat.categories.tolist(), table["Y"].count()) == (["2", "3", "10"], 1)


@pytest.mark.parametrize("write", [pyreadstat.write_dta, pyreadstat.write_sav])
def test_value_labels(write, tmp_path):
    table = pd.DataFrame({"arm": [2, 1, 2], "age": [31, 99, 45]})
    meanings = {"arm": {1: "placebo", 2: "drug"}, "age": {99: "refused"}}
    write(table, path := tmp_path / "labelled", variable_value_labels=meanings)
    with pytest.warns(br.ReliabilityWarning, match="'age' was read as its codes, of which 99 is 'refused'"):
        found = br.read_table(path)
    assert found.to_dict("list") == {"arm": ["drug", "placebo", "drug"], "age": [31, 99, 45]}
    assert found["arm"].cat.categories.tolist() == ["placebo", "drug"]
    with pytest.warns(br.ReliabilityWarning, match="1 is 'placebo'"):
        assert br.read_table(path, na=99, numbers="arm").sum().tolist() == [5, 76]


def test_an_index_with_a_name_is_a_column(tmp_path):
    TABLE.set_index("id").to_parquet(tmp_path / "table")
    pd.testing.assert_frame_equal(br.read_table(tmp_path / "table"), TABLE)


def test_a_missing_reader_names_the_extra(tmp_path, monkeypatch):
    pyreadstat.write_sav(TABLE, tmp_path / "table.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(br.InputError, match=r"bayesresample\[formats\]"):
        br.read_table(tmp_path / "table.sav")


def test_an_archive_must_hold_one_file(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "data.zip", "w") as archive:
        archive.writestr("data/a.csv", "x\n1.5\n")
    assert br.read_table(path)["x"].tolist() == [1.5]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.csv", "x\n2.5\n")
    with pytest.raises(br.InputError, match=r"holds data/a\.csv, b\.csv"):
        br.read_table(path)


def test_the_limit_of_size_holds_after_unpacking(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesresample.tables.sources.MOST_BYTES", 1000)
    for name in ("plain.csv", "packed.csv.gz"):
        pd.DataFrame({"x": [1] * 1000}).to_csv(tmp_path / name, index=False)
        with pytest.raises(br.InputError, match="past the limit"):
            br.read_table(tmp_path / name)


def test_a_workbooks_cell_types_are_respected():
    day, hour = datetime.datetime(2024, 1, 2), datetime.timedelta(hours=1)
    table = read(
        workbook(
            ["id", "version", "mixed", "day", "spent", "done"],
            ["01", "1.1", 1.234, day, 36 * hour, True],
            ["02", "1.10", "2,5", day + 30 * hour, 2 * hour, False],
            ["03", "1.9", "#DIV/0!", day, hour, True],
        )
    )
    assert table[["id", "version", "mixed", "done"]].fillna(0).to_numpy().T.tolist() == [
        ["01", "02", "03"],
        ["1.1", "1.10", "1.9"],
        [1.234, 2.5, 0],
        [1, 0, 1],
    ]
    assert table["day"].tolist() == [day, day + 30 * hour, day]
    assert as_times(table["spent"]).tolist() == [36 * hour, 2 * hour, hour]


def test_a_label_in_merged_cells_belongs_to_each_row():
    rows = [["g", "x"], ["a", 1], [None, 2], ["b", 3], [None, None], ["c", 4]]

    def merge(book):
        for cells in ("A2:A3", "A4:A5", "B4:B5"):
            book.active.merge_cells(cells)

    table = read(workbook(*rows, change=merge))
    assert table.fillna(0).to_dict("list") == {"g": list("aabbc"), "x": [1, 2, 3, 0, 4]}


def test_a_name_merged_over_two_rows_of_headings():
    def merge(book):
        book.active.merge_cells("A1:A2")
        book.active.merge_cells("B1:D1")

    rows = [["id", "Weight"], [None, "a", "b", "c"], [1, 4.2, 4.8, 6.3], [2, 5.6, 4.1, 5.1]]
    assert list(read(workbook(*rows, change=merge))) == ["id", "a", "b", "c"]


@pytest.mark.parametrize("state", ["visible", "hidden"])
def test_the_sheet_is_the_only_one_in_view_with_a_table(state):
    def add_sheets(book):
        book.create_sheet("notes", 0).append(["Read me"])
        book.create_sheet("old", 1).sheet_state = state
        for cell in ["x", 7, 8, 9, 10]:
            book["old"].append([cell])

    content = workbook([], [None, "x"], [None, 1], [None, 2], [None, 3], change=add_sheets)
    if state == "visible":
        with pytest.raises(br.InputError, match="sheet="):
            read(content)
    table = read(content, sheet="Sheet" if state == "visible" else None, by_line=True)
    assert table.to_dict() == {"x": {3: 1, 4: 2, 5: 3}}
    assert read(content, sheet="old")["x"].tolist() == [7, 8, 9, 10]
