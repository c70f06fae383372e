"""Running checks on samples, with one controller behind one proxy."""

import shlex
import traceback
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from kubeproof._formats.objects import Obj
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import FINALIZER_TIMEOUT, REQUEST_ERRORS, Api, Exchange, ProxyThread, Scope
from kubeproof.conformance._checks.check import Check
from kubeproof.conformance._checks.context import CheckContext
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.finding_text import describe
from kubeproof.conformance._checks.instances import SampleInstances
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.options import CheckOptions
from kubeproof.conformance._checks.outcomes import ControllerCrash, Finding, NotApplicable, TrialFailure, Unjudged
from kubeproof.conformance._checks.rbac import granted_to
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
    seconds: float = 0.0


class CheckRunner:
    """Installs the implementation and takes over its controller, until it is closed. May raise ClusterError."""

    def __init__(
        self, environment: Environment, options: CheckOptions, *, time_scale: float = 1.0, clock: Clock | None = None
    ) -> None:
        self._environment, self._options, self._time_scale = environment, options, time_scale
        self._progress: Callable[[str], None] = lambda _: None
        self.exemptions = Exemptions(shared=options.shared, ignore=options.ignore)
        self.contexts: dict[Path, CheckContext] = {}
        self._notes: list[str] = []
        access, files = environment.access(), environment.install()
        self._account = files.service_account
        environment.stop_controller(gracefully=True)  # an earlier test may have left it running
        with ExitStack() as stack:
            admin = stack.enter_context(closing(Api(access.kubeconfig)))
            folder = Path(stack.enter_context(TemporaryDirectory(dir=access.folder)))
            self._proxy = stack.enter_context(closing(ProxyThread(files.kubeconfig, folder)))
            self._stack = stack.pop_all()
        clock = self._clock = clock or Clock()
        timeouts = Timeouts(patience=options.patience, scale=time_scale)
        self._scope, self._objects = Scope(access, admin, "check"), Objects(admin)
        self._traffic = Traffic(self._proxy, self._objects, self.exemptions, clock, cluster_is_ours=access.is_ours)
        self._controller = ProxiedController(environment, self._proxy, self._traffic, self._objects, timeouts, clock)
        self._snapshots = Snapshots(self._objects, self._traffic, self._controller.leases, self.exemptions, access)
        self._proxy.server.before_write.append(self._snapshots.before_write)
        self._controller.waiter.is_quick = options.quick

    @property
    def has_failed_to_start(self) -> bool:
        return self._controller.has_failed_to_start

    def run(self, check: Check, progress: Callable[[str], None] = lambda _: None) -> CheckResult:
        began, self._progress = self._clock.now(), progress
        return replace(self._result_of(check), seconds=self._clock.now() - began)

    def forget_clean_runs(self) -> None:
        self._controller.discard()
        self._controller.take_crash()
        for context in self.contexts.values():
            context.forget_clean_runs()

    def requests(self) -> list[Exchange]:
        return self._controller.requests()

    def granted_rules(self) -> list[Obj]:
        with suppress(*REQUEST_ERRORS):
            return list(granted_to(self._account, self._objects)) if self._account else []
        return []

    def close(self) -> list[str]:
        """Delete what the checks created, and stop the controller. Returns what could not be deleted."""
        with self._stack as stack:
            stack.callback(self._controller.discard)
            contexts = list(self.contexts.values())
            # Finalizers come off the dependencies only while the controller runs.
            if any(context.sample.dependencies for context in contexts):
                with suppress(TrialFailure, Unjudged):
                    contexts[0].start_controller()
            for context in contexts:
                context.instances.clear()
            return self._snapshots.restore() + self._scope.close(patience=FINALIZER_TIMEOUT * self._time_scale)

    def _result_of(self, check: Check) -> CheckResult:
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

    def _run_on(self, sample: Sample, check: Check) -> Exception | None:
        problem, wait = self._problem_with(sample, check), self._controller.waiter
        is_crash = isinstance(problem, Finding) and isinstance(problem.failure, ControllerCrash)
        if wait.is_quick and isinstance(problem, Finding | Unjudged) and not is_crash:
            # The brief watch may have missed a late step of the controller's, which a trial then took for a fault.
            wait.is_quick = False
            self.forget_clean_runs()
            return self._problem_with(sample, check)
        return problem

    def _problem_with(self, sample: Sample, check: Check) -> Exception | None:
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
        if sample.path not in self.contexts:
            instances = SampleInstances(
                sample, self._scope, self._objects, self._controller, self._traffic, self.exemptions
            )
            if self._options.namespace:
                instances.dependencies.confine_to(self._options.namespace)
            trials = TrialRunner(
                self._controller, instances, self._snapshots, note=self._notes.append, progress=self._report_step
            )
            context = CheckContext(
                self._controller, instances, trials, self._objects, self.exemptions, self._options, self._environment
            )
            self.contexts[sample.path] = context
        return self.contexts[sample.path]

    def _report_step(self, step: str) -> None:
        self._progress(step)

    def _describe(self, first: Finding, check: Check, sample: Sample) -> str:
        texts = []
        for finding in (first, *first.further):
            replay = self._options.replay_command(check.name, sample, finding.change)
            text = describe(finding, shlex.join(replay), self.contexts[sample.path].baseline.common_children)
            if folder := self._options.save_tests:
                try:
                    text += f"\nSaved as a test: {save_test(folder, check.name, text.splitlines()[0], replay)}"
                except OSError as error:
                    text += f"\nNo test could be saved in {folder}: {error.strerror}"
                except ValueError as error:
                    text += f"\nNo test was saved: {error}"
            texts.append(text)
        return "\n\n".join(texts)
