"""`upgrade` convicts each way to mistreat what an older version made, and clears a version that migrates it."""

import json
import sys
from pathlib import Path

import pytest

from kubeproof.cluster._internal import reserved_port

pytestmark = pytest.mark.slow

ZOO = Path(__file__).with_name("zoo")
FINDINGS = {
    "recreates": "/toy was deleted and created again",
    "loses-child": "/toy is gone, and nothing has taken its place",
    "new-password": "/login: the generated value of data.password is lost",
    "new-selector": "field is immutable",
    "forgets-child": "is left behind",
    "panics": "The new version panics, and recovers. Its log has: Observed a panic",
    "complains": "reports a problem that it did not have before, and that a fresh object lacks: status.phase",
}


def crd(*versions, unserved=(), conversion=None):
    """The last version is the stored one."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    common = {"schema": schema, "subresources": {"status": {}}}
    spec = {
        "group": "zoo.kubeproof.test",
        "names": {"kind": "Toy", "plural": "toys"},
        "scope": "Namespaced",
        "versions": [
            common | {"name": it, "served": it not in unserved, "storage": it == versions[-1]} for it in versions
        ],
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "toys.zoo.kubeproof.test"},
        "spec": spec | ({"conversion": conversion} if conversion else {}),
    }


@pytest.fixture
def upgrade(kubeproof, tmp_path):
    def implementation(version, definition, *arguments):
        (tmp_path / f"{version}.json").write_text(json.dumps(definition))
        settings = {
            "name": "zoo",
            "version": version,
            "install": [f"{version}.json"],
            "samples": [str(ZOO / "toy.yaml")],
            "command": [sys.executable, str(ZOO / "versions.py"), version, *arguments],
        }
        (file := tmp_path / f"{version}.toml").write_text(
            "".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items())
        )
        return file

    def run(fault="", *, new_crd=None):
        old, new = implementation("old", crd("v1")), implementation("new", new_crd or crd("v1"), fault)
        text = (ZOO / "toy.yaml").read_text()
        (sample := tmp_path / "toy.yaml").write_text(text.replace("test/v1", "test/v2") if "v2" in fault else text)
        options = ["--only=upgrade", "--patience=4", f"--sample={sample}", f"--report={tmp_path / 'report'}"]
        return kubeproof("check", *options, f"--implementation={new}", f"--upgrade-from={old}")

    return run


def test_the_fault_is_caught(upgrade):
    result = upgrade("renames-finalizer")

    assert result.returncode == 1, result.stdout + result.stderr
    assert "After an upgrade from version old: Toy " in result.stdout
    assert "is stuck, held by the finalizer zoo.kubeproof.test/old" in result.stdout
    assert "--upgrade-from=" in result.stdout.partition("Replay: ")[2]


def test_its_correct_twin_is_cleared(upgrade):
    result = upgrade()

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 check passed" in result.stdout


@pytest.mark.parametrize("fault", FINDINGS)
def test_each_other_fault_is_found(upgrade, fault):
    result = upgrade(fault)

    assert result.returncode == 1, result.stdout + result.stderr
    assert FINDINGS[fault] in result.stdout
    assert "hunter2" not in result.stdout


def test_a_stored_version_cannot_be_dropped(upgrade):
    result = upgrade("v2", new_crd=crd("v2"))

    assert result.returncode == 1, result.stdout + result.stderr
    assert "refuses to update the CRD toys.zoo.kubeproof.test" in result.stdout
    assert "storedVersions" in result.stdout


def test_a_stored_version_need_not_be_served_and_the_old_sample_is_used(upgrade):
    result = upgrade("v2", new_crd=crd("v1", "v2", unserved=["v1"]))

    assert result.returncode == 0, result.stdout + result.stderr
    assert "1 check passed" in result.stdout


def test_owner_references_must_name_a_served_version(upgrade):
    result = upgrade("v2-old-owner", new_crd=crd("v1", "v2", unserved=["v1"]))

    assert result.returncode == 1, result.stdout + result.stderr
    assert "Owner references still name zoo.kubeproof.test/v1" in result.stdout


def test_a_stored_version_must_be_converted(upgrade):
    with reserved_port() as port:
        webhook = {"conversionReviewVersions": ["v1"], "clientConfig": {"url": f"https://127.0.0.1:{port}/convert"}}
        conversion = {"strategy": "Webhook", "webhook": webhook}
        result = upgrade("v2", new_crd=crd("v1", "v2", unserved=["v1"], conversion=conversion))

    assert result.returncode == 1, result.stdout + result.stderr
    assert "cannot be read as v2" in result.stdout


def test_it_does_not_apply_without_an_older_version(check):
    result = check("converges", "correct", only="upgrade")

    assert "no older version is given in --upgrade-from" in result.stdout
    assert "1 not applicable" in result.stdout
