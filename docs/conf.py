"""Builds the manual as a site, with a page for each public name.

    sphinx-build -W docs site

``-W`` makes a broken link an error.
"""

import inspect
import pkgutil
from pathlib import Path

import bayesresample as br

project, release = "bayesresample", br.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", "bayesresample"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "py:obj"
autodoc_typehints = "none"
# Napoleon's own styles misread several attributes on one line.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_use_param = napoleon_use_rtype = False


def _directive(name: str) -> str:
    found = pkgutil.resolve_name(f"bayesresample:{name}")
    if inspect.ismodule(found):
        return f".. automodule:: bayesresample.{name}\n   :members:\n   :no-index:"
    if inspect.isfunction(found):
        return f".. autofunction:: {name}"
    if issubclass(found, Exception):
        return f".. autoexception:: {name}\n   :show-inheritance:"
    # Results are made by the functions, so their constructors are not shown.
    return f".. autoclass:: {name}()\n   :members:\n   :inherited-members:"


def _kind(name: str) -> str:
    found = getattr(br, name)
    if inspect.isclass(found):
        return "Errors and warnings" if issubclass(found, Exception) else "Results"
    return "Modules" if inspect.ismodule(found) else "Functions"


def _stem(name: str) -> str:
    """File systems that ignore case would take a function and a class of one name for one page."""
    return name + "-class" * name[0].isupper()


def _index(names: list[str]) -> str:
    """Each name beside the first line of its docstring."""
    lines = ["# Public names"]
    for kind in ("Functions", "Results", "Errors and warnings", "Modules"):
        lines += ["", f"## {kind}", "", "| Name | What it is |", "|---|---|"]
        for name in (name for name in names if _kind(name) == kind):
            summary = (inspect.getdoc(getattr(br, name)) or "").partition("\n")[0]
            lines.append(f"| [{name}]({_stem(name)}.rst) | {summary} |")
    return "\n".join([*lines, "", "```{toctree}", ":hidden:", "", *map(_stem, names), "```", ""])


_pages = Path(__file__).with_name("api")
_pages.mkdir(exist_ok=True)
for _stale in _pages.iterdir():
    _stale.unlink()
_names = sorted(set(br.__all__) - {"__version__"}, key=lambda name: (name[0].isupper(), name))
(_pages / "index.md").write_text(_index(_names), encoding="utf-8")
for _name in _names:
    (_pages / f"{_stem(_name)}.rst").write_text(
        f"{_name}\n{'=' * len(_name)}\n\n.. currentmodule:: bayesresample\n\n{_directive(_name)}\n"
    )
