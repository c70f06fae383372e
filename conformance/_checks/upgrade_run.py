"""One upgrade, on a cluster of its own: the old version makes an instance, and the new one takes it over."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from kubeproof._formats.objects import dig
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import REQUEST_ERRORS, Api, Query, ignoring
from kubeproof.conformance import _checks
from kubeproof.conformance._checks.baseline import State
from kubeproof.conformance._checks.controller_log import ControllerLog
from kubeproof.conformance._checks.instance import SampleInstance, is_creation
from kubeproof.conformance._checks.keys import CLAIM, GroupKind, Key
from kubeproof.conformance._checks.outcomes import (
    ControllerCrash,
    Difference,
    NeverActs,
    NeverSettled,
    NotApplicable,
    Refused,
    TrialFailure,
    Unjudged,
    require_none,
)
from kubeproof.conformance._checks.phases import CREATION
from kubeproof.conformance._checks.refusals import reason_of, refused_for_good
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.upgrade_losses import lost_objects, lost_secret_data, new_problems
from kubeproof.conformance._environment import CrdRefused, Environment

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Resource
    from kubeproof.conformance._checks.context import CheckContext
    from kubeproof.conformance._checks.runner import CheckRunner
    from kubeproof.conformance._implementation import Implementation

_READ_DEADLINE = 10.0


class UpgradeRun:
    """`main` is the check's own context, whose clean runs show what the new version makes of a fresh object."""

    def __init__(self, main: CheckContext, old: Implementation) -> None:
        self._main, self._old, self._stack = main, old, ExitStack()

    def run(self) -> None:
        """Raises TrialFailure if the new version is at fault."""
        with self._stack as stack:
            self._main.progress(f"running version {self._old.version} on a cluster of its own")
            self._environment = Environment.temporary(self._main.environment.spec(), self._old)
            stack.callback(self._environment.close, patience=0)
            self._api = stack.enter_context(closing(Api(self._environment.access().kubeconfig)))
            try:
                old, instance = self._run_old_version()
            except TrialFailure as failure:
                raise Unjudged(f"the old version did not get as far as the upgrade. {failure}") from None
            before = self._state(old, instance)
            self._main.progress("upgrading")
            old.controller.stop()
            old.controller.discard()
            old.record("the new manifests are installed over the old ones")
            try:
                self._environment.upgrade(self._main.environment.implementation())
            except CrdRefused as refusal:
                raise TrialFailure([Difference("crd refused", str(refusal))]) from None
            new = self._context(self._new_runner(), self._main.sample)
            try:
                self._judge(new, instance, before, is_same_spec=old.sample is self._main.sample)
            except TrialFailure as failure:
                earlier, later = (it.controller.timeline.since(0) for it in (old, new))
                failure.timeline = earlier + [(earlier[-1][0] + at, text) for at, text in later]
                failure.details = new.controller.explain(failure)
                raise
            finally:
                with suppress(LookupError, *REQUEST_ERRORS):  # so that the clean-up waits for no finalizer
                    for key, uid in {instance.key: instance.uid, **instance.children}.items():
                        new.objects.force_delete(key, uid)

    def _run_old_version(self) -> tuple[CheckContext, SampleInstance]:
        runner, kind, problems = self._new_runner(), self._main.sample.kind, []
        if not (versions := self._served(kind)):
            raise NotApplicable(f"the old version has no {kind}")
        for sample in self._samples():
            if sample.subject["apiVersion"] not in (it.api_version for it in versions):
                problems.append(f"{sample.path.name}: it does not serve {sample.subject['apiVersion']}")
                continue
            try:
                ctx = self._context(runner, sample)
                return ctx, self._converge(ctx)
            except Unjudged as problem:
                problems.append(f"{sample.path.name}: {problem}")
        raise Unjudged(f"the old version takes no sample. Name one in `samples` of {self._old.source}. {problems[-1]}")

    def _samples(self) -> Iterator[Sample]:
        yield self._main.sample
        for path in self._old.samples:
            sample = Sample.load(self._old.folder / self._old.expand(path, os.environ))
            if sample.kind == self._main.sample.kind:
                yield sample

    def _converge(self, ctx: CheckContext) -> SampleInstance:
        ctx.reset()
        self._await_quiet(ctx)  # what it creates as it starts is no child
        instance = ctx.instances.new(ctx.sample.name)
        ctx.instances.create(instance)
        if not ctx.wait.until(lambda: instance.log.changes, ctx.wait.start_deadline):
            raise NeverActs(f"it changed nothing for {instance}")
        self._await_quiet(ctx)
        return instance

    def _judge(self, new: CheckContext, instance: SampleInstance, before: State, *, is_same_spec: bool) -> None:
        wait, fresh = new.wait, [run.state for run in self._main.baseline.runs]
        self._use_served_versions(instance)
        new.instances.begin_phase(instance)
        log = new.read_log()
        subjects = [run.state.objects.get(run.instance.key, {}) for run in self._main.baseline.runs]
        try:
            new.start_controller()
        except NeverActs:
            require_none(self._unreadable(instance))
            raise
        except ControllerCrash as crash:
            crash.differences += self._unreadable(instance)  # either may be the cause of the other
            raise
        # The API server's caches retry a conversion that failed while no webhook was up, at their own pace.
        if not wait.until(lambda: not self._unreadable(instance), wait.start_deadline):
            require_none(self._unreadable(instance))

        def compare() -> list[Difference]:
            after = self._state(new, instance)
            return [
                *lost_objects(before, after, fresh[0], is_same_spec=is_same_spec),
                *lost_secret_data(before, after, fresh, self._main.exemptions),
                *self._refusals(instance),
                *new_problems(before.objects.get(instance.key, {}), after.objects.get(instance.key, {}), subjects),
                *_panics(log),
            ]

        # A correct controller may have nothing to write, so nothing shows when it has looked at the instance.
        wait.until_or_idle(lambda: instance.log.writes, silence=wait.usual_patience)
        require_none(wait.settle(compare, quiet_period=_long_silence(new), patience=wait.patience))
        require_none(self._unreadable(instance))
        self._delete(new, instance, before)

    def _delete(self, new: CheckContext, instance: SampleInstance, before: State) -> None:
        wait, baseline = new.wait, self._main.baseline
        usual = baseline.leftovers | baseline.first_run().leftovers
        # What the new version has created as it started is no child.
        unrelated = {Key.at(it) for it in instance.log.changes if is_creation(it) and not instance.is_named_in(it)}
        unrelated -= before.children
        instance.children = {key: uid for key, uid in instance.children.items() if key not in unrelated}
        try:
            new.instances.delete(instance)
        except Refused as refusal:
            raise TrialFailure([Difference("deletion refused", f"It cannot be deleted: {refusal}")]) from None

        def leftovers() -> list[Difference]:
            return new.instances.leftovers(instance, usual=usual)

        if not wait.settle(leftovers, patience=max(wait.patience, wait.timeouts.min_usual_patience)):
            return
        children = (new.objects.get(key) or {} for key in instance.children)
        owners = [owner for it in children for owner in dig(it, "metadata", "ownerReferences", default=[])]
        served = {it.api_version for it in self._served(instance.key.kind)}
        if unserved := {it["apiVersion"] for it in owners if it["uid"] == instance.uid} - served:
            text = f"Owner references still name {min(unserved)}, which the garbage collector can no longer read."
            raise TrialFailure([*leftovers(), Difference("owner unserved", text)])
        if owners and not new.objects.get(instance.key):
            # The garbage collector takes up to half a minute to notice a CRD's new versions.
            wait.until(lambda: not leftovers(), 2 * wait.start_deadline)
        require_none(leftovers())

    def _state(self, ctx: CheckContext, instance: SampleInstance) -> State:
        """The subject, its children, and the claims in its namespace, which a StatefulSet may have made."""
        state, namespace = ctx.instances.state(instance), instance.key.namespace
        objects = {key: obj for key, obj in state.objects.items() if key == instance.key or key in state.children}
        claims = self._api.list(Query(self._api.resource(CLAIM.name, "v1"), namespace)).items if namespace else []
        kept = {Key.of(it): it for it in claims if "deletionTimestamp" not in it["metadata"]}
        return replace(state, objects=kept | objects)

    def _unreadable(self, instance: SampleInstance) -> list[Difference]:
        if not (versions := self._served(instance.key.kind)):
            return [Difference("unreadable", f"No version of {instance.key.kind} is served any more.")]
        found = []
        for resource in versions:
            try:
                with ignoring("NotFound"):
                    self._api.get(resource, instance.key.namespace, instance.key.name, timeout=_READ_DEADLINE)
                self._api.list(Query(resource), timeout=_READ_DEADLINE)
            except REQUEST_ERRORS as error:
                found.append(Difference("unreadable", f"{instance} cannot be read as {resource.version}: {error}"))
        return found

    def _refusals(self, instance: SampleInstance) -> Iterator[Difference]:
        """Those that a fresh object meets too are for `converges` to report."""
        clean = (it for run in self._main.baseline.runs for it in refused_for_good(run.logs[CREATION].writes))
        usual = {(it.verb, it.resource, it.subresource) for it in clean}
        for write in refused_for_good(instance.log.writes):
            is_own = instance.has(Key.at(write)) or instance.is_named_in(write)
            if is_own and (write.verb, write.resource, write.subresource) not in usual:
                text = f"A write is refused and never succeeds: {write}: {reason_of(write).rstrip('.')}."
                yield Difference(f"{write.resource}/{write.subresource} refused", text)

    def _use_served_versions(self, instance: SampleInstance) -> None:
        def served(key: Key) -> Key:
            versions = [it.api_version for it in self._served(key.kind)]
            return replace(key, api_version=versions[0]) if versions and key.api_version not in versions else key

        instance.manifest["apiVersion"] = served(instance.key).api_version
        instance.dependencies = list(map(served, instance.dependencies))
        instance.modified = {served(key): obj for key, obj in instance.modified.items()}
        instance.children = {served(key): uid for key, uid in instance.children.items()}

    def _served(self, kind: GroupKind) -> list[Resource]:
        return [it for it in self._api.discovery.served() if (it.group, it.kind) == kind]

    def _new_runner(self) -> CheckRunner:
        # The runner's options find the checks, so a check can reach it only through the package's lazy interface.
        main = self._main
        runner = _checks.CheckRunner(
            self._environment, main.options, time_scale=main.timeouts.scale, clock=main.wait.clock
        )
        self._stack.callback(_close, runner)
        return runner

    def _context(self, runner: CheckRunner, sample: Sample) -> CheckContext:
        ctx = runner.context_for(sample)
        ctx.wait.pace = replace(self._main.wait.pace)
        return ctx

    @staticmethod
    def _await_quiet(ctx: CheckContext) -> None:
        with suppress(NeverSettled):  # a loop in the old version is no reason not to upgrade
            ctx.wait.settle(quiet_period=_long_silence(ctx))


def _panics(log: ControllerLog) -> Iterator[Difference]:
    if line := log.panic():
        yield Difference("panic", f"The new version panics, and recovers. Its log has: {line}", final=True)


def _long_silence(ctx: CheckContext) -> float:
    """The pace was measured for the new version and a fresh object, so this adds to it."""
    return ctx.wait.long_quiet_period + ctx.timeouts.long_hold * ctx.timeouts.scale


def _close(runner: CheckRunner) -> None:
    """The cluster is about to go, so it does not matter what cannot be deleted."""
    with suppress(ClusterError, LookupError, *REQUEST_ERRORS):
        runner.close()
