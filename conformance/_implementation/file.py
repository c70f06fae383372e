"""The implementation file, which says what controller is under test and how to run it."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.versions import check_format

FORMAT = 1
MAX_BYTES = 1 << 20

_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class ImplementationError(ValueError):
    """An implementation file cannot be used. The message names the file, the key and the fix."""


@dataclass(frozen=True)
class DeploymentSettings:
    """A `[deployments.NAME]` table: the local command for one container of a Deployment or StatefulSet."""

    name: str
    # Stands in for the container's image and entrypoint.
    command: tuple[str, ...]
    # Needed only where the manifests leave a choice.
    container: str | None = None
    namespace: str | None = None
    # None keeps the container's own arguments.
    args: tuple[str, ...] | None = None
    extra_args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    host_network: bool = False
    # A supporting Deployment runs beside the controller under test, and is neither stopped nor faulted.
    supporting: bool = False


@dataclass(frozen=True)
class ChartSettings:
    """A table in `install`: a Helm chart, and what `helm install` would be told."""

    chart: str
    release_name: str | None = None
    namespace: str | None = None
    values: tuple[str, ...] = ()
    set: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Implementation:
    # Where the settings came from, for messages: a file's path, or "the command line".
    source: str
    # Relative paths start here, and so does the command.
    folder: Path
    name: str
    version: str
    # None claims every feature of the suite.
    features: tuple[str, ...] | None = None
    install: tuple[str | ChartSettings, ...] = ()
    command: tuple[str, ...] = ()
    already_running: bool = False
    service_account: str | None = None
    ready_url: str | None = None
    capabilities: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    known_failures: Mapping[str, str] = field(default_factory=dict)
    unsupported: Mapping[str, str] = field(default_factory=dict)
    samples: tuple[str, ...] = ()
    # The commands that run once before the tests, in order.
    build: tuple[tuple[str, ...], ...] = ()
    deployments: tuple[DeploymentSettings, ...] = ()

    @property
    def is_started_by_kubeproof(self) -> bool:
        """Whether kubeproof runs the controller's processes, from `command` or from `[deployments]`."""
        return not self.already_running

    def expand(self, text: str, variables: Mapping[str, str]) -> str:
        """Fill in `${NAME}` and `${NAME:-default}`. No shell is involved, so nothing else is special."""

        def value(reference: re.Match[str]) -> str:
            name, default = reference["name"], reference["default"]
            if name not in variables and default is None:
                hint = did_you_mean(name, variables)
                raise ImplementationError(f"{self.source} uses the variable {name}, which is not set.{hint}")
            return variables.get(name) or default or ""

        return _VARIABLE.sub(value, text)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _is_command(value: Any) -> bool:
    return _is_texts(value) and bool(value) and _is_text(value[0])


def _is_commands(value: object) -> bool:
    return _is_command(value) or (isinstance(value, list) and all(map(_is_command, value)))


def _is_table_of(is_valid: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, dict) and all(map(is_valid, value.values()))


# A test of a key's value, and the words for what it accepts.
_Shape = tuple[Callable[[Any], object], str]

_COMMAND: _Shape = (_is_command, 'a list of arguments, such as ["./manager", "--verbose"]')
_ARGUMENTS: _Shape = (_is_texts, 'a list of strings, such as ["--verbose"]')
_SWITCH: _Shape = (lambda value: isinstance(value, bool), "true or false")
_ENV: _Shape = (_is_table_of(lambda value: isinstance(value, str)), 'a table of strings, such as LEVEL = "2"')

_DEPLOYMENT_KEYS: dict[str, _Shape] = {
    "command": _COMMAND,
    "container": (_is_text, "the name of a container"),
    "namespace": (_is_text, "the name of a namespace"),
    "args": _ARGUMENTS,
    "extra_args": _ARGUMENTS,
    "env": _ENV,
    "host_network": _SWITCH,
    "supporting": _SWITCH,
}
_CHART_KEYS: dict[str, _Shape] = {
    "chart": (_is_text, "the path of a Helm chart"),
    "release_name": (_is_text, "the name of a release"),
    "namespace": (_is_text, "the name of a namespace"),
    "values": (_is_texts, 'a list of paths, such as ["values-test.yaml"]'),
    "set": (lambda value: isinstance(value, dict), 'a table, such as { "webhook.enabled" = true }'),
}
_KEYS: dict[str, _Shape] = {
    "name": (_is_text, "a string"),
    "version": (_is_text, 'a string, such as "1.0"'),
    "features": (_is_texts, 'a list of strings, such as ["QUEUE"]'),
    "install": (
        lambda value: isinstance(value, list) and all(isinstance(entry, str | dict) for entry in value),
        'a list of paths or charts, such as ["config/crd"] or [{ chart = "charts/mine", namespace = "mine" }]',
    ),
    "command": _COMMAND,
    "already_running": _SWITCH,
    "service_account": (lambda value: _is_text(value) and re.fullmatch(r"[^/]+/[^/]+", value), '"namespace/name"'),
    "ready_url": (lambda value: _is_text(value) and value.startswith("http://"), "a URL that starts with http://"),
    "capabilities": (_is_texts, "a list of strings"),
    "env": _ENV,
    "known_failures": (_is_table_of(_is_text), 'a table that gives each requirement a reason: QUEUE-4 = "..."'),
    "unsupported": (_is_table_of(_is_text), 'a table that gives each capability a reason: restart = "..."'),
    "samples": (_is_texts, 'a list of paths, such as ["config/samples"]'),
    "build": (_is_commands, 'a list of arguments, such as ["make", "build"], or a list of such lists'),
    "deployments": (
        lambda value: value and _is_table_of(lambda table: isinstance(table, dict))(value),
        "one table for each Deployment, such as [deployments.my-operator]",
    ),
}


def load_implementation(path: Path) -> Implementation:
    try:
        table = _read(path)
    except (OSError, ValueError) as error:
        raise ImplementationError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    return build_implementation(table, source=str(path), folder=path.absolute().parent)


def build_implementation(table: dict[str, Any], *, source: str, folder: Path) -> Implementation:
    """Validate settings that have the keys of an implementation file."""
    try:
        _check(table)
    except ValueError as error:
        raise ImplementationError(f"{source}: {error}") from None
    values = _with_tuples(table)
    values["install"] = tuple(
        entry if isinstance(entry, str) else ChartSettings(**_with_tuples(entry)) for entry in table.get("install", [])
    )
    build = table.get("build", [])
    values["build"] = tuple(map(tuple, [build] if _is_command(build) else build))
    values["deployments"] = tuple(
        DeploymentSettings(name, **_with_tuples(settings)) for name, settings in table.get("deployments", {}).items()
    )
    return Implementation(source, folder, **values)


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"an implementation file may have at most {MAX_BYTES} bytes")
    try:
        table = tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ValueError("TOML must be UTF-8; save the file with that encoding") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    check_format(table.pop("format", FORMAT), FORMAT)
    return table


def _check(table: dict[str, Any]) -> None:
    _check_keys(table, _KEYS)
    for name, settings in table.get("deployments", {}).items():
        try:
            _check_deployment(name, settings)
        except ValueError as error:
            raise ValueError(f"in [deployments.{name}], {error}") from None
    for entry in table.get("install", []):
        if isinstance(entry, dict):
            _check_chart(entry)
    for key in ("name", "version"):
        if key not in table:
            raise ValueError(f"{key} is missing; it must be {_KEYS[key][1]}, and stand before any [table]")
    if ("command" in table) + ("deployments" in table) + table.get("already_running", False) != 1:
        raise ValueError("give either command = [...], [deployments.NAME] or already_running = true, and only one")
    if "deployments" in table:
        for key, source in (("service_account", "serviceAccountName"), ("ready_url", "readinessProbe")):
            if key in table:
                raise ValueError(
                    f"{key} goes with a top-level command; remove it, as the Deployment's {source} is used"
                )
        if all(settings.get("supporting") for settings in table["deployments"].values()):
            raise ValueError("every Deployment is supporting; remove that key from the one under test")


def _check_deployment(name: str, settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if key not in _DEPLOYMENT_KEYS and key in _KEYS:
            raise ValueError(f"{key} is a top-level key; move it above the first [table]")
        if key not in _DEPLOYMENT_KEYS and isinstance(value, dict) and "command" not in settings:
            raise ValueError(f'unknown table {key!r}. A name with a dot needs quotes: [deployments."{name}.{key}"]')
    _check_keys(settings, _DEPLOYMENT_KEYS)
    if "command" not in settings:
        raise ValueError(f"command is missing; it must be {_COMMAND[1]}")


def _check_chart(settings: dict[str, Any]) -> None:
    try:
        _check_keys(settings, _CHART_KEYS)
    except ValueError as error:
        raise ValueError(f"in install, {error}") from None
    if "chart" not in settings:
        raise ValueError(f"in install, a table needs the key chart: {_CHART_KEYS['chart'][1]}")


def _check_keys(table: dict[str, Any], shapes: dict[str, _Shape]) -> None:
    for key, value in table.items():
        if key not in shapes:
            raise ValueError(f"unknown key {key!r}.{did_you_mean(key, shapes) or ' The keys are ' + ', '.join(shapes)}")
        is_valid, shape = shapes[key]
        if not is_valid(value):
            raise ValueError(f"{key} must be {shape}")


def _reference_path() -> Path:
    # Found without importing it: to this package the reference controller is just another command.
    spec = find_spec("kubeproof.controller")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).with_name("implementation.toml")


REFERENCE = _reference_path()
