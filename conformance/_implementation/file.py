"""The implementation file, which says what controller is under test and how to run it."""

import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from kubeproof._formats.names import did_you_mean

FORMAT = 1
MAX_BYTES = 1 << 20

_VARIABLE = re.compile(r"\$\{(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


class ImplementationError(ValueError):
    """An implementation file cannot be used. The message names the file, the key and the fix."""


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
    install: tuple[str, ...] = ()
    command: tuple[str, ...] = ()
    already_running: bool = False
    service_account: str | None = None
    ready_url: str | None = None
    capabilities: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    known_failures: Mapping[str, str] = field(default_factory=dict)
    unsupported: Mapping[str, str] = field(default_factory=dict)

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


def _is_table_of(is_valid: Callable[[object], bool]) -> Callable[[object], bool]:
    return lambda value: isinstance(value, dict) and all(map(is_valid, value.values()))


_KEYS: dict[str, tuple[Callable[[Any], object], str]] = {
    "name": (_is_text, "a string"),
    "version": (_is_text, 'a string, such as "1.0"'),
    "features": (_is_texts, 'a list of strings, such as ["QUEUE"]'),
    "install": (_is_texts, 'a list of paths, such as ["config/crd"]'),
    "command": (lambda value: _is_texts(value) and value, 'a list of arguments, such as ["./manager", "--verbose"]'),
    "already_running": (lambda value: isinstance(value, bool), "true or false"),
    "service_account": (lambda value: _is_text(value) and re.fullmatch(r"[^/]+/[^/]+", value), '"namespace/name"'),
    "ready_url": (lambda value: _is_text(value) and value.startswith("http://"), "a URL that starts with http://"),
    "capabilities": (_is_texts, "a list of strings"),
    "env": (_is_table_of(lambda value: isinstance(value, str)), 'a table of strings, such as LEVEL = "2"'),
    "known_failures": (_is_table_of(_is_text), 'a table that gives each requirement a reason: QUEUE-4 = "..."'),
    "unsupported": (_is_table_of(_is_text), 'a table that gives each capability a reason: restart = "..."'),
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
    values: dict[str, Any] = {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
    return Implementation(source, folder, **values)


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
    if (given := table.pop("format", FORMAT)) != FORMAT:
        raise ValueError(f"format = {given!r}, but this kubeproof reads format {FORMAT}; correct it, or upgrade")
    return table


def _check(table: dict[str, Any]) -> None:
    for key, value in table.items():
        if key not in _KEYS:
            raise ValueError(f"unknown key {key!r}.{did_you_mean(key, _KEYS) or ' The keys are ' + ', '.join(_KEYS)}")
        is_valid, shape = _KEYS[key]
        if not is_valid(value):
            raise ValueError(f"{key} must be {shape}")
    for key in ("name", "version"):
        if key not in table:
            raise ValueError(f"{key} is missing; it must be {_KEYS[key][1]}, and stand before any [table]")
    if ("command" in table) == table.get("already_running", False):
        raise ValueError("give either command = [...] or already_running = true")


def _reference_path() -> Path:
    # Found without importing it: to this package the reference controller is just another command.
    spec = find_spec("kubeproof.controller")
    assert spec is not None
    assert spec.origin is not None
    return Path(spec.origin).with_name("implementation.toml")


REFERENCE = _reference_path()
