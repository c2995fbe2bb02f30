"""Runs the manual's pages, and rewrites the output and the figures that they show.

    python docs/refresh.py [word ...]

Words pick the pages that have them in their paths. A ``text`` block that directly follows a ``python``
block is its output. A figure that a page both saves and shows is copied to ``docs/figures``.
"""

import contextlib
import io
import re
import shutil
import sys
import tempfile
from pathlib import Path

import matplotlib
import pandas as pd

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("walkthroughs/*.md"))]
BLOCK = re.compile(r"(```python\n(.*?)```\n)(\n```text\n.*?```\n)?", re.DOTALL)
FIGURE = re.compile(r"!\[.*\]\(.*figures/(.*)\)")


def refresh(page: Path) -> None:
    names: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(block[2], names)
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())
        return f"{block[1]}\n```text\n{lines}```\n" if block[3] else block[1]

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        text = BLOCK.sub(run, page.read_text(encoding="utf-8"))
        for name in FIGURE.findall(text):
            shutil.copyfile(name, DOCS / "figures" / name)
    page.write_text(text, encoding="utf-8")


def shows_results(page: Path) -> bool:
    text = page.read_text(encoding="utf-8")
    return bool(FIGURE.search(text)) or any(output for *_, output in BLOCK.findall(text))


if __name__ == "__main__":
    matplotlib.use("agg")
    matplotlib.rcParams["savefig.dpi"] = 130
    pd.set_option("display.width", 110, "display.max_columns", None, "display.max_colwidth", None)
    for page in filter(shows_results, PAGES):
        name = page.relative_to(DOCS.parent).as_posix()
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            print(name, flush=True)
            refresh(page)
