"""A plain process in the place of a container. Its volumes are under a private folder, and it is told so."""

import os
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
    """Put `root` before each path in `text` that leads into a volume.

    A volume at /tmp also covers files of this machine, such as the kubeconfig. Their paths stay as they are.
    """
    if not mounts:
        return text

    def redirect(path: re.Match[str]) -> str:
        in_volume = f"{root}{path[0]}"
        return path[0] if os.path.lexists(path[0]) and not os.path.lexists(in_volume) else in_volume

    mount_paths = "|".join(re.escape(str(mount.mount_path)) for mount in mounts)
    return re.sub(rf"(?:^|(?<=[=:,\s])|(?<=file://))(?:{mount_paths})(?=$|[/:,\s])[^:,\s]*", redirect, text)
