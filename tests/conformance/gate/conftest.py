import pytest

# pytester forgets what a run imports, so these would be imported again for each.
from kubeproof.conformance._plugin.reporting import run_suite, selection  # noqa: F401
from tests.conformance.gate.tiny_suite import TinySuite


@pytest.fixture
def tiny(pytester, capsys, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return TinySuite(pytester, capsys)
