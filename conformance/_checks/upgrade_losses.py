"""What an upgrade has cost an instance: lost or recreated children, generated data of its Secrets, and its status."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kubeproof._formats.objects import Obj, dig, is_true
from kubeproof.conformance._checks.baseline import State
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.fields import Path, flatten, replacing, spell
from kubeproof.conformance._checks.keys import CLAIM, POD, SECRET, GroupKind, Key
from kubeproof.conformance._checks.outcomes import Difference
from kubeproof.conformance._checks.status import complaints

_VOLUMES = (CLAIM, GroupKind("", "PersistentVolume"))
# These can hardly be changed, so a new version has to replace them.
_DISPOSABLE = (POD, GroupKind("batch", "Job"))


def new_problems(before: Obj, after: Obj, fresh: Sequence[Obj]) -> Iterator[Difference]:
    """What the subject's status reports only since the upgrade. A notice that a field is deprecated is no problem."""
    references = [before, *fresh]
    problems = {it for it in complaints(after).difference(*map(complaints, references)) if "deprecat" not in it.lower()}
    for condition in dig(after, "status", "conditions", default=[]):
        name = dig(condition, "type")
        if name in ("Ready", "Available") and not is_true(after, name) and all(is_true(it, name) for it in references):
            problems.add(f"{name} is {dig(condition, 'status')}")
    for problem in sorted(problems):
        text = (
            f"{Key.of(after)} reports a problem that it did not have before, and that a fresh object lacks: {problem}."
        )
        yield Difference(f"problem {problem}", text)


def lost_objects(before: State, after: State, fresh: State, *, is_same_spec: bool) -> Iterator[Difference]:
    """A child may go, if the instance still has as many as a `fresh` one, which the new version made."""
    lacking = fresh.shape - after.shape
    added = [obj for key, obj in after.objects.items() if key not in before.objects]
    for key, old in before.objects.items():
        now = after.objects.get(key) or next((it for it in added if _has_same_prefix(it, old)), None)
        if now is None and (key not in before.children or key.kind in _VOLUMES):
            yield Difference(f"{key.kind.qualified} gone", f"{key} is gone.", final=True)
        elif now is None and (key.kind in lacking or (is_same_spec and lacking)):
            yield Difference(f"{key.kind.qualified} gone", f"{key} is gone, and nothing has taken its place.")
        elif now and now["metadata"]["uid"] != old["metadata"]["uid"] and key.kind not in _DISPOSABLE:
            yield Difference(f"{key.kind.qualified} recreated", f"{key} was deleted and created again.", final=True)


def lost_secret_data(
    before: State, after: State, fresh: Sequence[State], exemptions: Exemptions
) -> Iterator[Difference]:
    """A value is generated if `fresh` instances differ in its key. It may move to another key or Secret."""
    values: defaultdict[Path, set[frozenset[str]]] = defaultdict(set)
    for state in fresh:
        data, masked = _secret_data(state, exemptions), replacing(state.placeholders)
        for path in {path for _, path in data}:
            values[path].add(frozenset(masked(value) for (_, other), value in data.items() if other == path))
    generated = {
        (key, path): value for (key, path), value in _secret_data(before, exemptions).items() if len(values[path]) > 1
    }
    present = _secret_data(after, exemptions)
    for (key, path), value in generated.items():
        # A file or a URL may change around the password in it, and a certificate may be issued again.
        is_composed = len(value.split()) > 1 or any(it != value and it in value for it in generated.values())
        is_kept = present[key, path] == value if (key, path) in present else any(value in it for it in present.values())
        if not (is_kept or (is_composed and value.isascii())):
            yield Difference(f"Secret {spell(path)}", f"{key}: the generated value of {spell(path)} is lost.")


def _secret_data(state: State, exemptions: Exemptions) -> dict[tuple[Key, Path], str]:
    return {
        (key, path): value
        for key in state.children
        if key.kind == SECRET
        for path, value in flatten(state.objects[key], exemptions).items()
        if path[0] == "data" and value
    }


def _has_same_prefix(one: Obj, other: Obj) -> bool:
    """Whether the server has generated both names from the same beginning."""
    prefix = dig(one, "metadata", "generateName")
    return bool(prefix) and (one["kind"], prefix) == (other["kind"], dig(other, "metadata", "generateName"))
