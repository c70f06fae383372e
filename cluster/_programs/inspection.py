"""Reading a program's version, which also shows that it can run."""

import hashlib
import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._programs.versions import Version, parse_version

_TIMEOUT = 60
_VERSION_ARGUMENTS = {"kubectl": ("version", "--client"), "helm": ("version",), "kind": ("version",)}


def version_of(program: Path, *, cure: str) -> Version:
    """Empty if the program names none. If it cannot run, the error ends with `cure`."""
    command = [str(program), *_VERSION_ARGUMENTS.get(program.name, ("--version",))]
    environment = environment_without_etcd_settings() | {"ETCD_UNSUPPORTED_ARCH": "arm64"}
    try:
        result = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT
        )
    except OSError as error:
        cause = f"it cannot be run: {error.strerror}"
    except subprocess.TimeoutExpired:
        cause = f"it did not print its version within {_TIMEOUT} s"
    else:
        if (status := result.returncode) == 0:
            return parse_version(result.stdout.decode(errors="replace"))
        ending = f"exits with status {status}" if status > 0 else f"is killed by {signal.Signals(-status).name}"
        first_line = result.stderr.decode(errors="replace").strip().partition("\n")[0][:200]
        cause = f"asked for its version, it {ending}{first_line and f': {first_line}'}"
    raise ClusterError(f"{program} is truncated, damaged or not built for this machine ({cause}). {cure}")


def version_of_cached(program: Path) -> Version:
    """As `version_of`. A record beside the program spares later runs the work, until the file changes."""
    cure = f"Delete {program.parent} from the cache, and the next run will fetch it again."
    record_file, stat = program.with_name(f".{program.name}.json"), program.stat()
    stamp = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    record: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        record = json.loads(record_file.read_text())
    if record.get("stamp") != stamp:
        with program.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if record.get("sha256", checksum) != checksum:
            raise ClusterError(f"{program} is truncated or damaged (it has changed since it was fetched). {cure}")
        record = {"stamp": stamp, "sha256": checksum, "version": version_of(program, cure=cure)}
        with suppress(OSError):  # the cache may be read-only
            record_file.write_text(json.dumps(record))
    return tuple(record["version"])


def environment_without_etcd_settings() -> dict[str, str]:
    """The user's own ETCD_* variables could open etcd to the network, or point it at their data."""
    return {name: value for name, value in os.environ.items() if not name.startswith("ETCD_")}
