"""A first install, and the first run after it, with empty caches."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import ROOT, report_cost, run_pytest
from benchmarks.releases import install
from benchmarks.runs import ONE_TEST


def main() -> None:
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        venv, cache = folder / "venv", folder / "cache"
        report_cost("pip install", install(f"git+{ROOT.as_uri()}", venv, "--no-cache-dir"))
        (folder / "test_one.py").write_text(ONE_TEST)
        first_run = run_pytest(python=venv / "bin" / "python", cwd=folder, KUBEPROOF_CACHE_DIR=str(cache))
        report_cost("The first run of one test, which fetches the control plane", first_run)
        print(f"On disk: {_megabytes(venv)} MB of packages, {_megabytes(cache)} MB of programs")


def _megabytes(folder: Path) -> int:
    sizes = {it.st_ino: it.st_size for it in map(Path.lstat, folder.rglob("*"))}
    return round(sum(sizes.values()) / 1e6)
