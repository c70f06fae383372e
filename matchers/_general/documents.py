"""JSON, YAML and XML text, compared by meaning."""

import json
import textwrap
from collections.abc import Callable
from typing import Any
from xml.etree import ElementTree

from kubeproof._formats.yaml_reader import read_documents

from .._base.result import MatcherMisuse
from .._comparison.compare import as_matcher
from .._comparison.matcher import Matcher, judge, of_values, wrong_kind
from .text import brief, text_of

__tracebackhide__ = True


def match_json(expected: object) -> Matcher:
    """JSON text that means the same as this text, or whose value matches this value or matcher."""
    return _document("JSON", json.loads, expected)


def match_yaml(expected: object) -> Matcher:
    """As `match_json`, for YAML read as kubectl reads it. Several documents are a tuple."""
    return _document("YAML", _read_yaml, expected)


def match_xml(expected: str | bytes) -> Matcher:
    """The same XML, ignoring the order of attributes, the prefixes of namespaces, comments and outer white space."""
    return _document("XML", _read_xml, text_of("match_xml", expected))


def _document(notation: str, parse: Callable[[str], object], expected: object) -> Matcher:
    name = f"match_{notation.lower()}"

    def read(value: object) -> object:
        text = text_of(name, value).removeprefix("\ufeff")
        try:
            return parse(text)
        except (ValueError, ElementTree.ParseError) as error:
            raise MatcherMisuse(f"{name} expects {notation}, but got text that is not: {error}") from None
        except RecursionError:
            raise wrong_kind(name, f"{notation} that is less deeply nested", value) from None

    wanted = as_matcher(read(expected) if isinstance(expected, str | bytes) else expected)
    return of_values(lambda: f"match the {notation} {brief(wanted)}", lambda value: judge(wanted, read(value)))


def _read_yaml(text: str) -> object:
    values = tuple(document.value for document in read_documents(textwrap.dedent(text), source="line"))
    return values if len(values) > 1 else values[0] if values else None


def _read_xml(text: str) -> object:
    return _element(ElementTree.fromstring(text.strip()))


def _element(element: ElementTree.Element) -> dict[str, Any]:
    content: list[object] = [(element.text or "").strip()]
    for child in element:
        content += [_element(child), (child.tail or "").strip()]
    return {"tag": element.tag, "attributes": element.attrib, "content": [part for part in content if part]}
