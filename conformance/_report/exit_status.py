from enum import IntEnum


class ExitStatus(IntEnum):
    """The exit status of the `kubeproof` command."""

    HOLDS = 0
    DOES_NOT_HOLD = 1
    UNJUDGED = 2
