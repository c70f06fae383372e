"""Running a program that prints manifests."""

import os
import subprocess
import tempfile
from collections.abc import Sequence

from kubeproof._formats.redaction import redact_text
from kubeproof._formats.yaml_reader import MAX_BYTES, ManifestError

__tracebackhide__ = True


def output_of(command: Sequence[object], *, failure: str) -> bytes:
    """What the program prints. It gets an empty kubeconfig, so it can reach no cluster. `failure` starts an error."""
    with tempfile.TemporaryFile() as output:
        try:
            result = subprocess.run(
                [str(argument) for argument in command],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                env=os.environ | {"KUBECONFIG": os.devnull},
            )
        except (OSError, ValueError) as error:
            raise ManifestError(f"{failure}: {error}") from None
        if result.returncode:
            said = result.stderr.decode(errors="replace").strip() or f"exit status {result.returncode}"
            raise ManifestError(f"{failure}: {redact_text(said)}")
        if output.tell() > MAX_BYTES:
            raise ManifestError(f"{failure}: its output is larger than the limit of {MAX_BYTES // 2**20} MiB")
        output.seek(0)
        return output.read()
