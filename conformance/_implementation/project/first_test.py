"""The first test for a detected project."""

import json
import os
from pathlib import Path, PurePosixPath

import jinja2

from kubeproof._formats.objects import namespace_of
from kubeproof._formats.yaml_writer import to_yaml
from kubeproof.conformance._implementation.project.detect import Project
from kubeproof.conformance._implementation.project.samples import SampleFile


def first_test_text(project: Project, path: PurePosixPath, sample_path: str | None) -> str:
    environment = jinja2.Environment(
        trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    # Every name from the project goes through this filter, so none can become code.
    environment.filters["literal"] = lambda value: json.dumps(value, ensure_ascii=False)
    template = environment.from_string(Path(__file__).with_name("first_test.py.j2").read_text("utf-8"))
    if not (sample := project.sample):
        return template.render(sample=None, kind=project.kinds[0].kind if len(project.kinds) == 1 else None)
    converted = sample.kind.api_versions if sample.kind and sample.kind.has_conversion_webhook else []
    return template.render(
        sample=sample,
        kind=sample.subject["kind"],
        sample_path=os.path.relpath(project.tree.folder / str(sample_path), project.tree.folder / path.parent),
        namespace=project.sample_namespace,
        moves_dependencies=all(
            namespace_of(obj) in (None, namespace_of(sample.subject)) for obj in sample.dependencies
        ),
        has_null_spec=sample.subject.get("spec", {}) is None,
        has_empty_reconciler=project.has_empty_reconciler,
        other_versions=[version for version in converted if version != sample.subject["apiVersion"]],
    )


def sample_text(sample: SampleFile) -> str:
    """A file for a sample whose dependencies were elsewhere."""
    metadata = sample.subject["metadata"]
    annotations = (metadata.get("annotations") or {}) | {"kubeproof.test/sample": "true"}
    objects = [*sample.dependencies, sample.subject | {"metadata": metadata | {"annotations": annotations}}]
    return f"# The sample in {sample.file}, after the objects that it refers to.\n" + "---\n".join(
        map(to_yaml, objects)
    )
