"""Writing a detected project's implementation file, pytest settings and first test."""

import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path

from kubeproof._formats.objects import title_of
from kubeproof.conformance._implementation.file import Implementation, build_implementation
from kubeproof.conformance._implementation.project.detect import Project
from kubeproof.conformance._implementation.project.first_test import first_test_text, sample_text
from kubeproof.conformance._implementation.project.implementation_text import (
    build_commands,
    implementation_text,
    missing_keys,
)
from kubeproof.conformance._implementation.project.pytest_settings import (
    PytestSettings,
    find_pytest_settings,
    first_test_path,
    new_settings_text,
)
from kubeproof.conformance._implementation.project.source_tree import ProjectError

IMPLEMENTATION_FILE = "implementation.toml"

_SAMPLE_FILE = "kubeproof-sample.yaml"


def describe_guesses(project: Project) -> str:
    return "".join(f"  {heading:<12}{guess}\n" for heading, guess in _guesses(project))


def _guesses(project: Project) -> Iterator[tuple[str, str]]:
    layout, sample = project.layout, project.sample
    paths = ", ".join(entry if isinstance(entry, str) else entry["chart"] for entry in layout.install)
    yield "Manifests", f"{paths} ({layout.description})" if paths else "none were found"
    for command in build_commands(project):
        yield "Build", shlex.join(command)
    for workload, program in ((process.workload, process.program) for process in project.processes):
        if program:
            role = f", as the {workload['kind']} {workload['metadata']['name']}" if workload else ""
            yield "Controller", f"{' '.join(program.command)} ({program.language}, from {program.source}){role}"
    if sample:
        place = f", in the namespace {project.sample_namespace}" if project.sample_namespace else ""
        yield "Sample", f"{sample.subject['kind']} {sample.subject['metadata']['name']} from {sample.file}{place}"
        if sample.dependencies:
            yield "It needs", ", ".join(map(title_of, sample.dependencies))
    if project.has_empty_reconciler:
        yield "Test", "Reconcile is still empty, so the test checks that the sample is accepted and watched"


def write_files(project: Project) -> Iterator[str]:
    """Write what is not there yet, and say what became of each file."""
    tree, sample = project.tree, project.sample
    settings = find_pytest_settings(tree)
    test = first_test_path(tree, settings)
    sample_path = str(sample.file if sample.is_whole else test.with_name(_SAMPLE_FILE)) if sample else None
    files = {IMPLEMENTATION_FILE: implementation_text(project, sample_path)}
    if settings is None:
        files["pytest.ini"] = new_settings_text(tree, test)
    files[str(test)] = first_test_text(project, test, sample_path)
    if sample and not sample.is_whole:
        files[str(sample_path)] = sample_text(sample)
    for name, text in files.items():
        if name in tree:
            yield f"Kept {name}, which exists already"
            continue
        (tree.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (tree.folder / name).open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
        yield f"Wrote {name}"
    if settings:
        yield _extend(tree.folder / settings.file, settings)


def guess_implementation(project: Project, scratch: Path) -> Implementation:
    """What `kubeproof init` would write. A sample that needs a file of its own gets it in `scratch`."""
    if missing := list(missing_keys(project)):
        raise ProjectError(f"run `kubeproof init`, and in {IMPLEMENTATION_FILE} fill in {missing[0]}")
    sample_path = str(project.sample.file) if project.sample else None
    if project.sample and not project.sample.is_whole:
        scratch.mkdir(parents=True, exist_ok=True)
        sample_path = str(scratch.absolute() / _SAMPLE_FILE)
        Path(sample_path).write_text(sample_text(project.sample), "utf-8")
    table = tomllib.loads(implementation_text(project, sample_path))
    return build_implementation(table, source="what `kubeproof init` guesses", folder=project.tree.folder)


def _extend(path: Path, settings: PytestSettings) -> str:
    if settings.names_an_implementation:
        return f"Kept {settings.file}, which names an implementation file already"
    lines = " and ".join(f"`{line}`" for line in settings.lines_to_add)
    if (extended := settings.extended(path.read_bytes())) is None:
        return f"Kept {settings.file}. Add {lines} to its pytest settings yourself"
    path.write_bytes(extended)
    return f"Added {lines} to {settings.file}"
