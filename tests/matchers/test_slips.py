"""Slips in a test that would let it pass whatever happens."""

import asyncio
import sys
from contextlib import closing, contextmanager
from functools import partial
from subprocess import CompletedProcess

import hamcrest
import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, expect
from tests.matchers.support import Scripted, obj, raising


class Unread:
    def get(self):
        return []

    def open_watch(self, timeout):
        raise NotImplementedError


@pytest.mark.parametrize(
    ("subject", "expected"),
    [(lambda: Unread(), []), ({"owner": {}}, {"owner": Unread()}), ([Unread()], m.contain_element({}))],
)
def test_a_handle_that_was_not_read_does_not_count_as_different(subject, expected):
    with pytest.raises(MatcherMisuse, match="Call its get"):
        expect(subject).not_to(expected)


def test_returning_a_matcher_is_no_success():
    with pytest.raises(MatcherMisuse, match="returned a matcher"):
        expect(lambda: m.have_len(1)).to(m.succeed())


@pytest.mark.parametrize("anything", [Exception, BaseException])
def test_a_typo_is_not_the_exception_that_was_expected(anything):
    expect(lambda: int("x")).to(m.match_error(anything))
    with pytest.raises(AttributeError):
        expect(lambda: "x".uper()).to(m.match_error(anything))


@pytest.mark.parametrize(("begin", "wrong", "right"), [(expect, "should", "to"), (m.eventually, "to", "should")])
def test_mixing_up_to_and_should_names_the_right_method(begin, wrong, right):
    assertion = begin(lambda: 1)
    with pytest.raises(AttributeError, match=rf"has no \.{wrong}\. Finish it with \.{right}\("):
        getattr(assertion, wrong)
    getattr(assertion, right)(1)


@contextmanager
def connection():
    yield


NOT_RUN = {
    "partial": partial(int, "x"),
    "map": map(int, "x"),
    "context manager": connection(),
}


@pytest.mark.parametrize("returned", NOT_RUN.values(), ids=NOT_RUN)
def test_returning_work_that_has_not_run_is_no_success(returned):
    with pytest.raises(MatcherMisuse, match="has not run"):
        expect(lambda: returned).to(m.succeed())


@pytest.mark.parametrize("returned", [hamcrest.equal_to(1), [m.equal(1)]], ids=["PyHamcrest", "in a list"])
def test_returning_other_forms_of_a_matcher_is_no_success(returned):
    with pytest.raises(MatcherMisuse, match="returned a matcher"):
        expect(lambda: returned).to(m.succeed())


def test_returning_a_list_of_coroutines_is_no_success():
    with closing(asyncio.sleep(0)) as coroutine, pytest.raises(MatcherMisuse, match="has not run"):
        expect(lambda: [coroutine]).to(m.succeed())


def test_returning_a_list_of_comparisons_gets_a_warning():
    with pytest.warns(RuntimeWarning, match="returned False among"):
        expect(lambda: [number == 1 for number in (1, 2)]).to(m.succeed())


def test_a_command_that_failed_without_raising_gets_a_warning():
    with pytest.warns(RuntimeWarning, match="exited with 2"):
        expect(lambda: CompletedProcess(["ls"], 2)).to(m.succeed())


def test_a_typo_inside_an_exception_group_is_not_the_error_that_was_expected():
    expect(raising(ExceptionGroup("tasks", [OSError()]))).to(m.have_occurred())
    with pytest.raises(ExceptionGroup):
        expect(raising(ExceptionGroup("tasks", [OSError(), NameError()]))).to(m.have_occurred())


async def identify(item):
    return item


ALWAYS_TRUE = {
    "!= with a matcher": (lambda: obj() != m.have_name("train"), "always true"),
    "partial of a matcher": (lambda: expect(obj()).not_to(partial(m.have_name, "train")), "satisfy"),
    "built-in predicate": (lambda: expect("1").not_to(str.isdigit), "satisfy"),
    "matcher in be_equivalent_to": (lambda: expect([1]).not_to(m.be_equivalent_to([m.equal(1)])), "Use equal"),
    "async identifier": (lambda: expect(["a"]).not_to(m.match_elements(identify, {"a": "a"})), "has not run"),
    "empty pattern": (lambda: m.match_regexp(""), "not empty"),
    "status in the condition's type": (lambda: m.have_condition("Ready=True"), "second argument"),
    "value in the label's key": (lambda: m.have_label("app: web"), "a key"),
    "namespace in the name": (lambda: m.have_name("team-a/train"), "without its kind or namespace"),
}


@pytest.mark.parametrize(("mistake", "hint"), ALWAYS_TRUE.values(), ids=ALWAYS_TRUE)
def test_a_check_that_could_never_fail_is_refused(mistake, hint):
    with pytest.raises(MatcherMisuse, match=hint):
        mistake()


async def await_a_watched_wait():
    await m.eventually(Scripted(obj())).should(m.have_name("train"))


async def await_a_polled_wait():
    return await m.consistently(obj).should_not(
        m.have_name("other"),
    )


async def await_an_expectation():
    await expect(1).to(1)


async def await_a_history():
    with m.record(Scripted(obj())) as history:
        await history.should_never(m.have_name("other"))


@pytest.mark.parametrize("scenario", [await_a_watched_wait, await_a_polled_wait, await_an_expectation, await_a_history])
def test_awaiting_an_assertion_that_is_not_async_says_what_to_write(scenario):
    with pytest.raises(MatcherMisuse, match=r"Drop the `await`.*asyncio\.to_thread"):
        asyncio.run(scenario())


def test_awaiting_an_unfinished_wait_says_how_to_finish_it():
    async def scenario():
        await m.eventually(obj)

    with pytest.raises(MatcherMisuse, match=r"Finish it with \.should"):
        asyncio.run(scenario())


def test_a_wait_that_is_not_async_works_in_a_coroutine_directly_and_in_a_thread():
    async def scenario():
        await asyncio.sleep(m.eventually(lambda: 0).should(0))
        return await asyncio.to_thread(m.eventually(Scripted(obj())).should, m.have_name("train"))

    assert asyncio.run(scenario()) == obj()


def test_pdb_opens_in_the_users_frame(pytester):
    pytester.makepyfile(
        test_user="""
        from kubeproof.matchers import eventually, expect, have_len

        def test_expect():
            local = "in expect"
            expect(1).to(2)

        def test_wait():
            local = "in wait"
            eventually(lambda: 1, timeout=0).should(2)

        def test_misuse():
            local = "in misuse"
            have_len("1")
        """
    )
    commands = b"p local.upper()\ncontinue\n" * 3
    run = pytester.run(sys.executable, "-m", "pytest", "--pdb", stdin=commands, timeout=60)
    run.stdout.fnmatch_lines(["*'IN EXPECT'*", "*'IN WAIT'*", "*'IN MISUSE'*"])
