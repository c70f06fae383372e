"""One test's use of an environment, from set-up to clean-up. A module or the session can have one too."""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache

import pytest

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.redaction import redact_text, remember_secrets
from kubeproof.cluster import CleanupWarning, Kube, Nodes
from kubeproof.cluster._internal import REQUEST_ERRORS, Query, Scope
from kubeproof.conformance._environment import ClusterLock, Controller, Environment
from kubeproof.conformance._implementation import REFERENCE, load_implementation, read_install
from kubeproof.conformance._plugin.needs import must_run_alone, skip_if_unsupported
from kubeproof.conformance._plugin.signals import deferring_interrupts
from kubeproof.conformance._plugin.stash_keys import CLUSTER, TEST_CONTEXT
from kubeproof.conformance._plugin.state import PluginState, without_traceback

__tracebackhide__ = True

_PROBE_TIMEOUT = 5.0
_LONGEST_CUT_SECRET = 8192


class TestContext:
    def __init__(
        self,
        state: PluginState,
        environment: Environment,
        node: pytest.Item | pytest.Collector,
        lock: ClusterLock | None,
    ) -> None:
        self._state, self._node, self._lock = state, node, lock
        self._controller: Controller | None = None
        self.environment = environment
        self.has_failed_or_skipped = False
        # The Warning events of namespaces that another tool made and has deleted again.
        self.warnings_seen: list[Obj] = []
        access = environment.access()
        provide_kind = self._provide_reference_kind if state.uses_reference_controller else None
        name = "session" if isinstance(node, pytest.Session) else node.name.removeprefix("test_").removesuffix(".py")
        self.scope = Scope(access, state.admin(access), name, provide_kind=provide_kind)

    @property
    def enclosing(self) -> list["TestContext"]:
        """The contexts of `kube_session` and `kube_module`, if this test uses them."""
        used = getattr(self._node, "fixturenames", ())
        parents = {"kube_session": self._node.session, "kube_module": self._node.getparent(pytest.Module)}
        return [parent.stash[TEST_CONTEXT] for name, parent in parents.items() if name in used and parent]

    @property
    def namespaces(self) -> list[str]:
        return [name for each in (*self.enclosing, self) for name in each.scope.namespaces]

    def need(self, capability: str) -> None:
        """Skip unless the run has a capability. For fixtures that a test requests only after its set-up."""
        skip_if_unsupported(self._node, self._state, {capability})

    def new_kube(self) -> Kube:
        self.scope.add_namespace(self.scope.prefix)
        return Kube(self.scope, self.scope.admin, self.scope.prefix)

    def new_nodes(self) -> Nodes:
        runs_alone = isinstance(self._node, pytest.Item) and must_run_alone(self._node)
        return Nodes(self.scope, shares_cluster=self._state.is_sharing and not runs_alone)

    def controller(self) -> Controller:
        if self._controller is None:
            with without_traceback():
                files = self.environment.ensure_controller()
            self._controller = Controller(self.environment, files, self._state.implementation, self._lock)
        return self._controller

    def controller_log(self, *, max_bytes: int | None) -> tuple[str, bool]:
        """The masked end of the log, and whether there is more before it."""
        text, is_cut = self._controller._log_end(max_bytes) if self._controller else ("", False)
        # The cut may have gone through a secret, whose remainder would not be recognised.
        return redact_text(text)[_LONGEST_CUT_SECRET if is_cut else 0 :], is_cut

    def remember_stored_secrets(self) -> None:
        """Have the Secrets in the test's namespaces masked, whoever made them: the controller, or another client."""
        admin = self.scope.admin
        with suppress(*REQUEST_ERRORS):
            for namespace in self.namespaces:
                for secret in admin.list(
                    Query(admin.resource("Secret", "v1"), namespace), timeout=_PROBE_TIMEOUT
                ).items:
                    remember_secrets({**secret, "kind": "Secret"})

    def crash_report(self) -> str | None:
        # A shared environment is in another process, which has not seen this test's Secrets.
        crash = self.environment.crash_report()
        return crash and redact_text(crash, expired_too=True)

    def unresponsive_report(self) -> str | None:
        report = self.environment.unresponsive_report(_PROBE_TIMEOUT * max(self._state.options.timeout_scale, 1))
        return report and redact_text(report, expired_too=True)

    def set_up(self) -> None:
        if self.crash_report():
            self._restore_controller()
        if not self._state.uses_reference_controller or self.environment.has_controller():
            self.controller()

    @deferring_interrupts()
    def clean_up(self) -> None:
        try:
            self._restore_controller()  # finalizers come off only while it runs
        finally:
            self._delete_objects()
        if self.crash_report():
            self._restore_controller()

    def _restore_controller(self) -> None:
        """Run the controller as its file says. A crash that has not failed an earlier test fails this one."""
        crash = self.crash_report()
        if self.environment.has_controller():
            with without_traceback():
                self.environment.ensure_controller()
        if crash and not self.has_failed_or_skipped:
            self.has_failed_or_skipped = True
            pytest.fail(crash, pytrace=False)

    def _delete_objects(self) -> None:
        scope = self.scope
        problems = scope.close(patience=self._state.finalizer_timeout)
        if scope.access.is_ours and not problems:
            for name in scope.namespaces:
                if name.startswith(scope.prefix):
                    self._state.namespace_cleaner(scope.access).add(name)
        for problem in problems:
            warnings.warn(problem, CleanupWarning, stacklevel=1)

    def _provide_reference_kind(self, kind: str) -> None:
        """Tests that never touch the reference controller's kinds should not have its webhooks on their cluster."""
        if kind in _reference_kinds():
            self.controller()


@contextmanager
def context_for_test(item: pytest.Item, state: PluginState, environment: Environment) -> Iterator[TestContext]:
    access = environment.access()
    item.stash[CLUSTER] = (access.provider, access.version)
    with state.exit_stack() as stack:
        lock = stack.enter_context(_lock(state, environment, exclusive=must_run_alone(item)))
        context = TestContext(state, environment, item, lock)
        if any(outer.environment is not environment for outer in context.enclosing):
            pytest.fail(
                "This test needs another cluster than the one that kube_module or kube_session is on. "
                "Use `kube`; or, for kube_module, put the kube_needs marker on the whole module.",
                pytrace=False,
            )
        stack.callback(context.clean_up)
        context.set_up()
        item.stash[TEST_CONTEXT] = context
        yield context
        del item.stash[TEST_CONTEXT]


@contextmanager
def context_for_collector(
    node: pytest.Collector, state: PluginState, environment: Environment
) -> Iterator[TestContext]:
    """Holds the cluster's lock only to set up and clean up, or an exclusive test would wait for ever."""
    context = node.stash[TEST_CONTEXT] = TestContext(state, environment, node, None)

    def clean_up() -> None:
        with _lock(state, environment, exclusive=False):
            context.clean_up()

    with state.exit_stack() as stack:
        stack.callback(clean_up)
        with _lock(state, environment, exclusive=False):
            context.set_up()
        yield context


def _lock(
    state: PluginState, environment: Environment, *, exclusive: bool
) -> AbstractContextManager[ClusterLock | None]:
    return ClusterLock(environment.access().folder, exclusive=exclusive) if state.is_sharing else nullcontext()


@cache
def _reference_kinds() -> set[str]:
    return {dig(obj, "spec", "names", "kind") for obj, _ in read_install(load_implementation(REFERENCE), {})}
