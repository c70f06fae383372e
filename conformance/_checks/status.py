"""Reading what a controller says in its subject's status."""

import json
import re
from collections.abc import Iterator
from typing import Any

from kubeproof._formats.objects import Obj, dig

_TROUBLE = re.compile(
    r"immutab|invalid|unsupported|not ?(supported|allowed|permitted|found|valid|possible)|cannot|can't|could ?not"
    r"|unable|refus|reject|declin|denied|forbid|fail|error|ignor|\bmust\b|missing|degraded|blocked"
    r"|stalled|conflict|exceed",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"\b(no|not|without|0) ?(errors?|fail\w*|degraded|conflicts?)", re.IGNORECASE)
_UNDER_WAY = re.compile(
    r"progress|unavailable|not ?ready|(pend|wait|updat|upgrad|creat|scal|reconcil|deploy|provision|start|roll)ing",
    re.IGNORECASE,
)
_ENDINGS = ("Complete", "Completed", "Finished", "Succeeded")
_SINGLETON = re.compile(r"only ?one|singleton|single instance|another|duplicate", re.IGNORECASE)


def observed_generation(obj: Obj) -> Any:
    """That of the status or, if it has none, the highest among the conditions."""
    conditions = dig(obj, "status", "conditions", default=[])
    reported = [generation for it in conditions if (generation := dig(it, "observedGeneration")) is not None]
    return dig(obj, "status", "observedGeneration", default=max(reported, default=None))


def complaints(obj: Obj) -> set[str]:
    """The conditions and fields of the status that report a problem, in a form that is the same for any instance."""
    return set(_complaints(obj.get("status"), "status"))


def is_under_way(obj: Obj) -> bool:
    """Whether a phase, or the reason of a condition that is not met, says that work goes on."""
    conditions = dig(obj, "status", "conditions", default=[])
    reasons = [dig(it, "reason") for it in conditions if dig(it, "status") != "True"]
    return bool(_UNDER_WAY.search(json.dumps([dig(obj, "status", "phase"), dig(obj, "status", "state"), reasons])))


def has_finished(obj: Obj) -> bool:
    """Whether it is a task that has run to its end, as a Job does."""
    met = [dig(it, "type") for it in dig(obj, "status", "conditions", default=[]) if dig(it, "status") == "True"]
    return any(it in _ENDINGS for it in [*met, dig(obj, "status", "phase")])


def says_singleton(obj: Obj) -> bool:
    return bool(_SINGLETON.search(json.dumps(obj.get("status"))))


def _complaints(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict) and "type" in value and value.get("status") in ("True", "False", "Unknown"):
        words = [value.get("reason"), value.get("message"), value["status"] == "True" and value["type"]]
        # `Degraded: False` is good news, whatever its reason says.
        is_denial = value["status"] == "False" and _is_trouble(value["type"])
        if any(map(_is_trouble, words)) and not is_denial:
            yield f"{value['type']}: {value.get('reason', '')}"
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _complaints(item, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from _complaints(item, path)
    elif value and (_is_trouble(value) or _is_trouble(path.rpartition(".")[2])):
        yield path


def _is_trouble(text: object) -> bool:
    return isinstance(text, str) and bool(_TROUBLE.search(_NEGATED.sub("", text)))
