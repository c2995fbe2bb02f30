"""A row is data unless it is proved not to be, and every row that is left out is named."""

import pandas as pd
import pytest

import bayesresample as br
from tests.tables.reading import read, read_quietly

MICE = "mouse,before,after\nm1,20.1,24.2\nm2,19.0,23.1\nm3,21.2,25.5\nm4,18.7,24.8\n"


@pytest.mark.parametrize("line", range(2, 8))
@pytest.mark.parametrize("stray", ["<0.05", "OVRFLW"])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_row_with_a_stray_cell_is_never_the_header(line, stray, gap):
    rows = [f"s{k},{k}.25\n" if k != line else f"{gap}s{k},{stray}\n" for k in range(2, 10)]
    text = "sample,conc\n" + "".join(rows)
    with pytest.raises(
        br.InputError, match=f"'conc' holds numbers, but has '{stray}' on line {line + len(gap)}"
    ):
        read(text)
    table = read(text, na=stray)
    assert (list(table), len(table), table["conc"].count()) == (["sample", "conc"], 8, 7)


@pytest.mark.parametrize(
    "text",
    [
        "year,unem,inf\n2001,4.5,2.1\n2002,5.1,1.7\n",
        "country,2019,2020\nChile,4.5,2.1\nPeru,5.1,1.7\n",
        "site,2024-01-01,2024-02-01\nnorth,4.5,2.1\nsouth,5.1,1.7\n",
        "subject,1,2,3\nA,1.5,2.2,3.1\nB,0.5,1.9,2.7\n",
        "#,g,x\n1,a,2.1\n2,b,1.7\n",
        "# of eggs,g,x\n1,a,2.1\n2,b,1.7\n",
        "name,town,pet\nAnn,Leeds,cat\nBo,York,dog\n",
    ],
)
def test_the_first_row_that_can_be_the_header_is(text):
    table = read(text)
    assert (",".join(table), len(table), table.attrs["notes"]) == (text.split("\n")[0], 2, [])


@pytest.mark.parametrize(
    "text",
    [
        "normal,6.1\nnormal,7\nobese,8\n",
        "s1,5.1,6.2,7.3\ns2,5.4,6.0,7.9\ns3,4.9,6.6,7.1\n",
        "Ann,<0.05\nBo,0.3\nCy,0.4\n",
        "s1,NA\ns2,3\ns3,4\n",
        "s1,ERR\ns2,3\ns3,4\n",
        "1.5\n2.5\n",
    ],
)
def test_a_first_row_of_data_is_not_lost_as_names(text):
    with pytest.raises(br.InputError, match=r"no header: line 1 .* header=1"):
        read(text)


@pytest.mark.parametrize(
    "extra",
    [
        "Response ID,Arm,How sure are you?\n"
        '"{""ImportId"":""_id""}","{""ImportId"":""a""}","{""ImportId"":""Q""}"\n',
        'Response ID,Arm,"How sure\nare you?"\n'
        '"{""ImportId"":""_id""}","{""ImportId"":""a""}","{""ImportId"":""Q""}"\n',
        "Response ID,Condition,How sure are you?\n",
        ",Response,Open-Ended Response\n",
    ],
)
def test_a_survey_has_its_names_in_the_first_row(extra):
    table = read(
        "ResponseId,Condition,Q1\n" + extra + "".join(f"R_{k}x,{'ab'[k % 2]},{k}\n" for k in range(6))
    )
    assert table["Q1"].tolist() == list(range(6))
    assert "descriptions of the columns: line" in table.attrs["notes"][0]


def test_each_line_that_is_left_out_is_named():
    text = "Trial 7\n\nmouse,before,after\n,g,g\n" + MICE.split("\n", 1)[1].replace("m3", "# new scale\nm3")
    with pytest.warns(br.ReliabilityWarning) as warned:
        table = read(
            text + "\nMean,19.75,24.4\nSD,1.14,1.02\nSEM,0.57,0.51\nn,4,4\n\nOur data\n", by_line=True
        )
    assert table.index.tolist() == [5, 6, 8, 9]
    assert table.attrs["notes"] == [
        "The header is on line 3. Left out above it: line 1.",
        "Left out as units or descriptions of the columns: line 4.",
        *(str(warning.message) for warning in warned),
    ]
    assert [str(warning.message).split(": ")[1] for warning in warned] == [
        "line 7.",
        "line 16.",
        "lines 11-14.",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "g,x\na,1\na,3\nSubtotal,4\nb,5\nb,7\nSubtotal,12\nTotal,16\n",
        "g,x\na,1\na,3\na Total,4\nb,5\nb,7\nb Total,12\nGrand Total,16\n",
        "g,x\na,1\na,3\nMean,2\nSD,1.41\nb,5\nb,7\nMean,6\nSD,1.41\n",
        "id,x\n1,1\n2,3\n3,5\n4,7\nAverage:,4\n",
        ",x\n,1\n,3\n,5\n,7\nmedian,4\nmax,7\n",
    ],
)
def test_summaries_with_a_label_and_the_arithmetic_are_left_out(text):
    with pytest.warns(br.ReliabilityWarning, match="summaries"):
        assert read(text)["x"].tolist() == [1, 3, 5, 7]


@pytest.mark.parametrize(
    "text",
    [
        "state,x\nND,1.5\nNE,2.5\nOH,3.5\nSC,1.1\nSD,7.2\n",
        "state,x\nND,1\nNE,2\nOH,3\nSD,1\nTN,7\n",
        "group,x\na,0\na,1\na,0\nb,1\nb,2\nb,4\n",
        "rating,x\nGood,4\nPoor,2\nAverage,3\nGood,5\nAverage,9\nPoor,1\nGood,6\nPoor,2\nAverage,1\n",
        "test,x\nHDL,1.4\nLDL,2.9\nTotal cholesterol,5.2\n",
        "name,x\nAnn,1\nBo,2\nCy,\n",
        "a,b\n1,2\nNA,NA\n3,4\nNA,NA\n",
        "tag,x\n#1,5\n# 2,6\nSource,7\n",
    ],
)
def test_rows_that_only_resemble_summaries_are_data(text):
    assert len(read(text)) == text.count("\n") - 1


def test_a_state_is_counted_in_the_total_below_it():
    assert len(read_quietly("state,x\nND,1.5\nNE,2.5\nSD,7.2\nTN,1\nTotal,12.2\n")) == 4


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (MICE + "Total,70.2,91.5\n", 6),
        (MICE + "SD,1.14,1.02\n", 6),
        (MICE + ",79.0,97.6\n", 6),
        (MICE.replace("m1", "Total,79,97.6\nm1"), 2),
        ("a,b\n4.17,4.81\n5.58,4.17\n5.18,4.41\n6.12,3.59\n5.2625,4.245\n", 6),
        ("a,b\n1,10\n2,20\n3,35\n4,40\n10,105\n", 6),
        ("grade,x\nExcellent,9\nGood,7\nAverage,8\nPoor,3\nBad,1\n", 4),
    ],
)
def test_half_a_proof_is_asked_about(text, line):
    with pytest.raises(br.InputError, match=f"Line {line} .*skip_lines={line}.*keep_lines={line}"):
        read(text)
    assert (len(read(text, skip_lines=line)), len(read(text, keep_lines=[line]))) == (4, 5)


def test_statistics_under_a_mean_with_no_label_are_asked_about_with_it():
    data = pd.DataFrame({"a": [4.17, 5.58, 5.18, 6.11, 4.5], "b": [4.81, 4.17, 4.41, 3.59, 5.87]})
    text = pd.concat([data, data.agg(["mean", "std", "sem"]).round(3)]).to_csv(index=False)
    with pytest.raises(br.InputError, match=r"Line 7 .* is the mean .*skip_lines=\[7, 8, 9\]"):
        read(text)
    pd.testing.assert_frame_equal(read(text, skip_lines=[7, 8, 9]), data)
    assert len(read("a,b\n1,2\n3,4\n1,4\n3,2\n2,3\n")) == 5


def test_settings_under_a_table_are_not_taken_for_the_table():
    wells = "".join(f"A{k},wt,2{k}.25\n" for k in range(8))
    text = f"Well,Sample,CT\n{wells}\nAnalysis Type,Singleplex\nControl,GAPDH\nConfidence,95.0\n"
    assert read(text, columns=["CT"])["CT"].sum() == 190


def test_a_plate_under_its_settings():
    text = "Version,3.11\n\nResults\n,1,2,3\nA,0.42,0.11,0.73\nB,0.58,0.64,0.10\nC,0.11,0.12,0.52\n"
    assert read_quietly(text)["2"].tolist() == [0.11, 0.64, 0.12]


def test_lines_are_counted_through_cells_with_line_breaks():
    with pytest.raises(br.InputError, match="'oops' on line 7"):
        read('"a\nremark",x\n"two\nlines",1.25\n\nfine,2.25\nfine,oops\n')


def test_a_large_untidy_file_reads_as_its_stream_does(tmp_path):
    labels = ["a", "b"] * 200 + [""] * 300_000 + ["7x"] * 300_000 + ["a "]
    lines = [f"{label},{k},1.25\n" for k, label in enumerate(labels)]
    lines[400_000:400_000] = ["\n", '"two\nlines",3,.\n', ",,\n"]
    (path := tmp_path / "large.csv").write_text("g,k,y\n" + "".join(lines) + "\n")
    table = br.read_table(path, by_line=True)
    pd.testing.assert_frame_equal(table, read(path.read_bytes(), by_line=True))
    assert table.dtypes.tolist() == ["str", "int64", "float64"]
    assert table["g"].value_counts().to_dict() == {"7x": 300_000, "a": 201, "b": 200, "two\nlines": 1}
    assert table.index[-1] == len(labels) + 5


def test_an_unknown_statistic_under_the_summaries_is_asked_about():
    text = MICE + "Mean,19.75,24.4\nSD,1.14,1.02\nCV,5.8,4.2\n"
    with pytest.raises(br.InputError, match="Line 8 follows the summaries"):
        read(text)
    assert len(read_quietly(text, skip_lines=8)) == 4


@pytest.mark.parametrize(
    "text",
    ["q,a\nx,yes\ny,no\n\nz,maybe\nu,no\nv,no\nt,no\nw,5\n", "who,c\nAnn,BLQ\n\nCy,BLQ\nDi,2.5\nEd,3\n"],
)
def test_a_row_of_words_after_a_blank_line_is_not_the_header(text):
    assert len(read(text, na="BLQ")) == text.count("\n") - 2
