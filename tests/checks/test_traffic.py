"""Which of the controller's reads show that it is still at work."""

from itertools import count
from unittest.mock import Mock

import pytest

from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import CONFIG_MAP, Key
from kubeproof.conformance._checks.traffic import Traffic

TOY = {"apiVersion": "zoo.kubeproof.test/v1", "kind": "Toy", "metadata": {"namespace": "shop", "name": "top"}}


class Requests:
    """The traffic for a Toy with the children `one` and `two`."""

    def __init__(self):
        proxy = Mock(server=Mock(observers=[], before_write=[]))
        self.traffic = Traffic(proxy, Mock(), Exemptions(), Mock(now=count().__next__), cluster_is_ours=True)
        children = {Key(CONFIG_MAP, "shop", name, "v1"): name for name in ("one", "two")}
        self.traffic.instances = [SampleInstance(TOY, [], has_unique_name=True, children=children)]
        (self._observe,) = proxy.server.observers

    def send(self, method, name):
        self._observe(Exchange(method, f"/api/v1/namespaces/shop/configmaps/{name}", {}, kind="ConfigMap", code=200))

    def is_work_to_read(self, name):
        before = self.traffic.last_new_read
        self.send("GET", name)
        return self.traffic.last_new_read > before


def test_only_the_first_read_of_a_child_is_work():
    assert list(map(Requests().is_work_to_read, ["one", "two", "one", "other"])) == [True, True, False, False]


@pytest.mark.parametrize(
    "give_reason", [lambda it: it.send("DELETE", "two"), lambda it: it.traffic.forget_reads()], ids=["change", "step"]
)
def test_a_change_or_a_step_of_the_trial_is_a_reason_to_read_again(give_reason):
    requests = Requests()
    requests.send("GET", "one")

    give_reason(requests)

    assert requests.is_work_to_read("one")
