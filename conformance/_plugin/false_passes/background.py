"""Errors in threads, pools, asyncio tasks and finalizers that never reach the test."""

import asyncio
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.pool import ApplyResult, MapResult
from types import CoroutineType, FrameType
from typing import Any
from weakref import WeakKeyDictionary

import pytest

from kubeproof.conformance._plugin.usage import is_users_code, uses_kubeproof

__tracebackhide__ = True

# A failed assertion, or a mistake in the test's code that kept one from running. A test may ignore any other error
# on purpose, such as that of the loser in a race to create an object.
_FAILURES = (AssertionError, pytest.fail.Exception, NameError, TypeError, AttributeError, LookupError)
_JOIN_TIMEOUT = 2.0
# An error in one of these fails whichever test is running, which must then name the right one.
_OUTLIVED_THEIR_TEST: WeakKeyDictionary[threading.Thread, str] = WeakKeyDictionary()


@dataclass
class _Error:
    error: BaseException
    where: str
    is_retrieved: Callable[[], bool] = lambda: False
    # pytest itself warns of some errors.
    needs_warning: bool = True
    on_reported: Callable[[], object] = lambda: None


class BackgroundErrors:
    def __init__(self, item: pytest.Item) -> None:
        self._item = item
        self._errors: list[_Error] = []
        self._threads_before_call: set[threading.Thread] | None = None
        self._errors_before_call = 0
        self._has_failed = False

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Python has a hook for some of these errors, but none for a future whose result nobody asks for."""
        with pytest.MonkeyPatch.context() as patch:
            self._record_threads(patch)
            self._record_finalizers(patch)
            self._record_futures(patch)
            self._record_pool_results(patch)
            self._record_tasks(patch)
            yield

    def before_call(self) -> None:
        self._threads_before_call = set(threading.enumerate())
        self._errors_before_call = len(self._errors)
        self._has_failed = False

    def ignore_from_now_on(self) -> None:
        """The test has not passed, and probably did not get to retrieve its errors."""
        self._has_failed = True

    def after_call(self) -> None:
        """Errors from set-up are left until after teardown, where their fixture may still retrieve them."""
        self._report(first=self._errors_before_call)

    def after_teardown(self) -> None:
        if self._has_failed:
            self._errors.clear()
            return
        running = self._join_threads()
        self._report(first=0)
        for thread in running:
            _OUTLIVED_THEIR_TEST[thread] = self._item.nodeid
            frames = _frames_of(thread)
            message = f"The thread {thread.name} was still running when its test ended. Join it, so that it can fail."
            # The garbage collector may finalize an assertion in any thread.
            if any(_is_in_matchers(frame) and frame.f_code.co_name != "__del__" for frame in frames):
                pytest.fail(message, pytrace=False)
            if (own := _users_frames(frames)) and not thread.daemon and uses_kubeproof(self._item):
                warnings.warn_explicit(message, RuntimeWarning, own[0].f_code.co_filename, own[0].f_lineno)

    def _join_threads(self) -> list[threading.Thread]:
        """Give the test's own threads a moment to end. Returns those that have not."""
        before = self._threads_before_call
        started = [] if before is None else [thread for thread in threading.enumerate() if thread not in before]
        deadline = time.monotonic() + _JOIN_TIMEOUT
        for thread in started:
            is_busy = isinstance(thread, threading.Timer) or _users_frames(_frames_of(thread))
            if is_busy and not thread.daemon and uses_kubeproof(self._item):
                thread.join(max(deadline - time.monotonic(), 0))
        return [thread for thread in started if thread.is_alive()]

    def _report(self, *, first: int) -> None:
        errors = self._errors[first:]
        del self._errors[first : first + len(errors)]
        failures = []
        for each in (each for each in errors if not each.is_retrieved()):
            steps = list(traceback.walk_tb(each.error.__traceback__))
            own = [(frame.f_code.co_filename, line) for frame, line in steps if _users_frames([frame])]
            in_matchers = any(_is_in_matchers(frame) for frame, _ in steps)
            # An error from another process has no frames.
            if not (in_matchers or ((own or not steps) and uses_kubeproof(self._item))):
                continue
            each.on_reported()
            if in_matchers or isinstance(each.error, _FAILURES):
                each.error.add_note(f"This was raised in {each.where}, and never reached the test.")
                failures.append(each.error)
            elif own and each.needs_warning:
                message = f"{type(each.error).__name__} was raised in {each.where}, and never reached the test."
                warnings.warn_explicit(message, RuntimeWarning, *own[-1])
        if failures:
            self._has_failed = True
            raise failures[0]

    def _record_threads(self, patch: pytest.MonkeyPatch) -> None:
        previous = threading.excepthook

        def excepthook(event: threading.ExceptHookArgs) -> None:
            if event.exc_value:
                if event.thread and (test := _OUTLIVED_THEIR_TEST.get(event.thread)):
                    event.exc_value.add_note(f"Its thread was started by an earlier test, {test}.")
                self._errors.append(_Error(event.exc_value, "a thread", needs_warning=False))
            previous(event)

        patch.setattr(threading, "excepthook", excepthook)

    def _record_finalizers(self, patch: pytest.MonkeyPatch) -> None:
        previous_hook = sys.unraisablehook
        previous_warn = vars(warnings)["_warn_unawaited_coroutine"]

        def unraisablehook(event: "sys.UnraisableHookArgs") -> None:
            if isinstance(event.exc_value, AssertionError | pytest.fail.Exception):
                self._errors.append(_Error(event.exc_value, "a finalizer"))
            previous_hook(event)

        def warn_unawaited(coroutine: "CoroutineType[Any, Any, Any]") -> None:
            code, frame = coroutine.cr_code, coroutine.cr_frame
            if frame and _users_frames([frame]):
                where = f"{code.co_filename}:{code.co_firstlineno}"
                error = AssertionError(f"{where}: {code.co_name}() was called but never awaited, so it did not run.")
                self._errors.append(_Error(error, "a finalizer"))
            previous_warn(coroutine)

        patch.setattr(sys, "unraisablehook", unraisablehook)
        patch.setattr(warnings, "_warn_unawaited_coroutine", warn_unawaited)

    def _record_futures(self, patch: pytest.MonkeyPatch) -> None:
        def on_failure(future: Future[Any], exception: BaseException | None) -> None:
            if exception:
                where = "a future whose result() nobody asked for"
                self._errors.append(_Error(exception, where, lambda: hasattr(future, "_kubeproof_retrieved")))

        def on_retrieval(future: Future[Any], *_: object, **__: object) -> None:
            # wait() looks at the exception, but does not pass it on.
            if future.done() and sys._getframe(2).f_code.co_qualname.partition(".")[0] != "wait":
                vars(future)["_kubeproof_retrieved"] = True

        def on_cancel(future: Future[Any]) -> None:
            # map() cancels the other futures as it raises the first error, which stands for them all.
            if isinstance(sys.exception(), _FAILURES):
                vars(future)["_kubeproof_retrieved"] = True

        _observe(patch, Future, "set_exception", before=on_failure)
        _observe(patch, Future, "result", after=on_retrieval)
        _observe(patch, Future, "exception", after=on_retrieval)
        _observe(patch, Future, "cancel", before=on_cancel)

    def _record_pool_results(self, patch: pytest.MonkeyPatch) -> None:
        def on_result(result: Any, _: int, outcome: tuple[bool, Any]) -> None:
            succeeded, value = outcome
            if not succeeded and not result._error_callback:
                where = "a pool's task whose get() nobody called"
                self._errors.append(_Error(value, where, lambda: hasattr(result, "_kubeproof_retrieved")))

        def on_retrieval(result: Any, *_: object, **__: object) -> None:
            if result.ready():
                result._kubeproof_retrieved = True

        for kind in (ApplyResult, MapResult):
            _observe(patch, kind, "_set", before=on_result)
        _observe(patch, ApplyResult, "get", after=on_retrieval)
        _observe(patch, ApplyResult, "successful", after=on_retrieval)

    def _record_tasks(self, patch: pytest.MonkeyPatch) -> None:
        def on_done(task: Any) -> None:
            # asyncio clears this flag when the exception is retrieved, and also in cancel().
            if task._log_traceback:
                task.cancel = lambda msg=None: False
                where = "an asyncio task that nobody awaited"
                error = _Error(task._exception, where, lambda: not task._log_traceback, on_reported=task.exception)
                self._errors.append(error)

        def watching(create: Callable[..., Any]) -> Callable[..., Any]:
            def create_and_watch(*args: object, **kwargs: object) -> Any:
                task = create(*args, **kwargs)
                task.add_done_callback(on_done)
                return task

            return create_and_watch

        def on_unhandled(_: object, context: dict[str, Any]) -> None:
            # A task is reported when it is garbage-collected, which can be during a later test.
            if "exception" in context and not isinstance(context.get("future"), asyncio.Task):
                self._errors.append(_Error(context["exception"], "an event loop"))

        loop = asyncio.BaseEventLoop
        for name in ("create_task", "run_in_executor"):
            patch.setattr(loop, name, watching(getattr(loop, name)))
        _observe(patch, loop, "default_exception_handler", before=on_unhandled)


def _observe(
    patch: pytest.MonkeyPatch,
    owner: type,
    name: str,
    *,
    before: Callable[..., None] = lambda *_, **__: None,
    after: Callable[..., None] = lambda *_, **__: None,
) -> None:
    """Have a method's arguments passed to `before` and `after`, without changing what it does."""
    method = getattr(owner, name)

    def observed(*args: object, **kwargs: object) -> object:
        before(*args, **kwargs)
        try:
            return method(*args, **kwargs)
        finally:
            after(*args, **kwargs)

    patch.setattr(owner, name, observed)


def _frames_of(thread: threading.Thread) -> list[FrameType]:
    innermost = sys._current_frames().get(thread.ident or 0)
    return [frame for frame, _ in traceback.walk_stack(innermost)] if innermost else []


def _users_frames(frames: list[FrameType]) -> list[FrameType]:
    return [frame for frame in frames if is_users_code(frame.f_code) and not _module_of(frame).startswith("kubeproof.")]


def _is_in_matchers(frame: FrameType) -> bool:
    return _module_of(frame).startswith("kubeproof.matchers.")


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))
