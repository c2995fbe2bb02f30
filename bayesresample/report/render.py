"""A report as a page, Markdown, LaTeX or plain text. Users' labels are escaped for each."""

import base64
import io
import re
import textwrap
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesresample.display.text import formatted, percent

if TYPE_CHECKING:
    from bayesresample.report.document import Report

_HEADINGS = {
    "pvalue": "p-value",
    "p_positive": "P(higher)",
    "p_negligible": "P(negligible)",
    "se": "SE",
    "r_hat": "R-hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
}
_MOST_ROWS = 400
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    c: f"\\text{name}{{}}"
    for c, name in zip(
        "\\^~<>|", ("backslash", "asciicircum", "asciitilde", "less", "greater", "bar"), strict=True
    )
}
_LATEX |= {"[": "{[}", "]": "{]}", '"': "\\textquotedbl{}", "\n": " "}
_LATEX_COLUMN = r">{\raggedright\arraybackslash}p{\dimexpr%.3f\linewidth-2\tabcolsep}"
_PREAMBLE = "\\documentclass{article}\n\\usepackage[T1]{fontenc}\n\\usepackage[margin=2cm]{geometry}\n"
_CJK = re.compile("[\u3000-\u9fff\uff00-\uffef]")


def _probability(value: float) -> str:
    return (
        "" if pd.isna(value) else ">0.999" if value > 0.999 else "<0.001" if value < 0.001 else f"{value:.3f}"
    )


def _readable(table: pd.DataFrame) -> pd.DataFrame:
    """Text cells under plain headings, with each interval in one cell."""
    table = table.dropna(axis=1, how="all").iloc[:_MOST_ROWS]
    text = formatted(table).astype("str").where(table.notna(), "")
    for name in table.columns.intersection(["p_positive", "p_negligible"]):
        text[name] = table[name].map(_probability)
    for prefix, heading in (("", "interval"), ("band_", "simultaneous band")):
        if f"{prefix}low" in table:
            level = f"{percent(table['level'].iloc[0])} " if "level" in table else ""
            text.insert(
                text.columns.get_loc(f"{prefix}low"),
                level + heading,
                text[f"{prefix}low"] + " to " + text[f"{prefix}high"],
            )
    constant = [name for name in ("quantity", "adjustment") if name in text and text[name].nunique() == 1]
    constant += ["estimates"]
    text = text.drop(
        columns=["low", "high", "band_low", "band_high", "level", "approach", "converged", *constant],
        errors="ignore",
    )
    return text.rename(columns=lambda name: _HEADINGS.get(name, name[0].upper() + name[1:].replace("_", " ")))


def _sections(report: "Report") -> Iterator[tuple[str, list[Any]]]:
    """Each heading after the finding, with its paragraphs and tables."""
    about = report.table.get("estimates", pd.Series()).unique()
    lead = [f"Every row estimates the {name}." for name in about]
    if len(about) > 1:
        lead = [f"Each row estimates its quantity: the {about[-1]}, and so on."]
    cut = [f"The first {_MOST_ROWS} rows are shown. The CSV and JSON reports have all."] * (
        len(report.table) > _MOST_ROWS
    )
    sections: dict[str, list[Any]] = {
        "Results": [*lead, _readable(report.table), *cut],
        "Tests": [_readable(report.tests)] if len(report.tests) else [],
        "Do the methods agree?": list(report.agreement),
        "Diagnostics": list(report.diagnostics),
        "Rows dropped, and other notes": list(report.notes) or ["No rows were dropped."],
        "Methods": [report.methods_paragraph],
    }
    return ((heading, parts) for heading, parts in sections.items() if parts)


def plain(report: "Report") -> str:
    def shown(part: Any) -> str:
        return (
            textwrap.fill(part, 110, break_on_hyphens=False)
            if isinstance(part, str)
            else part.to_string(index=False)
        )

    blocks = [
        [report.title, *report.finding],
        *([f"{heading}", *parts] for heading, parts in _sections(report)),
    ]
    return "\n\n".join("\n".join(map(shown, block)) for block in blocks)


def _image(make: Callable[[], Any]) -> str:
    """An SVG whose text stays text, so that the reader's own fonts show any script."""
    import matplotlib
    import matplotlib.pyplot as plt

    figure, out = make(), io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "report"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(out, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    plt.close(figure)
    return "data:image/svg+xml;base64," + base64.b64encode(out.getvalue()).decode()


def page(report: "Report", whole: bool = True) -> str:
    import jinja2

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    figures = [(caption, _image(make)) for caption, make in report.figures]
    return template.render(report=report, figures=figures, sections=_sections(report), whole=whole)


def _markdown_text(text: str) -> str:
    text = re.sub(r"([\\`*_\[\]|$#~!])", r"\\\1", " ".join(text.split()))
    return re.sub(r"^([-+=])", r"\\\1", text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"))


def markdown(report: "Report") -> str:
    def shown(part: Any) -> str:
        if isinstance(part, str):
            return _markdown_text(part)
        head, *rows = (
            "| " + " | ".join(map(_markdown_text, row)) + " |" for row in (part.columns, *part.to_numpy())
        )
        return "\n".join([head, "|" + "---|" * part.shape[1], *rows])

    blocks = [f"# {shown(report.title)}", *map(shown, report.finding)]
    for heading, parts in _sections(report):
        blocks += [f"## {heading}", *map(shown, parts)]
    return "\n\n".join(blocks) + "\n"


def _latex_text(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in text)


def latex(report: "Report") -> str:
    """A whole document for pdflatex."""

    def shown(part: Any) -> str:
        if isinstance(part, str):
            return _latex_text(part)
        lengths = [max(min(part[name].str.len().max(), 28), *map(len, name.split())) + 3 for name in part]
        widths = "".join(_LATEX_COLUMN % (n / max(sum(lengths), 90)) for n in lengths)
        head, *rows = (
            " & ".join(map(_latex_text, row)) + r" \\\relax" for row in (part.columns, *part.to_numpy())
        )
        lines = [
            rf"{{\footnotesize\begin{{longtable}}{{{widths}}}",
            r"\toprule",
            head.removesuffix(r"\relax"),
            r"\midrule\endhead",
            *rows,
        ]
        return "\n".join(lines).removesuffix(r"\relax") + "\n\\bottomrule\n\\end{longtable}}"

    blocks = [rf"\section*{{{shown(report.title)}}}", *map(shown, report.finding)]
    for heading, parts in _sections(report):
        blocks += [rf"\subsection*{{{heading}}}", *map(shown, parts)]
    body = "\n\n".join(blocks)
    packages = "array,booktabs,lmodern,longtable,parskip"
    if _CJK.search(body):
        body = f"\\begin{{CJK}}{{UTF8}}{{min}}\n{body}\n\\end{{CJK}}"
        packages = f"{packages},CJKutf8"
    preamble = rf"{_PREAMBLE}\usepackage{{{packages}}}"
    return f"{preamble}\n\\begin{{document}}\n{body}\n\\end{{document}}\n"
