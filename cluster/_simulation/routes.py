"""The IPv4 networks that this machine has a route to, its own among them."""

import re
import subprocess
import sys
from ipaddress import IPv4Network
from pathlib import Path


def machine_routes() -> list[IPv4Network]:
    if sys.platform == "linux":
        # Unlike /proc/net/route, this has every routing table. VPNs often use one of their own.
        table = Path("/proc/net/fib_trie")
        return parse_fib_trie(table.read_text()) if table.exists() else []
    command = ["/usr/sbin/netstat", "-rn", "-f", "inet"]
    return parse_netstat(subprocess.run(command, capture_output=True, text=True).stdout)


def parse_fib_trie(text: str) -> list[IPv4Network]:
    """Each leaf is a line `|-- ADDRESS`, followed by a line `/LENGTH ...` for each of its routes."""
    return [
        IPv4Network(f"{address}/{length}", strict=False)
        for address, routes in re.findall(r"\|-- ([\d.]+)\n((?: +/\d+.*\n?)+)", text)
        for length in re.findall(r"/(\d+)", routes)
    ]


def parse_netstat(text: str) -> list[IPv4Network]:
    """BSD leaves out trailing zeros, and the length if it is 8 bits for each number shown: `192.168.1`, `100.64/10`."""
    routes = []
    for address, length in re.findall(r"^(\d+(?:\.\d+){0,3})(?:/(\d+))?\s", text, re.MULTILINE):
        numbers = address.split(".")
        padded = ".".join([*numbers, "0", "0", "0"][:4])
        routes.append(IPv4Network(f"{padded}/{length or 8 * len(numbers)}", strict=False))
    return routes
