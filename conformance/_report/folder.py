"""The files of a report folder. Nothing else in it is touched."""

import os
from collections.abc import Mapping
from pathlib import Path

JSON, JUNIT, MARKDOWN, BADGE, HTML = NAMES = ("report.json", "junit.xml", "summary.md", "badge.svg", "report.html")


def clear_folder(folder: Path) -> None:
    """Remove an earlier report, so that it cannot be taken for this run's."""
    for name in NAMES:
        (folder / name).unlink(missing_ok=True)


def write(folder: Path, contents: Mapping[str, str]) -> None:
    """Write files that a reader sees whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in contents.items():
        draft = folder / f".{name}.{os.getpid()}"
        try:
            draft.write_text(text, encoding="utf-8")
            draft.replace(folder / name)
        finally:
            draft.unlink(missing_ok=True)
