"""`kubeproof init`: the settings and a first test for the operator in this folder."""

from __future__ import annotations

import argparse
from pathlib import Path

from kubeproof.conformance._cli.errors import refusing
from kubeproof.conformance._report import printable


def register(subparsers: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    parser = subparsers.add_parser(
        "init",
        help="write the settings and a first test for the operator in this folder",
        description="Recognise a kubebuilder or Operator SDK project, a Helm chart, a kopf operator or plain "
        "manifests, and write implementation.toml, the pytest settings and a first test. Nothing is overwritten.",
    )
    parser.set_defaults(handler=_init)


def _init(_: argparse.Namespace) -> int:
    from kubeproof.cluster import ClusterError
    from kubeproof.conformance._implementation import (
        IMPLEMENTATION_FILE,
        ProjectError,
        describe_guesses,
        detect_project,
        missing_keys,
        write_files,
    )

    with refusing(ProjectError, ClusterError, OSError):
        project = detect_project(Path.cwd())
        is_new = IMPLEMENTATION_FILE not in project.tree
        print(printable(f"Guessed:\n{describe_guesses(project)}"))
        for outcome in write_files(project):
            print(printable(outcome))
    missing = list(missing_keys(project)) if is_new else []
    print()
    if is_new and not project.sample:
        print(f"No sample was found. For `kubeproof check`, write one and fill in `samples` in {IMPLEMENTATION_FILE}.")
    for key in missing:
        print(printable(f"In {IMPLEMENTATION_FILE}, fill in {key}"))
    print("Then run" if missing else "Next, run", "`pytest` for a first test, and `kubeproof check` for a verdict.")
    return 0
