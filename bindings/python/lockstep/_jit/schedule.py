"""Decides which nodes are stored, and by which kernel. The rest are worked out where they are read.

This only cuts the graph into kernels, as the author of a program would. The engine merges and tiles
those. It could not start from a kernel for each of NumPy's operations: it merges in registers only
on one domain, and each slice has its own.

Nodes are visited from the last to the first, so all of a node's uses are known when it is reached,
and one that has none is dropped.
"""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from lockstep._jit.nodes import (
    Append,
    Branch,
    Break,
    Carried,
    Exit,
    Index,
    Indices,
    Item,
    Loop,
    Node,
    Segment,
    Shape,
    Sweep,
    compose,
    identity,
    is_blank,
    span,
    walk,
    within_part,
)

REPEATED_COST = 24
"""Additions a cell that are worth repeating to save storing an array."""
MOST_USES, MOST_OUTPUTS = 12, 8


class Anchor(NamedTuple):
    """Inside a store to an edge: on this axis of an array this long, `place` equals `value`."""

    axis: int
    extent: int
    place: Index
    value: int


class Place(NamedTuple):
    """Which element of a node a kernel's cell needs."""

    node: Node
    indices: Indices
    anchors: tuple[Anchor, ...] = ()


class Test(NamedTuple):
    """That an index is one of those from `low` to `high` by `step`, on an axis this long."""

    place: Index
    low: int
    high: int
    step: int
    extent: int


@dataclass(eq=False)
class Step:
    """A kernel, or a scalar that the plan works out."""

    shape: Shape
    position: int
    """Steps run from the greatest position down."""
    segment: Segment
    outputs: list[Node] = field(default_factory=list)
    is_shared: bool = False
    """Whether it may be given more outputs."""
    sweep: Sweep | None = None


def is_patch_node(node: Node) -> bool:
    return node.operation == "store" and node.detail.is_in_place


def store_tests(place: Place, domain: Shape) -> list[Test] | None:
    """What makes the place one that its store changes, or None if no cell's is."""
    part, tests = place.node.detail, []
    for placed, index, extent in zip(part.indices, place.indices, place.node.shape, strict=True):
        (low, high), (least, most) = span(placed, part.shape), span(index, domain)
        step = max(abs(placed.step), 1)
        if not index.terms:
            least, most = max(least, 0), min(most, extent - 1)
            is_in_step = index.step % step == 0
            if most < low or least > high or (is_in_step and (index.start - low) % step):
                return None
            if low <= least and most <= high and (is_in_step or step == 1):
                continue
        if (low, high, step) != (0, extent - 1, 1):
            tests.append(Test(index, int(low), int(high), int(step), extent))
    return tests


def operands_at(place: Place, domain: Shape) -> list[Place]:
    """For a store: the old element and then the new, or the one of them that every cell takes."""
    node, cell, anchors = place
    if node.operation != "store":
        return [_place(each.node, compose(each.indices, cell), anchors) for each in node.operands]
    (before, _), (value, indices) = node.operands
    tests, old = store_tests(place, domain), _place(before, cell, anchors)
    if tests is None:
        return [old]
    for axis, (placed, index) in enumerate(zip(node.detail.indices, cell, strict=True)):
        if placed.axis is None and index.axis is not None:
            anchors += (Anchor(axis, node.shape[axis], index, placed.start),)
    new = _place(value, compose(indices, within_part(node.detail, cell)), anchors)
    return [old, new] if tests and before.operation != "empty" else [new]


def _place(node: Node, indices: Indices, anchors: tuple[Anchor, ...]) -> Place:
    return Place(node, indices, anchors if node.shape else ())


def domain_of(node: Node) -> Shape:
    """The cells that a kernel goes through to store the node."""
    if node.operation == "reduce" or is_patch_node(node):
        return tuple(node.detail.shape)
    return node.detail.plane if node.operation == "stack" else node.shape


def sources_of(node: Node) -> list[Place]:
    """What the kernel that stores a node reads for it."""
    if node.operation == "reduce" or is_patch_node(node):
        return [Place(*node.operands[-1])]
    domain = domain_of(node)
    return operands_at(Place(node, identity(domain)), domain)


def _scalars_in(node: Node) -> list[Node]:
    parts = [*node.operands, node.detail] if node.operation == "store" else node.operands
    return [scalar for part in parts for index in part.indices for scalar, _ in index.terms]


def _needed(items: list[Item]) -> set[Node]:
    """The nodes that some exit depends on."""
    pending: list[Node] = []
    sources: dict[Node, tuple[Node, ...]] = {}

    for item in walk(items):
        pending += _roots(item)
        if isinstance(item, Loop | Branch):
            sources.update((each.variable, (each.first, each.next)) for each in _variables(item))
        elif isinstance(item, Sweep):
            sources.update((output, (cell,)) for output, cell in item.outputs.items())
    needed: set[Node] = set()
    while pending:
        if (node := pending.pop()) not in needed:
            needed.add(node)
            pending += [each.node for each in node.operands]
            pending += [*_scalars_in(node), *sources.get(node, ())]
    return needed


def _variables(item: Loop | Branch) -> list[Carried]:
    return item.carried if isinstance(item, Loop) else item.joined


def faults_in(segment: Segment) -> list[Node]:
    return [node.operands[0].node for node in segment.nodes if node.operation == "forbid"]


def _roots(item: Item) -> list[Node]:
    """What the plan needs for an item, whoever reads its results."""
    match item:
        case Segment():
            return faults_in(item)
        case Loop(counter=counter):
            return [counter.start, counter.stop] if counter else []
        case Branch() | Break():
            return [item.condition]
        case Append():
            return item.nodes
        case Exit(condition=condition):
            return [*item.results, *item.updates.values(), *([condition] if condition else [])]
    return []


class Schedule:
    def __init__(self, items: list[Item]) -> None:
        self.needed = _needed(items)
        self.steps: dict[Segment, list[Step]] = defaultdict(list)
        """Each segment's, from the last to run."""
        self.makers: dict[Node, Step] = {}
        self._uses: dict[Node, dict[tuple[Step, Place], None]] = defaultdict(dict)
        self._forced: dict[Node, int] = {}
        """Nodes that must be stored, with the position of the first step that needs that."""
        self._patched: dict[Node, int] = {}
        self._count = 0
        self._visit(items)

    def _visit(self, items: list[Item], is_in_loop: bool = False) -> None:
        for item in reversed(items):
            self._force(_roots(item), -1)
            if isinstance(item, Loop | Branch):
                live = [each for each in _variables(item) if each.variable in self.needed]
                self._force([node for each in live for node in (each.first, each.next)], -1)
                for body in [item.body] if isinstance(item, Loop) else item.sides:
                    self._visit(body, is_in_loop=isinstance(item, Loop))
            elif isinstance(item, Sweep):
                self._sweep(item, items[items.index(item) - 1])
            elif isinstance(item, Segment):
                nodes = [node for node in item.nodes if node in self.needed]
                weights = _weights(nodes)
                for node in reversed(nodes):
                    if not is_in_loop and node in self._forced and _is_lone_edge(node, weights):
                        node.detail = node.detail._replace(is_in_place=True)
                    self._place(node, item, weights[node])

    def _sweep(self, sweep: Sweep, segment: Item) -> None:
        """It ends the segment before it, and so can work out that one's nodes."""
        assert isinstance(segment, Segment)
        if outputs := [each for each in sweep.outputs if each in self.needed]:
            step = self._add_step(outputs[0].shape, segment)
            step.outputs, step.sweep = outputs, sweep
            for each in outputs:
                self._use(step, each, [Place(sweep.outputs[each], identity(step.shape))])
            for node in reversed(sweep.nodes):
                for _, place in self._uses.pop(node, ()):
                    self._use(step, node, operands_at(place, step.shape))

    def _add_step(self, shape: Shape, segment: Segment, is_shared: bool = False) -> Step:
        self.steps[segment].append(Step(shape, self._count, segment, is_shared=is_shared))
        self._count += 1
        return self.steps[segment][-1]

    def _force(self, nodes: list[Node], position: int) -> None:
        for node in nodes:
            self._forced[node] = max(self._forced.get(node, -1), position)

    def _place(self, node: Node, segment: Segment, weight: int) -> None:
        uses = list(self._uses.pop(node, ()))
        if not uses and node not in self._forced:
            return
        if self._is_stored(node, segment, uses, weight):
            self._store(node, segment, uses)
            return
        for step, place in uses:
            self._use(step, node, operands_at(place, step.shape))

    def _use(self, step: Step, reader: Node, places: list[Place]) -> None:
        self._force(_scalars_in(reader), step.position)
        if reader.operation in ("extend", "builtin") or not step.shape:
            self._force([place.node for place in places], step.position)
        elif reader.operation == "gather":
            self._force([places[0].node], step.position)
        for place in places:
            self._uses[place.node][step, place] = None

    def _is_stored(
        self, node: Node, segment: Segment, uses: list[tuple[Step, Place]], weight: int
    ) -> bool:
        if node in self._forced or not node.shape:
            return True
        if node.operation in ("reduce", "stack", "builtin") or is_patch_node(node):
            return True
        if not any(each.node.shape for each in node.operands) and weight <= 1:
            return False
        last = min(step.position for step, _ in uses)
        if any(self._patched.get(each.node, -1) >= last for each in node.operands):
            return True  # before its operand is changed in place
        if len(uses) > MOST_USES or any(step.segment is not segment for step, _ in uses):
            return True
        times = sum(1 if p.anchors else math.prod(step.shape) / node.cells for step, p in uses)
        return (times - 1) * weight > REPEATED_COST and weight > 1

    def _store(self, node: Node, segment: Segment, uses: list[tuple[Step, Place]]) -> None:
        shape = domain_of(node)
        is_alone = (
            is_patch_node(node)
            or is_blank(node)
            or node.operation == "builtin"
            or (node.operation == "reduce" and bool(node.shape))
        )
        is_shared = bool(shape) and not is_alone
        step = self._host_for(node, segment, uses) if is_shared else None
        step = step or self._add_step(shape, segment, is_shared)
        step.outputs.append(node)
        self.makers[node] = step
        if is_patch_node(node):
            self._force([node.operands[0].node], step.position)
            self._patched[node.operands[0].node] = step.position
        self._use(step, node, sources_of(node))

    def _host_for(
        self, node: Node, segment: Segment, uses: list[tuple[Step, Place]]
    ) -> Step | None:
        """A kernel that can make the node too. Its own cells must need no other cell's value."""
        shape = domain_of(node)
        recent = reversed(self.steps[segment][-8:])
        step = next((each for each in recent if each.is_shared and each.shape == shape), None)
        if step is None or len(step.outputs) == MOST_OUTPUTS:
            return None
        patches = (self._patched.get(each.node, -1) for each in node.operands)
        if max(self._forced.get(node, -1), *patches, -1) >= step.position:
            return None
        for user, place in uses:
            is_own = user is step and node.shape and place.indices == identity(shape)
            if user.position >= step.position and not is_own:
                return None
        return step


def _is_lone_edge(node: Node, neighbours: dict[Node, int]) -> bool:
    """Whether it is a thin store to an array that no kernel nearby goes through anyway."""
    below = node
    while below.operation == "store" and 8 * math.prod(below.detail.shape) <= below.cells:
        below = below.operands[0].node
    is_at_rest = below not in neighbours or not any(each.node.shape for each in below.operands)
    return below is not node and is_at_rest


def _weights(nodes: list[Node]) -> dict[Node, int]:
    """What a cell of each node costs, with the operands that only it reads."""
    readers: dict[Node, int] = defaultdict(int)
    for node in nodes:
        for operand in node.operands:
            readers[operand.node] += 1
    weights: dict[Node, int] = {}
    for node in nodes:
        arrays = [each.node for each in node.operands if each.node.shape]
        below = (weights.get(each, 1) if readers[each] == 1 else 1 for each in arrays)
        weights[node] = node.cost + sum(below)
    return weights
