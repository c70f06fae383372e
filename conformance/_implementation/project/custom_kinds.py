"""The custom kinds that a project defines."""

import re
from dataclasses import dataclass
from typing import Any, Self

from kubeproof._formats.objects import Obj, dig
from kubeproof.conformance._implementation.project.source_tree import SourceTree

_COMMENT = re.compile(r"//.*")
# What kubebuilder leaves in a new reconciler: variables that are assigned to _, and a return.
_EMPTY_BODY = re.compile(r"(\s*_ = .*)*\s*return \w+\.Result\{\}, nil\s*")


@dataclass(frozen=True)
class CustomKind:
    group: str
    kind: str
    # The served versions, the stored one first.
    versions: tuple[str, ...]
    namespaced: bool
    has_conversion_webhook: bool

    @classmethod
    def of(cls, crd: Obj) -> Self:
        served = [version for version in mappings(dig(crd, "spec", "versions")) if version.get("served")]
        return cls(
            group=str(dig(crd, "spec", "group")),
            kind=str(dig(crd, "spec", "names", "kind")),
            versions=tuple(str(each.get("name")) for each in sorted(served, key=lambda each: not each.get("storage"))),
            namespaced=dig(crd, "spec", "scope") != "Cluster",
            has_conversion_webhook=dig(crd, "spec", "conversion", "strategy") == "Webhook",
        )

    @property
    def api_versions(self) -> list[str]:
        return [f"{self.group}/{version}" for version in self.versions]

    def includes(self, obj: Obj) -> bool:
        return obj["kind"] == self.kind and obj["apiVersion"] in self.api_versions


def scaffolded_kinds(tree: SourceTree) -> list[CustomKind]:
    """The kinds that kubebuilder's PROJECT file lists, which is known before their CRDs are generated."""
    project = tree.yaml("PROJECT")
    by_kind: dict[tuple[str, str], list[Obj]] = {}
    for resource in mappings(dig(project, "resources")):
        # Format 2 lists only the project's own APIs. Format 3 also lists others' kinds, but without `api`.
        if resource.get("api") or str(dig(project, "version")) == "2":
            parts = (resource.get("group"), resource.get("domain") or dig(project, "domain"))
            group = ".".join(str(part) for part in parts if part)
            by_kind.setdefault((group, str(resource.get("kind"))), []).append(resource)
    return [
        CustomKind(
            group,
            kind,
            versions=tuple(str(resource.get("version")) for resource in resources),
            namespaced=any("api" not in each or dig(each, "api", "namespaced") for each in resources),
            has_conversion_webhook=any(dig(each, "webhooks", "conversion") for each in resources),
        )
        for (group, kind), resources in by_kind.items()
    ]


def go_reconcilers(tree: SourceTree) -> dict[str, bool]:
    """For each kind with a Go type `KindReconciler`, in lower case, whether its Reconcile does anything yet."""
    declaration = re.compile(r"^func \(\w+ \*(\w+)Reconciler\) Reconcile\(.*\{\n((?:.*\n)*?)\}", re.MULTILINE)
    return {
        kind.lower(): not _EMPTY_BODY.fullmatch(_COMMENT.sub("", body))
        for file in tree.sources("*controller*.go", "*reconcile*.go")
        for kind, body in declaration.findall(tree.text(file))
    }


def mappings(value: Any) -> list[Obj]:
    """The mappings in what should be a list of them."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
