"""The options of the generic checks."""

from typing import Any

import pytest

# The lines that the checks print at the end of a run.
SUMMARY = pytest.StashKey[list[str]]()

_LISTS = {
    "sample": ("FILE", "A sample for the checks in kubeproof.conformance.checks. Repeatable."),
    "shared": ("KIND[/NAME]", "For the checks: a child that is shared on purpose. Repeatable."),
    "ignore": ("[KIND:]PATH", "For the checks: a field that may differ between runs. Repeatable."),
}
_VALUES = {
    "patience": ("SECONDS", "how long the controller may be silent before it has given up. Default: 35, for kopf 70."),
    "namespace": ("NAME", "the one namespace that the controller watches."),
    "budget": ("N", "how many changes each one tries. Default: 24."),
    "upgrade_from": ("FILE", "the implementation file of an older version."),
}
_SWITCHES = {
    "strict": "For the checks: a finding of an advisory check is a failure.",
    "singleton": "For the checks: only one object of the sample's kind may exist.",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kubeproof")
    for name, (metavar, text) in _LISTS.items():
        group.addoption(f"--kube-{name}", action="append", metavar=metavar, help=text)
        parser.addini(f"kube_{name}", text, type="linelist")
    for name, (metavar, text) in _VALUES.items():
        group.addoption(f"--kube-{name.replace('_', '-')}", metavar=metavar, help=f"For the checks: {text}")
        parser.addini(f"kube_{name}", f"For the checks: {text}")
    for name, text in _SWITCHES.items():
        group.addoption(f"--kube-{name}", action="store_true", help=text)
        parser.addini(f"kube_{name}", text, type="bool")


def setting(config: pytest.Config, name: str) -> Any:
    return config.getoption(f"kube_{name}") or config.getini(f"kube_{name}")


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    for line in config.stash.get(SUMMARY, []):
        terminalreporter.line(line)
