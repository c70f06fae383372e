"""The fields of a recorded request, and its one-line description."""

from kubeproof._formats.objects import Obj, title

FIELDS = (
    *("verb", "kind", "subresource", "namespace", "name", "group", "resource", "path", "query", "body"),
    *("write", "committed", "code", "message", "fault"),
)


def is_request(value: object) -> bool:
    return isinstance(value, dict) and value.keys() >= set(FIELDS)


def describe_request(request: Obj) -> str:
    target = (
        title(request["kind"], request["namespace"], request["name"] or "*") if request["kind"] else request["path"]
    )
    subresource = f" ({request['subresource']})" if request["subresource"] else ""
    fault = f" [fault: {request['fault']}]" if request["fault"] else ""
    return f"{request['verb']} {target}{subresource} -> {request['code']}{fault}"
