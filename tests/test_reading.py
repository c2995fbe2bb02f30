"""Files as people save them give the clean table, or a message that names the cause."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesresample as br

CLEAN = pd.DataFrame(
    {
        "date": pd.to_datetime(["2024-01-05", "2024-01-19", "2024-02-02"] * 2),
        "diet": ["None"] * 3 + ["año"] * 3,
        "weight": [1200.5, 2.25, np.nan, -3.5, 15300.125, 7.0],
    }
)
TEXT = CLEAN.to_csv(index=False)
EUROPEAN = CLEAN.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y")
HEAD, BODY = TEXT.split("\n", 1)
RESPELLINGS = {
    "clean": TEXT,
    "Windows lines": TEXT.replace("\n", "\r\n"),
    "old Mac lines": TEXT.replace("\n", "\r"),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "Windows-1252": TEXT.encode("cp1252"),
    "semicolons and decimal commas": EUROPEAN,
    "declared separator": "sep=;\n" + EUROPEAN,
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": EUROPEAN.replace("1200,5", "1.200,5").replace("15300", "15 300"),
    "quoted thousands": TEXT.replace("1200.5", '"1,200.5"'),
    "bars": TEXT.replace(",", "|"),
    "title": "Feeding trial, 2024\n\n" + TEXT,
    "padded title": "Feeding trial;;\n;;\n" + EUROPEAN,
    "lines about the file": "Site,Madrid,Spain\nRun,4,2024\n\n" + TEXT,
    "comments": "# made by a balance, at noon, indoors\n"
    + TEXT.replace("\n2024-02", "\n# next month\n2024-02"),
    "empty rows": TEXT.replace("\n", "\n\n,,\n"),
    "stray spaces": TEXT.replace(",", " , ").replace("None", "None\u00a0"),
    "letter case": HEAD.upper() + "\n" + BODY,
    "units row": f"{HEAD}\n,,(g)\n{BODY}",
    "totals and footnote": TEXT + "Total,,16506.375\n\nSource: our laboratory\n",
    "repeated header": TEXT.replace("2024-01-05,año", f"{HEAD}\n2024-01-05,año"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "marks for missing": TEXT.replace("None,\n", "None,#DIV/0!\n"),
    "a dot for missing": TEXT.replace("None,\n", "None,.\n"),
    "typed minus and wide digits": TEXT.replace("-3.5", "\u22123.5").replace("2.25", "\uff12.25"),
    "day first": CLEAN.to_csv(index=False, date_format="%d/%m/%Y"),
    "month first": CLEAN.to_csv(index=False, date_format="%m/%d/%y"),
    "month names": CLEAN.to_csv(index=False, date_format="%d %b %Y"),
    "long month names": CLEAN.to_csv(index=False, date_format="%B %d, %Y"),
}


def read(content, **options):
    return br.read_table(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def check_clean(table):
    pd.testing.assert_frame_equal(table.astype({"date": CLEAN["date"].dtype}), CLEAN)


@pytest.mark.parametrize("kind", RESPELLINGS)
def test_a_respelling_gives_the_clean_table(kind):
    check_clean(read(RESPELLINGS[kind], columns=list(CLEAN)))


def test_a_workbook_with_notes_first_and_an_offset_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="notes", header=False, index=False)
        CLEAN.to_excel(book, sheet_name="data", startrow=3, startcol=2, index=False)
    check_clean(br.read_table(tmp_path / "book.xlsx"))
    with pd.ExcelWriter(tmp_path / "book.xlsx", mode="a") as book:
        CLEAN.to_excel(book, sheet_name="again", index=False)
    with pytest.raises(br.InputError, match="sheet="):
        br.read_table(tmp_path / "book.xlsx")
    check_clean(br.read_table(tmp_path / "book.xlsx", sheet="again"))


@given(
    st.lists(st.integers(-(10**7), 10**7), min_size=1, max_size=20),
    st.sampled_from([";,", "\t,", "\t.", ",.", ";."]),
)
def test_any_numbers_survive_any_convention(hundredths, marks):
    table = pd.DataFrame({"label": "a", "x": np.array(hundredths) / 100})
    assert (
        read(table.to_csv(index=False, sep=marks[0], decimal=marks[1], float_format="%.2f"))["x"].tolist()
        == table["x"].tolist()
    )


def test_one_column():
    assert read("weight\n1,5\n2,25\n3\n")["weight"].tolist() == [1.5, 2.25, 3]
    assert read("body weight\n1.5\n2\n")["body weight"].tolist() == [1.5, 2]


def test_labels_that_differ_by_case_or_spaces_are_merged_aloud():
    with pytest.warns(br.ReliabilityWarning, match="'Obese' as 'obese'"):
        table = read("group,x\nobese,1\nObese ,2\nobese,3\nlow fat,4\nlow  fat,5\n")
    assert table["group"].tolist() == ["obese"] * 3 + ["low fat"] * 2
    with pytest.warns(br.ReliabilityWarning, match="differ only by case"):
        br.jackknife(np.arange(20.0) ** 2, "mean", group=["ab", "Ab "] * 10)


def test_an_unlabelled_row_of_totals_is_left_out():
    table = read("a,b\n1,10\n2,20\n3,35\n4,40\n10,105\n")
    assert (len(table), table.attrs["notes"]) == (4, ["Line 6 is the total of the others, and was left out."])


def test_wide_tables():
    by_time = read("id,diet,day 0,day 7,day 14\n1,a,1,2,\n2,b,4,5,6\n", wide="time")
    assert by_time[["id", "time", "value"]].dropna().to_numpy().tolist() == [
        [1, 0, 1],
        [2, 0, 4],
        [1, 7, 2],
        [2, 7, 5],
        [2, 14, 6],
    ]
    assert read("id,diet,0,7,14\n1,a,1,2,\n2,b,4,5,6\n", wide="time").equals(by_time)
    by_group = read("old,new\n1,4\n2,5\n3,\n", wide="group")
    assert by_group.to_numpy().tolist() == [
        [1, "old", 1],
        [2, "old", 2],
        [3, "old", 3],
        [1, "new", 4],
        [2, "new", 5],
    ]


@pytest.mark.parametrize(
    ("content", "cause", "remedy", "first"),
    [
        ("d,x\n01/02/2024,1\n03/04/2024,2\n", "dayfirst=", {"dayfirst": True}, pd.Timestamp("2024-02-01")),
        ("x;g\n1.234;a\n2.500;b\n", "decimal=", {"decimal": ","}, 1234),
        ('x,g\n"1,234",a\n"2,500",b\n', "decimal=", {"decimal": ","}, 1.234),
        ("x,g\n5,a\n-999,b\n", "na=-999", {"na": -999}, 5),
        ("g,x\nAA,1\nAa,2\naa,3\n", "keep_case", {"keep_case": True}, "AA"),
        ("1,2\n3,4\n5,6\n", "no header", {"header": 1}, 3),
        ("群,体重\n対照群,1\n投与群,2\n".encode("cp932"), "encoding|not a", {"encoding": "cp932"}, "対照群"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, cause, remedy, first):
    with pytest.raises(br.InputError, match=cause):
        read(content)
    assert read(content, **remedy).iloc[0, 0] == first


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,a\n1,2\n", "Several columns"),
        ("g,x\n" + "a,1\n" * 9 + "b,2,5\n", "Line 11 has more fields"),
        ("g,x\n" + "a,1\n" * 900 + "b,2,5\n", "line 902"),
        ("normal,6.1\nnormal,7\nobese,8\n", "no header"),
        (b"PK\x03\x04 and no more", "not a workbook"),
    ],
)
def test_a_broken_file_names_its_fault(content, cause):
    with pytest.raises(br.InputError, match=cause):
        read(content)


def test_a_large_untidy_file_reads_as_its_stream_does(tmp_path):
    labels = ["a", "b"] * 200 + [""] * 600_000 + ["7"] * 600_000 + ["a "]
    lines = [f"{label},{k},1.5\n" for k, label in enumerate(labels)]
    lines[700_000:700_000] = ["\n", '"two\nlines",3,.\n', ",,\n"]
    (path := tmp_path / "large.csv.gz").write_text("A title\n\ng,k,y\n" + "".join(lines) + "\nSource: us\n")
    table = br.read_table(path, by_line=True)
    pd.testing.assert_frame_equal(table, br.read_table(io.BytesIO(path.read_bytes()), by_line=True))
    assert table.dtypes.tolist() == ["str", "int64", "float64"]
    assert table["g"].value_counts().to_dict() == {"7": 600_000, "a": 201, "b": 200, "two lines": 1}
