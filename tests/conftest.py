import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from kubeproof.cluster._cleanup.scope import Scope
from kubeproof.cluster._host.folders import cache_folder
from kubeproof.cluster._kube.kube import Kube
from kubeproof.cluster._programs.find import fetch_kubectl

pytest_plugins = ["tests.project"]

# pytester moves HOME, and the programs must not be fetched again for each test that uses it.
os.environ["KUBEPROOF_CACHE_DIR"] = str(cache_folder())
# A shell's background jobs ignore Ctrl-C, and would hand that down to the runs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data: upstream manifests, real API errors and the kind lab."""
    folder = os.environ.get("KUBEPROOF_SHARED")
    if folder and Path(folder, "upstream").is_dir():
        return Path(folder).absolute()
    absent = pytest.fail if os.environ.get("KUBEPROOF_REQUIRE_ALL") else pytest.skip
    return absent("KUBEPROOF_SHARED does not name the folder of outside data")


@pytest.fixture(scope="session")
def kubectl():
    """Of the pinned release, not the one on PATH: releases differ in what they read."""
    return fetch_kubectl()


@pytest.fixture(scope="session")
def run_pytest():
    """Run pytest in a process of its own, untouched by this run's options."""

    def run(*args, cwd=None, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, args)]
        environment = inherited | {name: str(value) for name, value in (env or {}).items()}
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)

    return run


@pytest.fixture
def another_test(kube):
    """Start what another test would get from `kube`; give its client, and its scope to close."""

    def start(name="another", access=kube._scope.access):
        scope = Scope(access, kube._scope.admin, name)
        scope.add_namespace(scope.prefix)
        scopes.append(scope)
        return Kube(scope, scope.admin, scope.prefix), scope

    scopes = []
    yield start
    for scope in scopes:
        scope.close(patience=0)
