"""Run a suite, write its report and judge it."""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import pytest

from kubeproof.conformance._implementation import Implementation
from kubeproof.conformance._plugin.false_passes.early_exit import refusing_early_success
from kubeproof.conformance._plugin.options import IMPLEMENTATION
from kubeproof.conformance._plugin.reporting.recorder import POLICY, VERDICT
from kubeproof.conformance._report import FILE_NAME, ExitStatus, Policy, ReportError, clear_folder

_NO_VERDICT = (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERNAL_ERROR)


def clear_report(report: Path) -> None:
    """Call this first, so that an earlier verdict cannot pass for that of a run which is then refused."""
    try:
        clear_folder(report)
    except OSError as error:
        raise ReportError(f"cannot write the report to {report}: {error.strerror}") from None


def run_suite(
    suite: Path,
    *,
    report: Path,
    policy: Policy,
    pytest_options: Sequence[str] = (),
    plugins: Sequence[object] = (),
    bundled: bool = False,
    implementation: Implementation | None = None,
) -> ExitStatus:
    """Run pytest in this process, and print the verdict.

    A `bundled` suite is one of kubeproof's own. It is kept from the settings and the conftest.py of whichever
    project kubeproof is installed in.
    """
    if not (suite / FILE_NAME).is_file():
        raise ReportError(f"{suite} is not a suite: it has no {FILE_NAME}")
    arguments = [str(suite), *(_isolation(suite) if bundled else ()), *pytest_options]
    arguments += [f"--kube-report={report}", *([f"--kube-shard={policy.shard}"] if policy.shard else [])]
    link = _CommandPlugin(policy, implementation)
    # The command has imported kubeproof before pytest could rewrite it, which matters to no test.
    arguments.append("-Wignore:Module already imported:pytest.PytestAssertRewriteWarning")
    try:
        with refusing_early_success(lambda: True):
            exit_code = pytest.main(arguments, plugins=[link, *plugins])
    except SystemExit as error:
        raise ReportError(f"sys.exit({error.code!r}) in a conftest.py or a plugin ended the run") from None
    verdict = link.stash.get(VERDICT, None)
    if verdict and any(run.interrupted for run in verdict.report.runs):
        raise KeyboardInterrupt
    return ExitStatus.UNJUDGED if verdict is None or exit_code in _NO_VERDICT else verdict.status


def bundled_suite() -> Path:
    """Found without importing it: the suites are a layer above this one."""
    spec = find_spec("kubeproof.suites")
    if spec is None or spec.origin is None:
        raise ReportError("kubeproof's suites are not installed; reinstall kubeproof")
    return Path(spec.origin).parent


def _isolation(suite: Path) -> list[str]:
    return [
        f"--config-file={os.devnull}",
        f"--rootdir={suite}",
        f"--confcutdir={suite}",
        "--import-mode=importlib",
        "-pno:cacheprovider",
    ]


class _CommandPlugin:
    """Passes the command's settings to the plugin, and takes the verdict from it, as a file could be stale."""

    def __init__(self, policy: Policy, implementation: Implementation | None) -> None:
        self._policy, self._implementation = policy, implementation
        self.stash = pytest.Stash()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        self.stash = config.stash
        self.stash[POLICY] = self._policy
        if self._implementation:
            self.stash[IMPLEMENTATION] = self._implementation
