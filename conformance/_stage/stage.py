"""The sites of a run, each started by the first test that needs it."""

import threading
from dataclasses import replace

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._providers.request import Setup
from kubeproof.conformance._implementation import Implementation
from kubeproof.conformance._stage.site import Site


class Stage:
    """Tests that want the `Priority` admission plugin off get a cluster of their own, so that others keep it on."""

    def __init__(self, setup: Setup, implementation: Implementation) -> None:
        self._setup, self._implementation = setup, implementation
        self._starting = threading.Lock()
        self._failure: str | None = None
        self._sites: dict[bool, Site] = {}

    def site(self, priority_admission: bool) -> Site:
        key = priority_admission or self._setup.provider == "existing"
        with self._starting:
            if self._failure:
                raise ClusterError(self._failure)
            if key not in self._sites:
                # There is only one kept cluster.
                setup = replace(self._setup, priority_admission=key, keep=self._setup.keep and not self._sites)
                try:
                    self._sites[key] = Site(setup, self._implementation)
                except (ClusterError, ValueError, OSError) as error:
                    self._failure = str(error)
                    raise ClusterError(self._failure) from None
            return self._sites[key]

    def close(self) -> list[Site]:
        """Start no more sites, and hand over those that were started, for closing."""
        with self._starting:
            self._failure = "The run has ended."
            return list(self._sites.values())
