"""Functions and classes that have `kube_requirement`, but that pytest does not collect.

Each becomes a test that errors, so that a plain run fails and the gate does not count its requirements as passed.
"""

import ast
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

import pytest

from kubeproof.conformance._plugin.false_passes.markers import AppliedMarker
from kubeproof.conformance._report import RequirementsError, find_suite_folder, load_suite

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

_NOT_COLLECTED = (
    "pytest does not collect it. Check that its name is a test's name and is used only once, that its class has no "
    "__init__, and that each decorator above the marker uses functools.wraps"
)


class _Missed(NamedTuple):
    name: str
    line: int
    requirements: tuple[str, ...]
    reason: str


class UncollectedTest(pytest.Item):
    missed: _Missed

    def setup(self) -> NoReturn:
        name, line, _, reason = self.missed
        pytest.fail(f"{self.path.name}:{line}: {name} has kube_requirement, but {reason}.", pytrace=False)

    def runtest(self) -> NoReturn:
        self.setup()

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.missed.line - 1, self.name


class _OtherFile(pytest.File):
    def collect(self) -> list[pytest.Item]:
        return []


def find_uncollected(
    items: list[pytest.Item],
    applied: list[AppliedMarker],
    modules: list[pytest.Module],
    other_files: dict[Path, pytest.Collector],
) -> Iterator[UncollectedTest]:
    """`other_files` are the Python files that are no test modules, each with its folder's node."""
    reached = {id(marker) for item in items for marker in item.iter_markers("kube_requirement")}
    unreached = [each for each in applied if id(each.marker) not in reached]
    imported = {getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values())}
    items_by_file: dict[Path, list[pytest.Item]] = {}
    for item in items:
        if item.get_closest_marker("kube_requirement"):
            items_by_file.setdefault(item.path, []).append(item)
    for module in modules:
        missed = list(_never_reached(module.path, unreached))
        hidden = _hidden_by_a_namesake(module.path, items_by_file.get(module.path, []))
        missed += [each for each in hidden if each.name not in {other.name for other in missed}]
        missed += _inside_another_test(module.path)
        yield from (_as_test(module, each) for each in missed)
    for path, folder in other_files.items():
        missed = list(_never_reached(path, unreached) if str(path) in imported else _marked_in_source(path))
        if missed:
            file = _OtherFile.from_parent(folder, path=path)
            yield from (_as_test(file, each) for each in missed)


def _as_test(file: pytest.Collector, missed: _Missed) -> UncollectedTest:
    test = UncollectedTest.from_parent(file, name=f"{missed.name}[line {missed.line}]")
    test.missed = missed
    if missed.requirements:
        test.add_marker(pytest.mark.kube_requirement(*missed.requirements))
    return test


def _never_reached(path: Path, unreached: list[AppliedMarker]) -> Iterator[_Missed]:
    requirements: dict[tuple[str, int], list[str]] = {}
    for each in unreached:
        if each.path == path:
            requirements.setdefault((each.name, each.line), []).extend(each.marker.args)
    for (name, line), names in requirements.items():
        yield _Missed(name, line, tuple(names), _NOT_COLLECTED)


def _hidden_by_a_namesake(path: Path, items: list[pytest.Item]) -> Iterator[_Missed]:
    """A test can have the marker from its class or module, and then only the source shows that it was replaced."""
    requirements: dict[str, list[str]] = {}
    for item in items:
        nodes = [node for node in item.listchain() if isinstance(node, pytest.Class | pytest.Function)]
        names = [getattr(node, "originalname", node.name) for node in nodes]
        for depth, node in enumerate(nodes, 1):
            markers = node.iter_markers("kube_requirement")
            requirements[".".join(names[:depth])] = [name for marker in markers for name in marker.args]
    later: set[str] = set()
    for name, definition in reversed(list(_definitions(_parse(path).body)) if items else []):
        if name in later and requirements.get(name):
            yield _Missed(name, definition.lineno, tuple(requirements[name]), "a later definition has the same name")
        later.add(name)


def _inside_another_test(path: Path) -> Iterator[_Missed]:
    declared = _declared_for(path)
    body = _parse(path, if_it_mentions=("kube_requirement", *declared)).body
    for name, outer in _definitions(body):
        if outer.name.startswith("test") and not isinstance(outer, ast.ClassDef):
            nested = [(inner, node.lineno, node.decorator_list) for inner, node in _definitions(outer.body)]
            reason = f"it is indented into {name}, so pytest does not see it"
            yield from _with_requirements(nested, body, declared, reason)


def _marked_in_source(path: Path) -> Iterator[_Missed]:
    """The file is read and not imported, since it may be a program."""
    declared = _declared_for(path)
    body = _parse(path, if_it_mentions=("kube_requirement", *declared)).body
    marked = [(name, node.lineno, node.decorator_list) for name, node in _definitions(body)]
    marked += [
        ("the module", node.lineno, getattr(node.value, "elts", [node.value]))
        for node in body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "pytestmark"
    ]
    return _with_requirements(marked, body, declared, "pytest does not collect this file. Name it test_*.py")


def _declared_for(path: Path) -> Collection[str]:
    with suppress(RequirementsError):  # which is reported elsewhere
        if folder := find_suite_folder(path.parent):
            return load_suite(folder).requirements
    return ()


def _with_requirements(
    marked: list[tuple[str, int, list[ast.expr]]], module: list[ast.stmt], declared: Collection[str], reason: str
) -> Iterator[_Missed]:
    variables = (
        {ast.unparse(node.targets[0]): node.value for node in module if isinstance(node, ast.Assign)} if marked else {}
    )
    for name, line, written in marked:
        markers = [variables.get(ast.unparse(marker), marker) for marker in written]
        calls = [marker for marker in markers if isinstance(marker, ast.Call)]
        # The marker often has a shorter name, but its arguments are still the suite's ids.
        ours = [call for call in calls if "kube_requirement" in ast.unparse(call.func) or _texts(call) & set(declared)]
        if ours:
            requirements = tuple(sorted(text for call in ours for text in _texts(call)))
            yield _Missed(name, line, requirements, reason)


def _texts(call: ast.Call) -> set[str]:
    return {each.value for each in call.args if isinstance(each, ast.Constant) and isinstance(each.value, str)}


def _definitions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, _Definition]]:
    for node in body:
        if isinstance(node, _Definition):
            yield prefix + node.name, node
        if isinstance(node, ast.ClassDef):
            yield from _definitions(node.body, f"{prefix}{node.name}.")


def _parse(path: Path, *, if_it_mentions: Collection[str] = ("",)) -> ast.Module:
    with suppress(OSError, SyntaxError, ValueError, RecursionError):
        source = path.read_bytes()
        if any(text.encode() in source for text in if_it_mentions):
            return ast.parse(source)
    return ast.Module([], [])
