"""Downloads programs from their makers' releases, and verifies them against the published SHA-256 checksums."""

import hashlib
import re
import shutil
import tarfile
import zipfile
from pathlib import Path, PurePosixPath

import requests

from kubeproof.cluster._errors import ClusterError
from kubeproof.cluster._programs.sources import NotOffered, Releases, this_platform
from kubeproof.cluster._programs.versions import dotted, parse_version

# Seconds to connect, and to wait for the next bytes.
_TIMEOUTS = (15, 60)
_CHUNK = 1 << 20


def download(source: Releases, url: str, version: str, programs: tuple[str, ...], destination: Path) -> None:
    """Put the programs into `destination`. `url` is the source's own, or its mirror's."""
    if source.newest_patch and len(parse_version(version)) == 2:
        version = _newest_patch(f"{url}/{source.newest_patch.format(version=version)}", version)
    system, _, architecture = this_platform().partition("-")
    for program in programs:
        fields = {"version": version, "os": system, "arch": architecture, "program": program}
        file_url = f"{url}/{source.file.format(**fields)}"
        expected = _checksum(f"{url}/{source.checksums.format(**fields)}", PurePosixPath(file_url).name)
        downloaded = destination.with_name("download")
        if _save(file_url, downloaded) != expected:
            raise ClusterError(f"{file_url} does not match its SHA-256 checksum, so it was discarded")
        if source.member:
            _extract(downloaded, source.member.format(**fields), destination / program, origin=file_url)
        else:
            downloaded.rename(destination / program)
        (destination / program).chmod(0o755)


def _get(url: str) -> requests.Response:
    response = requests.get(url, stream=True, timeout=_TIMEOUTS)
    if response.status_code == 200:
        return response
    response.close()
    if response.status_code == 404:
        raise NotOffered(f"{url} does not exist")
    raise ClusterError(f"{url} answered {response.status_code} {response.reason}")


def _read_text(url: str) -> str:
    with _get(url) as response:
        return response.content.decode(errors="replace")


def _newest_patch(url: str, minor: str) -> str:
    version = parse_version(_read_text(url))
    if len(version) != 3 or dotted(version[:2]) != minor:
        raise ClusterError(f"{url} does not name a patch release of {minor}")
    return dotted(version)


def _checksum(url: str, file_name: str) -> str:
    """Each line is a checksum, followed by a file's name unless the list is for one file."""
    lines = re.findall(r"^([0-9a-fA-F]{64})\b[ \t*]*(\S*)", _read_text(url), re.MULTILINE)
    for checksum, name in lines:
        if PurePosixPath(name).name in ("", file_name):
            return str(checksum).lower()
    raise ClusterError(f"{url} has no SHA-256 checksum for {file_name}")


def _save(url: str, path: Path) -> str:
    """Returns the SHA-256 checksum of what was saved."""
    digest = hashlib.sha256()
    with _get(url) as response, path.open("wb") as file:
        for chunk in response.iter_content(_CHUNK):
            digest.update(chunk)
            file.write(chunk)
    return digest.hexdigest()


def _extract(archive: Path, member: str, path: Path, *, origin: str) -> None:
    try:
        with path.open("wb") as file:
            if origin.endswith(".zip"):
                with zipfile.ZipFile(archive) as zipped:
                    shutil.copyfileobj(zipped.open(member), file)
            else:
                with tarfile.open(archive) as tar:
                    if not (contents := tar.extractfile(member)):
                        raise KeyError(member)
                    shutil.copyfileobj(contents, file)
    except (KeyError, tarfile.TarError, zipfile.BadZipFile):
        raise ClusterError(f"{origin} is not an archive that holds {member}") from None
