import shutil
from pathlib import Path

import pytest

from tests.project import use_as_existing_cluster

TOYS = Path(__file__).parent / "toys"


@pytest.fixture
def toys(project):
    """A project whose controller is one of toys/controllers.py, as the variable TOY_CONTROLLER says."""
    shutil.copytree(TOYS, project.folder, dirs_exist_ok=True)
    shutil.copy(TOYS.parents[1] / "checks" / "zoo" / "kit.py", project.folder)
    project.options.append("--kube-implementation=implementation.toml")
    return project


@pytest.fixture
def guest_toys(toys, kube):
    """The same on this run's cluster, which spares each run a start. `exec` takes the `options` too."""
    use_as_existing_cluster(toys, kube)
    toys.options.append("--kube-disruptive")
    return toys
