"""Label selectors and node selectors."""

import operator
import re
from collections.abc import Mapping

from kubeproof._formats.objects import Obj

_INTEGER = re.compile(r"[-+]?[0-9]+")


def is_integer(text: str) -> bool:
    """Stricter than `int`, which also takes spaces, underscores and other scripts' digits."""
    return _INTEGER.fullmatch(text) is not None


def has_labels(labels: Mapping[str, str], wanted: Mapping[str, str]) -> bool:
    return wanted.items() <= labels.items()


def selects(selector: Obj | None, labels: Mapping[str, str]) -> bool:
    """An empty selector selects everything, and an absent one nothing."""
    return (
        selector is not None
        and has_labels(labels, selector.get("matchLabels") or {})
        and all(meets(labels, requirement) for requirement in selector.get("matchExpressions") or [])
    )


def meets(labels: Mapping[str, str], requirement: Obj) -> bool:
    value, values = labels.get(requirement["key"]), requirement.get("values") or []
    match requirement["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case "Gt" | "Lt" as order if value and is_integer(value):
            return bool((operator.gt if order == "Gt" else operator.lt)(int(value), int(values[0])))
        case _:
            return False
