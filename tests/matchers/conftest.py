import pytest

from kubeproof.matchers import configure


@pytest.hookimpl(wrapper=True)
def pytest_pyfunc_call():
    """These tests read failure texts, which must not depend on -vv or --kube-timeout-scale."""
    with configure(verbosity=0, time_scale=1):
        return (yield)
