"""Labels stay as they were typed, and a stray cell among numbers is pointed out."""

import pandas as pd
import pytest

import bayesresample as br
from tests.tables.reading import column, read


def test_declared_labels_are_as_typed_and_in_the_order_of_their_numbers():
    typed = ["10", "2", "1.10", "1.1", "b", "007", "7", "A", "TRUE", "1e3", "2024-01-05"]
    labels = column(*typed, labels="x")
    assert labels.tolist() == typed
    assert labels.cat.categories.tolist() == [
        "1.1",
        "1.10",
        "2",
        "007",
        "7",
        "10",
        "1e3",
        "2024-01-05",
        "A",
        "b",
        "TRUE",
    ]


@pytest.mark.parametrize("padding", [0, 500])
@pytest.mark.parametrize("end", ["", "\n", "\n\n", ",\n"])
@pytest.mark.parametrize(
    "ids", [["1", "01", "001"], [str(10**17 + k) for k in range(3)], ["9" * 25, "9" * 24 + "8"]]
)
def test_ids_that_numbers_would_merge_stay_text_at_any_length(ids, end, padding):
    ids = [str(k + 5) for k in range(padding)] + ids
    assert read("id,y\n" + "".join(f"{own},1.25\n" for own in ids) + end)["id"].tolist() == ids


@pytest.mark.parametrize(
    "cells",
    [
        ["Market 10", "Market 11", "Decoy 12"],
        ["2009-10", "2012-13", "2013-14"],
        ["1.2.10", "1.2.11"],
        ["(1)", "(2)"],
        ["<5", "5-10", ">10"],
        ["None", "-", "nd", "drug"],
    ],
)
def test_labels_that_resemble_something_else(cells):
    assert column(*cells).tolist() == cells


def test_na_is_missing_unless_the_marks_are_listed():
    cells = ["NA", "null", "wild"]
    assert column(*cells).isna().tolist() == column(*cells, na=-999).isna().tolist() == [1, 1, 0]
    assert column(*cells, na="missing").tolist() == cells
    assert column(*cells, na="NA").isna().tolist() == [1, 0, 0]
    assert column("1", ".", "2", labels="x").isna().tolist() == [0, 1, 0]


def test_slips_of_case_or_spacing_are_merged_aloud():
    with pytest.warns(br.ReliabilityWarning, match="'Obese' as 'obese'"):
        assert (
            column("obese", "Obese ", "obese", "low fat", "low  fat", columns=["x"]).tolist()
            == ["obese"] * 3 + ["low fat"] * 2
        )
    with pytest.warns(br.ReliabilityWarning, match="differ only by case"):
        br.jackknife(pd.Series(range(20)) ** 2, "mean", group=["ab", "Ab "] * 10)


@pytest.mark.parametrize("cells", [["Paris", "Versailles", "versailles"], ["AA", "Aa", "aa"]])
def test_a_column_that_has_no_role_keeps_its_case(cells):
    with pytest.warns(br.ReliabilityWarning, match="were kept apart.*labels='x'"):
        assert column(*cells).tolist() == cells
    assert column(*cells, columns=["k"]).tolist() == column(*cells, keep_case=True).tolist() == cells


def test_ids_that_differ_by_case_are_never_merged():
    ids = ["a0Bx", "a0bX", *(f"id{k}" for k in range(30))]
    assert column(*ids).tolist() == column(*ids, labels="x", keep_case=True).tolist() == ids
    with pytest.raises(br.InputError, match="keep_case"):
        column(*ids, labels="x")


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "5", "10"] * 4 + ["1O"],
        ["1.5", "2.5", "3.5", "n.d."],
        ["0.25", "0.5"] + ["<0.05"] * 8,
        ["0.25", "0.5", "0.75"] + ["BLQ"] * 8,
        [*map(str, range(900)), "about 7"],
        ["3", "4", "5", "none"],
        ["1", "2", "3", "4", "5"] * 6 + ["Unsure"] * 40,
    ],
)
def test_a_stray_cell_never_makes_a_factor(cells):
    line = cells.index(cells[-1]) + 2
    with pytest.raises(br.InputError, match=f"'x' holds numbers, but has '{cells[-1]}' on line {line}"):
        column(*cells)
    assert column(*cells, na=cells[-1]).sum() == sum(map(float, cells[: line - 2]))
    assert column(*cells, labels="x").tolist() == column(*cells, columns=["k"]).tolist() == cells


def test_codes_among_many_ids_are_labels_unless_the_column_is_named():
    families = ["136A", *map(str, range(120, 140))] * 3
    with pytest.warns(br.ReliabilityWarning, match="read as labels, because it has '136A' on line 2"):
        assert column(*families).tolist() == families
    with pytest.raises(br.InputError, match="labels='x'"):
        column(*families, columns=["x"])


def test_ids_keep_their_leading_zeros():
    assert column("01733", "90210").tolist() == ["01733", "90210"]
    assert column("045", "270", numbers="x").tolist() == [45, 270]


def test_the_advice_fits_the_stray_cell():
    with pytest.raises(br.InputError, match="would bias the result"):
        column("25", "<20", "31")
    with pytest.raises(br.InputError, match=r"na='ND' .* holds labels\.$"):
        column("25", "ND", "31", "ND", "40")
    with pytest.raises(br.InputError, match="must hold numbers, but has '4:05' on line 2"):
        column("4:05", "11:30", numbers="x")


@pytest.mark.parametrize("code", [-99, -999.9, 999, 9999])
def test_a_code_for_missing_is_never_averaged_in_silence(code):
    with pytest.raises(br.InputError, match=f"line 3.*na={code}"):
        column(41, code, 36)
    with pytest.warns(br.ReliabilityWarning, match=f"line 3.*na={code}"):
        column(41, code, 36, "ND", na="ND")
    assert column(41, code, 36, na=code).sum() == 77
    assert column(41, code, code / 2).count() == 3


def test_a_stray_cell_among_dates():
    with pytest.raises(br.InputError, match="holds dates, but has '2024-02-30' on line 4"):
        column("2024-02-01", "2024-02-15", "2024-02-30", columns=["x"])
    with pytest.warns(br.ReliabilityWarning, match="'2024-02-30' on line 4 among its dates"):
        column("2024-02-01", "2024-02-15", "2024-02-30")


def test_a_date_may_mark_a_gap():
    assert column("2024-02-01", "1900-01-01", na="1900-01-01").isna().tolist() == [False, True]


def test_a_century_is_not_guessed_for_a_likely_year_of_birth():
    assert column("13/01/75", "25/12/31").dt.year.tolist() == [1975, 2031]
    with pytest.raises(br.InputError, match="1945 or 2045"):
        column("13/01/45", "25/12/71")


def test_a_group_on_each_subjects_first_row_is_copied_down():
    text = "id,arm,y\n1,a,1\n2,b,2\n1,,3\n2,,4\n2,,5\n"
    with pytest.warns(br.ReliabilityWarning, match="'arm' is given on the first row of each 'id'"):
        assert read(text, labels=["id", "arm"])["arm"].tolist() == list("ababb")
    # Here the arm changes, so an empty cell could be either.
    assert read(text.replace("2,,4", "2,a,4"), labels=["id", "arm"])["arm"].count() == 3


@pytest.mark.filterwarnings("ignore:.*among its dates")
@pytest.mark.parametrize("last", [[], ["NA"], ["2024-02-30 10:00:00"], [" P7 "]])
@pytest.mark.parametrize(
    "cells",
    [[f"P{k}" for k in range(10_000)], list(pd.date_range("2024", periods=10_000, freq="37s").astype(str))],
    ids=["IDs", "times"],
)
def test_many_ids_or_times_are_read_as_few_are(cells, last):
    many, few = column(*cells, *last)[-50:], column(*[*cells, *last][-50:])
    pd.testing.assert_series_equal(many, few, check_index=False)
