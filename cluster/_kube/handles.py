"""Handles on one object and selections of many. Both read from the server each time, and can be watched."""

import copy
import subprocess
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import NoReturn

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_random_exponential

from kubeproof._formats.objects import Obj, title
from kubeproof._formats.redaction import remember_secrets
from kubeproof.cluster._client import Api, ApiError, Query, Resource, name_selector
from kubeproof.cluster._client.errors import status_error
from kubeproof.cluster._kube import pod_streams
from kubeproof.cluster._kube.live_view import LiveView
from kubeproof.cluster._subjects import ListSubject, Subject, checked_function, checked_predicate, warn_if_asserted

__tracebackhide__ = True

_CONFLICT_DEADLINE = 30.0
_OBJECT_KEYS = {"apiVersion", "kind", "metadata", "status"}


class Handle(Subject):
    """One object, by name. It need not exist: reading a missing one raises NotFound."""

    def __init__(
        self, api: Api, resource: Resource, namespace: str | None, name: str, *, written: bool = False
    ) -> None:
        self._api, self._resource = api, resource
        self.name = name
        self.namespace = namespace if resource.namespaced else None
        self.kind = resource.kind
        self.api_version = resource.api_version
        self._address = (resource, self.namespace, name)
        resource.path(self.namespace, name)  # refuses a name that would address something else
        if written:
            self._note_write()

    def __str__(self) -> str:
        return title(self.kind, self.namespace, self.name)

    def __repr__(self) -> str:
        return f"<{self}>"

    def __bool__(self) -> bool:
        warn_if_asserted(self)
        return True

    def __getitem__(self, key: object) -> NoReturn:
        raise TypeError(f"A handle holds no fields. Read {self} first: handle.get()[{key!r}].")

    def get(self) -> Obj:
        self._note_read()
        return remember_secrets(self._api.get(*self._address))

    def patch(self, patch: Obj) -> Obj:
        """Send a JSON merge patch: maps are merged, lists are replaced, and None removes a key."""
        if "status" in patch:
            self._refuse_ignored_status()
        remember_secrets({"kind": self.kind, **patch})
        self._note_write()
        return self._api.patch(*self._address, patch)

    def patch_status(self, patch: Obj) -> Obj:
        """Merge into `status`. Takes `{"status": {...}}`, or just what is inside."""
        is_whole = isinstance(patch.get("status"), dict) and patch.keys() <= _OBJECT_KEYS
        subresource = "status" if "status" in self._resource.subresources else None
        self._note_write()
        return self._api.patch(*self._address, patch if is_whole else {"status": patch}, subresource=subresource)

    def update(self, change: Callable[[Obj], object]) -> Obj:
        """Read, let `change` edit the object or return a new one, and write; again if another writer was faster."""
        retrying = Retrying(
            retry=retry_if_exception(lambda error: isinstance(error, ApiError) and error.reason == "Conflict"),
            stop=stop_after_delay(_CONFLICT_DEADLINE),
            wait=wait_random_exponential(multiplier=0.002, max=0.05),
            reraise=True,
        )
        return retrying(self._update_once, checked_function("update()", change))

    def delete(self) -> None:
        """Ask for deletion. Dependents go in the background, and finalizers may keep the object for a while."""
        self._note_write()
        self._api.delete(*self._address)

    def logs(self, *, container: str | None = None) -> str:
        """What a real Pod has printed."""
        self._must_be_pod("logs")
        self._note_read()
        query = {"container": container} if container else None
        path = self._resource.path(self.namespace, self.name, "log")
        return self._api.transport.send("GET", path, query=query, headers={"Accept": "*/*"})[1].decode(errors="replace")

    def exec(
        self, command: Sequence[str], *, container: str | None = None, timeout: float = 30.0
    ) -> subprocess.CompletedProcess[str]:
        """Run a command in a real Pod. The result has its `returncode`, `stdout` and `stderr`."""
        self._must_be_pod("exec")
        return pod_streams.run_in(self._api, self.get(), command, container=container, timeout=timeout)

    def port_forward(self, port: int) -> AbstractContextManager[int]:
        """Within a `with` block, give a port on 127.0.0.1 that leads to `port` of a real Pod."""
        self._must_be_pod("port_forward")
        return pod_streams.forwarded(self._api, self.get(), port)

    def open_watch(self, timeout: float) -> LiveView:
        """For the waits of `kubeproof.matchers`."""
        self._note_read()
        return LiveView(
            self._api,
            Query(self._resource, self.namespace, fields=name_selector(self.name)),
            where=remember_secrets,
            present=self._only,
            read=lambda timeout: self._api.get(*self._address, timeout=timeout),
            timeout=timeout,
        )

    def _update_once(self, change: Callable[[Obj], object]) -> Obj:
        obj = self.get()
        before = copy.deepcopy(obj)
        returned = change(obj)
        # `lambda obj: obj["spec"].pop("template")` returns a dict too, but not the object.
        changed = returned if isinstance(returned, dict) and returned.get("kind") == self.kind else obj
        if changed is obj and isinstance(returned, dict) and obj == before:
            raise TypeError(
                "The function given to update() must edit the object or return a whole one; or use patch()."
            )
        if changed.get("status") != before.get("status"):
            self._refuse_ignored_status()
        self._note_write()
        return self._api.replace(remember_secrets(changed))

    def _refuse_ignored_status(self) -> None:
        if "status" in self._resource.subresources:
            raise ValueError(f"The server would ignore this change to the status of {self}: use patch_status().")

    def _only(self, members: list[Obj]) -> Obj:
        if members:
            return members[0]
        resource = self._resource
        details = {"name": self.name, "kind": resource.plural} | ({"group": resource.group} if resource.group else {})
        message = f"{resource.plural}.{resource.group}".rstrip(".") + f' "{self.name}" not found'
        raise status_error({"code": 404, "reason": "NotFound", "message": message, "details": details})

    def _must_be_pod(self, method: str) -> None:
        if (self.api_version, self.kind) != ("v1", "Pod"):
            raise TypeError(f"{method}() is for Pods, and this is {self}.")


class Selection(ListSubject):
    """The objects of one kind that match at the moment, as a list in order of their names."""

    def __init__(self, api: Api, query: Query, where: Callable[[Obj], object] | None) -> None:
        self._api, self._where = api, where
        self._predicate = None if where is None else checked_predicate(where)
        self._query = query if query.resource.namespaced else replace(query, namespace=None)

    def __str__(self) -> str:
        query = self._query
        parts = [
            f"{query.resource.kind} objects",
            query.namespace and f"in {query.namespace}",
            query.labels and f"labelled {query.labels}",
            self._where and _describe(self._where),
        ]
        return " ".join(filter(None, parts))

    def __repr__(self) -> str:
        return f"<{self}>"

    def get(self) -> list[Obj]:
        self._note_read()
        items = filter(self._selects, self._api.list(self._query).items)
        return sorted(items, key=lambda obj: (obj["metadata"].get("namespace", ""), obj["metadata"]["name"]))

    def open_watch(self, timeout: float) -> LiveView:
        """For the waits of `kubeproof.matchers`."""
        self._note_read()
        return LiveView(self._api, self._query, where=self._selects, present=list, timeout=timeout)

    def _selects(self, obj: Obj) -> object:
        remember_secrets(obj)
        return self._predicate is None or self._predicate(obj)


def _describe(where: Callable[[Obj], object]) -> str:
    name = getattr(where, "__name__", "")
    return f"where {name}" if name.isidentifier() else "(filtered)"
