"""Fetching a package into the cache, from the first source that has it."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._host.folders import cache_folder, locked
from kubeproof.cluster._host.process import Guard
from kubeproof.cluster._programs.sources import CONDA_SUBDIRS, CondaForge, NotOffered, Package, this_platform
from kubeproof.cluster._programs.versions import OLDEST_KUBERNETES, dotted

_MIRROR = "KUBEPROOF_MIRROR"


def fetch(package: Package, version: str | None = None) -> Path:
    """The cache's folder with the package's programs. It appears by one rename, so it is complete or absent."""
    version = version or package.default_version
    folder = _folder_of(package, version)
    if is_cached(package, version):
        return folder
    if not package.sources_for(version):
        raise ClusterError(_explain_no_build(package, version))
    with locked(Path(f"{folder}.lock")):
        if not is_cached(package, version):
            print(
                f"\nkubeproof: fetching {package.name} {version} into {folder.parent} (only this once)", file=sys.stderr
            )
            scratch = Path(f"{folder}.partial")
            shutil.rmtree(scratch, ignore_errors=True)
            try:
                (scratch / "programs").mkdir(parents=True)
                _download(package, version, scratch / "programs")
                shutil.rmtree(folder, ignore_errors=True)
                (scratch / "programs").rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def is_cached(package: Package, version: str) -> bool:
    folder = _folder_of(package, version)
    return all((folder / program).is_file() for program in package.programs)


def _folder_of(package: Package, version: str) -> Path:
    return cache_folder() / f"{package.name}-{version}"


def _explain_no_build(package: Package, version: str) -> str:
    minors = [each.last_minor for each in package.sources_for("0.0") if isinstance(each, CondaForge)]
    older = "".join(
        f"Kubernetes {dotted(OLDEST_KUBERNETES)} to {dotted(minor)} would work here: choose one with --kube-version, "
        "and leave KUBEBUILDER_ASSETS unset. "
        for minor in minors
        if minor
    )
    missing = f"Nobody publishes {package.name} {version} for {this_platform()}."
    return f"{missing} {older}{'Or' if older else 'Instead,'} {package.alternative}."


def _download(package: Package, version: str, destination: Path) -> None:
    mirror, reasons = _mirror(), []
    advice = "Check the version"
    for source in package.sources_for(version):
        try:
            if isinstance(source, CondaForge):
                channel = f"{mirror}/conda-forge" if mirror else "conda-forge"
                return _install_from_conda_forge(source, channel, package, version, destination)
            from kubeproof.cluster._programs.releases import download  # slow to import

            url = f"{mirror}/{source.mirror_folder}" if mirror else source.url
            return download(source, url, version, package.programs, destination)
        except NotOffered as error:
            reasons.append(str(error))
        except (ClusterError, OSError, ValueError) as error:
            reasons.append(str(error))
            advice = "Check the network" if mirror else f"Check the network, or name a mirror in {_MIRROR}"
            break
    # A mirror's or a proxy's URL may hold a password.
    listed = re.sub(r"://\S*@", "://", "".join(f"\n- {reason}" for reason in reasons))
    raise ClusterError(
        f"Could not fetch {package.name} {version} for {this_platform()}:{listed}\n"
        f"{advice}{f' and {_MIRROR}' if mirror else ''}. Or {package.alternative}."
    )


def _mirror() -> str:
    url = os.environ.get(_MIRROR, "").strip().rstrip("/")
    if url and not re.fullmatch(r"https?://([^/?#@\s]*@)?([\w.-]+|\[[\w:]+\])(:\d+)?(/[^?#@\s]*)?", url):
        raise ClusterError(
            f"{_MIRROR} must be an http or https URL, such as https://mirror.example.com/kubeproof. "
            "Percent-encode any @, /, ? or # in a password."
        )
    return url


def _install_from_conda_forge(source: CondaForge, channel: str, package: Package, version: str, to: Path) -> None:
    request = {
        "channel": channel,
        "subdir": CONDA_SUBDIRS[this_platform()],
        "name": package.name,
        "version": version,
        "libraries": source.libraries,
        "scratch": str(to.parent),
    }
    guard = Guard(["kill", "-KILL", "0"])
    try:
        command = [sys.executable, "-P", "-m", f"{__package__}.conda_forge"]
        result = subprocess.run(
            command, input=json.dumps(request), stdout=subprocess.PIPE, text=True, process_group=guard.group
        )
    finally:
        guard.dismiss()
    if result.returncode:
        raise ClusterError(f"conda-forge: the installer ended with status {result.returncode}")
    outcome = json.loads(result.stdout.splitlines()[-1])
    if outcome:
        raise NotOffered(outcome["not_offered"]) if "not_offered" in outcome else ClusterError(outcome["error"])
    prefix = to.with_name("prefix")
    for program in package.programs:
        if source.libraries:  # which a program finds relative to its own place
            (to / program).symlink_to(f"prefix/bin/{program}")
        else:
            (prefix / "bin" / program).rename(to / program)
    if source.libraries:
        prefix.rename(to / "prefix")
