"""The quota that is reserved, including by writes whose outcome is not known yet."""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import ApiError
from kubeproof.controller._model.meta import Key, key_of, version_of
from kubeproof.controller._quota.usage import Usage, add, usage_of
from kubeproof.controller._runtime import Informer


class _UnconfirmedWrite(NamedTuple):
    version: int
    usage: Usage


class Reservations:
    """For one thread. Quota is never given out twice, however late the cache is and whichever replies are lost.

    A write that succeeds is in the cache at once. One that fails may still have been committed, so its quota stays
    reserved until the cache shows a later version of the Workload: by then the write is in it, or can never commit.
    """

    def __init__(self, workloads: Informer) -> None:
        self._workloads = workloads
        self._confirmed = workloads.totals(usage_of)
        self._unconfirmed: dict[Key, _UnconfirmedWrite] = {}

    def snapshot(self) -> Usage:
        # Unconfirmed writes first: in between, a reservation can then be counted twice, but never missed.
        self._unconfirmed = {
            key: write for key, write in self._unconfirmed.items() if self._may_still_commit(key, write)
        }
        usage = self._confirmed.snapshot()
        for write in self._unconfirmed.values():
            add(usage, write.usage)
        return usage

    def unconfirmed_usage(self, workload: Obj) -> Usage:
        write = self._unconfirmed.get(key_of(workload))
        return write.usage if write else defaultdict(Fraction)

    def write(self, before: Obj, after: Obj) -> Obj:
        key = key_of(before)
        try:
            written = self._workloads.update(before, after)
        except Exception as error:
            if not (isinstance(error, ApiError) and error.reason in ("Invalid", "BadRequest")):
                self._unconfirmed[key] = _UnconfirmedWrite(
                    version_of(before), _either(self.unconfirmed_usage(before), usage_of(after))
                )
            raise
        self._unconfirmed.pop(key, None)
        return written

    def _may_still_commit(self, key: Key, write: _UnconfirmedWrite) -> bool:
        workload = self._workloads.get(key)
        return workload is not None and version_of(workload) == write.version


def _either(one: Usage, other: Usage) -> Usage:
    """Enough for whichever of two attempts was committed."""
    return defaultdict(Fraction, {account: max(one[account], other[account]) for account in {*one, *other}})
