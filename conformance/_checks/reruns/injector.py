"""Keeping an environment's controller behind the proxy, and putting one run's faults in its way."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from kubeproof.cluster._internal import Api, ProxyThread
from kubeproof.conformance._checks.controller import ProxiedController
from kubeproof.conformance._checks.exemptions import Exemptions
from kubeproof.conformance._checks.instance import WriteLog
from kubeproof.conformance._checks.objects import Objects
from kubeproof.conformance._checks.outcomes import ControllerCrash, TrialFailure, Unjudged
from kubeproof.conformance._checks.reruns.armed_faults import ArmedFaults, Pause
from kubeproof.conformance._checks.reruns.faults import EXPIRY
from kubeproof.conformance._checks.reruns.rerun import Rerun
from kubeproof.conformance._checks.timeouts import Clock, Pace, Timeouts
from kubeproof.conformance._checks.traffic import Traffic
from kubeproof.conformance._environment import Environment


class FaultInjector:
    """Close it after the environment, whose clean-up may need the controller. May raise ClusterError."""

    def __init__(self, environment: Environment, timeouts: Timeouts, pace: Pace) -> None:
        self._environment, clock = environment, Clock()
        access, files = environment.access(), environment.install()
        environment.stop_controller(gracefully=True)
        with ExitStack() as stack:
            self._objects = Objects(stack.enter_context(closing(Api(access.kubeconfig))))
            self._proxy = stack.enter_context(closing(ProxyThread(files.kubeconfig, access.folder)))
            self._stack = stack.pop_all()
        self._traffic = Traffic(self._proxy, self._objects, Exemptions(), clock, cluster_is_ours=access.is_ours)
        self._controller = ProxiedController(environment, self._proxy, self._traffic, self._objects, timeouts, clock)
        self._controller.waiter.pace = pace
        self._settled_start = -1
        environment.route_controller_through(self._proxy.kubeconfig)

    @contextmanager
    def injecting(self, run: Rerun, pause: Pause) -> Iterator[None]:
        """Run the test inside the block. `pause` holds it still. Raises Unjudged if kubeproof cannot do its part."""
        controller, environment = self._controller, self._environment
        self._await_idle_controller()
        starts = environment.start_count()
        run.log = self._traffic.log = WriteLog(began=controller.waiter.now())
        controller.timeline.add("the test starts")
        try:
            with ArmedFaults(run, controller, self._proxy, self._objects, pause):
                yield
                controller.timeline.add("the test ends")
            run.stops_controller = environment.start_count() != starts or not controller.is_running
            controller.check_health()
        except ControllerCrash as crash:
            run.crash = crash
        except TrialFailure as failure:
            raise Unjudged(str(failure)) from None
        finally:
            self._traffic.log = None
        run.has_watches = bool(self._traffic.watched_kinds)
        run.timeline = controller.timeline.since(run.log.began)
        if any(fault.effect == EXPIRY for fault in run.fired):
            self.replace_controller()  # clients back off for longer after each expiry

    def replace_controller(self) -> None:
        """So that its memory of a failed run does not affect the next."""
        self._controller.discard()
        with suppress(TrialFailure):  # the next run reports it
            self._controller.start(None)

    def close(self) -> None:
        self._stack.close()

    def _await_idle_controller(self) -> None:
        wait = self._controller.waiter
        try:
            self._controller.start(None)
            is_new = self._settled_start != self._environment.start_count()
            wait.settle(quiet_period=wait.timeouts.startup_quiet_period if is_new else wait.timeouts.short_quiet_period)
        except TrialFailure as failure:
            failure.details = self._controller.explain(failure)
            raise Unjudged(failure.explained) from None
        self._settled_start = self._environment.start_count()
