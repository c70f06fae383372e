"""What a whole pytest run of one test costs: kept, cold, on kind, and when it never uses kubeproof."""

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measuring import compare, interleaved, run_pytest

KIND_IMAGE_OPTION = [f"--kind-image={image}"] if (image := os.environ.get("KUBEPROOF_KIND_IMAGE")) else []
ONE_TEST = """
from kubeproof.matchers import eventually, have_field

def test_one(kube):
    settings = kube.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "1"}})
    eventually(settings).should(have_field("data.a", "1"))
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "test_one.py").write_text(ONE_TEST)
        (folder / "test_plain.py").write_text("def test_plain():\n    assert 1 + 1 == 2\n")
        _unused(folder)
        _kept(folder)
        _on_kind(folder)


def _one_test(folder: Path, *options: str) -> float:
    state = str(folder / "state")
    return run_pytest("test_one.py", *options, cwd=folder, KUBEPROOF_STATE_DIR=state).wall


def _unused(folder: Path) -> None:
    def cpu(*options: str) -> float:
        return run_pytest("test_plain.py", *options, cwd=folder).cpu

    enabled, disabled = interleaved(31, cpu, lambda: cpu("-pno:kubeproof"))
    compare("CPU of a run that never uses kubeproof, against no plugin", enabled, disabled, unit="ms", at_most=1.1)


def _kept(folder: Path) -> None:
    try:
        _one_test(folder, "--kube-keep")
        kept, cold = interleaved(7, lambda: _one_test(folder, "--kube-keep"), lambda: _one_test(folder))
    finally:
        variables = os.environ | {"KUBEPROOF_STATE_DIR": str(folder / "state")}
        subprocess.run([sys.executable, "-m", "kubeproof.conformance", "down"], env=variables, capture_output=True)
    compare("One test on a kept cluster, against cold", kept, cold, unit="s", at_most=0.3)


def _on_kind(folder: Path) -> None:
    if not has_kind():
        print("One test, embedded against kind: not run, for want of Docker or of the kind extra")
        return
    options = ["--kube-cluster=kind", "-p", "pytest_kind.plugin", *KIND_IMAGE_OPTION]
    embedded, kind = interleaved(7, lambda: _one_test(folder), lambda: _one_test(folder, *options))
    compare("One test, embedded against kind", embedded, kind, unit="s", at_most=0.2)


def has_kind() -> bool:
    has_docker = shutil.which("docker") and subprocess.run(["docker", "info"], capture_output=True).returncode == 0
    return bool(has_docker and find_spec("pytest_kind"))
