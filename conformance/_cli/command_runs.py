"""The runs of `kubeproof exec`: the first in the foreground, and those under faults with their output captured."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

from kubeproof._formats.redaction import redact_text
from kubeproof.cluster._internal import FINALIZER_TIMEOUT, ClusterSpec, Exit
from kubeproof.conformance._checks import (
    FaultInjector,
    FaultOptions,
    FaultResult,
    FaultSearch,
    Pace,
    PlannedFault,
    Rerun,
    Unjudged,
    describe_counts,
    why_nothing_is_proved,
)
from kubeproof.conformance._cli.errors import CommandError, refusing
from kubeproof.conformance._environment import Environment, EnvironmentPool, UserCommand, watching_secrets_and_warnings
from kubeproof.conformance._implementation import REFERENCE, Implementation, load_implementation
from kubeproof.conformance._plugin.interface import deferring_interrupts
from kubeproof.conformance._report import ExitStatus, printable

_OUTPUT_END_LINES = 20


class CommandRuns:
    """Each run gets a new cluster, unless the cluster is kept or is someone else's."""

    def __init__(
        self, command: Sequence[str], spec: ClusterSpec, implementation: Implementation | None, *, time_scale: float
    ) -> None:
        self._command, self._spec, self._implementation, self._time_scale = command, spec, implementation, time_scale
        self._stack = ExitStack()
        self._environment: Environment | None = None
        self._injector: FaultInjector | None = None
        self._said: set[str] = set()

    def once(self) -> int:
        environment = self._start_environment()
        with watching_secrets_and_warnings(environment.access()):
            if self._implementation:
                environment.ensure_controller()
            end = UserCommand(self._command, environment.access()).run_in_foreground()
        return self._status_after(end, environment.crash_report())

    def under_faults(self, options: FaultOptions, replay_arguments: Sequence[str]) -> int:
        pace, clean = Pace(), Rerun()

        def execute(run: Rerun) -> None:
            with self._injecting(run, options, pace) as command:
                status, output = command.run_captured()
            assert self._injector is not None
            assert self._environment is not None
            end = [f"  {line}" for line in output.splitlines()[-_OUTPUT_END_LINES:]] or ["  (empty)"]
            details = ["The end of its output:", *end, "", *self._log_end()]
            run.conclude(f"The command exited with status {status}." if status else None, "\n".join(details))
            if run.failure and self._shares_cluster:
                self._injector.replace_controller()

        def replay(faults: Sequence[PlannedFault]) -> str:
            only = (f"--fault={fault.spelling}" for fault in faults)
            return shlex.join(["kubeproof", "exec", *only, *replay_arguments, "--", *self._command])

        with refusing(Unjudged), self._injecting(clean, options, pace) as command:
            end = command.run_in_foreground()
        if (status := self._status_after(end, str(clean.crash) if clean.crash else None)) or end.was_interrupted:
            return status or ExitStatus.UNJUDGED
        return _report(FaultSearch(execute, options, pace, replay=replay, progress=_say).after(clean))

    @property
    def _shares_cluster(self) -> bool:
        return self._spec.keep or self._spec.provider == "existing"

    @contextmanager
    def _injecting(self, run: Rerun, options: FaultOptions, pace: Pace) -> Iterator[UserCommand]:
        if not (self._environment and self._injector and self._shares_cluster):
            self.close()
            self._environment = self._start_environment()
            self._injector = FaultInjector(self._environment, options.timeouts, pace)
            self._stack.enter_context(closing(self._injector))
        command = UserCommand(self._command, self._environment.access())
        with watching_secrets_and_warnings(self._environment.access()), self._injector.injecting(run, command.paused):
            yield command

    def _start_environment(self) -> Environment:
        """Without an implementation, nothing is installed."""
        implementation = self._implementation or load_implementation(REFERENCE)
        self._environment = EnvironmentPool(implementation).environment(self._spec)
        self._implementation = self._implementation and replace(implementation, build=())  # once is enough
        return self._environment

    @deferring_interrupts()
    def close(self) -> None:
        environment, self._environment = self._environment, None
        with self._stack:
            if environment:
                for line in [*environment.notices(), *environment.close(patience=FINALIZER_TIMEOUT * self._time_scale)]:
                    if line not in self._said:
                        self._said.add(line)
                        _say(line)

    def _status_after(self, end: Exit, crash: str | None) -> int:
        if crash:
            _say(crash)
        elif end.status and not end.was_interrupted and (log := self._log_end()):
            _say("\n".join([f"the command exited with status {end.status}. {log[0]}", *log[1:]]))
        return end.status or (ExitStatus.DOES_NOT_HOLD if crash else ExitStatus.HOLDS)

    def _log_end(self) -> list[str]:
        log = self._environment and self._environment.controller_log_end()
        return ["The end of the controller's log:", log] if log else []


def _report(result: FaultResult) -> int:
    for note in result.notes:
        _say(f"note: {note}")
    _say(describe_counts([result.counts]))
    match result.outcome:
        case "failed":
            _say(f"FAILED under faults\n\n{result.message}")
            return ExitStatus.DOES_NOT_HOLD
        case "flaky":
            raise CommandError(f"the command is flaky: {result.message}")
        case "unjudged":
            raise CommandError(f"could not be judged: {result.message}")
    if problem := why_nothing_is_proved([result.counts]):
        raise CommandError(problem)
    _say("passed under faults")
    return ExitStatus.HOLDS


def _say(text: str) -> None:
    print(f"kubeproof: {printable(redact_text(text))}", file=sys.stderr, flush=True)
