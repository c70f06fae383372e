"""What the controller makes of an object that has a change from the start. An edited one must end the same."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import TYPE_CHECKING

from kubeproof.conformance._checks.baseline import Baseline, State
from kubeproof.conformance._checks.edit import Change
from kubeproof.conformance._checks.edit_steps import EditSteps, Instances
from kubeproof.conformance._checks.outcomes import Disagreement

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext


class FreshObjects:
    """Each further run of a change widens what is allowed for it."""

    def __init__(self, ctx: CheckContext) -> None:
        self._ctx = ctx
        self._states: defaultdict[Change, list[State]] = defaultdict(list)

    def learn(
        self, steps: EditSteps, instances: Instances, *, reference: str = "a fresh object"
    ) -> dict[Change, Baseline]:
        """Wait for these instances, and remove them. Those that the controller does not serve are left out."""
        ctx, wanted = self._ctx, {}
        steps.await_rest(instances.values(), is_thorough=any(self._states[change] for change in instances))
        for change, instance in instances.items():
            state = ctx.instances.state(instance)
            if not steps.is_unserved(instance, state, change):
                self._states[change].append(state)
                with suppress(Disagreement):
                    known = ctx.baseline.learn()
                    wanted[change] = Baseline(self._states[change], ctx.exemptions, known=known, reference=reference)
        ctx.reset()
        return wanted

    def has_effect(self, change: Change) -> bool:
        """Whether anything differs from the clean runs, besides the subject's own spec."""
        state, usual = self._states[change][-1], self._ctx.baseline.learn()
        mismatches = (
            it for it in usual.mismatches(state) if it.key in state.children or it.path[:1] in ((), ("status",))
        )
        return any(mismatches) or any(usual.side_effects.compare(usual.side_effects_of(state)))
