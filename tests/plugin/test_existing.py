import json
import sys

import pytest

from kubeproof.cluster._cleanup.sweep import objects_by_run
from kubeproof.matchers import be_not_found_error, be_true, eventually, expect, have_annotation
from tests.objects import config_map, crd, custom
from tests.plugin import webhook_project

PLUGIN = """
    import json, pathlib
    calls = pathlib.Path(__file__).with_name("calls")
    calls.write_text(calls.read_text() + "x" if calls.exists() else "x")
    status = {"token": calls.with_name("token").read_text(), "expirationTimestamp": "2001-01-01T00:00:00Z"}
    print(json.dumps({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}))
"""


def guests(kube):
    return objects_by_run(kube._scope.admin).keys() - {kube._scope.access.run_id}


def test_an_unknown_or_unreachable_context_says_so(guest):
    guest.write("test_one.py", "def test_one(kube): pass")
    assert "no context 'hots'" in guest.run("--kube-context=hots", status=1)
    assert "kubectl --context elsewhere get namespaces" in guest.run("--kube-context=elsewhere", status=1)


@pytest.mark.parametrize(
    ("user", "message"),
    [
        ({"client-certificate": "absent.crt"}, "absent.crt"),
        ({"exec": {"command": "absent"}}, "absent is not installed"),
        ({"token": "any", "as": "someone-weaker"}, "it impersonates a user"),
    ],
)
def test_a_broken_context_names_what_is_missing(guest, user, message):
    config = json.loads((guest.folder / "kubeconfig").read_text())
    guest.write("kubeconfig", json.dumps(config | {"users": [{"name": "admin", "user": user}]}))
    first_line = guest.kubeproof("sweep", "--context=host", status=2).splitlines()[0]
    assert "cannot be used" in first_line
    assert message in first_line


def test_an_exec_plugin_beside_the_kubeconfig_is_run_again_as_its_token_expires(guest):
    config = json.loads((guest.folder / "kubeconfig").read_text())
    guest.write("token", config["users"][0]["user"]["token"])
    guest.write("plugin", f"    #!{sys.executable}{PLUGIN}").chmod(0o700)
    config["users"][0]["user"] = {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "./plugin"}}
    guest.write("kubeconfig", json.dumps(config))
    guest.write(
        "test_one.py",
        """
        from kubeproof.cluster._providers.provide import provide
        from kubeproof.cluster._providers.spec import ClusterSpec
        from kubeproof.matchers import be_numerically, eventually, have_len

        def test_one():
            with provide(ClusterSpec(provider="existing", context="host")) as cluster:
                before = len(open("calls").read())
                calls_after_a_request = lambda: cluster.admin.transport.send("GET", "/api") and open("calls").read()
                eventually(calls_after_a_request).should(have_len(be_numerically(">", before + 1)))
        """,
    )
    assert "1 passed" in guest.run()


@pytest.mark.slow
def test_a_run_confines_its_webhooks_spares_what_is_not_its_own_and_leaves_nothing(guest, kube):
    theirs = kube.create(crd("theirs.example.test", "Gadget"))
    before = theirs.get()
    webhook_project.set_up(guest)
    manifests = json.loads((guest.folder / "manifests.json").read_text())
    manifests["items"].append(crd("theirs.example.test", "Gadget", scope="Cluster"))
    guest.write("manifests.json", json.dumps(manifests))
    guest.write(
        "test_outside.py",
        f"""
        from tests.objects import config_map

        def test_no_nodes_by_the_back_door(request):
            request.getfixturevalue("kube_nodes")

        def test_outside(kube):
            assert "annotations" not in kube.dry_run(config_map(namespace="{kube.namespace}"))["metadata"]
        """,
    )

    output = guest.run("--kube-webhook-host=127.0.0.1")

    assert "4 passed, 1 skipped" in output
    assert "kubeproof:" not in output
    assert guests(kube) == set()
    assert theirs.get() == before
    expect(kube.create(config_map())).not_to(have_annotation("stamped"))


@pytest.mark.slow
def test_sweep_removes_what_a_killed_run_left_and_nothing_else(guest, kube):
    guest.write(
        "test_killed.py",
        """
        import pathlib, threading
        from tests.objects import config_map, crd

        def test_killed(kube):
            kube.create(config_map())
            kube.apply([crd("swept.example.test", "Unused"), crd("swept.example.test", "Borrowed")])
            pathlib.Path("waiting").touch()
            threading.Event().wait()
        """,
    )
    with guest.start() as run:
        eventually((guest.folder / "waiting").exists, timeout=60).should(be_true())
        run.kill()
    [run_id] = guests(kube)
    borrowed = kube.create(custom("swept.example.test", kind="Borrowed"))

    assert f"run {run_id}, since " in guest.kubeproof("sweep", "--context=host")
    assert "borroweds.swept.example.test is left in place" in guest.kubeproof(
        "sweep", "--context=host", f"--run={run_id}", status=1
    )
    assert borrowed.get()
    expect(kube.ref("CustomResourceDefinition", "unuseds.swept.example.test")).to(be_not_found_error())

    borrowed.delete()
    guest.kubeproof("sweep", "--context=host", f"--run={run_id}")
    assert guests(kube) == set()
