"""Ending a run on Ctrl-C or SIGTERM, with a full clean-up."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_DEFAULT_HANDLERS = (signal.SIG_DFL, signal.default_int_handler)


@contextmanager
def handling(number: signal.Signals, handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, previous)


@contextmanager
def sigterm_as_interrupt(*, only_once: bool = False) -> Iterator[None]:
    """Have SIGTERM end a run as Ctrl-C does, unless the user has a handler for it.

    `only_once` is for an xdist worker, which can get a signal from the terminal and another from the main process.
    """
    is_interrupted = False

    def interrupt(number: int, _: object) -> None:
        nonlocal is_interrupted
        if not (only_once and is_interrupted):
            is_interrupted = True
            raise KeyboardInterrupt("terminated" if number == signal.SIGTERM else "")

    with ExitStack() as stack:
        for number in _SIGNALS if only_once else [signal.SIGTERM]:
            if signal.getsignal(number) in _DEFAULT_HANDLERS:
                stack.enter_context(handling(number, interrupt))
        yield


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """Let a clean-up finish before Ctrl-C or SIGTERM takes effect. The same signal again takes effect at once."""
    handlers = {int(number): handler for number in _SIGNALS if callable(handler := signal.getsignal(number))}
    received: list[int] = []

    def defer(number: int, frame: FrameType | None) -> None:
        if number in received:
            handlers[number](number, frame)
        received.append(number)

    with ExitStack() as stack:
        for number in handlers:
            stack.enter_context(handling(signal.Signals(number), defer))
        yield
    if received:
        handlers[received[0]](received[0], None)
