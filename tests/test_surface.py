"""The public surface is typed and documented, and no file imports itself by a detour."""

import ast
import functools
import graphlib
import inspect
import re
from collections import Counter
from pathlib import Path

import grimp
import pytest

import bayesresample as br

PUBLIC = {name: getattr(br, name) for name in br.__all__}
PUBLIC |= {f"datasets.{name}": own for name, own in vars(br.datasets).items() if not name.startswith("_")}
OURS = {
    name: own for name, own in PUBLIC.items() if getattr(own, "__module__", "").startswith("bayesresample")
}
FUNCTIONS = {name: own for name, own in OURS.items() if inspect.isfunction(own)}


def with_subclasses(kind):
    return {kind}.union(*map(with_subclasses, kind.__subclasses__()))


CLASSES = set().union(*(with_subclasses(own) for own in OURS.values() if inspect.isclass(own)))


def returns_any(function):
    return re.fullmatch(r"(typing\.)?Any|None\?", str(function.__annotations__.get("return", "None?")))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_says_what_it_takes_and_returns(name):
    function, text = FUNCTIONS[name], inspect.getdoc(FUNCTIONS[name])
    assert not returns_any(function)
    assert "\nReturns\n---" in text
    described = set(re.findall(r"\w+", " ".join(re.findall(r"(?m)^[\w*, ]+$", text.split("\nReturns\n")[0]))))
    assert set(inspect.signature(function).parameters) <= described


@pytest.mark.parametrize("kind", sorted(CLASSES, key=repr), ids=lambda kind: kind.__name__)
def test_every_member_is_typed_and_documented(kind):
    wanting = []
    for name, member in inspect.getmembers(kind):
        function = (
            member.func if isinstance(member, functools.cached_property) else getattr(member, "fget", member)
        )
        is_ours = inspect.isfunction(function) and function.__module__.startswith("bayesresample")
        if is_ours and not name.startswith("_") and (returns_any(function) or not inspect.getdoc(member)):
            wanting.append(name)
    assert wanting == []


def test_no_files_import_each_other():
    graph = grimp.build_graph("bayesresample", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # The package's own front page names every module, and the commands call it as users do.
    order = graphlib.TopologicalSorter(imports | {"bayesresample": set()})
    assert len(list(order.static_order())) == len(imports)


def test_no_two_classes_share_a_name():
    trees = (ast.parse(path.read_text("utf-8")) for path in Path(br.__file__).parent.rglob("*.py"))
    names = Counter(node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []
