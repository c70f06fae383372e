"""How to reach a running cluster, and what kind of cluster it is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

RUN_LABEL = "kubeproof.test/run"

Provider = Literal["embedded", "kind", "existing"]


@dataclass(frozen=True)
class ClusterAccess:
    provider: Provider
    kubeconfig: Path
    version: str
    run_id: str
    # A private folder that goes when the run ends.
    folder: Path
    # The address of this machine as the API server sees it, if it can call back at all.
    host_address: str | None
    simulations: tuple[str, ...] = ()
    # The range of simulated Pods' addresses, if the user has set one.
    pod_cidr: str | None = None

    @property
    def is_ours(self) -> bool:
        """Whether kubeproof made the cluster, so that nothing on it belongs to anyone else."""
        return self.provider != "existing"

    @property
    def has_real_nodes(self) -> bool:
        return self.provider != "embedded"

    @property
    def run_labels(self) -> dict[str, str]:
        return {RUN_LABEL: self.run_id}
