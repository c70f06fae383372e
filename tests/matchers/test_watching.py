"""Waits and histories on scripted watches."""

import random

import pytest

from kubeproof import matchers as m
from kubeproof.matchers import MatcherMisuse, consistently, eventually, have_phase, record
from kubeproof.matchers._comparison.matcher import judge_subject
from tests.matchers.support import (
    LONG,
    TIME_LIMIT,
    Gap,
    Scripted,
    ScriptedSelection,
    failure_of,
    in_phase,
    in_turn,
    raising,
)
from tests.objects import config_map

pytestmark = TIME_LIMIT

A, B, C = map(in_phase, "ABC")
EXPIRED = Gap("410 Gone")


def test_eventually_returns_the_version_that_matched():
    subject = Scripted(None, A, B, C)
    assert eventually(subject, timeout=LONG, interval=LONG).should(have_phase("B")) == B
    assert subject.open_watches == 0


def test_a_missing_object_satisfies_only_not_found():
    eventually(Scripted(A, None)).should(m.be_not_found_error())
    assert "not found" in failure_of(lambda: eventually(Scripted(A, None), timeout=0.01).should_not(have_phase("A")))


def test_at_its_deadline_a_wait_catches_up_with_the_server():
    assert eventually(Scripted(A, late=[B]), timeout=0.01).should(have_phase("B")) == B


@pytest.mark.parametrize("script", [{"versions": [A, B, A]}, {"versions": [B, A]}, {"versions": [A], "late": [B, A]}])
def test_consistently_judges_the_first_state_and_every_version(script):
    subject = Scripted(*script["versions"], late=script.get("late", ()))
    assert 'found "B"' in failure_of(lambda: consistently(subject, duration=0.01).should(have_phase("A")))
    assert subject.open_watches == 0


def test_a_hold_catches_up_too():
    failure_of(lambda: eventually(Scripted(A, B, late=[A, B]), timeout=LONG, hold=0.01).should(have_phase("B")))


def test_a_quiet_subject_is_judged_again_each_interval():
    clock = in_turn(False, False, True)
    eventually(Scripted(A), timeout=LONG, interval=0.001).should(m.satisfy(lambda _: clock()))
    clock = in_turn(False, False, True)
    eventually(ScriptedSelection([A]), timeout=LONG, interval=0.001).should(m.have_each(m.satisfy(lambda _: clock())))


def recorded(subject):
    with record(subject) as history:
        pass
    return history


CLAIMS_ABOUT_EVERY_VERSION = {
    "consistently": lambda subject: consistently(subject, duration=0.01).should(have_phase("A")),
    "hold": lambda subject: eventually(subject, hold=0.01).should(have_phase("A")),
    "should_never": lambda subject: recorded(subject).should_never(have_phase("B")),
    "should_pass_through": lambda subject: recorded(subject).should_pass_through(have_phase("A")),
    "versions": lambda subject: recorded(subject).versions,
}


@pytest.mark.parametrize("claim", CLAIMS_ABOUT_EVERY_VERSION.values(), ids=CLAIMS_ABOUT_EVERY_VERSION)
@pytest.mark.parametrize("is_late", [False, True], ids=["while watching", "while catching up"])
def test_a_gap_fails_a_claim_about_every_version(claim, is_late):
    subject = Scripted(A, late=[EXPIRED]) if is_late else Scripted(A, EXPIRED)
    assert "may have been missed: 410 Gone" in failure_of(lambda: claim(subject))


def test_a_gap_before_the_state_is_reached_is_harmless():
    subject = Scripted(A, EXPIRED, B)
    assert eventually(subject, hold=0.01).should(have_phase("B")) == B
    assert subject.open_watches == 0


def test_a_change_to_one_member_judges_only_that_member():
    judged = []
    done = m.satisfy(lambda member: judged.append(member) or member["status"]["phase"] == "B")
    names = [f"s{index}" for index in range(200)]
    subject = ScriptedSelection([in_phase("A", name) for name in names], *(in_phase("B", name) for name in names))
    members = eventually(subject, timeout=LONG, interval=LONG).should(m.have_each(done))
    assert (len(judged), len(members), type(members)) == (400, 200, list)


def test_a_timeline_is_bounded_and_keeps_both_ends():
    subject = Scripted(*(in_phase(str(index)) for index in range(2000)))
    with pytest.raises(AssertionError) as caught:
        eventually(subject, timeout=0.01).should(have_phase("done"))
    times, texts = zip(*caught.value.timeline, strict=True)
    assert (texts[1], texts[5], texts[-1]) == (
        'phase -> "1"',
        "... 1980 more changes (-vv shows all)",
        'phase -> "1999"',
    )
    assert len(texts) == 21
    assert list(times) == sorted(times)


def test_no_value_is_formatted_unless_the_wait_fails():
    class Unprintable:
        __repr__ = raising(RuntimeError("formatted"))

    eventually(Scripted({"a": Unprintable()}, {"a": 1})).should(m.have_field("a", 1))


@pytest.fixture
def history():
    with record(subject := Scripted(A, B, late=[A, C])) as history:
        pass
    assert subject.open_watches == 0
    return history


def test_a_history_has_every_version(history):
    assert history.versions == [A, B, A, C]
    history.should_pass_through(have_phase("B"), have_phase("C"))
    history.should_pass_through(A, A)
    history.should_always(m.have_name("train"))
    history.should_never(have_phase("D"))


@pytest.mark.parametrize("phases", ["CB", "BB", "D"])
def test_states_must_come_in_order_and_each_in_its_own_version(history, phases):
    assert "never came to" in failure_of(lambda: history.should_pass_through(*map(have_phase, phases)))


def test_should_never_shows_the_version_that_matched(history):
    assert 'found "B"' in failure_of(lambda: history.should_never(have_phase("B")))


def test_should_always_shows_the_version_that_did_not_match(history):
    assert 'found "B"' in failure_of(lambda: history.should_always(have_phase("A")))


def test_an_undecided_version_fails_should_never(history):
    assert "absent" in failure_of(lambda: history.should_never(m.have_field("status.phse", "B")))


def test_a_history_may_be_checked_inside_its_block():
    with record(Scripted(None, late=[A, None])) as history:
        history.should_pass_through(m.be_not_found_error(), have_phase("A"), m.be_not_found_error())


def test_a_history_that_was_never_opened_is_misuse():
    with pytest.raises(MatcherMisuse, match="with record"):
        record(Scripted(A)).should_never(have_phase("B"))


def test_a_history_that_an_error_cut_short_fails():
    with pytest.raises(KeyError), record(subject := Scripted(A, late=[B])) as history:
        raise KeyError
    assert "cut short" in failure_of(lambda: history.should_never(have_phase("B")))
    assert subject.open_watches == 0


@pytest.mark.parametrize("over", [m.have_each, m.contain_element])
def test_cached_answers_for_a_selection_agree_with_judging_every_member(kube, over):
    choices = random.Random(7)
    with record(kube.all("ConfigMap", labels="kept")) as history:
        for _ in range(60):
            data = choices.choice([{"n": "yes"}, {"n": "yes"}, {"n": "no"}, {"other": "undecided"}])
            labels = choices.choice([{"kept": "yes"}, {"kept": "yes"}, {}])
            kube.apply(config_map(choices.choice("ab"), data=data, labels=labels))
    matcher = over(m.have_field("data.n", "yes"))

    followed = [judge_subject(matcher, seen).holds for _, seen in history._complete()]

    assert followed == [judge_subject(matcher, version).holds for version in history.versions]
    assert set(followed) == {True, False, None}
