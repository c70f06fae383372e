"""Starting replicas side by side until all are ready. One may need a Secret, or a webhook, that another provides."""

import time
from collections.abc import Callable, Sequence

from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import holds_within
from kubeproof.conformance._environment.deployments.pod_data import MissingData
from kubeproof.conformance._environment.deployments.replica import Replica

_MAX_RESTARTS = 3
# How long a ready Deployment has to create the Secret that another one mounts.
_MISSING_DATA_PATIENCE = 20.0


class Startup:
    def __init__(
        self,
        replicas: Sequence[Replica],
        *,
        start: Callable[[Replica], None],
        readiness_problem: Callable[[Replica], str | None],
    ) -> None:
        self._replicas, self._start, self._readiness_problem = replicas, start, readiness_problem
        # Why each replica is not ready yet.
        self._problems = dict.fromkeys(replicas, "it has not started")
        # For those that have been started: the revision of their volumes, and the number of unready replicas, then.
        self._circumstances: dict[Replica, tuple[int, int]] = {}
        self._restarts = dict.fromkeys(replicas, 0)
        self._last_progress = time.monotonic()

    def run(self, timeout: float) -> None:
        if not holds_within(timeout, self._step):
            replica = next((each for each in self._problems if each.is_running), next(iter(self._problems)))
            log = f" The end of its log:\n\n{replica.container.process.log_end()}" if replica.container else ""
            raise ClusterError(f"{replica.name} was not ready after {timeout:g}s: {self._problems[replica]}.{log}")

    def _step(self) -> bool:
        for replica in list(self._problems):
            if replica not in self._circumstances:
                self._try_to_start(replica)
            elif not replica.is_running:
                self._handle_exit(replica)
            elif problem := self._readiness_problem(replica):
                self._problems[replica] = problem
            elif replica.is_running:
                del self._problems[replica]
                self._last_progress = time.monotonic()
        return not self._problems

    def _try_to_start(self, replica: Replica) -> None:
        try:
            self._start(replica)
            self._circumstances[replica] = (replica.volumes_revision, len(self._problems))
        except MissingData as missing:
            self._problems[replica] = f"it needs {missing.args[0]}, which does not exist"
            is_patient = len(self._problems) < len(self._replicas) and (
                time.monotonic() < self._last_progress + _MISSING_DATA_PATIENCE
            )
            is_stuck = all(each not in self._circumstances for each in self._problems)
            if is_stuck and not is_patient and replica is list(self._problems)[-1]:
                raise ClusterError(
                    f"{replica.name} cannot start: {self._problems[replica]}. Add a manifest for it to `install`."
                ) from None

    def _handle_exit(self, replica: Replica) -> None:
        """A kubelet restarts every container. We do so only with reason to expect another result, to fail quickly."""
        assert replica.container is not None
        process = replica.container.process
        replica.update_volumes()
        has_changed = self._circumstances[replica] != (replica.volumes_revision, len(self._problems))
        wants_restart = process.wait() == 0 or has_changed or replica.give_up_leader_election()
        if wants_restart and self._restarts[replica] < _MAX_RESTARTS:
            self._restarts[replica] += 1
            replica.stop(gracefully=False)
            del self._circumstances[replica]
        elif not any(other.is_running for other in self._problems):
            raise ClusterError(process.exit_report())
        else:
            self._problems[replica] = "it has exited"
