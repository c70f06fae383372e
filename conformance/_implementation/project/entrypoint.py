"""The command line that a container runs, from its manifest and the project's Dockerfile."""

import json
import re
import shlex
from pathlib import PurePosixPath

from kubeproof._formats.objects import Obj
from kubeproof.conformance._implementation.project.source_tree import SourceTree
from kubeproof.conformance._implementation.project.workloads import words

_SHELLS = ("sh", "bash", "ash", "dash")
_WRAPPERS = ("exec", "tini", "dumb-init", "--")
_SHELL_VARIABLE = re.compile(r"\$\{?(\w+)\}?")


def command_line(container: Obj, dockerfile: str) -> list[str]:
    """The program and its arguments, without a shell or an init around them. Empty if the program is not known."""
    command, args = words(container, "command"), words(container, "args")
    if not command:
        last_stage = re.split(r"(?im)^\s*FROM\s", dockerfile.replace("\\\n", " "))[-1]
        command, args = _instruction(last_stage, "ENTRYPOINT"), args or _instruction(last_stage, "CMD")
    line = command + args
    if not command and words(container, "args") and not re.match(r"/|\./|python|kopf$|java$", line[0]):
        return []  # arguments for an entrypoint that a base image has
    if len(line) > 2 and PurePosixPath(line[0]).name in _SHELLS and re.fullmatch(r"-\w*c", line[1]):
        line = _last_command(line[2])
    while line and PurePosixPath(line[0]).name in _WRAPPERS:
        line = line[1:]
    return line


def find_dockerfile(tree: SourceTree) -> str:
    return next(map(tree.text, tree.sources("Dockerfile", "Containerfile")), "")


def _instruction(stage: str, name: str) -> list[str]:
    if not (found := re.findall(rf"(?im)^\s*{name}\s+(.+)", stage)):
        return []
    try:
        listed = json.loads(found[-1])
    except (ValueError, RecursionError):
        listed = None
    return [str(word) for word in listed] if isinstance(listed, list) else ["sh", "-c", found[-1]]


def _last_command(script: str) -> list[str]:
    """A script's last command, with its variables written as Kubernetes expands them in `args`."""
    last = re.split(r"&&|;|\n", script.replace("\\\n", " ").strip())[-1]
    try:
        return [_SHELL_VARIABLE.sub(r"$(\1)", word) for word in shlex.split(last) if word != "$@"]
    except ValueError:
        return []
