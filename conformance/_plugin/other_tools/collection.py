"""Turning the files of other tools into pytest's nodes."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from kubeproof.conformance._plugin.other_tools.item import ToolItem
from kubeproof.conformance._test_tools import Tool, ToolTest, parse_tools


def register(config: pytest.Config, names: str) -> None:
    try:
        tools = parse_tools(names)
        for tool in tools if not (config.option.collectonly or config.option.help) else ():
            tool.find_program()
    except ValueError as error:
        raise pytest.UsageError(f"kubeproof: {error}.") from None
    config.pluginmanager.register(_Collection(tools))


class ToolFile(pytest.File):
    tool: Tool
    tests: list[ToolTest]

    def collect(self) -> Iterator[pytest.Item]:
        return (ToolItem.of(self, self.tool, test) for test in self.tests)


class _Collection:
    def __init__(self, tools: list[Tool]) -> None:
        self._tools = tools
        self._found: dict[Path, tuple[Tool, list[ToolTest]] | None] = {}

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
        if file_path.suffix not in (".yaml", ".yml"):
            return None
        if (folder := file_path.parent) not in self._found:
            each = ((tool, tool.find_tests(folder, parent.config.rootpath)) for tool in self._tools)
            self._found[folder] = next(((tool, tests) for tool, tests in each if tests), None)
        if not (found := self._found[folder]) or found[1][0].file != file_path:
            return None
        file = ToolFile.from_parent(parent, path=file_path)
        file.tool, file.tests = found
        return file
