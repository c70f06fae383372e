"""Does the controller recover when a bad value is taken back?"""

from __future__ import annotations

import json
import re
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._checks.change_search import ChangeSearch, Results
from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.edit import Change, in_words
from kubeproof.conformance._checks.edit_sources import EditSources
from kubeproof.conformance._checks.edit_steps import EditSteps, Instances, Judgement
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import CLAIM, POD, Key
from kubeproof.conformance._checks.outcomes import NotApplicable
from kubeproof.conformance._checks.workloads import claims_of, outdated_unready_pods

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext


@check("rollback", "It recovers when a value that it cannot serve, or a bad image, is taken back.", order=170)
def rollback(ctx: CheckContext) -> None:
    def run(batch: list[Change]) -> Results:
        """The bad value comes first with a new object, and then in an edit of one that works."""
        steps = EditSteps(ctx)
        fresh = _unserved(ctx, steps, steps.create(batch))
        results = _take_back(ctx, steps, fresh)
        ctx.reset()
        edited = steps.edit(steps.set_up(change for change in batch if not results.get(change)))
        bad = _unserved(ctx, steps, edited) | {change: edited[change] for change in fresh if change in edited}
        again = _take_back(ctx, steps, bad)
        return results | {change: differences for change, differences in again.items() if differences is not None}

    search = ChangeSearch(ctx, run, lambda change: f"After going back from {in_words(change)}")
    changes = ctx.edits.single_changes(EditSources.unservable, (2 * ctx.options.budget + 2) // 3)
    with _new_images_failing(ctx):
        search.require_all_pass(changes)
    if not search.judged:
        raise NotApplicable("it serves every value that was tried and that the API accepts")


def _unserved(ctx: CheckContext, steps: EditSteps, instances: Instances) -> Instances:
    steps.await_rest(instances.values())
    return {
        it: instance
        for it, instance in instances.items()
        if steps.is_unserved(instance, ctx.instances.state(instance), it)
    }


def _new_images_failing(ctx: CheckContext) -> AbstractContextManager[None]:
    """A simulated Pod runs any image, so those that the clean runs did not have are made to fail."""
    if ctx.environment.access().has_real_nodes:
        return nullcontext()
    writes = [it.reply for run in ctx.baseline.runs for log in run.logs.values() for it in log.changes]
    others = [pod for pod in ctx.objects.list(POD, "v1", None) if not _is_of_an_instance(ctx, pod)]
    return ctx.objects.pulling_only(re.findall(r'"image": "([^"]*)"', json.dumps([writes, others, ctx.sample.subject])))


def _is_of_an_instance(ctx: CheckContext, pod: Obj) -> bool:
    return (
        "deletionTimestamp" in pod["metadata"] or pod["metadata"]["namespace"] in ctx.instances.dependencies.namespaces
    )


def _take_back(ctx: CheckContext, steps: EditSteps, instances: Instances) -> dict[Change, Judgement]:
    def recovery(_: Change, instance: SampleInstance) -> Judgement:
        for pod in outdated_unready_pods(ctx.instances.workloads_of(instance), ctx.objects):
            ctx.record(f"{Key.of(pod)} is deleted, as Kubernetes requires after the rollback of a StatefulSet")
            ctx.objects.delete(Key.of(pod), pod["metadata"]["uid"])
        differences = steps.follows(instance, ctx.baseline.learn())
        return None if differences and _has_unbound_claim(ctx, instance) else differences

    return steps.await_each(steps.edit(instances, to=lambda _: ()), recovery)


def _has_unbound_claim(ctx: CheckContext, instance: SampleInstance) -> bool:
    """A claim cannot be changed, and a controller may rightly refuse to delete one."""
    own = [ctx.objects.get(key) for key in instance.children if key.kind == CLAIM]
    return any(dig(it, "status", "phase") == "Pending" for it in (*own, *claims_of(instance.children, ctx.objects)))
