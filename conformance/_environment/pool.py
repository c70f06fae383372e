"""The environments of a run: one for each cluster specification, started when it is first asked for."""

import threading
from dataclasses import replace
from pathlib import Path

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import ClusterSpec
from kubeproof.conformance._environment.build import build, build_once
from kubeproof.conformance._environment.environment import Environment
from kubeproof.conformance._implementation import Implementation


class EnvironmentPool:
    """Pools with the same `build_folder` run the implementation's build only once between them."""

    def __init__(self, implementation: Implementation, *, build_folder: Path | None = None) -> None:
        self._implementation, self._build_folder = implementation, build_folder
        self._starting = threading.Lock()
        self._failure: str | None = None
        self._environments: dict[ClusterSpec, Environment] = {}
        self._further: list[Environment] = []

    def environment(self, spec: ClusterSpec) -> Environment:
        with self._starting:
            if self._failure:
                raise ClusterError(self._failure)
            if spec not in self._environments:
                # Only one cluster can be kept between runs: the first.
                keep = spec.keep and not self._environments
                try:
                    if self._implementation.build and not self._environments:
                        self._build()
                    self._environments[spec] = Environment(replace(spec, keep=keep), self._implementation)
                except (ClusterError, ValueError, OSError) as error:
                    self._failure = str(error)
                    raise ClusterError(self._failure) from None
            return self._environments[spec]

    def start_another(self, spec: ClusterSpec) -> Environment:
        """One more like an environment that is up already. Several threads may call this at once."""
        environment = Environment(replace(spec, keep=False), self._implementation)
        self._further.append(environment)
        return environment

    def close(self) -> list[Environment]:
        """Start no more environments, and return those that were started, for the caller to close."""
        with self._starting:
            self._failure = "The run has ended."
            return [*self._environments.values(), *self._further]

    def _build(self) -> None:
        if self._build_folder:
            build_once(self._implementation, self._build_folder)
        else:
            build(self._implementation)
