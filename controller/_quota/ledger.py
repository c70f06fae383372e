"""What is reserved, or may be."""

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from kubeproof._formats.objects import Obj
from kubeproof.cluster._client import ApiError
from kubeproof.controller._model.meta import Key, key_of, version_of
from kubeproof.controller._quota.usage import Usage, add, usage_of
from kubeproof.controller._runtime import Informer


class _Doubt(NamedTuple):
    version: int
    usage: Usage


class Ledger:
    """For one thread. Quota is never given out twice, however late the cache is and whichever replies are lost.

    A write that succeeds is in the cache at once. One that fails may have landed all the same, so its quota stays set
    aside until the cache shows a later version of the Workload: then the write is either in it or can land no more.
    """

    def __init__(self, workloads: Informer) -> None:
        self._workloads = workloads
        self._certain = workloads.tally(usage_of)
        self._doubts: dict[Key, _Doubt] = {}

    def snapshot(self) -> Usage:
        # Doubts first: in between, a reservation can then be counted twice, but never missed.
        self._doubts = {key: doubt for key, doubt in self._doubts.items() if self._is_open(key, doubt)}
        usage = self._certain.snapshot()
        for doubt in self._doubts.values():
            add(usage, doubt.usage)
        return usage

    def in_doubt(self, workload: Obj) -> Usage:
        doubt = self._doubts.get(key_of(workload))
        return doubt.usage if doubt else defaultdict(Fraction)

    def write(self, before: Obj, after: Obj) -> Obj:
        key = key_of(before)
        try:
            written = self._workloads.update(before, after)
        except Exception as error:
            if not (isinstance(error, ApiError) and error.reason in ("Invalid", "BadRequest")):
                self._doubts[key] = _Doubt(version_of(before), _either(self.in_doubt(before), usage_of(after)))
            raise
        self._doubts.pop(key, None)
        return written

    def _is_open(self, key: Key, doubt: _Doubt) -> bool:
        workload = self._workloads.get(key)
        return workload is not None and version_of(workload) == doubt.version


def _either(one: Usage, other: Usage) -> Usage:
    """Enough for whichever of two attempts has landed."""
    return defaultdict(Fraction, {account: max(one[account], other[account]) for account in {*one, *other}})
