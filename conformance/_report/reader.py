"""Reading report.json. Only the facts are taken from it: no result or summary that it states."""

import json
from importlib.resources import files
from pathlib import Path
from typing import Any, NoReturn

import jsonschema

from kubeproof._formats.versions import check_format
from kubeproof.conformance._report.model import Catalogue, Claims, Outcome, PytestRun, Report, ReportError, TestResult
from kubeproof.conformance._report.requirements import Feature, Requirement, Suite
from kubeproof.conformance._report.text import first_line
from kubeproof.conformance._report.writers.document import FORMAT

MAX_BYTES = 256 * 2**20
SCHEMA = files("kubeproof.conformance") / "report.schema.json"


def read_report(path: Path) -> Report:
    """Read a report.json, or the one in a folder."""
    try:
        path = path / "report.json" if path.is_dir() else path
        document = _parse(path)
        _validate(document)
        return _report(document)
    except OSError as error:
        raise ReportError(f"{path}: {error.strerror}") from None
    except ReportError as error:
        raise ReportError(f"{path}: {error}") from None
    except (ValueError, OverflowError, RecursionError) as error:
        raise ReportError(f"{path}: it is damaged: {error}") from None


def _parse(path: Path) -> Any:
    with path.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ReportError(f"it is larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return json.loads(data, object_pairs_hook=_without_repeats, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error})") from None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {first_line(key)} is repeated")
        mapping[key] = value
    return mapping


def _validate(document: Any) -> None:
    if not isinstance(document, dict) or "format" not in document:
        raise ReportError("it is not a kubeproof report: it states no format")
    try:
        check_format(document["format"], FORMAT)
    except ValueError as error:
        raise ReportError(str(error)) from None
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA.read_bytes()))
    if mistake := jsonschema.exceptions.best_match(validator.iter_errors(document)):
        raise ValueError(f"at {mistake.json_path}, {first_line(mistake.message)}")


def _report(document: dict[str, Any]) -> Report:
    claims = document["implementation"]
    catalogue = _catalogue(document)
    if mismatched := set(claims["features"]) - catalogue.suite.features.keys():
        raise ValueError(f"the claimed feature {min(mismatched)} is not in its suite")
    return Report(
        claims=Claims(
            name=claims["name"],
            version=claims["version"],
            features=tuple(claims["features"]),
            known_failures=claims["known_failures"],
            unsupported=claims["unsupported"],
        ),
        catalogue=catalogue,
        runs=tuple(map(_run, document["runs"])),
        test_results={test: read_result(entry) for test, entry in document["tests"].items()},
    )


def _catalogue(document: dict[str, Any]) -> Catalogue:
    head, entries = document["suite"], document["requirements"]
    suite = Suite(
        head["name"],
        head["version"],
        {name: Feature(entry["title"], entry["text"]) for name, entry in head["features"].items()},
        {name: Requirement(entry["feature"], entry["level"], entry["text"]) for name, entry in entries.items()},
    )
    if mismatched := {requirement.feature for requirement in suite.requirements.values()} ^ suite.features.keys():
        raise ValueError(f"its features and requirements disagree about {min(mismatched)}")
    tests: dict[str, tuple[str, ...]] = {}
    for name, entry in entries.items():
        for test in entry["tests"]:
            tests[test] = (*tests.get(test, ()), name)
    if mismatched := tests.keys() ^ document["tests"].keys():
        raise ValueError(f"its requirements and tests disagree about {min(mismatched)}")
    catalogue = Catalogue(suite, tests)
    if catalogue.digest != head["digest"]:
        raise ValueError("its requirements and tests do not match the catalogue's digest")
    return catalogue


def _run(entry: dict[str, Any]) -> PytestRun:
    return PytestRun(
        kubeproof=entry["kubeproof"],
        command=tuple(entry["command"]),
        started=entry["started"],
        seconds=float(entry["seconds"]),
        shard=entry["shard"],
        clusters=tuple((cluster["kind"], cluster["version"]) for cluster in entry["clusters"]),
        interrupted=entry["interrupted"],
        problems=tuple(entry["problems"]),
    )


def read_result(entry: dict[str, Any]) -> TestResult:
    return TestResult(
        outcome=Outcome(entry["outcome"]),
        seconds=float(entry["seconds"]),
        flaky=entry.get("flaky", False),
        missing=tuple(entry.get("missing", ())),
        message=entry.get("message", ""),
        timeline=tuple((float(moment["seconds"]), moment["text"]) for moment in entry.get("timeline", ())),
        sections=entry.get("sections", {}),
    )
