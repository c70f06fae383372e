"""junit.xml: a case for each test of each claimed requirement, red exactly where the gate fails."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from kubeproof.conformance._report.gate import GateFailure, Verdict
from kubeproof.conformance._report.model import Outcome, TestResult
from kubeproof.conformance._report.results import Assessment
from kubeproof.conformance._report.text import first_line, printable


def render(verdict: Verdict) -> str:
    root = Element("testsuites", name=printable(verdict.subject))
    refused = {(failure.requirement, test) for failure in verdict.failures for test in failure.tests}
    groups = {feature: SubElement(root, "testsuite", name=printable(feature)) for feature in verdict.matrix}
    for assessment in verdict.assessments.values():
        for test, result in assessment.test_results.items() if assessment.claimed else ():
            case = _case(groups[assessment.requirement.feature], assessment.id, test, result.seconds)
            _explain(case, assessment, result, refused=(assessment.id, test) in refused)
    _add_gate(root, [failure for failure in verdict.failures if not failure.tests])
    for element in (*root, root):
        _count(element)
    del root.attrib["skipped"]  # Jenkins' schema allows it only on <testsuite>
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(group: Element, requirement: str, name: str, seconds: float) -> Element:
    return SubElement(group, "testcase", classname=printable(requirement), name=printable(name), time=f"{seconds:.3f}")


def _explain(case: Element, assessment: Assessment, result: TestResult, *, refused: bool) -> None:
    if result.outcome is Outcome.PASSED:
        if result.flaky:
            SubElement(case, "system-out").text = "flaky: it passed only on a rerun"
        return
    failed = result.outcome is Outcome.FAILED
    summary = first_line(result.message) or result.outcome.replace("_", " ")
    if failed and assessment.known_failure is not None:
        summary = f"{assessment.result.label}: {assessment.known_failure}"
    tag = ("failure" if failed else "error") if refused else "skipped"
    evidence = [f"{title}:\n{text}" for title, text in result.sections.items()]
    element = SubElement(case, tag, type=result.outcome.value, message=printable(summary))
    element.text = printable("\n\n".join(filter(None, [assessment.requirement.text, result.message, *evidence])))


def _add_gate(root: Element, failures: list[GateFailure]) -> None:
    """For what is wrong with no test in particular, such as a requirement that has none."""
    if failures:
        case = _case(SubElement(root, "testsuite", name="kubeproof gate"), "kubeproof", "gate", 0)
        error = SubElement(case, "error", message=printable(str(failures[0])))
        error.text = printable("\n".join(map(str, failures)))


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(attribute, str(len(list(element.iter(tag)))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
