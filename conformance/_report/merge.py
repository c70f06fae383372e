"""One report out of the shards of a run."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from kubeproof.conformance._report.model import Claims, Outcome, Report, ReportError, TestResult
from kubeproof.conformance._report.reader import read_report


def read_merged(paths: Sequence[Path]) -> Report:
    shards = {path: read_report(path) for path in paths}
    first = shards[paths[0]]
    test_results: dict[str, TestResult] = {}
    origins: dict[str, Path] = {}
    for path, shard in shards.items():
        if difference := _difference(first, shard):
            raise ReportError(f"{paths[0]} and {path} are not shards of one run: {difference}")
        for test, result in shard.test_results.items():
            if result.outcome is Outcome.NOT_RUN:
                continue
            earlier = test_results.setdefault(test, result)
            origin = origins.setdefault(test, path)
            if (earlier.outcome, earlier.missing) != (result.outcome, result.missing):
                raise ReportError(
                    f"{origin} and {path} overlap and disagree: {test} is {_describe(earlier)} in one "
                    f"and {_describe(result)} in the other"
                )
            test_results[test] = replace(earlier, flaky=earlier.flaky or result.flaky)
    runs = tuple(dict.fromkeys(run for shard in shards.values() for run in shard.runs))
    return replace(first, runs=runs, test_results=test_results)


def _describe(result: TestResult) -> str:
    return result.outcome + (f" ({', '.join(result.missing)})" if result.missing else "")


def _difference(one: Report, other: Report) -> str | None:
    for what, ours, theirs in (("implementations", one.claims, other.claims), ("suites", one.suite, other.suite)):
        if (ours.name, ours.version) != (theirs.name, theirs.version):
            return f"they are of different {what}, {ours.name} {ours.version} and {theirs.name} {theirs.version}"
    for claim in fields(Claims):
        if getattr(one.claims, claim.name) != getattr(other.claims, claim.name):
            return f"their implementation files differ in {claim.name}"
    if one.catalogue.digest != other.catalogue.digest:
        mismatched = sorted(one.catalogue.tests.keys() ^ other.catalogue.tests.keys())
        return "their catalogues differ" + (f": only one has {mismatched[0]}" if mismatched else " in requirements")
    return None
