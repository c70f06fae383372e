"""A simulated registry that has only some images."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kubeproof.cluster._client import Api
from kubeproof.cluster._simulation import messages
from kubeproof.cluster._simulation.faults import Faults, PodFault, PodTarget

_OWNER = "registry"


@contextmanager
def pulling_only(api: Api, images: Iterable[str]) -> Iterator[None]:
    """Inside the block, any other image fails to pull, in every namespace. For the embedded cluster."""
    fault = PodFault("ImagePullFailure", PodTarget(None), other_than=sorted(images))
    messages.send(api, "faults", Faults(_OWNER, pods=(fault,)).to_json())
    try:
        yield
    finally:
        messages.send(api, "faults", Faults(_OWNER).to_json())
