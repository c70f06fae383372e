"""Helpers for objects of any kind: metadata, owners, conditions and finalizers."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, TypeAlias

from kubeproof.cluster import Handle
from kubeproof.matchers import History, Matcher, eventually, succeed

Obj: TypeAlias = dict[str, Any]

_HOLD = "kubeproof.test/hold"


def without_none(**fields: Any) -> Obj:
    """The fields that are not None."""
    return {key: value for key, value in fields.items() if value is not None}


def manifest(api_version: str, kind: str, name: str, **fields: Any) -> Obj:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **without_none(**fields)}


def labelled(obj: Obj, labels: dict[str, str]) -> Obj:
    return _with_metadata(obj, labels=obj["metadata"].get("labels", {}) | labels)


def annotated(obj: Obj, annotations: dict[str, str]) -> Obj:
    return _with_metadata(obj, annotations=obj["metadata"].get("annotations", {}) | annotations)


def owned(obj: Obj, by: Handle, **overrides: Any) -> Obj:
    return _with_metadata(obj, ownerReferences=[reference_to(by) | overrides])


def _with_metadata(obj: Obj, **metadata: Any) -> Obj:
    return obj | {"metadata": obj["metadata"] | metadata}


def reference_to(owner: Handle) -> Obj:
    return identity_of(owner) | {"uid": uid_of(owner.get()), "controller": True}


def identity_of(handle: Handle) -> Obj:
    return {"apiVersion": handle.api_version, "kind": handle.kind, "name": handle.name}


def uid_of(obj: Obj) -> str:
    return str(obj["metadata"]["uid"])


def finalizers_of(obj: Obj) -> list[str]:
    return list(obj["metadata"].get("finalizers", []))


def annotations_of(obj: Obj) -> dict[str, str]:
    return dict(obj["metadata"].get("annotations", {}))


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def set_condition(handle: Handle, condition_type: str, status: str, reason: str) -> None:
    """Replace the object's conditions with this one, standing in for its controller."""
    condition = {"type": condition_type, "status": status, "reason": reason, "message": "", "lastTransitionTime": now()}
    handle.patch_status({"conditions": [condition]})


@contextmanager
def deletion_blocked(handle: Handle) -> Iterator[None]:
    """Add a finalizer for the length of the block, as another controller might."""
    handle.update(lambda obj: _with_metadata(obj, finalizers=[*finalizers_of(obj), _HOLD]))
    try:
        yield
    finally:
        handle.update(lambda obj: _with_metadata(obj, finalizers=[f for f in finalizers_of(obj) if f != _HOLD]))


def await_versions(history: History, *states: Matcher) -> None:
    """Wait until a history that is still being recorded has passed through these states, however briefly."""
    with suppress(AssertionError):
        eventually(lambda: history.should_pass_through(*states)).should(succeed())
    # Assert once more outside the wait, so that a failure shows the history's timeline.
    history.should_pass_through(*states)
