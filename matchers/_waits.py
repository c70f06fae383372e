"""`eventually` and `consistently`."""

from collections.abc import Callable
from typing import Any

from ._assertion import Assertion
from ._compare import as_matcher
from ._logic import not_
from ._matcher import Matcher, wrong_kind
from ._polling import poll, poll_async
from ._settings import check_numbers, settings
from ._subjects import Watchable, is_async, is_function, is_watchable, name_of, refuse_awaitable
from ._trial import Plan, Trial
from ._watching import watch

__tracebackhide__ = True


class Wait(Assertion):
    def __init__(self, name: str, subject: object, plan: Plan) -> None:
        if not (is_watchable(subject) or is_function(subject)):
            fix = "A value cannot change: pass a function that reads it, or the handle without .get()."
            raise wrong_kind(name, "a function, a handle or a selection", refuse_awaitable(subject), fix)
        super().__init__(name, ".should(...) or .should_not(...)")
        self._subject: Any = subject
        self._plan = plan

    def should(self, matcher: object, description: str = "") -> Any:
        """Run the wait. Returns the last value seen, or the error that was waited for."""
        return self._run(self._accept(matcher, description), description)

    def should_not(self, matcher: object, description: str = "") -> Any:
        return self._run(not_(self._accept(matcher, description)), description)

    def _run(self, matcher: Matcher, description: str) -> Any:
        def trial() -> Trial:
            return Trial(name_of(self._subject), matcher, self._plan, description)

        if is_async(self._subject):
            return self._when_awaited(lambda: poll_async(trial(), self._subject))
        return (watch if is_watchable(self._subject) else poll)(trial(), self._subject)


def eventually(
    subject: Watchable | Callable[[], object],
    *,
    timeout: float | None = None,
    interval: float | None = None,
    hold: float | None = None,
    unless: object = None,
) -> Wait:
    """Wait until the subject matches, and then for `hold` seconds more, all through which it must keep matching.

    A version that matches `unless`, and not what is waited for, fails the wait at once.
    """
    check_numbers(timeout=timeout, hold=hold, may_be_zero=True)
    check_numbers(interval=interval, may_be_zero=False)
    usual = settings()
    plan = Plan(
        timeout=(usual.timeout if timeout is None else timeout) * usual.time_scale,
        hold=hold or None,
        interval=interval or usual.interval,
        unless=None if unless is None else as_matcher(unless),
    )
    return Wait("eventually", subject, plan)


def consistently(
    subject: Watchable | Callable[[], object], *, duration: float | None = None, interval: float | None = None
) -> Wait:
    """Check that the subject matches now, and all through `duration` seconds."""
    check_numbers(duration=duration, interval=interval, may_be_zero=False)
    usual = settings()
    # A stated duration is part of what the test claims. The default only means "long enough on this machine".
    hold = duration or usual.duration * max(usual.time_scale, 1)
    return Wait("consistently", subject, Plan(timeout=None, hold=hold, interval=interval or usual.interval))
