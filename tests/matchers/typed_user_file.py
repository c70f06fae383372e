"""A user's test file. It is not run: it must pass strict mypy against the installed package."""

import re
from datetime import UTC, datetime
from typing import Any

import hamcrest

from kubeproof.cluster import Kube
from kubeproof.matchers import (
    DEFAULT_TIMEOUT,
    Matcher,
    StopTrying,
    be_absent,
    be_invalid_error,
    be_not_found_error,
    be_temporally,
    configure,
    consist_of,
    consistently,
    eventually,
    expect,
    have_condition,
    have_each,
    have_field,
    have_len,
    make_matcher,
    match_object,
    record,
    satisfy_all,
    succeed,
)


def be_admitted() -> Matcher:
    return satisfy_all(have_condition("Admitted", message=re.compile("ok")), have_field("status.error", be_absent()))


def test_handles(kube: Kube) -> None:
    workload = kube.ref("Workload", "train")
    with record(workload) as history:
        seen: dict[str, Any] = eventually(workload, timeout=2 * DEFAULT_TIMEOUT, hold=1).should(be_admitted())
    history.should_never(have_condition("Evicted"))
    expect(seen).to(have_field("metadata.creationTimestamp", be_temporally("<", datetime.now(UTC))))
    consistently(kube.all("Slice"), duration=1).should(have_each(match_object("spec: {size: 1}")))
    expect(lambda: workload.patch({"spec": {}})).to(be_invalid_error(field="spec", message="immutable"))
    eventually(workload, unless=have_condition("Failed")).should_not(be_not_found_error())


def test_functions() -> None:
    def check() -> None:
        raise StopTrying("never mind")

    with configure(time_scale=2, abort=lambda: None, on_unfinished=print):
        eventually(check).should(succeed())
    hamcrest.assert_that([2], consist_of(make_matcher("be even", lambda number: number % 2 == 0, accepts=int)))


async def test_coroutines() -> None:
    async def names() -> list[str]:
        return ["a"]

    await eventually(names).should(have_len(1))


def test_mistakes_that_mypy_finds() -> None:
    """Strict mypy reports an ignore that is not needed, so each of these must be an error."""
    eventually([1]).should(have_len(1))  # type: ignore[arg-type]
    record(lambda: 1)  # type: ignore[arg-type]
    be_invalid_error(feild="spec")  # type: ignore[call-arg]
    expect(1).should(1)  # type: ignore[attr-defined]
