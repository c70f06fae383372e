"""Whether a test has anything to do with kubeproof."""

import inspect
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache
from types import CodeType

import pytest

from kubeproof.conformance._plugin.stash_keys import CLUSTER

MARKERS = ("kube_requirement", "kube_needs", "kube_exclusive")

_FIXTURES = {"_kube_context", "kube_module", "kube_session"}


def may_use_kubeproof(item: pytest.Item) -> bool:
    """A quick test with no false negatives, for before the test runs."""
    return "kubeproof.matchers" in sys.modules or _declares_kubeproof(item) or _imports_kubeproof(_function_of(item))


def uses_kubeproof(item: pytest.Item) -> bool:
    """Whether it has a fixture or marker of ours, or its code, helpers or fixtures name something of ours."""
    fixtures = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
    functions = [_function_of(item), *(definitions[-1].func for definitions in fixtures)]
    return _declares_kubeproof(item) or any(_refers_to_kubeproof(function, set()) for function in functions)


def is_users_code(code: CodeType) -> bool:
    """Whether it is neither Python's own nor from an installed library."""
    return not code.co_filename.startswith(_library_folders())


def _declares_kubeproof(item: pytest.Item) -> bool:
    has_fixture = CLUSTER in item.stash or not _FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))
    return has_fixture or any(marker.name in MARKERS for marker in item.iter_markers())


def _function_of(item: pytest.Item) -> object:
    return getattr(item, "function", None)


def _imports_kubeproof(function: object) -> bool:
    return inspect.isfunction(function) and any(map(_is_our_module, _names_in(function.__code__)))


def _refers_to_kubeproof(value: object, visited: set[int]) -> bool:
    if id(value) in visited:
        return False
    visited.add(id(value))
    if _is_our_module(value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None)):
        return True
    if not inspect.isroutine(value) or not inspect.isfunction(function := inspect.unwrap(value)):
        return False
    if not is_users_code(function.__code__):
        return False
    names = set(_names_in(function.__code__))
    # `helpers.check()` and `self.check()` name an attribute of a module or class.
    scopes = [function.__globals__]
    for name in (*names, function.__qualname__.partition(".")[0]):
        if inspect.ismodule(owner := function.__globals__.get(name)) or inspect.isclass(owner):
            scopes.append(dict(vars(owner)))
    referenced = (scope[name] for scope in scopes for name in names if name in scope)
    return _imports_kubeproof(function) or any(_refers_to_kubeproof(each, visited) for each in referenced)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_our_module(name: object) -> bool:
    return isinstance(name, str) and name.partition(".")[0] == "kubeproof"


@cache
def _library_folders() -> tuple[str, ...]:
    return ("<frozen", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
