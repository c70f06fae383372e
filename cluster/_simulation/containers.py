"""The states of one simulated container, and the status that the kubelet reports for each."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster._simulation.faults import PodFault

_RUNTIME = "kubeproof://"
_FIRST_BACKOFF, _LONGEST_BACKOFF = 10, 300
_CRASH_LOOP = "CrashLoopBackOff"


@dataclass
class SimulatedContainer:
    pod: Obj
    spec: Obj
    is_init: bool
    state: Obj
    last_state: Obj
    restarts: int
    # The image that was last started, which an edit of the Pod does not change by itself.
    image: str
    passes_readiness_probe: bool

    @classmethod
    def all_of(cls, pod: Obj) -> list[Self]:
        """As the Pod's status has them; init containers first."""
        found = []
        for specs, statuses in (("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")):
            by_name = {status["name"]: status for status in dig(pod, "status", statuses, default=[])}
            for spec in pod["spec"].get(specs, []):
                status = by_name.get(spec["name"], {})
                container = cls(
                    pod,
                    spec,
                    is_init=specs == "initContainers",
                    state=status.get("state", {}),
                    last_state=status.get("lastState", {}),
                    restarts=status.get("restartCount", 0),
                    image=status.get("image") or spec["image"],
                    passes_readiness_probe=status.get("ready", False),
                )
                found.append(container)
        return found

    @property
    def name(self) -> str:
        return str(self.spec["name"])

    @property
    def is_sidecar(self) -> bool:
        return self.is_init and self.spec.get("restartPolicy") == "Always"

    @property
    def runs_to_completion(self) -> bool:
        """Whether it is an init container that must end before the next one starts."""
        return self.is_init and not self.is_sidecar

    @property
    def is_running(self) -> bool:
        return "running" in self.state

    @property
    def has_run(self) -> bool:
        return self.is_running or "terminated" in self.state or "terminated" in self.last_state

    @property
    def exit_code(self) -> int | None:
        code: int | None = dig(self.state, "terminated", "exitCode")
        return code

    @property
    def is_finished(self) -> bool:
        """Whether it has exited, and the restart policy leaves it so."""
        policy = self.spec.get("restartPolicy") or self.pod["spec"]["restartPolicy"]
        if self.exit_code == 0:
            return self.runs_to_completion or policy != "Always"
        return self.exit_code is not None and policy == "Never"

    @property
    def has_simulated_exit(self) -> bool:
        """Whether it has exited, and not because a test wrote so into the status."""
        return str(dig(self.state, "terminated", "containerID")).startswith(_RUNTIME)

    @property
    def is_ready(self) -> bool:
        return self.exit_code == 0 if self.runs_to_completion else self.is_running and self.passes_readiness_probe

    @property
    def backoff_end(self) -> datetime | None:
        finished = dig(self.last_state, "terminated", "finishedAt")
        if dig(self.state, "waiting", "reason") != _CRASH_LOOP or not finished:
            return None
        return datetime.fromisoformat(finished) + timedelta(seconds=self._backoff)

    def advance(self, faults: Sequence[PodFault], now: datetime, *, may_run: bool) -> None:
        """Make the next change that the API server should see, if there is one."""
        kinds = {fault.kind: fault for fault in faults}
        crash = kinds.get("InitFailure") or kinds.get("CrashLoop")
        self.passes_readiness_probe = "NotReady" not in kinds
        # A fault on a completed init container takes the Pod back to its start. The API server lets a finished
        # container wait again only under the restart policy Always.
        if crash and self.runs_to_completion and self.exit_code == 0:
            self.terminate(crash.exit_code, now)
        elif self.is_finished and not ("ImagePullFailure" in kinds and self.pod["spec"]["restartPolicy"] == "Always"):
            pass
        elif not may_run:
            self._wait("PodInitializing")
        elif "ImagePullFailure" in kinds:
            image = self.spec["image"]
            self._wait("ImagePullBackOff", f'Back-off pulling image "{image}": ErrImagePull: simulated by kubeproof')
        elif self.is_running:
            if crash:
                self.terminate(crash.exit_code, now)
            elif self.image != self.spec["image"]:
                self.terminate(0, now)
                self.start(now)
        elif crash and self.exit_code is not None and self.restarts:  # the first restart is immediate
            self._back_off()
        elif not (crash and self.backoff_end and now < self.backoff_end):
            self.start(now)
            if crash or self.runs_to_completion:
                self.terminate(crash.exit_code if crash else 0, now)

    def start(self, now: datetime) -> None:
        self.restarts += self.has_run
        if "terminated" in self.state:
            self.last_state = self.state
        self.state, self.image = {"running": {"startedAt": format_time(now)}}, self.spec["image"]

    def terminate(self, exit_code: int, now: datetime) -> None:
        self.state = {
            "terminated": {
                "exitCode": exit_code,
                "reason": "Error" if exit_code else "Completed",
                "startedAt": dig(self.state, "running", "startedAt", default=format_time(now)),
                "finishedAt": format_time(now),
                "containerID": self._id,
            }
        }

    def stop(self, exit_code: int, now: datetime) -> None:
        """Because the Pod ends. A container in back-off stays as it last exited."""
        if self.is_running:
            self.terminate(exit_code, now)
        elif "terminated" not in self.state and self.has_run:
            self.state, self.last_state = self.last_state, {}

    def mark_lost(self) -> None:
        """What the kubelet reports of a container that never ran, once its Pod has been deleted."""
        message = "The container could not be located when the pod was terminated"
        self.state = {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown", "message": message}}

    def status(self) -> Obj:
        status = {
            "name": self.name,
            "state": self.state,
            "lastState": self.last_state,
            "ready": self.is_ready,
            "started": self.is_running,
            "restartCount": self.restarts,
            "image": self.image,
            "imageID": "",
            "volumeMounts": [_mount_status(mount) for mount in self.spec.get("volumeMounts", [])],
        }
        resources = self.spec.get("resources", {})
        if self.is_running or self.has_simulated_exit or self.last_state:
            digest = hashlib.sha256(self.image.encode()).hexdigest()
            status |= {"containerID": self._id, "imageID": f"sha256:{digest}", "resources": resources}
        return status | {"allocatedResources": resources.get("requests")}

    @property
    def _id(self) -> str:
        identity = f"{self.pod['metadata']['uid']}/{self.name}/{self.restarts}"
        return _RUNTIME + hashlib.sha256(identity.encode()).hexdigest()

    @property
    def _backoff(self) -> int:
        return min(_FIRST_BACKOFF << max(self.restarts - 1, 0), _LONGEST_BACKOFF)

    def _wait(self, reason: str, message: str | None = None) -> None:
        self.state = {"waiting": {"reason": reason} | ({"message": message} if message else {})}
        self.last_state, self.image = {}, self.spec["image"]

    def _back_off(self) -> None:
        metadata = self.pod["metadata"]
        minutes, seconds = divmod(self._backoff, 60)
        message = (
            f"back-off {f'{minutes}m' if minutes else ''}{seconds}s restarting failed container={self.name} "
            f"pod={metadata['name']}_{metadata['namespace']}({metadata['uid']})"
        )
        self.state, self.last_state = {"waiting": {"reason": _CRASH_LOOP, "message": message}}, self.state


def format_time(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _mount_status(mount: Obj) -> Obj:
    status = {"name": mount["name"], "mountPath": mount["mountPath"]}
    if mount.get("readOnly"):
        is_recursive = mount.get("recursiveReadOnly", "Disabled") != "Disabled"
        status |= {"readOnly": True, "recursiveReadOnly": "Enabled" if is_recursive else "Disabled"}
    return status
