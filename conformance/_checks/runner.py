"""Running checks on samples, with one controller behind one proxy."""

import shlex
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import FINALIZER_TIMEOUT, REQUEST_ERRORS, Api, ProxyThread, Scope
from kubeproof.conformance._checks.check import Check
from kubeproof.conformance._checks.context import CheckContext
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.finding_text import describe
from kubeproof.conformance._checks.instances import SampleInstances
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.options import CheckOptions
from kubeproof.conformance._checks.outcomes import ControllerCrash, Finding, NotApplicable, TrialFailure, Unjudged
from kubeproof.conformance._checks.rbac import granted_to, rules_unused, rules_used
from kubeproof.conformance._checks.refusals import describe_refusals
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.saved_test import save_test
from kubeproof.conformance._checks.snapshots import Snapshots
from kubeproof.conformance._checks.timeouts import Clock, Timeouts
from kubeproof.conformance._checks.traffic import Traffic
from kubeproof.conformance._checks.trials import TrialRunner
from kubeproof.conformance._environment import Environment


@dataclass(frozen=True)
class CheckResult:
    """The worst result of one check over all samples. `notes` say what was not tried or not confirmed."""

    outcome: Literal["passed", "failed", "unjudged", "not applicable"]
    message: str = ""
    notes: tuple[str, ...] = ()


class CheckRunner:
    """Installs the implementation and takes over its controller, until it is closed. May raise ClusterError."""

    def __init__(
        self,
        environment: Environment,
        options: CheckOptions,
        *,
        time_scale: float = 1.0,
        progress: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._options, self._progress, self._time_scale = options, progress, time_scale
        self._environment = environment
        self._exemptions = Exemptions(shared=options.shared, ignore=options.ignore)
        self._contexts: dict[Path, CheckContext] = {}
        self._notes: list[str] = []
        access, files = environment.access(), environment.install()
        self._account = files.service_account
        environment.stop_controller(gracefully=True)  # an earlier test may have left it running
        with ExitStack() as stack:
            admin = stack.enter_context(closing(Api(access.kubeconfig)))
            folder = Path(stack.enter_context(TemporaryDirectory(dir=access.folder)))
            self._proxy = stack.enter_context(closing(ProxyThread(files.kubeconfig, folder)))
            self._stack = stack.pop_all()
        clock, timeouts = Clock(), Timeouts(patience=options.patience, scale=time_scale)
        self._scope, self._objects = Scope(access, admin, "check"), Objects(admin)
        self._traffic = Traffic(self._proxy, self._objects, self._exemptions, clock, cluster_is_ours=access.is_ours)
        self._controller = ProxiedController(environment, self._proxy, self._traffic, self._objects, timeouts, clock)
        self._snapshots = Snapshots(self._objects, self._traffic, self._controller.leases, self._exemptions, access)
        self._proxy.server.before_write.append(self._snapshots.before_write)

    def run(self, check: Check) -> CheckResult:
        samples = self._options.samples
        self._notes.clear()
        problems = [(sample, problem) for sample in samples if (problem := self._run_on(sample, check))]
        notes = tuple(dict.fromkeys(self._notes))

        def reasons(kind: type[Exception]) -> str:
            chosen = ((sample, it) for sample, it in problems if isinstance(it, kind))
            return "; ".join(f"{sample.path.name}: {it}" if len(samples) > 1 else str(it) for sample, it in chosen)

        if findings := [self._describe(it, check, sample) for sample, it in problems if isinstance(it, Finding)]:
            return CheckResult("failed", "\n\n".join(findings), notes)
        if unjudged := reasons(Unjudged):
            return CheckResult("unjudged", unjudged, notes)
        if len(problems) == len(samples):
            return CheckResult("not applicable", reasons(NotApplicable), notes)
        if problems:
            notes += (f"It does not apply to {reasons(NotApplicable)}.",)
        declared = self._options.declared
        return CheckResult("passed", f"Judged with {shlex.join(declared)}." if declared else "", notes)

    def summary(self) -> list[str]:
        """What to print after the last check."""
        requests = self._proxy.server.log.since(0)
        rules = rules_used(requests)
        unused = []
        with suppress(*REQUEST_ERRORS):
            unused = rules_unused(granted_to(self._account, self._objects), requests) if self._account else []
        sections = [
            [f"note: {sentence}" for sentence in self._exemptions.unmatched() if requests],
            [line for context in self._contexts.values() for line in context.summary()],
            describe_refusals(requests),
            ["The RBAC rules that the controller used:", *rules] if rules else [],
            ["Granted to it, and not used in this run:", *unused] if rules and unused else [],
        ]
        return [line for section in sections if section for line in ("", *section)]

    def close(self) -> list[str]:
        """Delete what the checks created, and stop the controller. Returns what could not be deleted."""
        with self._stack as stack:
            stack.callback(self._controller.discard)
            contexts = list(self._contexts.values())
            # Finalizers come off the dependencies only while the controller runs.
            if any(context.sample.dependencies for context in contexts):
                with suppress(TrialFailure, Unjudged):
                    contexts[0].start_controller()
            for context in contexts:
                context.instances.clear()
            return self._snapshots.restore() + self._scope.close(patience=FINALIZER_TIMEOUT * self._time_scale)

    def _run_on(self, sample: Sample, check: Check) -> Exception | None:
        try:
            self._run_in_isolation(check, self.context_for(sample))
        except (Finding, Unjudged, NotApplicable) as problem:
            return problem
        except ControllerCrash as crash:
            return Finding("Between two trials", crash)
        except (TrialFailure, ClusterError, *REQUEST_ERRORS) as problem:
            return Unjudged(str(problem))
        except Exception:
            # Reported as a failure, a bug of ours would read as a finding against the controller.
            return Unjudged(f"kubeproof itself failed. {traceback.format_exc()}")
        return None

    def _run_in_isolation(self, check: Check, context: CheckContext) -> None:
        """Pass nothing on to the next check but the clean runs, so that no verdict depends on which checks ran."""
        baseline = context.baseline
        try:
            check.function(context)
            if baseline.finding and baseline.was_consulted:
                raise Unjudged(f"it passed, but not every clean run did. {baseline.finding}")
        finally:
            baseline.end_check()
            context.wait.pace.retry, context.wait.is_repeat = 0, False
            self._controller.discard()
            if crash := self._controller.take_crash():
                raise crash

    def context_for(self, sample: Sample) -> CheckContext:
        if sample.path not in self._contexts:
            instances = SampleInstances(
                sample, self._scope, self._objects, self._controller, self._traffic, self._exemptions
            )
            instances.is_singleton = self._options.singleton
            if self._options.namespace:
                instances.dependencies.confine_to(self._options.namespace)
            trials = TrialRunner(
                self._controller, instances, self._snapshots, note=self._notes.append, progress=self._progress
            )
            context = CheckContext(
                self._controller, instances, trials, self._objects, self._exemptions, self._options, self._environment
            )
            self._contexts[sample.path] = context
        return self._contexts[sample.path]

    def _describe(self, first: Finding, check: Check, sample: Sample) -> str:
        texts = []
        for finding in (first, *first.further):
            replay = self._options.replay_command(check.name, sample, finding.change)
            text = describe(finding, shlex.join(replay), self._contexts[sample.path].baseline.common_children)
            if folder := self._options.save_tests:
                try:
                    text += f"\nSaved as a test: {save_test(folder, check.name, text.splitlines()[0], replay)}"
                except OSError as error:
                    text += f"\nNo test could be saved in {folder}: {error.strerror}"
                except ValueError as error:
                    text += f"\nNo test was saved: {error}"
            texts.append(text)
        return "\n\n".join(texts)
