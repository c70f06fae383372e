"""Installs one conda-forge package. It runs as a process of its own, so that it can be interrupted at any point."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(names: str, wanted_versions: list[str], scratch: Path) -> int:
    """Unpack the first wanted version that exists, checksum verified, into `scratch/prefix`."""
    name, *libraries = names.split(",")
    gateway = rattler.Gateway(cache_dir=scratch / "index")
    found = await gateway.query(["conda-forge"], [rattler.Subdir.current()], [name, *libraries], recursive=False)
    everything = sorted((record for channel in found for record in channel), key=lambda record: record.version)
    records = [record for record in everything if record.name.normalized == name]
    for wanted in wanted_versions:
        if matching := [record for record in records if f"{record.version}.".startswith(f"{wanted}.")]:
            newest = max(matching, key=lambda record: (record.version, record.build_number))
            # The other dependencies, such as a C library, are on every machine or are not needed.
            specs = [rattler.MatchSpec(each) for each in newest.depends if each.split()[0] in libraries]
            needed = [[record for record in everything if spec.matches(record)][-1] for spec in specs]
            await rattler.install(
                [newest, *needed], scratch / "prefix", cache_dir=scratch / "packages", show_progress=True
            )
            return 0
    offered = [str(version) for version in sorted({str(r.version): r.version for r in records}.values())]
    print(f"conda-forge has no {name} {wanted_versions[0]} for this platform; its newest are {offered[-8:]}")
    return 1


if __name__ == "__main__":
    scratch, name, *wanted_versions = sys.argv[1:]
    try:
        status = asyncio.run(install(name, wanted_versions, Path(scratch)))
    except Exception as error:
        print(f"{type(error).__name__}: {error}")
        status = 1
    sys.stdout.flush()
    # Rattler's threads can crash an interpreter that is shutting down, after the work is done.
    os._exit(status)
