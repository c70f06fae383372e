"""Reading and writing kubeconfig files."""

import json
import os
from pathlib import Path

from kubeproof._formats.names import did_you_mean
from kubeproof._formats.objects import Obj
from kubeproof._formats.yaml_reader import read_documents
from kubeproof.cluster._errors import ClusterError

_NAME = "kubeproof"
_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


def write_private(path: Path, text: str) -> Path:
    """Write a file that only its owner can read, from its first byte on."""
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
        file.write(text)
    return path


def write_kubeconfig(path: Path, *, cluster: Obj, user: Obj, namespace: str | None = None) -> Path:
    """Write a kubeconfig that has one context."""
    context = {"cluster": _NAME, "user": _NAME} | ({"namespace": namespace} if namespace else {})
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": _NAME,
        "contexts": [{"name": _NAME, "context": context}],
        "clusters": [{"name": _NAME, "cluster": cluster}],
        "users": [{"name": _NAME, "user": user}],
    }
    return write_private(path, json.dumps(document, indent=2))


def read_current(path: Path) -> tuple[Obj, Obj]:
    """The cluster and the user of a file's current context."""
    [document] = read_documents(path.read_bytes(), source=str(path))
    return read_context([path], document.value["current-context"])


def users_files() -> list[Path]:
    """The kubeconfig files that kubectl would read."""
    named = os.environ.get("KUBECONFIG") or "~/.kube/config"
    return [Path(part).expanduser() for part in named.split(os.pathsep) if part]


def read_context(files: list[Path], name: str) -> tuple[Obj, Obj]:
    """The cluster and the user of a context, with their paths made absolute."""
    contexts = _entries(files, "context")
    if name not in contexts:
        where = ", ".join(map(str, files))
        raise ClusterError(f"There is no context {name!r} in {where}.{did_you_mean(name, contexts)}")
    cluster = _entries(files, "cluster").get(contexts[name].get("cluster", ""))
    if not cluster:
        raise ClusterError(f"The context {name!r} names a cluster that its kubeconfig does not describe.")
    return cluster, _entries(files, "user").get(contexts[name].get("user", ""), {})


def _entries(files: list[Path], section: str) -> dict[str, Obj]:
    entries: dict[str, Obj] = {}
    for file in filter(Path.is_file, files):
        for document in read_documents(file.read_bytes(), source=str(file)):
            if not isinstance(document.value, dict):
                raise ClusterError(f"{file} is no kubeconfig: it must hold clusters, users and contexts.")
            for entry in document.value.get(f"{section}s") or []:
                # As with kubectl, the first file to define a name wins.
                entries.setdefault(entry["name"], _anchored(entry.get(section) or {}, file.absolute().parent))
    return entries


def _anchored(entry: Obj, folder: Path) -> Obj:
    anchored = entry | {key: str(folder / entry[key]) for key in _FILE_KEYS if entry.get(key)}
    if "/" in (entry.get("exec") or {}).get("command", ""):
        anchored["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return anchored
