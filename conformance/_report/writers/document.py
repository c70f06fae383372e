"""report.json, as report.schema.json describes it."""

import json
from dataclasses import asdict
from typing import Any

from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.model import PytestRun, TestResult
from kubeproof.conformance._report.results import Assessment

FORMAT = 1


def render(verdict: Verdict) -> str:
    report = verdict.report
    document = {
        "format": FORMAT,
        "implementation": asdict(report.claims),
        "suite": {
            "name": report.suite.name,
            "version": report.suite.version,
            "digest": report.catalogue.digest,
            "features": {name: asdict(feature) for name, feature in report.suite.features.items()},
        },
        "runs": [_run(run) for run in report.runs],
        "summary": {
            "result": verdict.overall.grade,
            "unclaimed": report.unclaimed,
            "matrix": {
                feature: {
                    level: {"result": cell.grade, "passed": cell.passed, "total": cell.total}
                    for level, cell in row.items()
                }
                for feature, row in verdict.matrix.items()
            },
        },
        "requirements": {name: _requirement(assessment) for name, assessment in verdict.assessments.items()},
        "tests": {test: result_entry(report.result_of(test)) for test in sorted(report.catalogue.tests)},
    }
    return json.dumps(document, indent=2) + "\n"


def _run(run: PytestRun) -> dict[str, Any]:
    return asdict(run) | {"clusters": [{"kind": kind, "version": version} for kind, version in run.clusters]}


def _requirement(assessment: Assessment) -> dict[str, Any]:
    entry = asdict(assessment.requirement) | {
        "result": assessment.result.as_stored,
        "seconds": assessment.seconds,
        "tests": list(assessment.test_results),
    }
    failure = "\n\n".join(f"{test}\n{result.message}" for test, result in assessment.failed_tests.items())
    return entry | _only_given(flaky=assessment.flaky, failure=failure)


def result_entry(result: TestResult) -> dict[str, Any]:
    return {"outcome": result.outcome, "seconds": result.seconds} | _only_given(
        flaky=result.flaky,
        missing=result.missing,
        message=result.message,
        timeline=[{"seconds": round(seconds, 3), "text": text} for seconds, text in result.timeline],
        sections=result.sections,
    )


def _only_given(**values: object) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
