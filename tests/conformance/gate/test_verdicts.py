import pytest

from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import ADVISORY, Outcome, ReportError, TestResult
from kubeproof.conformance._report.policy import Policy
from tests.conformance.gate.sample_reports import LEVELS, TESTS, lacking, report

GAPS = ["not_run", "skipped", "xfail", "error"]


def verdict(sample, **policy):
    return judge(sample, Policy(**policy))


def joined(entries):
    return "\n".join(map(str, entries))


def known(*names):
    return {"known_failures": dict.fromkeys(names, "not built yet")}


@pytest.mark.parametrize(
    ("outcome", "result", "cell", "status"),
    [
        ("passed", "passed", "success 1/1", 0),
        ("not_applicable", "passed", "success 1/1", 0),
        ("failed", "failed", "failure 0/1", 1),
        *((gap, "not_run", "partial 0/1", 1) for gap in GAPS),
        ("unjudged", "unjudged", "partial 0/1", 2),
        (lacking("restart"), "unsupported", "partial 0/1", 1),
    ],
)
@pytest.mark.parametrize(("test", "name"), [("a1", "A-1"), ("a2", "A-2")])
def test_a_requirement_is_as_good_as_its_worst_test(test, name, outcome, result, cell, status):
    judged = verdict(report(**{test: outcome}))
    assert judged.assessments[name].result == result
    assert str(judged.matrix["A"][LEVELS[name]]) == cell
    assert str(judged.matrix["B"]["core"]) == "success 1/1"
    assert judged.status == status


def test_a_failure_outweighs_a_gap_and_an_unjudged_test():
    judged = verdict(report(a1="not_run", a1b="failed", b1="unjudged"))
    assert (judged.matrix["A"]["core"].grade, judged.status) == ("failure", 1)
    assert "a1b failed" in str(judged.failures[0])


def test_many_tests_left_out_are_listed_in_one_line():
    judged = verdict(report(rest="not_run", a2="failed"))
    assert judged.failure_summary == ["A-2: a2 failed", "5 tests of 4 requirements did not run, such as a1"]


def test_one_reason_for_many_unjudged_requirements_is_given_once():
    no_crd, restless = (
        TestResult(outcome=Outcome.UNJUDGED, message=f"could not be judged: {reason}")
        for reason in ("no CRD", "restless")
    )
    assert verdict(report(rest=no_crd)).failure_summary == ["A-1, A-2, A-3, B-1 could not be judged: no CRD"]
    assert verdict(report(a3=no_crd, b1=restless)).failure_summary == [
        "A-3: a3 could not be judged: no CRD",
        "B-1: b1 could not be judged: restless",
    ]


def test_what_does_not_apply_is_neither_a_pass_nor_a_failure():
    judged = verdict(report(b1="not_applicable"))
    assert (judged.assessments["B-1"].result, str(judged.matrix["B"]["core"])) == ("not_applicable", "not applicable")
    assert (judged.status, str(judged.overall)) == (0, "success 3/3")


def test_a_known_failure_is_accepted_outside_the_core_and_is_never_a_pass():
    judged = verdict(report(a2="failed", claims=known("A-2")))
    assert (judged.status, judged.assessments["A-2"].result) == (0, "known_failure")
    assert judged.matrix["A"]["extended"].grade == "failure"
    assert "A-2 is a known failure: not built yet" in judged.notes


def test_a_known_failure_is_refused_where_all_is_demanded():
    assert verdict(report(a1="failed", claims=known("A-1"))).status == 1
    assert verdict(report(a2="failed", claims=known("A-2")), levels=("core", "extended")).status == 1


@pytest.mark.parametrize("gap", GAPS)
def test_a_known_failure_excuses_no_gap(gap):
    assert verdict(report(a2="failed", a2b=gap, claims=known("A-2"))).status == 1


def test_a_known_failure_that_passes_is_pointed_out():
    judged = verdict(report(claims=known("A-2")))
    assert judged.status == 0
    assert "A-2 is listed as a known failure, and now passes" in joined(judged.notes)


def test_every_missing_capability_must_be_named():
    sample = report(a1=lacking("restart", "webhooks"), claims={"unsupported": {"restart": "runs in the cluster"}})
    assert "lacked webhooks;" in joined(verdict(sample).failures)
    judged = verdict(sample, allow_unsupported=("webhooks",))
    assert (judged.status, judged.matrix["A"]["core"].grade) == (0, "partial")
    assert verdict(report(a1=lacking())).status == 1


@pytest.mark.parametrize(
    ("sample", "policy"),
    [
        (report(claims={"features": ()}), {}),
        (report(rest=lacking("x")), {"allow_unsupported": ("x",)}),
        (report(), {"features": ("B",), "levels": ("stricter",)}),
    ],
)
def test_a_gate_with_nothing_to_show_does_not_hold(sample, policy):
    assert "Nothing passed" in joined(verdict(sample, **policy).failures)


def test_levels_and_features_narrow_the_gate_and_say_so():
    sample = report(a3="failed")
    assert verdict(sample, levels=("core",)).headline == "Conformance holds (core)"
    assert verdict(sample, features=("B",)).headline == "Conformance holds (B)"
    assert verdict(sample, features=("A",), levels=("stricter",)).status == 1


def test_a_demanded_feature_must_be_claimed():
    sample = report(b1="not_run", claims={"features": ("A",)})
    assert verdict(sample).status == 0
    assert "does not claim it" in joined(verdict(sample, features=("A", "B")).failures)


def test_an_interrupted_run_is_no_success_even_if_all_had_passed():
    judged = verdict(report(run={"interrupted": True}))
    assert (judged.status, judged.overall.grade) == (1, "partial")


WITHOUT_A1B = {test: names for test, names in TESTS.items() if test != "a1b"}
WITHOUT_A3 = {
    "tests": {test: names for test, names in TESTS.items() if test != "a3"},
    "levels": {name: level for name, level in LEVELS.items() if name != "A-3"},
}


@pytest.mark.parametrize(
    ("now", "message"),
    [
        (report(a2="failed", claims=known("A-2")), "A-2: regressed: it passed in the baseline, and is now known"),
        (report(claims={"features": ("A",)}), "is now unclaimed"),
        (report(b1=lacking("x"), claims={"unsupported": {"x": "y"}}), "is now unsupported"),
        (report(a1b="not_applicable"), "a1b passed in the baseline, and is now not applicable"),
        (report(tests=WITHOUT_A1B), "a1b passed in the baseline, and is gone"),
        (report(**WITHOUT_A3, suite=("tiny", "2.0")), "A-3: regressed: it passed in the baseline, and is now gone"),
    ],
)
def test_a_baseline_refuses_what_the_gate_alone_accepts(now, message):
    assert verdict(now).status == 0
    assert message in joined(verdict(now, baseline=report()).failures)


def test_a_baseline_sees_a_known_failure_grow():
    before = report(a2="failed", claims=known("A-2"))
    assert verdict(before, baseline=before).status == 0
    assert verdict(report(a2="failed", a2b="failed", claims=known("A-2")), baseline=before).status == 1


def test_a_new_version_of_a_suite_may_drop_a_test():
    assert verdict(report(tests=WITHOUT_A1B, suite=("tiny", "1.1")), baseline=report()).status == 0


def test_a_baseline_lists_what_improved():
    judged = verdict(report(), baseline=report(a2="failed", **WITHOUT_A3))
    assert judged.status == 0
    assert [note.partition(" improved")[0] for note in judged.notes] == ["A-2", "A-3"]


def test_a_baseline_of_another_suite_is_refused():
    with pytest.raises(ReportError, match="suite other, not of tiny"):
        verdict(report(), baseline=report(suite=("other", "1.0")))


@pytest.mark.parametrize(("outcome", "status"), [("failed", 1), ("unjudged", 2)])
def test_an_advisory_check_counts_only_when_it_is_asked_for(outcome, status):
    claims = {"known_failures": {"A-3": ADVISORY}}
    sample, earlier = report(a3=outcome, claims=claims), report(claims=claims)

    lenient = verdict(sample, baseline=earlier)

    assert (lenient.status, lenient.overall.grade) == (0, "success")
    assert "A-3" in joined(lenient.notes)
    assert verdict(earlier).notes == []
    for policy in ({"strict": True}, {"levels": ("stricter",)}, {"features": ("A",)}):
        assert verdict(sample, **policy).status == status
