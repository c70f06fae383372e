"""How a trial can end, other than well."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Difference:
    """`about` is the same in each run that shows the same thing. No waiting can undo what is `final`."""

    about: str
    text: str
    final: bool = False


class Suspicion(Exception):
    """One run went wrong."""

    def __init__(self, differences: Iterable[Difference]) -> None:
        self.differences = list(differences)
        self.story: list[tuple[float, str]] = []
        self.circumstance = ""
        super().__init__(" ".join(difference.text for difference in self.differences[:3]))


class BadStart(Suspicion):
    """A run went wrong before the trial had done anything unusual."""


class Finding(Exception):
    """Two runs went wrong alike."""

    def __init__(self, suspicion: Suspicion) -> None:
        self.suspicion = suspicion


class Unjudged(Exception):
    """The check could not find out."""


class NeverSettled(Unjudged):
    pass


class NeverFired(Unjudged):
    pass


class NotApplicable(Exception):
    """The controller or the sample leaves nothing for the check to try."""


def require_none(differences: Iterable[Difference]) -> None:
    if found := list(differences):
        raise Suspicion(found)
