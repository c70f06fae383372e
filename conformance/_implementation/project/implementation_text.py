"""The implementation file for a detected project."""

import json
import re
import textwrap
from collections.abc import Iterator
from typing import Any

from kubeproof.conformance._implementation.project.commands import ControllerProcess
from kubeproof.conformance._implementation.project.detect import Project
from kubeproof.conformance._implementation.project.workloads import containers, main_container

_HEALTH_URL = "http://127.0.0.1:${KUBEPROOF_HEALTH_PORT}/healthz"


def implementation_text(project: Project, sample: str | None) -> str:
    """`sample` is the path of the sample's file."""
    return "\n".join(_lines(project, sample)) + "\n"


def missing_keys(project: Project) -> Iterator[str]:
    """What the user must fill in before a test can run, each with the reason."""
    if project.layout.problem:
        yield f"`install`: its manifests cannot be read as they are. {project.layout.problem}"
    for workload, program in ((process.workload, process.program) for process in project.processes):
        if program is None:
            where = f" in [deployments.{_key(workload['metadata']['name'])}]" if workload else ""
            sources = ", ".join(str(each.source) for each in project.programs[:8])
            reason = f"it could be any of {sources}" if sources else "no Go, Rust, Java or Python program was found"
            yield f"`command`{where}, and `build` if it needs one: {reason}."


def build_commands(project: Project) -> list[list[str]]:
    commands = [project.layout.generate, *(process.program.build for process in project.processes if process.program)]
    return [list(command) for command in dict.fromkeys(map(tuple, commands)) if command]


def _lines(project: Project, sample: str | None) -> Iterator[str]:
    layout = project.layout
    yield "# How kubeproof installs and runs this controller. `kubeproof init` guessed it; correct what is wrong."
    yield _setting("name", project.name)
    yield _setting("version", layout.version or "dev")
    yield ""
    yield "# Files, folders, kustomizations and Helm charts."
    if any(isinstance(entry, dict) for entry in layout.install):
        yield '# A chart also takes release_name, values = ["values-test.yaml"] and set = { "a.b" = "c" }.'
    if layout.problem:
        yield from _comment(f"Fill in: these cannot be read as they are. {layout.problem}")
    yield _setting("install", layout.install)
    yield ""
    yield "# For `kubeproof check`. Each file has an object for the controller to act on, and what that needs."
    yield _setting("samples", [sample]) if sample else '# Fill in: samples = ["sample.yaml"]'
    if commands := build_commands(project):
        yield ""
        yield "# Runs once before the tests."
        yield _setting("build", commands if len(commands) > 1 else commands[0])
    for process in project.processes:
        yield ""
        yield from _deployment(project, process) if process.workload else _plain_command(process)


def _deployment(project: Project, process: ControllerProcess) -> Iterator[str]:
    workload, program = process.workload, process.program
    assert workload is not None
    if process is project.processes[0]:
        yield "# The command stands in for the image. Arguments, environment, volumes and RBAC come from the manifests."
    yield f"[deployments.{_key(workload['metadata']['name'])}]"
    yield _setting("command", program.command) if program else '# Fill in: command = ["path/to/controller"]'
    # A patch may add a sidecar to a Deployment whose kustomization cannot be built yet.
    if len(containers(workload)) > 1 or project.layout.generate:
        yield _setting("container", str(main_container(workload).get("name")))
    if process.args is not None:
        yield _setting("args", process.args) + "  # in place of the container's"
    if program and program.env:
        yield _setting("env", program.env)


def _plain_command(process: ControllerProcess) -> Iterator[str]:
    yield "# The manifests have no Deployment, so this runs as an administrator. It finds its cluster in KUBECONFIG."
    if (program := process.program) is None:
        yield '# Fill in: command = ["path/to/controller"]'
    elif program.language == "kopf":
        args = [word for word in process.args or [] if not re.match("--(liveness=|standalone)", word)]
        yield _setting("command", [*program.command, "--standalone", *args, f"--liveness={_HEALTH_URL}"])
        yield _setting("ready_url", _HEALTH_URL)
    else:
        yield _setting("command", [*program.command, *(process.args or [])])
    if program and program.env:
        yield _setting("env", program.env)


def _comment(text: str) -> list[str]:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(printable, 118, initial_indent="# ", subsequent_indent="# ", max_lines=6)


def _setting(key: str, value: Any) -> str:
    return f"{key} = {_value(value)}"


def _value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(_setting(_key(key), item) for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    # A JSON string is a TOML string, but for the one control character that JSON leaves as it is.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _key(name: str) -> str:
    return name if re.fullmatch("[-_A-Za-z0-9]+", name) else _value(name)
