"""Ways for a test or a fixture to end that neither pass nor fail the run. pytest shows them as skips."""

from typing import NoReturn

import pytest

from kubeproof.conformance._report import Outcome

ADVICE = "advice: "


class SkipWithOutcome(pytest.skip.Exception):  # type: ignore[name-defined, misc]
    # pytest puts the class's name before a skip's reason, and takes it off again only if it is this one.
    __module__, __qualname__ = "builtins", "Skipped"

    def __init__(self, outcome: Outcome, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


def does_not_apply(reason: str) -> NoReturn:
    """There is nothing here for this test to check. It is not a pass, and it changes no verdict."""
    __tracebackhide__ = True
    raise SkipWithOutcome(Outcome.NOT_APPLICABLE, f"does not apply: {reason}")


def cannot_judge(reason: str) -> NoReturn:
    """The test could not find out. Unless something else is wrong, the gate exits with status 2."""
    __tracebackhide__ = True
    raise SkipWithOutcome(Outcome.UNJUDGED, f"could not be judged: {reason}")


def advise(finding: str) -> NoReturn:
    """An advisory check has a finding. The report has it as a failure, which the gate accepts."""
    __tracebackhide__ = True
    raise SkipWithOutcome(Outcome.FAILED, f"{ADVICE}{finding}")
