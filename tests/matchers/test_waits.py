"""Waits on functions, and what all assertions share."""

import asyncio
import inspect
import re
import subprocess
import sys
import threading
import time

import httpx
import pytest
import urllib3

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, StopTrying, TryAgainAfter, configure, consistently, eventually, expect
from tests.matchers.support import LONG, TIME_LIMIT, Scripted, api_error, failure_of, in_turn, obj, raising

pytestmark = TIME_LIMIT


@pytest.fixture(autouse=True)
def _quick():
    with configure(interval=0.001):
        yield


def test_eventually_calls_once_per_attempt_and_returns_the_last_value():
    subject = in_turn(1, 2, 3, 4)
    assert eventually(subject).should(m.satisfy_any(0, 3)) == 3
    assert subject.calls == 3


@pytest.mark.parametrize(
    "error",
    [
        AssertionError("not yet"),
        api_error(),
        ConnectionResetError(),
        TimeoutError(),
        urllib3.exceptions.MaxRetryError(None, "/"),
        httpx.ConnectError("refused"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_a_transient_error_is_retried_and_satisfies_no_negation(error):
    assert eventually(in_turn(error, error, 1)).should(m.succeed()) == 1
    failure_of(lambda: eventually(raising(error), timeout=0.01).should_not(1))


@pytest.mark.parametrize("error", [NameError("typo"), KeyError("status"), LookupError("kind"), FileNotFoundError()])
def test_a_programming_error_ends_a_wait_at_once(error):
    with pytest.raises(type(error)):
        eventually(raising(error), timeout=LONG).should(m.succeed())


def test_misuse_ends_a_wait_at_once():
    with pytest.raises(MatcherMisuse, match="returned False"):
        eventually(lambda: False, timeout=LONG).should(m.succeed())


def test_eventually_retries_what_is_undecided():
    assert eventually(in_turn({}, {"a": 1}, {"a": 2})).should_not(m.have_field("a", 1)) == {"a": 2}


@pytest.mark.parametrize("wait", [eventually, consistently, m.record])
@pytest.mark.parametrize("value", [1, obj(), [], dict])
def test_a_wait_refuses_a_value(wait, value):
    with pytest.raises(MatcherMisuse, match="a handle"):
        wait(value)


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), "5s", True])
@pytest.mark.parametrize(
    ("function", "option"),
    [(eventually, "timeout"), (eventually, "hold"), (eventually, "interval"), (consistently, "duration")],
)
def test_a_bad_time_is_refused(function, option, seconds):
    with pytest.raises(MatcherMisuse, match=option):
        function(lambda: 1, **{option: seconds})


def test_eventually_calls_once_more_at_the_deadline():
    assert eventually(in_turn(1, 2), timeout=0.3, interval=LONG).should(2) == 2


def test_consistently_calls_once_more_at_the_deadline():
    failure_of(lambda: consistently(in_turn(1, 2), duration=0.02, interval=LONG).should(1))


def test_a_timeout_of_zero_calls_once():
    subject = in_turn(1, 2)
    failure_of(lambda: eventually(subject, timeout=0).should(2))
    assert subject.calls == 1


def test_consistently_lasts_its_duration():
    start = time.monotonic()
    assert consistently(lambda: 1, duration=0.05).should_not(2) == 1
    assert time.monotonic() - start >= 0.05


@pytest.mark.parametrize("lapse", [2, api_error(), AssertionError()], ids=["mismatch", "API error", "failed assert"])
def test_consistently_fails_at_the_first_lapse(lapse):
    failure_of(lambda: consistently(in_turn(1, 1, lapse, 1), duration=LONG).should(1))


def test_a_hold_begins_when_the_state_is_reached():
    start = time.monotonic()
    assert eventually(in_turn(0, 1), hold=0.05).should(1) == 1
    assert time.monotonic() - start >= 0.05


def test_a_lapse_during_the_hold_fails_the_wait():
    assert "for the whole" in failure_of(lambda: eventually(in_turn(0, 1, 1, 0, 1), hold=LONG).should(1))


def test_a_terminal_state_ends_the_wait():
    message = failure_of(lambda: eventually(in_turn("new", "failed"), timeout=LONG, unless="failed").should("done"))
    assert 'never will: it came to equal "failed"' in message


def test_the_awaited_state_passes_even_if_it_is_terminal():
    assert eventually(in_turn(api_error(), "done"), unless=m.be_element_of("done", "failed")).should("done") == "done"


@pytest.mark.parametrize("matcher", [m.succeed(), m.have_occurred(), m.not_(1)], ids=str)
def test_stop_trying_fails_whatever_the_matcher(matcher):
    assert "beyond repair" in failure_of(
        lambda: eventually(raising(StopTrying("beyond repair")), timeout=LONG).should(matcher)
    )


def test_stop_trying_may_come_from_a_predicate():
    stop = m.satisfy(lambda _: raising(StopTrying("no use"))())
    assert "no use" in failure_of(lambda: eventually(Scripted(obj()), timeout=LONG).should(stop))


def test_try_again_after_replaces_the_interval():
    assert eventually(in_turn(TryAgainAfter(0.01), 1), timeout=LONG, interval=LONG).should(1) == 1


def test_try_again_after_is_not_an_error_that_occurred():
    busy = raising(TryAgainAfter(LONG, "busy"))
    assert "busy" in failure_of(lambda: eventually(busy, timeout=0.01).should(m.have_occurred()))


def test_try_again_after_does_not_satisfy_consistently():
    busy = raising(TryAgainAfter(LONG, "busy"))
    assert "busy" in failure_of(lambda: consistently(busy, duration=0.01).should_not(1))


@pytest.mark.parametrize(
    ("scale", "wait", "options", "seconds"),
    [
        pytest.param(3, eventually, {}, "0.03", id="default timeout is scaled"),
        pytest.param(3, eventually, {"timeout": 0.02}, "0.06", id="stated timeout is scaled"),
        pytest.param(3, consistently, {}, "0.03", id="default duration is stretched"),
        pytest.param(0.5, consistently, {}, "0.01", id="default duration is not shortened"),
        pytest.param(3, consistently, {"duration": 5}, "5", id="stated duration is not scaled"),
    ],
)
def test_the_time_scale(scale, wait, options, seconds):
    with configure(time_scale=scale, timeout=0.01, duration=0.01):
        message = failure_of(lambda: wait(lambda: 1, **options).should(2))
    assert re.search(r"(?:within|whole) ([\d.]+)s", message)[1] == seconds


def test_a_setting_returns_to_its_outer_value_when_the_block_ends():
    with configure(timeout=0.01):
        with configure(timeout=0.02):
            pass
        assert "within 0.01s" in failure_of(lambda: eventually(lambda: 1).should(2))


@pytest.mark.parametrize("subject", [obj, Scripted(obj())], ids=["polled", "watched"])
def test_an_abort_ends_a_sleeping_wait_in_another_thread(subject):
    messages = []

    def wait():
        messages.append(failure_of(lambda: consistently(subject, duration=LONG, interval=LONG).should(obj())))

    with configure(abort=in_turn(None, None, "the controller exited:\nits last words")):
        thread = threading.Thread(target=wait, daemon=True)
        thread.start()
        thread.join(30)
    assert messages[0].splitlines()[0].endswith("the controller exited:")
    assert "its last words" in messages[0]


def test_async_subjects_are_awaited():
    outcomes = in_turn(api_error(), 1, 2)

    async def subject():
        await asyncio.sleep(0)
        return outcomes()

    async def scenario():
        assert await eventually(subject).should(2) == 2
        await consistently(subject, duration=0.01).should(2)
        await expect(subject).not_to(1)
        await eventually(subject, timeout=0.01).should(3)

    assert "subject() did not equal 3" in failure_of(lambda: asyncio.run(scenario()))


def test_a_coroutine_that_hangs_is_cancelled():
    async def hang():
        await asyncio.sleep(LONG)

    assert "never returned" in failure_of(lambda: asyncio.run(eventually(hang, timeout=0.01).should(m.have_occurred())))


@pytest.mark.parametrize(
    "assertion",
    [
        pytest.param(lambda check: expect(lambda: check()).to(m.succeed()), id="returned by the subject"),
        pytest.param(lambda check: expect(check()).not_to(1), id="given to expect"),
        pytest.param(lambda check: eventually(check()), id="given to eventually"),
    ],
)
def test_a_coroutine_that_would_never_run_is_misuse(assertion):
    async def check():
        raise AssertionError

    with pytest.raises(MatcherMisuse, match="has not run"):
        assertion(check)


def test_unfinished_assertions_are_reported_with_their_lines():
    async def subject():
        return 1

    messages = []
    with configure(on_unfinished=messages.append):
        line = inspect.currentframe().f_lineno
        eventually(lambda: 1)
        expect(1).to  # noqa: B018
        consistently(subject).should(2).close()
        with m.record(Scripted(obj())):
            expect(1).to(1)
            asyncio.run(eventually(subject).should(1))
    assert [message.split(" checks")[0].split(" has")[0] for message in messages] == [
        f"{__file__}:{line + offset}: {name}(...)"
        for offset, name in enumerate(["eventually", "expect", "consistently", "record"], 1)
    ]
    assert "awaited" in messages[2]


def test_a_history_that_outlives_a_test_is_due_only_when_its_own_block_ends():
    first_test, last_test = [], []
    with m.configure(on_unfinished=first_test.append):
        history = m.record(Scripted(obj())).__enter__()
    with m.configure(on_unfinished=last_test.append):
        history.__exit__(None)

    assert (len(first_test), len(last_test)) == (0, 1)


def test_without_pytest_an_unfinished_assertion_warns_and_no_client_is_imported():
    script = "import sys, kubeproof.matchers as m\nm.expect(1)\nprint({'pytest', 'kubernetes'} & set(sys.modules))"
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "<string>:2: expect(...) checks nothing" in run.stderr
    assert run.stdout == "set()\n"
