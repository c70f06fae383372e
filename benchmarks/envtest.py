"""Whole runs, beside the same tests in Go on controller-runtime's envtest and Gomega."""

import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, Cost, compare_costs, cost_of, interleaved, report_cost, run_pytest
from benchmarks.runs import KIND_IMAGE_OPTION, ONE_TEST, has_kind
from kubeproof.cluster._programs.find import find_control_plane

SCENARIO_COUNT = 50
SCENARIOS = f"""
import pytest
from kubeproof.matchers import eventually, have_field

@pytest.mark.parametrize("number", range({SCENARIO_COUNT}))
def test_scenario(kube, number):
    app = {{"apiVersion": "example.com/v1", "kind": "WebApp", "metadata": {{"name": "shop"}}}}
    app = kube.create(app | {{"spec": {{"image": "shop:1.0"}}}})
    eventually(kube.ref("Deployment", "shop")).should(have_field("spec.replicas", 1))
    eventually(app).should(have_field("status.observedGeneration", 1))
"""
CHAINSAW_SCENARIO = """
apiVersion: chainsaw.kyverno.io/v1alpha1
kind: Test
metadata: {name: scenario-NUMBER}
spec:
  steps:
    - try:
        - create:
            resource: {apiVersion: example.com/v1, kind: WebApp, metadata: {name: shop}, spec: {image: "shop:1.0"}}
        - assert:
            resource: {apiVersion: apps/v1, kind: Deployment, metadata: {name: shop}, spec: {replicas: 1}}
        - assert:
            resource:
              {apiVersion: example.com/v1, kind: WebApp, metadata: {name: shop}, status: {observedGeneration: 1}}
"""


def main() -> None:
    with TemporaryDirectory() as scratch:
        project = _build(Path(scratch))
        (project / "test_one.py").write_text(ONE_TEST)
        (project / "test_scenarios.py").write_text(SCENARIOS)
        one_test = partial(run_pytest, f"--config-file={os.devnull}", "test_one.py", cwd=project)
        one_test()  # fills the caches, as a user's first run does
        ours, baseline = interleaved(15, one_test, partial(_on_envtest, project, "TestOne"))
        compare_costs("One test, against envtest", ours, baseline, at_most=0.7, cpu_at_most=1)
        scenarios = partial(run_pytest, "test_scenarios.py", cwd=project)
        ours, baseline = interleaved(5, scenarios, partial(_on_envtest, project, "TestScenarios"))
        compare_costs(f"{SCENARIO_COUNT} scenarios, against envtest", ours, baseline, at_most=0.5)
        _with_chainsaw_on_kind(project)


def _build(scratch: Path) -> Path:
    """Both programs are built beforehand, so that no run pays for the compiler."""
    project = Path(shutil.copytree(ROOT / "examples" / "go-operator", scratch / "project"))
    shutil.copy(Path(__file__).with_name("go") / "envtest_test.go", project)
    for command in (["test", "-mod=mod", "-c", "-o", "bin/envtest"], ["build", "-o", "bin/operator"]):
        subprocess.run(["go", *command], cwd=project, check=True)
    implementation = project / "implementation.toml"
    lines = implementation.read_text().splitlines(keepends=True)
    implementation.write_text("".join(line for line in lines if not line.startswith("build =")))
    return project


def _on_envtest(project: Path, test: str) -> Cost:
    programs = find_control_plane(None)
    same_programs = {"TEST_ASSET_ETCD": str(programs.etcd), "TEST_ASSET_KUBE_APISERVER": str(programs.api_server)}
    return cost_of(project / "bin" / "envtest", f"-test.run=^{test}$", cwd=project, **same_programs)


def _with_chainsaw_on_kind(project: Path) -> None:
    if not (shutil.which("chainsaw") and has_kind()):
        print("Chainsaw on kind: not run, for want of chainsaw, of Docker or of the kind extra")
        return
    for number in range(SCENARIO_COUNT):
        folder = project / "chainsaw" / str(number)
        folder.mkdir(parents=True)
        (folder / "chainsaw-test.yaml").write_text(CHAINSAW_SCENARIO.replace("NUMBER", str(number)))
    on_kind = [sys.executable, "-m", "kubeproof.conformance", "exec", "--cluster=kind", *KIND_IMAGE_OPTION]
    command = [*on_kind, "--", "chainsaw", "test", "chainsaw"]
    report_cost(f"{SCENARIO_COUNT} scenarios with Chainsaw on kind", cost_of(*command, cwd=project))
