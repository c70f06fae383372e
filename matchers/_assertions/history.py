"""`record`: every version of a subject while a block runs."""

from typing import Any, NoReturn, Self

from .._base.result import Detail, MatcherMisuse, MatchResult, because
from .._base.settings import settings
from .._base.show import count
from .._base.subjects import Change, Raised, Watch, Watchable, is_transient, is_watchable, returned_to_user
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge_subject, wrong_kind
from .._comparison.members import AnswerCache
from .._failures.failure import failure, negative_phrase
from .._failures.timeline import Timeline
from .._general.logic import not_
from .assertion import Assertion
from .wait_state import gap_result, server_timeout
from .watching import state_of

__tracebackhide__ = True


class History(Assertion):
    """The versions since the `with` block began. Assert on them inside the block or after it."""

    def __init__(self, subject: Watchable) -> None:
        super().__init__("record", ".should_pass_through(...), .should_never(...) or .should_always(...)")
        self._subject = subject
        self._stream: Watch | None = None
        self._timeline = Timeline()
        self._versions: list[tuple[float, object]] = []
        self._cache = AnswerCache()
        self._gap: str | None = None
        self._was_read = False

    def __enter__(self) -> Self:
        if self._versions:
            raise MatcherMisuse("A history is recorded once. Call record(...) again for another.")
        self._mark_finished()  # until the block ends, which in a module's fixture is after its first test
        self._timeline = Timeline()
        try:
            self._stream = stream = self._subject.open_watch(server_timeout())
            self._timeline.note_first(self._keep(stream, None))
            if change := stream.advance(0):
                self._timeline.note_change(change, self._keep(stream, change))
        except BaseException:
            if self._stream:
                self._stream.close()
            self._stream = None
            raise
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._catch_up()
                if not self._was_read:
                    self._require_ending()
            else:
                self._gap = "the recording was cut short by an error"
        finally:
            if self._stream:
                self._stream.close()
            self._stream = None
            self._timeline.stop()

    @property
    def versions(self) -> list[Any]:
        """Each state in order. Where the object was missing, that is the NotFound error."""
        return [returned_to_user(seen) for _, seen in self._complete()]

    def should_pass_through(self, *states: object) -> None:
        """Each of these matched a later version than the one before it. Other versions may lie between."""
        versions = iter(self._complete())
        if not states:
            raise MatcherMisuse("should_pass_through needs at least one state.")
        matchers = [as_matcher(state) for state in states]
        for position, matcher in enumerate(matchers):
            if not any(judge_subject(matcher, seen).holds for _, seen in versions):
                self._fail_to_reach(matchers, position)

    def should_always(self, matcher: object) -> None:
        versions = self._complete()
        self._check_all(as_matcher(matcher), versions)

    def should_never(self, matcher: object) -> None:
        versions = self._complete()
        self._check_all(not_(matcher), versions)

    def _check_all(self, matcher: Matcher, versions: list[tuple[float, object]]) -> None:
        for at, seen in versions:
            if not (result := judge_subject(matcher, seen)).holds:
                when = f"at {max(at - self._timeline.start, 0):.2f}s"
                self._fail(f"{negative_phrase(str(matcher))} in every version: it failed {when}", result, seen)
        if reason := settings().inconclusive():
            self._fail("has a history that cannot be trusted", because(None, reason.__str__), versions[-1][1])

    def _fail_to_reach(self, matchers: list[Matcher], position: int) -> NoReturn:
        last = self._versions[-1][1]
        after = f", after it came to {matchers[position - 1]}" if position else ""
        progress = f"reached {position} of {count(len(matchers), 'state')} in {count(len(self._versions), 'version')}"
        latest = judge_subject(matchers[position], last)
        result = MatchResult(False, lambda: [Detail(progress), *([] if latest.holds else latest.explain())])
        self._fail(f"never came to {matchers[position]}{after}", result, last)

    def _complete(self) -> list[tuple[float, object]]:
        self._mark_finished()
        self._was_read = True
        self._refuse_await()
        if not self._versions:
            raise MatcherMisuse("Nothing was recorded. Write `with record(subject) as history:` around the action.")
        self._catch_up()
        last = self._versions[-1][1]
        if self._gap:
            self._fail("has no complete history: the watch had a gap", gap_result(self._gap), last)
        if reason := settings().abort():
            self._fail("has a history that cannot be trusted", because(None, reason.__str__), last)
        return self._versions

    def _catch_up(self) -> None:
        if self._stream:
            for change in self._stream.catch_up(server_timeout()):
                self._timeline.note_change(change, self._keep(self._stream, change))
            self._gap = self._gap or self._stream.gap

    def _keep(self, stream: Watch, change: Change | None) -> object:
        seen = state_of(stream, self._cache, change)
        if isinstance(seen, Raised) and not is_transient(seen.error):
            raise seen.error
        self._versions.append((change.at if change else self._timeline.start, seen))
        return seen

    def _fail(self, what: str, result: MatchResult, seen: object) -> NoReturn:
        raise failure(f"{self._subject} {what}.", result, seen, timeline=self._timeline)


def record(subject: Watchable) -> History:
    """Open `with record(subject) as history:` before an action, to assert on every version that it causes."""
    if not is_watchable(subject):
        raise wrong_kind("record", "a handle or a selection", subject, "Polling a function would miss versions.")
    return History(subject)
