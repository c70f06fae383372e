"""Installing the first release, or today's code, into a virtual environment of its own."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, Cost, cost_of

FIRST_RELEASE = "efd244f"


def install(requirement: str | Path, folder: Path, *pip_options: str) -> Cost:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return cost_of(folder / "bin" / "pip", "install", *pip_options, requirement)


@contextmanager
def first_release() -> Iterator[Path]:
    """Gives its Python."""
    with TemporaryDirectory() as scratch:
        install(f"git+{ROOT.as_uri()}@{FIRST_RELEASE}", Path(scratch))
        yield Path(scratch, "bin", "python")
