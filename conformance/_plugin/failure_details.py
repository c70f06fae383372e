"""What pytest shows, and saves, beside a failure."""

from contextlib import suppress
from pathlib import Path

import pytest

from kubeproof._formats.names import with_digest
from kubeproof._formats.objects import Obj, dig, title
from kubeproof._formats.redaction import redact, redact_text
from kubeproof._formats.yaml_writer import to_yaml
from kubeproof.cluster._internal import REQUEST_ERRORS, Query, everything
from kubeproof.conformance._plugin.context import TestContext
from kubeproof.conformance._plugin.options import options_of

_MOST_LINES = 50
_DEADLINE = 5.0
_LONGEST_FOLDER_NAME = 100


def mask_traceback(report: pytest.TestReport) -> None:
    """pytest prints each frame's arguments and both sides of an `assert`, and either may hold a Secret."""
    for traceback, crash, _ in getattr(report.longrepr, "chain", []):
        if crash:
            crash.message = redact_text(crash.message)
        for entry in traceback.reprentries:
            for part in filter(None, (entry, getattr(entry, "reprlocals", None))):
                part.lines = list(map(redact_text, part.lines))
            if arguments := getattr(entry, "reprfuncargs", None):
                arguments.args = [(name, redact_text(str(value))) for name, value in arguments.args]


def add(item: pytest.Item, context: TestContext, report: pytest.TestReport) -> None:
    shows_all = item.config.get_verbosity() >= 2
    log = context.controller_log()
    for heading, lines in (("Warning events", _warnings(context)), ("Controller log", log.splitlines())):
        if len(lines) > _MOST_LINES and not shows_all:
            lines = [f"({len(lines) - _MOST_LINES} earlier lines; -vv shows them)", *lines[-_MOST_LINES:]]
        if lines:
            report.sections.append((heading, redact_text("\n".join(lines))))
    if artifacts := options_of(item.config).artifacts:
        folder = artifacts / with_digest(item.name, of=[item.nodeid], limit=_LONGEST_FOLDER_NAME)
        try:
            _save(folder, context, log)
        except (*REQUEST_ERRORS, OSError) as error:
            report.sections.append(("Saved objects", f"Could not save all of them in {folder}: {error}"))
        else:
            report.sections.append(("Saved objects", str(folder)))


def _warnings(context: TestContext) -> list[str]:
    scope = context.scope
    events: list[Obj] = []
    with suppress(*REQUEST_ERRORS):
        for namespace in _namespaces(context):
            query = Query(scope.admin.resource("Event", "v1"), namespace, fields="type=Warning")
            events += scope.admin.list(query, timeout=_DEADLINE).items
    return [_describe(event) for event in sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))]


def _namespaces(context: TestContext) -> list[str]:
    return [name for each in (*context.enclosing, context) for name in each.scope.namespaces]


def _describe(event: Obj) -> str:
    about, count = event["involvedObject"], event.get("count") or dig(event, "series", "count", default=1)
    times = f" (x{count})" if count > 1 else ""
    subject = title(about.get("kind", "Object"), about.get("namespace"), about.get("name", ""))
    return f"{subject}: {event.get('reason', '')}: {event.get('message', '')}{times}"


def _save(folder: Path, context: TestContext, log: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "controller.log").write_text(log, encoding="utf-8")
    for namespace in _namespaces(context):
        objects = list(everything(context.scope.admin, namespaces={namespace}))
        for obj in objects:
            obj["metadata"].pop("managedFields", None)
        documents = "---\n".join(to_yaml(obj).rstrip("\n") + "\n" for obj in redact(objects))
        (folder / f"{namespace}.yaml").write_text(documents, encoding="utf-8")
