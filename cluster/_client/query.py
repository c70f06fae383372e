"""Which objects a list or a watch is about."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from kubeproof.cluster._client.discovery import Resource

_LABEL_KEY = re.compile(r"[\w./-]+", re.ASCII)
_LABEL_VALUE = re.compile(r"[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Query:
    resource: Resource
    namespace: str | None = None
    labels: str = ""
    fields: str = ""

    @property
    def parameters(self) -> dict[str, str]:
        selectors = {"labelSelector": self.labels, "fieldSelector": self.fields}
        return {name: selector for name, selector in selectors.items() if selector}


def label_selector(labels: Mapping[str, str]) -> str:
    """Select exactly these labels. Selectors have no escapes, so text that would read as syntax is refused."""
    for key, value in labels.items():
        if not (isinstance(value, str) and _LABEL_KEY.fullmatch(key) and _LABEL_VALUE.fullmatch(value)):
            raise ValueError(f"{key!r}: {value!r} is no label: labels are strings of letters, digits, '-', '_', '.'.")
    return ",".join(f"{key}={value}" for key, value in labels.items())


def name_selector(name: str) -> str:
    return "metadata.name=" + re.sub(r"([\\,=])", r"\\\1", name)
