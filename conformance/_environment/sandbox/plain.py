"""A plain process in the place of a container. Its volumes are under a private folder, and it is told so."""

import re
from collections.abc import Sequence
from pathlib import Path

from kubeproof.cluster._internal import Process
from kubeproof.conformance._environment.sandbox.container import Container, ContainerSpec, HostNetwork, Mount


def start_plainly(spec: ContainerSpec) -> Container:
    root = spec.scratch
    for mount in sorted(spec.mounts, key=lambda mount: mount.mount_path):
        link = root / mount.mount_path.relative_to("/")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)  # an earlier start may have left it inside an emptyDir
        link.symlink_to(mount.source)
    # controller-runtime looks for its certificate under TMPDIR.
    (root / "tmp").mkdir(exist_ok=True)
    own_env = {name: relocated(value, spec.mounts, root) for name, value in spec.env.items()}
    env = {**spec.inherited_env, "TMPDIR": str(root / "tmp"), **own_env}
    command = [*spec.command, *(relocated(argument, spec.mounts, root) for argument in spec.args)]
    return Container(Process(spec.name, command, log=spec.log, cwd=spec.cwd, env=env), HostNetwork())


def relocated(text: str, mounts: Sequence[Mount], root: Path) -> str:
    """Put `root` before each path in `text` that leads into a volume."""
    if not mounts:
        return text
    mount_paths = "|".join(re.escape(str(mount.mount_path)) for mount in mounts)
    path_in_volume = rf"(?:^|(?<=[=:,\s])|(?<=file://))(?:{mount_paths})(?=$|[/:,\s])"
    return re.sub(path_in_volume, lambda path: f"{root}{path[0]}", text)
