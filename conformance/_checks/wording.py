"""A finding, for people."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._checks.specimen import Key
from kubeproof.conformance._checks.verdicts import Suspicion

_MOST_DIFFERENCES = 8
_FIRST_MOMENTS, _LAST_MOMENTS = 20, 10
_LONGEST_MOMENT = 240
_FILLER = re.compile(r"x{20,}")


def describe(suspicion: Suspicion, replay: str, common_children: list[Key]) -> str:
    """The first line stands alone in the gate's summary."""
    texts = [difference.text for difference in suspicion.differences]
    if len(texts) > _MOST_DIFFERENCES:
        texts[_MOST_DIFFERENCES:] = [f"And {len(texts) - _MOST_DIFFERENCES} more differences."]
    moments = [f"{at:6.2f}s  {text}" for at, text in timeline(suspicion)]
    parts = [
        _shortened(
            "\n".join([f"{suspicion.circumstance}: {texts[0]}", *(textwrap.indent(it, "  ") for it in texts[1:])])
        ),
        "\n".join(["What led there, in the run that confirmed it:", *moments]) if moments else "",
        "\n".join(_advice(suspicion, common_children)),
        f"Replay: {replay}",
    ]
    return redact_text("\n\n".join(filter(None, parts)))


def timeline(suspicion: Suspicion) -> list[tuple[float, str]]:
    moments = []
    for text, repeats in groupby(suspicion.story, key=lambda moment: moment[1]):
        times = [at for at, _ in repeats]
        moments.append((times[0], _shortened(text)[:_LONGEST_MOMENT] + (f" ({len(times)} times)" * (len(times) > 1))))
    if (left_out := len(moments) - _FIRST_MOMENTS - _LAST_MOMENTS) > 1:
        moments[_FIRST_MOMENTS:-_LAST_MOMENTS] = [(moments[_FIRST_MOMENTS][0], f"... {left_out} more")]
    return moments


def _advice(suspicion: Suspicion, common_children: list[Key]) -> Iterator[str]:
    subjects = [difference.about.removeprefix("disturbed ") for difference in suspicion.differences]
    for child in common_children:
        if any(subject.startswith(f"{child.kind} ") for subject in subjects):
            yield f"If {child} is shared on purpose, declare that with --shared={child.kind}/{child.name}."
    if any("." in subject for subject in subjects):
        yield "If a field may differ, declare it with --ignore."
    if any(subject.endswith((" left", " missing")) for subject in subjects):
        yield "If the controller only needs longer, raise --patience."


def _shortened(text: str) -> str:
    return _FILLER.sub(lambda filler: f"x...({len(filler[0])})", text)
