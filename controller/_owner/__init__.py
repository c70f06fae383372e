"""OWNER: a scheduler that takes each Pod's settings from the root of its chain of owners."""

from kubeproof.controller._owner.scheduler import PodScheduler
from kubeproof.controller._runtime import Manager


def install(manager: Manager) -> None:
    PodScheduler(manager)
