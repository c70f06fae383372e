"""junit.xml: a case for each test of each claimed requirement, red exactly where the gate objects."""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from kubeproof.conformance._report.gate import Objection, Verdict
from kubeproof.conformance._report.model import Attempt, Outcome
from kubeproof.conformance._report.results import Assessment
from kubeproof.conformance._report.text import first_line, printable


def render(verdict: Verdict) -> str:
    root = Element("testsuites", name=printable(verdict.subject))
    refused = {(objection.requirement, test) for objection in verdict.objections for test in objection.tests}
    groups = {feature: SubElement(root, "testsuite", name=printable(feature)) for feature in verdict.matrix}
    for assessment in verdict.assessments.values():
        for test, attempt in assessment.attempts.items() if assessment.claimed else ():
            case = _case(groups[assessment.requirement.feature], assessment.id, test, attempt.seconds)
            _explain(case, assessment, attempt, refused=(assessment.id, test) in refused)
    _add_gate(root, [objection for objection in verdict.objections if not objection.tests])
    for element in (*root, root):
        _count(element)
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _case(group: Element, requirement: str, name: str, seconds: float) -> Element:
    return SubElement(group, "testcase", classname=printable(requirement), name=printable(name), time=f"{seconds:.3f}")


def _explain(case: Element, assessment: Assessment, attempt: Attempt, *, refused: bool) -> None:
    if attempt.outcome is Outcome.PASSED:
        if attempt.flaky:
            SubElement(case, "system-out").text = "flaky: it passed only on a rerun"
        return
    failed = attempt.outcome is Outcome.FAILED
    summary = first_line(attempt.message) or attempt.outcome.replace("_", " ")
    if failed and assessment.known_failure is not None:
        summary = f"known failure: {assessment.known_failure}"
    tag = ("failure" if failed else "error") if refused else "skipped"
    evidence = [f"{title}:\n{text}" for title, text in attempt.sections.items()]
    element = SubElement(case, tag, type=attempt.outcome.value, message=printable(summary))
    element.text = printable("\n\n".join(filter(None, [assessment.requirement.text, attempt.message, *evidence])))


def _add_gate(root: Element, objections: list[Objection]) -> None:
    """For what is wrong with no test in particular, such as a requirement that has none."""
    if objections:
        case = _case(SubElement(root, "testsuite", name="kubeproof gate"), "kubeproof", "gate", 0)
        error = SubElement(case, "error", message=printable(str(objections[0])))
        error.text = printable("\n".join(map(str, objections)))


def _count(element: Element) -> None:
    for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        element.set(attribute, str(len(list(element.iter(tag)))))
    element.set("time", f"{sum(float(case.attrib['time']) for case in element.iter('testcase')):.3f}")
