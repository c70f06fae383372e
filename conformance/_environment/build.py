"""Running an implementation's `build` commands."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster import ClusterError
from kubeproof.cluster._internal import Process, locked
from kubeproof.conformance._implementation import Implementation

# A compiler's first error matters most, and a build tool's last.
_LINES_SHOWN_AT_EACH_END = 100


def build(implementation: Implementation) -> None:
    variables = {**os.environ, "KUBEPROOF_PYTHON": sys.executable}
    for arguments in implementation.build:
        command = [implementation.expand(argument, variables) for argument in arguments]
        name = f"The build `{shlex.join(arguments)}` of {implementation.source}"
        with tempfile.TemporaryDirectory() as scratch:
            log = Path(scratch, "build.log")
            with Process(name, command, log=log, cwd=implementation.folder, env=variables) as process:
                status = process.wait()
            if status:
                raise ClusterError(f"{name} failed with status {status}. Its output:\n\n{_excerpt(log)}")


def build_once(implementation: Implementation, shared_folder: Path) -> None:
    """Of the processes that share the folder, the first builds. The others wait for it, and get its outcome."""
    shared_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    outcome = shared_folder / "outcome"
    with locked(shared_folder / "lock"):
        if not outcome.exists():
            try:
                build(implementation)
            except ClusterError as error:
                outcome.write_text(str(error), "utf-8")
            else:
                outcome.touch()
        if failure := outcome.read_text("utf-8"):
            raise ClusterError(failure)


def _excerpt(log: Path) -> str:
    lines = redact_text(log.read_text("utf-8", errors="replace")).splitlines()
    if (left_out := len(lines) - 2 * _LINES_SHOWN_AT_EACH_END) > 0:
        lines[_LINES_SHOWN_AT_EACH_END:-_LINES_SHOWN_AT_EACH_END] = [f"... {left_out} more lines ..."]
    return "\n".join(f"  {line}" for line in lines) or "  (empty)"
