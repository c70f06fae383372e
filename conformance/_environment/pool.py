"""The environments of a run: one for each cluster specification, started when it is first asked for."""

import threading
from dataclasses import replace

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import ClusterSpec
from kubeproof.conformance._environment.build import build
from kubeproof.conformance._environment.environment import Environment
from kubeproof.conformance._implementation import Implementation


class EnvironmentPool:
    def __init__(self, implementation: Implementation) -> None:
        self._implementation = implementation
        self._starting = threading.Lock()
        self._failure: str | None = None
        self._environments: dict[ClusterSpec, Environment] = {}

    def environment(self, spec: ClusterSpec) -> Environment:
        with self._starting:
            if self._failure:
                raise ClusterError(self._failure)
            if spec not in self._environments:
                # Only one cluster can be kept between runs: the first.
                keep = spec.keep and not self._environments
                try:
                    if not self._environments:
                        build(self._implementation)
                    self._environments[spec] = Environment(replace(spec, keep=keep), self._implementation)
                except (ClusterError, ValueError, OSError) as error:
                    self._failure = str(error)
                    raise ClusterError(self._failure) from None
            return self._environments[spec]

    def close(self) -> list[Environment]:
        """Start no more environments, and return those that were started, for the caller to close."""
        with self._starting:
            self._failure = "The run has ended."
            return list(self._environments.values())
