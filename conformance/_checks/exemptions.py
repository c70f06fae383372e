"""What the user leaves out of the comparisons: `--shared` children and `--ignore` fields."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from kubeproof.conformance._checks.keys import GroupKind, Key

_KIND = r"[A-Z][A-Za-z0-9]*"
_QUOTED_KEY = re.compile(r"""\[["']([^"']*)["']\]""")


class Exemptions:
    def __init__(self, *, shared: Sequence[str] = (), ignore: Sequence[str] = ()) -> None:
        """Raises ValueError for an entry that cannot be used."""
        self._shared, self._ignore = shared, ignore
        for entry in shared:
            if not re.fullmatch(rf"{_KIND}(/[^/\s]+)?", entry):
                raise ValueError(
                    f"{entry!r} names no shared child: write Kind or Kind/name, such as ConfigMap/registry"
                )
        for entry in ignore:
            if not re.fullmatch(rf"({_KIND}:)?[a-z*][^\s:]*(\[.*)?", entry):
                raise ValueError(f"{entry!r} names no field: write path or Kind:path, such as Widget:status.attempts")
            if not re.sub(f"^{_KIND}:", "", entry).strip("*."):
                raise ValueError(
                    f"{entry!r} would ignore every field, and leave nothing to check; name the ones that vary"
                )

    def is_shared(self, key: Key) -> bool:
        return any(entry == key.kind.name or fnmatchcase(f"{key.kind}/{key.name}", entry) for entry in self._shared)

    def is_ignored(self, kind: GroupKind, path: str) -> bool:
        return bool(self._ignore and self._ignored.match(f"{kind}:{path}"))

    @cached_property
    def _ignored(self) -> re.Pattern[str]:
        """Each entry covers the fields below it too."""
        entries = [_QUOTED_KEY.sub(r".\1", it if re.match(f"{_KIND}:", it) else f"*:{it}") for it in self._ignore]
        choices = "|".join(re.escape(entry).replace(r"\*", ".*") for entry in entries)
        return re.compile(rf"({choices})($|[.\[])")
