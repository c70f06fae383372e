"""A suite is a folder with a kube-requirements.toml, which declares its features and their requirements."""

import re
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.versions import check_format

Level: TypeAlias = Literal["core", "extended", "stricter"]

LEVELS: tuple[Level, ...] = get_args(Level)
FILE_NAME = "kube-requirements.toml"
FORMAT = 1
MAX_BYTES = 2**22

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")


class RequirementsError(ValueError):
    """A requirements file cannot be used, or something names a requirement that it does not declare."""


@dataclass(frozen=True)
class Feature:
    title: str
    text: str = ""


@dataclass(frozen=True)
class Requirement:
    feature: str
    level: Level
    text: str


@dataclass(frozen=True)
class Suite:
    name: str
    version: str
    features: Mapping[str, Feature]
    requirements: Mapping[str, Requirement]


def find_suite_folder(path: Path) -> Path | None:
    """The nearest folder, at or above `path`, that has a requirements file."""
    return next((folder for folder in (path, *path.parents) if (folder / FILE_NAME).is_file()), None)


def load_suite(folder: Path) -> Suite:
    path = folder / FILE_NAME
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RequirementsError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
        return _suite(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise RequirementsError(f"{path}: {error.strerror}") from None
    except RecursionError:
        raise RequirementsError(f"{path}: its values are nested too deeply") from None
    except UnicodeDecodeError:
        raise RequirementsError(f"{path}: this is not UTF-8 text; save the file as UTF-8") from None
    except ValueError as error:
        raise RequirementsError(f"{path}: {error}") from None


def _suite(table: dict[str, Any]) -> Suite:
    check_format(table.get("format", FORMAT), FORMAT)
    _check_keys(table, "", ("format", "name", "version", "features"))
    features: dict[str, Feature] = {}
    requirements: dict[str, Requirement] = {}
    for feature, body in _tables(table, "", "features").items():
        at = f"features.{feature}."
        _check_keys(body, at, ("title", "text", "requirements"))
        features[feature] = Feature(_text(body, at, "title", default=feature), _text(body, at, "text", default=""))
        for name, entry in _tables(body, at, "requirements").items():
            if name in requirements:
                raise RequirementsError(f"{name} is declared in both {requirements[name].feature} and {feature}")
            requirements[name] = _requirement(feature, entry, f"{at}requirements.{name}.")
    return Suite(_text(table, "", "name"), _text(table, "", "version"), features, requirements)


def _requirement(feature: str, table: dict[str, Any], at: str) -> Requirement:
    _check_keys(table, at, ("level", "text"))
    level = _text(table, at, "level")
    if level not in LEVELS:
        raise RequirementsError(f"{at}level is {level!r}, not one of {', '.join(LEVELS)}.{did_you_mean(level, LEVELS)}")
    return Requirement(feature, level, _text(table, at, "text"))


def _check_keys(table: dict[str, Any], at: str, valid: Collection[str]) -> None:
    for key in table:
        if key not in valid:
            hint = did_you_mean(key, valid) or f" The keys here are {', '.join(valid)}."
            raise RequirementsError(f"{at}{key} is not a valid key.{hint}")


def _text(table: dict[str, Any], at: str, key: str, *, default: str | None = None) -> str:
    value = table.get(key, default)
    if not isinstance(value, str) or (default is None and not value.strip()):
        raise RequirementsError(f"{at}{key} must be given, as text in quotes")
    return value.strip()


def _tables(table: dict[str, Any], at: str, key: str) -> dict[str, dict[str, Any]]:
    tables = table.get(key)
    if not (isinstance(tables, dict) and tables and all(isinstance(entry, dict) for entry in tables.values())):
        raise RequirementsError(f"{at}{key} must hold one or more tables, each headed [{at}{key}.ID]")
    for name in tables:
        if not _ID.fullmatch(name):
            raise RequirementsError(f"{name!r} in {at}{key} is not an id: use letters, digits and . _ -")
    return tables
