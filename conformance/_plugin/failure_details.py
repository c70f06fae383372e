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
_LOG_END_BYTES = 2**17
_DEADLINE = 5.0
_LONGEST_FOLDER_NAME = 100


def add(item: pytest.Item, context: TestContext, report: pytest.TestReport) -> None:
    shows_all = item.config.get_verbosity() >= 2
    context.remember_stored_secrets()
    log, is_cut = context.controller_log(max_bytes=None if shows_all else _LOG_END_BYTES)
    sections = (("Warning events", _warnings(context), False), ("Controller log", log.splitlines(), is_cut))
    for heading, lines, has_more in sections:
        if has_more:
            lines = ["(earlier lines; -vv shows them)", *lines[-_MOST_LINES:]]
        elif len(lines) > _MOST_LINES and not shows_all:
            lines = [f"({len(lines) - _MOST_LINES} earlier lines; -vv shows them)", *lines[-_MOST_LINES:]]
        if lines:
            report.sections.append((heading, redact_text("\n".join(lines))))
    if artifacts := options_of(item.config).artifacts:
        folder = artifacts / with_digest(item.name, of=[item.nodeid], limit=_LONGEST_FOLDER_NAME)
        try:
            _save(folder, context)
        except (*REQUEST_ERRORS, OSError) as error:
            report.sections.append(("Saved objects", f"Could not save all of them in {folder}: {error}"))
        else:
            report.sections.append(("Saved objects", str(folder)))


def _warnings(context: TestContext) -> list[str]:
    scope = context.scope
    events = list(context.warnings_seen)
    with suppress(*REQUEST_ERRORS):
        for namespace in context.namespaces:
            query = Query(scope.admin.resource("Event", "v1"), namespace, fields="type=Warning")
            events += scope.admin.list(query, timeout=_DEADLINE).items
    return [_describe(event) for event in sorted(events, key=lambda event: int(event["metadata"]["resourceVersion"]))]


def _describe(event: Obj) -> str:
    about, count = event["involvedObject"], event.get("count") or dig(event, "series", "count", default=1)
    times = f" (x{count})" if count > 1 else ""
    subject = title(about.get("kind", "Object"), about.get("namespace"), about.get("name", ""))
    return f"{subject}: {event.get('reason', '')}: {event.get('message', '')}{times}"


def _save(folder: Path, context: TestContext) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "controller.log").write_text(context.controller_log(max_bytes=None)[0], encoding="utf-8")
    for namespace in context.namespaces:
        objects = list(everything(context.scope.admin, namespaces={namespace}))
        for obj in objects:
            obj["metadata"].pop("managedFields", None)
        documents = "---\n".join(to_yaml(obj).rstrip("\n") + "\n" for obj in redact(objects))
        (folder / f"{namespace}.yaml").write_text(documents, encoding="utf-8")
