"""What a user reads. To accept new wording, delete the snapshot and run this twice."""

import base64
import re
import traceback
from pathlib import Path

import pytest
from kubernetes.client import V1ObjectMeta, V1Secret

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, configure, consistently, eventually, expect
from tests.matchers.cases.kubernetes import container, pod, rollout
from tests.matchers.support import (
    Scripted,
    ScriptedSelection,
    api_error,
    condition,
    failure_of,
    in_phase,
    obj,
    raising,
    with_conditions,
)

SNAPSHOTS = Path(__file__).parent / "snapshots"
RESERVED = condition("QuotaReserved", reason="QuotaReserved")
WAITING = condition("Admitted", "False", reason="UnsatisfiedAdmissionChecks", message="1 check is Pending")
CHECK = {"name": "slice", "state": "Pending", "message": 'slice "a-b-c-w-0" already exists'}


def never_admitted():
    stuck = obj(status={"conditions": [RESERVED, WAITING], "admissionChecks": [CHECK]}, managedFields=[{"a": 1}])
    eventually(Scripted(obj(), with_conditions(RESERVED), stuck), timeout=0.01).should(m.have_condition("Admitted"))


def stale_condition():
    expect(with_conditions(condition("Ready", observedGeneration=1), generation=2)).to(m.have_condition("Ready"))


def misspelt_field():
    expect(in_phase("Running")).not_to(m.have_field("status.phse", "Failed"))


def wrong_container():
    found = pod(*(container(f"side-{index}", image="proxy:1") for index in range(12)), container(cpu="500m"))
    expect(found).to(m.match_object({"spec": {"containers": [container(cpu="1")]}}))


def wrong_api_error():
    refusal = api_error("Forbidden", 403, 'User "ci" cannot patch resource "localqueues"', kind="localqueues")
    expect(lambda: raising(refusal)()).to(m.be_invalid_error(field="spec.clusterQueue", message="immutable"))


def empty_selection():
    eventually(ScriptedSelection([]), timeout=0.01).should(m.have_len(1))


def lagging_member():
    slices = [obj("Slice", name, status={"phase": "Creating"}) for name in ("w-0", "w-1")]
    subject = ScriptedSelection(slices, obj("Slice", "w-0", status={"phase": "Active"}))
    eventually(subject, timeout=0.01).should(m.have_each(m.have_phase("Active")))


def brief_flip():
    consistently(Scripted(obj(finalizers=["a.io/keep"]), obj()), duration=5).should(m.have_finalizer("a.io/keep"))


def terminal_state():
    failed = with_conditions(condition("Failed", reason="BackoffLimitExceeded", message="too many retries"))
    eventually(Scripted(obj(), failed), timeout=60, unless=m.have_condition("Failed")).should(
        m.have_condition("Complete")
    )


def wrong_members():
    expect([obj("Pod", name) for name in ("a", "b", "d")]).to(m.consist_of(map(m.have_name, "abc")))


def unfinished_rollout():
    expect(rollout("Deployment", "replicas updatedReplicas")).to(m.be_ready(), "after scaling up")


def failed_assert():
    def queue_is_drained():
        pending = 3
        assert pending == 0, "3 are pending"

    eventually(queue_is_drained, timeout=0.01).should(m.succeed())


CAUSES = {
    never_admitted: "1 check is Pending",
    stale_condition: "observedGeneration is 1, but metadata.generation is 2",
    misspelt_field: "Did you mean phase?",
    wrong_container: 'containers[name=web].resources.requests.cpu:  wanted "1", found "500m"',
    wrong_api_error: "Forbidden (403)",
    empty_selection: "empty",
    lagging_member: "Slice team-a/w-1 status.phase",
    brief_flip: "metadata.finalizers:  found []",
    terminal_state: "BackoffLimitExceeded",
    wrong_members: "not wanted: [Pod team-a/d]",
    unfinished_rollout: "readyReplicas:  wanted 2, found 0",
    failed_assert: "3 are pending",
}


def without_times(text):
    text = re.sub(r" +no change for .*\n", "", text + "\n")
    return re.sub(r"\.py:\d+", ".py:1", re.sub(r"(?m)(^ +|at )\d+\.\d\ds", r"\g<1>0.00s", text))


@pytest.mark.parametrize("scenario", CAUSES, ids=lambda scenario: scenario.__name__)
def test_a_typical_failure_names_its_cause_early_and_matches_its_snapshot(scenario):
    text = without_times(failure_of(scenario))
    assert CAUSES[scenario] in "\n".join(text.splitlines()[:5])
    snapshot = SNAPSHOTS / f"{scenario.__name__}.txt"
    if not snapshot.exists():
        snapshot.write_text(text)
        pytest.fail(f"Wrote {snapshot}. Read it, and run again.")
    assert text == snapshot.read_text()


def test_a_timeline_ends_with_how_long_nothing_changed():
    assert "no change for" in failure_of(lambda: eventually(lambda: 1, timeout=0.2).should(2))


def test_a_function_that_returns_the_same_dict_changed_has_a_timeline():
    state = {"count": 0}
    message = failure_of(
        lambda: consistently(
            lambda: state.update(count=state["count"] + 1) or state, duration=60, interval=0.001
        ).should_not(m.have_field("count", 3))
    )
    assert re.search(r"(?s)count -> 2.*count -> 3", message)


def check_a_large_config_map():
    found = obj("ConfigMap") | {"data": {f"key{index}": f"value{index}" for index in range(500)}}
    expect(found).to(m.match_object({"data": {"key400": "other"}}))


def test_a_large_object_is_cut_around_the_difference():
    lines = failure_of(check_a_large_config_map).splitlines()
    assert "    key400: value400" in lines
    assert len(lines) < 25


def test_nothing_is_cut_at_verbosity_2():
    with configure(verbosity=2):
        message = failure_of(check_a_large_config_map)
    assert message.count("value") >= 500
    assert "cut" not in message


def test_long_texts_are_shown_from_where_they_differ():
    assert "differ from character 5001" in failure_of(lambda: expect("a" * 5000 + "Xb").to("a" * 5000 + "Xc"))


@pytest.mark.parametrize("verbosity", [0, 2])
@pytest.mark.parametrize("password", ["zq1", "zq2-" + "long" * 100])
def test_secret_data_never_prints(password, verbosity):
    encoded = base64.b64encode(password.encode()).decode()
    applied = {"kubectl.kubernetes.io/last-applied-configuration": f'{{"data":{{"k":"{encoded}"}}}}'}
    secret = obj("Secret", annotations=applied) | {"data": {"tls.key": encoded}}
    typed = V1Secret(metadata=V1ObjectMeta(name="s"), data={"tls.key": encoded})
    decoded = m.with_transform(lambda found: base64.b64decode(found["data"]["tls.key"]), b"other")
    checks = [
        lambda: expect(secret).to(m.have_field("data[tls.key]", m.be_true())),
        lambda: expect(secret).to(m.have_field("data[tls.key]", "zq-wanted")),
        lambda: expect(secret).to(m.have_field("metadata.annotations", {})),
        lambda: expect(secret).not_to(m.match_object({"data": {"tls.key": encoded}})),
        lambda: expect(secret).not_to(m.have_field("data[tls.key]", password)),
        lambda: expect(secret).not_to(m.have_field("data[tls.key]", encoded.swapcase())),
        lambda: expect(secret).to(decoded),
        lambda: expect(secret | {"data": {f"k{index}": encoded for index in range(99)}}).to(m.have_key("absent")),
        lambda: expect(typed).to(m.have_field("data", m.be_empty())),
        lambda: expect([typed]).to(m.have_each(m.have_field("data", {}))),
        lambda: expect({"nested": [secret]}).to({}),
        lambda: expect(pod(container(env=[{"name": "DB_PASSWORD", "value": password}]))).to(m.be_ready()),
        lambda: eventually(Scripted(obj("Secret"), secret), timeout=0.01).should(m.have_label("a")),
        lambda: eventually(lambda: secret, timeout=0).should(m.be_not_found_error()),
    ]
    for check in checks:
        with configure(verbosity=verbosity), pytest.raises((AssertionError, MatcherMisuse)) as caught:
            check()
        printed = str(caught.value) + str(getattr(caught.value, "timeline", ""))
        assert "zq" not in printed
        assert encoded[:4] not in printed


@pytest.mark.parametrize(
    "check",
    [
        *CAUSES,
        lambda: expect([1]).to(m.have_each(m.have_field("a", m.be_true()))),
        lambda: eventually(lambda: [1]).should(m.consist_of(m.match_object({"a": 1}))),
        lambda: eventually(lambda: 1, timeout=-1),
    ],
)
def test_the_traceback_ends_on_the_users_line(check):
    with pytest.raises((AssertionError, MatcherMisuse)) as caught:
        check()
    frames = [frame for frame, _ in traceback.walk_tb(caught.tb) if not frame.f_globals.get("__tracebackhide__")]
    assert {frame.f_code.co_filename for frame in frames} == {__file__}
    assert caught.value.__cause__ is None
