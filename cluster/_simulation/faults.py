"""What a test has asked to go wrong. These are plain data, as the kubelet may be in another process."""

from dataclasses import asdict, dataclass
from typing import Literal, NamedTuple, Self

from kubeproof._formats.objects import Obj

PodFaultKind = Literal["NotReady", "CrashLoop", "InitFailure", "ImagePullFailure"]


class PodTarget(NamedTuple):
    """One Pod, by UID; or else the Pods in the namespace that match a label selector, now or later."""

    namespace: str | None
    """None stands for all."""
    uid: str | None = None
    selector: str = ""


@dataclass(frozen=True)
class PodFault:
    kind: PodFaultKind
    target: PodTarget
    container: str | None = None
    image: str | None = None
    exit_code: int = 1
    other_than: list[str] | None = None
    """If given, the fault is about the containers that have none of these images."""

    def containers(self, pod: Obj) -> list[Obj]:
        """The containers of a targeted Pod that the fault is about."""
        init, regular = pod["spec"].get("initContainers", []), pod["spec"]["containers"]
        candidates = init if self.kind == "InitFailure" else init + regular
        if self.container:
            return [each for each in candidates if each["name"] == self.container]
        if self.other_than is not None:
            return [each for each in candidates if each["image"] not in self.other_than]
        if self.image:
            return [each for each in candidates if each["image"] == self.image]
        return list(init[:1] if self.kind == "InitFailure" else regular)


@dataclass(frozen=True)
class NodeFault:
    """The kubelet of this Node has stopped. With `namespaces`, only for the Pods in those."""

    name: str
    namespaces: list[str] | None = None

    def affects(self, pod: Obj) -> bool:
        in_scope = self.namespaces is None or pod["metadata"]["namespace"] in self.namespaces
        return in_scope and pod["spec"].get("nodeName") == self.name


@dataclass(frozen=True)
class Faults:
    """All the faults of one test."""

    owner: str
    pods: tuple[PodFault, ...] = ()
    nodes: tuple[NodeFault, ...] = ()

    def to_json(self) -> Obj:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Obj) -> Self:
        pods = (PodFault(**each | {"target": PodTarget(*each["target"])}) for each in data["pods"])
        return cls(data["owner"], tuple(pods), tuple(NodeFault(**each) for each in data["nodes"]))
