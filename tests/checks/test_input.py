import json
import sys
from pathlib import Path

import pytest

from kubeproof.cluster._proxy import Exchange
from kubeproof.conformance._checks.rbac import rules_unused, rules_used
from kubeproof.conformance._checks.sample import MARK, Sample
from kubeproof.conformance._cli import main

ZOO = Path(__file__).with_name("zoo")
GOOD = ["--install=crds.yaml", "--sample=toy.yaml"]
COMMAND = ["--", sys.executable, "controllers.py", "idles"]


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([*GOOD, "--only=clean-up", *COMMAND], "Did you mean cleanup?"),
        (GOOD, "give the command that starts the controller after --"),
        ([*GOOD, "--", "./no-such-manager"], "cannot run ./no-such-manager"),
        ([*GOOD, "--sample=tyo.yaml", *COMMAND], "Did you mean toy.yaml"),
        ([*GOOD, "--install=nowhere", *COMMAND], "nowhere: No such file"),
        ([*GOOD, "--implementation=x.toml"], "takes the place of --install"),
        ([*GOOD, "--shared=configmap", *COMMAND], "write Kind or Kind/name"),
        ([*GOOD, "--ignore=", *COMMAND], "names no field"),
        ([*GOOD, "--ignore=*", *COMMAND], "would ignore every field"),
        ([*GOOD, "--ignore=Toy:*.*", *COMMAND], "would ignore every field"),
        ([*GOOD, "--patience=0", *COMMAND], "seconds above 0"),
        ([*GOOD, "--budget=0", *COMMAND], "a number of edits above 0"),
        ([*GOOD, "-n0", *COMMAND], "a number of clusters above 0"),
        ([*GOOD, "-n2", "--cluster=kind", *COMMAND], "split the run with --shard"),
        ([*GOOD, "--quick", "--shard=1/2", *COMMAND], "leave one of the two out"),
        ([*GOOD, "--namespace=Ops/x", *COMMAND], "is no namespace"),
        ([*GOOD, "--edit=spec.size", *COMMAND], "write PATH=JSON"),
        ([*GOOD, "--edit=spec.palette=red", *COMMAND], "put text in double quotes"),
        ([*GOOD, "--edit=spec.sise-", *COMMAND], "the sample has no spec.sise to edit"),
        ([*GOOD, f"--edit=spec.size={'[' * 5000}", *COMMAND], "has more than 200 steps"),
        ([*GOOD, "--upgrade-from=old.toml", *COMMAND], "old.toml"),
        ([*GOOD, "--service-account=manager", *COMMAND], "namespace/name"),
        ([*GOOD, "--service-account=a/b", "--deployment=zoo", *COMMAND], "the Deployment names its own account"),
        ([*GOOD, "--install=replicas-deployment.yaml", "--deployment=zoo-replica", *COMMAND], "mean zoo-replicas?"),
        ([*GOOD, "--simulate=volume", *COMMAND], "Did you mean volumes?"),
        ([*GOOD, "--pod-cidr=10.0.0.1/8", *COMMAND], "is no IPv4 range for Pods"),
        ([*GOOD, "--cluster=existing", "--context=any", *COMMAND], "give --disruptive"),
    ],
)
def test_bad_input_is_refused_before_any_cluster_starts(arguments, text, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(ZOO)
    (tmp_path / "report.json").write_text("{}")

    assert main(["check", f"--report={tmp_path}", *arguments]) == 2

    assert text in capsys.readouterr().err
    assert not (tmp_path / "report.json").exists()


def thing(kind, name, annotations=None, **spec):
    group, _, kind = kind.rpartition("/")
    api_version = "v1" if kind in ("Secret", "ConfigMap") and not group else "x/v1"
    metadata = {"name": name, "annotations": annotations}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def load(folder, *objects):
    (folder / "sample.yaml").write_text("\n---\n".join(map(json.dumps, objects)))
    return Sample.load(folder / "sample.yaml")


@pytest.mark.parametrize(
    "objects",
    [
        [thing("Secret", "key"), thing("Toy", "it")],
        [thing("Toy", "it"), thing("Secret", "key")],
        [thing("Toy", "it", box="big"), thing("Box", "big")],
        [thing("Box", "big"), thing("Toy", "it")],
        [thing("ConfigMap", "it", {MARK: "true"}), thing("Toy", "other")],
        [thing("ConfigMap", "it")],
        [thing("x/Secret", "it"), thing("Secret", "key")],
    ],
)
def test_the_subject_is_told_from_its_dependencies(tmp_path, objects):
    sample = load(tmp_path, *objects)

    assert (sample.name, len(sample.dependencies)) == ("it", len(objects) - 1)


def test_references_to_its_own_namespace_move_with_a_sample(tmp_path):
    toy = thing("Toy", "it", own={"namespace": "team"}, other={"namespace": "shared"}, word="team")
    toy["metadata"] |= {"namespace": "team", "resourceVersion": "7"}
    sample = load(tmp_path, toy)

    moved = sample.moved(sample.subject, "new")

    assert moved["spec"] == {"own": {"namespace": "new"}, "other": {"namespace": "shared"}, "word": "team"}
    assert moved["metadata"] == {"name": "it", "namespace": "new", "annotations": None}


def test_a_watch_that_sends_the_initial_events_needs_list_too():
    query = {"watch": "true", "sendInitialEvents": "true"}

    rules = rules_used([Exchange("GET", "/api/v1/pods", query, kind="Pod", code=200)])

    assert rules[-1] == '  verbs: ["list", "watch"]'


def test_the_rules_are_those_that_the_server_had_to_allow():
    def exchange(request_line, code, fault=None):
        return Exchange(*request_line.split(), {}, kind="Any", code=code, fault=fault)

    rules = rules_used(
        [
            exchange("PATCH /api/v1/namespaces/a/services/b", 201),
            exchange("PATCH /api/v1/namespaces/a/configmaps/b", 201, "lost-reply"),
            exchange("GET /apis/x/v1/toys/b/status", 404),
            exchange("DELETE /api/v1/nodes/b", 403),
            exchange("DELETE /api/v1/nodes/b", 500, "500"),
        ]
    )

    assert rules == [
        '- apiGroups: [""]',
        '  resources: ["configmaps", "services"]',
        '  verbs: ["create", "patch"]',
        '- apiGroups: ["x"]',
        '  resources: ["toys/status"]',
        '  verbs: ["get"]',
    ]


def test_what_was_granted_and_not_used():
    used = [Exchange("GET", "/api/v1/pods", {}, kind="Pod", code=200)]
    granted = [
        {"apiGroups": [""], "resources": ["pods", "pods/finalizers"], "verbs": ["list", "delete"]},
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]},
        {"nonResourceURLs": ["/metrics"], "verbs": ["get"]},
    ]

    assert rules_unused(granted, used) == ['- apiGroups: [""]', '  resources: ["pods"]', '  verbs: ["delete"]']
