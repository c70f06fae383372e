"""The plugin of the pytest that `catalogue` starts: it writes down each test before anything can deselect it."""

import json
from collections.abc import Generator
from pathlib import Path

import pytest

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._plugin.reporting.identity import holds_no_tests, identify, requirements_of
from kubeproof.conformance._report import FILE_NAME, RequirementsError, first_line


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--kube-listing", type=Path)
    parser.addoption("--kube-discovery", type=json.loads)


def pytest_configure(config: pytest.Config) -> None:
    for key, patterns in config.getoption("kube_discovery").items():
        for pattern in patterns:
            config.addinivalue_line(key, pattern)
    config.pluginmanager.register(_TestLister(Path(config.args[0]), config.getoption("kube_listing")))


class _TestLister:
    def __init__(self, folder: Path, listing: Path) -> None:
        self._folder = folder
        self._listing = listing
        self._items: list[pytest.Item] = []
        self._problems: list[str] = []

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> Generator[None, bool | None, bool | None]:
        """Overrule collect_ignore, norecursedirs and any other hook."""
        ignored = yield
        if self._folder not in collection_path.parents:
            return ignored
        return collection_path.is_dir() and (holds_no_tests(collection_path) or (collection_path / FILE_NAME).exists())

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items.append(item)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        if not report.passed:
            inside = self._folder in collector.path.parents
            name = collector.path.relative_to(self._folder).as_posix() if inside else collector.name
            text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            cause = first_line(redact_text(text).strip().rpartition("\n")[2].removeprefix("E "))
            self._problems.append(f"The tests of {name} are unknown, since collecting it {report.outcome}: {cause}")
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self) -> Generator[None, object, object]:
        # Only a collection that came to its end is written; by then conftest.py has added its markers too.
        result = yield
        tests = self._tests()
        self._listing.write_text(json.dumps({"tests": tests, "problems": self._problems}))
        return result

    def _tests(self) -> dict[str, tuple[str, ...]]:
        tests: dict[str, tuple[str, ...]] = {}
        for item in self._items:
            try:
                names = requirements_of(item)
            except RequirementsError as error:
                self._problems.append(str(error))
                continue
            test = identify(item).test
            if names and test in tests:
                self._problems.append(f"Two tests are both called {test}.")
            if names:
                tests[test] = names
        return tests
