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
_FAILED_RECONCILE = "Reconciler error"
_NO_SUCH_KIND = re.compile(r'no matches for kind \\?"(\w+)')
_MOST_BYTES = 8 << 20
_LONGEST_LINE = 400


class ControllerLog:
    """What is logged from now on, unless it is to be `whole`."""

    def __init__(self, path: Path, *, whole: bool = False) -> None:
        self._path, self._start = path, 0 if whole else path.stat().st_size

    def panic(self) -> str | None:
        """The first line that tells of a panic."""
        for line in self._lines():
            if found := _PANIC.search(line):
                line = redact_text(line)
                return line[max(0, found.start() - _LONGEST_LINE // 4) :][:_LONGEST_LINE].strip()
        return None

    def has_error_for(self, instance: SampleInstance) -> bool:
        return any(map(_ERROR.search, self._lines_about(instance)))

    def unserved_kinds_for(self, instance: SampleInstance) -> set[str]:
        """The kinds that its reconciles keep missing. It learns that from discovery, so no request is refused."""
        failures = [line for line in self._lines_about(instance) if _FAILED_RECONCILE in line]
        return set(_NO_SUCH_KIND.findall(failures[-1])) if failures[1:] else set()

    def has_failed_connection(self, instance: SampleInstance | None = None) -> bool:
        """Whether it tried to reach the application, which does not run in a simulated Pod.

        If the log names the instance, only the lines that do so count.
        """
        lines = self._lines_about(instance) if instance else []
        return any(map(_NO_CONNECTION.search, lines or self._lines()))

    def _lines_about(self, instance: SampleInstance) -> list[str]:
        words = [*instance.placeholders, *[instance.key.name] * (not instance.has_unique_name)]
        return [line for line in self._lines() if any(word in line for word in words)]

    def _lines(self) -> list[str]:
        with self._path.open("rb") as file:
            file.seek(self._start)
            return file.read(_MOST_BYTES).decode(errors="replace").splitlines()
