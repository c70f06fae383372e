"""The objects in a file or folder, as `kubectl -f` finds them."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj
from kubeproof._formats.yaml_reader import MAX_BYTES, ManifestError, read_documents

__all__ = ["ManifestError", "load_manifests"]

# pytest prints the arguments of the frames that it shows, and ours may hold a Secret.
__tracebackhide__ = True

_SUFFIXES = (".json", ".yaml", ".yml")


def load_manifests(path: str | os.PathLike[str]) -> list[Obj]:
    """The objects in a YAML or JSON file, or in such files directly inside a folder, with Lists flattened.

    Raises ManifestError, naming the file and line, if one cannot be read or there are no objects.
    """
    path = Path(path)
    try:
        objects = [obj for file in _files(path) for obj in _load(file)]
    except OSError as error:
        raise ManifestError(f"{error.filename or path}: {error.strerror}.{_near(path)}") from None
    if not objects:
        hint = f"; only the {', '.join(_SUFFIXES)} files directly inside it are read" if path.is_dir() else ""
        raise ManifestError(f"{path}: it holds no objects{hint}")
    return objects


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(file for file in path.iterdir() if file.name.endswith(_SUFFIXES) and not file.is_dir())


def _near(path: Path) -> str:
    return "" if os.path.lexists(path) else did_you_mean(path.name, (other.name for other in path.parent.glob("*")))


def _load(file: Path) -> Iterator[Obj]:
    with file.open("rb") as stream:
        data = stream.read(MAX_BYTES + 1)
    for document in read_documents(data, source=str(file)):
        yield from _flatten(document.value, f"{file}:{document.line}: the document")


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
