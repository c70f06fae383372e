"""One request and its reply, in the API's terms."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from kubeproof._formats.objects import Obj, dig, title
from kubeproof._formats.redaction import MASK, redact, redact_text
from kubeproof._formats.verbs import verbs_of
from kubeproof.cluster._proxy import protobuf

WRITES = ("create", "update", "patch", "delete", "deletecollection")
VERBS = ("get", "list", "watch", *WRITES)

_VERB_OF_METHOD = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")
# Asking who may do what is a POST that stores nothing.
_REVIEW_GROUPS = ("authentication.k8s.io", "authorization.k8s.io")
_CONNECT_SUBRESOURCES = ("exec", "attach", "portforward")


@dataclass(eq=False)
class Exchange:
    """`resource` is empty for a URL that names none, such as /version. `code` is the reply's status code."""

    method: str
    path: str
    query: Mapping[str, str]
    payload: bytes = field(default=b"", repr=False)
    user_agent: str = ""
    at: float = field(default_factory=time.monotonic)
    group: str = ""
    version: str = ""
    resource: str = ""
    subresource: str = ""
    kind: str = ""
    namespace: str | None = None
    name: str | None = None
    verb: str = ""
    code: int = 0
    reply: Obj = field(default_factory=dict, repr=False)
    fault: str | None = None

    def __post_init__(self) -> None:
        self._read_path()
        self.verb = self._read_verb()
        if self.verb == "create" and not self.name:
            self.name = dig(self.body, "metadata", "name")

    @cached_property
    def body(self) -> Any:
        """What was sent: JSON in full, of protobuf the names in its metadata or its `dryRun`, and otherwise None."""
        if not self.payload.startswith(protobuf.MAGIC):
            return parse_json(self.payload)
        if self.method == "DELETE":
            return protobuf.read_delete_options(self.payload)
        return {"metadata": protobuf.read_metadata(self.payload)}

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    @property
    def verbs(self) -> tuple[str, ...]:
        return verbs_of(self.verb, self.query)

    @property
    def is_write(self) -> bool:
        dry_run = "dryRun" in self.query or (self.verb == "delete" and dig(self.body, "dryRun"))
        stores_nothing = dry_run or self.group in _REVIEW_GROUPS or self.subresource in _CONNECT_SUBRESOURCES
        return self.verb in WRITES and not stores_nothing

    @property
    def committed(self) -> bool:
        return self.is_write and 200 <= self.code < 300

    @property
    def message(self) -> str:
        return str(self.reply.get("message", "")) if self.code >= 400 else ""

    def set_reply(self, code: int, reply: Obj) -> None:
        self.code, self.reply = code, reply
        if self.verb == "create" and not self.name:
            self.name = dig(reply, "metadata", "name")

    def as_data(self) -> Obj:
        """What a test sees, without Secret data or credentials."""
        return {
            "verb": self.verb,
            "kind": self.kind,
            "subresource": self.subresource,
            "namespace": self.namespace,
            "name": self.name,
            "group": self.group,
            "resource": self.resource,
            "path": self.path,
            "query": dict(self.query),
            "body": MASK if self.kind == "Secret" and self.payload else redact(self.body),
            "write": self.is_write,
            "committed": self.committed,
            "code": self.code,
            "message": redact_text(self.message),
            "fault": self.fault,
        }

    def __str__(self) -> str:
        name = self.name or dig(self.body, "metadata", "generateName") or "*"
        target = title(self.kind or self.resource, self.namespace, name) if self.resource else self.path
        words = [self.verb, target, self.subresource and f"({self.subresource})", "->", str(self.code)]
        return " ".join(filter(None, words)) + (f" [fault: {self.fault}]" if self.fault else "")

    def _read_path(self) -> None:
        match self.path.strip("/").split("/"):
            case ["api", version, *rest] if rest:
                self.version = version
            case ["apis", group, version, *rest] if rest:
                self.group, self.version = group, version
            case _:
                return
        if rest[0] == "watch" and len(rest) > 1:  # the spelling that came before ?watch=true
            self.query, rest = {**self.query, "watch": "true"}, rest[1:]
        if rest[0] == "namespaces" and len(rest) > 2 and rest[2] not in _NAMESPACE_SUBRESOURCES:
            self.namespace, rest = rest[1], rest[2:]
        self.resource, name, self.subresource = [*rest, "", ""][:3]
        self.name = name or None

    def _read_verb(self) -> str:
        if not self.resource:
            return self.method.lower()
        if verb := _VERB_OF_METHOD.get(self.method):
            return "deletecollection" if verb == "delete" and not self.name else verb
        if self.query.get("watch", "false").lower() not in ("false", "0"):
            return "watch"
        return "get" if self.name else "list"


def parse_json(text: bytes) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def failure(code: int, reason: str, message: str) -> Obj:
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure"}
    return status | {"code": code, "reason": reason, "message": message}
