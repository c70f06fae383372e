"""Names that a controller may take for the same, or may not be able to pass on."""

from collections.abc import Iterator

from kubeproof._formats.names import MAX_LABEL, MAX_SUBDOMAIN
from kubeproof._formats.objects import dig
from kubeproof.conformance._checks.baseline import State, changes_between
from kubeproof.conformance._checks.colony import token
from kubeproof.conformance._checks.specimen import Specimen
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.verdicts import Difference, NotApplicable, require_none

_INVALID = (400, 422)


def same_name(study: Study) -> None:
    _require_namespaces(study)

    def trial() -> None:
        first = study.colony.specimen()
        _coexist(study, first, study.colony.specimen(first.key.name))

    study.confirm("With namesakes in two namespaces", trial)


def ambiguous_names(study: Study) -> None:
    _require_namespaces(study)
    _require_free_names(study)

    def namespace_first() -> None:
        space, name = f"kp-{token()}", study.colony.new_name()
        _coexist(study, study.colony.specimen(name, f"{space}-b"), study.colony.specimen(f"b-{name}", space))

    def name_first() -> None:
        space, name = f"kp-{token()}", study.colony.new_name()
        _coexist(study, study.colony.specimen(f"{name}-b", space), study.colony.specimen(name, f"b-{space}"))

    study.confirm("With two objects whose namespace and name join alike, as a-b/c and a/b-c do", namespace_first)
    study.confirm("With two objects whose name and namespace join alike, as c/a-b and b-c/a do", name_first)


def long_names(study: Study) -> None:
    study.clean.learn()
    _require_free_names(study)
    if not study.clean.runs[0].specimen.children:
        raise NotApplicable("the controller creates no child")
    with study.runner.running():
        longest = _longest_accepted(study)
    for length in sorted({min(longest, MAX_LABEL), longest}, reverse=True):
        _try_length(study, length)


def _try_length(study: Study, length: int) -> None:
    def alone() -> None:
        specimen = study.colony.specimen(_name_of(study, length))
        study.colony.create(specimen)
        _await_children(study, specimen)
        study.remove(specimen, rest=0)

    def pair(length: int) -> None:
        """Two names in one namespace that differ only in their last character."""
        stem = _name_of(study, length - 1)
        first = study.colony.specimen(f"{stem}a")
        study.colony.create(first)
        if not _await_children(study, first):
            return
        before, second = _own_state(study, first), study.colony.specimen(f"{stem}b", first.key.namespace)
        study.colony.create(second)
        _await_children(study, second, may_decline=False)
        require_none(_disturbances(study, before, first))
        study.remove(second, rest=0)
        require_none(_disturbances(study, before, first))

    circumstance = f"With two names of {length} characters that differ only in the last"
    if not study.runner.attempt(lambda: pair(length)):
        return
    study.confirm(f"With a name of {length} characters", alone)
    if study.runner.attempt(lambda: pair(len(study.colony.new_name()) + 1)):
        study.runner.notes.append(
            "Long names were not tried in pairs: two objects in one namespace clash under any names."
        )
    else:
        study.confirm(circumstance, lambda: pair(length))


def _await_children(study: Study, specimen: Specimen, *, may_decline: bool = True) -> bool:
    """Long names may be shortened in any way, so children are only counted. False if the name was openly declined."""
    bench, wanted = study.bench, study.clean.learn().shape

    def lacking() -> list[Difference]:
        found = study.colony.state(specimen).shape
        return [
            Difference(f"{kind} count", f"{specimen} has {found[kind]} {kind}; a clean run has {wanted[kind]}.")
            for kind in wanted | found
            if found[kind] != wanted[kind]
        ]

    def refusals() -> list[Difference]:
        last = {write.kind: write for write in specimen.phase.writes}  # an earlier refusal may have been made up for
        refused = [write for write in last.values() if write.code in _INVALID]
        return [Difference(f"{it.kind} refused", f"The API server refused: {it.message}") for it in refused]

    differences = bench.settle(lambda: refusals() + lacking(), rest=bench.long_rest, patience=bench.usual_patience)
    has_new_status = dig(bench.objects.get(specimen.key), "status") != specimen.admitted.get("status")
    is_explained = has_new_status and all(write.committed for write in specimen.phase.writes)
    if differences and may_decline and is_explained and not specimen.children:
        study.runner.notes.append(
            f"The controller declines a name of {len(specimen.key.name)} characters in its status."
        )
        return False
    require_none(differences)
    return True


def _coexist(study: Study, first: Specimen, second: Specimen) -> None:
    bench, colony = study.bench, study.colony
    study.established(first, rest=bench.long_rest)
    before = _own_state(study, first)
    colony.create(second)
    differences = bench.settle(
        lambda: study.unlike_creation(second), rest=bench.long_rest, patience=bench.usual_patience
    )
    require_none([*_collisions(first, second, differences), *differences, *_disturbances(study, before, first)])
    before = _own_state(study, second)
    colony.delete(first)
    differences = bench.settle(lambda: study.unlike_deletion(first), patience=bench.usual_patience)
    require_none([*differences, *_disturbances(study, before, second)])
    study.remove(second, rest=0)


def _collisions(first: Specimen, second: Specimen, differences: list[Difference]) -> Iterator[Difference]:
    for key in first.children:
        if key.namespace != first.key.namespace and any(it.about == f"{key.kind} missing" for it in differences):
            text = f"{second} got no {key.kind} of its own. Its name may collide with {key}, made for {first}."
            yield Difference(f"{key.kind} collision", text)


def _own_state(study: Study, specimen: Specimen) -> State:
    state = study.colony.state(specimen)
    own = {key: obj for key, obj in state.objects.items() if key not in specimen.surroundings}
    return State(own, state.children, state.placeholders)


def _disturbances(study: Study, before: State, bystander: Specimen) -> Iterator[Difference]:
    for change in changes_between(before, _own_state(study, bystander), study.bench.settings, times=False):
        yield Difference(f"disturbed {change.about}", f"{bystander} is disturbed: {change.text}")


def _name_of(study: Study, length: int) -> str:
    return study.colony.new_name().ljust(length, "x")[:length]


def _longest_accepted(study: Study) -> int:
    shortest, longest = len(study.colony.new_name()), MAX_SUBDOMAIN
    while shortest < longest:
        middle = (shortest + longest + 1) // 2
        if study.colony.accepts(_name_of(study, middle)):
            shortest = middle
        else:
            longest = middle - 1
    return longest


def _require_namespaces(study: Study) -> None:
    if not study.colony.is_namespaced:
        raise NotApplicable(f"a {study.sample.kind} has no namespace")
    study.clean.learn()


def _require_free_names(study: Study) -> None:
    if not study.colony.name_is_free:
        raise NotApplicable(f"the sample works only under its own name, {study.sample.name}")
