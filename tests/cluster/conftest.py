import pytest


@pytest.fixture
def group(kube):
    """An API group that no other test uses."""
    return f"{kube.namespace}.example.test"
