"""An object's metadata and phase."""

import re
from functools import partial
from typing import Any

from kubeproof._formats.objects import Obj, dig, group_of, title_of

from .._base.lookup import Absent
from .._base.result import MatchResult, because, some
from .._base.show import listing, show
from .._base.subjects import is_watchable
from .._comparison.compare import equal
from .._comparison.matcher import Matcher, index_keys_of, judge, of_objects, wrong_kind
from .._comparison.near_misses import unless_misspelled
from .._general.fields import have_field
from .._general.keys import ignore
from .._general.text import brief, text_matcher
from .objects import object_of

__tracebackhide__ = True


def have_name(name: object) -> Matcher:
    if isinstance(name, str) and "/" in name:
        raise wrong_kind("have_name", "a name without its kind or namespace", name)
    return _text_field("name", "metadata.name", name)


def have_namespace(namespace: object) -> Matcher:
    return _text_field("namespace", "metadata.namespace", namespace)


def have_phase(phase: object) -> Matcher:
    """`status.phase` matches. It is undecided until there is one."""
    return _text_field("phase", "status.phase", phase)


def _text_field(noun: str, path: str, expected: object) -> Matcher:
    wanted = text_matcher(f"have_{noun}", expected)
    field = have_field(path, wanted)
    return of_objects(
        lambda: f"have {noun} {brief(wanted)}",
        lambda value: judge(field, object_of(f"have_{noun}", value)),
        index_keys=lambda: index_keys_of(field),
    )


def have_label(key: str, value: object = None) -> Matcher:
    """Has this label, with this value if one is given."""
    return _entry("label", key, value)


def have_annotation(key: str, value: object = None) -> Matcher:
    """Has this annotation, with this value if one is given."""
    return _entry("annotation", key, value)


def _entry(noun: str, key: str, expected: object) -> Matcher:
    if not isinstance(key, str) or not re.fullmatch(r"[^\s=:]+", key):
        raise wrong_kind(f"have_{noun}", "a key, and then perhaps a value", key)
    wanted = None if expected is None else text_matcher(f"have_{noun}", expected)

    def test(value: object) -> MatchResult:
        entries = dig(object_of(f"have_{noun}", value), "metadata", f"{noun}s", default={})
        path = ("metadata", f"{noun}s")
        judge_value = partial(judge, ignore() if wanted is None else wanted)
        if key in entries:
            return judge_value(entries[key]).at(*path, key)
        absent = Absent(entries, key)
        result = because(judge_value(absent).holds is True, absent.__str__)
        return unless_misspelled(result, absent, judge_value, path=path).at(*path, key)

    return of_objects(lambda: f"have {noun} {key}" + ("" if wanted is None else f"={brief(wanted)}"), test)


def have_finalizer(name: object) -> Matcher:
    wanted = text_matcher("have_finalizer", name)

    def test(value: object) -> MatchResult:
        finalizers = dig(object_of("have_finalizer", value), "metadata", "finalizers", default=[])
        path = ("metadata", "finalizers")
        result = some(judge(wanted, finalizer) for finalizer in finalizers)
        if result.holds is not None:
            result = because(result.holds, lambda: f"found {show(finalizers)}")
        if result.holds is False and isinstance(name, str):
            absent = Absent(dict.fromkeys(finalizers), name)
            result = unless_misspelled(result, absent, partial(judge, ignore()), path=path)
        return result.at(*path)

    return of_objects(lambda: f"have finalizer {brief(wanted)}", test)


def be_being_deleted() -> Matcher:
    """Has a `deletionTimestamp`: it was deleted, but a finalizer or a grace period keeps it."""

    def test(value: object) -> MatchResult:
        metadata = object_of("be_being_deleted", value).get("metadata") or {}
        since = metadata.get("deletionTimestamp")
        held = f"found {since}, with finalizers {show(metadata.get('finalizers', []))}" if since else "is absent."
        return because(bool(since), lambda: held).at("metadata", "deletionTimestamp")

    return of_objects("be being deleted", test)


def be_owned_by(owner: object) -> Matcher:
    """Has an owner reference to this object or handle: by UID, or by group, kind and name if it has no UID yet."""
    return _owned("be_owned_by", "be owned by", owner, must_control=False)


def be_controlled_by(owner: object) -> Matcher:
    """As `be_owned_by`, and the reference says `controller: true`."""
    return _owned("be_controlled_by", "be controlled by", owner, must_control=True)


def _owned(name: str, verb: str, given: object, *, must_control: bool) -> Matcher:
    owner = named_object(name, given)

    def test(value: object) -> MatchResult:
        obj = object_of(name, value)
        references = dig(obj, "metadata", "ownerReferences", default=[])
        namespace = dig(obj, "metadata", "namespace")
        result = some(
            refers_to({"namespace": namespace, **reference}, owner)
            for reference in references
            if reference.get("controller") or not must_control
        )
        if result.holds is not None:
            result = because(result.holds, lambda: _owners(references, owner))
        return result.at("metadata", "ownerReferences")

    return of_objects(f"{verb} {title_of(owner)}", test)


def named_object(name: str, given: object) -> Obj:
    """The object that a matcher refers to. A handle is read once, now."""
    obj = object_of(name, given.get() if is_watchable(given) else given)
    if not (dig(obj, "metadata", "uid") or (obj.get("kind") and dig(obj, "metadata", "name"))):
        raise wrong_kind(name, "an object with a UID, or with a kind and a name", obj)
    return obj


def refers_to(reference: dict[str, Any], obj: Obj) -> MatchResult:
    """Compare by UID if both have one, and otherwise by group, kind, namespace and name."""
    metadata = obj["metadata"]
    if metadata.get("uid") and reference.get("uid"):
        return judge(equal(metadata["uid"]), reference["uid"])
    wanted = {"kind": obj.get("kind"), "name": metadata.get("name")}
    if metadata.get("namespace") is not None:
        wanted["namespace"] = metadata["namespace"]
    found = {key: reference.get(key) for key in wanted}
    if None not in (group_of(obj), group_of(reference)):
        wanted["group"], found["group"] = group_of(obj), group_of(reference)
    return judge(equal(wanted), found)


def _owners(references: list[Obj], owner: Obj) -> str:
    def describe(reference: Obj) -> str:
        uid = dig(owner, "metadata", "uid")
        has_other_uid = reference.get("name") == dig(owner, "metadata", "name") and uid not in (
            None,
            reference.get("uid"),
        )
        role = "controller" if reference.get("controller") else "not controller"
        return f"{reference.get('kind')} {reference.get('name')} ({role}{', with another UID' * has_other_uid})"

    return f"found {listing(map(describe, references))}" if references else "found none"
