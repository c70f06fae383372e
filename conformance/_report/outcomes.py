"""Two ways for a test or a fixture to end that are neither a pass nor a failure. pytest shows both as skips."""

from typing import NoReturn

import pytest


class DoesNotApply(pytest.skip.Exception):
    pass


class CannotJudge(pytest.skip.Exception):
    pass


def does_not_apply(reason: str) -> NoReturn:
    """There is nothing here for this test to check. It is not a pass, and it changes no verdict."""
    __tracebackhide__ = True
    raise DoesNotApply(f"does not apply: {reason}")


def cannot_judge(reason: str) -> NoReturn:
    """The test could not find out. Unless something else is wrong, the gate exits with status 2."""
    __tracebackhide__ = True
    raise CannotJudge(f"could not be judged: {reason}")
