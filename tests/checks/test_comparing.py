"""What counts as a difference between two runs."""

import base64
import copy
import secrets
import time
import uuid

import pytest

from kubeproof.conformance._checks.baseline import Baseline, State, changes_between, is_nearly_gone
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.keys import Key
from kubeproof.conformance._checks.outcomes import Unjudged
from kubeproof.conformance._checks.random_names import token


def run(edit=lambda toy, page, secret: None, *, pages=1):
    """The end of a run in which names, UIDs, times and a password all differ from any other run's."""
    namespace, name, uid, password = token(), token(), str(uuid.uuid4()), secrets.token_hex()

    def child(kind, name, **fields):
        metadata = {"name": name, "namespace": namespace, "uid": str(uuid.uuid4()), "ownerReferences": [{"uid": uid}]}
        return {"apiVersion": "v1", "kind": kind, "metadata": metadata, **fields}

    children = [child("ConfigMap", f"page-{token()}", data={"url": f"{name}.{namespace}"}) for _ in range(pages)]
    children[0]["data"] |= {"login": password, token(): "a key that varies"}
    secret = child("Secret", f"{name}-key", data={"key": encoded(password), "user": encoded("administrator")})
    generation = secrets.randbelow(100)
    conditions = [{"type": it, "status": "True", "message": token()} for it in sorted("AB", key=lambda _: token())]
    toy = {
        "apiVersion": "zoo/v1",
        "kind": "Toy",
        "metadata": {"name": name, "namespace": namespace, "uid": uid, "generation": generation},
        "status": {
            "page": children[0]["metadata"]["name"],
            "observedGeneration": generation,
            "conditions": conditions,
            "since": "2030-01-01T00:00:00Z",
            "epoch": int(time.time()),
            "bytes": 1073741824,
        },
    }
    edit(toy, children[0], secret)
    objects = {Key.of(obj): obj for obj in (toy, *children, secret)}
    placeholders = {namespace: "<namespace>", name: "<name>", uid: "<uid>"}
    return State(objects, frozenset(objects.keys() - {Key.of(toy)}), placeholders)


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def differences(state, **exemptions):
    return " ".join(it.text for it in Baseline([run(), run()], Exemptions(**exemptions)).compare(state))


@pytest.mark.parametrize(
    "edit",
    [
        lambda toy, *_: None,
        lambda toy, *_: toy["status"].update(since="2031-02-03T04:05:06.789+01:00", epoch=int(time.time()) + 90),
        lambda toy, *_: toy["status"].update(kopf={"dummy": "x"}, empty={}, none=[]),
        lambda toy, *_: toy["metadata"].update(annotations={"kopf.zalando.org/touch-dummy": "x"}),
    ],
)
def test_what_differs_in_any_two_runs_is_no_difference(edit):
    assert differences(run(edit)) == ""


@pytest.mark.parametrize(
    ("edit", "text"),
    [
        (lambda toy, *_: toy["status"]["conditions"][0].update(status="False"), '].status is "False"; in a clean run'),
        (lambda toy, *_: toy["status"].pop("since"), "status.since is absent"),
        (lambda toy, *_: toy["status"].update(error="boom"), 'status.error is "boom"; in a clean run it is absent'),
        (lambda toy, *_: toy["status"].update(observedGeneration=-1), "status.observedGeneration is -1"),
        (lambda toy, *_: toy["status"].update(page="page-that-is-not"), 'status.page is "page-that-is-not"'),
        (lambda toy, *_: toy["status"].update(bytes=1073741825), "status.bytes is 1073741825"),
        (lambda _, page, __: page["metadata"].update(ownerReferences=[{"uid": "old"}]), 'uid is "old"'),
        (lambda _, page, __: page["data"].update(url="another.namespace"), 'it is "<name>.<namespace>"'),
        (lambda _, page, __: page["data"].update(login="out-of-step"), "differ from each other"),
        (lambda _, page, __: page["data"].pop("login"), "data.login is absent; in a clean run it is set"),
    ],
)
def test_a_real_difference_is_named(edit, text):
    assert text in differences(run(edit))


@pytest.mark.parametrize(
    "listing",
    [lambda roles: [{"name": name, "role": role} for name, role in roles], dict],
    ids=["list", "map"],
)
def test_the_order_of_generated_names_is_no_difference_but_what_goes_with_them_is(listing):
    def with_roles(*roles):
        state = run(pages=2)
        names = sorted(key.name for key in state.children if key.kind.name == "ConfigMap")
        next(iter(state.objects.values()))["status"]["members"] = listing(zip(names, roles, strict=True))
        return state

    baseline = Baseline([with_roles("primary", "replica") for _ in range(2)], Exemptions())

    assert baseline.compare(with_roles("replica", "primary")) == []
    assert baseline.compare(with_roles("primary", "primary"))


@pytest.mark.parametrize("ignore", [(), ("status.members[*].address",)])
def test_a_field_that_varies_does_not_decide_the_order_of_generated_names(ignore):
    def with_addresses(*addresses):
        state = run(pages=2)
        names = [key.name for key in state.children if key.kind.name == "ConfigMap"]
        members = zip(addresses, names, ("primary", "replica"), strict=True)
        status = next(iter(state.objects.values()))["status"]
        status["members"] = [{"address": address, "name": name, "role": role} for address, name, role in members]
        return state

    baseline = Baseline([with_addresses(1, 2), with_addresses(3, 4)], Exemptions(ignore=ignore))

    assert baseline.compare(with_addresses(6, 5)) == []


@pytest.mark.parametrize(
    ("finalizer", "is_gone"), [("kubernetes.io/pvc-protection", True), ("foregroundDeletion", False)]
)
def test_a_child_that_waits_for_its_own_children_is_not_gone(finalizer, is_gone):
    child = {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z", "finalizers": [finalizer]}}
    assert is_nearly_gone(child) is is_gone


def test_a_duplicate_is_named():
    assert "exists; a clean run has no such object" in differences(run(pages=2))


def test_a_secret_is_compared_and_not_shown():
    text = differences(run(lambda toy, page, secret: secret["data"].update(user=encoded("someone-else"))))

    assert "data.user is a value that is not shown" in text
    assert not any(word in text for word in ("someone-else", "administrator", encoded("someone-else")))


@pytest.mark.parametrize(
    ("entry", "is_ignored"),
    [
        ("status.error", True),
        ("Toy:status", True),
        ("status.err*", True),
        ('status["error"]', True),
        ("ConfigMap:status.error", False),
        ("status.err", False),
    ],
)
def test_a_declared_field_is_ignored(entry, is_ignored):
    state = run(lambda toy, *_: toy["status"].update(error={"text": "boom"}))

    assert (differences(state, ignore=[entry]) == "") is is_ignored


def test_clean_runs_that_disagree_are_no_baseline():
    with pytest.raises(Unjudged, match="with 1 ConfigMap, 1 Secret and one with 2 ConfigMap, 1 Secret"):
        Baseline([run(), run(pages=2)], Exemptions())


def test_a_second_instance_may_change_a_detail_but_not_the_outcome():
    baseline = Baseline([run(), run()], Exemptions())

    assert baseline.differs_in_detail_only(run(lambda toy, *_: toy["status"].update(bytes=2)))
    assert not baseline.differs_in_detail_only(run(lambda toy, *_: toy["status"]["conditions"][0].update(status="x")))


@pytest.mark.parametrize(
    ("edit", "times", "text"),
    [
        (lambda toy: toy["status"].update(since="2031-01-01T00:00:00Z"), True, "status.since was"),
        (lambda toy: toy["status"].update(since="2031-01-01T00:00:00Z"), False, None),
        (lambda toy: toy["metadata"].update(uid="new"), False, "deleted and created again"),
    ],
)
def test_the_same_objects_are_compared_exactly(edit, times, text):
    before = run()
    after = State(copy.deepcopy(before.objects), before.children, before.placeholders)
    edit(next(iter(after.objects.values())))

    found = [it.text for it in changes_between(before, after, Exemptions(), times=times)]

    assert [text in it for it in found] == [True] if text else not found


def with_status(**fields):
    return run(lambda toy, *_: toy["status"].update(fields))


def with_conditions(**statuses):
    return with_status(conditions=[{"type": name, "status": status} for name, status in statuses.items()])


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        pytest.param(with_conditions(Ready="True"), with_conditions(Ready="False"), id="a condition"),
        pytest.param(with_conditions(Ready="True"), with_conditions(Stalled="True"), id="another condition"),
        pytest.param(with_conditions(Ready="True"), with_conditions(), id="no condition"),
        pytest.param(with_status(phase="Running"), with_status(phase="Degraded"), id="a phase"),
        pytest.param(with_status(syncState="InSync"), with_status(syncState="Behind"), id="a state"),
        pytest.param(with_status(synced=True), with_status(synced=False), id="a flag"),
        pytest.param(with_status(readyReplicas=2), with_status(readyReplicas=1), id="a count of replicas"),
        pytest.param(with_status(url="http://a"), with_status(url=""), id="an empty text"),
        pytest.param(with_status(url="http://a"), with_status(lastError="boom"), id="an error"),
        pytest.param(with_status(), run(lambda toy, *_: toy.pop("status")), id="no status"),
    ],
)
@pytest.mark.parametrize("order", [1, -1], ids=["bad last", "bad first"])
def test_clean_runs_that_differ_in_outcome_are_no_baseline(good, bad, order):
    with pytest.raises(Unjudged, match="two clean runs ended differently: status"):
        Baseline([good, good, bad][::order], Exemptions())


def test_an_outcome_that_may_differ_can_be_declared():
    baseline = Baseline([with_status(phase="A"), with_status(phase="B")], Exemptions(ignore=["status.phase"]))

    assert baseline.compare(with_status(phase="C")) == []


def test_a_field_that_only_some_clean_runs_have_frees_no_other_field():
    baseline = Baseline([with_status(hint="slow"), run()], Exemptions())

    assert baseline.compare(with_status(hint="other")) == []
    assert [it.topic for it in baseline.compare(with_status(lastError="boom"))] == ["Toy.zoo status.lastError"]
    assert "Toy:status.hint" in baseline.varying_fields()


def test_an_outcome_that_lags_by_one_reconcile_may_take_that_value_and_no_other():
    clean = [with_status(phase="Creating") for _ in range(2)]
    baseline = Baseline(clean, Exemptions(), reconciled_again=[with_status(phase="Running")])

    assert baseline.compare(with_status(phase="Running")) == []
    assert baseline.compare(with_status(phase="Failed"))


def test_kinds_of_one_name_in_two_groups_are_different_children():
    state = run(lambda toy, page, secret: secret.update(apiVersion="vault.example.com/v1"))

    topics = [it.topic for it in Baseline([run(), run()], Exemptions()).compare(state)]

    assert topics == ["Secret missing", "Secret.vault.example.com extra"]
