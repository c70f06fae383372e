"""Which refused writes count as never succeeding."""

import json

import pytest

from kubeproof.cluster._internal import Exchange
from kubeproof.conformance._checks.refusals import refused_for_good

MAPS = "/api/v1/namespaces/a/configmaps"


def write(method, path, code, *, kind="Any", fault=None, **metadata):
    return Exchange(method, path, {}, json.dumps({"metadata": metadata}).encode(), kind=kind, code=code, fault=fault)


def budget(version, code):
    path = f"/apis/policy/{version}/namespaces/a/poddisruptionbudgets"
    return write("POST", path, code, kind="" if code == 404 else "PodDisruptionBudget", name="x")


NEVER_SUCCEED = {
    "an API that is not served": [budget("v1beta1", 404)],
    "forbidden, again and again": [write("POST", MAPS, 403, name="x"), write("POST", MAPS, 403, name="x")],
    "invalid, beside another child": [write("POST", MAPS, 422, name="x"), write("POST", MAPS, 201, name="y")],
    "an update of what it created": [write("POST", MAPS, 201, name="x"), write("PUT", f"{MAPS}/x", 422)],
    "the status alone": [write("PATCH", f"{MAPS}/x/status", 403), write("PATCH", f"{MAPS}/x", 200)],
    "a status subresource that is not there": [write("PUT", f"{MAPS}/x/status", 404)],
}
HARMLESS = {
    "another API version works": [budget("v1beta1", 404), budget("v1", 201)],
    "a retry works": [write("POST", MAPS, 403, generateName="x-"), write("POST", MAPS, 201, generateName="x-")],
    "another verb works": [write("PUT", f"{MAPS}/x", 403), write("PATCH", f"{MAPS}/x", 200)],
    "it does without the subresource": [write("PUT", f"{MAPS}/x/status", 404), write("PUT", f"{MAPS}/x", 200)],
    "it exists already": [write("POST", MAPS, 201, name="x"), write("POST", MAPS, 422, name="x")],
    "a conflict": [write("PUT", f"{MAPS}/x", 409)],
    "nothing to delete": [write("DELETE", f"{MAPS}/x", 404, kind="")],
    "an injected fault": [write("POST", MAPS, 403, name="x", fault="403")],
}


@pytest.mark.parametrize("case", NEVER_SUCCEED)
def test_a_refusal_that_nothing_makes_up_for_is_returned_once(case):
    assert len(refused_for_good(NEVER_SUCCEED[case])) == 1


@pytest.mark.parametrize("case", HARMLESS)
def test_other_errors_are_not(case):
    assert refused_for_good(HARMLESS[case]) == []
