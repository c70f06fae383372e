"""Whole Kubernetes objects."""

import copy
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from kubeproof._formats.objects import Obj, group_of
from kubeproof._formats.paths import FieldPath, Select
from kubeproof._formats.yaml_reader import ManifestError, read_documents

from .._base.lookup import Absent, checked_path, follow
from .._base.plain import is_list, plain
from .._base.result import MatcherMisuse
from .._base.show import show
from .._base.subjects import is_watchable
from .._comparison.compare import Comparison
from .._comparison.matcher import Matcher, of_objects, wrong_kind

__tracebackhide__ = True

_SERVER_SET = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid")
_TOP_LEVEL = {"apiVersion", "kind", "metadata", "spec", "status"}


def match_object(partial: object) -> Matcher:
    """Has at least the fields of a partial object, given as a dict or as YAML.

    Maps match as subsets. Lists that Kubernetes keys match by key, as subsets too; other lists match whole and in
    order. Resource quantities compare by value. Any leaf may be a matcher. Of repeated `env` entries, the last counts.
    """
    wanted = _expected("match_object", partial)
    comparison = Comparison(kubernetes=True, partial=True)
    return of_objects(
        lambda: f"match {show(wanted)}",
        lambda value: comparison.result(wanted, _mapping("match_object", value)),
        index_keys=lambda: comparison.index_keys(wanted),
    )


def equal_object(expected: object, *, ignore: Iterable[str] = ()) -> Matcher:
    """Equals this whole object, except for the metadata that the server sets and the paths in `ignore`."""
    paths = [checked_path(path) for path in ([ignore] if isinstance(ignore, str) else ignore)]
    wanted = _without(_expected("equal_object", expected), paths)
    comparison = Comparison(kubernetes=True)
    return of_objects(
        lambda: f"equal the object {show(wanted)}",
        lambda value: comparison.result(wanted, _without(_mapping("equal_object", value), paths)),
        index_keys=lambda: () if paths else comparison.index_keys(wanted),
    )


def object_of(name: str, value: object) -> Obj:
    """The one Kubernetes object that a matcher is about."""
    obj = _mapping(name, value)
    is_status = obj.get("kind") == "Status" and group_of(obj) in (None, "", "meta.k8s.io")
    if _TOP_LEVEL.isdisjoint(obj) or is_status or isinstance(obj.get("status"), str):
        raise wrong_kind(name, "a Kubernetes object", value)
    return obj


def _mapping(name: str, value: object) -> Obj:
    obj = plain(value)
    if isinstance(obj, list) or is_list(obj):
        raise wrong_kind(name, "one object", value, f"For several, use have_each({name}(...)) or contain_element.")
    if not isinstance(obj, Mapping):
        raise wrong_kind(name, "a Kubernetes object", value, "Call its get()." if is_watchable(value) else "")
    return obj if isinstance(obj, dict) else dict(obj)


def _expected(name: str, given: object) -> Obj:
    wanted = _mapping(name, _from_yaml(name, given) if isinstance(given, str) else given)
    if not wanted:
        raise MatcherMisuse(f"{name} was given an empty object, which would check nothing.")
    return wanted


def _from_yaml(name: str, text: str) -> object:
    try:
        documents = read_documents(textwrap.dedent(text), source=f"the YAML given to {name}")
    except ManifestError as error:
        raise MatcherMisuse(str(error)) from None
    if len(documents) != 1:
        raise MatcherMisuse(f"{name} expects one YAML document, but got {len(documents)}.")
    return documents[0].value


def _without(obj: Obj, paths: list[FieldPath]) -> Obj:
    trimmed = dict(obj)
    if isinstance(obj.get("metadata"), Mapping):
        trimmed["metadata"] = {key: value for key, value in obj["metadata"].items() if key not in _SERVER_SET}
    for path in paths:
        trimmed = _removed(trimmed, path)
    return trimmed


def _removed(value: Any, path: FieldPath) -> Any:
    """A copy without `path`, and without the maps that this leaves empty."""
    if not isinstance(value, dict | list) or isinstance(child := follow(value, path[:1])[0], Absent):
        return value
    rest = copy.copy(value)
    key: Any = value.index(child) if isinstance(path[0], Select) and isinstance(value, list) else path[0]
    if len(path) > 1:
        rest[key] = _removed(child, path[1:])
    if len(path) == 1 or rest[key] == {}:
        del rest[key]
    return rest
