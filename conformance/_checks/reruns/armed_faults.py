"""What each fault does during one run. It begins on the proxy's threads, and what takes longer goes on in others."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from typing import TypeAlias

from kubeproof._formats.objects import dig
from kubeproof.cluster._internal import Exchange, ProxyThread
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.keys import Key, WriteType
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.reruns.faults import EXPIRY, PlannedFault
from kubeproof.conformance._checks.reruns.rerun import Recovery, Rerun
from kubeproof.conformance._checks.traffic import is_work
from kubeproof.conformance._checks.write_fault import CONFLICT, KILL, is_nth_write

Pause: TypeAlias = Callable[[], AbstractContextManager[object]]

_MOST_THREADS = 64


class ArmedFaults:
    """They are armed from its construction until the end of its `with` block."""

    def __init__(
        self, run: Rerun, controller: ProxiedController, proxy: ProxyThread, objects: Objects, pause: Pause
    ) -> None:
        self._run, self._controller, self._proxy, self._objects, self._pause = run, controller, proxy, objects, pause
        self._wait, self._timeouts = controller.waiter, controller.waiter.timeouts
        self._first_request = controller.request_count
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "fault")
        self._tasks: list[Future[None]] = []
        self._has_ended, self._is_interrupted = threading.Event(), False
        self._lock = threading.Lock()
        self._pauses, self._resume = 0, ExitStack()
        self._killing, self._measuring = threading.Lock(), threading.Lock()
        self._writes_wait_until = 0.0
        self._awaiting_commit: list[PlannedFault] = []
        self._armed = ExitStack()
        for hooks, hook in ((proxy.server.observers, self._observe), (proxy.server.before_write, self._before_write)):
            hooks.append(hook)
            self._armed.callback(hooks.remove, hook)
        for fault in (*run.faults, *run.delays):
            self._arm(fault)

    def __enter__(self) -> None:
        pass

    def __exit__(self, interruption: object, *_: object) -> None:
        """Wait for what is under way. Raises what went wrong in it, such as a crash."""
        self._is_interrupted = interruption is not None
        self._armed.close()
        with self._killing, self._lock:
            self._has_ended.set()
        self._threads.shutdown()
        self._note_back_off()
        for task in () if self._is_interrupted else self._tasks:
            task.result()

    def _arm(self, fault: PlannedFault) -> None:
        if fault.write is None:
            self._hide_events(fault)
        elif fault.effect == EXPIRY or fault in self._run.delays:
            self._awaiting_commit.append(fault)  # these leave the write's own reply alone
        else:
            chooses, action = (self._claims_kill, self._kill) if fault.effect == KILL else (self._is_due, self._break)
            self._armed.enter_context(
                self._controller.fault(
                    partial(chooses, fault),
                    partial(action, fault),
                    label=fault.effect,
                    code=fault.code,
                    after_commit=fault.code is None,
                )
            )

    def _is_due(self, fault: PlannedFault, exchange: Exchange) -> bool:
        if not is_work(exchange) or (write := WriteType.of(exchange)) != fault.write:
            return False
        return is_nth_write(exchange, self._run.log, write, fault.nth, fault.effect)

    def _claims_kill(self, fault: PlannedFault, exchange: Exchange) -> bool:
        """One kill at a time. The lock is released when the controller runs again."""
        return self._is_due(fault, exchange) and self._killing.acquire(blocking=False)

    def _take_due(self, exchange: Exchange, *, refusals: bool) -> list[PlannedFault]:
        with self._lock:
            due = [it for it in self._awaiting_commit if bool(it.code) == refusals and self._is_due(it, exchange)]
            self._awaiting_commit = [it for it in self._awaiting_commit if it not in due]
        return due

    def _observe(self, exchange: Exchange) -> None:
        """On the proxy's event loop, so nothing here may wait."""
        for fault in self._take_due(exchange, refusals=False) if exchange.committed else ():
            if fault.effect == EXPIRY:
                self._in_background(self._hide_events, fault)
            else:
                self._delay_writes(fault)
            if fault.effect == KILL:
                self._in_background(self._pause_as_for_a_kill, fault)

    def _before_write(self, write: Exchange) -> None:
        for fault in self._take_due(write, refusals=True):
            self._delay_writes(fault)
        if is_work(write):
            self._has_ended.wait(max(0.0, self._writes_wait_until - self._wait.now()))

    # The faults

    def _break(self, fault: PlannedFault, write: Exchange) -> None:
        """The proxy does the rest: it refuses the write, or loses its reply."""
        if fault.effect == CONFLICT:
            # A real conflict comes with a newer version, whose event a controller may rightly wait for.
            self._objects.touch(Key.at(write))
        self._has_fired(fault, write)

    def _kill(self, fault: PlannedFault, write: Exchange) -> None:
        """The test is paused meanwhile, or its own requests would fail for want of the controller's webhooks."""
        with ExitStack() as stack:
            stack.callback(self._killing.release)
            stack.enter_context(self._paused())
            time.sleep(self._timeouts.requests_in_flight)
            self._controller.kill()
            self._in_background(self._restart, fault, write, stack.pop_all())

    def _restart(self, fault: PlannedFault, write: Exchange, outage: ExitStack) -> None:
        self._run.fired.append(fault)
        with self._paused():
            with outage:
                self._controller.start(None)
            self._measure(fault, write, write.at, outage=self._wait.now() - write.at)

    def _hide_events(self, fault: PlannedFault) -> None:
        """A control run delivers them in the end, as late as a new list would have shown them."""
        timeouts, delay = self._timeouts, self._run.delays.get(fault)
        seconds = min(timeouts.margin * fault.gap + timeouts.min_quiet_period, timeouts.long_hold)
        hold = ExitStack()
        hold.enter_context(self._controller.holding_events(None, then="deliver"))
        self._controller.timeline.add("no event reaches the controller")

        def end() -> None:
            with hold:
                if self._has_ended.wait(seconds + (delay.delay if delay else 0)) or delay:
                    return
                if not self._controller.open_watches():
                    return
                with self._controller.holding_events(None, then="expire"):
                    self._controller.timeline.add("its watches end with 410 Gone")
            self._has_fired(fault, None)

        if not self._in_background(end):
            hold.close()

    def _has_fired(self, fault: PlannedFault, write: Exchange | None) -> None:
        self._run.fired.append(fault)
        self._in_background(self._measure, fault, write, self._wait.now())

    # The time that a fault costs

    def _measure(self, fault: PlannedFault, write: Exchange | None, began: float, *, outage: float = 0.0) -> None:
        """Only the first of faults that overlap is measured, and it includes the others."""
        if not self._run.measures:
            return
        if not self._measuring.acquire(blocking=False):
            self._run.recoveries[fault] = Recovery(0.0, outage)
            return
        wait, log = self._wait, self._run.log

        def has_reacted() -> bool:
            later = (it for it in log.changes if it.at > began)
            return any(_is_retry_of(write, it) for it in later) if write and fault.code else any(later)

        with ExitStack() as stack:
            stack.callback(self._measuring.release)
            stack.enter_context(self._paused())
            if wait.until(lambda: self._is_interrupted or has_reacted(), wait.patience):
                wait.until_or_idle(lambda: self._is_interrupted)
            last = max([began, *(change.at for change in log.changes)])
            self._run.recoveries[fault] = Recovery(max(last - began, outage), outage)

    def _delay_writes(self, fault: PlannedFault) -> None:
        self._writes_wait_until = max(self._writes_wait_until, self._wait.now() + self._run.delays[fault].delay)

    def _pause_as_for_a_kill(self, fault: PlannedFault) -> None:
        with self._paused():
            self._has_ended.wait(self._run.delays[fault].outage)

    def _note_back_off(self) -> None:
        writes = list(filter(is_work, self._controller.requests(self._first_request)))
        for position, refused in enumerate(writes):
            if refused.fault and refused.fault.isdigit():
                retry = next((it for it in writes[position + 1 :] if _is_retry_of(refused, it)), refused)
                self._wait.pace.retry = max(self._wait.pace.retry, retry.at - refused.at)

    # Threads

    def _in_background(self, work: Callable[..., None], *arguments: object) -> bool:
        """Returns False if the run has ended."""
        with self._lock:
            if not self._has_ended.is_set():
                self._tasks.append(self._threads.submit(work, *arguments))
            return not self._has_ended.is_set()

    @contextmanager
    def _paused(self) -> Iterator[None]:
        """The test goes on when the last of these blocks ends."""
        with self._lock:
            self._pauses += 1
            if self._pauses == 1 and not self._has_ended.is_set():
                self._resume.enter_context(self._pause())
        try:
            yield
        finally:
            with self._lock:
                self._pauses -= 1
                if not self._pauses:
                    self._resume.close()


def _is_retry_of(refused: Exchange, write: Exchange) -> bool:
    def target(it: Exchange) -> tuple[object, ...]:
        prefix = it.verb == "create" and dig(it.body, "metadata", "generateName")
        return WriteType.of(it), it.namespace, prefix or it.name

    return target(write) == target(refused)
