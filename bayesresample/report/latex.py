"""A report as a whole document for pdflatex."""

import re
import unicodedata

from bayesresample.report.exhibits import Part, PrintedColumn, PrintedTable, Text

_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {"[": "{[}", "]": "{]}", '"': r"\textquotedbl{}"}
_ESCAPES |= {
    c: f"\\text{name}{{}}"
    for c, name in zip(
        "\\^~<>|'`",
        ("backslash", "asciicircum", "asciitilde", "less", "greater", "bar", "quotesingle", "asciigrave"),
        strict=True,
    )
}
# What pdflatex reads as it is.
_NATIVE = re.compile("[ -~À-ÖØ-öø-ÿȘ-ț]")
# What pylatexenc converts to commands of the standard packages: Latin, Greek, punctuation and common signs.
_CONVERTED = re.compile(
    "[\u00a0-\u0148\u014a-\u017f\u0386-\u038f\u0391-\u03d1\u03d5-\u03f5\u2000-\u210a\u2113-\u211a\u211d-\u212b"
    "\u2190-\u219b\u21d0-\u21d5\u2200-\u221e\u2220-\u222e\u223c\u2243-\u2245\u2248\u2260-\u2277\u2282-\u22a5\u22c5]"
)
_CYRILLIC, _CJK = re.compile("[\u0400-\u045f\u0490\u0491]+"), re.compile("[\u3000-\u9fff\uff00-\uffef]")
_MINUS = re.compile(r"(?:^|(?<=[\s(=])|(?<=\de))-(?=\d|infinity)")
_PREAMBLE = r"""\documentclass{article}
\usepackage[%sT1]{fontenc}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath,amssymb,array,booktabs,lmodern,longtable,parskip%s}
\AtBeginDocument{\setlength{\LTcapwidth}{\textwidth}}
\setlength{\tabcolsep}{4pt}
\emergencystretch=3em"""
# A long table would leave its heading behind at the foot of a page.
_ROOM = r"\ifdim\dimexpr\pagegoal-\pagetotal<16\baselineskip\newpage\fi"
_CHARACTERS_PER_LINE = 120  # in a table's small type
_COLUMN = r">{\ragged%s\arraybackslash}p{\dimexpr%.3f\linewidth-2\tabcolsep}"


def _character(character: str) -> str:
    from pylatexenc.latexencode import unicode_to_latex

    if _NATIVE.match(character) or _CYRILLIC.match(character) or _CJK.match(character):
        return _ESCAPES.get(character, character)
    if _CONVERTED.match(character):
        converted = unicode_to_latex(character, unknown_char_policy="ignore", unknown_char_warning=False)
        if converted:
            return f"{{{converted}}}"
    # pdflatex would stop at it. A letter that only has further accents keeps its base.
    base = unicodedata.normalize("NFKD", character)[0]
    return base if base.isascii() and base.isalpha() else f"{{[}}U+{ord(character):04X}{{]}}"


def escaped(words: str) -> str:
    """Text that pdflatex prints as it was typed, with a true minus before a number."""
    words = _MINUS.sub("\u2212", unicodedata.normalize("NFC", " ".join(words.split())))
    text = "".join(map(_character, words)).replace("--", "-{}-").replace(",,", ",{},")
    text = re.sub(r"(?<=\w)\\textquotesingle\{\}(?=s?\b)", "'", text)
    return _CYRILLIC.sub(lambda run: rf"{{\fontencoding{{T2A}}\fontfamily{{cmr}}\selectfont {run[0]}}}", text)


def _width(column: PrintedColumn, most: int) -> float:
    """In characters. Headings and long text may wrap, and numbers may not."""
    longest = max(map(len, column.cells), default=0)
    words = [len(word) for cell in (column.heading, *column.cells) for word in cell.split()]
    return (
        max(
            longest if column.is_number else min(longest, most), *words, min(len(column.heading), most / 2), 1
        )
        * 1.05
        + 2.5
    )


def _columns(table: PrintedTable) -> str:
    for most in range(60, 0, -4):
        if sum(widths := [_width(column, most) for column in table.columns]) <= _CHARACTERS_PER_LINE:
            break
    total = max(sum(widths), _CHARACTERS_PER_LINE)
    return "".join(
        _COLUMN % ("left" if column.is_number else "right", width / total - 0.0005)
        for column, width in zip(table.columns, widths, strict=True)
    )


def _table(table: PrintedTable) -> str:
    # The braces keep a star at the start of a row from joining the line break before it.
    head, *rows = (
        "{}" * row[0].startswith("*") + " & ".join(map(escaped, row)) + r" \\"
        for row in ([column.heading for column in table.columns], *table.rows)
    )
    # A short table stays on one page.
    rows = [row + "*" * (len(rows) < 20 and k + 1 < len(rows)) for k, row in enumerate(rows)]
    top = [r"\toprule", head, r"\midrule"]
    lines = [
        rf"{{\footnotesize\begin{{longtable}}{{{_columns(table)}}}",
        rf"\caption{{{escaped(table.caption)}}} \\",
    ]
    return "\n".join(
        [*lines, *top, r"\endfirsthead", *top, r"\endhead", *rows, r"\bottomrule", r"\end{longtable}}"]
    )


def _part(part: Part) -> str:
    return _table(part) if isinstance(part, PrintedTable) else escaped(str(part))


def document(text: Text) -> str:
    blocks = [rf"\section*{{{escaped(text.title)}}}", *map(escaped, text.finding)]
    for heading, parts in text.without_pictures().sections.items():
        blocks += [_ROOM] * isinstance(parts[0], PrintedTable)
        blocks += [rf"\subsection*{{{heading}}}", *map(_part, parts)]
    body = "\n\n".join(blocks)
    preamble = _PREAMBLE % ("T2A," * bool(_CYRILLIC.search(body)), ",CJKutf8" * bool(_CJK.search(body)))
    if _CJK.search(body):
        body = f"\\begin{{CJK}}{{UTF8}}{{min}}\n{body}\n\\end{{CJK}}"
    return f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
