"""Does the controller come to rest, and stay there?"""

import copy
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from kubeproof._formats.objects import Obj, dig
from kubeproof.cluster import ApiError
from kubeproof.conformance._checks.baseline import changes_between
from kubeproof.conformance._checks.specimen import Key, Specimen, Write
from kubeproof.conformance._checks.study import Study
from kubeproof.conformance._checks.verdicts import Difference, Finding, NeverSettled, Suspicion, Unjudged, require_none

_BURSTS = 3
_BETWEEN_BURSTS = 1.0
_MOST_EDITS = 20


def converges(study: Study) -> None:
    first = study.clean.first_run()
    if _observed_generation(first.state.objects.get(first.specimen.key, {})) is not None:
        study.confirm("With no fault", lambda: _follow_generations(study))


def quiet_at_rest(study: Study) -> None:
    try:
        if not study.clean.first_run().wrote_at_rest:
            return
    except Finding as finding:
        raise Unjudged(f"there is no clean run to watch. {finding.suspicion}") from None
    except NeverSettled:
        pass
    study.confirm("With nothing changing", lambda: _keep_watch(study))


def restart(study: Study) -> None:
    study.clean.learn()
    bench, colony = study.bench, study.colony
    stamps_all_the_time = study.clean.first_run().wrote_at_rest

    def trial() -> None:
        specimen = study.established(rest=bench.long_rest)
        before, done = colony.state(specimen), len(specimen.phase.changes)
        bench.traffic.remember(before.objects.values())
        bench.stop()
        study.runner.start()
        bench.settle(rest=bench.long_rest)
        require_none(changes_between(before, colony.state(specimen), bench.settings, times=not stamps_all_the_time))
        undone = [change for change in specimen.phase.changes[done:] if Key.at(change) in specimen.keys]
        require_none(Difference("undone", f"It made a change that it then undid: {change}.") for change in undone[:1])

    study.confirm("After a restart at rest", trial)


def _keep_watch(study: Study) -> None:
    bench, specimen = study.bench, study.colony.specimen(study.sample.name)
    study.colony.create(specimen)
    writes = specimen.phase.writes
    bench.wait(lambda: writes, bench.patience)
    with suppress(NeverSettled):
        bench.settle(rest=bench.long_rest)
    began, done = time.monotonic(), len(writes)
    bench.tell("all should be at rest")

    def writes_again() -> bool:
        after = time.monotonic() + _BETWEEN_BURSTS
        return bench.wait(lambda: writes and writes[-1].at > after, bench.vigil + _BETWEEN_BURSTS)

    if not all(writes_again() for _ in range(_BURSTS)):
        return
    seconds = time.monotonic() - began
    raise Suspicion(
        Difference(str(write), f"The controller keeps writing: it made the {write} {count} times in {seconds:.0f}s.")
        for write, count in Counter(map(Write.of, writes[done:])).most_common()
    )


def _follow_generations(study: Study) -> None:
    """The spec is edited and put back, so that the generation moves on and the sample is still a valid one."""
    bench, specimen = study.bench, study.colony.specimen(study.sample.name)
    study.colony.create(specimen)

    def lag() -> list[Difference]:
        obj = bench.objects.get(specimen.key) or {}
        observed, generation = _observed_generation(obj), dig(obj, "metadata", "generation")
        text = f"{specimen} is at generation {generation}, and its observedGeneration stays at {observed}."
        return [] if generation is None or observed == generation else [Difference("observedGeneration", text)]

    require_none(bench.settle(lag, patience=bench.patience))
    if (undo := _edit(study, specimen)) is not None:
        bench.settle(lag, patience=bench.usual_patience)
        with suppress(ApiError):  # some fields may only grow
            bench.objects.patch(specimen.key, {"spec": undo})
            bench.tell(f"the spec of {specimen} is put back")
            require_none(bench.settle(lag, patience=bench.patience))


def _observed_generation(obj: Obj) -> Any:
    """The status's own or, failing that, the newest of its conditions'."""
    conditions = dig(obj, "status", "conditions", default=[])
    reported = [generation for it in conditions if (generation := dig(it, "observedGeneration")) is not None]
    return dig(obj, "status", "observedGeneration", default=max(reported, default=None))


def _edit(study: Study, specimen: Specimen) -> Obj | None:
    """Make the mildest edit of the spec that the API accepts. Returns the patch that undoes it."""
    spec = dig(study.bench.objects.get(specimen.key), "spec", default={})
    places = sorted(_scalars(spec, ()), key=lambda place: (int, bool, str).index(type(place[1])))
    for path, value in places[:_MOST_EDITS]:
        edited = parent = copy.deepcopy(spec)
        for step in path[:-1]:
            parent = parent[step]
        parent[path[-1]] = not value if isinstance(value, bool) else value + (1 if isinstance(value, int) else "x")
        with suppress(ApiError):
            study.bench.objects.patch(specimen.key, {"spec": {path[0]: edited[path[0]]}})
            study.bench.tell(f"spec.{'.'.join(map(str, path))} of {specimen} is edited")
            return {path[0]: spec[path[0]]}
    return None


def _scalars(value: Any, path: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, dict | list):
        for step, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _scalars(item, (*path, step))
    elif path and isinstance(value, int | str):
        yield path, value
