"""Turn one YAML document's events into the JSON value that kubectl would send."""

import base64
import binascii
import math
import struct
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import yaml

from kubeproof._formats.yaml_scalars import INT64, Scalar, as_sent, resolve

MAX_DEPTH = 200
MAX_VALUES = 1_000_000
MAX_ALIASED_CHARACTERS = 16 * 2**20

TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep"
TOO_MANY = f"there are more than {MAX_VALUES:,} values, counting what aliases repeat"

_TAG = "tag:yaml.org,2002:"
_TYPES = {f"{_TAG}bool": bool, f"{_TAG}int": int, f"{_TAG}float": float, f"{_TAG}null": type(None)}
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


@dataclass
class Budget:
    """What is left for a whole file, so that many small documents cannot add up to a bomb."""

    values: int = MAX_VALUES
    aliased_characters: int = MAX_ALIASED_CHARACTERS

    def spend(self, depth: int) -> None:
        self.values -= 1
        if self.values < 0:
            raise ValueError(TOO_MANY)
        if depth > MAX_DEPTH:
            raise ValueError(TOO_DEEP)


class Builder:
    """Reads one document. Its errors are ValueErrors that quote nothing of the text, which may be a Secret."""

    def __init__(self, text: str, budget: Budget) -> None:
        self._parser = _Loader(text)
        self._budget = budget
        self._anchors: dict[str, Any] = {}
        self._event: Any = None
        self.first_line = 0

    @property
    def line(self) -> int:
        """Where reading has got to, counted from 0."""
        return int(self._event.start_mark.line)

    def document(self) -> Any:
        self._next()
        if isinstance(self._next(), yaml.StreamEndEvent):
            return None
        root = self._next()
        self.first_line = self.line
        value = self._value(root, 1)
        self._next()
        if not isinstance(self._next(), yaml.StreamEndEvent):
            raise ValueError("kubectl would drop what follows; put --- before it, and end lines with LF or CRLF")
        return value

    def _next(self) -> Any:
        self._event = self._parser.get_event()
        return self._event

    def _value(self, event: Any, depth: int) -> Any:
        value = self._node(event, depth)
        return as_sent(value) if type(value) in (int, float) else value

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise ValueError("this alias names no finished anchor; quote it if it is text that starts with *")
            return self._copy(self._anchors[event.anchor], depth)
        self._budget.spend(depth)
        self._anchors.pop(event.anchor, None)
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(depth + 1)
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors.setdefault(event.anchor, value)
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key = _key(self._node(event, depth))
            value = self._value(self._next(), depth)
            if key == "<<" and _is_merge(event):
                _merge(value, into=mapping)
            else:
                mapping[key] = value
        return mapping

    def _copy(self, value: Any, depth: int) -> Any:
        """Aliases are copied, so that editing one object never changes another."""
        self._budget.spend(depth)
        if isinstance(value, dict):
            return {self._copy(key, depth): self._copy(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._copy(item, depth + 1) for item in value]
        if isinstance(value, str):
            self._budget.aliased_characters -= len(value)
            if self._budget.aliased_characters < 0:
                raise ValueError(f"aliases repeat more than {MAX_ALIASED_CHARACTERS:,} characters")
        return value


def _scalar(event: yaml.ScalarEvent) -> Scalar:
    text: str = event.value
    if event.tag is None:
        return text if event.style else resolve(text)
    if event.tag == f"{_TAG}binary":
        try:
            return base64.b64decode(text.replace("\n", ""), validate=True).decode()
        except (binascii.Error, ValueError):
            raise ValueError("a !!binary value must be base64 of UTF-8 text; drop the tag to keep it encoded") from None
    if (wanted := _TYPES.get(event.tag)) is None:
        return text
    value = resolve(text)
    if wanted is float and type(value) is int:
        return float(value)
    if type(value) is not wanted:
        raise ValueError(f"this value is not the !!{event.tag.removeprefix(_TAG)} that its tag says")
    return value


def _is_merge(event: Any) -> bool:
    return isinstance(event, yaml.ScalarEvent) and (event.implicit[0] or event.tag == f"{_TAG}merge")


def _merge(value: Any, *, into: dict[str, Any]) -> None:
    # Unlike the YAML specification, kubectl lets a merge override the keys written above it.
    for source in reversed(value if isinstance(value, list) else [value]):
        if not isinstance(source, dict):
            raise ValueError("<< takes a mapping or a list of mappings")
        into.update(source)


def _key(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value in INT64:
        return str(value)
    if isinstance(value, float):
        return _float_key(value)
    raise ValueError("a key must be text, a number or a boolean; quote it, or render the file if it is a template")


def _float_key(number: float) -> str:
    """Go's shortest spelling of the nearest 32-bit float, so that the key `1.10` becomes "1.1"."""
    single = _single(number)
    if not math.isfinite(single):
        return str(single).replace("inf", ".inf").replace("nan", ".nan")
    shortest = next(text for places in range(9) if _single(float(text := f"{single:.{places}e}")) == single)
    return f"{Decimal(shortest):f}" if -4 <= int(shortest.partition("e")[2]) < 6 else shortest


def _single(number: float) -> float:
    try:
        return float(struct.unpack("<f", struct.pack("<f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)
