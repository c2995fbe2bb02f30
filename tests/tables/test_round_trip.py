"""Random tables, written in each dialect, come back equal or are refused with the cause."""

import csv
import datetime
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesresample as br
from tests.tables.reading import read_quietly

AWKWARD = [
    "NA",
    "null",
    "1.1",
    "1.10",
    "01",
    "1",
    "1e3",
    "TRUE",
    "SD",
    "Total",
    "Mean",
    "-",
    "(g)",
    "kg",
    "inf",
]
LABELS = st.one_of(
    st.sampled_from([*AWKWARD, "# 1", "12/3/24", "1,5", "Source: x", str(10**18), "a\nb"]),
    st.text("abAé°01 ,;|\"'.#-", min_size=1, max_size=6)
    .map(lambda text: " ".join(text.split()))
    .filter(bool),
)
ROWS = st.lists(
    st.tuples(
        LABELS,
        st.dates(datetime.date(1970, 1, 1), datetime.date(2039, 1, 1)),
        st.integers(-(10**8), 10**8).map(lambda hundredths: hundredths / 100),
        st.none() | st.integers(0, 500),
    ),
    min_size=3,
    max_size=12,
)
DIALECTS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from([",", ";", "\t", "|", "workbook"]),
        "marks": st.sampled_from([",.", ".,", " ,"]),
        "number": st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:.2f}%", "{:.10e}"]),
        "date": st.sampled_from(["%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y"]),
        "missing": st.sampled_from(["", "NA", ".", "#N/A"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "above": st.sampled_from([[], [["A title"], []], [["# exported"]]]),
        "below": st.sampled_from([[], [[]], [[], ["Source: a test"]]]),
    }
)
NAMES = ["label", "day", "amount", "count"]
DECLARED = {"labels": "label", "na": "", "keep_case": True}


def written(rows, dialect):
    def spelt(cell):
        if isinstance(cell, datetime.date):
            return cell.strftime(dialect["date"])
        if isinstance(cell, float):
            return dialect["number"].format(cell).translate(str.maketrans(",.", dialect["marks"]))
        return dialect["missing"] if cell is None else cell

    if dialect["separator"] == "workbook":
        book = openpyxl.Workbook()
        for row in [*dialect["above"], NAMES, *rows, *dialect["below"]]:
            book.active.append(row)
        book.save(stream := io.BytesIO())
        return stream.getvalue()
    writer = csv.writer(
        text := io.StringIO(),
        delimiter=dialect["separator"],
        quoting=dialect["quoting"],
        lineterminator=dialect["line_end"],
    )
    writer.writerows([*dialect["above"], NAMES, *(map(spelt, row) for row in rows), *dialect["below"]])
    return text.getvalue().encode(dialect["encoding"])


def as_rows(table):
    table = table.assign(day=table["day"].dt.date).astype(object)
    return list(map(tuple, table.where(table.notna(), None).to_numpy()))


@settings(max_examples=150)
@given(ROWS, DIALECTS)
def test_a_table_comes_back_equal(rows, dialect):
    content, options = written(rows, dialect), dict(DECLARED)
    try:
        table = read_quietly(content, **options)
    except br.InputError as error:
        assert "dayfirst=" in str(error) or "keep_lines=" in str(error)
        table = None
    if table is None or any("summaries" in note for note in table.attrs["notes"]):
        first = len(dialect["above"]) + 2
        n_lines = len(rows) + sum(row[0].count("\n") for row in rows) * (dialect["separator"] != "workbook")
        options |= {"dayfirst": dialect["date"].startswith("%d"), "keep_lines": range(first, first + n_lines)}
        table = read_quietly(content, **options)
    assert (list(table), as_rows(table)) == (NAMES, rows)


@settings(max_examples=60)
@given(
    ROWS,
    DIALECTS,
    st.sampled_from(["<0.05", ">10", "OVRFLW", "n.d.", "1.2.3", "12 approx", "(g)"]),
    st.data(),
)
def test_a_stray_cell_is_pointed_out_wherever_it_is(rows, dialect, stray, data):
    rows = [(f"s{k}", *row[1:]) for k, row in enumerate(rows)]
    k = data.draw(st.integers(0, len(rows) - 1))
    rows[k] = (*rows[k][:2], stray, rows[k][3])
    with pytest.raises(br.InputError) as refusal:
        read_quietly(written(rows, dialect), dayfirst=dialect["date"].startswith("%d"))
    assert f"'amount' holds numbers, but has {stray!r} on line {k + 2 + len(dialect['above'])}" in str(
        refusal.value
    )


CELLS = [
    "1",
    "01",
    "12",
    "1.1",
    "1.10",
    "2.05",
    "1.234",
    "1,234",
    "2,5",
    "-3",
    "+4",
    "1e3",
    "NA",
    "",
    "inf",
    "TRUE",
    "Infinity",
]


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([*CELLS, str(2**53 + 1), "x"]), min_size=2, max_size=4, unique=True),
    st.sampled_from(";\t"),
)
def test_one_answer_whether_pandas_reads_the_numbers_or_hands_over_text(cells, separator):
    """Only the first cell is in the rows that are sampled. A no-break space makes pandas give text."""

    def outcome(*more):
        column = [cells[0]] * 200 + cells[1:] * 200 + list(more)
        try:
            return read_quietly(f"k{separator}x\n" + "".join(f"r{separator}{cell}\n" for cell in column))["x"]
        except br.InputError as error:
            return str(error)

    fast, general = outcome(""), outcome("\u00a0")
    if isinstance(fast, str):
        assert fast == general
    else:
        pd.testing.assert_series_equal(fast, general)


@settings(max_examples=60)
@given(
    st.lists(
        st.datetimes(datetime.datetime(1900, 1, 1), datetime.datetime(2200, 1, 1)), min_size=3, max_size=4
    ),
    st.sampled_from(["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f"]),
    st.sampled_from(["", "NA", "NaT", ".", "now", "today", "2024", "20240131", "31/01/2024", "2024-01-31"]),
)
def test_one_answer_whether_pandas_reads_the_dates_or_hands_over_text(times, spelling, last):
    cells = [time.strftime(spelling) for time in times] * 50 + [last]
    fast, general = (
        read_quietly("k;x\n" + "".join(f"r;{cell}\n" for cell in [*cells, blank]))["x"]
        for blank in ("", "\u00a0")
    )
    pd.testing.assert_series_equal(fast, general)
