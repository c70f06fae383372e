"""What the user may declare."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

# Long enough for a controller that looks again after half a minute.
PATIENCE = 35.0
# kopf waits a minute before it calls a failed handler again.
KOPF_PATIENCE = 70.0

_KIND = r"[A-Z][A-Za-z0-9]*"
_QUOTED_KEY = re.compile(r"""\[["']([^"']*)["']\]""")


@dataclass(frozen=True, kw_only=True)
class Settings:
    shared: Sequence[str] = ()
    ignore: Sequence[str] = ()
    patience: float | None = None
    time_scale: float = 1.0

    def __post_init__(self) -> None:
        for entry in self.shared:
            if not re.fullmatch(rf"{_KIND}(/[^/\s]+)?", entry):
                raise ValueError(
                    f"{entry!r} names no shared child: write Kind or Kind/name, such as ConfigMap/registry"
                )
        for entry in self.ignore:
            if not re.fullmatch(rf"({_KIND}:)?[a-z*][^\s:]*(\[.*)?", entry):
                raise ValueError(f"{entry!r} names no field: write path or Kind:path, such as Widget:status.attempts")
            if not re.sub(f"^{_KIND}:", "", entry).strip("*."):
                raise ValueError(
                    f"{entry!r} would ignore every field, and leave nothing to check; name the ones that vary"
                )
        if self.patience is not None and not 0 < self.patience < float("inf"):
            raise ValueError(f"the patience is a number of seconds above 0, not {self.patience:g}")

    @property
    def as_arguments(self) -> list[str]:
        """What was declared, as `kubeproof check` takes it."""
        return [
            *(f"--shared={entry}" for entry in self.shared),
            *(f"--ignore={entry}" for entry in self.ignore),
            *([f"--patience={self.patience:g}"] if self.patience else []),
        ]

    def is_shared(self, kind: str, name: str) -> bool:
        return any(entry == kind or fnmatchcase(f"{kind}/{name}", entry) for entry in self.shared)

    def is_ignored(self, kind: str, path: str) -> bool:
        return bool(self.ignore and self._ignored.match(f"{kind}:{path}"))

    @cached_property
    def _ignored(self) -> re.Pattern[str]:
        """Each entry covers the fields below it too."""
        entries = [_QUOTED_KEY.sub(r".\1", it if re.match(f"{_KIND}:", it) else f"*:{it}") for it in self.ignore]
        choices = "|".join(re.escape(entry).replace(r"\*", ".*") for entry in entries)
        return re.compile(rf"({choices})($|[.\[])")
