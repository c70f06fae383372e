"""Prometheus metrics, as text."""

import json
from collections.abc import Mapping
from functools import partial

from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.samples import Sample

from kubeproof._formats.names import did_you_mean

from .._base.lookup import Absent
from .._base.result import MatchResult, because, every, some
from .._base.show import listing
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, of_objects, wrong_kind
from .._comparison.near_misses import unless_misspelled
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

    def judge_labels(sample: Sample) -> MatchResult:
        return every(_judge_label(sample, key, matcher) for key, matcher in selector.items())

    def judge_series(samples: list[Sample]) -> MatchResult:
        return some(map(judge_labels, samples))

    def test(text: object) -> MatchResult:
        by_name: dict[str, list[Sample]] = {}
        for sample in _samples(text):
            by_name.setdefault(sample.name, []).append(sample)
        named = by_name.get(name, [])
        picked = [sample for sample in named if judge_labels(sample).holds]
        if not picked:
            result = judge_series(named)
            if not named:
                result = unless_misspelled(result, Absent(by_name, name), judge_series)
            near = f" Found {_listed(named)}." if named else did_you_mean(name, by_name)
            return because(result.holds if wanted is None else None, lambda: f"{series} is absent.{near}")
        if wanted is not None and len(picked) > 1:
            return because(None, lambda: f"several samples match, so add labels: {_listed(picked)}")
        return because(wanted is None or judge(wanted, picked[0].value).holds, lambda: f"found {_listed(picked)}")

    return of_objects(f"have metric {series}" + ("" if wanted is None else f" {brief(wanted)}"), test)


def _judge_label(sample: Sample, key: str, matcher: Matcher) -> MatchResult:
    # To Prometheus, a missing label is an empty one.
    result = judge(matcher, sample.labels.get(key, ""))
    if key in sample.labels:
        return result
    return unless_misspelled(result, Absent(sample.labels, key), partial(judge, matcher))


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
