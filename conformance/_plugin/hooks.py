"""The hooks around a run and around each test."""

import sys
from collections.abc import Generator, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import pytest

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._plugin.options import options_of
from kubeproof.conformance._plugin.stash_keys import STATE, TEST_CONTEXT

_SETTINGS = pytest.StashKey[ExitStack]()
_MATCHERS = "kubeproof.matchers"
_MARKERS = ("kube_needs", "kube_exclusive")


def pytest_sessionstart(session: pytest.Session) -> None:
    options = options_of(session.config)
    if options.implementation or options.report:
        from kubeproof.conformance._plugin.state import state_of

        state_of(session.config)  # so that a bad file stops the run at once, and SIGTERM still leaves a report


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node: Any) -> None:
    options = options_of(node.config)
    if options.cluster != "embedded" or options.keep:
        from kubeproof.conformance._plugin.state import POOL_ADDRESS, state_of

        node.workerinput[POOL_ADDRESS] = state_of(node.config).share_pool()


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_sessionfinish(session: pytest.Session) -> Generator[None]:
    """After an interrupt pytest tears the fixtures down in this hook, so the cluster is stopped only afterwards."""
    if (state := session.config.stash.get(STATE, None)) is None:
        return (yield)
    with _shortening_errors_after_an_interrupt(session, state.summary_lines), ExitStack() as stack:
        stack.callback(_close, session)
        yield


@contextmanager
def _shortening_errors_after_an_interrupt(session: pytest.Session, summary_lines: list[str]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        session.exitstatus = pytest.ExitCode.INTERRUPTED
        summary_lines.append("interrupted during clean-up")
    except (Exception, BaseExceptionGroup, pytest.fail.Exception) as error:
        if session.exitstatus != pytest.ExitCode.INTERRUPTED:
            raise
        summary_lines.append(redact_text(f"after the interrupt, a teardown failed: {error!r}", expired_too=True))


def _close(session: pytest.Session) -> None:
    state = session.config.stash[STATE]
    try:
        state.close(failed=session.testsfailed > 0)
    finally:
        getattr(session.config, "workeroutput", {})["kubeproof"] = (state.summary_lines, state.crashed)
        if state.crashed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    summary_lines, crashed = getattr(node, "workeroutput", {}).get("kubeproof", ([], False))
    if summary_lines:
        from kubeproof.conformance._plugin.state import state_of

        state = state_of(node.config)
        state.summary_lines += summary_lines
        state.crashed |= crashed


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    for line in config.stash[STATE].summary_lines if STATE in config.stash else []:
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
        from kubeproof.conformance._plugin.state import state_of

        skip_if_unsupported(item, state_of(item.config), needs_of(item))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with _refusing_unfinished():
        yield
    if crash := _crash_report(item):
        pytest.fail(crash, pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None]:
    __tracebackhide__ = True
    with item.stash.get(_SETTINGS, ExitStack()):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if not report.passed and TEST_CONTEXT in item.stash:
        item.stash[TEST_CONTEXT].has_failed_or_skipped = True
    if report.failed and TEST_CONTEXT in item.stash:
        from kubeproof.conformance._plugin import failure_details

        failure_details.add(item, item.stash[TEST_CONTEXT], report)
    return report


def _uses_a_cluster(item: pytest.Item) -> bool:
    return "_kube_context" in getattr(item, "fixturenames", ())


def _crash_report(item: pytest.Item) -> str | None:
    return item.stash[TEST_CONTEXT].crash_report() if TEST_CONTEXT in item.stash else None


def _matcher_settings(item: pytest.Item) -> AbstractContextManager[None]:
    from kubeproof.matchers import configure

    return configure(
        time_scale=options_of(item.config).timeout_scale,
        verbosity=item.config.get_verbosity(pytest.Config.VERBOSITY_ASSERTIONS),
        abort=lambda: _crash_report(item),
        inconclusive=lambda: item.stash[TEST_CONTEXT].unresponsive_report() if TEST_CONTEXT in item.stash else None,
    )


def _refusing_unfinished() -> AbstractContextManager[None]:
    if _MATCHERS not in sys.modules:
        return nullcontext()
    from kubeproof.matchers import configure

    return configure(on_unfinished=lambda message: pytest.fail(message, pytrace=False))
