"""What an edited object may have that a fresh one lacks, and what a status says."""

from unittest.mock import Mock

import pytest

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.controller_log import ControllerLog
from kubeproof.conformance._checks.edit_steps import EditSteps, may_need_application
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.history import departures, duplicates
from kubeproof.conformance._checks.instance import SampleInstance
from kubeproof.conformance._checks.keys import CLAIM, Key
from kubeproof.conformance._checks.side_effects import Fact, SideEffects, UsualSideEffects
from kubeproof.conformance._checks.status import complaints, has_finished
from kubeproof.conformance._checks.upgrade_losses import new_problems


def child(name, kind="ConfigMap", metadata=(), **fields):
    return {
        "apiVersion": "v1",
        "kind": kind,
        "metadata": {"name": name, "uid": f"uid-{name}", **dict(metadata)},
        **fields,
    }


def claim(size, name="data"):
    return child(name, "PersistentVolumeClaim", spec={"resources": {"requests": {"storage": size}}})


def state(*children, name="subject", **status):
    objects = {Key.of(obj): obj for obj in (child(name, "Toy", status=status), *children)}
    return State(objects, frozenset(map(Key.of, children)), {})


def condition(kind, status, reason=""):
    return {"type": kind, "status": status, "reason": reason}


def settings(metadata=(), **data):
    return child("settings", metadata=metadata, data=data)


def handled(size, generation):
    return state(settings({"annotations": {"handled": f'{{"size":{size},"generation":{generation}}}'}}))


READY = condition("Ready", "True")
# Before the edit, after it, and a fresh object.
WRONG = {
    "a stale value": [state(settings(a="1")), state(settings(a="1")), state(settings(a="2"))],
    "a key that stays": [state(settings(a="1")), state(settings(a="1")), state(settings())],
    "old and new together": [state(settings(a="x")), state(settings(a="x,y")), state(settings(a="y"))],
    "a lost key": [state(settings(a="1", b="k")), state(settings(a="2")), state(settings(a="2", b="k"))],
    "a child that stays": [state(child("extra")), state(child("extra")), state()],
    "a numbered child that stays": [state(child("slot-0"), child("slot-1"))] * 2 + [state(child("slot-0"))],
    "a child under its old name": [state(child("first")), state(child("first"), child("other")), state(child("other"))],
    "a schedule of backups that stays": [state(child("db-backup", "CronJob"))] * 2 + [state()],
    "a ScheduledBackup that stays": [state(child("db", "ScheduledBackup"))] * 2 + [state()],
    "a child of an instance that is called history": [state(child("history-a-web"), name="history-a")] * 2
    + [state(name="history-a")],
    "a child with the label of a backup tool": [state(child("web", metadata={"labels": {"backup.io/of": "a"}}))] * 2
    + [state()],
    "a child with a label of Gatekeeper": [state(child("web", metadata={"labels": {"gatekeeper.sh/system": "a"}}))] * 2
    + [state()],
    "a stale value beside a series of records": [
        state(child("toy-1"), settings(a="1")),
        state(child("toy-1"), child("toy-2"), settings(a="1")),
        state(child("toy-1"), settings(a="2")),
    ],
    "a version that stays": [state(settings(version=it)) for it in "221"],
    "a missing child": [state(), state(), state(child("extra"))],
    "a claim that did not grow": [state(claim("1Gi")), state(claim("1Gi")), state(claim("2Gi"))],
    "a stale record of what was handled": [handled(1, 1), handled(1, 2), handled(2, 1)],
    "a stale status": [state(size=1), state(size=1), state(size=2)],
    "a phase that sticks": [state(phase="Ready"), state(phase="Updating"), state(phase="Ready")],
    "an error that stays": [state(lastError="no"), state(lastError="no"), state()],
    "a condition that turned": [state(conditions=[it]) for it in (READY, condition("Ready", "False"), READY)],
}
ON_PURPOSE = {
    "kopf's record of a handler that it no longer needs": [
        *[state(settings({"annotations": {"kopf.zalando.org/update": '{"started":"then","retries":1}'}}))] * 2,
        state(settings()),
    ],
    "a claim": [state(claim("1Gi")), state(claim("1Gi")), state()],
    "a claim that cannot shrink": [state(claim("2Gi")), state(claim("2Gi")), state(claim("1Gi"))],
    "a counter": [state(settings(v="1"), edits=0), state(settings(v="2"), edits=1), state(settings(v="1"), edits=0)],
    "a mark of the restart": [state(settings()), state(settings({"annotations": {"why": "edit"}})), state(settings())],
    "a series of records": [
        state(child("toy-1", data={"a": "1"})),
        state(child("toy-1", data={"a": "1"}), child("toy-2", data={"a": "2"})),
        state(child("toy-1", data={"a": "2"})),
    ],
    "revisions that are named by a hash": [
        state(child("toy-revision-abc", data={"a": "1"})),
        state(child("toy-revision-abc", data={"a": "1"}), child("toy-revision-def", data={"a": "2", "n": "2"})),
        state(child("toy-revision-def", data={"a": "2", "n": "1"})),
    ],
    "a backup that the edit made": [state(), state(child("toy-backup", data={"a": "1"})), state()],
    "a numbered backup": [state(child("toy-backup-1"))] * 2 + [state()],
    "a snapshot": [state(child("toy", "VolumeSnapshot"))] * 2 + [state()],
    "a child that is marked to stay": [state(child("web", metadata={"labels": {"a.io/keepOnDelete": "a"}}))] * 2
    + [state()],
    "the older of a series": [
        state(child("toy-1", data={"a": "1"})),
        state(child("toy-1", data={"a": "1"}), child("toy-2", data={"a": "2"})),
        state(child("toy-2", data={"a": "2"})),
    ],
    "a counter after an undone edit": [state(settings(version=it)) for it in "231"],
    "an immutable child": [state(child("older", immutable=True))] * 2 + [state()],
    "a generation inside an annotation": [handled(1, 1), handled(2, 2), handled(2, 1)],
    "a previous value": [state(), state(previousSize=1), state()],
    "a condition about the edit": [
        state(conditions=[READY]),
        state(conditions=[condition("Ready", "True", "Updated"), condition("Updating", "False")]),
        state(conditions=[READY]),
    ],
}


@pytest.mark.parametrize("name", WRONG | ON_PURPOSE)
def test_only_history_that_is_kept_on_purpose_is_excused(name):
    before, after, fresh = (WRONG | ON_PURPOSE)[name]
    wanted = Baseline([fresh], Exemptions())

    assert wanted.compare(after)
    assert bool(departures(after, wanted, before)) is (name in WRONG)


@pytest.mark.parametrize(
    ("status", "is_complaint"),
    [
        ({"conditions": [condition("Ready", "False", "ImmutableField")]}, True),
        ({"conditions": [condition("Degraded", "True")]}, True),
        ({"phase": "Failed"}, True),
        ({"lastError": "x"}, True),
        ({"conditions": [condition("Degraded", "False", "ErrorsResolved")]}, False),
        ({"conditions": [condition("Ready", "True", "NoErrors")]}, False),
        ({"conditions": [condition("Ready", "False", "Progressing")]}, False),
        ({"failed": 0, "lastError": ""}, False),
    ],
)
def test_a_complaint_in_a_status(status, is_complaint):
    assert bool(complaints({"status": status})) is is_complaint


@pytest.mark.parametrize(
    ("status", "is_finished"),
    [
        ({"phase": "Succeeded"}, True),
        ({"conditions": [condition("Completed", "True")]}, True),
        ({"conditions": [condition("Completed", "False"), READY]}, False),
    ],
)
def test_a_task_that_has_ended(status, is_finished):
    assert has_finished({"status": status}) is is_finished


@pytest.mark.parametrize(
    ("label", "counts"), [("owner-rv", False), ("example.com/resourceVersion", False), ("srv", True)]
)
def test_a_copy_of_a_resource_version_is_not_compared(label, counts):
    usual = Baseline([state(settings())], Exemptions())

    assert bool(usual.compare(state(settings({"labels": {label: "7"}})))) is counts


@pytest.mark.parametrize(
    ("line", "is_panic"),
    [
        ('ERROR Observed a panic {"panic": "runtime error: invalid memory address"}', True),
        ("thread 'tokio-runtime-worker' panicked at src/main.rs:7:1:", True),
        ("KeyError: 'size'", True),
        ("java.lang.NullPointerException: Cannot invoke", True),
        ('ERROR Reconciler error {"error": "configmaps \\"a\\" not found"}', False),
        ("INFO starting with --recover-panic=true", False),
    ],
)
def test_a_panic_in_the_log(tmp_path, line, is_panic):
    (path := tmp_path / "log").write_text("panic: an earlier one\n")
    log = ControllerLog(path)

    path.write_text(f"{path.read_text()}{line}\n")

    assert log.panic() == (line if is_panic else None)


@pytest.mark.parametrize("kind", ["Job", "Pod", "PersistentVolumeClaim"])
def test_a_second_child_is_a_duplicate_though_an_edit_may_bring_one(kind):
    one, two = state(child("toy-1", kind)), state(child("toy-1", kind), child("toy-2", kind))
    usual = Baseline([one], Exemptions())

    assert departures(two, usual, one) == []
    assert [it.text for it in duplicates(two, one, usual)] == [f"It has 2 {kind}, where 1 should be."]
    assert duplicates(one, state(), usual) == duplicates(two, two, usual) == []


@pytest.mark.parametrize(
    ("lines", "is_excused"),
    [
        ("reconciling subject: dial tcp: no route to host", True),
        ("dial tcp: no route to host", True),
        ("reconciling subject\nexporting traces: dial tcp: connection refused", False),
    ],
)
@pytest.mark.parametrize("stale", [{"size": 1}, {"size": 2, "observedGeneration": 1}])
def test_only_a_failed_connection_for_the_instance_excuses_its_status(tmp_path, lines, is_excused, stale):
    (path := tmp_path / "log").write_text(lines)
    instance, now = SampleInstance(child("subject", "Toy"), [], has_unique_name=True), state(**stale)
    now.objects[instance.key]["metadata"]["generation"] = 2
    ctx = Mock(**{"read_log.return_value": ControllerLog(path, whole=True), "instances.state.return_value": now})
    ctx.baseline.runs = [Mock(instance=instance, state=state())]
    steps = EditSteps(ctx)
    steps.remember([instance])

    differences = steps.follows(instance, Baseline([state(size=2)], Exemptions()))

    assert (not differences, ctx.note.called) == (is_excused, is_excused)


@pytest.mark.parametrize(("path", "is_excused"), [("metadata.name", True), ("spec.resources.requests.storage", False)])
def test_a_failed_connection_excuses_a_further_replicas_claim_and_not_a_small_one(path, is_excused):
    fact = Fact(CLAIM, "PersistentVolumeClaim data-<name>-3", tuple(path.split(".")), '"x"')
    difference = UsualSideEffects([SideEffects()], reference="a fresh object").describe_missing(fact)

    assert may_need_application(difference) == is_excused


@pytest.mark.parametrize(
    ("before", "after", "fresh", "is_new"),
    [
        (READY, condition("Ready", "False", "Reconciling"), READY, True),
        (READY, condition("Degraded", "True"), READY, True),
        (condition("Degraded", "True"), condition("Degraded", "True"), READY, False),
        (READY, condition("Ready", "False", "Invalid"), condition("Ready", "False", "Invalid"), False),
        (READY, condition("Deprecated", "True", "FieldIgnored"), READY, False),
    ],
)
def test_a_problem_that_an_upgrade_brought(before, after, fresh, is_new):
    before, after, fresh = (child("subject", "Toy", status={"conditions": [it]}) for it in (before, after, fresh))

    assert any(new_problems(before, after, [fresh])) is is_new
