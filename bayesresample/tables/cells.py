"""What a column's text means: numbers, dates or labels. Each column is decided on its own."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesresample.errors import InputError

# Among labels only these are missing: "None" and "-" may well name a group.
ALWAYS_MISSING = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>"]
_MISSING = {mark.casefold() for mark in ALWAYS_MISSING} | {
    "none",
    "missing",
    "n.a.",
    "nd",
    ".",
    "-",
    "--",
    "?",
}
_MISSING |= {"\u2013", "\u2014", "\\n", "#div/0!", "#value!", "#num!", "#null!"}
# Invisible marks go, and full-width letters and digits become plain ones.
_PLAIN = dict.fromkeys([0, 0x200B, 0xFEFF]) | {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_CODES = (-999, -9999)


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group} '\u2019]\d{{3}})+)"
    return rf"[-+\u2212]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?|[-+]?[Ii]nf"


_NUMBER = {".": re.compile(_number_pattern(".", ",")), ",": re.compile(_number_pattern(",", "."))}
_EITHER = re.compile(r"[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}")
_CLOCK = r"(?:[ T,]+(\d{1,2}:\d\d.*))?"
_YEAR_LAST = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d\d)" + _CLOCK)
_YEAR_FIRST = re.compile(r"\d{4}([./-])\d{1,2}\1\d{1,2}" + _CLOCK + r"|\d{4}-\d\d")
_MONTH_NAME = re.compile(
    r"(?=.*\d\d)(?:\w+,? )?(?:\d{1,2}(?:st|nd|rd|th)?[ .-]*)?"
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .,-]+\d.*",
    re.I,
)


@dataclass
class Conventions:
    """What the user said about the file, or what its clear columns show.

    ``notes`` gathers what was changed.
    """

    decimal: str | None
    dayfirst: bool | None
    keep_case: bool
    na: list[str] | None
    notes: list[str] = field(default_factory=list)


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).translate(_PLAIN).split())


def is_missing(text: str) -> bool:
    return text.casefold() in _MISSING


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def is_date(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in (_YEAR_FIRST, _YEAR_LAST, _MONTH_NAME))


def are_labels(cells: list[str]) -> bool:
    """Whether a few words make up many cells."""
    words = {cell for cell in cells if not is_missing(cell)}
    return 0 < len(words) < len(cells) / 4 and not any(map(is_number, words))


def decimal_marks(cells: list[str]) -> set[str]:
    """The marks that some cell shows beyond doubt to be decimal. 1.234 shows nothing."""
    fits = ([mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)] for cell in cells)
    return {marks[0] for marks in fits if len(marks) == 1}


def could_be_grouped(cells: list[str]) -> bool:
    return not decimal_marks(cells) and any(map(_EITHER.fullmatch, cells))


def check_codes(name: str, numbers: np.ndarray, conventions: Conventions) -> None:
    lowest = np.fmin.reduce(numbers, initial=0)
    if (
        conventions.na is None
        and lowest in _CODES
        and not ((numbers > lowest) & (numbers < lowest / 10)).any()
    ):
        raise InputError(
            f"{name!r} has {lowest:g}, far from its other values. If that marks a missing value, pass "
            f"na={lowest:g} (--na={lowest:g}). If it is real, pass na=NA."
        )


def convert(name: str, column: pd.Series, conventions: Conventions) -> pd.Series:
    """A column of text as what it means. The work is done once for each distinct cell."""
    codes, distinct = pd.factorize(column)
    cells = [tidy(cell) for cell in distinct.tolist()]
    cells = ["" if cell in ALWAYS_MISSING or cell in (conventions.na or ()) else cell for cell in cells]
    filled = [cell for cell in cells[:2000] if not is_missing(cell)]
    if filled and sum(map(is_number, filled)) > 0.6 * len(filled):
        values = _numbers(name, cells, conventions)
    elif filled and sum(map(is_date, filled)) > 0.6 * len(filled):
        values = _dates(name, cells, conventions)
    else:
        values = _labels(name, cells, codes, conventions)
    return pd.Series(values.array.take(codes, allow_fill=True), column.index)


def _numbers(name: str, cells: list[str], conventions: Conventions) -> pd.Series:
    """A stray word is kept as it is, so that the analysis can point to it."""
    marked = [cell for cell in cells if "," in cell or "." in cell]
    shown = (
        {conventions.decimal} if conventions.decimal and not decimal_marks(marked) else decimal_marks(marked)
    )
    doubtful = next(filter(_EITHER.fullmatch, marked), None)
    if doubtful and len(shown) != 1:
        raise InputError(
            f"{name!r} has {doubtful!r}, where the mark could be decimal or could group thousands. "
            """Pass decimal="." or decimal="," (--decimal)."""
        )

    def value(cell: str) -> float | str:
        mark = next((m for m in (*shown, ".", ",") if _NUMBER[m].fullmatch(cell)), None)
        if mark is None:
            return np.nan if is_missing(cell) else cell
        return float(
            re.sub(r"[,. '\u2019]", lambda found: "." * (found[0] == mark), cell).replace("\u2212", "-")
        )

    return pd.Series(list(map(value, cells)))


def _dates(name: str, cells: list[str], conventions: Conventions) -> pd.Series:
    parts = [found for found in map(_YEAR_LAST.fullmatch, cells) if found]
    day_first, month_first = (any(int(found[k]) > 12 for found in parts) for k in (1, 3))
    doubtful = next((found[0] for found in parts if int(found[1]) != int(found[3]) and found[2] != "."), None)
    dayfirst = conventions.dayfirst
    if dayfirst is None and ((day_first and month_first) or (doubtful and not (day_first or month_first))):
        raise InputError(
            f"{name!r} has the date {doubtful or parts[0][0]!r}, which could have its day or its month "
            "first. Pass dayfirst=True or dayfirst=False (--dayfirst or --no-dayfirst)."
        )
    dayfirst = not month_first if dayfirst is None else dayfirst

    def year_first(cell: str) -> str | None:
        if not (found := _YEAR_LAST.fullmatch(cell)):
            return None if is_missing(cell) else cell
        day, month = (found[1], found[3])[:: 1 if dayfirst else -1]
        year = int(found[4])
        year += 0 if year > 99 else 2000 if year < 69 else 1900
        return f"{year}-{month:0>2}-{day:0>2} {found[5] or ''}".strip()

    text = pd.Series(list(map(year_first, cells)), dtype="str")
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    if (rest := dates.isna() & text.map(is_date, na_action="ignore").eq(True)).any():
        dates = dates.dt.as_unit("us")
        dates[rest] = pd.to_datetime(
            text[rest], format="mixed", yearfirst=False, errors="coerce", utc=True
        ).dt.as_unit("us")
    if (unread := text.notna() & ~(dates.dt.year > 1000)).any():
        raise InputError(
            f"{name!r} holds dates, but {cells[unread.argmax()]!r} is not one with a year. Correct it."
        )
    return dates if text.str.contains(r":.*(?:Z|[+-]\d\d:?\d\d)$").any() else dates.dt.tz_localize(None)


def _labels(name: str, cells: list[str], codes: np.ndarray, conventions: Conventions) -> pd.Series:
    """Spellings that differ only by case, spaces or a full stop become the commonest of them."""
    if {cell.casefold() for cell in cells} - {""} == {"true", "false"}:
        return pd.Series([float(cell.casefold() == "true") if cell else np.nan for cell in cells])
    folded = [
        cell.casefold().replace(" ", "").removesuffix(".") if cell[1:] else cell.casefold() for cell in cells
    ]
    if not conventions.keep_case and len(set(folded)) < len(set(cells)):
        uses = np.bincount(codes[codes >= 0], minlength=len(cells))
        usual = dict[str, str]()
        for k in np.argsort(-uses, kind="stable"):
            usual.setdefault(folded[k], cells[k])
        changed = {cell: usual[key] for cell, key in zip(cells, folded, strict=True) if cell != usual[key]}
        if short := [
            cell for cell in changed if len(cell) < 3 and cell.casefold() not in ("no", "y", "n", "m", "f")
        ]:
            raise InputError(
                f"{name!r} has both {short[0]!r} and {changed[short[0]]!r}. If they are one label, spell it "
                "one way. If they differ, as genotypes do, pass keep_case=True (--keep-case)."
            )
        told = ", ".join(f"{old!r} as {new!r}" for old, new in list(changed.items())[:5])
        conventions.notes.append(
            f"In {name!r}, labels that differ only by case or spacing were merged: {told}."
        )
        cells = [usual[key] for key in folded]
    return pd.Series([cell or None for cell in cells], dtype="str")
