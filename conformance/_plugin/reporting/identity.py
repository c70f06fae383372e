"""Which suite a test belongs to, what it is called there, and which requirements it checks."""

import importlib.util
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

from kubeproof._formats.names import did_you_mean
from kubeproof.conformance._report import FILE_NAME, RequirementsError, Suite, find_suite_folder

_NOT_TESTS = ("__pycache__", "node_modules")
_BUILD_OUTPUT = ("build", "dist")


class Identity(NamedTuple):
    folder: Path | None
    test: str


def identify(item: pytest.Item) -> Identity:
    """Unlike a node id, this does not depend on the root folder, the arguments or xdist's groups."""
    folder = find_suite_folder(item.path.parent)
    if folder is None:
        return Identity(None, item.nodeid)
    names = [node.name for node in item.listchain() if not isinstance(node, pytest.Session | pytest.Directory)]
    return Identity(folder.resolve(), "::".join([item.path.relative_to(folder).as_posix(), *names[1:]]))


def requirements_of(item: pytest.Item) -> tuple[str, ...]:
    markers = list(item.iter_markers("kube_requirement"))
    for marker in markers:
        if marker.kwargs or not marker.args or not all(isinstance(name, str) for name in marker.args):
            raise RequirementsError(f'{item.nodeid}: write the marker as kube_requirement("ID", ...)')
    return tuple(sorted({name for marker in markers for name in marker.args}))


def check_declared(test: str, names: tuple[str, ...], suite: Suite) -> None:
    for name in names:
        if name not in suite.requirements:
            raise RequirementsError(
                f"{test} checks {name}, which the {FILE_NAME} of {suite.name} does not declare."
                + did_you_mean(name, suite.requirements)
            )


def holds_no_tests(folder: Path) -> bool:
    """Folders that tools fill. The list is fixed, since a setting could be used to hide tests."""
    is_environment = any(os.path.lexists(folder / sign) for sign in ("pyvenv.cfg", "conda-meta"))
    is_build_output = folder.name in _BUILD_OUTPUT and not any(folder.glob("test_*.py"))
    return folder.name.startswith(".") or folder.name in _NOT_TESTS or is_build_output or is_environment


def suite_of_run(config: pytest.Config) -> Path:
    """The one suite that pytest's arguments point into, or else contain."""
    folders: set[Path] = set()
    for argument in config.args:
        path = _path_of(argument.partition("::")[0], config)
        above = find_suite_folder(path)
        folders.update(folder.resolve() for folder in ([above] if above else _suites_below(path)))
    if not folders:
        raise RequirementsError(f"a report needs a suite, and no {FILE_NAME} is above or in {' '.join(config.args)}")
    if len(folders) > 1:
        raise RequirementsError(f"a report is of one suite; name one of {', '.join(sorted(map(str, folders)))}")
    return folders.pop()


def _path_of(argument: str, config: pytest.Config) -> Path:
    if config.getoption("pyargs"):
        try:
            spec = importlib.util.find_spec(argument)
        except (ImportError, ValueError):
            spec = None
        if spec and (location := spec.origin or next(iter(spec.submodule_search_locations or ()), None)):
            return Path(location)
    return Path(os.path.normpath(config.invocation_params.dir / argument))


def _suites_below(path: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(path):
        if FILE_NAME in files:
            yield Path(folder)
        subfolders[:] = [name for name in subfolders if not (FILE_NAME in files or holds_no_tests(Path(folder, name)))]
