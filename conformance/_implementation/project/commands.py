"""Choosing which of a project's programs stands in for which container, and with what arguments."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath

from kubeproof._formats.objects import Obj
from kubeproof.conformance._implementation.arguments import UnreadableCommand, container_arguments
from kubeproof.conformance._implementation.project.entrypoint import command_line, find_dockerfile
from kubeproof.conformance._implementation.project.programs import Program, kopf_handlers, python_target
from kubeproof.conformance._implementation.project.source_tree import SourceTree
from kubeproof.conformance._implementation.project.workloads import (
    controller_likeness,
    is_workload,
    main_container,
    words,
)

_NAMED = 4
_KOPF_SCOPE = re.compile(r"-A|-n|--all-namespaces|--namespace(=.*)?")


@dataclass(frozen=True)
class ControllerProcess:
    """One process of the controller."""

    # None if the manifests have no Deployment for it.
    workload: Obj | None
    # None if it cannot be told.
    program: Program | None
    # None if those that the container gives are right.
    args: list[str] | None = None


def find_processes(tree: SourceTree, programs: list[Program], objects: list[Obj]) -> list[ControllerProcess]:
    """First the likeliest controller, then each other workload that is named after a program of its own."""
    dockerfile = find_dockerfile(tree)
    workloads = sorted(filter(is_workload, objects), key=lambda obj: -controller_likeness(obj, objects))
    if not workloads:
        line = command_line({}, dockerfile)
        program = _best(programs, [*map(_base_name, line), tree.folder.name], "", at_least=0)
        return [ControllerProcess(None, program, _arguments(tree, program, line, []) if program else None)]
    processes: list[ControllerProcess] = []
    for workload in workloads:
        container = main_container(workload)
        # The Dockerfile can describe only one of several images.
        line = command_line(container, "" if processes else dockerfile)
        names = [*map(_base_name, [*line[:2], str(container.get("image"))]), str(container.get("name"))]
        # The first program may serve again if the manifest starts the same image with other arguments.
        is_same_image = bool(processes) and container.get("image") == main_container(workloads[0]).get("image")
        program = _best(programs, names, workload["metadata"]["name"], at_least=_NAMED if processes else 0)
        if is_same_image and len(programs) == 1:
            program = programs[0]
        if program or not processes:
            args = _arguments(tree, program, line, words(container, "args")) if program else None
            processes.append(
                ControllerProcess(
                    workload, program, args if program and args != _run_time_arguments(container, program) else None
                )
            )
    return processes


def _run_time_arguments(container: Obj, program: Program) -> list[str] | None:
    """What the program gets if its table has no `args`. Those follow later edits of the manifests."""
    with suppress(UnreadableCommand):
        return container_arguments({key: words(container, key) for key in ("command", "args")}, program.command)
    return None


def _best(programs: list[Program], names: list[str], workload: str, *, at_least: int) -> Program | None:
    def score(program: Program) -> int:
        name = _letters(program.name)
        is_exact = name in map(_letters, names)
        is_suffix = _letters(workload).endswith(name) and name != "manager"
        return _NAMED * (is_exact + is_suffix) + 2 * program.is_usual + (name in _letters(workload))

    ranked = sorted(programs, key=score, reverse=True)
    is_tied = len(ranked) > 1 and score(ranked[0]) == score(ranked[1])
    return ranked[0] if ranked and not is_tied and score(ranked[0]) >= at_least else None


def _arguments(tree: SourceTree, program: Program, line: list[str], own: list[str]) -> list[str]:
    """What must follow the program's command, given the container's whole command line and its own `args`."""
    if program.language == "kopf":
        return _kopf_arguments(tree, line[line.index("run") + 1 :] if "run" in line else own)
    if program.language in ("Java", "Python"):
        targets = [index for index, word in enumerate(line) if word.endswith((".jar", ".py"))]
        targets += [index + 1 for index, word in enumerate(line) if word == "-m"]
        targets += [index for index, word in enumerate(line) if word == program.command[-1]]
        return line[targets[0] + 1 :] if targets else own
    if program.language == "Operator SDK" or not line or re.search(r"\.sh$|entrypoint", line[0]):
        return own
    return line[1:]


def _kopf_arguments(tree: SourceTree, given: list[str]) -> list[str]:
    """kopf's options as they are, and in place of each path in the image the project's file of that name."""
    arguments = given[1:] if given[:1] == ["run"] else given
    local = [_local_file(tree, word) if word.endswith(".py") else word for word in arguments]
    found = [word for word in local if word is not None]
    if not any(word.endswith(".py") or re.match("-m$|--module", word) for word in found):
        found += [word for file in kopf_handlers(tree) for word in python_target(tree, file)]
    return found if any(map(_KOPF_SCOPE.fullmatch, found)) else ["--all-namespaces", *found]


def _local_file(tree: SourceTree, path_in_image: str) -> str | None:
    wanted = PurePosixPath(path_in_image)
    namesakes = [file for file in tree.sources("*.py") if file.name == wanted.name]
    return str(max(namesakes, key=lambda file: file.parent.name == wanted.parent.name)) if namesakes else None


def _base_name(path_or_image: str) -> str:
    return re.split("[:@.]", path_or_image.rpartition("/")[2])[0]


def _letters(name: str) -> str:
    return re.sub("[^a-z0-9]", "", name.lower())
