"""Making a CRD usable before the call that installed it returns."""

from functools import partial

from kubeproof._formats.objects import Obj, dig, find_condition, is_true
from kubeproof.cluster._client import Api, ApiError, Query, UnknownKind, ignoring
from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._polling import holds_within

_DEADLINE = 30.0
_LONG_AGO = "2000-01-01T00:00:00Z"


def is_crd(obj: Obj) -> bool:
    return obj.get("kind") == "CustomResourceDefinition" and obj["apiVersion"].startswith("apiextensions.k8s.io/")


def is_discoverable(api: Api, crd: Obj) -> bool:
    try:
        for api_version in served_versions(crd):
            api.resource(crd["spec"]["names"]["kind"], api_version)
    except UnknownKind:
        return False
    return True


def instances_of(api: Api, crd: Obj) -> list[Obj]:
    # The stored version can be read even when the conversion webhook is down.
    served = sorted((v for v in crd["spec"]["versions"] if v["served"]), key=lambda version: not version["storage"])
    if not served:
        return []
    return api.list(
        Query(api.resource(crd["spec"]["names"]["kind"], f"{crd['spec']['group']}/{served[0]['name']}"))
    ).items


def wait_until_usable(api: Api, crds: list[Obj], *, single_server: bool) -> None:
    if crds:
        api.discovery.refresh()
    for crd in crds:
        if not holds_within(_DEADLINE, partial(_is_usable, api, crd, single_server)):
            raise ClusterError(f"The CRD {crd['metadata']['name']} was not served within {_DEADLINE:g}s.")


def _is_usable(api: Api, crd: Obj, single_server: bool) -> bool:
    name = crd["metadata"]["name"]
    live = api.get(api.resource_of(crd), None, name)
    if (names := find_condition(live, "NamesAccepted")) and names["status"] == "False":
        raise ClusterError(f"The CRD {name} cannot be served: {names.get('message')}. Give it other names.")
    if not (is_true(live, "Established") and is_discoverable(api, crd) and _has_warm_cache(api, crd)):
        return False
    return not single_server or _backdate(api, live)


def _has_warm_cache(api: Api, crd: Obj) -> bool:
    """A watch cannot start from a version older than the server's cache, which the first read fills."""
    try:
        for api_version in served_versions(crd)[:1]:
            path = api.resource(crd["spec"]["names"]["kind"], api_version).path()
            api.transport.send("GET", path, query={"resourceVersion": "0", "labelSelector": "kubeproof.test/none"})
    except ApiError as error:
        # Anything else, such as a conversion webhook that is not up yet, is for the test to see.
        return error.status not in (404, 429)
    return True


def _backdate(api: Api, crd: Obj) -> bool:
    """The server delays each create by 2 s while a CRD is new, for the sake of other API servers. We have none."""
    established = find_condition(crd, "Established")
    assert established is not None
    path = f"/status/conditions/{crd['status']['conditions'].index(established)}"
    patch = [
        {"op": "test", "path": f"{path}/type", "value": "Established"},
        {"op": "replace", "path": f"{path}/lastTransitionTime", "value": _LONG_AGO},
    ]
    with ignoring("Invalid", "Conflict"):
        if established.get("lastTransitionTime") != _LONG_AGO:
            api.patch(api.resource_of(crd), None, crd["metadata"]["name"], patch, subresource="status", style="json")
        return True
    return False


def served_versions(crd: Obj) -> list[str]:
    versions = dig(crd, "spec", "versions", default=[])
    return [f"{dig(crd, 'spec', 'group')}/{dig(each, 'name')}" for each in versions if dig(each, "served")]
