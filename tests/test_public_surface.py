"""Every line of public_surface.txt is a promise. Lines may be added; changing or removing one breaks users."""

import inspect
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

PINNED = Path(__file__).with_name("public_surface.txt")
PACKAGES = ("kubeproof.matchers", "kubeproof.cluster", "kubeproof.conformance")
COMMANDS = {
    **{
        f"kubeproof {name}": ("kubeproof.conformance", name)
        for name in ("run", "gate", "check", "exec", "init", "up", "down", "sweep")
    },
    "python -m kubeproof.controller": ("kubeproof.controller",),
}


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def members(name, cls):
    """What a class offers. Its constructor is not among that: the fixtures and functions make the instances."""
    for owner in (base for base in cls.__mro__ if base.__module__.startswith("kubeproof")):
        source = inspect.getsource(sys.modules[owner.__module__] if owner.__module__ in PACKAGES else owner)
        attributes = re.findall(r"\bself\.([a-z]\w*)\b(?=[\w.,: \[\]|]* = )", source)
        yield from (f"{name}.{attribute}" for attribute in [*attributes, *vars(owner).get("__annotations__", ())])
        for attribute, value in vars(owner).items():
            if not attribute.startswith("_"):
                yield f"{name}.{attribute}{signature(value) if inspect.isfunction(value) else ''}"


def names():
    for package in map(import_module, PACKAGES):
        for name in package.__all__:
            value, full = getattr(package, name), f"{package.__name__}.{name}"
            yield full + (signature(value) if inspect.isroutine(value) else "")
            if inspect.isclass(value):
                yield from (member for member in members(full, value) if "._" not in member.split("(")[0])


def said_by(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-m", *arguments], cwd=cwd, capture_output=True, text=True, check=True
    ).stdout


def switches(folder):
    pytest_help = said_by("pytest", "--help", cwd=folder)
    yield from (f"option {name}" for name in re.findall(r"^  (--kube-[\w-]+)", pytest_help, re.MULTILINE))
    yield from (f"ini {name}" for name in re.findall(r"^  (kube_\w+) \(", pytest_help, re.MULTILINE))
    yield from (
        f"marker {name}" for name in re.findall(r"mark\.(kube_\w+)", said_by("pytest", "--markers", cwd=folder))
    )
    fixtures = said_by("pytest", "--fixtures", cwd=folder)
    yield from (f"fixture {name}" for name in re.findall(r"^(kube\w*) ", fixtures, re.MULTILINE))
    for command, module in COMMANDS.items():
        options = said_by(*module, "--help", cwd=folder).partition("options:")[2]
        declarations = " ".join(re.findall(r"^  (-\S.*?)(?:  |$)", options, re.MULTILINE))
        yield from (f"{command} {name}" for name in re.findall(r"(?<![\w-])--?[a-z][\w-]*", declarations))


def test_the_public_surface_is_as_pinned(tmp_path):
    surface = sorted({*names(), *switches(tmp_path)})
    (tmp_path / PINNED.name).write_text("\n".join(surface) + "\n")
    assert surface == PINNED.read_text().splitlines(), f"If this is meant, copy {tmp_path / PINNED.name}"
