"""PREEMPT: tell each new Pod whether its PriorityClass lets it be preempted.

The informer is the cache. A second one, fed by its events, would only be a chance to miss one.
"""

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.kinds import POD, PRIORITY_CLASS
from kubeproof.controller._model.meta import annotations_of, labels_of, namespace_of, with_annotations
from kubeproof.controller._runtime import Manager

ALLOW_PREEMPTION = "yunikorn.apache.org/allow-preemption"


def install(manager: Manager) -> None:
    classes = manager.informer(PRIORITY_CLASS)

    def mutate(pod: Obj) -> Obj:
        return with_answer(pod, classes.named(dig(pod, "spec", "priorityClassName", default="")))

    manager.webhooks.on_create(POD, mutate)


def with_answer(pod: Obj, priority_class: Obj | None) -> Obj:
    if is_exempt(pod) or annotations_of(pod).get(ALLOW_PREEMPTION) in ("true", "false"):
        return pod
    return with_annotations(pod, {ALLOW_PREEMPTION: "false" if forbids_preemption(priority_class) else "true"})


def forbids_preemption(priority_class: Obj | None) -> bool:
    return priority_class is not None and annotations_of(priority_class).get(ALLOW_PREEMPTION) == "false"


def is_exempt(pod: Obj) -> bool:
    return namespace_of(pod) == "kube-system" or labels_of(pod).get("app") == "yunikorn"
