"""The parts of the simulation that need no cluster."""

from datetime import UTC, datetime, timedelta
from ipaddress import IPv4Network

import pytest

from kubeproof.cluster import start_cluster
from kubeproof.cluster._simulation import pod_status
from kubeproof.cluster._simulation.addresses import AddressPool, default_ranges, ranges_avoiding
from kubeproof.cluster._simulation.faults import PodFault, PodTarget
from kubeproof.cluster._simulation.routes import machine_routes, parse_fib_trie, parse_netstat
from kubeproof.cluster._simulation.settings import SIMULATIONS, parse_simulations
from tests.objects import pod

FIB_TRIE = """\
Main:
  +-- 0.0.0.0/0 3 0 5
     |-- 0.0.0.0
        /0 universe UNICAST
     +-- 10.1.0.0/16 2 0 2
        |-- 10.1.0.0
           /24 link UNICAST
           /16 universe UNICAST
Id 52:
  |-- 100.100.100.100
     /32 universe UNICAST
"""
NETSTAT = """\
Routing tables

Internet:
Destination        Gateway            Flags               Netif Expire
default            192.168.1.1        UGScg                 en0
100.64/10          link#22            UCS                 utun4
127                127.0.0.1          UCS                   lo0
192.168.1          link#11            UCS                   en0      !
192.168.1.7        aa:bb:cc:dd:ee:ff  UHLWI                 lo0
"""


def networks(*texts):
    return list(map(IPv4Network, texts))


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("all", SIMULATIONS),
        ("none", ()),
        ("", ()),
        ("jobs,volumes,jobs", ("volumes", "jobs")),
        (" nodes,\n  volumes, ", ("volumes", "nodes")),
        (["nodes", "jobs"], ("jobs", "nodes")),
    ],
)
def test_simulations_are_read_as_people_write_them(given, expected):
    assert parse_simulations(given) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"simulate": "volume"}, "Did you mean volumes"),
        ({"simulate": "none,jobs"}, "none cannot be combined"),
        ({"pod_cidr": "10.244.0.1/16"}, "has host bits set"),
        ({"pod_cidr": "fd00::/64"}, "no IPv4 range"),
        ({"pod_cidr": "pods"}, "such as 10.244.0.0/16"),
        ({"pod_cidr": "10.244.0.1"}, "too small"),
    ],
)
def test_bad_settings_are_refused_before_a_cluster_starts(arguments, message):
    with pytest.raises(ValueError, match=message), start_cluster(**arguments):
        pass


def test_linux_routes_are_read_from_every_table():
    assert parse_fib_trie(FIB_TRIE) == networks("0.0.0.0/0", "10.1.0.0/24", "10.1.0.0/16", "100.100.100.100/32")


def test_macos_routes_are_read_in_their_short_form():
    assert parse_netstat(NETSTAT) == networks("100.64.0.0/10", "127.0.0.0/8", "192.168.1.0/24", "192.168.1.7/32")


@pytest.mark.parametrize(
    ("routes", "pods"),
    [
        ([], "198.18.0.0/16"),
        (["0.0.0.0/0", "192.0.2.0/24"], "198.18.0.0/16"),
        (["0.0.0.0/0", "198.19.249.0/24"], "240.0.0.0/16"),
        (["198.0.0.0/8", "240.0.0.1/32"], "241.0.0.0/16"),
        (["0.0.0.0/1", "128.0.0.0/1", "198.18.0.0/16"], "240.0.0.0/16"),
    ],
)
def test_the_default_ranges_avoid_the_routes(routes, pods):
    assert ranges_avoiding(networks(*routes)).pods == IPv4Network(pods)


def test_the_default_ranges_overlap_neither_each_other_nor_a_network_of_this_machine():
    local = [route for route in machine_routes() if route.prefixlen >= 8]
    assert IPv4Network("127.0.0.0/8") in local
    for ours in default_ranges():
        assert [other for other in [*default_ranges(), *local] if ours.overlaps(other)] == [ours]


@pytest.mark.parametrize("random_start", [False, True])
def test_addresses_do_not_repeat(random_start):
    pool = AddressPool(default_ranges().pods, random_start=random_start)
    assert len({pool.allocate(str(owner)) for owner in range(2000)}) == 2000


def test_a_released_address_is_used_last_and_a_reserved_one_never():
    pool = AddressPool(IPv4Network("203.0.113.0/29"))
    pool.reserve("other", "203.0.113.3")
    assert pool.allocate("first") == pool.allocate("first") == "203.0.113.1"
    pool.release("first")
    assert [pool.allocate(owner) for owner in "abcdef"] == [*(f"203.0.113.{last}" for last in (2, 4, 5, 6, 1)), None]


def test_a_crash_loop_backs_off_as_the_kubelet_does():
    crashing = pod(restartPolicy="Always") | {"status": {"phase": "Pending"}}
    crashing["metadata"] |= {"namespace": "test", "uid": "1"}
    faults, began = [PodFault("CrashLoop", PodTarget("test"))], datetime(2030, 1, 1, tzinfo=UTC)
    restarted_at = {}
    for second in range(0, 920, 5):
        for _ in range(3):
            crashing["status"] = pod_status.advanced(crashing, faults, began + timedelta(seconds=second))
        restarted_at.setdefault(crashing["status"]["containerStatuses"][0]["restartCount"], second)

    assert restarted_at == {1: 0, 2: 10, 3: 30, 4: 70, 5: 150, 6: 310, 7: 610, 8: 910}
    assert crashing["status"]["containerStatuses"][0]["state"]["waiting"]["message"].startswith("back-off 5m0s ")
