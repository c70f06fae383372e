"""What the tests of one pytest process share."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import pytest

from kubeproof.cluster._access import Access
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import FINALIZER_PATIENCE
from kubeproof.cluster._providers.request import Setup
from kubeproof.conformance._implementation import REFERENCE, ImplementationError, load_implementation
from kubeproof.conformance._plugin.options import options_of

if TYPE_CHECKING:
    from kubeproof.cluster._client import Api
    from kubeproof.cluster._janitor import Janitor
    from kubeproof.conformance._stage.sharing import Address, RemoteStage
    from kubeproof.conformance._stage.site import Site
    from kubeproof.conformance._stage.stage import Stage


class Run:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._stack = ExitStack()
        self._own_stage: Stage | None = None
        self._address: Address | None = None
        self._sites: dict[bool, Site] = {}
        self._admins: dict[Path, Api] = {}
        self._janitors: dict[Path, Janitor] = {}
        self.options = options_of(config)
        self.patience = FINALIZER_PATIENCE * self.options.timeout_scale
        self.remarks: list[str] = []
        self.ended_in_trouble = False
        try:
            self.implementation = load_implementation(self.options.implementation or REFERENCE)
        except ImplementationError as error:
            raise pytest.UsageError(str(error)) from None
        self._stack.enter_context(_sigterm_as_interrupt())

    @property
    def is_sharing(self) -> bool:
        """Whether tests of other processes run on the same cluster at the same time."""
        return "kubeproof_stage" in getattr(self._config, "workerinput", {})

    def share(self) -> "Address":
        from kubeproof.conformance._stage.sharing import serve

        self._address = self._address or serve(self._host_stage())
        return self._address

    def site(self, priority_admission: bool) -> "Site":
        if priority_admission not in self._sites:
            capture = self._config.pluginmanager.getplugin("capturemanager")
            # A first start fetches programs, and its progress must be seen.
            with capture.global_and_fixture_disabled() if capture else nullcontext(), failing_plainly():
                self._sites[priority_admission] = self._stage.site(priority_admission)
        return self._sites[priority_admission]

    def admin(self, access: Access) -> "Api":
        from kubeproof.cluster._client import Api

        if access.kubeconfig not in self._admins:
            self._admins[access.kubeconfig] = self._stack.enter_context(closing(Api(access.kubeconfig)))
        return self._admins[access.kubeconfig]

    def janitor(self, access: Access) -> "Janitor":
        from kubeproof.cluster._janitor import Janitor

        if access.kubeconfig not in self._janitors:
            self._janitors[access.kubeconfig] = Janitor(access.kubeconfig)
        return self._janitors[access.kubeconfig]

    def close(self, *, failed: bool) -> None:
        with self._stack as stack:
            for site in self._own_stage.close() if self._own_stage else []:
                stack.callback(self._close_site, site, failed)
            for janitor in self._janitors.values():
                stack.callback(janitor.close)

    @cached_property
    def _stage(self) -> "Stage | RemoteStage":
        if not self.is_sharing:
            return self._host_stage()
        from kubeproof.conformance._stage.sharing import RemoteStage

        return RemoteStage(vars(self._config)["workerinput"]["kubeproof_stage"])

    def _host_stage(self) -> "Stage":
        from kubeproof.conformance._stage.stage import Stage

        options = self.options
        setup = Setup(
            provider=options.cluster,
            version=options.version,
            api_server_flags=tuple(options.apiserver_flag),
            keep=options.keep and options.cluster == "embedded",
            context=options.context,
            webhook_host=options.webhook_host,
            kind_image=self._config.getoption("kind_image", None),
            kind_config=options.kind_config,
            images=tuple(options.load_image),
        )
        self._own_stage = Stage(setup, self.implementation)
        return self._own_stage

    def _close_site(self, site: "Site", failed: bool) -> None:
        from kubeproof.cluster._client import REQUEST_ERRORS

        access = site.access()
        if trouble := site.trouble():
            self.ended_in_trouble = True
            self.remarks.append(f"by the end of the run: {trouble}")
        try:
            if failed and (folder := self._log_folder(access)):
                with suppress(ClusterError, OSError):
                    site.save_logs(folder)
                    self.remarks.append(f"the cluster's logs are in {folder}")
        finally:
            try:
                self.remarks += site.close(patience=self.patience)
            except REQUEST_ERRORS as error:
                self.remarks.append(f"clean-up of run {access.run_id} failed ({error}); see `kubeproof sweep --help`")

    def _log_folder(self, access: Access) -> Path | None:
        # kind's logs go with its containers, so they are saved even unasked.
        cache = getattr(self._config, "cache", None)
        folder = self.options.artifacts or (cache.mkdir("kubeproof") if cache and access.provider == "kind" else None)
        return folder / f"cluster-{access.run_id}" if folder and access.is_ours else None


@contextmanager
def failing_plainly() -> Iterator[None]:
    """Show a set-up error's message alone: its traceback would be of our code, and tell the user nothing."""
    __tracebackhide__ = True
    try:
        yield
    except ClusterError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Have SIGTERM end a run as Ctrl-C does, with its teardown and its report."""

    def interrupt(*_: object) -> NoReturn:
        raise KeyboardInterrupt("terminated")

    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
