"""A mirror on loopback, with the folders and file names of conda-forge and of the makers' downloads."""

import base64
import hashlib
import io
import json
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

SERVERS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler")


def script(output):
    """A stand-in for a program that is only asked for its version."""
    return f"#!/bin/sh\necho '{output}'\n".encode()


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def archive(name, members):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w") as zipped:
            for path, data in members.items():
                zipped.writestr(path, data)
    else:
        with tarfile.open(fileobj=buffer, mode=f"w:{name.rpartition('.')[2]}", compresslevel=1) as tar:
            for path, data in members.items():
                entry = tarfile.TarInfo(path)
                entry.size, entry.mode = len(data), 0o755
                tar.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


class Mirror:
    def __init__(self, folder):
        self.folder, self.url = folder, None
        self.requests = []
        self.password = None
        self.put("conda-forge/noarch/repodata.json", b'{"packages": {}}')

    def put(self, path, data):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_bytes(data)

    def add_kubernetes(self, version, platform, programs=None):
        self.put(f"kubernetes/stable-{version.rpartition('.')[0]}.txt", f"v{version}".encode())
        for name, data in (programs or dict.fromkeys((*SERVERS, "kubectl"), script(f"Kubernetes v{version}"))).items():
            path = f"kubernetes/v{version}/bin/{platform.replace('-', '/')}/{name}"
            self.put(path, data)
            self.put(f"{path}.sha256", sha256(data).encode())

    def add_etcd(self, version, platform, program=None):
        name = f"etcd-v{version}-{platform}"
        file = f"{name}.zip" if platform.startswith("darwin") else f"{name}.tar.gz"
        data = archive(file, {f"{name}/README.md": b"", f"{name}/etcd": program or script(f"etcd Version: {version}")})
        self.put(f"etcd/v{version}/{file}", data)
        sums = f"{sha256(b'')}  ./etcd-v{version}-windows-amd64.zip\n{sha256(data)}  {file}\n"
        self.put(f"etcd/v{version}/SHA256SUMS", sums.encode())

    def add_kind(self, version, platform):
        data = script(f"kind v{version} go1.25.5 {platform}")
        self.put(f"kind/v{version}/kind-{platform}", data)
        self.put(f"kind/v{version}/kind-{platform}.sha256sum", f"{sha256(data)}  kind-{platform}\n".encode())

    def add_helm(self, version, platform):
        file = f"helm-v{version}-{platform}.tar.gz"
        data = archive(file, {f"{platform}/helm": script(f"v{version}")})
        self.put(f"helm/{file}", data)
        self.put(f"helm/{file}.sha256", f"{sha256(data)}\n".encode())

    def add_conda_package(self, subdir, name, version, programs):
        file = f"{name}-{version}-0.tar.bz2"
        record = {"name": name, "version": version, "build": "0", "build_number": 0, "depends": [], "subdir": subdir}
        members = {f"bin/{program}": script(f"conda-forge {version}") for program in programs}
        info = {"info/index.json": json.dumps(record).encode(), "info/files": "\n".join(members).encode()}
        data = archive(file, members | info)
        self.put(f"conda-forge/{subdir}/{file}", data)
        index = self.folder / f"conda-forge/{subdir}/repodata.json"
        packages = json.loads(index.read_text())["packages"] if index.exists() else {}
        index.write_text(json.dumps({"packages": packages | {file: record | {"sha256": sha256(data)}}}))

    @contextmanager
    def serving(self):
        mirror = self

        class Handler(SimpleHTTPRequestHandler):
            def send_head(self):
                mirror.requests.append(self.path)
                expected = "Basic " + base64.b64encode(f"user:{mirror.password}".encode()).decode()
                if mirror.password and self.headers["Authorization"] != expected:
                    return self.send_error(401)
                return super().send_head()

            def log_message(self, *_):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=self.folder)) as server:
            self.url = f"http://127.0.0.1:{server.server_address[1]}"
            threading.Thread(target=server.serve_forever, args=(0.01,)).start()
            try:
                yield self
            finally:
                server.shutdown()
