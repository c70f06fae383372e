"""What kubeproof needs to know of a test tool, and of one of its tests."""

import re
import shutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from kubeproof._formats.objects import Obj, dig
from kubeproof._formats.yaml_reader import read_documents

_REQUIREMENTS = "kubeproof.test/requirements"


@dataclass(frozen=True, kw_only=True)
class ToolTest:
    name: str
    file: Path
    """The file that defines it, or the first of its steps."""
    requirements: tuple[str, ...] = ()
    arguments: tuple[str, ...]
    """They make the program run this test alone."""
    cwd: Path
    is_left_out: bool = False
    """Whether the project's configuration does not select it."""
    may_be_left_out: bool = False
    runs_alone: bool = False
    """Whether the tool would run no other test beside it."""


@dataclass(frozen=True, kw_only=True)
class Tool:
    title: str
    programs: tuple[str, ...]
    how_to_install: str
    find_tests: Callable[[Path, Path], list[ToolTest]]
    """Those of a folder, and not of its subfolders. The second argument is the project's root."""
    go_test: str
    """The Go test whose subtests are the tool's tests."""
    prepare_cwd: Callable[[Path, Path], Path] = lambda cwd, _: cwd
    """Where to run the program, given a test's `cwd` and an empty folder."""

    def find_program(self) -> str:
        """Raises ValueError if it is not installed."""
        if program := next(filter(None, map(shutil.which, self.programs)), None):
            return str(Path(program).absolute())
        raise ValueError(f"{self.programs[0]} is not on PATH; install it with `{self.how_to_install}`")


def objects_in(file: Path) -> list[Obj]:
    """None if the file cannot be read. The tool will then say what is wrong with it."""
    try:
        documents = read_documents(file.read_bytes(), source=str(file))
    except (OSError, ValueError):
        return []
    return [document.value for document in documents if isinstance(document.value, dict)]


def nearest(name: str, folder: Path) -> Path | None:
    return next((each / name for each in (folder, *folder.parents) if (each / name).is_file()), None)


def files_matching(pattern: str, folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if re.fullmatch(pattern, path.name) and path.is_file())


def requirements_in(objects: Iterable[Obj]) -> tuple[str, ...]:
    values = (dig(obj, "metadata", field, _REQUIREMENTS) for obj in objects for field in ("labels", "annotations"))
    return tuple(dict.fromkeys(name for value in values if value for name in re.findall(r"[^,\s]+", str(value))))


def exactly(name: str) -> str:
    """The `go test -run` pattern of one subtest, and of its repeats. Go takes a name apart at each slash."""
    parts = [re.sub(r"[\\.+*?()|\[\]{}^$]", lambda it: rf"\x{ord(it[0]):02x}", part) for part in name.split("/")]
    return "^" + "$/^".join(parts) + r"(#\d+)?$"
