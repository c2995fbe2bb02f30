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
napoleon_use_ivar = True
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


_pages = Path(__file__).with_name("api")
_pages.mkdir(exist_ok=True)
for _stale in _pages.iterdir():
    _stale.unlink()
for _name in set(br.__all__) - {"__version__"}:
    # File systems that ignore case would take the function regression and the class Regression for one page.
    _file = _pages / f"{_name}{'-class' * _name[0].isupper()}.rst"
    _file.write_text(
        f"{_name}\n{'=' * len(_name)}\n\n.. currentmodule:: bayesresample\n\n{_directive(_name)}\n"
    )
