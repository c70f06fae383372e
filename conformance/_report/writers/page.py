"""report.html: one file that needs no network."""

import base64
import hashlib
import re
import shlex
from collections import Counter

from markupsafe import Markup

from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.requirements import LEVELS
from kubeproof.conformance._report.results import RequirementResult
from kubeproof.conformance._report.writers.checklist import checklist_of
from kubeproof.conformance._report.writers.templates import FOLDER, TEMPLATES

# A failed wait spells its timeline out after the diff; the page draws it instead.
_SPELLED_TIMELINE = re.compile(r"\n *(?:\n +[0-9]+\.[0-9]{2}s  .*)+(?:\n +no change for .*)?\n*")


def render(verdict: Verdict) -> str:
    if checklist := checklist_of(verdict):
        template, style, script = "checklist.html.j2", _read("report.css") + _read("checklist.css"), ""
    else:
        template, style, script = "report.html.j2", _read("report.css"), _read("report.js")
    order = list(RequirementResult)
    assessments = sorted(verdict.assessments.values(), key=lambda assessment: order.index(assessment.result))
    return TEMPLATES.get_template(template).render(
        verdict=verdict,
        report=verdict.report,
        checklist=checklist,
        assessments=assessments,
        counts=Counter(assessment.result for assessment in assessments),
        levels=LEVELS,
        around_timeline=lambda message: _SPELLED_TIMELINE.split(message, maxsplit=1),
        join_command=shlex.join,
        style=Markup(style),
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _read(name: str) -> str:
    return (FOLDER / name).read_text(encoding="utf-8")
