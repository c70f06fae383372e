"""`-n`, `--shard` and `--quick`."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from kubeproof.cluster._host.ports import reserved_port
from kubeproof.conformance._checks import parallel

ZOO = Path(__file__).with_name("zoo")
GIB = 1 << 30
slow = pytest.mark.slow


def arguments(report, *options, controller):
    given = ["--install=crds.yaml", "--sample=toy.yaml", "--patience=4", f"--report={report}", *options]
    return ["check", *given, "--", sys.executable, "controllers.py", *map(str, controller)]


def start(*arguments):
    command = [sys.executable, "-m", "kubeproof.conformance", *arguments]
    return subprocess.Popen(command, cwd=ZOO, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize(
    ("cores", "available", "limit", "count"),
    [
        (2, 16 * GIB, "max", 4),
        (64, 16 * GIB, "max", 4),
        (1, 16 * GIB, "max", 2),
        (2, 3 * GIB, "max", 3),
        (2, 16 * GIB, 2 * GIB, 2),
        (2, GIB // 2, "max", 1),
    ],
)
def test_the_default_number_of_clusters_fits_the_machine(cores, available, limit, count, monkeypatch, tmp_path):
    (tmp_path / "memory.max").write_text(f"{limit}\n")
    monkeypatch.setattr(parallel, "_CONTAINER_MEMORY_LIMIT", tmp_path / "memory.max")
    monkeypatch.setattr(parallel.os, "cpu_count", lambda: cores)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=available))

    assert parallel.default_cluster_count() == count


@slow
def test_two_clusters_give_one_report_and_one_summary(kubeproof, tmp_path):
    result = kubeproof(*arguments(tmp_path, "-n2", "--only=converges,cleanup", controller=["cleanup", "faulty"]))

    assert result.returncode == 1, result.stdout
    assert "is left behind" in result.stdout
    assert "1 check passed, 1 failed" in result.stdout
    assert result.stdout.count("Children learned") == 1
    assert "ran on one cluster" not in result.stdout


@slow
def test_a_controller_with_a_fixed_port_is_judged_on_one_cluster(kubeproof, tmp_path):
    with reserved_port() as port:
        result = kubeproof(*arguments(tmp_path, "-n2", "--only=converges,cleanup", controller=["listens", port]))

    assert result.returncode == 0, result.stdout
    assert "2 checks passed" in result.stdout
    assert "a copy of the controller did not start, so the checks ran on one cluster" in result.stdout


@slow
@pytest.mark.parametrize("end", [lambda run: run.send_signal(signal.SIGTERM), lambda run: run.stdout.close()])
def test_a_run_on_two_clusters_that_is_ended_leaves_no_process(end, tmp_path):
    with start(*arguments(tmp_path, "-n2", controller=["cleanup", "correct"])) as run:
        next(line for line in run.stdout if "quiet-at-rest" in line and "passed" in line)
        children = psutil.Process(run.pid).children(recursive=True)
        assert sum(it.name() == "kube-apiserver" for it in children if it.is_running()) == 2

        end(run)

        assert run.stderr.read().strip() == "kubeproof: interrupted"
    assert run.returncode == 2
    assert not psutil.wait_procs(children, timeout=5)[1]


@slow
def test_only_all_shards_together_give_a_verdict(kubeproof, tmp_path):
    only = "converges,cleanup,restart,recreate"
    for number in (1, 2):
        options = ["--keep", "-n1", f"--only={only}", f"--shard={number}/2"]
        result = kubeproof(*arguments(tmp_path / str(number), *options, controller=["cleanup", "correct"]))
        assert result.returncode == 0, result.stdout
        assert "No verdict yet" in result.stdout
    features = [f"--feature={name}" for name in only.split(",")]

    assert kubeproof("gate", tmp_path / "1", *features).returncode == 1
    assert "4 checks passed" in kubeproof("gate", tmp_path / "1", tmp_path / "2", *features).stdout


@slow
def test_a_quick_pass_is_no_verdict(kubeproof, tmp_path):
    result = kubeproof(*arguments(tmp_path, "--quick", "--keep", "-n1", controller=["cleanup", "correct"]))

    assert result.returncode == 0, result.stdout
    assert result.stdout.splitlines()[-1].startswith("No verdict")
    assert not any("holds" in (tmp_path / name).read_text() for name in ("summary.md", "badge.svg"))
    assert "Judged with --quick" in json.dumps(json.loads((tmp_path / "report.json").read_text()))
    assert kubeproof("gate", tmp_path).returncode == 1


@slow
def test_a_quick_run_finds_an_error_that_is_dropped_only_if_it_is_a_403(check):
    result = check("api-errors", "faulty", only="api-errors", options=["--quick"])

    assert result.returncode == 1, result.stdout
    assert "answered with 403" in result.stdout


@slow
def test_a_quick_finding_is_replayed_in_full(check):
    result = check("cleanup", "faulty", only="cleanup", options=["--quick"])

    assert result.returncode == 1, result.stdout
    assert "--quick" not in next(line for line in result.stdout.splitlines() if "Replay:" in line)


@slow
def test_a_step_that_comes_after_the_quick_watch_is_no_finding(check):
    result = check("pauses", only="same-name", options=["--quick", "--patience=15"])

    assert result.returncode == 0, result.stdout
