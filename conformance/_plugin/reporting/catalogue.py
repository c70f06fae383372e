"""Listing all of a suite's tests, in a pytest of its own that the run's filters do not reach."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._plugin.reporting import catalogue_plugin
from kubeproof.conformance._plugin.reporting.identity import check_declared
from kubeproof.conformance._report import Catalogue, Suite

# pytest's default patterns. Those of the ini file and the run are added, so that an override cannot hide a test.
_DISCOVERY = {"python_files": ["test_*.py", "*_test.py"], "python_classes": ["Test"], "python_functions": ["test"]}


def collect_catalogue(config: pytest.Config, folder: Path, suite: Suite) -> tuple[Catalogue, list[str]]:
    """The catalogue, and the reasons why it may be incomplete."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_ADDOPTS"}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    with tempfile.TemporaryDirectory(prefix="kubeproof-catalogue-") as scratch:
        listing = Path(scratch, "listing.json")
        child = subprocess.run(
            [sys.executable, "-m", "pytest", *_arguments(config, folder, listing)],
            cwd=config.invocation_params.dir,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        if not listing.exists():
            output_end = " ".join(redact_text(child.stdout.decode(errors="replace")).split())[-500:]
            return Catalogue(suite, {}), [f"The suite's tests could not be listed: {output_end}"]
        found = json.loads(listing.read_bytes())
    tests = {test: tuple(names) for test, names in found["tests"].items()}
    for test, names in tests.items():
        check_declared(test, names, suite)
    return Catalogue(suite, tests), found["problems"]


def _arguments(config: pytest.Config, folder: Path, listing: Path) -> list[str]:
    """Only what importing the suite may need. Any option left out is one that cannot hide a test."""
    plugins = [name for name in config.getoption("plugins") if not name.startswith("no:")]
    discovery = {key: [*usual, *config.getini(key)] for key, usual in _DISCOVERY.items()}
    conftest_limit = config.invocation_params.dir / config.known_args_namespace.confcutdir
    return [
        *(f"-p{name}" for name in (*plugins, catalogue_plugin.__name__)),
        "--override-ini=addopts=",
        f"--override-ini=cache_dir={listing.parent}",
        f"--config-file={config.inipath or os.devnull}",
        f"--rootdir={config.rootpath}",
        f"--confcutdir={folder if folder in conftest_limit.resolve().parents else conftest_limit}",
        f"--import-mode={config.getoption('importmode')}",
        # Collecting needs no cluster, but the ini file may name one that is incomplete without the run's options.
        "--kube-cluster=embedded",
        "--kube-version=",
        "--kube-collect=chainsaw,kuttl",
        f"--kube-listing={listing}",
        f"--kube-discovery={json.dumps(discovery)}",
        "--collect-only",
        "--assert=plain",
        "-qq",
        str(folder),
    ]
