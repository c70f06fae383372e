"""Addresses for simulated Pods, Nodes and load balancers. A controller that dials one must reach nobody."""

import secrets
import threading
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Network, IPv6Network
from typing import NamedTuple

from kubeproof.cluster._simulation.routes import machine_routes

# Reserved for benchmarks (RFC 2544) and for future use (RFC 1112), so the internet routes neither.
_CANDIDATES = (IPv4Network("198.18.0.0/15"), *(IPv4Network(f"{first}.0.0.0/15") for first in range(240, 255)))


class AddressRanges(NamedTuple):
    pods: IPv4Network
    nodes: IPv4Network
    load_balancers: IPv4Network


@cache
def default_ranges() -> AddressRanges:
    return ranges_avoiding(machine_routes())


def ranges_avoiding(routes: Sequence[IPv4Network]) -> AddressRanges:
    """Split the first candidate that only the default route covers; under a VPN, only the broadest of its routes."""

    def longest_prefix(candidate: IPv4Network) -> int:
        return max((route.prefixlen for route in routes if route.overlaps(candidate)), default=0)

    pods, rest = min(_CANDIDATES, key=longest_prefix).subnets()
    return AddressRanges(pods, *rest.subnets())


class AddressPool:
    """Gives each owner an address of its own. A released one is used again only after all the others.

    Pools in several processes may draw on one range. A random start keeps them apart.
    """

    def __init__(self, network: IPv4Network | IPv6Network, *, random_start: bool = False) -> None:
        self.network = network
        self._size = network.num_addresses - 2  # without the first and the last
        self._position = secrets.randbelow(self._size) if random_start else 0
        self._by_owner: dict[str, str] = {}
        self._in_use: set[str] = set()
        self._lock = threading.Lock()

    def allocate(self, owner: str) -> str | None:
        """The owner's address, or None if it has none and all are in use."""
        with self._lock:
            for _ in range(0 if owner in self._by_owner else self._size):
                address = str(self.network[1 + self._position])
                self._position = (self._position + 1) % self._size
                if address not in self._in_use:
                    self._record(owner, address)
                    break
            return self._by_owner.get(owner)

    def reserve(self, owner: str, address: str) -> None:
        """Record an address that the owner got elsewhere."""
        with self._lock:
            self._record(owner, address)

    def release(self, owner: str) -> None:
        with self._lock:
            self._in_use.discard(self._by_owner.pop(owner, ""))

    def _record(self, owner: str, address: str) -> None:
        self._in_use.discard(self._by_owner.get(owner, ""))
        self._by_owner[owner] = address
        self._in_use.add(address)
