"""Installs one conda-forge package. It runs as a process of its own, so that it can be interrupted at any point."""

import asyncio
import json
import os
import sys
from pathlib import Path

import rattler

from kubeproof.cluster._programs.sources import NotOffered
from kubeproof.cluster._programs.versions import is_release


async def install(channel: str, subdir: str, name: str, version: str, libraries: list[str], scratch: str) -> None:
    """Unpack the newest build of a version into `scratch/prefix`. Rattler verifies its checksum."""
    gateway = rattler.Gateway(cache_dir=Path(scratch, "index"))
    found = await gateway.query([channel], [rattler.Subdir(subdir)], [name, *libraries], recursive=False)
    records = sorted((each for group in found for each in group), key=lambda each: (each.version, each.build_number))
    builds = [record for record in records if record.name.normalized == name]
    matching = [record for record in builds if is_release(str(record.version), version)]
    if not matching:
        offered = list(dict.fromkeys(str(record.version) for record in builds))[-5:]
        raise NotOffered(f"conda-forge has no such version (its newest: {', '.join(offered) or 'none'})")
    # The other dependencies, such as the C library, are on every machine or are not needed.
    specs = [rattler.MatchSpec(each) for each in matching[-1].depends if each.split()[0] in libraries]
    needed = [[record for record in records if spec.matches(record)][-1] for spec in specs]
    packages = Path(scratch, "packages")
    await rattler.install([matching[-1], *needed], Path(scratch, "prefix"), cache_dir=packages, show_progress=True)


if __name__ == "__main__":
    # The arguments come on standard input, because a mirror's URL may hold a password.
    try:
        asyncio.run(install(**json.load(sys.stdin)))
        outcome = {}
    except NotOffered as error:
        outcome = {"not_offered": str(error)}
    except Exception as error:
        outcome = {"error": f"{type(error).__name__}: {error}"}
    print(json.dumps(outcome), flush=True)
    # Rattler's threads can crash an interpreter that is shutting down, after the work is done.
    os._exit(0)
