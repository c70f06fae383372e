"""A project's pytest settings: where they are, and how kubeproof's are added without changing any."""

import configparser
import fnmatch
import re
import tomllib
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from kubeproof._formats.objects import dig
from kubeproof.conformance._implementation.project.source_tree import SourceTree

SETTINGS = {"kube_implementation": "implementation.toml", "kube_simulate": "all"}

_TEST_FILE = "test_kubeproof.py"
# Each file and section that pytest reads, in its order. A file that is named after pytest counts even if it is empty.
_PLACES = (
    *((name, "pytest") for name in ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")),
    ("pyproject.toml", "tool.pytest.ini_options"),
    ("pyproject.toml", "tool.pytest"),
    ("tox.ini", "pytest"),
    ("setup.cfg", "tool:pytest"),
)


@dataclass(frozen=True)
class PytestSettings:
    file: str
    section: str
    values: dict[str, Any]

    def listed(self, key: str) -> list[str]:
        value = self.values.get(key, [])
        return [str(item) for item in value] if isinstance(value, list) else str(value).split()

    @property
    def names_an_implementation(self) -> bool:
        return "kube_implementation" in self.values or "--kube-implementation" in str(self.values.get("addopts"))

    @property
    def lines_to_add(self) -> list[str]:
        quote = '"' if self.file.endswith(".toml") else ""
        return [f"{key} = {quote}{value}{quote}" for key, value in SETTINGS.items() if key not in self.values]

    def extended(self, data: bytes) -> bytes | None:
        """The file with the lines added under the section's header. None if that would not do just that."""
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        lines = b"".join(line.encode() + newline for line in self.lines_to_add)
        header = re.search(rb"(?m)^[ \t]*\[ *" + re.escape(self.section.encode()) + rb" *\].*\n?", data)
        before, after = (data[: header.end()], data[header.end() :]) if header else (data, b"")
        if before and not before.endswith(b"\n"):
            before += newline
        extended = before + (b"" if header else f"[{self.section}]".encode() + newline) + lines + after
        values = _section(self.file, self.section, extended.decode(errors="replace"))
        return extended if values == SETTINGS | self.values else None


def find_pytest_settings(tree: SourceTree) -> PytestSettings | None:
    for file, section in _PLACES:
        values = _section(file, section, tree.text(file))
        if values is not None or ("pytest" in file and file in tree):
            return PytestSettings(file, section, values or {})
    return None


def new_settings_text(tree: SourceTree, test: PurePosixPath) -> str:
    # `testpaths` keeps pytest out of vendored code, but must not hide tests that the project already has.
    has_other_tests = any(test.parent not in file.parents for file in tree.named("test_*.py", "*_test.py"))
    settings = SETTINGS | ({} if has_other_tests else {"testpaths": str(test.parent)})
    return "[pytest]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items())


def first_test_path(tree: SourceTree, settings: PytestSettings | None) -> PurePosixPath:
    """A path at which a bare `pytest` collects it."""
    listed = [PurePosixPath(path) for path in (settings.listed("testpaths") if settings else [])]
    inside = [path for path in listed if not path.is_absolute() and ".." not in path.parts]
    folders = (path for path in inside or map(PurePosixPath, ("tests", "test")) if (tree.folder / path).is_dir())
    patterns = (settings.listed("python_files") if settings else []) or [_TEST_FILE]
    is_collected = any(fnmatch.fnmatch(_TEST_FILE, pattern) for pattern in patterns)
    name = _TEST_FILE if is_collected else PurePosixPath(patterns[0]).name.replace("*", "kubeproof")
    return next(folders, PurePosixPath("tests")) / name


def _section(file: str, section: str, text: str) -> dict[str, Any] | None:
    """None if it is absent, or the file cannot be parsed."""
    try:
        if file.endswith(".toml"):
            table = dig(tomllib.loads(text), *section.split("."))
            return table if isinstance(table, dict) else None
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
        return dict(parser[section]) if parser.has_section(section) else None
    except (tomllib.TOMLDecodeError, configparser.Error, RecursionError):
        return None
