"""A Pod's volumes as folders, which are updated the way a kubelet does it."""

import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from kubeproof._formats.objects import Obj
from kubeproof.conformance._environment.deployments.container_env import expand_references
from kubeproof.conformance._environment.deployments.credentials import Credentials
from kubeproof.conformance._environment.deployments.pod_data import MissingData, PodData
from kubeproof.conformance._environment.sandbox import Mount

_PROJECTED_TYPES = ("configMap", "secret", "downwardAPI", "projected")
_ROOT_CA = "kube-root-ca.crt"
_DATA_LINK = "..data"
_DEFAULT_MODE = 0o644
_OWNER_READS = 0o400


class _File(NamedTuple):
    content: bytes
    mode: int


class Volumes:
    """The volumes that one container mounts. Those that project no API data are empty, writable folders."""

    def __init__(self, pod: Obj, container: Obj, folder: Path) -> None:
        self._folder, self._mounts = folder, container.get("volumeMounts", [])
        mounted = {mount["name"] for mount in self._mounts}
        self._volumes = {each["name"]: each for each in pod["spec"].get("volumes", []) if each["name"] in mounted}
        self._written: dict[str, dict[str, _File]] = {}
        # The kind and name of each ConfigMap and Secret in them.
        self.sources = {
            found[:2]
            for volume in self._volumes.values()
            for source in _sources(volume)
            if (found := _object_of(source))
        }
        # Goes up whenever a volume's contents change.
        self.revision = 0

    def update(self, data: PodData, credentials: Credentials) -> None:
        """As with a kubelet, a volume keeps its contents if its ConfigMap or Secret is deleted."""
        for name, volume in self._volumes.items():
            (folder := self._folder / name).mkdir(parents=True, exist_ok=True)
            if not _is_projected(volume):
                continue
            try:
                files = _files_of(volume, data, credentials)
            except MissingData:
                if name in self._written:
                    continue
                raise
            if files != self._written.get(name):
                _write_atomically(folder, files)
                self._written[name] = files
                self.revision += 1

    def mounts(self, variables: Mapping[str, str]) -> list[Mount]:
        return [self._mount(mount, variables) for mount in self._mounts]

    def _mount(self, mount: Obj, variables: Mapping[str, str]) -> Mount:
        folder = self._folder / mount["name"]
        sub_path = mount.get("subPath") or expand_references(mount.get("subPathExpr", ""), variables)
        if sub_path.startswith("/") or ".." in Path(sub_path).parts:
            raise ValueError(f"The subPath {sub_path!r} leads out of the volume {mount['name']}.")
        source, is_projected = folder / sub_path, _is_projected(self._volumes[mount["name"]])
        if not source.exists():
            source.mkdir(parents=True)
        elif sub_path and is_projected:
            # As in a Pod, a subPath keeps the contents that it had at the start.
            copy = Path(tempfile.mkdtemp(dir=self._folder), source.name)
            source = Path(shutil.copytree(source, copy) if source.is_dir() else shutil.copy(source, copy))
        return Mount(source, Path("/", mount["mountPath"]), is_projected or mount.get("readOnly", False))


def _is_projected(volume: Obj) -> bool:
    return any(kind in volume for kind in _PROJECTED_TYPES)


def _sources(volume: Obj) -> list[Obj]:
    return list(volume["projected"].get("sources") or []) if "projected" in volume else [volume]


def _object_of(source: Obj) -> tuple[str, str, Obj] | None:
    """The kind and name of the object that a source projects, and the settings for that."""
    for field, kind in (("secret", "Secret"), ("configMap", "ConfigMap")):
        if reference := source.get(field):
            return kind, reference.get("secretName") or reference["name"], reference
    return None


def _files_of(volume: Obj, data: PodData, credentials: Credentials) -> dict[str, _File]:
    settings = next(volume[kind] for kind in _PROJECTED_TYPES if kind in volume)
    default_mode = settings.get("defaultMode", _DEFAULT_MODE)
    return {
        item["path"]: _File(content, item.get("mode", default_mode))
        for source in _sources(volume)
        for item, content in _items_of(source, data, credentials)
    }


def _items_of(source: Obj, data: PodData, credentials: Credentials) -> list[tuple[Obj, bytes]]:
    if token := source.get("serviceAccountToken"):
        return [(token, credentials.token_for(token.get("audience")).encode())]
    if downward := source.get("downwardAPI"):
        return [(item, data.downward(item).encode()) for item in downward.get("items", [])]
    if not (found := _object_of(source)):
        return []
    kind, name, reference = found
    items, optional = reference.get("items", []), reference.get("optional", False)
    if (kind, name) == ("ConfigMap", _ROOT_CA):
        entries = {"ca.crt": credentials.authority}  # which may be the fault proxy's
    elif items:
        entries = data.select(kind, name, [item["key"] for item in items], optional=optional)
    else:
        entries = data.entries(kind, name, optional=optional)
    items = items or [{"key": key, "path": key} for key in entries]
    return [(item, entries[item["key"]]) for item in items if item["key"] in entries]


def _write_atomically(folder: Path, files: dict[str, _File]) -> None:
    """Each visible name links into `..data`, a link that one rename turns to the new contents."""
    new = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for path, file in files.items():
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        (new / path).write_bytes(file.content)
        (new / path).chmod(file.mode | _OWNER_READS)
    data_link, next_link = folder / _DATA_LINK, folder / f"{_DATA_LINK}_tmp"
    old = data_link.resolve() if data_link.exists() else None
    next_link.symlink_to(new.name)
    next_link.replace(data_link)
    for entry in new.iterdir():
        if not (folder / entry.name).exists():
            (folder / entry.name).symlink_to(Path(_DATA_LINK, entry.name))
    if old:
        for entry in old.iterdir():
            if not (new / entry.name).exists():
                (folder / entry.name).unlink()
        shutil.rmtree(old)
