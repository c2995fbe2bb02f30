"""The examples and the code in the manual run, and the manual's names exist."""

import inspect
import re
import runpy
import shlex

import pytest

import bayesresample as br
from bayesresample.cli import main
from tests.helpers import ROOT

pytestmark = pytest.mark.slow
WALKTHROUGHS = sorted(ROOT.glob("docs/walkthroughs/*.md"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *WALKTHROUGHS]


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.stem)
def test_an_example_prints_and_draws(example, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(example)
    assert capsys.readouterr().out
    assert (tmp_path / f"{example.stem}.png").stat().st_size > 5000


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.stem + "-walkthrough" * (path in WALKTHROUGHS))
def test_a_page_runs_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(python|console)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(code, names)
        for command in re.findall(r"^\$ bayesresample (.*)", code, re.MULTILINE):
            assert main(shlex.split(command)) == 0
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()
    for figure in re.findall(r"figures/(.*\.png)", text):
        assert (tmp_path / figure).stat().st_size > 5000


@pytest.mark.parametrize("page", WALKTHROUGHS, ids=lambda path: path.stem)
def test_a_walkthrough_concludes_with_numbers_from_its_output(page):
    """docs/refresh.py rewrites the output, but cannot rewrite the conclusion."""
    text, number = page.read_text(encoding="utf-8"), r"\d+(?:\.\d+)?"
    output = "".join(re.findall(r"```text\n(.*?)```", text, re.DOTALL))
    shown = [float(own) * percent for own in re.findall(number, output) for percent in (1, 100)]
    quoted = re.findall(number, "".join(re.findall(r"^> .*", text, re.MULTILINE)).replace("95%", ""))
    assert quoted
    for own in quoted:
        rounding = 0.501 * 10 ** -len(own.partition(".")[2])
        assert min(abs(float(own) - other) for other in shown) <= rounding, own


def test_the_reference_lists_every_public_name():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    assert [name for name in br.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_every_public_function_has_a_benchmark():
    scripts = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("benchmarks/*.py"))
    functions = [name for name in br.__all__ if inspect.isfunction(getattr(br, name))]
    # One opens a file, and the other downloads.
    assert {name for name in functions if f"br.{name}(" not in scripts} == {"load", "install_stan"}
