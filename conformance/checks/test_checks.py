from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from kubeproof.conformance._report import load_suite

if TYPE_CHECKING:
    from kubeproof.conformance._plugin.checks.session import Session

pytestmark = pytest.mark.kube_needs("fault-proxy", "disruptive")

NAMES = load_suite(Path(__file__).parent).requirements


@pytest.fixture(scope="module")
def checks(pytestconfig: pytest.Config) -> Iterator["Session"]:
    from kubeproof.conformance._plugin.checks.session import Session  # slow to import, and not needed to list the tests

    with ExitStack() as stack:
        try:
            session = Session(pytestconfig, stack)
        except ValueError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        yield session


@pytest.mark.parametrize("name", [pytest.param(name, marks=pytest.mark.kube_requirement(name)) for name in NAMES])
def test_check(checks: "Session", name: str, request: pytest.FixtureRequest) -> None:
    checks.check(name, request.node)
