"""What the tests of one pytest process share: the options, the environments, and clients for them."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from kubeproof._formats.redaction import redact_text, remember_credential_variables, remember_secret
from kubeproof._formats.secret_literals import looks_random
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import FINALIZER_TIMEOUT, ClusterAccess, ClusterSpec
from kubeproof.conformance._implementation import REFERENCE, Implementation, load_implementation
from kubeproof.conformance._plugin.options import implementation_of, options_of
from kubeproof.conformance._plugin.signals import deferring_interrupts, sigterm_as_interrupt
from kubeproof.conformance._plugin.stash_keys import STATE
from kubeproof.conformance._plugin.workers import build_folder, registered_as_worker

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Api, NamespaceCleaner
    from kubeproof.conformance._environment import Environment, EnvironmentPool, PoolAddress, RemotePool

# The key in xdist's `workerinput` under which workers find the main process's pool.
POOL_ADDRESS = "kubeproof_pool"


class PluginState:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._stack = ExitStack()
        self._own_pool: EnvironmentPool | None = None
        self._address: PoolAddress | None = None
        self._environments: dict[ClusterSpec, Environment] = {}
        self._admins: dict[Path, Api] = {}
        self._cleaners: dict[Path, NamespaceCleaner] = {}
        self.options = options_of(config)
        self.finalizer_timeout = FINALIZER_TIMEOUT * self.options.timeout_scale
        self.summary_lines: list[str] = []
        self.crashed = False
        named = implementation_of(config)
        self.uses_reference_controller = named is None
        self.implementation = named or load_implementation(REFERENCE)
        self._open_stacks: list[ExitStack] = []
        is_worker = hasattr(config, "workerinput")
        # Until pytest ends, so that a late signal cannot cut the report short.
        until_the_end = ExitStack()
        config.add_cleanup(until_the_end.close)
        until_the_end.enter_context(sigterm_as_interrupt(only_once=is_worker))
        if is_worker:
            self._stack.enter_context(registered_as_worker(config))
        _remember_credentials(self.implementation)

    @cached_property
    def cluster_spec(self) -> ClusterSpec:
        """The cluster that the options describe."""
        options = self.options
        return ClusterSpec(
            provider=options.cluster,
            version=options.version,
            api_server_flags=tuple(options.apiserver_flag),
            keep=options.keep and options.cluster != "existing",
            context=options.context,
            webhook_host=options.webhook_host,
            kind_image=self._config.getoption("kind_image", None),
            kind_config=options.kind_config,
            images=tuple(options.load_image),
            simulations=options.simulate,
            pod_cidr=options.pod_cidr,
        )

    @property
    def is_sharing(self) -> bool:
        """Whether tests of other processes run on the same cluster at the same time."""
        return POOL_ADDRESS in getattr(self._config, "workerinput", {})

    def share_pool(self) -> "PoolAddress":
        from kubeproof.conformance._environment import serve_pool

        self._address = self._address or serve_pool(self._start_pool())
        return self._address

    def environment(self, spec: ClusterSpec) -> "Environment":
        if spec not in self._environments:
            capture = self._config.pluginmanager.getplugin("capturemanager")
            # A first start fetches programs, and its progress must be seen.
            with capture.global_and_fixture_disabled() if capture else nullcontext(), without_traceback():
                self._environments[spec] = self._pool.environment(spec)
        return self._environments[spec]

    def start_another_environment(self) -> "Environment":
        assert self._own_pool is not None
        return self._own_pool.start_another(self.cluster_spec)

    def admin(self, access: ClusterAccess) -> "Api":
        from kubeproof.cluster._internal import Api

        if access.kubeconfig not in self._admins:
            self._admins[access.kubeconfig] = self._stack.enter_context(closing(Api(access.kubeconfig)))
        return self._admins[access.kubeconfig]

    def namespace_cleaner(self, access: ClusterAccess) -> "NamespaceCleaner":
        from kubeproof.cluster._internal import NamespaceCleaner

        if access.kubeconfig not in self._cleaners:
            self._cleaners[access.kubeconfig] = NamespaceCleaner(access.kubeconfig)
        return self._cleaners[access.kubeconfig]

    @contextmanager
    def exit_stack(self) -> Iterator[ExitStack]:
        """`close` unwinds this if need be: after an interrupt in one teardown, pytest skips the others."""
        stack = ExitStack()
        self._open_stacks.append(stack)
        with stack:
            stack.callback(self._open_stacks.remove, stack)
            yield stack

    @deferring_interrupts()
    def close(self, *, failed: bool) -> None:
        with self._stack as stack:
            for environment in self._own_pool.close() if self._own_pool else []:
                stack.callback(self._close_environment, environment, failed)
            for cleaner in self._cleaners.values():
                stack.callback(cleaner.close)
            for open_stack in self._open_stacks:
                stack.callback(open_stack.close)

    @cached_property
    def _pool(self) -> "EnvironmentPool | RemotePool":
        if not self.is_sharing:
            return self._start_pool()
        from kubeproof.conformance._environment import RemotePool

        return RemotePool(vars(self._config)["workerinput"][POOL_ADDRESS])

    def _start_pool(self) -> "EnvironmentPool":
        from kubeproof.conformance._environment import EnvironmentPool

        self._own_pool = EnvironmentPool(self.implementation, build_folder=build_folder(self._config))
        return self._own_pool

    def _close_environment(self, environment: "Environment", failed: bool) -> None:
        from kubeproof.cluster._internal import REQUEST_ERRORS

        access = environment.access()
        self.summary_lines += [notice for notice in environment.notices() if notice not in self.summary_lines]
        if crash := environment.crash_report():
            self.crashed = True
            self.summary_lines.append(f"by the end of the run: {redact_text(crash, expired_too=True)}")
        try:
            if failed and (folder := self._log_folder(access)):
                with suppress(ClusterError, OSError):
                    environment.save_logs(folder)
                    self.summary_lines.append(f"the cluster's logs are in {folder}")
        finally:
            try:
                self.summary_lines += environment.close(patience=self.finalizer_timeout)
            except REQUEST_ERRORS as error:
                self.summary_lines.append(
                    f"clean-up of run {access.run_id} failed ({error}); see `kubeproof sweep --help`"
                )

    def _log_folder(self, access: ClusterAccess) -> Path | None:
        # kind's logs are deleted with its containers, so they are saved even without --kube-artifacts.
        cache = getattr(self._config, "cache", None)
        folder = self.options.artifacts or (cache.mkdir("kubeproof") if cache and access.provider == "kind" else None)
        return folder / f"cluster-{access.run_id}" if folder and access.is_ours else None


def _remember_credentials(implementation: Implementation) -> None:
    """The controller may print its environment. Under xdist it is started by another process than the test's."""
    remember_credential_variables(os.environ)
    for name, template in implementation.env.items():
        with suppress(ValueError):  # it uses a variable that kubeproof sets later
            value = implementation.expand(template, os.environ)
            remember_credential_variables({name: value})
            for word in filter(looks_random, value.split()):
                remember_secret(word)


def state_of(config: pytest.Config) -> PluginState:
    if STATE not in config.stash:
        config.stash[STATE] = PluginState(config)
    return config.stash[STATE]


@contextmanager
def without_traceback() -> Iterator[None]:
    """Show a set-up error's message alone: its traceback would be of our code, and tell the user nothing."""
    __tracebackhide__ = True
    try:
        yield
    except ClusterError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
