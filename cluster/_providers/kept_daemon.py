"""The process that owns the kept cluster. It ends on SIGTERM, or when one of the cluster's programs dies."""

import os
import signal
import sys
import time

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import locked
from kubeproof.cluster._providers.embedded import embedded_cluster
from kubeproof.cluster._providers.kept import READY, KeptCluster
from kubeproof.cluster._providers.spec import ClusterSpec

_CHECK_INTERVAL = 0.2


def keep(spec: ClusterSpec) -> None:
    kept = KeptCluster()
    kept.pid.write_text(str(os.getpid()))
    with locked(kept.keeper_lock), embedded_cluster(spec, kept.folder) as cluster:
        print(READY, end="", flush=True)
        with (kept.folder / "keeper.log").open("w") as log:
            os.dup2(log.fileno(), sys.stdout.fileno())
            os.dup2(log.fileno(), sys.stderr.fileno())
        while not cluster.crash_report():
            time.sleep(_CHECK_INTERVAL)


if __name__ == "__main__":
    # Leave the starter's session, and let it reap the process that it knows of.
    if os.fork():
        os._exit(0)
    os.setsid()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    version, *flags = sys.argv[1:]
    try:
        keep(ClusterSpec(version=version or None, api_server_flags=tuple(flags)))
    except ClusterError as error:
        sys.exit(str(error))
