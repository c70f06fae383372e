"""Attaches a test's result to pytest's report, which carries it to the recorder, also from an xdist worker.

Only the process that runs a test knows its exception, its cluster and its secrets.
"""

import json
import re
from collections.abc import Callable, Generator
from typing import Any, TypeAlias

import pytest

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._plugin import stash_keys
from kubeproof.conformance._plugin.reporting.identity import identify, requirements_of
from kubeproof.conformance._plugin.reporting.outcomes import ADVICE, SkipWithOutcome
from kubeproof.conformance._report import Outcome, TestResult, clip, result_entry

ATTRIBUTE = "kubeproof_observation"
MAX_TEXT = 50_000
MAX_TIMELINE_ENTRIES = 200

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NO_CHANGE = re.compile(r"^ +(?P<text>no change for (?P<seconds>[0-9]+\.[0-9]+)s)$", re.MULTILINE)
_Raised: TypeAlias = pytest.ExceptionInfo[BaseException] | None


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    folder, test = identify(item)
    observation = {
        "folder": str(folder),
        "test": test,
        "requirements": requirements_of(item),
        "cluster": item.stash.get(stash_keys.CLUSTER, None),
        "result": result_entry(_result(item, report, call.excinfo)),
    }
    setattr(report, ATTRIBUTE, json.dumps(observation))
    return report


def _result(item: pytest.Item, report: pytest.TestReport, raised: _Raised) -> TestResult:
    coloured = item.config.pluginmanager.has_plugin("terminalreporter") and item.config.get_terminal_writer().hasmarkup

    def clean(text: str) -> str:
        # Redacted before it is cut, since half a secret is not recognised.
        return clip(redact_text(_COLOUR.sub("", text) if coloured else text), MAX_TEXT)

    if report.failed:
        return _failure(item, report, raised, clean)
    if hasattr(report, "wasxfail"):
        reason = report.wasxfail if report.skipped else "it passed, but could not have failed; remove the marker"
        return TestResult(outcome=Outcome.XFAIL, message=clean(reason))
    if report.skipped:
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
        message = clean(reason.removeprefix("Skipped: "))
        if missing := item.stash.get(stash_keys.UNSUPPORTED, None):
            return TestResult(outcome=Outcome.UNSUPPORTED, missing=tuple(sorted(set(missing))), message=message)
        outcome = raised.value.outcome if raised and isinstance(raised.value, SkipWithOutcome) else Outcome.SKIPPED
        return TestResult(outcome=outcome, message=message.removeprefix(ADVICE * (outcome is Outcome.FAILED)))
    return TestResult(outcome=Outcome.PASSED, message=clean("\n".join(item.stash.get(stash_keys.CAVEATS, []))))


def _failure(item: pytest.Item, report: pytest.TestReport, raised: _Raised, clean: Callable[[str], str]) -> TestResult:
    crash: Any = getattr(report.longrepr, "reprcrash", None)
    message = (crash.message if crash else report.longreprtext).removeprefix("AssertionError: ")
    message = message.removeprefix("Failed: ")
    # What a test printed is left out, as are its arguments and locals: there is no telling what is in them.
    sections = {title: clean(text) for title, text in report.sections if not title.startswith("Captured ")}
    if raised and crash:
        own_frames = raised.getrepr(style="short", tbfilter=lambda it: it.traceback.cut(path=item.path).filter(it))
        sections["Traceback"] = clean(str(own_frames))
    return TestResult(
        outcome=Outcome.ERROR if report.when == "setup" else Outcome.FAILED,
        message=clean(message),
        timeline=tuple((seconds, clean(text)) for seconds, text in _timeline(raised.value if raised else None)),
        sections=sections,
    )


def _timeline(error: BaseException | None) -> list[tuple[float, str]]:
    timeline = list(getattr(error, "timeline", ())) if isinstance(error, AssertionError) else []
    # The time without a change before a wait gave up is in its message, but not in its timeline.
    if timeline and (no_change := _NO_CHANGE.search(str(error))):
        timeline.append((timeline[-1][0] + float(no_change["seconds"]), no_change["text"]))
    if len(timeline) <= MAX_TIMELINE_ENTRIES:
        return timeline
    half = MAX_TIMELINE_ENTRIES // 2
    return [
        *timeline[:half],
        (timeline[half][0], f"{len(timeline) - MAX_TIMELINE_ENTRIES} more changes"),
        *timeline[-half:],
    ]
