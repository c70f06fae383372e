"""Read a stream of YAML or JSON documents as kubectl does."""

import codecs
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn

import yaml

from kubeproof._formats.yaml_scalars import as_sent
from kubeproof._formats.yaml_size import line_of_excess
from kubeproof._formats.yaml_values import MAX_VALUES, TOO_DEEP, TOO_MANY, Budget, Builder

# pytest prints the arguments of the frames that it shows, and ours may hold a Secret.
__tracebackhide__ = True

MAX_BYTES = 32 * 2**20
MAX_DOCUMENTS = 50_000

_SEPARATOR = re.compile(r"^---(.*)\n", re.MULTILINE)
_SPACE = re.compile(r"[ \t\r\n]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_HINT_REACH = 1000
_LIKELY_CAUSES = {
    r"^ *\t": "indent with spaces, not tabs",
    r":\xa0|^ *\xa0": "replace the no-break space with a plain one",
    r"^```": "remove the Markdown fence",
    r"^\s*/[/*]": "neither JSON nor YAML has // or /* comments",
    r"\{\{": "render the file first if it is a template",
}


class ManifestError(ValueError):
    """A manifest cannot be read. The message names the file and line, and never quotes the content."""


@dataclass(frozen=True)
class Document:
    value: Any = field(repr=False)
    line: int


def read_documents(data: str | bytes, *, source: str) -> list[Document]:
    """Every document of `data` that is not empty. `source` names it in errors."""
    if len(data) > MAX_BYTES:
        raise ManifestError(f"{source}: it is larger than the limit of {MAX_BYTES // 2**20} MiB; split it")
    stream = _Stream()
    try:
        return [document for document in stream.read(data) if document.value is not None]
    except ValueError as error:
        problem = str(error)
    # Raised out here so that no parser's exception, which holds the text, is chained to it.
    raise ManifestError(f"{source}:{stream.line}: {problem}")


class _Stream:
    """Raises ValueError, with `line` left at the fault."""

    def __init__(self) -> None:
        self.line = 1
        self._budget = Budget()

    def read(self, data: str | bytes) -> Iterator[Document]:
        # Work on bytes for as long as possible: one emoji makes Python hold every character in four bytes.
        data = self._as_utf8(data).removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
        if line := line_of_excess(data, MAX_VALUES):
            self.line = line
            raise ValueError(TOO_MANY)
        if data.count(b"\n---") > MAX_DOCUMENTS:
            raise ValueError(_too_many_documents())
        # kubectl ends the last line itself.
        text = self._decode(data if data.endswith(b"\n") else data + b"\n", "utf-8")
        documents = self._json_or_yaml(text) if text.startswith("{", _skip_space(text, 0)) else self._yaml(text)
        for count, document in enumerate(documents):
            if count == MAX_DOCUMENTS:
                raise ValueError(_too_many_documents())
            yield document

    def _as_utf8(self, data: str | bytes) -> bytes:
        if isinstance(data, str):
            return data.encode(errors="surrogatepass")
        encoding = json.detect_encoding(data)
        return data if encoding.startswith("utf-8") else self._decode(data, encoding).encode()

    def _decode(self, data: bytes, encoding: str) -> str:
        try:
            return data.decode(encoding)
        except UnicodeDecodeError as error:
            self.line += error.object.count(b"\n", 0, error.start)
            raise ValueError("this is not UTF-8 text; save the file as UTF-8") from None

    def _json_or_yaml(self, text: str) -> Iterator[Document]:
        decoder = json.JSONDecoder(parse_int=_json_integer, parse_constant=_refuse_constant)
        position = count = 0
        while (start := _skip_space(text, position)) < len(text):
            self.line += text.count("\n", position, start)
            try:
                value, position = decoder.raw_decode(text, start)
            except RecursionError:
                raise ValueError(TOO_DEEP) from None
            except json.JSONDecodeError as error:
                # As in kubectl, only a second JSON object rules out that this is YAML in flow style.
                if count > 1:
                    self.line = max(self.line, error.lineno)
                    raise ValueError(f"invalid JSON: {error.msg}") from None
                self.line -= text.count("\n", position, start)
                yield from self._yaml(text[position:])
                return
            yield Document(self._from_json(value, 1), self.line)
            self.line += text.count("\n", start, position)
            count += 1

    def _from_json(self, value: Any, depth: int) -> Any:
        self._budget.spend(depth)
        if isinstance(value, dict):
            return {self._from_json(key, depth): self._from_json(item, depth + 1) for key, item in value.items()}
        if isinstance(value, list):
            return [self._from_json(item, depth + 1) for item in value]
        if isinstance(value, str):
            return _LONE_SURROGATE.sub("\ufffd", value)
        return as_sent(value) if type(value) in (int, float) else value

    def _yaml(self, text: str) -> Iterator[Document]:
        # kubectl cuts at separator lines before it parses.
        position = 0
        for separator in _SEPARATOR.finditer(text):
            yield self._yaml_document(text[position : separator.start()])
            if separator[1].strip()[:1] not in ("", "#"):
                raise ValueError("only a comment may follow --- on its line")
            self.line += 1
            position = separator.end()
        yield self._yaml_document(text[position:])

    def _yaml_document(self, text: str) -> Document:
        if forbidden := yaml.reader.Reader.NON_PRINTABLE.search(text):
            self.line += text.count("\n", 0, forbidden.start())
            raise ValueError("YAML allows no control characters; escape them inside double quotes")
        builder = Builder(text, self._budget)
        try:
            document = Document(builder.document(), self.line + builder.first_line)
        except yaml.MarkedYAMLError as error:
            start, self.line = self.line, self.line + (error.problem_mark.line if error.problem_mark else 0)
            where = f" ({error.context} from line {start + error.context_mark.line})" if error.context_mark else ""
            hint = _hint(text, error.problem_mark.index if error.problem_mark else 0)
            raise ValueError(f"invalid YAML: {error.problem}{where}{hint}") from None
        except ValueError:
            self.line += builder.line
            raise
        self.line += text.count("\n")
        return document


def _too_many_documents() -> str:
    return f"there are more than {MAX_DOCUMENTS:,} documents; split the file"


def _hint(text: str, index: int) -> str:
    # A parser often notices a fault one line late.
    before = text[max(index - _HINT_REACH, 0) : index].split("\n")[-2:]
    near = "\n".join(before) + text[index : index + _HINT_REACH].partition("\n")[0]
    return next((f"; {hint}" for sign, hint in _LIKELY_CAUSES.items() if re.search(sign, near, re.MULTILINE)), "")


def _skip_space(text: str, position: int) -> int:
    match = _SPACE.match(text, position)
    return match.end() if match else position


def _json_integer(digits: str) -> int | float:
    return int(digits) if len(digits) <= len(str(-(2**63))) else float(digits)


def _refuse_constant(name: str) -> NoReturn:
    raise json.JSONDecodeError(f"{name} is not a JSON value", "", 0)
