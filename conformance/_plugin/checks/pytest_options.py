"""The options of the generic checks."""

import pytest

# The lines that the checks print at the end of a run.
SUMMARY = pytest.StashKey[list[str]]()

_LISTS = {
    "sample": ("FILE", "A sample for the checks in kubeproof.conformance.checks. Repeatable."),
    "shared": ("KIND[/NAME]", "For the checks: a child that is shared on purpose. Repeatable."),
    "ignore": ("[KIND:]PATH", "For the checks: a field that may differ between runs. Repeatable."),
}
_PATIENCE = "For the checks: how long the controller may be silent before it has given up. Default: 35, for kopf 70."


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kubeproof")
    for name, (metavar, text) in _LISTS.items():
        group.addoption(f"--kube-{name}", action="append", metavar=metavar, help=text)
        parser.addini(f"kube_{name}", text, type="linelist")
    group.addoption("--kube-patience", metavar="SECONDS", help=_PATIENCE)
    parser.addini("kube_patience", _PATIENCE)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter", config: pytest.Config) -> None:
    for line in config.stash.get(SUMMARY, []):
        terminalreporter.line(line)
