"""What the controller's requests show about each of its Leases: whether it is for leader election, or a lock."""

from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.keys import LEASE, Key
from kubeproof.conformance._checks.traffic import Traffic


class LeaseEvidence:
    """`is_for_election` is by namespace and name. A Lease that it lacks is left to the environment's own rule."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic = traffic
        self._has_had_instances = self._has_worked = False
        self.is_for_election: dict[tuple[str, str], bool] = {}

    def begin_process(self) -> None:
        self._has_had_instances = self._has_worked = False

    def is_lock(self, key: Key) -> bool:
        return self.is_for_election.get((key.namespace or "", key.name)) is False

    def observe(self, exchange: Exchange) -> None:
        key, instances = Key.at(exchange), list(self._traffic.instances)
        self._has_had_instances |= bool(instances)
        self._has_worked = self._has_worked or self._traffic.instance_for(exchange) is not None
        if key.kind != LEASE or not exchange.committed:
            return
        address = (key.namespace or "", key.name)
        is_new_lock = exchange.code == 201 and self._has_worked  # an election comes before any work
        if not self._has_had_instances:
            self.is_for_election.setdefault(address, True)
        elif is_new_lock or exchange.verb == "delete" or any(it.is_named_in(exchange) for it in instances):
            self.is_for_election.setdefault(address, False)
