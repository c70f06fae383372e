"""Changing what a controller has set in a child, as someone else might."""

from __future__ import annotations

import base64
import copy
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.conformance._checks.edit import Edit, edited, merge_patch
from kubeproof.conformance._checks.keys import CLAIM, POD, SECRET, GroupKind, Key
from kubeproof.conformance._checks.schema import Field, fields_of
from kubeproof.conformance._checks.values import WORD, Values

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.objects import Objects

STRANGER = "kubeproof.test/stranger"

_MOST_FIELDS = 3
_DATA = ("data", "binaryData")
_TELLING = ("image", "replicas", "port")
# What the API server allocates or generates, and refuses to see twice.
_ALLOCATED = ("clusterIP", "clusterIPs", "healthCheckNodePort", "volumeName")


def tamper(child: Obj, creation: Exchange, subject: Obj, spared: Collection[str], objects: Objects) -> list[Edit]:
    """Edit a few fields that the controller has set, but none of the `spared`, such as a random password."""
    key, made = Key.of(child), list[Edit]()
    if key.kind in (POD, CLAIM) or key.kind.name == "Job":  # these hardly can be changed back
        return made
    fields = (it for it in _telling_fields(child, subject) if _was_sent(it, creation, subject))
    for edit in _edits(child, [it for it in fields if f"{key.kind}:{'.'.join(map(str, it.location))}" not in spared]):
        with suppress(ApiError):
            objects.patch(key, merge_patch(child, edited(child, [*made, edit])), dry_run=True)
            made.append(edit)
        if len(made) == _MOST_FIELDS:
            break
    if made:
        objects.patch(key, merge_patch(child, edited(child, made)))
    return made


def stranger_like(child: Obj) -> Obj:
    """An object of the same name and kind, with none of the controller's marks and with other content."""
    metadata = {key: child["metadata"][key] for key in ("name", "namespace") if key in child["metadata"]}
    stranger = copy.deepcopy(child) | {"metadata": metadata | {"annotations": {STRANGER: "true"}}}
    stranger.pop("status", None)
    spec = stranger.get("spec", {})
    for name in _ALLOCATED:
        spec.pop(name, None)
    if GroupKind.of(stranger) == GroupKind("batch", "Job"):
        spec.pop("selector", None)
        spec["template"].pop("metadata", None)
    return edited(stranger, _edits(stranger, [it for it in _telling_fields(stranger, {}) if it.name != "replicas"]))


def _telling_fields(child: Obj, subject: Obj) -> list[Field]:
    """Its data, the usual settings of a workload or a Service, and what it has from the subject."""
    from_subject = _scalars(subject)
    return (
        sorted(
            (
                it
                for it in _leaves(child)
                if it.location[0] in _DATA
                or it.name in _TELLING
                or (isinstance(it.value, str) and it.value in from_subject)
            ),
            key=lambda it: (it.name not in _TELLING, len(it.location)),
        )
        or [it for it in _leaves(child) if subject and it.location[0] != "type"][:1]
    )


def _was_sent(field: Field, creation: Exchange, subject: Obj) -> bool:
    """Whether the value was in the request, and so is no default. Of a request in protobuf only text can be found."""
    if field.location[0] in _DATA:
        return True
    if creation.payload.lstrip().startswith(b"{"):
        return bool(Edit(field.location, None).value_in(creation.body) == field.value)
    if isinstance(field.value, str):
        return field.value.encode() in creation.payload
    return (
        field.name == "port"
        or field.value != 1
        or any(it.value == 1 and "replica" in it.name for it in _leaves(subject))
    )


def _edits(child: Obj, fields: list[Field]) -> Iterator[Edit]:
    for field in fields:
        if field.location[0] == "binaryData" or (field.location[0] == "data" and GroupKind.of(child) == SECRET):
            yield field.set_to(base64.b64encode(WORD.encode()).decode())
        else:
            yield field.set_to(Values(0).instead_of(field.value, {})[0])


def _leaves(obj: Obj) -> list[Field]:
    fields = fields_of(obj, {}, lambda _: {}) if obj else ()
    return [it for it in fields if it.location[0] != "metadata" and isinstance(it.value, str | int | float)]


def _scalars(obj: Obj) -> set[object]:
    return {field.value for field in _leaves(obj)}


def is_stranger(obj: Obj | None) -> bool:
    return STRANGER in dig(obj, "metadata", "annotations", default={})
