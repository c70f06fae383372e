"""Which Nodes a pod set goes to."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, TypeAlias, TypeVar

from kubeproof._formats.objects import Obj
from kubeproof.controller._model.meta import labels_of
from kubeproof.controller._model.pods import HOSTNAME, hostname_of
from kubeproof.controller._model.selectors import has_labels

T = TypeVar("T")

#: The domains of the level that holds a whole pod set; in each, those of the level that holds a chunk; in each, Nodes.
Layout: TypeAlias = deque[deque[list[Obj]]]


class Shape(NamedTuple):
    """Which Nodes count, and how they are grouped."""

    node_labels: tuple[tuple[str, str], ...]
    levels: tuple[str, ...]
    whole_level: str | None
    chunk_level: str


def shape_of(flavor: Obj, levels: list[str], request: Obj) -> Shape:
    node_labels = tuple((flavor["spec"].get("nodeLabels") or {}).items())
    chunk_level = request.get("podSetSliceRequiredTopology") or HOSTNAME
    return Shape(node_labels, tuple(levels), request.get("required"), chunk_level)


def lay_out(nodes: Iterable[Obj], shape: Shape) -> Layout:
    needed = {*shape.levels, shape.whole_level or HOSTNAME, shape.chunk_level}
    domains: dict[tuple[str, ...], dict[tuple[str, ...], list[Obj]]] = {}
    for node in sorted(nodes, key=hostname_of):
        labels = labels_of(node)
        if needed <= labels.keys() and has_labels(labels, dict(shape.node_labels)):
            whole, chunk = (_domain(labels, shape.levels, level) for level in (shape.whole_level, shape.chunk_level))
            domains.setdefault(whole, {}).setdefault(chunk, []).append(node)
    return deque(deque(groups.values()) for groups in domains.values())


def place(layout: Layout, pods: int, chunk: int, room: Callable[[Obj], int]) -> dict[str, int] | None:
    """Pods by hostname: all in one domain, and in whole chunks, none of which is split between groups."""
    for domain in _in_turn(layout):
        placed: dict[str, int] = {}
        left = pods
        for group in _in_turn(domain):
            rooms = {hostname_of(node): room(node) for node in group}
            share = min(left, sum(rooms.values()) // chunk * chunk)
            placed |= _fill(rooms, share)
            left -= share
            if not left:
                return placed
    return None


def _fill(rooms: dict[str, int], pods: int) -> dict[str, int]:
    placed = {}
    for hostname, room in rooms.items():
        if share := min(pods, room):
            placed[hostname] = share
            pods -= share
    return placed


def _domain(labels: dict[str, str], levels: tuple[str, ...], level: str | None) -> tuple[str, ...]:
    """A domain is known by its whole path: two blocks may each have a rack `r1`."""
    if level is None:
        return ()
    path = levels[: levels.index(level) + 1] if level in levels else (level,)
    return tuple(labels[step] for step in path)


def _in_turn(ring: deque[T]) -> Iterator[T]:
    """Visit each once. The next search starts where this one stopped, so filling a cluster takes linear time."""
    for _ in range(len(ring)):
        yield ring[0]
        ring.rotate(-1)
