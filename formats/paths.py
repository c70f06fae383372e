"""Field paths, such as `status.conditions[type=Ready].reason` and `metadata.labels[app.kubernetes.io/name]`."""

import json
import re
from typing import NamedTuple, TypeAlias

_STEP = re.compile(
    r"""(?:^|\.)(?P<name>[^.\[\]{}$*\s]+)
      | \[(?: (?P<index>-?[0-9]+)
            | (?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')
            | (?P<key>[\w./-]+)=(?P<value>"(?:[^"\\]|\\.)*"|'[^']*'|[^\]="'][^\]]*)
            | (?P<bare>[\w./-]+)
          )\]""",
    re.VERBOSE,
)


class Select(NamedTuple):
    """The step `[key=value]` of a path."""

    key: str
    value: str


# A key, a position in a list, or the item that has a given value.
Step: TypeAlias = str | int | Select
FieldPath: TypeAlias = tuple[Step, ...]


def parse_path(text: str) -> FieldPath:
    """The steps of a path. Raises ValueError, with examples, if the text is not one."""
    steps: list[Step] = []
    position = 0
    while isinstance(text, str) and (step := _STEP.match(text, position)):
        steps.append(_step_of(step))
        position = step.end()
    if not steps or position < len(text):
        raise ValueError(
            f"{text!r} is not a path. Write one like spec.containers[0].image, "
            "status.conditions[type=Ready].reason or metadata.labels[app.kubernetes.io/name]."
        )
    return tuple(steps)


def _step_of(step: re.Match[str]) -> Step:
    if step["index"]:
        return int(step["index"])
    if step["key"]:
        return Select(step["key"], _unquoted(step["value"]))
    return _unquoted(step["quoted"]) if step["quoted"] else step["name"] or step["bare"]


def _unquoted(text: str) -> str:
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if text[0] in "\"'" else text


def format_path(path: FieldPath) -> str:
    return "".join(map(_format_step, path)).removeprefix(".")


def _format_step(step: Step) -> str:
    if isinstance(step, Select):
        return f"[{step.key}={step.value}]"
    if not isinstance(step, str):
        return f"[{step!r}]"
    if re.fullmatch(r"[\w-]+", step):
        return f".{step}"
    return f"[{step if re.fullmatch(r'[A-Za-z0-9_./-]+', step) else json.dumps(step)}]"
