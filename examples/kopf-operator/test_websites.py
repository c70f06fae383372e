from kubeproof.matchers import (
    be_invalid_error,
    be_not_found_error,
    eventually,
    expect,
    have_existing_field,
    have_field,
    have_request,
    match_object,
)


def website(name, **spec):
    spec = {"host": f"{name}.example.com", "page": "Open", **spec}
    return {"apiVersion": "example.com/v1", "kind": "Website", "metadata": {"name": name}, "spec": spec}


def published(kube, site):
    """The page and the route, once the operator has made them."""
    status = eventually(site).should(have_existing_field("status.route"))["status"]
    return kube.ref("ConfigMap", status["page"]), kube.ref("ConfigMap", status["route"], namespace="website-system")


def test_a_website_needs_a_host(kube):
    expect(lambda: kube.create(website("shop", host=""))).to(be_invalid_error(field="spec.host"))


def test_the_page_follows_the_spec(kube):
    site = kube.create(website("shop"))
    page, _ = published(kube, site)

    site.patch({"spec": {"page": "Closed"}})

    eventually(page).should(match_object({"data": {"index.html": "Closed"}}))


def test_deleting_a_website_withdraws_its_route(kube):
    site = kube.create(website("shop"))
    _, route = published(kube, site)
    expect(route).to(have_field("data.host", "shop.example.com"))

    site.delete()

    eventually(route).should(be_not_found_error())


def test_a_refused_route_is_tried_again(kube, kube_proxy):
    kube_proxy.refuse(500, verb="write", namespace="website-system")

    published(kube, kube.create(website("shop")))

    expect(kube_proxy.requests(namespace="website-system")).to(have_request("patch", "ConfigMap", committed=True))
