"""Subjects of assertions (values, functions, handles and selections), and the outcome of reading one."""

import inspect
import linecache
import time
import traceback
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeGuard

from kubeproof._formats.objects import Obj, title_of
from kubeproof._formats.redaction import redact_text
from kubeproof._formats.status import statuses_of

from .plain import is_object, plain
from .result import MatcherMisuse
from .settings import check_numbers

__tracebackhide__ = True

# By package and name, since none of these clients is imported.
_CONNECTION_ERRORS = {
    "aiohttp.ClientConnectionError",
    "http.IncompleteRead",
    "httpx.TransportError",
    "httpx2.TransportError",
    "kr8s.APITimeoutError",
    "kr8s.ConnectionClosedError",
    "kubernetes.ApiException",
    "requests.ConnectionError",
    "requests.Timeout",
    "ssl.SSLError",
    "urllib.URLError",
    "urllib3.HTTPError",
}


class Change(Protocol):
    """One new version of a subject. With neither `before` nor `after`, the whole state was listed again."""

    @property
    def at(self) -> float: ...
    @property
    def before(self) -> Obj | None: ...
    @property
    def after(self) -> Obj | None: ...


class Watch(Protocol):
    """A selection's watch may also have `passed_over()`: the names of the objects that its filter excluded."""

    @property
    def gap(self) -> str | None:
        """Why versions may have been missed, or None if none was."""

    def current(self) -> Any:
        """The state as of the last Change taken. Raises NotFound, or whatever prevents reading."""

    def advance(self, timeout: float) -> Change | None:
        """Take the next version, if one comes in time. The first call starts the stream."""

    def catch_up(self, timeout: float) -> Iterator[Change]:
        """Take every version up to the server's latest, or set `gap`."""

    def close(self) -> None: ...


class Watchable(Protocol):
    """A handle or a selection. Its `str` names it in failures."""

    def get(self) -> Any: ...
    def open_watch(self, timeout: float) -> Watch: ...


class StopTrying(Exception):
    """Raise this in a polled function or a predicate to fail the wait at once."""

    __module__ = "kubeproof.matchers"


class TryAgainAfter(Exception):
    """Raise this in a polled function to be called next after `seconds`, in place of the interval."""

    __module__ = "kubeproof.matchers"

    def __init__(self, seconds: float, message: str = "") -> None:
        check_numbers(seconds=seconds, may_be_zero=True)
        super().__init__(f"told to try again after {seconds:g}s{': ' if message else ''}{message}")
        self.seconds = seconds


@dataclass(slots=True)
class Returned:
    """What a function returned or a handle held, as opposed to a value that the test passed in."""

    value: Any
    # When the call began, by time.monotonic().
    since: float = 0.0


class Selected(list[Any]):
    """The members of a selection, as opposed to any other list."""


@dataclass(slots=True)
class Raised:
    error: Exception


def is_watchable(subject: object) -> TypeGuard[Watchable]:
    return hasattr(type(subject), "open_watch")


def is_unread(value: object, *, since: float = 0.0) -> bool:
    """Whether this is a handle or a selection through which no request was made after `since`."""
    return is_watchable(value) and getattr(value, "_used_at", -1.0) < since


def is_function(subject: object) -> TypeGuard[Callable[[], Any]]:
    return callable(subject) and not isinstance(subject, type) and not is_watchable(subject)


def is_async(subject: object) -> bool:
    return is_function(subject) and any(map(inspect.iscoroutinefunction, (subject, type(subject).__call__)))


def read(subject: object) -> object:
    """Read any subject once."""
    if is_watchable(subject):
        seen = call(subject.get)
        return Returned(Selected(seen.value)) if isinstance(seen, Returned) and type(seen.value) is list else seen
    return call(subject) if is_function(subject) else refuse_awaitable(subject)


def call(function: Callable[[], Any]) -> Returned | Raised:
    since = time.monotonic()
    try:
        value = function()
    except (StopTrying, TryAgainAfter):
        raise
    except Exception as error:
        return Raised(error)
    return Returned(refuse_awaitable(value), since)


async def call_async(function: Callable[[], Awaitable[Any]]) -> Returned | Raised:
    since = time.monotonic()
    try:
        value = await function()
    except (StopTrying, TryAgainAfter):
        raise
    except Exception as error:
        return Raised(error)
    return Returned(refuse_awaitable(value), since)


def refuse_awaitable(value: object) -> object:
    if inspect.iscoroutine(value):
        value.close()
        raise MatcherMisuse(
            f"Got a coroutine, {value.__name__}(), which has not run. "
            "Pass an `async def` function itself as the subject, and await the assertion."
        )
    return value


def result_of(seen: object) -> Any:
    return seen.value if isinstance(seen, Returned) else seen.error if isinstance(seen, Raised) else seen


def returned_to_user(seen: object) -> Any:
    """What an assertion returns: as `result_of`, with a selection's members in an ordinary list."""
    value = result_of(seen)
    return list(value) if isinstance(value, Selected) else value


def is_transient(error: BaseException) -> bool:
    """Whether an error may clear with time, unlike a programming error."""
    if isinstance(error, AssertionError | TryAgainAfter) or statuses_of(error):
        return True
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes and not isinstance(cause, LookupError):
        causes.append(cause)
        cause = cause.__cause__
    return any(map(_is_connection_error, causes))


def _is_connection_error(error: BaseException) -> bool:
    names = {f"{kind.__module__.partition('.')[0]}.{kind.__name__}" for kind in type(error).__mro__}
    return isinstance(error, ConnectionError | TimeoutError) or not names.isdisjoint(_CONNECTION_ERRORS)


def describe_error(error: BaseException) -> str:
    if statuses := statuses_of(error):
        return redact_text("; ".join(map(str, statuses)))
    if isinstance(error, AssertionError) and (place := _failed_line(error)):
        return redact_text(place)
    return redact_text(f"{type(error).__name__}: {error}".removesuffix(": "))


def _failed_line(error: AssertionError) -> str | None:
    frames = list(traceback.walk_tb(error.__traceback__))
    for frame, line in reversed(frames):
        if not (frame.f_globals.get("__tracebackhide__") or frame.f_locals.get("__tracebackhide__")):
            file = frame.f_code.co_filename
            return f"{Path(file).name}:{line}: {str(error) or linecache.getline(file, line).strip()}"
    return None


def name_of(subject: object) -> str:
    if is_watchable(subject):
        return str(subject)
    if is_function(subject):
        name = getattr(subject, "__name__", "<lambda>")
        return "The function" if name == "<lambda>" else f"{name}()"
    value = plain(subject)
    if isinstance(value, list | BaseException):
        return "The list" if isinstance(value, list) else "The error"
    return title_of(value) if is_object(value) else "The value"
