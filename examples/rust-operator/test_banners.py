from kubeproof.matchers import be_controlled_by, be_not_found_error, eventually, expect, have_field


def banner(name, text):
    return {"apiVersion": "example.com/v1", "kind": "Banner", "metadata": {"name": name}, "spec": {"text": text}}


def test_the_config_map_follows_the_spec(kube):
    home = kube.create(banner("home", "Open"))
    config_map = kube.ref("ConfigMap", "home")
    eventually(config_map).should(be_controlled_by(home))

    home.patch({"spec": {"text": "Closed"}})

    eventually(home).should(have_field("status.observedGeneration", 2))
    expect(config_map).to(have_field("data", {"text": "Closed"}))


def test_a_banner_waits_until_its_name_is_free(kube):
    taken = kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "home"}, "data": {"a": "b"}})
    home = kube.create(banner("home", "Open"))
    eventually(home).should(have_field("status.published", False))
    expect(taken).to(have_field("data", {"a": "b"}))

    taken.delete()

    eventually(home).should(have_field("status.published", True))


def test_a_deleted_banner_loses_its_config_map(kube):
    home = kube.create(banner("home", "Open"))
    eventually(home).should(have_field("status.published", True))

    home.delete()

    eventually(kube.ref("ConfigMap", "home")).should(be_not_found_error())
