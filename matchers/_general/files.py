"""Files, by path."""

import os
from collections.abc import Callable
from pathlib import Path

from .._base.result import MatchResult, because
from .._comparison.matcher import Matcher, of_values, wrong_kind

__tracebackhide__ = True


def be_an_existing_file() -> Matcher:
    """Something exists at this path: a file, a directory or anything else."""
    return _path_matcher("be an existing file", Path.exists)


def be_a_regular_file() -> Matcher:
    return _path_matcher("be a regular file", Path.is_file)


def be_a_directory() -> Matcher:
    return _path_matcher("be a directory", Path.is_dir)


def _path_matcher(phrase: str, holds: Callable[[Path], bool]) -> Matcher:
    def test(value: object) -> MatchResult:
        # Path("") would be the current directory.
        if not isinstance(value, str | os.PathLike) or value == "":
            raise wrong_kind(phrase.replace(" ", "_"), "a path", value)
        path = Path(value)
        found = "a directory" if path.is_dir() else "a file" if path.exists() else "nothing"
        return because(holds(path), lambda: f"found {found} at {path}")

    return of_values(phrase, test)
