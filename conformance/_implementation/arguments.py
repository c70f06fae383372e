"""Telling a container's arguments from its entrypoint, for which the local command stands in."""

import re
import shlex
from collections.abc import Sequence
from pathlib import PurePosixPath

from kubeproof._formats.objects import Obj

_INIT_PROGRAM = re.compile(r"tini(-static)?|dumb-init|catatonit|env|exec")
_SHELL = re.compile(r"(ba|da|a)?sh")
_SHELL_SCRIPT_FLAG = re.compile(r"-[a-z]*c[a-z]*")
_SHELL_VARIABLE = re.compile(r"(?<!\$)\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
_KUBERNETES_VARIABLE = re.compile(r"\$\(\w+\)")
_SHELL_SYNTAX = re.compile(r"[;&|<>`\n]|\$[({]")
_INTERPRETER = re.compile(r"python[\d.]*|java|node|ruby|dotnet|(ba|da|a)?sh")
_INTERPRETER_FLAGS_WITH_VALUE = ("-cp", "-classpath", "--class-path", "-W", "-X", "--require", "--add-opens")
# The `run` that follows one of these is not the controller's own subcommand.
_BUILD_TOOLS = ("go", "cargo", "uv", "poetry", "pdm", "dotnet", "npm", "gradle", "gradlew")
_SCRIPT_SUFFIXES = (".py", ".js", ".rb", ".jar", ".sh", ".dll")


class UnreadableCommand(ValueError):
    """The container runs a shell script that is more than one simple command."""


def container_arguments(container: Obj, local_command: Sequence[str]) -> list[str]:
    """The words of the container's `command` and `args` that come after its program. `$(VAR)` is left as it is."""
    words = [*(container.get("command") or []), *(container.get("args") or [])]
    # Without `command`, the image has the entrypoint; unless that is a wrapper, and `args` name the program.
    if container.get("command") or _names_a_program(words, local_command):
        words = _without_wrappers(words)
        is_bare_interpreter = len(local_command) == 1 and _INTERPRETER.fullmatch(_name(local_command[0]))
        words = words[1:] if is_bare_interpreter else _after_program(words)
    return _without_repeats(words, local_command)


def _names_a_program(words: list[str], local_command: Sequence[str]) -> bool:
    if not words or words[0].startswith("-"):
        return False
    return _name(words[0]) == _name(local_command[0]) or bool(_INTERPRETER.fullmatch(_name(words[0])))


def _without_wrappers(words: list[str]) -> list[str]:
    if not words:
        return words
    program, *rest = words
    if _INIT_PROGRAM.fullmatch(_name(program)):
        while rest and (rest[0].startswith("-") or "=" in rest[0]):
            del rest[0]
        return _without_wrappers(rest)
    if _SHELL.fullmatch(_name(program)):
        for index, word in enumerate(rest[:-1]):
            if _SHELL_SCRIPT_FLAG.fullmatch(word):
                return _without_wrappers(_script_words(rest[index + 1], parameters=rest[index + 3 :]))
    return words


def _script_words(script: str, parameters: list[str]) -> list[str]:
    script = _SHELL_VARIABLE.sub(lambda name: f"$({name[1] or name[2]})", script.replace("\\\n", " ").strip())
    if _SHELL_SYNTAX.search(_KUBERNETES_VARIABLE.sub("", script)):
        raise UnreadableCommand("its container runs a shell script, from which the arguments cannot be told")
    return [each for word in shlex.split(script) for each in (parameters if word == "$@" else [word])]


def _after_program(words: list[str]) -> list[str]:
    """For an interpreter, the program includes its options and its script, module or jar."""
    rest = words[1:]
    if words and _INTERPRETER.fullmatch(_name(words[0])):
        while rest and rest[0].startswith(("-", "$(")):
            del rest[: 2 if rest[0] in _INTERPRETER_FLAGS_WITH_VALUE else 1]
        del rest[:1]
    return rest


def _without_repeats(words: list[str], local_command: Sequence[str]) -> list[str]:
    """Leave out a subcommand or a script that the local command has already, as in `kopf run operator.py`."""
    own_words = local_command[2:] if _name(local_command[0]) in _BUILD_TOOLS else local_command[1:]
    local = [word for word in own_words if not word.startswith("-")]
    while words and words[0] in local:
        words = words[1:]
    scripts = {_name(word) for word in local if word.endswith(_SCRIPT_SUFFIXES)}
    return [word for word in words if word.startswith("-") or _name(word) not in scripts]


def _name(path: str) -> str:
    return PurePosixPath(path).name
