"""The `kubeproof` command.

Each subcommand is a module whose `register` adds a parser with the default `handler`: a function from the parsed
arguments to the exit status. A handler imports what is heavy itself, so that `--help` stays quick.
"""

import argparse
import sys
import traceback
from collections.abc import Sequence

from kubeproof import __version__
from kubeproof.conformance._cli import check, clusters, exec, gate, init, run
from kubeproof.conformance._cli.errors import CommandError
from kubeproof.conformance._report import ExitStatus, printable

_SUBCOMMANDS = (init, run, gate, check, exec, clusters)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        return int(arguments.handler(arguments))
    except CommandError as error:
        print(f"kubeproof: {printable(str(error))}", file=sys.stderr)
    except KeyboardInterrupt:
        print("kubeproof: interrupted", file=sys.stderr)
    except Exception:
        # Python's own status for a crash is 1, which here would be a verdict.
        traceback.print_exc()
    return int(ExitStatus.UNJUDGED)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="kubeproof",
        description="Prove that a Kubernetes controller behaves.",
        epilog="Exit status: 0 it holds, 1 it does not, 2 bad input or it could not be judged.",
    )
    parser.add_argument("--version", action="version", version=f"kubeproof {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for subcommand in _SUBCOMMANDS:
        subcommand.register(subparsers)
    return parser
