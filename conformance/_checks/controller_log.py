"""What the controller's log shows that its requests do not."""

import re
from pathlib import Path

from kubeproof._formats.redaction import redact_text
from kubeproof.conformance._checks.instance import SampleInstance

# A panic in Go or Rust, and the exceptions that stand for one in Python, Java and JavaScript.
_PANIC = re.compile(
    r"Observed a panic|\bpanic(:| serving)|panicked at"
    r"|runtime error: (invalid memory|index out|slice bounds|integer div)"
    r"|\b(Key|Type|Attribute|Index|ZeroDivision|UnboundLocal)Error[:(]"
    r"|\b(NullPointer|\w*IndexOutOfBounds|Arithmetic|ClassCast)Exception\b"
)
_ERROR = re.compile(r"error|exception|fail|^E\d{4} ", re.IGNORECASE)
_NO_CONNECTION = re.compile(r"dial (tcp|udp)|no such host|network is unreachable|no route to host", re.IGNORECASE)
_MOST_BYTES = 8 << 20
_LONGEST_LINE = 400


class ControllerLog:
    """What is logged from now on."""

    def __init__(self, path: Path) -> None:
        self._path, self._start = path, path.stat().st_size

    def panic(self) -> str | None:
        """The first line that tells of a panic."""
        for line in self._lines():
            if found := _PANIC.search(line):
                line = redact_text(line)
                return line[max(0, found.start() - _LONGEST_LINE // 4) :][:_LONGEST_LINE].strip()
        return None

    def has_error_for(self, instance: SampleInstance) -> bool:
        words = [*instance.placeholders, *[instance.key.name] * (not instance.has_unique_name)]
        return any(_ERROR.search(line) for line in self._lines() if any(word in line for word in words))

    def has_failed_connection(self) -> bool:
        """Whether it tried to reach the application, which does not run in a simulated Pod."""
        return any(map(_NO_CONNECTION.search, self._lines()))

    def _lines(self) -> list[str]:
        with self._path.open("rb") as file:
            file.seek(self._start)
            return file.read(_MOST_BYTES).decode(errors="replace").splitlines()
