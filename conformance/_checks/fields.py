"""An object as a flat map from paths to values, without what differs between any two runs."""

import base64
import json
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.redaction import is_credential_name, redact_text
from kubeproof.conformance._checks.edit import Location
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.keys import SECRET, GroupKind

Path: TypeAlias = tuple[str, ...]
Fields: TypeAlias = dict[Path, Any]
Rewrite: TypeAlias = Callable[[str], str]

TIME = "<time>"
GENERATED = "<generated name>"

_NOISE = re.compile(
    r"""(apiVersion|kind)$
    | metadata\.(uid|resourceVersion|generation|creationTimestamp|managedFields|selfLink)\b
    | metadata\.annotations\.(deployment\.kubernetes\.io/revision|deprecated\.daemonset\.template\.generation)$
    | metadata\.(labels|annotations)\.(.*\W)?(?i:rv|resource-?version)$  # a copy of some resourceVersion
    | metadata\.annotations\..*/touch-dummy$ | status\.kopf\b  # kopf's own bookkeeping
    | status\..*conditions\[[^]]*\]\.message$  # free text, which may mention earlier errors
    """,
    re.VERBOSE,
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?(Z| ?[+-]\d\d:?\d\d)?")
_EPOCH = re.compile(r"\b(\d{10})(\d{3}){0,3}(\.\d+)?\b")
_LONGEST_VALUE = 100
_DAY = 86_400
_LIST_KEYS = ("type", "name")


def spell(path: Path) -> str:
    return "".join(step if step.startswith("[") else f".{step}" for step in path).removeprefix(".")


def flatten(obj: Obj, exemptions: Exemptions, rewrite: Rewrite = str) -> Fields:
    """`rewrite` sees every key and every text. Empty maps and lists count as absent.

    Entries that only a generated name tells apart share a path, which then holds all their values, in no order.
    """
    kind, found = GroupKind.of(obj), defaultdict(list)
    obj = _decoded(obj) if kind == SECRET else obj
    for path, value in _leaves(obj, (), rewrite, exemptions.ignored_locations(obj)):
        if not (exemptions.is_ignored(kind, spelt := spell(path)) or _NOISE.match(spelt)):
            is_current = path[-1] == "observedGeneration" and value == dig(obj, "metadata", "generation")
            found[path].append("<generation>" if is_current else value)
    return {path: sorted(values, key=json.dumps) if values[1:] else values[0] for path, values in found.items()}


def shown(kind: GroupKind, path: Path, value: Any) -> str:
    """A field's value, for a finding."""
    if value is None:
        return "absent"
    is_hidden = kind == SECRET and path[:2] not in (("metadata", "labels"), ("metadata", "name"))
    if is_hidden or any(is_credential_name(step.rstrip("]")) for step in path):
        return "a value that is not shown"
    text = redact_text(json.dumps(value, ensure_ascii=False))
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."


def without_times(text: str) -> str:
    def mask_if_about_now(number: re.Match[str]) -> str:
        return TIME if abs(int(number[1]) - time.time()) < _DAY else number[0]

    return _EPOCH.sub(mask_if_about_now, _DATE.sub(TIME, text))


def replacing(words: Mapping[str, str]) -> Rewrite:
    """Mask times, and put a placeholder for each of the words, longest first."""
    if not words:
        return without_times
    pattern = re.compile("|".join(map(re.escape, sorted(words, key=len, reverse=True))))
    return lambda text: without_times(pattern.sub(lambda found: words[found[0]], text))


def _leaves(value: Any, path: Path, rewrite: Rewrite, ignored: set[Location]) -> Iterator[tuple[Path, Any]]:
    """The `ignored` locations start at `value`."""

    def below(key: str | int) -> set[Location]:
        return {location[1:] for location in ignored if location[0] == key} if ignored else ignored

    if () in ignored:
        return
    if isinstance(value, dict):
        for key, item in value.items():
            if key != "managedFields":
                yield from _leaves(item, (*path, rewrite(key)), rewrite, below(key))
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, step in enumerate(_steps(value, rewrite)):
            yield from _leaves(value[index], (*path, step), rewrite, below(index))
    elif isinstance(value, list) and value:
        # The order of finalizers, or of names in a status, may follow the order in which things happened.
        if items := [_scalar(item, rewrite) for index, item in enumerate(value) if (index,) not in ignored]:
            yield path, sorted(items, key=json.dumps)
    elif value not in (None, []):
        yield path, _scalar(value, rewrite)


def _scalar(value: Any, rewrite: Rewrite) -> Any:
    if isinstance(value, str):
        return rewrite(value)
    return TIME if rewrite(str(value)) == TIME else value


def _steps(items: list[Any], rewrite: Rewrite) -> list[str]:
    for key in _LIST_KEYS:
        names = [dig(item, key) for item in items]
        if all(isinstance(name, str) for name in names):
            steps = [f"[{key}={rewrite(name)}]" for name in names]
            if len(set(steps)) == len(steps):
                return steps
    # A list that holds generated names may be in their order, which is random.
    is_unordered = len(items) > 1 and GENERATED in rewrite(json.dumps(items))
    return ["[*]" if is_unordered else f"[{index}]" for index in range(len(items))]


def _decoded(secret: Obj) -> Obj:
    data = secret.get("data") or {}
    return secret | {"data": {key: base64.b64decode(value or "").decode("latin-1") for key, value in data.items()}}
