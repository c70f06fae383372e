"""From a Pod up to its root, and the settings found there."""

import json
import math
from collections.abc import Callable

from kubeproof._formats.objects import Obj, dig
from kubeproof.controller._model.meta import annotations_of, controller_of, group_of, name_of, uid_of
from kubeproof.controller._model.selectors import is_integer

MAX_OWNERS = 32
SUPPORTED = {("batch", "Job"), ("jobset.x-k8s.io", "JobSet"), ("leaderworkerset.x-k8s.io", "LeaderWorkerSet")}
#: Later ones win.
PREFIXES = ("slinky.slurm.net/", "slurmjob.slinky.slurm.net/")


class Unresolved(Exception):
    """The Pod cannot be scheduled as things stand."""


class Forbidden(Unresolved):
    """The controller may not read an owner."""


def root_of(pod: Obj, read: Callable[[Obj], Obj]) -> Obj:
    """The highest owner of a supported kind, else the highest owner, else the Pod. `read` follows a reference."""
    chain = [pod]
    while reference := controller_of(chain[-1]):
        if reference["uid"] in map(uid_of, chain):
            raise Unresolved(f"{_title(reference)} is among its own owners")
        if len(chain) > MAX_OWNERS:
            raise Unresolved(f"The Pod has more than {MAX_OWNERS} owners")
        try:
            owner = read(reference)
        except Forbidden:
            # No role can cover every kind that makes Pods, but the supported kinds must be readable.
            if _is_supported(reference):
                raise
            break
        if uid_of(owner) != reference["uid"]:
            raise Unresolved(f"{_title(reference)} is gone, and another has its name")
        chain.append(owner)
    return next(filter(_is_supported, reversed(chain)), chain[-1])


def settings_of(root: Obj) -> dict[str, str]:
    settings = {
        key.removeprefix(prefix): value
        for prefix in PREFIXES
        for key, value in annotations_of(root).items()
        if key.startswith(prefix)
    }
    is_job = (group_of(root), root["kind"]) == ("batch", "Job")
    if is_job and (seconds := dig(root, "spec", "activeDeadlineSeconds", default=0)) > 0:
        settings.setdefault("timelimit", str(math.ceil(seconds / 60)))
    if not is_integer(settings.get("timelimit", "0")):
        raise Unresolved(f"timelimit must be whole minutes, not {settings['timelimit']!r:.80}")
    return settings


def resolved_job(root: Obj) -> str:
    identity = {"apiVersion": root["apiVersion"], "kind": root["kind"], "name": name_of(root)}
    return json.dumps({"root": identity, "settings": settings_of(root)}, sort_keys=True)


def _is_supported(obj_or_reference: Obj) -> bool:
    return (group_of(obj_or_reference), obj_or_reference["kind"]) in SUPPORTED


def _title(reference: Obj) -> str:
    return f"{reference['kind']} {reference['name']}"
