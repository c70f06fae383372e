"""Which of the collected tests a run is to execute: those of claimed features, and of its own shard."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from kubeproof.conformance._plugin.options import implementation_of, options_of
from kubeproof.conformance._plugin.reporting.identity import check_declared, identify, requirements_of
from kubeproof.conformance._plugin.reporting.suites import suite_in
from kubeproof.conformance._report import FILE_NAME, RequirementsError, Shard, load_claims


def select(items: list[pytest.Item], config: pytest.Config, shard: Shard | None) -> set[pytest.Item]:
    try:
        groups = _group(items)
        wanted: set[pytest.Item] = set()
        for folder, tests in groups.items():
            claimed = dict(_claimed(folder, tests, config))
            share = shard.share(claimed.values()) if shard else set(claimed.values())
            wanted.update(item for item, test in claimed.items() if test in share)
    except RequirementsError as error:
        raise pytest.UsageError(str(error)) from None
    return wanted


def _group(items: list[pytest.Item]) -> dict[Path | None, dict[pytest.Item, str]]:
    """Tests' ids by suite. Those with no requirement are sharded separately: the catalogue does not list them."""
    groups: dict[Path | None, dict[pytest.Item, str]] = {}
    for item in items:
        folder, test = identify(item)
        groups.setdefault(folder if requirements_of(item) else None, {})[item] = test
    return groups


def _claimed(
    folder: Path | None, tests: dict[pytest.Item, str], config: pytest.Config
) -> Iterator[tuple[pytest.Item, str]]:
    if folder is None:
        for item, test in tests.items():
            if options_of(config).report and (names := requirements_of(item)):
                raise RequirementsError(f"{test} checks {names[0]}, but no {FILE_NAME} is in a folder above it")
            yield item, test
        return
    suite = suite_in(folder)
    features = load_claims(implementation_of(config), suite).features
    for item, test in tests.items():
        names = requirements_of(item)
        check_declared(test, names, suite)
        if any(suite.requirements[name].feature in features for name in names):
            yield item, test
