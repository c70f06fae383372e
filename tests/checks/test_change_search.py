"""Which changes are run again, and what is said of those that are not."""

from unittest.mock import MagicMock, Mock

import pytest

from kubeproof.conformance._checks.change_search import ChangeSearch
from kubeproof.conformance._checks.definitions import schema_values
from kubeproof.conformance._checks.edit import Edit, in_words
from kubeproof.conformance._checks.edit_runs import EditRecorder
from kubeproof.conformance._checks.edit_sources import EditSources
from kubeproof.conformance._checks.outcomes import Difference, Finding, TrialFailure, Unjudged


def change(names):
    return tuple(Edit.to(("spec", name), 1) for name in names)


def names_in(change):
    return {edit.location[-1] for edit in change}


@pytest.fixture
def ctx():
    def attempt(_, trial, *, is_patient=True):
        context.is_patient = is_patient
        try:
            trial()
        except TrialFailure as failure:
            return failure
        return None

    def confirm(circumstance, trial, **_):
        if failure := attempt(circumstance, trial):
            raise Finding(circumstance, failure)

    context = MagicMock(attempt=attempt, confirm=confirm)
    return context


def notes(ctx):
    return " ".join(call.args[0] for call in ctx.note.call_args_list)


def search(ctx, *, slow="", broken="", topic=lambda name: "stale"):
    def run(batch):
        wrong = set(broken + slow * (not ctx.is_patient))
        return {it: [Difference(topic(name), "It is stale.") for name in names_in(it) & wrong] for it in batch}

    return ChangeSearch(ctx, run, in_words)


@pytest.mark.parametrize(
    ("changes", "topic"),
    [("a z", lambda _: "stale"), ("az", lambda _: "stale"), ("a b c d z", str)],
    ids=["with the same topic", "in the same change", "past the fourth"],
)
def test_a_slow_edit_does_not_hide_one_that_is_never_applied(ctx, changes, topic):
    with pytest.raises(Finding) as found:
        search(ctx, slow="abcd", broken="z", topic=topic).require_all_pass(list(map(change, changes.split())))

    assert (found.value.change, found.value.further) == (change("z"), [])


def test_slow_edits_pass(ctx):
    search(ctx, slow="abc").require_all_pass(list(map(change, ["a", "b", "ac"])))

    assert notes(ctx) == ""


def test_one_finding_stands_for_its_like_and_the_fifth_is_noted(ctx):
    with pytest.raises(Finding) as found:
        search(ctx, broken="aAbcde", topic=str.lower).require_all_pass(list(map(change, "aAbcde")))

    assert [it.change for it in (found.value, *found.value.further)] == list(map(change, "abcd"))
    assert notes(ctx) == "Failed, and was not looked into: spec.e set to 1: It is stale."


def test_a_panic_that_neither_half_repeats_is_noted(ctx):
    run = Mock(side_effect=[TrialFailure([Difference("panic", "It panics.")]), {}, {}])

    ChangeSearch(ctx, run, in_words).require_all_pass([change("a"), change("b")])

    assert "It panics." in notes(ctx)


def test_a_declined_value_does_not_hide_the_others_in_its_object(ctx, monkeypatch):
    """The controller declines `a`, and panics at `d` if it gets that far."""

    class Steps:
        def __init__(self, _):
            self.log = Mock(**{"panic.return_value": None})

        def create(self, batch):
            if any("d" in names_in(it) and "a" not in names_in(it) for it in batch):
                self.log.panic.return_value = "panic: d"
            return {it: Mock() for it in batch}

        def is_unserved(self, instance, state, change):
            return "a" in names_in(change)

    monkeypatch.setattr(schema_values, "EditSteps", Steps)
    ctx.options.edits = ()
    ctx.edits.changes.return_value = [*map(change, "uvwxyz"), change("adbcefgh")]

    with pytest.raises(Finding) as found:
        schema_values.schema_values.function(ctx)

    assert found.value.change == change("d")


@pytest.mark.parametrize(("edit", "cause"), [("spec.replicas-", "a default"), ("spec.replicas=1", "already so")])
def test_a_given_edit_must_change_what_is_stored(ctx, edit, cause):
    ctx.sample.subject = ctx.instances.admitted.return_value = {"metadata": {}, "spec": {"replicas": 1}}
    ctx.options.edits = (Edit.parse(edit),)

    with pytest.raises(Unjudged, match=cause):
        EditRecorder(ctx).changes(EditSources.ordinary, 1)
