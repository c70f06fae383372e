"""What an older version has made must survive the upgrade to this one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kubeproof.conformance._checks.check import check
from kubeproof.conformance._checks.outcomes import ControllerCrash, Finding, NotApplicable, TrialFailure, Unjudged
from kubeproof.conformance._implementation import load_implementation

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

_MAX_RUNS = 3


@check("upgrade", "What an older version made is not lost, recreated, unreadable or stuck after an upgrade.", order=270)
def upgrade(ctx: CheckContext) -> None:
    from kubeproof.conformance._checks.upgrade_run import UpgradeRun  # slow to import, and not needed to list checks

    if ctx.options.upgrade_from is None:
        raise NotApplicable("no older version is given in --upgrade-from")
    if not ctx.environment.access().is_ours:
        raise NotApplicable("it would have to change the CRDs of an existing cluster")
    try:
        old = load_implementation(ctx.options.upgrade_from)
    except ValueError as error:
        raise Unjudged(str(error)) from None
    if not old.is_started_by_kubeproof:
        raise Unjudged(f"{old.source} has no command, and the check must start the old version")
    ctx.baseline.learn()
    ctx.controller.discard()  # the other processes may need its ports
    circumstance, failures = f"After an upgrade from version {old.version}", list[TrialFailure]()
    # An upgrade cannot be undone, so each run has a new cluster, and `ctx.confirm` cannot repeat it.
    for _ in range(_MAX_RUNS):
        try:
            UpgradeRun(ctx, old).run()
        except TrialFailure as failure:
            if isinstance(failure, ControllerCrash) or any(failure.topics & it.topics for it in failures):
                raise Finding(circumstance, failure) from None
            failures.append(failure)
        if not failures:
            return
    if len(failures) > 1:
        raise Unjudged(f"{circumstance}, no two runs failed in the same way. The last: {failures[-1]}")
    ctx.note(f"Not confirmed by {_MAX_RUNS - 1} more runs: {circumstance}: {failures[0].differences[0].text}")
