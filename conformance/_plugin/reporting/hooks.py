"""The hooks for requirements, shards and reports. A run that uses none of them imports nothing more."""

from collections.abc import Generator
from pathlib import Path

import pytest

from kubeproof.conformance._plugin.options import options_of
from kubeproof.conformance._report import Shard, clear_folder

_CATALOGUE_PLUGIN = "kubeproof.conformance._plugin.reporting.catalogue_plugin"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("kubeproof").addoption(
        "--kube-shard", type=Shard.parse, metavar="I/N", help="Run only the I-th of N shares of the tests."
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    # A run that dies on a broken conftest.py or a mistyped option must not leave an earlier run's report behind.
    if folder := getattr(early_config.known_args_namespace, "kube_report", None):
        _clear(early_config.invocation_params.dir / Path(folder).expanduser())


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    folder = options_of(config).report
    if folder is None or config.option.help or config.pluginmanager.has_plugin(_CATALOGUE_PLUGIN):
        return
    from kubeproof.conformance._plugin.reporting import observer

    config.pluginmanager.register(observer)
    if not hasattr(config, "workerinput"):
        from kubeproof.conformance._plugin.reporting.recorder import Recorder

        _clear(folder)
        config.pluginmanager.register(Recorder(config, folder))


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> Generator[None]:
    # Shards are made from what was collected, so that -k or -m does not move a test to another shard.
    before = list(items)
    yield
    collected = list(dict.fromkeys([*before, *items]))
    shard = config.getoption("kube_shard")
    marked = any(item.get_closest_marker("kube_requirement") for item in collected)
    if (marked or shard) and not config.pluginmanager.has_plugin(_CATALOGUE_PLUGIN):
        from kubeproof.conformance._plugin.reporting.selection import select

        wanted = select(collected, config, shard)
        if unwanted := [item for item in items if item not in wanted]:
            items[:] = [item for item in items if item in wanted]
            config.hook.pytest_deselected(items=unwanted)


def _clear(folder: Path) -> None:
    try:
        clear_folder(folder)
    except OSError as error:
        raise pytest.UsageError(f"--kube-report: cannot write to {folder}: {error.strerror}") from None
