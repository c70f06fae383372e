"""badge.svg. It is green only if the gate holds for the whole run, and always counts the whole of what is claimed."""

from kubeproof.conformance._report.exit_status import ExitStatus
from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.writers.templates import TEMPLATES

_WORD_AND_COLOUR = {
    ExitStatus.HOLDS: ("holds", "#1a7f37"),
    ExitStatus.DOES_NOT_HOLD: ("fails", "#cf222e"),
    ExitStatus.UNJUDGED: ("not judged", "#9a6700"),
}


def render(verdict: Verdict) -> str:
    word, colour = _WORD_AND_COLOUR[verdict.status]
    if verdict.status is ExitStatus.HOLDS and verdict.policy.scope:
        partial = "one shard" if verdict.policy.shard else "quick run"
        word, colour = ("holds in part", "#9a6700") if verdict.policy.gives_verdict else (partial, "#6e7781")
    message = f"{word}, {verdict.overall.passed}/{verdict.overall.total}"
    return TEMPLATES.get_template("badge.svg.j2").render(label="conformance", message=message, colour=colour)
