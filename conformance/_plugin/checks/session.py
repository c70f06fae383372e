"""The checks of one pytest run: one controller behind one proxy, and a study for each sample."""

import shlex
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import REQUEST_ERRORS, ProxyThread, Scope
from kubeproof.conformance._checks import wording
from kubeproof.conformance._checks.bench import Bench
from kubeproof.conformance._checks.rbac import rules_used
from kubeproof.conformance._checks.sample import Sample
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.trials import CHECKS
from kubeproof.conformance._checks.verdicts import Finding, NotApplicable, Suspicion, Unjudged
from kubeproof.conformance._environment import ClusterLock
from kubeproof.conformance._plugin.checks.check_options import Order
from kubeproof.conformance._plugin.checks.options import SUMMARY
from kubeproof.conformance._plugin.reporting.outcomes import cannot_judge, does_not_apply
from kubeproof.conformance._plugin.stash_keys import CAVEATS, CLUSTER
from kubeproof.conformance._plugin.state import state_of

PROGRESS = pytest.StashKey[Callable[[str], None]]()

__tracebackhide__ = True


class Session:
    """The cluster is started by the first check, so that a failure to start makes it unjudged and not an error."""

    def __init__(self, config: pytest.Config, stack: ExitStack) -> None:
        self._config, self._stack = config, stack
        self._state = state_of(config)
        self._order = Order.of(config)
        self._progress = config.stash.get(PROGRESS, lambda _: None)
        self._summary = config.stash.setdefault(SUMMARY, [])
        self._bench: Bench | None = None
        self._studies: dict[Path, Study] = {}

    def check(self, name: str, item: pytest.Item) -> None:
        """Run one check on every sample, and end the test as the worst result has it."""
        problems = {sample.path: self._try(name, sample, item) for sample in self._order.samples}

        def reasons(kind: type[Exception]) -> str:
            several = len(problems) > 1
            return "; ".join(
                f"{path.name}: " * several + str(it) for path, it in problems.items() if isinstance(it, kind)
            )

        if findings := {path: it.suspicion for path, it in problems.items() if isinstance(it, Finding)}:
            texts = [
                wording.describe(it, self._order.replay(name, path), self._studies[path].clean.common_children)
                for path, it in findings.items()
            ]
            pytest.fail("\n\n".join(texts), pytrace=False)
        if unjudged := reasons(Unjudged):
            if self._state.options.report:
                cannot_judge(unjudged)
            pytest.fail(f"could not be judged: {unjudged}", pytrace=False)  # there is no gate to notice a skip
        if all(problems.values()):
            does_not_apply(reasons(NotApplicable))
        if partly := reasons(NotApplicable):
            self._note(name, item, f"It does not apply to {partly}.")
        if declared := self._order.settings.as_arguments:
            item.stash.setdefault(CAVEATS, []).append(f"Judged with {shlex.join(declared)}.")

    def _note(self, name: str, item: pytest.Item, note: str) -> None:
        item.stash.setdefault(CAVEATS, []).append(note)
        if not self._state.options.report:  # or the gate tells of it
            self._summary.append(f"note: {name}: {note}")

    def _try(self, name: str, sample: Sample, item: pytest.Item) -> Exception | None:
        try:
            study = self._study_of(sample)
            access = study.bench.scope.access
            item.stash[CLUSTER] = (access.provider, access.version)
            try:
                CHECKS[name](study)
            finally:
                for note in dict.fromkeys(study.runner.notes):
                    self._note(name, item, note)
                study.runner.notes.clear()
        except (Finding, Unjudged, NotApplicable) as problem:
            return problem
        except (Suspicion, ClusterError, pytest.fail.Exception, *REQUEST_ERRORS) as problem:
            return Unjudged(str(problem))
        except Exception:
            # A failed test would read as a finding against the controller.
            return Unjudged(f"kubeproof itself failed. {traceback.format_exc()}")
        return None

    def _study_of(self, sample: Sample) -> Study:
        if sample.path not in self._studies:
            self._bench = self._bench or self._stack.enter_context(self._new_bench())
            self._studies[sample.path] = Study(self._bench, sample, self._progress)
        return self._studies[sample.path]

    @contextmanager
    def _new_bench(self) -> Iterator[Bench]:
        self._progress("starting the cluster")
        environment = self._state.environment(self._state.cluster_spec)
        access = environment.access()
        with ExitStack() as stack:
            if self._state.is_sharing:
                stack.enter_context(ClusterLock(access.folder, exclusive=True))
            kubeconfig = environment.install().kubeconfig
            environment.stop_controller(gracefully=True)  # an earlier test may have left it running
            folder = Path(stack.enter_context(TemporaryDirectory(dir=access.folder)))
            proxy = stack.enter_context(closing(ProxyThread(kubeconfig, folder)))
            bench = Bench(environment, proxy, Scope(access, self._state.admin(access), "check"), self._order.settings)
            stack.callback(self._wind_up, bench)
            yield bench

    def _wind_up(self, bench: Bench) -> None:
        if rules := rules_used(bench.log.since(0)):
            self._summary += ["", "The RBAC rules that the controller used:", *rules]
        studies = list(self._studies.values())
        # Finalizers come off the dependencies only while the controller runs.
        if studies and any(study.sample.dependencies for study in studies):
            with suppress(Suspicion, Unjudged):
                studies[0].runner.start()
        try:
            for study in studies:
                study.colony.clear()
            self._state.summary_lines += bench.scope.close(patience=self._state.finalizer_timeout)
        finally:
            bench.kill()
