import re

import pytest

from kubeproof.controller._model.jobs import PREBUILT_NAME, QUEUE_NAME, SLICE_SIZE, SLICE_TOPOLOGY
from kubeproof.controller._model.meta import finalizers_of, merged, reason_of
from kubeproof.controller._owner.chain import Forbidden, Unresolved, root_of, settings_of
from kubeproof.controller._workload import decisions
from kubeproof.controller._workload.ending import ended, has_had_job, released
from tests.controller.objects import having, obj, owned_by, template

DELETING = {"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}


def job(name="train", pods=None, **spec):
    spec = {"template": pods or template(cpu="1"), **spec}
    return obj("Job", name, api_version="batch/v1", metadata={"labels": {QUEUE_NAME: "q"}}, spec=spec)


WORKLOAD = decisions.new_workload(job(), {})


def test_a_cut_after_a_dot_still_gives_a_valid_name():
    assert re.fullmatch(r"job-a{242}-[0-9a-f]{5}", decisions.generated_name(job("a" * 242 + ".b")))


def test_a_prebuilt_name_takes_the_generated_ones_place():
    assert decisions.workload_key(merged(job(), {"metadata": {"labels": {PREBUILT_NAME: "mine"}}})).name == "mine"


def test_a_templates_other_metadata_stays_out_of_the_workload():
    stamped = job(pods=template(cpu=1) | {"metadata": {"creationTimestamp": None, "labels": {"a": "b"}}})

    assert decisions.pod_sets_for(stamped)[0]["template"]["metadata"] == {"labels": {"a": "b"}}


@pytest.mark.parametrize(
    ("other", "in_sync"),
    [
        (job(pods=template(cpu="1000m")), True),
        (job(pods=template(spec={"dnsPolicy": "ClusterFirst"}, cpu=1)), True),
        (job(pods=template(cpu=2)), False),
        (job(parallelism=2), False),
        (job(pods=template(spec={"nodeSelector": {"zone": "a"}}, cpu=1)), False),
        (job(pods=template({"example.com/topology": "4x4x4"}, cpu=1)), False),
    ],
)
def test_without_a_hash_pod_sets_are_compared_by_meaning(other, in_sync):
    assert decisions.is_in_sync(merged(WORKLOAD, {"metadata": {"annotations": None}}), other) is in_sync


@pytest.mark.parametrize("spec", [{"restartPolicy": "OnFailure"}, {"tolerations": [{"operator": "Exists"}]}])
def test_a_workload_follows_any_field_that_is_added_to_its_jobs_template_or_removed(spec):
    edited = job(pods=template(spec=spec, cpu="1"))

    assert not decisions.is_in_sync(WORKLOAD, edited)
    assert not decisions.is_in_sync(decisions.new_workload(edited, {}), job())


def test_what_the_server_adds_to_a_workload_leaves_it_in_sync():
    [pod_set] = WORKLOAD["spec"]["podSets"]
    defaulted = merged(pod_set, {"template": {"spec": {"dnsPolicy": "ClusterFirst"}}})

    assert decisions.is_in_sync(WORKLOAD | {"spec": {"podSets": [defaulted]}}, job())


def test_a_workload_whose_pod_set_has_another_name_is_out_of_sync():
    [pod_set] = WORKLOAD["spec"]["podSets"]
    renamed = WORKLOAD | {"spec": {"podSets": [pod_set | {"name": "other"}]}}

    assert decisions.is_in_sync(WORKLOAD, job())
    assert not decisions.is_in_sync(renamed, job())


@pytest.mark.parametrize("size", ["0", "-1", "1_0", " 2", "two"])
def test_a_slice_size_is_a_positive_whole_number(size):
    with pytest.raises(ValueError, match=SLICE_SIZE):
        decisions.pod_sets_for(job(pods=template({SLICE_TOPOLOGY: "rack", SLICE_SIZE: size})))


@pytest.mark.parametrize(
    ("workload", "suspended", "runs"),
    [
        (None, False, False),
        (having(WORKLOAD, "Admitted"), True, True),
        (having(WORKLOAD, "Admitted", "Evicted"), False, False),
        (merged(having(WORKLOAD, "Admitted"), DELETING), False, False),
        (owned_by(having(WORKLOAD, "Admitted"), job("other")), True, False),
        (having(WORKLOAD, "Admitted", "Finished"), False, True),
        (having(WORKLOAD, "Admitted", "Finished"), True, False),
        (having(WORKLOAD, "Admitted", "Finished", reason="OutOfSync"), False, False),
    ],
)
def test_when_a_job_may_run(workload, suspended, runs):
    assert decisions.may_run(job(suspend=suspended), workload) is runs


def test_an_orphaned_workload_finishes_and_is_released():
    orphan = merged(WORKLOAD, {"metadata": {"ownerReferences": None}})

    assert has_had_job(orphan)
    assert reason_of(ended(orphan, None), "Finished") == "OwnerNotFound"
    assert finalizers_of(released(ended(orphan, None))) == []
    assert released(ended(WORKLOAD, job())) == WORKLOAD


def test_a_kind_of_another_group_is_not_supported_for_having_the_same_name():
    def forbid(reference):
        raise Forbidden

    pod = obj("Pod", api_version="v1")
    lookalike = owned_by(pod, job() | {"apiVersion": "batch.volcano.sh/v1alpha1"})

    assert root_of(lookalike, forbid) == lookalike
    with pytest.raises(Forbidden):
        root_of(owned_by(pod, job()), forbid)


@pytest.mark.parametrize("minutes", ["", "1.5", "1_0", " 5", "\N{ARABIC-INDIC DIGIT FIVE}"])
def test_a_time_limit_is_written_in_plain_digits(minutes):
    with pytest.raises(Unresolved, match="whole minutes"):
        settings_of(merged(job(), {"metadata": {"annotations": {"slurmjob.slinky.slurm.net/timelimit": minutes}}}))
