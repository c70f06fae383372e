"""All that can be told about the project in a folder."""

from dataclasses import dataclass
from pathlib import Path

from kubeproof._formats.objects import dig
from kubeproof.cluster._internal import is_crd
from kubeproof.conformance._implementation.project.commands import ControllerProcess, find_processes
from kubeproof.conformance._implementation.project.custom_kinds import CustomKind, go_reconcilers, scaffolded_kinds
from kubeproof.conformance._implementation.project.layout import Layout, find_layout
from kubeproof.conformance._implementation.project.programs import Program, find_programs
from kubeproof.conformance._implementation.project.samples import SampleFile, find_sample
from kubeproof.conformance._implementation.project.source_tree import ProjectError, SourceTree
from kubeproof.conformance._implementation.project.workloads import watched_namespace


@dataclass(frozen=True)
class Project:
    tree: SourceTree
    layout: Layout
    programs: list[Program]
    # The first is the likeliest to be the controller.
    processes: list[ControllerProcess]
    kinds: list[CustomKind]
    sample: SampleFile | None
    # Whether the sample's reconciler is still as kubebuilder wrote it, and so does nothing.
    has_empty_reconciler: bool

    @property
    def name(self) -> str:
        return self.layout.name or self.tree.folder.name or "operator"

    @property
    def sample_namespace(self) -> str | None:
        """Where the sample must be for the controller to see it, if it cannot be in just any namespace."""
        workload = self.processes[0].workload
        if not (workload and self.sample and self.sample.namespaced):
            return None
        own = dig(workload, "metadata", "namespace", default="default")
        is_beside_the_controller = own != "default" and dig(self.sample.subject, "metadata", "namespace") == own
        return watched_namespace(workload) or (own if is_beside_the_controller else None)


def detect_project(folder: Path) -> Project:
    """Reads the project's files, and runs helm and kustomize on them, but none of the project's own programs."""
    tree = SourceTree(folder.absolute())
    layout, programs = find_layout(tree), find_programs(tree)
    if layout is None and not any(program.language == "kopf" for program in programs):
        unreadable = "".join(f"\nThis file could not be read: {error}" for error in list(tree.errors.values())[:3])
        raise ProjectError(
            f"found no operator in {tree.folder}: no config/default, Helm chart, Deployment, CRD or kopf handler. "
            "Run this at the top of the operator's repository, or write implementation.toml with the keys name, "
            f"version, install and command.{unreadable}"
        )
    layout = layout or Layout("no manifests", [], [])
    kinds = [CustomKind.of(crd) for crd in filter(is_crd, layout.objects)]
    if layout.generate:
        kinds = scaffolded_kinds(tree) or kinds
    reconcilers = go_reconcilers(tree)
    working = {kind for kind, does_anything in reconcilers.items() if does_anything}
    sample = find_sample(tree, kinds, layout.files, working or set(reconcilers))
    has_empty_reconciler = sample is not None and reconcilers.get(sample.subject["kind"].lower()) is False
    processes = find_processes(tree, programs, layout.objects)
    return Project(tree, layout, programs, processes, kinds, sample, has_empty_reconciler)
