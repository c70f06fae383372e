"""What is printed after the last check: what was covered, on all clusters together."""

from collections.abc import Sequence
from itertools import chain

from kubeproof.conformance._checks.coverage import FieldCoverage
from kubeproof.conformance._checks.rbac import rules_unused, rules_used
from kubeproof.conformance._checks.refusals import describe_refusals
from kubeproof.conformance._checks.runner import CheckRunner


def summary_of(runners: Sequence[CheckRunner]) -> list[str]:
    requests = [request for runner in runners for request in runner.requests()]
    unmatched = [runner.exemptions.unmatched() for runner in runners]
    used, unused = rules_used(requests), rules_unused(runners[0].granted_rules(), requests)
    sections = [
        [f"note: {sentence}" for sentence in unmatched[0] if requests and all(sentence in it for it in unmatched)],
        _of_samples(runners),
        describe_refusals(requests),
        ["The RBAC rules that the controller used:", *used] if used else [],
        ["Granted to it, and not used in this run:", *unused] if used and unused else [],
    ]
    return [line for section in sections if section for line in ("", *section)]


def _of_samples(runners: Sequence[CheckRunner]) -> list[str]:
    lines = []
    for sample in dict.fromkeys(chain.from_iterable(runner.contexts for runner in runners)):
        contexts = [runner.contexts[sample] for runner in runners if sample in runner.contexts]
        fullest = max((context.baseline.summary() for context in contexts), key=len)
        lines += fullest
        lines += FieldCoverage.merged([context.edits.coverage for context in contexts]).summary()
    return lines
