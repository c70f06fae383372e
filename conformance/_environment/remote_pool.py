"""One pool for all xdist workers. pytest's main process owns it, so no worker can take it down or leak it."""

import secrets
import threading
from multiprocessing.managers import BaseManager
from typing import Any, cast

from kubeproof.cluster._internal import ClusterSpec
from kubeproof.conformance._environment.environment import Environment
from kubeproof.conformance._environment.pool import EnvironmentPool

PoolAddress = tuple[str, bytes]


def serve_pool(pool: EnvironmentPool) -> PoolAddress:
    """Answer workers on a local socket, for as long as this process lives."""

    class Server(BaseManager):
        pass

    Server.register("environment", pool.environment)
    key = secrets.token_bytes(32)
    server: Any = Server(authkey=key).get_server()
    server.stop_event = threading.Event()
    # serve_forever() would wait in the foreground, and exit the process afterwards.
    threading.Thread(target=server.accepter, name="environment pool", daemon=True).start()
    return server.address, key


class RemotePool:
    def __init__(self, address: PoolAddress) -> None:
        class Client(BaseManager):
            pass

        Client.register("environment")
        self._manager: Any = Client(*address)
        self._manager.connect()

    def environment(self, spec: ClusterSpec) -> Environment:
        return cast(Environment, self._manager.environment(spec))
