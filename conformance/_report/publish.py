from pathlib import Path

from kubeproof.conformance._report import folder
from kubeproof.conformance._report.gate import Verdict
from kubeproof.conformance._report.model import ReportError
from kubeproof.conformance._report.writers import badge, document, junit, markdown, page

# report.json is written last, so that its presence means a complete report.
_WRITERS = {
    folder.JUNIT: junit.render,
    folder.MARKDOWN: markdown.render,
    folder.BADGE: badge.render,
    folder.HTML: page.render,
    folder.JSON: document.render,
}


def publish_report(verdict: Verdict, destination: Path) -> None:
    """Write the verdict in every format."""
    try:
        folder.write(destination, {name: render(verdict) for name, render in _WRITERS.items()})
    except OSError as error:
        raise ReportError(f"cannot write the report to {destination}: {error.strerror}") from None
