"""`expect`, and the base class of all assertions, which reports those that are never finished."""

import inspect
import warnings
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Any, NoReturn

from hamcrest.core.matcher import Matcher as HamcrestMatcher

from .._base.callers import is_awaited, user_frame
from .._base.result import MatcherMisuse
from .._base.settings import settings
from .._base.subjects import call_async, is_async, name_of, read, result_of, returned_to_user
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge_subject, wrong_kind
from .._failures.failure import failure, negative_phrase
from .._general.logic import not_

__tracebackhide__ = True


class Assertion:
    """If it is never finished, that is reported to `on_unfinished`, or without that setting as a warning."""

    _reminder: str | None = None

    def __init__(self, name: str, ending: str) -> None:
        caller = user_frame()
        self._where = f"{caller.f_code.co_filename}:{caller.f_lineno}: {name}(...)"
        self._ending = ending
        if is_awaited():
            raise MatcherMisuse(f"{self._where} cannot be awaited, and checks nothing. Finish it with {ending}.")
        self._require_ending()

    def __bool__(self) -> NoReturn:
        self._mark_finished()
        raise MatcherMisuse(
            f"{self._where} is neither true nor false. Drop the `assert` and finish it with {self._ending}."
        )

    if not TYPE_CHECKING:  # or a type checker would let any name through

        def __getattr__(self, name: str) -> NoReturn:
            if name.startswith("_"):
                raise AttributeError(name)
            raise AttributeError(f"{self._where} has no .{name}. Finish it with {self._ending}.")

    def __del__(self) -> None:
        if self._reminder and self._unfinished is None:
            warnings.warn(self._reminder, RuntimeWarning, stacklevel=1)

    def _require_ending(self) -> None:
        """It must be finished before the innermost `configure` block with `on_unfinished` ends."""
        self._unfinished = settings().unfinished
        self._mark_unfinished(f"checks nothing until it is finished with {self._ending}.")

    def _mark_unfinished(self, reminder: str) -> None:
        self._reminder = f"{self._where} {reminder}"
        if self._unfinished is not None:
            self._unfinished[self] = self._reminder

    def _mark_finished(self) -> None:
        self._reminder = None
        if self._unfinished is not None:
            self._unfinished.pop(self, None)

    def _accept(self, expected: object, description: object) -> Matcher:
        self._mark_finished()
        if not isinstance(description, str):
            raise wrong_kind("The description", "text", description, "Combine matchers with satisfy_all.")
        return as_matcher(expected)

    def _refuse_await(self) -> None:
        """For an assertion that runs at once, and so returns nothing that could be awaited."""
        if is_awaited():
            raise MatcherMisuse(
                f"{self._where} cannot be awaited, since its subject is not an `async def` function. Drop the `await`. "
                "To keep the event loop running meanwhile, write "
                "`await asyncio.to_thread(eventually(subject).should, matcher)`."
            )

    def _when_awaited(self, run: Callable[[], Awaitable[Any]]) -> Coroutine[Any, Any, Any]:
        async def assertion() -> Any:
            self._mark_finished()
            return await run()

        self._mark_unfinished("has an async subject, and checks nothing until it is awaited.")
        return assertion()


class Expectation(Assertion):
    def __init__(self, subject: object) -> None:
        super().__init__("expect", ".to(...) or .not_to(...)")
        self._subject = subject

    def to(self, matcher: object, description: str = "") -> Any:
        """Judge the subject once. Returns its value, or the error that it was expected to raise."""
        return self._check(self._accept(matcher, description), description)

    def not_to(self, matcher: object, description: str = "") -> Any:
        return self._check(not_(self._accept(matcher, description)), description)

    def _check(self, matcher: Matcher, description: str) -> Any:
        subject: Any = self._subject

        def conclude(seen: object) -> Any:
            result = judge_subject(matcher, seen)
            if not result.holds:
                raise failure(
                    lambda: f"{name_of(subject)} {negative_phrase(str(matcher))}.",
                    result,
                    seen,
                    description=description,
                )
            return returned_to_user(seen)

        async def conclude_async() -> Any:
            return conclude(await call_async(subject))

        if is_async(subject):
            return self._when_awaited(conclude_async)
        seen = read(subject)
        if not inspect.isawaitable(result_of(seen)):
            self._refuse_await()
        return conclude(seen)


def expect(subject: object) -> Expectation:
    """Begin an assertion on a value, on what a function returns or raises, or on a handle's present state."""
    if isinstance(subject, HamcrestMatcher | Assertion):
        fix = (
            "A history has assertions of its own."
            if isinstance(subject, Assertion)
            else "The matcher goes in .to(...)."
        )
        raise wrong_kind("expect", "a value, a function or a handle", subject, fix)
    return Expectation(subject)
