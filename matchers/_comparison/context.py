"""What a nested matcher needs to know about the matchers around it."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar

from kubeproof._formats.paths import FieldPath

__tracebackhide__ = True

_T = TypeVar("_T")


class Context(NamedTuple):
    # Whether the value is a Kubernetes object or a part of one, and the path that led to it.
    in_object: bool = False
    path: FieldPath = ()
    # Whether a mismatch here would help the assertion to pass. None under PyHamcrest, whose not_ cannot be seen.
    negated: bool | None = False

    @property
    def may_be_negated(self) -> bool:
        return self.negated is not False

    def at(self, path: FieldPath) -> "Context":
        return Context(self.in_object, self.path + path, self.negated)

    def inside_object(self) -> "Context":
        return Context(True, self.path, self.negated)

    def under_negation(self) -> "Context":
        return Context(self.in_object, self.path, not self.negated)

    def run(self, function: Callable[..., _T], *args: Any) -> _T:
        """Call the function with this as the current context."""
        token = _current.set(self)
        try:
            return function(*args)
        finally:
            _current.reset(token)


TOP_LEVEL = Context()
_current = ContextVar("kubeproof matcher context", default=TOP_LEVEL)
context = _current.get
