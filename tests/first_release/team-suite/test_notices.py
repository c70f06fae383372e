import pytest

from kubeproof.matchers import (
    be_invalid_error,
    be_not_found_error,
    consistently,
    eventually,
    expect,
    have_condition,
    have_field,
)


def notice(text):
    return {"apiVersion": "team.example.com/v1", "kind": "Notice", "metadata": {"name": "news"}, "spec": {"text": text}}


def publish(kube, text):
    created = kube.create(notice(text))
    eventually(created).should(have_condition("Ready"))
    return created, kube.ref("ConfigMap", created.name)


@pytest.mark.kube_requirement("NOTICE-1")
def test_a_notice_is_published(kube):
    _, config_map = publish(kube, "hello")

    expect(config_map).to(have_field("data.text", "hello"))


@pytest.mark.kube_requirement("NOTICE-2")
def test_an_edit_reaches_the_config_map(kube):
    created, config_map = publish(kube, "hello")

    created.patch({"spec": {"text": "goodbye"}})

    eventually(config_map).should(have_field("data.text", "goodbye"))


@pytest.mark.kube_requirement("NOTICE-3")
def test_deleting_a_notice_spares_its_namesake(kube):
    ours, our_config_map = publish(kube, "ours")
    _, their_config_map = publish(kube.new_namespace(), "theirs")

    ours.delete()

    eventually(our_config_map).should(be_not_found_error())
    consistently(their_config_map).should(have_field("data.text", "theirs"))


@pytest.mark.kube_requirement("NOTICE-4")
def test_an_empty_notice_is_refused(kube):
    expect(lambda: kube.create(notice(""))).to(be_invalid_error(field="spec.text"))
