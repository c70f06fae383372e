"""Recording where `kube_requirement` is applied, and refusing misspelt markers."""

import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from kubeproof.conformance._plugin.usage import MARKERS


class AppliedMarker(NamedTuple):
    marker: pytest.Mark
    name: str
    # The module that was being imported.
    path: Path
    line: int


@contextmanager
def recording_markers(applied: list[AppliedMarker]) -> Iterator[None]:
    """A function that a namesake has replaced cannot be found afterwards, so this watches the decorator."""
    apply: Any = pytest.MarkDecorator.__call__

    def apply_and_record(decorator: pytest.MarkDecorator, /, *args: Any, **kwargs: object) -> Any:
        __tracebackhide__ = True
        if decorator.name != "kube_requirement":
            return apply(decorator, *args, **kwargs)
        # A copy for each use, so that a collected test's marker shows which use it came from.
        copy = decorator.with_args()
        result = apply(copy, *args, **kwargs)
        if args and result is args[0]:
            applied.append(_locate(copy.mark, result))
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pytest.MarkDecorator, "__call__", apply_and_record)
        yield


def refuse_misspelt_markers(items: list[pytest.Item], config: pytest.Config) -> None:
    """pytest only warns of these, and the test would run without its requirement or its need."""
    registered = {line.partition(":")[0].partition("(")[0].strip() for line in config.getini("markers")}
    for item in items:
        for name in {marker.name for marker in item.iter_markers()} - registered:
            from kubeproof._formats.names import did_you_mean

            if name.lower().startswith("ku") and (hint := did_you_mean(name, MARKERS, cutoff=0.85)):
                raise pytest.UsageError(f"{item.nodeid}: there is no marker {name}.{hint}")


def _locate(marker: pytest.Mark, target: Any) -> AppliedMarker:
    stack = list(traceback.walk_stack(sys._getframe()))
    file = next(frame.f_code.co_filename for frame, _ in stack if frame.f_code.co_name == "<module>")
    code = getattr(inspect.unwrap(target), "__code__", None)
    line = next(line for frame, line in stack if frame.f_code.co_filename == file)
    name = getattr(target, "__qualname__", type(target).__name__)
    return AppliedMarker(marker, name, Path(file), code.co_firstlineno if code and code.co_filename == file else line)
