"""One report out of the shards of a run."""

from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path

from kubeproof.conformance._report.model import Attempt, Claims, Outcome, Report, ReportError
from kubeproof.conformance._report.reader import read_report


def read_merged(paths: Sequence[Path]) -> Report:
    shards = {path: read_report(path) for path in paths}
    first = shards[paths[0]]
    attempts: dict[str, Attempt] = {}
    origins: dict[str, Path] = {}
    for path, shard in shards.items():
        if difference := _difference(first, shard):
            raise ReportError(f"{paths[0]} and {path} are not shards of one run: {difference}")
        for test, attempt in shard.attempts.items():
            if attempt.outcome is Outcome.NOT_RUN:
                continue
            earlier = attempts.setdefault(test, attempt)
            origin = origins.setdefault(test, path)
            if (earlier.outcome, earlier.missing) != (attempt.outcome, attempt.missing):
                raise ReportError(
                    f"{origin} and {path} overlap and disagree: {test} is {_told(earlier)} in one "
                    f"and {_told(attempt)} in the other"
                )
            attempts[test] = replace(earlier, flaky=earlier.flaky or attempt.flaky)
    runs = tuple(dict.fromkeys(run for shard in shards.values() for run in shard.runs))
    return replace(first, runs=runs, attempts=attempts)


def _told(attempt: Attempt) -> str:
    return attempt.outcome + (f" ({', '.join(attempt.missing)})" if attempt.missing else "")


def _difference(one: Report, other: Report) -> str | None:
    for what, ours, theirs in (("implementations", one.claims, other.claims), ("suites", one.suite, other.suite)):
        if (ours.name, ours.version) != (theirs.name, theirs.version):
            return f"they are of different {what}, {ours.name} {ours.version} and {theirs.name} {theirs.version}"
    for claim in fields(Claims):
        if getattr(one.claims, claim.name) != getattr(other.claims, claim.name):
            return f"their implementation files differ in {claim.name}"
    if one.catalogue.digest != other.catalogue.digest:
        strays = sorted(one.catalogue.tests.keys() ^ other.catalogue.tests.keys())
        return "their catalogues differ" + (f": only one has {strays[0]}" if strays else " in requirements")
    return None
