"""Files as people save them give the clean table, or a message that names the cause."""

import bz2
import gzip
import io
import lzma

import numpy as np
import pandas as pd
import pytest

import bayesresample as br
from tests.tables.reading import column, read, read_quietly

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
    "spaces and decimal commas": CLEAN.to_csv(index=False, sep=" ", decimal=",", na_rep="NA"),
    "a station's line above": "TOA5,CR1000,1234,Daily\n" + TEXT,
    "settings right above": "Instrument,UV-1800,x\nOperator,JS,y\n" + TEXT,
    "a rule under the names": f"{HEAD}\n-----+----+---\n{BODY}".replace(",", "|"),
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
    "dates as Stata writes them": CLEAN.to_csv(index=False, date_format="%d%b%Y"),
    "old Mac lines under a title": ("Title\n\n" + TEXT).replace("\n", "\r"),
    "mixed line ends": TEXT.replace("\n", "\r\n", 3),
    "a title with a comma": "Feeding trial, spring\n" + TEXT,
    "a long preamble": "# a remark, and another\n" * 400 + TEXT,
    "a header behind a hash": "# made by NumPy\n# " + TEXT,
    "headings over the names": "Design,,Outcome\n" + TEXT,
    "a code fence": f"```csv\n{TEXT}```\n",
    "a footnote with many commas": TEXT + "Note: a, b, c, d, e\n",
    "a Markdown table": "".join(
        f"| {row.replace(',', ' | ')} |\n" for row in [HEAD, "---,---,---", *BODY.split()]
    ),
    "money": TEXT.replace("1200.5", '"$1,200.50"').replace("-3.5", "($3.50)").replace("2.25", "$2.25"),
    "a minus at the end": TEXT.replace("-3.5", "3.5-"),
    "exponents": TEXT.replace("1200.5", "1.2005E+03").replace("-3.5", "-35e-1"),
    "NUL and an end-of-file mark": TEXT.replace("None", "None\0") + "\x1a",
    "accents as macOS stores them": TEXT.replace("ñ", "n\u0303", 1),
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
}


@pytest.mark.parametrize("kind", RESPELLINGS)
def test_a_respelling_gives_the_clean_table(kind):
    table = read_quietly(RESPELLINGS[kind], columns=list(CLEAN))
    pd.testing.assert_frame_equal(table.astype({"date": CLEAN["date"].dtype}), CLEAN)


@pytest.mark.parametrize(
    ("encoding", "label"),
    [("utf-8", "β-blocker"), ("utf-16", "β-blocker"), ("cp1252", "4 °C"), ("cp1252", "5 €")],
)
def test_one_letter_outside_ascii_is_decoded(encoding, label):
    assert read(("g,x\n" + "placebo,1\n" * 40 + f"{label},2\n").encode(encoding))["g"].iloc[-1] == label


def test_the_separator_is_the_one_that_leaves_values_whole():
    assert read("score,picked\n" + "4,a;b;c\n" * 50)["score"].sum() == 200
    assert read("Trial, spring\ndiet;gain, kg\n" + "low;1,5\n" * 50)["gain, kg"].sum() == 75
    assert list(read("k,text\n1,A title\n" + "2,7.5\t8.5\t9.5\n" * 50)) == ["k", "text"]
    assert read("Mouse ID,score\nMouse 1,25\nMouse 2,30\n")["score"].sum() == 55


def test_one_column():
    assert read("weight\n1,5\n2,25\n3\n")["weight"].tolist() == [1.5, 2.25, 3]
    assert read("body weight\n1.5\n2\n")["body weight"].tolist() == [1.5, 2]
    assert read("profit\n(9000)\n300\n450\n")["profit"].tolist() == [-9000, 300, 450]


def test_a_table_that_r_wrote_with_spaces_and_row_names():
    table = read('"g" "x"\n"1" "low fat" 1.5\n"2" "control" NA\n')
    assert table.fillna(0).to_dict("list") == {"column 1": [1, 2], "g": ["low fat", "control"], "x": [1.5, 0]}


def test_row_names_beside_empty_cells_and_names_that_are_also_labels():
    table = read("B\tV\tY\n1\tV\tVictory\t111\n2\tI\tMarvel\t\n3\tV\tVictory\t157\n")
    assert (table["B"].tolist(), table["Y"].sum()) == (["V", "I", "V"], 268)


def test_rows_that_no_separator_splits_are_pointed_out():
    with pytest.warns(br.ReliabilityWarning, match="read as one column"):
        read('"len,supp,dose"\n"4.2,VC,0.5"\n"11.5,VC,0.5"\n')


def test_a_table_that_numpy_wrote():
    np.savetxt(text := io.StringIO(), [[1.5, 2], [2.5, 3]], header="a run of the model\nx y")
    assert read(text.getvalue()).to_dict("list") == {"x": [1.5, 2.5], "y": [2, 3]}
    assert read("full name\nAnn Lee\nBo Diddley\n").shape == (2, 1)


def test_a_misspelt_column_of_labels_is_not_passed_over():
    with pytest.raises(br.InputError, match="'ids' is not a column"):
        read("id,x\n1,2\n", labels="ids")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["12%", "7.5 %", "-3%", "0", "(2%)"], [12, 7.5, -3, 0, -2]),
        (["$1,250.50", "-$3", "$-4", "$(5.00)", "6"], [1250.5, -3, -4, -5, 6]),
        (["1.250,50 €", "-3,00 €", "12 €"], [1250.5, -3, 12]),
        (["CHF 1'250.50", "CHF 20"], [1250.5, 20]),
        (["₹1,25,000", "₹900"], [125000, 900]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["2.5", "2.50", "7", "7.0", "Inf"], [2.5, 2.5, 7, 7, np.inf]),
        (["5,968E+03", "4,513E+03"], [5968, 4513]),
        (["01", "02", "12"], [1, 2, 12]),
    ],
)
def test_numbers_as_people_write_them(cells, values):
    assert column(*cells).tolist() == values


def test_a_unit_in_every_cell_of_a_measured_column():
    assert column("12.5 kg", "9 kg", numbers="x").tolist() == [12.5, 9]
    assert column("5 mg", "10 mg").tolist() == ["5 mg", "10 mg"]
    with pytest.raises(br.InputError, match=r"'1\.2 kg' on line 3"):
        column("900 g", "1.2 kg", numbers="x")
    with pytest.raises(br.InputError, match="'14n' on line 2"):
        column("14n", "67", "72", numbers="x")


def test_a_listed_mark_is_missing_in_any_spelling():
    assert column("1.5", "-999.0", "-999", "lost", "NA", na=[-999, "lost"]).isna().tolist() == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("content", "cause", "remedy", "first"),
    [
        ("d,x\n01/02/2024,1\n03/04/2024,2\n", "dayfirst=", {"dayfirst": True}, pd.Timestamp("2024-02-01")),
        ("x;g\n1.234;a\n2.500;b\n", "decimal=", {"decimal": ","}, 1234),
        ('x,g\n"1,234",a\n"2,500",b\n', "decimal=", {"decimal": ","}, 1.234),
        ("x\tg\n1.234\ta\n2.345\tb\n1,5\tb\n", "decimal=", {"decimal": "."}, 1.234),
        ('x,answers\n1.234,"1,2"\n2.345,"2,3"\n', "decimal=", {"decimal": "."}, 1.234),
        ("x,g\n5,a\n-999,b\n", "line 3.*na=-999", {"na": -999}, 5),
        ("g,x\nNA,1\nEU,2\nAS,3\n", 'na=""', {"na": ""}, "NA"),
        ("v,x\n1.10,1\n1.9,2\n1.1,3\n", "labels='v'", {"labels": "v"}, "1.10"),
        ("v,x\n1.10,1\n1.9,2\n1.1,3\n", "numbers='v'", {"numbers": "v"}, 1.1),
        ("1,2\n3,4\n5,6\n", "no header", {"header": 1}, 3),
        ("Operator,Ann\nRun,4\n\ng,x\na,1\nb,2\n", "header=4", {"header": 4}, "a"),
        ("群,体重\n対照群,1\n投与群,2\n".encode("cp932"), "encoding=", {"encoding": "cp932"}, "対照群"),
        ("g,x\na,1\n".encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, "a"),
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
        ("y,g\n1,000,a\n2,500,b\n", "Line 2 has more fields"),
        ("g,x\n" + "a,1\n" * 9 + "b,2,5\n", "Line 11 has more fields"),
        ("g,x\n" + "a,1\n" * 900 + "b,2,5\n", "Line 902 has more fields"),
        ('g,x\na,1\n",2\n",3\nb,4\n', "quote on line 3"),
        ('g,x\na,1\n"b,2\nb,4\n', "never closed"),
        ("g,x\na,$1\nb,$3\nc,€2\n", "is in [$], but has '€2' on line 4"),
        ("g,x\na,12%\nb,0.15\n", "is in %, but has '0.15' on line 3"),
        ("<table><tr><td>1</td></tr>\n</table>", "HTML, XML or JSON"),
        ('[{"x": 1}, {"x": 2}]', "HTML, XML or JSON"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (gzip.compress(TEXT.encode())[:40], "cannot be unpacked"),
        (b"PAR1\x15 and no more", "cannot be read"),
    ],
    ids=lambda given: repr(given)[:30],
)
def test_a_broken_file_names_its_fault(content, cause):
    with pytest.raises(br.InputError, match=cause):
        read(content)
