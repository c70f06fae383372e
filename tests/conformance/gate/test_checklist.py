"""The page, the summary and the terminal's closing lines for a report of the generic checks."""

import re
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from kubeproof.conformance._plugin.reporting.suites import CHECKS_FOLDER, suite_in
from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import Catalogue, Outcome, TestResult
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.writers import markdown, page
from kubeproof.conformance._report.writers.checklist import FindingText, checklist_of
from kubeproof.conformance._report.writers.terminal import print_verdict
from tests.conformance.gate.sample_reports import MARKUP_AND_CONTROLS, checks_report, failed_with, report
from tests.conformance.gate.test_writers import CONTROLS, shape

NO_LEADER = TestResult(outcome=Outcome.NOT_APPLICABLE, message="does not apply: it elects no leader")
MIXED = checks_report(cleanup=failed_with("a is left."), mends=failed_with("b stays away."), failover=NO_LEADER)


@pytest.fixture(params=["page", "summary", "terminal"])
def write(request, capsys):
    def terminal(verdict):
        print_verdict(verdict, folder=None)
        return capsys.readouterr().out

    writer = {"page": page.render, "summary": markdown.render, "terminal": terminal}[request.param]
    return lambda sample, **policy: writer(judge(sample, Policy(**policy))).split("</style>")[-1]


def findings_of(result):
    [entry] = checklist_of(judge(checks_report(cleanup=result), Policy())).failed
    return entry.findings


def test_the_generic_checks_are_a_list_and_a_suite_is_not():
    suite = suite_in(CHECKS_FOLDER)
    catalogue = Catalogue(suite, {f"test_{name}": (name,) for name in suite.requirements})
    assert checklist_of(judge(replace(report(), catalogue=catalogue), Policy()))
    assert not checklist_of(judge(report(), Policy()))


def test_a_suite_with_one_requirement_in_each_feature_keeps_its_matrix(write):
    assert "success 1/1" in write(report(levels={"A-1": "core", "B-1": "core"}, tests={"a": ("A-1",), "b": ("B-1",)}))


def test_findings_come_with_their_command_and_before_advice_and_the_other_checks(write):
    text = write(MIXED)
    places = [text.index(part) for part in ("a is left", "kubeproof check --seed=1", "b stays away", "restart")]
    assert places == sorted(places)
    assert (text.count("a is left"), text.count("b stays away"), text.count("it elects no leader")) == (1, 1, 1)


def test_there_is_no_matrix_and_no_name_of_a_test(write):
    assert not re.search("[01]/1|test_check", write(MIXED))


def test_checks_are_counted_as_checks(write):
    assert "2 checks passed, 1 failed" in write(MIXED)
    assert "4 checks did not run, such as converges" in write(checks_report(rest="not_run"))
    assert "5 checks: One half" in write(checks_report(rest=TestResult(outcome=Outcome.PASSED, message="One half")))


def test_advice_is_no_failure(write):
    text = write(checks_report(mends=failed_with("b stays away.")))
    assert "advice" in text
    assert not re.search("failed|failure|Why not|refused", text)


def test_why_advice_was_not_judged_is_said_once():
    busy = TestResult(outcome=Outcome.UNJUDGED, message="could not be judged: busy")
    alone, with_another = (judge(it, Policy()) for it in (checks_report(mends=busy), checks_report(rest=busy)))
    assert alone.notes == ["mends could not be judged: busy"]
    assert with_another.notes == []
    assert "could not be judged: busy" in with_another.failure_summary[0]


def test_a_strict_gate_says_that_it_refuses_advice(write):
    assert "mends failed: After deletion" in write(checks_report(mends=failed_with("b stays away.")), strict=True)


@pytest.mark.parametrize(
    ("outcomes", "policy", "reason"),
    [
        ({"restart": "not_run"}, {}, "restart did not run"),
        ({"rest": "not_run"}, {}, "did not run, such as converges"),
        ({"restart": TestResult(outcome=Outcome.ERROR, message="no disk")}, {}, "restart could not run: no disk"),
        ({"restart": TestResult(outcome=Outcome.UNJUDGED, message="busy")}, {}, "restart could not be judged: busy"),
        ({"failover": NO_LEADER}, {"baseline": checks_report()}, "baseline"),
    ],
)
def test_a_refusal_that_is_no_finding_is_shown(write, outcomes, policy, reason):
    assert reason in write(checks_report(**outcomes), **policy)


def test_the_terminal_groups_the_chosen_checks_by_result(capsys):
    print_verdict(judge(MIXED, Policy(features=("converges", "cleanup", "restart"))), folder=None)
    table = capsys.readouterr().out.split("\n\n")[-2]
    assert [" ".join(row.split()) for row in table.splitlines()] == ["failed cleanup", "passed converges, restart"]


def test_each_finding_of_a_check_is_taken_apart():
    timeline = ((0, "the controller starts"), (1.5, "  create ConfigMap a/b -> 201"), (120, "Toy a/b is deleted"))
    hint = "If the controller only needs longer, raise --patience."
    assert findings_of(failed_with("a is left.", "b is left.")) == [
        FindingText("After deletion: a is left.", timeline, hint, "kubeproof check --seed=1"),
        FindingText("After deletion: b is left.", timeline, hint, "kubeproof check --seed=2"),
    ]


@pytest.mark.parametrize(
    ("message", "findings"),
    [
        ("", [FindingText("")]),
        ("one\n\ntwo", [FindingText("one\n\ntwo")]),
        (
            "a\n\nReplay: b\nSaved as a test: c\n\nd",
            [FindingText("a", (), "Saved as a test: c", "b"), FindingText("d")],
        ),
    ],
)
def test_text_of_another_form_is_kept(message, findings):
    assert findings_of(TestResult(outcome=Outcome.FAILED, message=message)) == findings


def test_text_adds_no_markup(capsys):
    def verdict(text):
        line = text.replace("\n", " ")
        message = f"{line}\n{text}\n\nWhat led there:\n  0.00s  {line}\n\n{text}\n\nReplay: {line}"
        failed = TestResult(outcome=Outcome.FAILED, message=message, sections={text: text})
        unjudged = TestResult(outcome=Outcome.UNJUDGED, message=f"{line[:150]}\n{text}")
        return judge(checks_report(cleanup=failed, mends=failed, restart=unjudged), Policy())

    marked, plain = verdict(MARKUP_AND_CONTROLS), verdict("plain")
    renderer = MarkdownIt("commonmark").enable("table")
    assert shape(page.render(marked)) == shape(page.render(plain))
    assert shape(renderer.render(markdown.render(marked))) == shape(renderer.render(markdown.render(plain)))
    print_verdict(marked, folder=None)
    assert not CONTROLS.search(capsys.readouterr().out)
