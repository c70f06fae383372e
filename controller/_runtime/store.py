"""The objects of one kind, as last seen."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import TypeAlias, TypeVar

from kubeproof._formats.objects import Obj, title_of
from kubeproof.controller._model.meta import Key, key_of, version_of
from kubeproof.controller._runtime.views import Index, Totals

log = logging.getLogger(__name__)

T = TypeVar("T", bound=Hashable)
#: Told an object's state before and after a change. None stands for "did not exist".
Listener: TypeAlias = Callable[[Obj | None, Obj | None], None]
_Change: TypeAlias = tuple[Obj | None, Obj | None]


class Store:
    """A cache that may lag behind the server, but never goes back in time. Treat its objects as read-only.

    Add views and listeners before it is filled.
    """

    def __init__(self) -> None:
        self._objects: dict[Key, Obj] = {}
        self._complete_to = 0  # the store has seen every write up to this version
        self._lock = threading.Lock()
        self._views: list[Callable[[Key, Obj | None], None]] = []
        self._listeners: list[Listener] = []

    def get(self, key: Key) -> Obj | None:
        return self._objects.get(key)

    def named(self, name: str) -> Obj | None:
        """An object of a cluster-scoped kind."""
        return self.get(Key(name))

    def all(self) -> list[Obj]:
        with self._lock:
            return list(self._objects.values())

    def index(self, terms: Callable[[Obj], Iterable[T]]) -> Index[T]:
        index = Index(terms, self._lock)
        self._views.append(index.update)
        return index

    def totals(self, amounts: Callable[[Obj], Mapping[T, Fraction]]) -> Totals[T]:
        totals = Totals(amounts, self._lock)
        self._views.append(totals.update)
        return totals

    def listen(self, listener: Listener) -> None:
        self._listeners.append(listener)

    def take_list(self, objects: Iterable[Obj], version: int) -> None:
        """Take the whole state. What it lacks was deleted unseen, and listeners are told so with its last state."""
        listed = {key_of(obj): obj for obj in objects}
        with self._lock:
            self._complete_to = version
            changes = [self._put(key, None, version) for key in self._objects.keys() - listed.keys()]
            changes += [self._put(key, obj, version_of(obj)) for key, obj in listed.items()]
        self._announce(changes)

    def take_event(self, event: str, obj: Obj) -> None:
        with self._lock:
            self._complete_to = version_of(obj)
            change = self._put(key_of(obj), None if event == "DELETED" else obj, version_of(obj))
        self._announce([change])

    def take_reply(self, obj: Obj) -> None:
        """Take the reply to a request of our own, so that the next decision need not wait for the watch to see it."""
        with self._lock:
            # If the watch got there first, it may also have seen the object's deletion.
            is_news = version_of(obj) > self._complete_to
            change = self._put(key_of(obj), obj, version_of(obj)) if is_news else None
        self._announce([change])

    def _put(self, key: Key, after: Obj | None, version: int) -> _Change | None:
        before = self._objects.get(key)
        known = version_of(before) if before else 0
        if version < known or (after and version == known) or not (before or after):
            return None
        if after:
            after["metadata"].pop("managedFields", None)  # often half of an object's size
            self._objects[key] = after
        else:
            del self._objects[key]
        for update in self._views:
            update(key, after)
        return before, after

    def _announce(self, changes: Iterable[_Change | None]) -> None:
        # Outside the lock, because listeners look into other stores.
        for before, after in filter(None, changes):
            for listener in self._listeners:
                try:
                    listener(before, after)
                except Exception:
                    log.exception("Cannot follow a change of %s", title_of(after or before or {}))
