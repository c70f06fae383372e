"""Keeping `os._exit(0)` and `os.exec*` from ending a run with the status of a success."""

import os
import posix
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, NoReturn

import pytest

__tracebackhide__ = True


@contextmanager
def refusing_early_success(applies: Callable[[], bool]) -> Iterator[None]:
    """While `applies()`, `os._exit(0)` exits with status 2, and `os.exec*` fails. Forked children are not affected."""
    process, real_exit = os.getpid(), os._exit
    stderr: int | None = None

    def is_refused() -> bool:
        return stderr is not None and os.getpid() == process and applies()

    @wraps(real_exit)
    def guarded_exit(status: int) -> NoReturn:
        if status % 256 == 0 and is_refused() and stderr is not None:
            where = os.environ.get("PYTEST_CURRENT_TEST", "the run")
            try:
                os.write(stderr, f"\nkubeproof: os._exit({status}) ended {where} before there was a result\n".encode())
            finally:
                real_exit(pytest.ExitCode.INTERRUPTED)
        real_exit(status)

    def guarded(execute: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(execute)
        def guarded_execute(*args: object, **kwargs: object) -> Any:
            if is_refused():
                pytest.fail("os.exec* would replace pytest with another program. Use subprocess.run.")
            return execute(*args, **kwargs)

        return guarded_execute

    # pytest captures descriptor 2 while a test runs.
    stderr = os.dup(2)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(os, "_exit", guarded_exit)
            patch.setattr(posix, "_exit", guarded_exit)
            for name in ("execv", "execve"):  # the other os.exec* call these
                patch.setattr(os, name, guarded(getattr(os, name)))
            yield
    finally:
        os.close(stderr)
        stderr = None
