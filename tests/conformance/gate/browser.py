"""Just enough of the DevTools protocol to drive headless Chromium."""

import base64
import itertools
import json
import os
import shutil
import signal
import subprocess
from contextlib import closing, contextmanager

import websocket

from kubeproof.matchers import eventually, succeed

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-port=0",
]


class Page:
    def __init__(self, socket):
        self.events = []
        self._socket = socket
        self._ids = itertools.count(1)
        self._session = {}
        target = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Network", "Runtime", "Log"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params, **self._session}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            self.events.append(message)
        assert "error" not in message
        return message["result"]

    def open(self, path, *, width=1100, height=900, scheme="light"):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.send("Page.navigate", url=path.as_uri())
        while not self.heard("Page.loadEventFired"):
            self.events.append(json.loads(self._socket.recv()))

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in reply
        return reply["result"].get("value")

    def each(self, selector, expression="it.innerText"):
        """The expression's value for every visible match."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{matches}.filter(it => it.checkVisibility()).map(it => {expression})")

    def screenshot(self):
        return base64.b64decode(self.send("Page.captureScreenshot")["data"])


@contextmanager
def chromium(profile):
    program = shutil.which("chromium")
    assert program, "these tests need chromium on PATH"
    command = [program, *FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]

    def address():
        announcement = profile / "DevToolsActivePort"
        lines = announcement.read_text().split() if announcement.exists() else []
        assert len(lines) == 2
        return f"ws://127.0.0.1:{lines[0]}{lines[1]}"

    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        try:
            eventually(address, timeout=60).should(succeed())
            socket = websocket.create_connection(address(), timeout=60, suppress_origin=True, http_no_proxy=["*"])
            with closing(socket):
                yield Page(socket)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
