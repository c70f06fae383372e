"""The bubblewrap arguments that lay a container's mounts over this machine's files.

A mount point can be made only in a folder that the sandbox owns. So a folder of this machine that lacks one is
replaced by a private folder, into which its entries are bound one by one.
"""

# Unlike pathlib, os.path takes a path that we may not look at for one that does not exist.
# ruff: noqa: PTH110, PTH112, PTH113
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from kubeproof.conformance._environment.sandbox.container import Mount

_ROOT = Path("/")
# Each sandbox gets its own.
_PROC, _DEV = Path("/proc"), Path("/dev")


def mount_arguments(mounts: Sequence[Mount], *, keep_visible: Iterable[Path]) -> list[str]:
    """`keep_visible` are paths of this machine that no mount above them may hide, such as a project under /tmp."""
    mounts = _with_real_paths(mounts)
    arguments = [*_expose_entries(_ROOT, mounts), "--proc", str(_PROC), "--dev-bind", str(_DEV), str(_DEV)]
    visible = {form for path in keep_visible for form in (path, Path(os.path.realpath(path))) if os.path.exists(form)}
    for mount in mounts:
        arguments += ["--bind", str(mount.source), str(mount.mount_path)]
        hidden = {_first_step(mount.mount_path, path) for path in visible if mount.mount_path in path.parents}
        for entry in sorted(hidden):
            if not _has_content(mount.source / entry.name):
                arguments += _expose(entry, mounts)
    # Only now, as a mount may need a mount point in another.
    return arguments + [word for mount in mounts if mount.read_only for word in ("--remount-ro", str(mount.mount_path))]


def _with_real_paths(mounts: Sequence[Mount]) -> list[Mount]:
    """Follow this machine's links, such as /var/run. Outer mounts come first, and the later of two at one path wins."""
    real: dict[Path, Path] = {}
    for path in sorted(mount.mount_path for mount in mounts):
        outer = next((parent for parent in path.parents if parent in real), None)
        real[path] = real[outer] / path.relative_to(outer) if outer else Path(os.path.realpath(path))
    by_path = {real[mount.mount_path]: mount for mount in mounts}
    return [Mount(mount.source, path, mount.read_only) for path, mount in sorted(by_path.items())]


def _expose(path: Path, mounts: Sequence[Mount]) -> Iterator[str]:
    if path in (_PROC, _DEV) or any(mount.mount_path == path for mount in mounts):
        return
    if path.is_symlink():
        yield from ("--symlink", str(path.readlink()), str(path))
    elif all(_has_mount_point(mount) for mount in mounts if path in mount.mount_path.parents):
        yield from ("--bind-try", str(path), str(path))
    else:
        yield from ("--tmpfs", str(path), *_expose_entries(path, mounts))


def _expose_entries(folder: Path, mounts: Sequence[Mount]) -> Iterator[str]:
    with suppress(PermissionError, NotADirectoryError):
        for entry in sorted(folder.iterdir()):
            if os.path.lexists(entry):  # false in a folder that we may list but not enter
                yield from _expose(entry, mounts)


def _has_mount_point(mount: Mount) -> bool:
    return os.path.isdir(mount.mount_path) if mount.source.is_dir() else os.path.isfile(mount.mount_path)


def _has_content(path: Path) -> bool:
    """An empty file or folder in a volume may be the mount point that an earlier start left."""
    return path.exists() and bool(any(path.iterdir()) if path.is_dir() else path.stat().st_size)


def _first_step(folder: Path, descendant: Path) -> Path:
    return folder / descendant.relative_to(folder).parts[0]
