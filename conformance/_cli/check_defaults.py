"""What `kubeproof check` uses when its arguments name no controller, or no sample."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from kubeproof.conformance._cli.errors import CommandError
from kubeproof.conformance._report import printable

if TYPE_CHECKING:
    from kubeproof.conformance._implementation import Implementation


def implementation_of_this_folder(arguments: argparse.Namespace) -> Implementation:
    """implementation.toml, which becomes the value of --implementation; or else what `kubeproof init` would write."""
    from kubeproof.conformance import _implementation

    if arguments.service_account:
        raise CommandError("--service-account goes with --install and a command")
    if os.path.lexists(_implementation.IMPLEMENTATION_FILE):
        arguments.implementation = _implementation.IMPLEMENTATION_FILE
        return _implementation.load_implementation(Path(arguments.implementation))
    project = _implementation.detect_project(Path.cwd())
    print("There is no implementation.toml, so this uses what `kubeproof init` guesses:", file=sys.stderr)
    print(printable(_implementation.describe_guesses(project)), file=sys.stderr)
    return _implementation.guess_implementation(project, scratch=arguments.report)


def samples_of(implementation: Implementation) -> list[str]:
    if not implementation.samples:
        raise CommandError(
            'give --sample FILE, or samples = ["FILE"] in an implementation file, with an object to act on'
        )
    return [
        os.path.relpath(implementation.folder / implementation.expand(path, os.environ))
        for path in implementation.samples
    ]
