"""Just enough of Kubernetes' protobuf envelope to learn which object a request is about."""

from collections.abc import Iterator

from kubeproof._formats.objects import Obj

MAGIC = b"k8s\0"

_RAW_OBJECT, _METADATA, _DRY_RUN = 2, 1, 5
_METADATA_FIELDS = {1: "name", 2: "generateName", 3: "namespace", 6: "resourceVersion"}
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}


def read_metadata(body: bytes) -> Obj:
    """The names and the version in an encoded object's metadata; nothing if it is malformed."""
    try:
        metadata = dict(_fields(_unwrapped(body)[_METADATA]))
        return {name: metadata[number].decode() for number, name in _METADATA_FIELDS.items() if metadata.get(number)}
    except (LookupError, UnicodeDecodeError):
        return {}


def read_delete_options(body: bytes) -> Obj:
    """Whether an encoded deletion is a dry run."""
    try:
        return {"dryRun": [_unwrapped(body)[_DRY_RUN].decode()]}
    except (LookupError, UnicodeDecodeError):
        return {}


def _unwrapped(body: bytes) -> dict[int, bytes]:
    return dict(_fields(dict(_fields(body.removeprefix(MAGIC)))[_RAW_OBJECT]))


def _fields(message: bytes) -> Iterator[tuple[int, bytes]]:
    """The strings and nested messages of a message, by field number."""
    position = 0
    while position < len(message):
        tag, position = _varint(message, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            _, position = _varint(message, position)
        elif wire_type == _LENGTH_DELIMITED:
            length, position = _varint(message, position)
            yield number, message[position : position + length]
            position += length
        else:
            position += _FIXED_SIZES[wire_type]


def _varint(message: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise IndexError("the number does not end")
