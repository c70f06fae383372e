"""The hooks that keep Secrets out of pytest's output and reports, and that end their masking with their test."""

import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from kubeproof._formats.redaction import (
    MASK,
    expire_secrets,
    has_secret_data,
    redact,
    redact_text,
    secrets_owned_by,
)
from kubeproof.conformance._plugin.stash_keys import TEST_CONTEXT
from kubeproof.conformance._plugin.usage import uses_kubeproof

# Each generic check builds on what earlier ones saw, so their Secrets stay masked for the whole run.
_GENERIC_CHECKS = Path(__file__).parents[1] / "checks"


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Masking())


class _Masking:
    def __init__(self) -> None:
        self._item: pytest.Item | None = None
        self._finished: list[object] = []
        self._last_test_had_secrets = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        self._item = item
        try:
            with secrets_owned_by(_GENERIC_CHECKS if item.path.parent.resolve() == _GENERIC_CHECKS.resolve() else item):
                return (yield)
        finally:
            self._last_test_had_secrets = has_secret_data()
            # Only now, after the report of the teardown has been masked.
            for owner in (item, *self._finished):
                expire_secrets(owner)
            self._item, self._finished = None, []

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: "pytest.FixtureDef[Any]") -> Generator[None, object, object]:
        __tracebackhide__ = True
        if fixturedef.scope == "function":
            return (yield)
        self._finished = [owner for owner in self._finished if owner is not fixturedef]
        with secrets_owned_by(fixturedef):
            return (yield)

    def pytest_fixture_post_finalizer(self, fixturedef: "pytest.FixtureDef[Any]") -> None:
        self._finished.append(fixturedef)

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(
        self, config: pytest.Config, op: str, left: object, right: object
    ) -> list[str] | None:
        """A diff cuts values anywhere, and then they cannot be recognised. So the values are masked first."""
        item, self._item = self._item, None  # the hook is called again below
        try:
            if item is None or not _needs_masking(item):
                return None
            masked_left, masked_right = _masked(left), _masked(right)
            if masked_left is left and masked_right is right:
                return None
            answers = config.hook.pytest_assertrepr_compare(config=config, op=op, left=masked_left, right=masked_right)
            is_visible = repr(masked_left) != repr(masked_right)
            explanation = next(filter(None, map(list, answers)), None) if is_visible else None
            return explanation or [f"{masked_left!r:.200} {op} {masked_right!r:.200}", "Secret data is masked."]
        finally:
            self._item = item

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: warnings.WarningMessage) -> None:
        """pytest passes a test's warnings on after the test has ended."""
        text = str(warning_message.message)
        if self._last_test_had_secrets and (masked := redact_text(text, expired_too=True)) != text:
            warning_message.message = masked

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if has_secret_data() if report.passed else _needs_masking(item):
            _mask_report(report)
        return report


def _needs_masking(item: pytest.Item) -> bool:
    if TEST_CONTEXT in item.stash:
        item.stash[TEST_CONTEXT].remember_stored_secrets()
    return has_secret_data() or uses_kubeproof(item)


def _masked(value: object) -> object:
    """The value itself if it holds nothing to mask; otherwise a masked copy, or failing that its masked repr."""
    try:
        copy = redact(value)
        text = redact_text(repr(copy))
        if text != repr(copy):
            return text
        return copy if MASK in text else value
    except Exception:  # a broken __repr__, or a value that contains itself
        return value


def _mask_report(report: pytest.TestReport) -> None:
    if isinstance(report.longrepr, tuple):
        path, line, reason = report.longrepr
        report.longrepr = (path, line, redact_text(reason))
    elif hasattr(report.longrepr, "chain"):
        _mask_traceback(report.longrepr)
    elif report.longrepr is not None and (text := redact_text(report.longreprtext)) != report.longreprtext:
        report.longrepr = text
    if hasattr(report, "wasxfail"):
        report.wasxfail = redact_text(report.wasxfail)
    report.sections = [(title, redact_text(text)) for title, text in report.sections]
    report.user_properties = [(name, _masked(value)) for name, value in report.user_properties]


def _mask_traceback(longrepr: Any) -> None:
    """pytest prints each frame's source, arguments and locals, and any of them may hold a Secret."""
    for traceback, crash, _ in longrepr.chain:
        if crash:
            crash.message = redact_text(crash.message)
        for entry in traceback.reprentries:
            for part in filter(None, (entry, getattr(entry, "reprlocals", None))):
                part.lines = list(map(redact_text, part.lines))
            if arguments := getattr(entry, "reprfuncargs", None):
                arguments.args = [(name, redact_text(str(value))) for name, value in arguments.args]
