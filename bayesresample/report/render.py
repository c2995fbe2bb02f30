"""A report as plain text, Markdown or a page. Users' labels are escaped for each."""

import base64
import io
import itertools
import re
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from bayesresample.files import PathLike
from bayesresample.report.exhibits import Picture, PrintedTable, Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LINE = 110


def _blocks(
    text: Text, paragraph: Callable[[str], str], table: Callable[[PrintedTable], str]
) -> Iterator[list[str]]:
    """The title and each heading, with what follows it."""
    numbers = itertools.count(1)
    for heading, parts in ((text.title, text.finding), *text.without_pictures().sections.items()):
        block = [paragraph(heading)]
        for part in parts:
            if isinstance(part, PrintedTable):
                block += [paragraph(f"Table {next(numbers)}. {part.caption}"), table(part)]
            else:
                block.append(paragraph(str(part)))
        yield block


def _plain_table(table: PrintedTable) -> str:
    columns = []
    for heading, cells, is_number in table.columns:
        width = max(map(len, (heading, *cells)))
        columns.append([(str.rjust if is_number else str.ljust)(cell, width) for cell in (heading, *cells)])
    return "\n".join(f"  {'  '.join(row)}".rstrip() for row in zip(*columns, strict=True)) + "\n"


def plain(text: Text) -> str:
    blocks = _blocks(text, lambda words: textwrap.fill(words, _LINE, break_on_hyphens=False), _plain_table)
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(map("\n".join, blocks))).rstrip()


def _markdown_text(words: str) -> str:
    words = re.sub(r"([\\`*_\[\]|$#~!])", r"\\\1", " ".join(words.split()))
    words = words.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"^([-+=])(?!\d)", r"\\\1", words)


def _markdown_table(table: PrintedTable) -> str:
    head, *rows = (
        "| " + " | ".join(map(_markdown_text, row)) + " |"
        for row in ([column.heading for column in table.columns], *table.rows)
    )
    rule = "".join("|--:" if column.is_number else "|---" for column in table.columns)
    return "\n".join([head, f"{rule}|", *rows])


def markdown(text: Text) -> str:
    return "# " + "\n\n## ".join(map("\n\n".join, _blocks(text, _markdown_text, _markdown_table))) + "\n"


def save_drawn(figure: "Figure", path: PathLike) -> None:
    """Write a figure that was drawn only for that, and let go of it."""
    import matplotlib.pyplot as plt

    from bayesresample.display.style import save_figure

    plt.close(figure)
    save_figure(figure, path)


def _image(picture: Picture) -> str:
    import matplotlib.pyplot as plt

    from bayesresample.display.style import write_figure

    plt.close(figure := picture.draw())
    write_figure(figure, out := io.BytesIO(), "svg")
    return "data:image/svg+xml;base64," + base64.b64encode(out.getvalue()).decode()


def page(text: Text, whole: bool = True) -> str:
    import jinja2

    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return template.render(text=text, image=_image, whole=whole)
