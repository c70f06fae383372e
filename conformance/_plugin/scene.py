"""One test's use of a cluster, from set-up to clean-up."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from kubeproof._formats.objects import dig
from kubeproof._formats.redaction import redact_text
from kubeproof.cluster._kube import Kube
from kubeproof.cluster._ledger import CleanupWarning
from kubeproof.cluster._manifests import load_manifests
from kubeproof.cluster._nodes import Nodes
from kubeproof.cluster._scope import Scope
from kubeproof.conformance._implementation import REFERENCE, load_implementation
from kubeproof.conformance._plugin.needs import must_run_alone, skip_if_unsupported
from kubeproof.conformance._plugin.notes import CLUSTER
from kubeproof.conformance._plugin.run import Run, failing_plainly
from kubeproof.conformance._stage.controller import Controller
from kubeproof.conformance._stage.site import Site
from kubeproof.conformance._stage.turn import Turn

__tracebackhide__ = True


class Scene:
    def __init__(self, run: Run, site: Site, item: pytest.Item, turn: Turn | None) -> None:
        self._run, self._item, self._turn = run, item, turn
        self._controller: Controller | None = None
        self.site = site
        self.has_a_verdict = False  # it has failed or skipped already
        access = site.access()
        provide_kind = None if run.options.implementation else self._provide_reference_kind
        self.scope = Scope(access, run.admin(access), item.name.removeprefix("test_"), provide_kind=provide_kind)

    def need(self, capability: str) -> None:
        """A fixture that is asked for in mid-test was not there to be seen at set-up."""
        skip_if_unsupported(self._item, self._run, {capability})

    def new_kube(self) -> Kube:
        self.scope.add_namespace(self.scope.prefix)
        return Kube(self.scope, self.scope.admin, self.scope.prefix)

    def new_nodes(self) -> Nodes:
        return Nodes(self.scope)

    def controller(self) -> Controller:
        if self._controller is None:
            with failing_plainly():
                facts = self.site.controller()
            self._controller = Controller(self.site, facts, self._run.implementation, self._turn)
        return self._controller

    def controller_log(self) -> str:
        return redact_text(self._controller.log()) if self._controller else ""

    def trouble(self) -> str | None:
        # A shared site is in another process, which has not seen this test's Secrets.
        trouble = self.site.trouble()
        return trouble and redact_text(trouble)

    def revive_controller(self) -> None:
        """Have the controller running as its file says. A death that no test has answered for fails this one."""
        death = self.trouble()
        if self.site.has_controller():
            with failing_plainly():
                self.site.controller()
        if death and not self.has_a_verdict:
            self.has_a_verdict = True
            pytest.fail(death, pytrace=False)

    def clean_up(self) -> None:
        try:
            self.revive_controller()  # finalizers come off only while it runs
        finally:
            self._delete_objects()
        if self.trouble():
            self.revive_controller()

    def _delete_objects(self) -> None:
        scope = self.scope
        problems = scope.close(patience=self._run.patience)
        if scope.access.is_ours and not problems:
            for name in scope.namespaces:
                if name.startswith(scope.prefix):
                    self._run.janitor(scope.access).add(name)
        for problem in problems:
            warnings.warn(problem, CleanupWarning, stacklevel=1)

    def _provide_reference_kind(self, kind: str) -> None:
        """Tests that never touch the reference controller's kinds should not have its webhooks on their cluster."""
        if kind in _reference_kinds():
            self.controller()


@contextmanager
def scene_for(item: pytest.Item, run: Run, site: Site) -> Iterator[Scene]:
    access = site.access()
    item.stash[CLUSTER] = (access.provider, access.version)
    with ExitStack() as stack:
        turn = stack.enter_context(Turn(access.folder, alone=must_run_alone(item))) if run.is_sharing else None
        scene = Scene(run, site, item, turn)
        stack.callback(scene.clean_up)
        if scene.trouble():
            scene.revive_controller()
        if run.options.implementation or site.has_controller():
            scene.controller()
        yield scene


@cache
def _reference_kinds() -> set[str]:
    objects = (
        obj for path in load_implementation(REFERENCE).install for obj in load_manifests(REFERENCE.parent / path)
    )
    return {dig(obj, "spec", "names", "kind") for obj in objects}
