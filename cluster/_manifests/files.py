"""The objects in a file or folder, as `kubectl -f` finds them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj, title_of
from kubeproof._formats.yaml_reader import MAX_BYTES, ManifestError, read_documents

# pytest prints the arguments of the frames that it shows, and ours may hold a Secret.
__tracebackhide__ = True

SUFFIXES = (".json", ".yaml", ".yml")


class Manifest(NamedTuple):
    """An object, and the file that it came from."""

    obj: Obj
    source: str

    def __repr__(self) -> str:
        return f"<{title_of(self.obj)} in {self.source}>"


def read_files(path: Path) -> list[Manifest]:
    """The objects in a YAML or JSON file, or in such files directly inside a folder."""
    try:
        files = sorted(filter(_is_manifest_file, path.iterdir())) if path.is_dir() else [path]
    except OSError as error:
        raise ManifestError(f"{path}: {error.strerror}.") from None
    return [manifest for file in files for manifest in read_data(_read_bytes(file), str(file))]


def read_data(data: bytes, source: str) -> Iterator[Manifest]:
    for document in read_documents(data, source=source):
        for obj in _flatten(document.value, f"{source}:{document.line}: the document"):
            yield Manifest(obj, source)


def read_values(file: Path) -> Any:
    """The first document of a YAML file that need not hold objects, such as Chart.yaml. None if it is empty."""
    return next((document.value for document in read_documents(_read_bytes(file), source=str(file))), None)


def _is_manifest_file(file: Path) -> bool:
    return file.name.endswith(SUFFIXES) and not file.is_dir()


def _read_bytes(file: Path) -> bytes:
    try:
        with file.open("rb") as stream:
            return stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"{file}: {error.strerror}.{_suggestion(file)}") from None


def _suggestion(path: Path) -> str:
    return "" if os.path.lexists(path) else did_you_mean(path.name, (other.name for other in path.parent.glob("*")))


def _flatten(value: Any, where: str) -> Iterator[Obj]:
    _check_object(value, where)
    if "items" not in value:
        yield value
        return
    if not isinstance(value["items"], list | None):
        raise ManifestError(f"{where} has `items` that are not a list")
    # The server leaves the type off the items of a PodList, say.
    implied = {"apiVersion": value["apiVersion"], "kind": value["kind"].removesuffix("List")}
    for index, item in enumerate(value["items"] or []):
        untyped = isinstance(item, dict) and not item.get("kind") and not item.get("apiVersion")
        yield from _flatten(item | implied if untyped else item, f"{where}'s items[{index}]")


def _check_object(value: Any, where: str) -> None:
    if not isinstance(value, dict):
        found = (
            "a list; put its items in a `kind: List`, or --- between them" if isinstance(value, list) else "a scalar"
        )
        raise ManifestError(f"{where} must be an object with apiVersion and kind, but is {found}")
    for key in ("apiVersion", "kind"):
        if not (isinstance(value.get(key), str) and value[key]):
            raise ManifestError(f"{where} needs `{key}`, as text")
    metadata = _mapping(value, "metadata", where)
    texts = {key: metadata.get(key) for key in ("name", "generateName", "namespace")}
    for group in ("labels", "annotations"):
        texts |= {f"{group}[{key!r}]": text for key, text in _mapping(metadata, group, where).items()}
    for field, text in texts.items():
        if not isinstance(text, str | None):
            raise ManifestError(f"{where} has a metadata.{field} that is not text; put it in quotes")


def _mapping(parent: Obj, key: str, where: str) -> Obj:
    if not isinstance(parent.get(key), dict | None):
        raise ManifestError(f"{where} has `{key}` that is not a mapping")
    return parent.get(key) or {}
