"""One test of another tool. It is a test function that has the real program run it, so fixtures and hooks apply."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import pytest

from kubeproof._formats.objects import dig
from kubeproof.conformance._plugin.stash_keys import PAUSE, RUNS_ALONE
from kubeproof.conformance._report import printable
from kubeproof.conformance._test_tools import Tool, ToolTest, verdict_of

if TYPE_CHECKING:
    from kubeproof.conformance._environment import UserCommand
    from kubeproof.conformance._plugin.context import TestContext

__tracebackhide__ = True


class ToolItem(pytest.Function):
    _tool: Tool
    _test: ToolTest
    _command: "UserCommand | None" = None

    @classmethod
    def of(cls, file: pytest.File, tool: Tool, test: ToolTest) -> Self:
        def run(_kube_context: "TestContext") -> None:
            item._run(_kube_context)

        item = cls.from_parent(file, name=test.name, callobj=run)
        item._tool, item._test = tool, test
        item.stash[PAUSE], item.stash[RUNS_ALONE] = item._paused, test.runs_alone
        item.extra_keyword_matches.add(tool.title)
        if test.requirements:
            item.add_marker(pytest.mark.kube_requirement(*test.requirements))
        if test.is_left_out:
            item.add_marker(pytest.mark.skip(f"the configuration of {tool.title} leaves it out"))
        return item

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self._tool.title}: {self.name}"

    def _run(self, context: "TestContext") -> None:
        from kubeproof.conformance._environment import UserCommand, watching_secrets_and_warnings

        tool, test, access = self._tool, self._test, context.environment.access()
        with TemporaryDirectory(dir=access.folder) as scratch, watching_secrets_and_warnings(access) as warnings:
            cwd = tool.prepare_cwd(test.cwd, Path(scratch))
            self._command = UserCommand([tool.find_program(), *test.arguments], access, cwd=cwd)
            status, output = self._command.run_captured()
        # On a shared cluster other tests have events too.
        context.warnings_seen = [it for it in warnings.values() if _subject_of(it) in output]
        output = printable(output).rstrip()
        match verdict_of(tool, status, output):
            case "failed":
                pytest.fail(f"{tool.title} failed it, with exit status {status}.\n\n{output}", pytrace=False)
            case "skipped":
                self._skip(f"{tool.title} skipped it")
            case "never ran" if test.may_be_left_out:
                self._skip(f"the configuration of {tool.title} leaves it out")
            case "never ran":
                pytest.fail(f"{tool.title} never ran it.\n\n{output}", pytrace=False)
        print(output)

    def _paused(self) -> AbstractContextManager[None]:
        return self._command.paused() if self._command else nullcontext()

    @staticmethod
    def _skip(reason: str) -> None:
        raise pytest.skip.Exception(reason, _use_item_location=True)


def _subject_of(event: dict[str, Any]) -> str:
    return str(dig(event, "involvedObject", "namespace") or dig(event, "involvedObject", "name"))
