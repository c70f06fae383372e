import pytest

from kubeproof.cluster import ClusterError
from kubeproof.cluster._providers.spec import ClusterSpec
from kubeproof.conformance._environment import EnvironmentPool
from kubeproof.conformance._environment.build import build
from kubeproof.conformance._implementation import build_implementation


def with_build(folder, *commands):
    table = {"name": "mine", "version": "1", "command": ["x"], "build": list(commands)}
    return build_implementation(table, source="mine.toml", folder=folder)


def test_the_commands_run_in_order_in_the_files_folder(tmp_path):
    build(
        with_build(tmp_path, ["sh", "-c", "echo 1 > out"], ["${KUBEPROOF_PYTHON}", "-c", "open('out', 'a').write('2')"])
    )
    assert (tmp_path / "out").read_text() == "1\n2"


def test_a_failed_build_shows_its_output_and_is_not_run_again(tmp_path):
    failing = ["sh", "-c", "echo ran >> runs; seq 500; echo main.go:3: undefined >&2; exit 2"]
    pool = EnvironmentPool(with_build(tmp_path, failing, ["touch", "later"]))
    for _ in range(2):
        with pytest.raises(ClusterError, match=r"(?s)status 2\. Its output:\n\n  1\n.*301 more lines.*3: undefined$"):
            pool.environment(ClusterSpec())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["ran\n"]


def test_pools_that_share_a_build_folder_all_see_its_one_failure(tmp_path):
    implementation = with_build(tmp_path, ["sh", "-c", "echo ran >> runs; exit 2"])
    for _ in range(2):
        with pytest.raises(ClusterError, match="failed with status 2"):
            EnvironmentPool(implementation, build_folder=tmp_path / "shared").environment(ClusterSpec())
    assert (tmp_path / "runs").read_text() == "ran\n"


def test_a_missing_build_tool_is_named(tmp_path):
    with pytest.raises(ClusterError, match=r"`no-such-tool` of mine\.toml could not be started"):
        build(with_build(tmp_path, ["no-such-tool"]))
