"""How a subcommand refuses its input."""

from collections.abc import Iterator
from contextlib import contextmanager


class CommandError(Exception):
    """Ends the command with this message, no traceback, and exit status 2."""


@contextmanager
def refusing(*kinds: type[Exception]) -> Iterator[None]:
    """Treat these exceptions as bad input."""
    try:
        yield
    except kinds as error:
        raise CommandError(str(error)) from error
