from enum import IntEnum


class Status(IntEnum):
    """The exit status of the `kubeproof` command."""

    HOLDS = 0
    DOES_NOT_HOLD = 1
    UNJUDGED = 2
