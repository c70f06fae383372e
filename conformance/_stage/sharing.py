"""One stage for all xdist workers. pytest's main process owns it, so no worker can take it down or leak it."""

import secrets
import threading
from multiprocessing.managers import BaseManager
from typing import Any, cast

from kubeproof.conformance._stage.site import Site
from kubeproof.conformance._stage.stage import Stage

Address = tuple[str, bytes]


def serve(stage: Stage) -> Address:
    """Answer workers on a local socket, for as long as this process lives."""

    class Host(BaseManager):
        pass

    Host.register("site", stage.site)
    key = secrets.token_bytes(32)
    server: Any = Host(authkey=key).get_server()
    server.stop_event = threading.Event()
    # serve_forever() would wait in the foreground, and exit the process afterwards.
    threading.Thread(target=server.accepter, name="stage", daemon=True).start()
    return server.address, key


class RemoteStage:
    def __init__(self, address: Address) -> None:
        class Guest(BaseManager):
            pass

        Guest.register("site")
        self._manager: Any = Guest(*address)
        self._manager.connect()

    def site(self, priority_admission: bool) -> Site:
        return cast(Site, self._manager.site(priority_admission))
