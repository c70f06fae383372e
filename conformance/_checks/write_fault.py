"""A fault at one of the controller's writes: when it is due, and the words for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kubeproof._formats.objects import dig

if TYPE_CHECKING:
    from kubeproof.cluster._internal import Exchange
    from kubeproof.conformance._checks.instance import WriteLog
    from kubeproof.conformance._checks.keys import WriteType

KILL, LOST_REPLY, CONFLICT, ERROR = "kill", "lost-reply", "409", "500"


def names_version(change: Exchange) -> bool:
    """The server reports a conflict only to a write that names a resourceVersion."""
    return change.verb in ("update", "patch") and bool(dig(change.body, "metadata", "resourceVersion"))


def is_nth_write(exchange: Exchange, log: WriteLog, write: WriteType, nth: int, fault: str) -> bool:
    """Whether a fault is due at a write of this type. Only writes that change something are counted."""
    done = log.count(write)
    if not fault.isdigit():  # the write has been committed, and so counted
        return log.changes[-1:] == [exchange] and done == nth
    return done == nth - 1 and (fault != CONFLICT or names_version(exchange))


def describe_write(write: WriteType, nth: int) -> str:
    return f"the {write}" + (f" (number {nth})" if nth > 1 else "")


def describe_fault(fault: str, write: WriteType, nth: int) -> str:
    target = describe_write(write, nth)
    texts = {KILL: f"a kill right after {target}", LOST_REPLY: f"the reply to {target} lost"}
    return texts.get(fault, f"{target} answered with {fault}")
