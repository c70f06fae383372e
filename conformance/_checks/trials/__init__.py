"""The checks. Each takes a `Study`, and returns, or raises `Finding`, `Unjudged` or `NotApplicable`."""

from collections.abc import Callable

from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.trials import deletion, names, rest, watches, writes

CHECKS: dict[str, Callable[[Study], None]] = {
    "converges": rest.converges,
    "quiet-at-rest": rest.quiet_at_rest,
    "same-name": names.same_name,
    "ambiguous-names": names.ambiguous_names,
    "long-names": names.long_names,
    "cleanup": deletion.cleanup,
    "late-finalizer": deletion.late_finalizer,
    "recreate": deletion.recreate,
    "restart": rest.restart,
    "crash-after-write": writes.crash_after_write,
    "api-errors": writes.api_errors,
    "lost-reply": writes.lost_reply,
    "watch-expiry": watches.watch_expiry,
    "stale-view": watches.stale_view,
}
