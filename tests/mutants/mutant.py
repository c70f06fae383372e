"""A mutant is the reference controller with a few characters changed, in a copy."""

import json
import shutil
import tomllib
from dataclasses import dataclass
from pathlib import Path

from kubeproof.conformance._implementation.file import REFERENCE

SOURCE = REFERENCE.parent

# Puts the copy in the installed package's place.
_LAUNCHER = """\
import importlib.util, pathlib, runpy, sys
folder = pathlib.Path(__file__).parent / "controller"
spec = importlib.util.spec_from_file_location("kubeproof.controller", folder / "__init__.py")
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
runpy.run_module(spec.name, run_name="__main__")
"""


class StalePatch(Exception):
    """What a patch changes is no longer there, so its mutant would be the unchanged controller."""


@dataclass(frozen=True)
class Patch:
    path: str
    old: str
    new: str

    def apply(self, folder):
        file = folder / self.path
        text = file.read_text() if file.is_file() else ""
        if (found := text.count(self.old)) != 1:
            raise StalePatch(f"controller/{self.path} must hold {self.old!r} once, but holds it {found} times.")
        text = text.replace(self.old, self.new)
        if file.suffix == ".py":
            compile(text, self.path, "exec")
        file.write_text(text)


@dataclass(frozen=True)
class Mutant:
    name: str
    breaks: str
    patches: tuple[Patch, ...]

    def write(self, folder):
        """Put the mutant into a folder, and return its implementation file."""
        copy = Path(folder, "controller")
        shutil.copytree(SOURCE, copy, ignore=shutil.ignore_patterns("deploy", "__pycache__"))
        for patch in self.patches:
            patch.apply(copy)
        launcher = Path(folder, "launch.py").absolute()
        launcher.write_text(_LAUNCHER)
        name = tomllib.loads(REFERENCE.read_text())["name"]
        Patch(REFERENCE.name, json.dumps(name), json.dumps(self.name)).apply(copy)
        Patch(REFERENCE.name, '"-m", "kubeproof.controller"', json.dumps(str(launcher))).apply(copy)
        return copy / REFERENCE.name
