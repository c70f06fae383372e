from collections.abc import Iterator
from contextlib import closing

import pytest

from kubeproof.conformance._checks import Check, all_checks
from kubeproof.conformance._plugin.interface import CheckSession


def _case(check: Check) -> object:
    marks = [
        pytest.mark.kube_requirement(check.name),
        pytest.mark.kube_needs("fault-proxy", "disruptive", *check.needs),
    ]
    return pytest.param(check, id=check.name, marks=marks)


@pytest.fixture(scope="module")
def checks(pytestconfig: pytest.Config) -> Iterator[CheckSession]:
    with closing(CheckSession(pytestconfig)) as session:
        yield session


@pytest.mark.parametrize("check", list(map(_case, all_checks().values())))
def test_check(checks: CheckSession, check: Check, request: pytest.FixtureRequest) -> None:
    checks.run(check, request.node)
