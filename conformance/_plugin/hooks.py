"""The hooks around a run and around each test."""

import sys
from collections.abc import Generator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from typing import TYPE_CHECKING, Any

import pytest

from kubeproof.conformance._plugin.fixtures import SCENE
from kubeproof.conformance._plugin.options import options_of

if TYPE_CHECKING:
    from kubeproof.conformance._plugin.run import Run

RUN = pytest.StashKey["Run"]()

_SETTINGS = pytest.StashKey[ExitStack]()
_MATCHERS = "kubeproof.matchers"
_MARKERS = ("kube_needs", "kube_exclusive")


def run_of(config: pytest.Config) -> "Run":
    if RUN not in config.stash:
        from kubeproof.conformance._plugin.run import Run

        config.stash[RUN] = Run(config)
    return config.stash[RUN]


def pytest_sessionstart(session: pytest.Session) -> None:
    options = options_of(session.config)
    if options.implementation or options.report:
        run_of(session.config)  # so that a bad file stops the run at once, and SIGTERM still leaves a report


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    options = options_of(node.config)
    if options.cluster != "embedded" or options.keep:
        node.workerinput["kubeproof_stage"] = run_of(node.config).share()


def pytest_sessionfinish(session: pytest.Session) -> None:
    if run := session.config.stash.get(RUN, None):
        run.close(failed=session.testsfailed > 0)
        getattr(session.config, "workeroutput", {})["kubeproof"] = (run.remarks, run.ended_in_trouble)
        if run.ended_in_trouble and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    remarks, ended_in_trouble = getattr(node, "workeroutput", {}).get("kubeproof", ([], False))
    if remarks:
        run = run_of(node.config)
        run.remarks += remarks
        run.ended_in_trouble |= ended_in_trouble


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    for line in config.stash[RUN].remarks if RUN in config.stash else []:
        terminalreporter.line(f"kubeproof: {line}", yellow=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    stack = item.stash[_SETTINGS] = ExitStack()
    if _uses_a_cluster(item) or _MATCHERS in sys.modules:
        stack.enter_context(_matcher_settings(item))
        stack.enter_context(_refusing_unfinished())  # for what fixtures build
    yield


@pytest.hookimpl(specname="pytest_runtest_setup")
def pytest_runtest_setup_needs(item: pytest.Item) -> None:
    if _uses_a_cluster(item) or any(map(item.get_closest_marker, _MARKERS)):
        from kubeproof.conformance._plugin.needs import needs_of, skip_if_unsupported

        skip_if_unsupported(item, run_of(item.config), needs_of(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with _refusing_unfinished():
        yield
    if trouble := _trouble(item):
        pytest.fail(trouble, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with item.stash.get(_SETTINGS, ExitStack()):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not report.passed and SCENE in item.stash:
        item.stash[SCENE].has_a_verdict = True
    if report.failed and _uses_a_cluster(item):
        from kubeproof.conformance._plugin import evidence

        evidence.mask_traceback(report)
        if SCENE in item.stash:
            evidence.add(item, item.stash[SCENE], report)
    return report


def _uses_a_cluster(item: pytest.Item) -> bool:
    return "_kube_scene" in getattr(item, "fixturenames", ())


def _trouble(item: pytest.Item) -> str | None:
    return item.stash[SCENE].trouble() if SCENE in item.stash else None


def _matcher_settings(item: pytest.Item) -> AbstractContextManager[None]:
    from kubeproof.matchers import configure

    return configure(
        time_scale=options_of(item.config).timeout_scale,
        verbosity=item.config.get_verbosity(pytest.Config.VERBOSITY_ASSERTIONS),
        abort=lambda: _trouble(item),
    )


def _refusing_unfinished() -> AbstractContextManager[None]:
    if _MATCHERS not in sys.modules:
        return nullcontext()
    from kubeproof.matchers import configure

    return configure(on_unfinished=lambda message: pytest.fail(message, pytrace=False))
