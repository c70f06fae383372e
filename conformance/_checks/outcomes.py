"""The ways in which a trial or a check can end, other than by passing."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from kubeproof.cluster import ApiError
    from kubeproof.conformance._checks.edit import Change


@dataclass(frozen=True)
class Difference:
    """One thing that is wrong.

    `topic` is the same in every run that shows the same problem, whatever the objects are called. A difference is
    `final` if no further wait can undo it.
    """

    topic: str
    text: str
    final: bool = False


class TrialFailure(Exception):
    """One run of a trial went wrong."""

    def __init__(self, differences: Iterable[Difference]) -> None:
        self.differences = list(differences)
        self.timeline: list[tuple[float, str]] = []
        self.details = ""
        """The controller's refused requests and its log, where they may explain the failure."""
        super().__init__(" ".join(difference.text for difference in self.differences[:3]))

    @property
    def topics(self) -> set[str]:
        return {difference.topic for difference in self.differences}

    @property
    def explained(self) -> str:
        return f"{self}\n\n{self.details}".rstrip()


class ControllerCrash(TrialFailure):
    def __init__(self, exit_report: str) -> None:
        super().__init__([Difference("crash", exit_report, final=True)])


class NeverActs(TrialFailure):
    def __init__(self, observation: str) -> None:
        super().__init__([Difference("never acts", f"The controller never acts: {observation}.")])


class SetupFailure(TrialFailure):
    """A trial went wrong before it had done anything unusual."""


class Finding(Exception):
    """The controller is at fault. `circumstance` begins the message, as in "After a restart at rest"."""

    def __init__(self, circumstance: str, failure: TrialFailure) -> None:
        self.circumstance, self.failure = circumstance, failure
        self.change: Change = ()
        """The edits that are enough to replay it."""
        self.further: list[Finding] = []
        """Other findings of the same check."""
        super().__init__(f"{circumstance}: {failure}")


class Unjudged(Exception):
    """The check could not tell whether the controller is at fault."""


class Disagreement(Unjudged):
    """Clean runs ended differently, so none of them can be taken for the right one."""

    def __init__(self, difference: str) -> None:
        super().__init__(f"two clean runs ended differently: {difference}")
        self.difference = difference


class NeverSettled(Unjudged):
    """The controller kept changing things."""


class NeverFired(Unjudged):
    """A fault waited for a request that never came."""


class Refused(Unjudged):
    """The API server would not do what a trial needs. `by_webhook` means that a webhook could not be reached."""

    def __init__(self, message: str, *, by_webhook: bool) -> None:
        super().__init__(message)
        self.by_webhook = by_webhook


class NotApplicable(Exception):
    """The controller or the sample leaves nothing for the check to try."""


def refusal(action: str, error: ApiError) -> Refused:
    by_webhook = error.status >= 500 and "webhook" in error.message
    return Refused(f"the API server refused to {action}: {error}", by_webhook=by_webhook)


def raise_all(findings: Iterable[Finding]) -> None:
    """Raise the first, which carries the others."""
    if found := list(findings):
        found[0].further = found[1:]
        raise found[0]


def require_none(differences: Iterable[Difference]) -> None:
    if found := list(differences):
        raise TrialFailure(found)
