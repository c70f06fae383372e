import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from kubeproof.conformance._report import folder
from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.model import Outcome, TestResult
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.publish import publish_report
from kubeproof.conformance._report.reader import read_report
from kubeproof.conformance._report.text import first_line
from kubeproof.conformance._report.writers import badge, junit, markdown, page
from kubeproof.conformance._report.writers.terminal import print_verdict
from tests.conformance.gate.sample_reports import LEVELS, MARKUP_AND_CONTROLS, lacking, report, verdict_with_text

CONTROLS = re.compile("[\x00\x1b\r\u202e]")


def shape(html):
    """The tags of a page, with their attributes' names."""
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [name for name, _ in attributes]))
    parser.feed(html)
    return tags


def test_text_adds_no_markup_to_the_page():
    html = page.render(verdict_with_text(MARKUP_AND_CONTROLS))
    assert shape(html) == shape(page.render(verdict_with_text("plain")))
    assert r"\x1b[2J\x00\r\u202e\ud800" in html


@pytest.mark.parametrize(
    "text", [MARKUP_AND_CONTROLS, "# a", "- a", "1. a", "    a", "---", "<!-- a", "_a_ __b__", "![a](b)", "a\\"]
)
def test_text_adds_no_markup_to_the_summary(text):
    renderer = MarkdownIt("commonmark").enable("table")
    assert shape(renderer.render(markdown.render(verdict_with_text(text)))) == shape(
        renderer.render(markdown.render(verdict_with_text("a")))
    )


def test_text_does_not_act_on_a_terminal(capsys):
    print_verdict(verdict_with_text(MARKUP_AND_CONTROLS), folder=None)
    output = capsys.readouterr().out
    assert "[red]d[/red]" in output
    assert not CONTROLS.search(output)
    assert not re.search(r"^\s*::", output, re.MULTILINE)


def test_every_file_is_well_formed_and_the_json_loses_nothing(tmp_path):
    verdict = verdict_with_text(MARKUP_AND_CONTROLS)
    publish_report(verdict, tmp_path)
    assert not [path.name for path in tmp_path.iterdir() if CONTROLS.search(path.read_bytes().decode())]
    assert "<img src=x" in ElementTree.parse(tmp_path / "junit.xml").find(".//failure").text
    assert ElementTree.parse(tmp_path / "badge.svg").getroot().get("aria-label") == "conformance: fails, 1/4"
    assert read_report(tmp_path).test_results == verdict.report.test_results


def test_the_page_draws_the_timeline_in_place_of_its_text_and_keeps_the_rest():
    failure = TestResult(
        outcome=Outcome.FAILED,
        message="the diff\n\n  0.00s  first seen\n         no change for 2.00s\n\n  the cause",
        timeline=((0, "first seen"), (2, "no change for 2.00s")),
        sections={"Warning events": "an event"},
    )
    html = page.render(judge(report(a1=failure), Policy()))
    assert re.findall(r"<pre[^>]*>\s*([^<]*)", html) == ["the diff", "the cause", "an event"]
    assert re.findall(r"left: ([\d.]+)%", html) == ["0.00", "100.00"]


def test_junit_is_red_exactly_where_the_gate_fails():
    sample = report(
        levels=LEVELS | {"B-2": "core"},
        claims={"known_failures": {"A-3": "soon"}, "unsupported": {"x": "y"}},
        a1="failed",
        a1b="not_run",
        a2="skipped",
        a2b=lacking("x"),
        a3="failed",
    )
    root = ElementTree.fromstring(junit.render(judge(sample, Policy())))
    assert {case.get("name"): [child.tag for child in case] for case in root.iter("testcase")} == {
        "a1": ["failure"],
        **{name: ["error"] for name in ("a1b", "a2", "gate")},
        **{name: ["skipped"] for name in ("a2b", "a3")},
        "b1": [],
    }
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["7", "1", "3"]
    assert [group.get("skipped") for group in root] == ["2", "0", "0"]


# For each element that we write, what Jenkins accepts: required attributes, optional attributes, and children.
JENKINS_RULES = {
    "testsuites": ("", "name time tests failures errors", "testsuite"),
    "testsuite": ("name tests failures errors", "time skipped", "testcase"),
    "testcase": ("name", "time classname", "skipped error failure system-out"),
    **dict.fromkeys(["skipped", "error", "failure"], ("", "type message", "")),
    "system-out": ("", "", ""),
}


def test_junit_has_only_what_jenkins_accepts():
    flaky = TestResult(outcome=Outcome.PASSED, flaky=True, seconds=12345.6789)
    sample = report(claims={"unsupported": {"x": "y"}}, a1="failed", a1b="not_run", a2=flaky, a3=lacking("x"))
    elements = list(ElementTree.fromstring(junit.render(judge(sample, Policy()))).iter())
    assert {element.tag for element in elements} == JENKINS_RULES.keys()
    for element in elements:
        required, optional, children = (set(names.split()) for names in JENKINS_RULES[element.tag])
        assert required <= element.attrib.keys() <= required | optional
        assert {child.tag for child in element} <= children
        assert re.fullmatch(r"\d+\.\d{3}", element.get("time", "0.000"))


def test_a_narrowed_gate_earns_no_plain_badge():
    assert "holds, 4/4" in badge.render(judge(report(), Policy()))
    assert "holds in part, 3/4" in badge.render(judge(report(a3="failed"), Policy(levels=("core",))))


def test_the_summary_stays_within_what_github_shows():
    tests = {f"test_{index}": ("A-1",) for index in range(500)}
    huge = report(tests=tests, rest=TestResult(outcome=Outcome.FAILED, message="x" * 50_000))
    assert len(markdown.render(judge(huge, Policy())).encode()) < 2**20


def test_a_write_that_fails_leaves_the_old_file_whole(tmp_path, monkeypatch):
    folder.write(tmp_path, {"report.json": "old"})

    def run_out_of_space(path, text, encoding):
        path.write_bytes(b"ne")
        raise OSError("no space")

    monkeypatch.setattr(Path, "write_text", run_out_of_space)
    with pytest.raises(OSError, match="no space"):
        folder.write(tmp_path, {"report.json": "new"})
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"report.json": "old"}


def test_the_terminal_shows_only_the_features_that_are_judged(capsys):
    print_verdict(judge(report(b1="not_run"), Policy(features=("A",))), folder=None)
    shown = capsys.readouterr().out
    assert "success 1/1" in shown
    assert "partial" not in shown


def test_the_verdict_repeats_each_caveat_of_a_pass_once():
    told = TestResult(outcome=Outcome.PASSED, message="Judged with --patience=1.")
    both = TestResult(outcome=Outcome.PASSED, message="Judged with --patience=1.\nOne half was not tried.")
    rerun = TestResult(outcome=Outcome.PASSED, message="its first failure", flaky=True)
    notes = judge(report(rest=told, a1=both, a2b=rerun), Policy()).notes
    assert notes[1:] == ["4 requirements: Judged with --patience=1.", "A-1: One half was not tried."]


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("It exited with status 1. The end of its log:\n\n  boom", "It exited with status 1."),
        ("What differs:\n  spec.replicas", "What differs:"),
        ("It has a key. Its name ends in:", "It has a key. Its name ends in:"),
    ],
)
def test_a_first_line_does_not_announce_lines_that_are_left_out(text, line):
    assert first_line(text) == line
