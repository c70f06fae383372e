"""Splitting a suite's tests between several runs."""

import argparse
import re
from collections.abc import Iterable
from typing import NamedTuple, Self


class Shard(NamedTuple):
    number: int
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text)
        if not match or not 1 <= int(match[1]) <= int(match[2]):
            raise argparse.ArgumentTypeError(f"{text!r} is not I/N with I from 1 to N, such as 1/2")
        return cls(int(match[1]), int(match[2]))

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    def share(self, ids: Iterable[str]) -> set[str]:
        """Round-robin, so that the slow tests of one file spread over all shards."""
        return set(sorted(set(ids))[self.number - 1 :: self.total])
