"""The files of a project. They are only clues, so one that cannot be read counts as empty."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from kubeproof._formats.objects import Obj
from kubeproof.cluster import ManifestError
from kubeproof.cluster._internal import read_files, read_values

MAX_FILES = 100_000
MAX_TEXT_BYTES = 2**20

_NOT_THE_PROJECTS_OWN = {"vendor", "node_modules", "third_party", "target", "site-packages", "__pycache__"}
_AUXILIARY = re.compile(r"tests?|testing|testdata|e2e|hack|tools|scripts|docs?|examples?|samples?|demos?|bundles?")


class ProjectError(ValueError):
    """A folder cannot be read as an operator's project. The message names the cause and the fix."""


class SourceTree:
    """Paths are relative to `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = sorted(self._walk(), key=lambda path: (len(path.parts), path))
        # Why each manifest that was asked for could not be read.
        self.errors: dict[PurePosixPath, str] = {}
        self._objects: dict[PurePosixPath, list[Obj]] = {}

    def __contains__(self, path: str | PurePosixPath) -> bool:
        return os.path.lexists(self.folder / path)

    def named(self, *patterns: str) -> list[PurePosixPath]:
        """The files with such names, those nearest to the top first."""
        return [path for path in self.files if any(map(path.match, patterns))]

    def sources(self, *patterns: str) -> list[PurePosixPath]:
        """Like `named`, without tests, examples and tools."""
        return [path for path in self.named(*patterns) if not is_auxiliary(path)]

    def manifest_files(self) -> list[PurePosixPath]:
        """The YAML and JSON files that hold objects, apart from those of Helm charts."""
        charts = {path.parent for path in self.named("Chart.yaml")}
        files = (path for path in self.named("*.yaml", "*.yml", "*.json") if not _is_part_of(charts, path))
        return [path for path in files if self.objects(path)]

    def objects(self, path: PurePosixPath) -> list[Obj]:
        if path not in self._objects:
            self._objects[path] = []
            head = self._bytes(path).replace(b"\0", b"")  # UTF-16 has a zero byte beside each ASCII letter
            if b"apiVersion" in head and not path.name.startswith("kustomization."):
                try:
                    self._objects[path] = [obj for obj, _ in read_files(self.folder / path)]
                except ManifestError as error:
                    self.errors[path] = str(error)
        return self._objects[path]

    def text(self, path: str | PurePosixPath) -> str:
        return self._bytes(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")

    def yaml(self, path: str | PurePosixPath) -> Any:
        try:
            return read_values(self.folder / path) if self._bytes(path) else None
        except ManifestError:
            return None

    def toml(self, path: str | PurePosixPath) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text(path))
        except (tomllib.TOMLDecodeError, RecursionError):
            return {}

    def _bytes(self, path: str | PurePosixPath) -> bytes:
        try:
            if not (self.folder / path).is_file():  # opening a named pipe would wait for ever
                return b""
            with (self.folder / path).open("rb") as file:
                return file.read(MAX_TEXT_BYTES)
        except OSError:
            return b""

    def _walk(self) -> Iterator[PurePosixPath]:
        count = 0
        for parent, folders, names in os.walk(self.folder):
            is_virtual_environment = "pyvenv.cfg" in names
            folders[:] = [name for name in folders if _is_searched(name) and not is_virtual_environment]
            if (count := count + len(names)) > MAX_FILES:
                raise ProjectError(
                    f"{self.folder} has more than {MAX_FILES:,} files; run this in one operator's folder"
                )
            relative = PurePosixPath(Path(parent).relative_to(self.folder))
            yield from (relative / name for name in names if not name.startswith(".") and name.isprintable())


def is_auxiliary(path: PurePosixPath) -> bool:
    """Whether the file is in a folder of tests, examples, documents or tools."""
    folders = path.parent.parts
    # Below src/main the folders are Java packages, such as com/example.
    return any(map(_AUXILIARY.fullmatch, folders[: folders.index("main")] if "main" in folders else folders))


def _is_searched(folder: str) -> bool:
    return folder not in _NOT_THE_PROJECTS_OWN and not folder.startswith(".") and folder.isprintable()


def _is_part_of(charts: set[PurePosixPath], path: PurePosixPath) -> bool:
    return any(part.name in ("templates", "crds", "charts") and part.parent in charts for part in path.parents)
