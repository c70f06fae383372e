from kubeproof.matchers import (
    be_controlled_by,
    be_invalid_error,
    be_not_found_error,
    eventually,
    expect,
    have_condition,
    have_field,
)


def web_app(name, **spec):
    spec = {"image": "shop:1.0", **spec}
    return {"apiVersion": "example.com/v1", "kind": "WebApp", "metadata": {"name": name}, "spec": spec}


def test_the_webhook_defaults_to_one_replica(kube):
    expect(kube.create(web_app("shop"))).to(have_field("spec.replicas", 1))


def test_the_webhook_refuses_the_tag_latest(kube):
    expect(lambda: kube.create(web_app("shop", image="shop:latest"))).to(be_invalid_error(field="spec.image"))


def test_a_web_app_is_ready_when_its_deployment_is(kube):
    app = kube.create(web_app("shop", replicas=2))

    eventually(app).should(have_condition("Ready", reason="Available"))

    deployment = kube.ref("Deployment", "shop")
    expect(deployment).to(be_controlled_by(app))
    expect(deployment).to(have_field("status.availableReplicas", 2))


def test_an_edit_reaches_the_deployment_despite_a_server_error(kube, kube_proxy):
    app = kube.create(web_app("shop"))
    eventually(app).should(have_condition("Ready"))
    kube_proxy.refuse(500, verb="update", kind="Deployment")

    app.patch({"spec": {"image": "shop:2.0"}})

    eventually(kube.ref("Deployment", "shop")).should(have_field("spec.template.spec.containers[0].image", "shop:2.0"))
    eventually(app).should(have_field("status.observedGeneration", 2))


def test_a_deleted_web_app_loses_its_deployment(kube):
    app = kube.create(web_app("shop"))
    eventually(app).should(have_condition("Ready"))

    app.delete()

    eventually(kube.ref("Deployment", "shop")).should(be_not_found_error())


def test_a_new_leader_takes_over_after_a_restart(kube, kube_controller):
    lease = kube.ref("Lease", "webapps.example.com", namespace="webapp-system")
    eventually(kube.create(web_app("before"))).should(have_condition("Ready"))
    first_leader = lease.get()["spec"]["holderIdentity"]

    kube_controller.restart()

    eventually(kube.create(web_app("after"))).should(have_condition("Ready"))
    expect(lease).not_to(have_field("spec.holderIdentity", first_leader))
