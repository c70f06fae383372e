"""Names that a controller may confuse with each other, or may be unable to give to its children."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from kubeproof._formats.names import MAX_LABEL, MAX_SUBDOMAIN
from kubeproof._formats.objects import dig
from kubeproof.conformance._checks.baseline import State
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import GroupKind
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    Finding,
    NotApplicable,
    Unjudged,
    require_none,
)
from kubeproof.conformance._checks.phases import CREATION, DELETION
from kubeproof.conformance._checks.random_names import new_namespace_name

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

_INVALID = (400, 422)
_ANY_NAMES = "With two objects in two namespaces, whatever their names"


@check(
    "same-name",
    "Namesakes in two namespaces each get what one alone gets, and deleting one leaves the other alone.",
    order=30,
)
def same_name(ctx: CheckContext) -> None:
    _require_namespaces(ctx)

    def trial() -> None:
        first = ctx.instances.new()
        _coexist(ctx, first, ctx.instances.new(first.key.name))

    try:
        ctx.confirm("With namesakes in two namespaces", trial)
    except Finding as finding:
        if ctx.instances.can_be_renamed and _happens_under_any_names(ctx, finding):
            raise Finding(_ANY_NAMES, finding.failure) from None
        raise


@check(
    "ambiguous-names",
    "Objects such as `a-b`/`c` and `a`/`b-c` each get what one alone gets, and do not disturb each other.",
    order=40,
)
def ambiguous_names(ctx: CheckContext) -> None:
    _require_namespaces(ctx)
    _require_renaming(ctx)
    new = ctx.instances.new

    def namespace_first() -> None:
        namespace, name = new_namespace_name(), ctx.instances.new_name()
        _coexist(ctx, new(name, f"{namespace}-b"), new(f"b-{name}", namespace))

    def name_first() -> None:
        namespace, name = new_namespace_name(), ctx.instances.new_name()
        _coexist(ctx, new(f"{name}-b", namespace), new(name, f"b-{namespace}"))

    try:
        ctx.confirm("With two objects whose namespace and name join alike, as a-b/c and a/b-c do", namespace_first)
        ctx.confirm("With two objects whose name and namespace join alike, as c/a-b and b-c/a do", name_first)
    except Finding as finding:
        if _happens_under_any_names(ctx, finding):
            raise Unjudged("two objects clash whatever their names are, which is for same-name to report") from None
        raise


def _happens_under_any_names(ctx: CheckContext, finding: Finding) -> bool:
    """Repeat a failed trial with unrelated names. If it fails in the same way, the names are not the cause."""
    if isinstance(finding.failure, ControllerCrash):
        return False
    failure = ctx.attempt(_ANY_NAMES, lambda: _coexist(ctx, ctx.instances.new(), ctx.instances.new()))
    return failure is not None and bool(failure.topics & finding.failure.topics)


@check("long-names", "No name that the API accepts gives refused or colliding children.", order=50)
def long_names(ctx: CheckContext) -> None:
    _require_renaming(ctx)
    if not ctx.baseline.children:
        raise NotApplicable("the controller creates no child")
    ctx.reset()  # the controller must run, since its webhooks may limit the length
    longest = _longest_accepted(ctx)
    for length in sorted({min(longest, MAX_LABEL), longest}, reverse=True):
        _try_length(ctx, length)


def _try_length(ctx: CheckContext, length: int) -> None:
    def alone() -> None:
        instance = ctx.instances.new(_name_of_length(ctx, length))
        ctx.instances.create(instance)
        _await_children(ctx, instance)
        ctx.tear_down(instance, quiet_period=0)

    def pair(length: int) -> None:
        """Two names in one namespace that differ only in their last character."""
        stem = _name_of_length(ctx, length - 1)
        first = ctx.instances.new(f"{stem}a")
        ctx.instances.create(first)
        if not _await_children(ctx, first):
            return
        before, second = _own_state(ctx, first), ctx.instances.new(f"{stem}b", first.key.namespace)
        ctx.instances.create(second)
        _await_children(ctx, second, may_decline=False)
        require_none(_disturbances(ctx, before, first))
        ctx.tear_down(second, quiet_period=0)
        require_none(_disturbances(ctx, before, first))

    circumstance = f"With two names of {length} characters that differ only in the last"
    if ctx.instances.is_singleton:
        ctx.confirm(f"With a name of {length} characters", alone)
        return
    if not (failure := ctx.attempt(circumstance, lambda: pair(length))):
        return
    ctx.confirm(f"With a name of {length} characters", alone)
    if ctx.attempt("With two objects in one namespace", lambda: pair(len(ctx.instances.new_name()) + 1)):
        ctx.note("Long names were not tried in pairs: two objects in one namespace clash under any names.")
    else:
        ctx.confirm(circumstance, lambda: pair(length), first_failure=failure)


def _await_children(ctx: CheckContext, instance: SampleInstance, *, may_decline: bool = True) -> bool:
    """Long names may be shortened in any way, so children are only counted. False if the status declines the name."""
    wait, wanted = ctx.wait, ctx.baseline.learn().shape

    def wrong_counts() -> list[Difference]:
        found = ctx.instances.state(instance).shape
        return [
            Difference(
                f"{kind.qualified} count", f"{instance} has {found[kind]} {kind}; a clean run has {wanted[kind]}."
            )
            for kind in wanted | found
            if found[kind] != wanted[kind]
        ]

    def refusals() -> list[Difference]:
        # Only the last write of a kind counts, since the controller may have tried again with a shorter name.
        last = {GroupKind.at(write): write for write in instance.log.writes}
        return [
            Difference(f"{kind.qualified} refused", f"The API server refused: {write.message}")
            for kind, write in last.items()
            if write.code in _INVALID
        ]

    differences = wait.settle(
        lambda: refusals() + wrong_counts(), quiet_period=wait.long_quiet_period, patience=wait.usual_patience
    )
    has_new_status = dig(ctx.objects.get(instance.key), "status") != instance.admitted.get("status")
    is_explained = has_new_status and all(write.committed for write in instance.log.writes)
    if differences and may_decline and is_explained and not instance.children:
        ctx.note(f"The controller declines a name of {len(instance.key.name)} characters in its status.")
        return False
    require_none(differences)
    return True


def _coexist(ctx: CheckContext, first: SampleInstance, second: SampleInstance) -> None:
    """Create two instances and delete them, one step at a time. No step may affect the other instance."""
    wait = ctx.wait
    ctx.set_up(first, quiet_period=wait.long_quiet_period)
    before = _own_state(ctx, first)
    ctx.instances.create(second)
    differences = wait.settle(
        lambda: ctx.compare(CREATION, second), quiet_period=wait.long_quiet_period, patience=wait.usual_patience
    )
    require_none([*_collisions(first, second, differences), *differences, *_disturbances(ctx, before, first)])
    before = _own_state(ctx, second)
    ctx.instances.delete(first)
    differences = wait.settle(lambda: ctx.compare(DELETION, first), patience=wait.usual_patience)
    require_none([*differences, *_disturbances(ctx, before, second)])
    ctx.tear_down(second, quiet_period=0)


def _collisions(first: SampleInstance, second: SampleInstance, differences: list[Difference]) -> Iterator[Difference]:
    topics = {difference.topic for difference in differences}
    for key in first.children:
        if key.namespace != first.key.namespace and f"{key.kind.qualified} missing" in topics:
            text = f"{second} got no {key.kind} of its own. Its name may collide with {key}, made for {first}."
            yield Difference(f"{key.kind.qualified} collision", text)


def _own_state(ctx: CheckContext, instance: SampleInstance) -> State:
    """The subject and its children, without the dependencies."""
    state = ctx.instances.state(instance)
    own = {key: obj for key, obj in state.objects.items() if key not in instance.dependencies}
    return State(own, state.children, state.placeholders, state.side_effects)


def _disturbances(ctx: CheckContext, before: State, bystander: SampleInstance) -> Iterator[Difference]:
    for change in ctx.changes(before, _own_state(ctx, bystander), times=False):
        yield Difference(f"disturbed {change.topic}", f"{bystander} is disturbed: {change.text}")


def _name_of_length(ctx: CheckContext, length: int) -> str:
    return ctx.instances.new_name().ljust(length, "x")[:length]


def _longest_accepted(ctx: CheckContext) -> int:
    shortest, longest = len(ctx.instances.new_name()), MAX_SUBDOMAIN
    while shortest < longest:
        middle = (shortest + longest + 1) // 2
        if ctx.instances.accepts(_name_of_length(ctx, middle)):
            shortest = middle
        else:
            longest = middle - 1
    return longest


def _require_namespaces(ctx: CheckContext) -> None:
    if not ctx.instances.dependencies.subject_is_namespaced:
        raise NotApplicable(f"a {ctx.sample.kind} has no namespace")
    ctx.baseline.learn()
    if namespace := ctx.instances.dependencies.only_namespace:
        raise NotApplicable(f"the controller watches only the namespace {namespace}")
    if ctx.instances.is_singleton:
        raise NotApplicable(f"only one {ctx.sample.kind} may exist")


def _require_renaming(ctx: CheckContext) -> None:
    ctx.baseline.learn()
    if not ctx.instances.can_be_renamed:
        raise NotApplicable(f"the sample works only under its own name, {ctx.sample.name}")
