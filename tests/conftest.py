import os
import subprocess
import sys
from pathlib import Path

import pytest

from kubeproof.cluster._providers.folders import cache_folder
from kubeproof.cluster._providers.programs import find_kubectl

# pytester moves HOME, and the programs must not be fetched again for each test that uses it.
os.environ["KUBEPROOF_CACHE_DIR"] = str(cache_folder())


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
    return find_kubectl()


@pytest.fixture(scope="session")
def run_pytest():
    """Run pytest in a process of its own, untouched by this run's options."""

    def run(*args, cwd=None, env=None):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
        command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *map(str, args)]
        environment = inherited | {name: str(value) for name, value in (env or {}).items()}
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)

    return run
