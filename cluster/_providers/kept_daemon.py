"""The process that owns a kept cluster. It ends on SIGTERM, or when a program of an embedded cluster dies."""

import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import locked
from kubeproof.cluster._providers.embedded import embedded_cluster
from kubeproof.cluster._providers.kept import READY, KeptCluster
from kubeproof.cluster._providers.kind import plan_kind_cluster, running_kind_cluster
from kubeproof.cluster._providers.spec import ClusterSpec

_CHECK_INTERVAL = 0.2


def keep(spec: ClusterSpec) -> None:
    kept = KeptCluster(spec.provider)
    kept.pid_file.write_text(str(os.getpid()))
    with locked(kept.daemon_lock), _running(spec, kept.folder) as crash_report:
        print(READY, end="", flush=True)
        with (kept.folder / "daemon.log").open("w") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        while not crash_report():
            time.sleep(_CHECK_INTERVAL)


@contextmanager
def _running(spec: ClusterSpec, folder: Path) -> Iterator[Callable[[], str | None]]:
    if spec.provider == "kind":
        with running_kind_cluster(plan_kind_cluster(spec), folder, is_kept=True):
            yield lambda: None  # its kubelet restarts what dies
    else:
        with embedded_cluster(spec, folder) as cluster:
            yield cluster.crash_report


if __name__ == "__main__":
    spec = pickle.load(sys.stdin.buffer)
    # Detach: the run that started us waits only for the parent.
    if os.fork():
        os._exit(0)
    os.setsid()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        keep(spec)
    except ClusterError as error:
        sys.exit(str(error))
