"""Chainsaw's tests: each Test in a `chainsaw-test.yaml`, and each folder that has only numbered step files."""

import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._test_tools.tool import (
    Tool,
    ToolTest,
    exactly,
    files_matching,
    nearest,
    objects_in,
    requirements_in,
)

CONFIGURATION = ".chainsaw.yaml"
TEST_FILE = "chainsaw-test"


class _Configuration:
    """Chainsaw reads it from its working directory. Here it is read only to know the tests and their names."""

    def __init__(self, file: Path | None) -> None:
        self._spec = dig(next(iter(objects_in(file)), None), "spec") if file else None
        self.test_file = str(self._value("discovery", "testFile") or TEST_FILE)
        self.include = str(self._value("discovery", "includeTestRegex") or "")
        self.exclude = str(self._value("discovery", "excludeTestRegex") or "")
        # Full names tell a test from a namesake in a subfolder, but would change what the project's filters match.
        self.has_full_names = bool(self._value("discovery", "fullName")) or not (self.include or self.exclude)
        self.is_serial = self._value("execution", "parallel") == 1

    def _value(self, section: str, key: str) -> Any:
        """v1alpha2 has sections, and v1alpha1 has none."""
        return dig(self._spec, section, key) or dig(self._spec, key)


_configuration_in = cache(_Configuration)


def _find_tests(folder: Path, root: Path) -> list[ToolTest]:
    settings = nearest(CONFIGURATION, folder)
    configuration, cwd = _configuration_in(settings), settings.parent if settings else root
    relative = os.path.relpath(folder, cwd)

    def test(name: str, file: Path, objects: list[Obj]) -> ToolTest:
        go_name = f"chainsaw/{relative}[{name}]" if configuration.has_full_names else f"chainsaw/{name}"
        options = [f"--include-test-regex={exactly(go_name)}", *["--full-name"] * configuration.has_full_names]
        return ToolTest(
            name=name,
            file=file,
            requirements=requirements_in(objects),
            arguments=("test", "--no-color", *options, "--", relative),
            cwd=cwd,
            # Our own --include-test-regex takes the place of the project's.
            is_left_out=not _may_match(configuration.include, go_name),
            may_be_left_out=bool(configuration.exclude) and _may_match(configuration.exclude, go_name),
            runs_alone=configuration.is_serial or any(dig(obj, "spec", "concurrent") is False for obj in objects),
        )

    stem = configuration.test_file
    for file in filter(Path.is_file, (folder / f"{stem}{end}" for end in ([""] if "." in stem else [".yaml", ".yml"]))):
        by_name: dict[str, list[Obj]] = {}
        for obj in objects_in(file):
            by_name.setdefault(str(dig(obj, "metadata", "name") or folder.name), []).append(obj)
        return [test(name, file, objects) for name, objects in (by_name or {folder.name: []}).items()]
    # Without a configuration above them, numbered files are more likely a folder of manifests.
    steps = files_matching(r"\d+-.*\.ya?ml", folder) if settings else []
    return [test(folder.name.lower().replace("_", "-"), steps[0], [])] if steps else []


def _may_match(pattern: str, name: str) -> bool:
    """As `go test -run` decides, if Python can read the pattern."""
    with suppress(re.error):
        return any(all(map(re.search, _split(it, "/"), name.split("/"))) for it in _split(pattern, "|"))
    return True


def _split(pattern: str, separator: str) -> list[str]:
    """At each separator that is outside brackets and parentheses."""
    parts, depth = [""], 0
    for token in re.findall(r"\\.|\[(?:\\.|[^\]])*\]|.", pattern):
        depth += {"(": 1, ")": -1}.get(token, 0)
        if token == separator and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return parts


CHAINSAW = Tool(
    title="Chainsaw",
    programs=("chainsaw",),
    how_to_install="go install github.com/kyverno/chainsaw@latest",
    find_tests=_find_tests,
    go_test="chainsaw",
)
