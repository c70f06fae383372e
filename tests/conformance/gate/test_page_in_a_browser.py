"""The HTML report of a mutant's run, in headless Chromium."""

import re

import pytest

from kubeproof.conformance._report.gate import judge
from kubeproof.conformance._report.policy import Policy
from kubeproof.conformance._report.writers import page as page_writer
from tests.conformance.gate.browser import chromium
from tests.conformance.gate.sample_reports import MARKUP_AND_CONTROLS, checks_report, failed_with, verdict_with_text
from tests.mutants.catalogue import write_implementation

pytestmark = pytest.mark.slow

FAILURE = "#requirement-SLICE-4"


@pytest.fixture(scope="module")
def report(tmp_path_factory, run_pytest):
    folder = tmp_path_factory.mktemp("mutant")
    mutant = write_implementation("slice-name-without-namespace", folder)
    chosen = "test_prebuilt_workloads_of_one_name or test_long_names_that_differ"
    options = (f"--kube-implementation={mutant}", "--kube-report=report", "--import-mode=importlib")
    result = run_pytest("--pyargs", "kubeproof.suites", "-k", chosen, *options, cwd=folder)
    assert "1 failed, 1 passed" in result.stdout, result.stdout + result.stderr
    return folder / "report/report.html"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("profile")) as page:
        yield page


def shown(page):
    return page.each(".requirement b")


def enter(page, field, value):
    page.each(f"[name={field}]", f"(it.value = {value!r}, it.dispatchEvent(new Event('input', {{bubbles: true}})))")


def test_the_verdict_and_the_matrix_come_first(page, report):
    page.open(report)
    assert page.evaluate("document.body.innerText").startswith("Conformance does not hold")
    [core] = page.each("#matrix [data-feature=SLICE][data-level=core]")
    assert core.startswith("failure")
    assert page.each("#matrix", "it.getBoundingClientRect().bottom < innerHeight") == [True]


def test_a_failure_explains_itself(page, report):
    page.open(report)
    assert shown(page)[0] == "SLICE-4"
    assert "MUST" in page.each(f"{FAILURE} .text")[0]
    assert "already exists" in "".join(page.each(f"{FAILURE} .message"))
    page.each(f"{FAILURE} .evidence summary", "it.click()")
    assert any(text.startswith("Controller log") and "create Slice" in text for text in page.each(".evidence"))


def test_the_timeline_is_drawn_to_the_end_of_the_wait(page, report):
    page.open(report)
    positions = page.each(f"{FAILURE} .track i", "it.offsetLeft / it.parentElement.clientWidth")
    assert positions == sorted(positions)
    assert (positions[0], positions[-1]) == pytest.approx((0, 1), abs=0.02)
    assert page.each(f"{FAILURE} .what")[-1].startswith("no change for")


def test_the_filters_narrow_the_list(page, report):
    page.open(report)
    enter(page, "result", "failed")
    assert shown(page) == ["SLICE-4"]
    page.each("#matrix [data-feature=QUEUE][data-level=core]", "it.click()")
    assert shown(page) == ["QUEUE-1", "QUEUE-2", "QUEUE-7"]
    enter(page, "text", "IMMUTABLE")
    assert shown(page) == ["QUEUE-1"]
    page.each("#failures a[href$=SLICE-4]", "it.click()")
    assert "SLICE-4" in shown(page)


def test_it_needs_no_network_and_logs_no_error(page, report):
    page.open(report)
    urls = [event["request"]["url"] for event in page.heard("Network.requestWillBeSent")]
    assert [url for url in urls if not url.startswith("data:")] == [report.as_uri()]
    assert page.heard("Runtime.exceptionThrown") == page.heard("Log.entryAdded") == []


def test_nothing_sticks_out_of_a_phone(page, report):
    page.open(report, width=360)
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_follows_the_colour_scheme(page, report, scheme):
    page.open(report, scheme=scheme)
    [colours] = page.each("body", "[getComputedStyle(it).backgroundColor, getComputedStyle(it).color]")
    paper, ink = (sum(map(int, re.findall(r"\d+", colour))) / 3 for colour in colours)
    assert (paper - ink if scheme == "light" else ink - paper) > 150


def test_hostile_text_is_only_shown(page, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(page_writer.render(verdict_with_text(MARKUP_AND_CONTROLS)), encoding="utf-8")
    page.open(path)
    assert page.evaluate("document.images.length") == 0
    assert "<img src=x onerror=alert(1)>" in page.each(".message")[0]
    assert page.each("#shown", "it.value") == ["4 of 4"]


@pytest.mark.parametrize(("width", "height"), [(1100, 700), (360, 800)])
def test_a_finding_of_a_check_is_on_the_first_screen(page, tmp_path, width, height):
    path = tmp_path / "report.html"
    sample = checks_report(cleanup=failed_with("a ConfigMap is left."), mends=failed_with("x" * 19 + "y" * 200))
    path.write_text(page_writer.render(judge(sample, Policy())), encoding="utf-8")
    page.open(path, width=width, height=height)
    parts = "#findings :is(.headline, .replay, .timeline)"
    assert page.each(parts, "it.getBoundingClientRect().bottom < innerHeight") == [True, True, True]
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth") == 0
    assert page.heard("Runtime.exceptionThrown") == page.heard("Log.entryAdded") == []
