"""Prometheus metrics, as text."""

import json
from collections.abc import Mapping

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from kubeproof._formats.names import did_you_mean

from .._base.result import MatchResult, because
from .._base.show import listing
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, of_values, wrong_kind
from .._general.text import brief, text_matcher, text_of

__tracebackhide__ = True


def have_metric(name: str, value: object = None, *, labels: Mapping[str, object] | None = None) -> Matcher:
    """Metrics text has a sample of this name with at least these labels.

    With a `value`, it is undecided unless the name and labels pick exactly one sample, which must then match.
    """
    if not isinstance(name, str) or not name or "{" in name:
        raise wrong_kind("have_metric", "a sample's name", name, "Labels go in labels=.")
    if isinstance(value, str | bool | Mapping):
        raise wrong_kind("have_metric", "a number or a matcher as the value", value, "Labels go in labels=.")
    wanted = None if value is None else as_matcher(value)
    selector = {key: text_matcher(f"The label {key}", label) for key, label in (labels or {}).items()}
    series = _series(name, {key: brief(matcher) for key, matcher in selector.items()})

    def test(text: object) -> MatchResult:
        samples = _samples(text)
        named = [sample for sample in samples if sample.name == name]
        picked = [
            sample
            for sample in named
            if all(judge(matcher, sample.labels.get(key, "")).holds for key, matcher in selector.items())
        ]
        if not picked:
            near = f" Found {_listed(named)}." if named else did_you_mean(name, (sample.name for sample in samples))
            return because(False if wanted is None else None, lambda: f"{series} is absent.{near}")
        if wanted is not None and len(picked) > 1:
            return because(None, lambda: f"several samples fit, so add labels: {_listed(picked)}")
        return because(wanted is None or judge(wanted, picked[0].value).holds, lambda: f"found {_listed(picked)}")

    return of_values(f"have metric {series}" + ("" if wanted is None else f" {brief(wanted)}"), test)


def _samples(value: object) -> list[Sample]:
    text = text_of("have_metric", value)
    # Given a type, the parser renames a counter's samples to end in _total.
    untyped = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith("#"))
    try:
        return [sample for family in text_string_to_metric_families(untyped) for sample in family.samples]
    except (ValueError, IndexError):
        raise wrong_kind("have_metric", "Prometheus metrics text", value) from None


def _series(name: str, labels: Mapping[str, str]) -> str:
    return name + (f"{{{','.join(f'{key}={label}' for key, label in labels.items())}}}" if labels else "")


def _listed(samples: list[Sample]) -> str:
    return listing(
        f"{_series(sample.name, {key: json.dumps(label) for key, label in sample.labels.items()})} {sample.value}"
        for sample in samples
    )
