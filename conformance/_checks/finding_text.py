"""The text of a finding."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._checks.keys import Key
from kubeproof.conformance._checks.outcomes import Finding, TrialFailure

_MAX_DIFFERENCES = 8
_FIRST_ENTRIES, _LAST_ENTRIES = 20, 10
_LONGEST_ENTRY = 240
_FILLER = re.compile(r"x{20,}")


def describe(finding: Finding, replay: str, common_children: list[Key]) -> str:
    """The first line stands alone in the gate's summary."""
    failure = finding.failure
    texts = list(dict.fromkeys(difference.text for difference in failure.differences))
    if len(texts) > _MAX_DIFFERENCES:
        texts[_MAX_DIFFERENCES:] = [f"And {len(texts) - _MAX_DIFFERENCES} more differences."]
    entries = [f"{at:6.2f}s  {text}" for at, text in _condensed_timeline(failure)]
    parts = [
        _shortened(
            "\n".join([f"{finding.circumstance}: {texts[0]}", *(textwrap.indent(it, "  ") for it in texts[1:])])
        ),
        "\n".join(["What led there:", *entries]) if entries else "",
        failure.details,
        "\n".join(_advice(failure, common_children)),
        f"Replay: {replay}",
    ]
    return redact_text("\n\n".join(filter(None, parts)))


def _condensed_timeline(failure: TrialFailure) -> list[tuple[float, str]]:
    entries = []
    for text, repeats in groupby(failure.timeline, key=lambda entry: entry[1]):
        times = [at for at, _ in repeats]
        entries.append((times[0], _shortened(text)[:_LONGEST_ENTRY] + (f" ({len(times)} times)" * (len(times) > 1))))
    if (left_out := len(entries) - _FIRST_ENTRIES - _LAST_ENTRIES) > 1:
        entries[_FIRST_ENTRIES:-_LAST_ENTRIES] = [(entries[_FIRST_ENTRIES][0], f"... {left_out} more")]
    return entries


def _advice(failure: TrialFailure, common_children: list[Key]) -> Iterator[str]:
    topics = [difference.topic.removeprefix("disturbed ") for difference in failure.differences]
    for child in common_children:
        if any(topic.startswith(f"{child.kind.qualified} ") for topic in topics):
            yield f"If {child} is shared on purpose, declare that with --shared={child.kind}/{child.name}."
    if any("." in topic.partition(" ")[2] for topic in topics):
        yield "If a field may differ, declare it with --ignore."
    if any(topic.endswith((" left", " missing")) for topic in topics):
        yield "If the controller only needs longer, raise --patience."


def _shortened(text: str) -> str:
    return _FILLER.sub(lambda filler: f"x...({len(filler[0])})", text)
