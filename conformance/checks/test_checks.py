from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from kubeproof.conformance._checks.session import Session
from kubeproof.conformance._checks.trials import CHECKS

pytestmark = pytest.mark.kube_needs("fault-proxy", "disruptive")


@pytest.fixture(scope="module")
def checks(pytestconfig: pytest.Config) -> Iterator[Session]:
    with ExitStack() as stack:
        try:
            session = Session(pytestconfig, stack)
        except ValueError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield session


@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.kube_requirement(name)) for name in CHECKS])
def test_check(checks: Session, name: str, request: pytest.FixtureRequest) -> None:
    checks.check(name, request.node)
