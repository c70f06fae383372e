"""A check: one record and one function."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

if TYPE_CHECKING:
    from kubeproof.conformance._checks.context import CheckContext

Level: TypeAlias = Literal["core", "extended", "stricter"]
CheckFunction: TypeAlias = "Callable[[CheckContext], None]"


@dataclass(frozen=True, kw_only=True)
class Check:
    """`function` is called once for each sample. It returns, or raises `Finding`, `Unjudged` or `NotApplicable`."""

    name: str
    title: str
    description: str
    level: Level
    needs: tuple[str, ...]
    order: float
    function: CheckFunction


def check(
    name: str,
    description: str,
    *,
    title: str = "",
    level: Level = "core",
    needs: tuple[str, ...] = (),
    order: float = math.inf,
) -> Callable[[CheckFunction], Check]:
    """Declare a check, in any module of `definitions`.

    `description` says what a controller that passes does. `needs` are capabilities, as for `kube_needs`, besides the
    fault proxy. A check of the level `stricter` is advisory. Checks run by rising `order`; those without one come
    last, by name.
    """
    title = title or name.replace("-", " ").capitalize()
    return lambda function: Check(
        name=name, title=title, description=description, level=level, needs=needs, order=order, function=function
    )
