import pytest

from kubeproof.cluster import ClusterError, UnknownKind
from kubeproof.matchers import be_not_found_error, consistently, equal, eventually, have_condition, have_field
from tests.objects import config_map, crd, custom, owned_by


def is_unknown(handle):
    try:
        handle.get()
    except UnknownKind:
        return True
    return False


def test_a_crd_is_usable_as_soon_as_it_is_applied(kube, group):
    for number in range(10):
        kind = f"Widget{number}x"
        _, widget = kube.apply([crd(group, kind), custom(group, kind=kind)])
        consistently(widget, duration=0.01).should(have_field("kind", kind))


def test_the_server_does_not_hold_back_creates_of_a_new_kind(kube, group):
    established = kube.create(crd(group)).get()["status"]["conditions"][-1]
    assert (established["type"], established["lastTransitionTime"][:4]) == ("Established", "2000")


def test_the_garbage_collector_knows_a_new_kind_at_once(kube, group):
    kube.create(crd(group))
    owner = kube.create(custom(group))
    child = kube.create(config_map(ownerReferences=owned_by(owner)))
    consistently(child, duration=0.1).should(have_field("kind", "ConfigMap"))

    owner.delete()

    # Left alone, it would look for new kinds only every 30 s.
    eventually(child).should(be_not_found_error())


def test_the_garbage_collector_follows_a_kind_to_its_new_version(kube, group):
    def collect_a_child(version):
        owner = kube.create(custom(group) | {"apiVersion": f"{group}/{version}"})
        child = kube.create(config_map(ownerReferences=owned_by(owner)))
        consistently(child, duration=0.1).should(have_field("kind", "ConfigMap"))
        owner.delete()
        eventually(child).should(be_not_found_error())

    definition = crd(group)
    kube.apply([definition])
    collect_a_child("v1")
    [old] = definition["spec"]["versions"]
    definition["spec"]["versions"] = [old | {"served": False}, old | {"name": "v2", "storage": False}]

    kube.apply([definition])

    collect_a_child("v2")


def test_an_object_whose_crd_is_gone_is_not_merely_not_found(kube, group):
    definition = kube.create(crd(group))
    widget = kube.create(custom(group))
    definition.delete()
    eventually(definition).should(be_not_found_error())

    # The server drops the route a moment after the CRD.
    eventually(lambda: is_unknown(widget)).should(equal(True))


def test_a_kind_made_anew_with_another_scope_is_followed(kube, group):
    definition = kube.create(crd(group))
    assert kube.create(custom(group)).namespace == kube.namespace
    definition.delete()
    eventually(definition).should(be_not_found_error())

    eventually(kube.create(crd(group, scope="Cluster"))).should(have_condition("Established"))

    assert kube.create(custom(group)).namespace is None


def test_an_ambiguous_kind_lists_the_choices(kube, group):
    kube.apply([crd(f"a.{group}", "Twin"), crd(f"b.{group}", "Twin")])
    with pytest.raises(UnknownKind, match=f'api_version="[ab].{group}/v1" or api_version="[ab].{group}/v1"'):
        kube.all("Twin")
    assert kube.all("Twin", api_version=f"a.{group}/v1").get() == []


def test_a_crd_whose_names_are_taken_says_so(kube, group):
    kube.create(crd(group))
    rival = crd(group, "Gadget")
    rival["spec"]["names"]["kind"] = "Widget"
    with pytest.raises(ClusterError, match="already in use"):
        kube.create(rival)
