"""The hooks that apply the guards of this folder."""

import os
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from kubeproof.conformance._plugin.false_passes.early_exit import refusing_early_success
from kubeproof.conformance._plugin.false_passes.ineffective_checks import refuse_ineffective_checks
from kubeproof.conformance._plugin.false_passes.markers import AppliedMarker, recording_markers, refuse_misspelt_markers
from kubeproof.conformance._plugin.false_passes.return_values import checking_return_value
from kubeproof.conformance._plugin.options import options_of
from kubeproof.conformance._plugin.stash_keys import STATE
from kubeproof.conformance._plugin.usage import may_use_kubeproof, uses_kubeproof

if TYPE_CHECKING:
    from kubeproof.conformance._plugin.false_passes.background import BackgroundErrors

__tracebackhide__ = True

_BACKGROUND: "pytest.StashKey[BackgroundErrors]" = pytest.StashKey()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Collection())
    config.pluginmanager.register(_EarlyExit(config))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    if not may_use_kubeproof(item):
        return (yield)
    from kubeproof.conformance._plugin.false_passes.background import BackgroundErrors

    item.stash[_BACKGROUND] = BackgroundErrors(item)
    with item.stash[_BACKGROUND].recording():
        return (yield)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    if not (background := item.stash.get(_BACKGROUND, None)):
        return (yield)
    background.before_call()
    try:
        with checking_return_value(item) if isinstance(item, pytest.Function) else nullcontext():
            yield
    except BaseException:
        background.ignore_from_now_on()
        raise
    background.after_call()
    if isinstance(item, pytest.Function):
        refuse_ineffective_checks(item)


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    yield
    if background := item.stash.get(_BACKGROUND, None):
        background.after_teardown()


class _Collection:
    def __init__(self) -> None:
        self._applied: list[AppliedMarker] = []
        self._modules: list[pytest.Module] = []
        self._files: dict[Path, pytest.Collector] = {}
        self._incomplete: set[Path] = set()

    @pytest.hookimpl(wrapper=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        with recording_markers(self._applied):
            return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, list[pytest.Collector], list[pytest.Collector]]:
        collectors = yield
        if file_path.suffix == ".py" and not any(type(each).__name__ == "Module" for each in collectors):
            self._files[file_path] = parent
        return collectors

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if not report.passed:
            self._incomplete.add(collector.path)
        elif type(collector) is pytest.Module:
            self._modules.append(collector)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
        refuse_misspelt_markers(items, config)
        # These two make pytest collect only a part of a module.
        is_partial = config.getoption("lf", False) or any("::" in argument for argument in config.args)
        if not is_partial and (self._applied or any(item.get_closest_marker("kube_requirement") for item in items)):
            from kubeproof.conformance._plugin.false_passes.uncollected import find_uncollected

            modules = {module.path: module for module in self._modules if module.path not in self._incomplete}
            for test in list(find_uncollected(items, self._applied, [*modules.values()], self._other_files(config))):
                items.append(test)
                test.ihook.pytest_itemcollected(item=test)
        return (yield)

    def _other_files(self, config: pytest.Config) -> dict[Path, pytest.Collector]:
        if self._incomplete:  # a module that could not be collected may be the one that uses them
            return {}
        folders = {Path(os.path.normpath(config.invocation_params.dir / argument)) for argument in config.args}
        return {path: parent for path, parent in self._files.items() if not folders.isdisjoint(path.parents)}


class _EarlyExit:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._current: pytest.Item | None = None
        self._was_stopped = self._is_finished = False
        # From the start, so that `from os import _exit` in a test module gets the guarded function.
        stack = ExitStack()
        stack.enter_context(refusing_early_success(self._applies))
        config.add_cleanup(stack.close)

    def _applies(self) -> bool:
        is_our_run = bool(options_of(self._config).report) or STATE in self._config.stash
        return not self._is_finished and (is_our_run or (self._current is not None and uses_kubeproof(self._current)))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._current = item
        result = yield
        self._current = None
        return result

    def pytest_keyboard_interrupt(self) -> None:
        self._was_stopped = self._applies()

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._is_finished = True
        if self._was_stopped and session.exitstatus == pytest.ExitCode.OK:  # by pytest.exit(returncode=0)
            session.exitstatus = pytest.ExitCode.INTERRUPTED
