"""KUTTL's tests: each folder of numbered step files in one of a TestSuite's `testDirs`."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from kubeproof._formats.objects import Obj
from kubeproof.conformance._test_tools import chainsaw
from kubeproof.conformance._test_tools.tool import (
    Tool,
    ToolTest,
    exactly,
    files_matching,
    nearest,
    objects_in,
    requirements_in,
)

_CONFIGURATION = "kuttl-test.yaml"
_KUBECONFIG = "kubeconfig"
_NO_CLUSTER_OF_ITS_OWN = ("--start-kind=false", "--start-control-plane=false", "--attach-control-plane-output=false")


def _find_tests(folder: Path, root: Path) -> list[ToolTest]:
    steps = files_matching(r"\d+-.*\.yaml", folder)
    settings = nearest(_CONFIGURATION, folder.parent) if steps else None
    suite = _suite_in(settings) if settings else {}
    if isinstance(listed := suite.get("testDirs"), list) and listed and settings:
        # They are relative to where KUTTL is run: beside its configuration, or above it with --config.
        cwd = next((it for it in settings.parents if _is_among(folder.parent, it, listed)), None)
    else:
        cwd = (settings.parent if settings else root) if _looks_like_a_test(folder, steps) else None
    if cwd is None or not steps:
        return []
    options = [*[f"--config={settings}"] * bool(settings), f"--test={exactly(folder.name)}", *_NO_CLUSTER_OF_ITS_OWN]
    own_objects = (it for step in steps for it in objects_in(step) if "kuttl.dev/" in str(it.get("apiVersion")))
    test = ToolTest(
        name=folder.name,
        file=steps[0],
        requirements=requirements_in(own_objects),
        arguments=("test", *options, "--", os.path.relpath(folder.parent, cwd)),
        cwd=cwd,
        runs_alone=suite.get("parallel") == 1,
    )
    return [test]


@cache
def _suite_in(file: Path) -> Obj:
    return next((obj for obj in reversed(objects_in(file)) if obj.get("kind") == "TestSuite"), {})


def _is_among(folder: Path, cwd: Path, listed: list[object]) -> bool:
    return any(Path(os.path.normpath(cwd / str(entry))) == folder for entry in listed)


def _looks_like_a_test(folder: Path, steps: list[Path]) -> bool:
    """For a project that names its tests' folder on KUTTL's command line."""
    is_chainsaws = any(folder.glob(f"{chainsaw.TEST_FILE}.*")) or nearest(chainsaw.CONFIGURATION, folder)
    return not is_chainsaws and any(step.name.partition("-")[2].startswith(("assert", "errors")) for step in steps)


def _linked_copy(cwd: Path, scratch: Path) -> Path:
    """KUTTL writes the cluster's credentials to `kubeconfig` in its working directory, and its steps read them there.

    So each run gets a directory of its own, in which links make every relative path lead where it did.
    """
    copy = scratch / cwd.relative_to(cwd.anchor)
    copy.mkdir(parents=True, exist_ok=True)
    for real, linked in zip((cwd, *cwd.parents), (copy, *copy.parents), strict=False):
        with suppress(PermissionError):
            for entry in real.iterdir():
                if entry != cwd / _KUBECONFIG and not os.path.lexists(linked / entry.name):
                    (linked / entry.name).symlink_to(entry)
    return copy


KUTTL = Tool(
    title="KUTTL",
    programs=("kubectl-kuttl", "kuttl"),
    how_to_install="kubectl krew install kuttl",
    find_tests=_find_tests,
    go_test="kuttl/harness",
    prepare_cwd=_linked_copy,
)
