"""`eventually` and `consistently`."""

from collections.abc import Callable
from typing import Any

from .._base.settings import check_numbers, settings
from .._base.subjects import Watchable, is_async, is_function, is_watchable, name_of, refuse_awaitable
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, wrong_kind
from .._general.logic import not_
from .assertion import Assertion
from .polling import poll, poll_async
from .wait_state import WaitOptions, WaitState
from .watching import watch

__tracebackhide__ = True


class Wait(Assertion):
    def __init__(self, name: str, subject: object, options: WaitOptions) -> None:
        if not (is_watchable(subject) or is_function(subject)):
            fix = "A value cannot change: pass a function that reads it, or the handle without .get()."
            raise wrong_kind(name, "a function, a handle or a selection", refuse_awaitable(subject), fix)
        super().__init__(name, ".should(...) or .should_not(...)")
        self._subject: Any = subject
        self._options = options

    def should(self, matcher: object, description: str = "") -> Any:
        """Run the wait. Returns the last value seen, or the error that was waited for."""
        return self._run(self._accept(matcher, description), description)

    def should_not(self, matcher: object, description: str = "") -> Any:
        return self._run(not_(self._accept(matcher, description)), description)

    def _run(self, matcher: Matcher, description: str) -> Any:
        def state() -> WaitState:
            return WaitState(name_of(self._subject), matcher, self._options, description)

        if is_async(self._subject):
            return self._when_awaited(lambda: poll_async(state(), self._subject))
        self._refuse_await()
        return (watch if is_watchable(self._subject) else poll)(state(), self._subject)


def eventually(
    subject: Watchable | Callable[[], object],
    *,
    timeout: float | None = None,
    interval: float | None = None,
    hold: float | None = None,
    unless: object = None,
) -> Wait:
    """Wait until the subject matches. With `hold`, it must then keep matching for that many seconds.

    A version that matches `unless`, and not what is waited for, fails the wait at once.
    """
    check_numbers(timeout=timeout, hold=hold, may_be_zero=True)
    check_numbers(interval=interval, may_be_zero=False)
    default = settings()
    options = WaitOptions(
        timeout=(default.timeout if timeout is None else timeout) * default.time_scale,
        hold=hold or None,
        interval=interval or default.interval,
        unless=None if unless is None else as_matcher(unless),
    )
    return Wait("eventually", subject, options)


def consistently(
    subject: Watchable | Callable[[], object], *, duration: float | None = None, interval: float | None = None
) -> Wait:
    """Check that the subject matches now, and all through `duration` seconds."""
    check_numbers(duration=duration, interval=interval, may_be_zero=False)
    default = settings()
    # A stated duration is part of what the test claims. The default only means "long enough on this machine".
    hold = duration or default.duration * max(default.time_scale, 1)
    return Wait("consistently", subject, WaitOptions(timeout=None, hold=hold, interval=interval or default.interval))
