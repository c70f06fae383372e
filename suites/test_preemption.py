"""PREEMPT: the preemption-policy cache. Most Pods here are dry runs, which the webhook answers as it does real ones."""

import pytest

from kubeproof.cluster import FaultProxy, Handle, Kube
from kubeproof.conformance import Controller
from kubeproof.matchers import Matcher, consistently, eventually, expect, have_annotation, succeed
from kubeproof.suites._jobs import pod, pod_template
from kubeproof.suites._objects import Obj, annotated, labelled
from kubeproof.suites._priorities import priority_class
from kubeproof.suites._timing import BRIEFLY, RETRIED

pytestmark = pytest.mark.kube_needs("webhooks")

KEY = "yunikorn.apache.org/allow-preemption"


def add_class(kube: Kube, answer: str | None, suffix: str = "class") -> Handle:
    return kube.create(annotated(priority_class(f"{kube.namespace}-{suffix}"), {} if answer is None else {KEY: answer}))


def pod_naming(class_name: str | None) -> Obj:
    return pod("probe", pod_template(priorityClassName=class_name))


def get_answer(answer: str) -> Matcher:
    return have_annotation(KEY, answer)


def await_answer(kube: Kube, class_name: str, answer: str, *, timeout: float | None = None) -> None:
    eventually(lambda: kube.dry_run(pod_naming(class_name)), timeout=timeout).should(get_answer(answer))


def await_classes(kube: Kube) -> None:
    """Wait until the webhook knows the PriorityClasses as they are now, by seeing it use a newer one."""
    await_answer(kube, add_class(kube, "false", "sentinel").name, "false")


@pytest.mark.kube_requirement("PREEMPT-1")
def test_a_class_annotated_false_protects_its_pods(kube: Kube) -> None:
    protected = add_class(kube, "false")

    await_answer(kube, protected.name, "false")
    expect(kube.create(pod_naming(protected.name))).to(get_answer("false"))


@pytest.mark.kube_requirement("PREEMPT-2")
def test_a_pod_of_no_class_may_be_preempted(kube: Kube) -> None:
    await_classes(kube)

    expect(kube.dry_run(pod_naming(None))).to(get_answer("true"))


@pytest.mark.kube_requirement("PREEMPT-2")
@pytest.mark.kube_needs("priority-admission-off")
def test_a_pod_of_an_unknown_class_may_be_preempted(kube: Kube) -> None:
    expect(kube.dry_run(pod_naming(f"{kube.namespace}-unknown"))).to(get_answer("true"))


@pytest.mark.kube_requirement("PREEMPT-2")
@pytest.mark.parametrize("value", [None, "true", "False", "0", ""], ids=["absent", "true", "False", "0", "empty"])
def test_any_other_annotation_value_allows_preemption(kube: Kube, value: str | None) -> None:
    unprotected = add_class(kube, value)
    await_classes(kube)

    expect(kube.dry_run(pod_naming(unprotected.name))).to(get_answer("true"))


@pytest.mark.kube_requirement("PREEMPT-3")
@pytest.mark.kube_needs("restart")
def test_a_class_that_predates_the_controller_counts(kube: Kube, kube_controller: Controller) -> None:
    kube_controller.stop()
    protected = add_class(kube, "false")
    kube_controller.start()

    await_answer(kube, protected.name, "false")


@pytest.mark.kube_requirement("PREEMPT-3")
def test_new_pods_follow_changes_to_the_class_annotation(kube: Kube) -> None:
    changing = add_class(kube, None)

    for value, answer in [("false", "false"), ("true", "true"), ("false", "false"), (None, "true")]:
        changing.patch({"metadata": {"annotations": {KEY: value}}})
        await_answer(kube, changing.name, answer)


@pytest.mark.kube_requirement("PREEMPT-4")
@pytest.mark.kube_needs("priority-admission-off")
def test_a_deleted_class_is_unknown(kube: Kube) -> None:
    protected = add_class(kube, "false")
    await_answer(kube, protected.name, "false")

    protected.delete()

    await_answer(kube, protected.name, "true")


@pytest.mark.kube_requirement("PREEMPT-5")
@pytest.mark.kube_needs("priority-admission-off", "fault-proxy")
def test_a_deletion_that_the_watch_missed_counts_too(kube: Kube, kube_proxy: FaultProxy) -> None:
    protected = add_class(kube, "false")
    await_answer(kube, protected.name, "false")

    with kube_proxy.expire_watches("PriorityClass"):
        protected.delete()
        # Confirm that the watch really missed the deletion. Otherwise this would only repeat PREEMPT-4.
        consistently(lambda: kube.dry_run(pod_naming(protected.name)), duration=BRIEFLY).should(get_answer("false"))

    await_answer(kube, protected.name, "true", timeout=RETRIED)


@pytest.mark.kube_requirement("PREEMPT-6")
@pytest.mark.parametrize(
    ("of_class", "own", "answer"),
    [("false", "true", "true"), ("true", "false", "false"), ("false", "True", "false"), ("true", "no", "true")],
    ids=["true-kept", "false-kept", "True-replaced", "no-replaced"],
)
def test_a_pods_own_annotation_is_kept_only_if_valid(kube: Kube, of_class: str, own: str, answer: str) -> None:
    named = add_class(kube, of_class)
    await_classes(kube)

    created = kube.dry_run(annotated(pod_naming(named.name), {KEY: own, "example.com/note": "kept"}))

    expect(created).to(get_answer(answer))
    expect(created).to(have_annotation("example.com/note", "kept"))


@pytest.mark.kube_requirement("PREEMPT-6")
def test_existing_pods_are_left_alone(kube: Kube) -> None:
    changing = add_class(kube, "false")
    await_answer(kube, changing.name, "false")
    existing = kube.create(pod_naming(changing.name))

    changing.patch({"metadata": {"annotations": {KEY: "true"}}})
    eventually(lambda: kube.dry_run(pod("later", pod_template(priorityClassName=changing.name)))).should(
        get_answer("true")
    )

    consistently(existing, duration=BRIEFLY).should(get_answer("false"))
    expect(existing.patch({"metadata": {"annotations": {KEY: "maybe"}}})).to(get_answer("maybe"))


@pytest.mark.kube_requirement("PREEMPT-7")
def test_system_pods_are_not_annotated(kube: Kube) -> None:
    ordinary = pod(kube.namespace)
    of_the_system = ordinary | {"metadata": {"name": kube.namespace, "namespace": "kube-system"}}

    expect(kube.dry_run(ordinary)).to(have_annotation(KEY))
    expect(kube.dry_run(of_the_system)).not_to(have_annotation(KEY))
    expect(kube.dry_run(labelled(ordinary, {"app": "yunikorn"}))).not_to(have_annotation(KEY))


@pytest.mark.kube_requirement("PREEMPT-7")
@pytest.mark.kube_needs("restart")
def test_pods_can_be_created_while_the_webhook_is_down(kube: Kube, kube_controller: Controller) -> None:
    kube_controller.stop()

    expect(lambda: kube.create(pod("unanswered"))).to(succeed())
