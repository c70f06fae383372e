"""A pytest plugin that runs the tests of some requirements alone, and writes down how each ended."""

import json
from pathlib import Path

import pytest

from kubeproof.conformance._plugin.stash_keys import TEST_CONTEXT

_OUTCOMES = pytest.StashKey[list]()


def pytest_addoption(parser):
    parser.addoption("--requirement", action="append", default=[])
    parser.addoption("--outcomes", type=Path)


def pytest_configure(config):
    config.stash[_OUTCOMES] = []


def pytest_collection_modifyitems(config, items):
    wanted = set(config.getoption("requirement"))
    items[:] = [
        item for item in items if any(wanted & set(mark.args) for mark in item.iter_markers("kube_requirement"))
    ]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" or not report.passed:
        item.config.stash[_OUTCOMES].append({"test": item.name, "outcome": _outcome(item, call, report)})
    return report


def pytest_unconfigure(config):
    config.getoption("outcomes").write_text(json.dumps(config.stash[_OUTCOMES]))


def _outcome(item, call, report):
    if not report.failed:
        return report.outcome
    if call.when != "call":
        return f"error in {call.when}"
    context = item.stash[TEST_CONTEXT]
    if context.crash_report():
        return "the controller died"
    if "Traceback" in context.controller_log(max_bytes=None)[0]:
        return "the controller raised an exception"
    return (
        "assertion failed" if call.excinfo.errisinstance(AssertionError) else f"the test raised {call.excinfo.typename}"
    )
