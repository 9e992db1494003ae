"""Writes one step of a schedule as a kernel.

A store is a choice between its new element and the old, both of which are worked out, and a
boundary mode excuses the reads that the choice then drops. Only a store to an edge is a branch. The
engine removes all that from the interior. The text holds no size, so another grid compiles nothing.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from lockstep._jit.nodes import (
    NEAR,
    TYPE_NAMES,
    Index,
    Node,
    Shape,
    Sweep,
    identity,
    span,
)
from lockstep._jit.schedule import (
    Anchor,
    Place,
    Schedule,
    Step,
    Test,
    is_patch_node,
    operands_at,
    sources_of,
    store_tests,
)

SHORT_OFFSET = 2 * NEAR
SHORTEST_WITH_EDGES = 12
ACROSS_ROWS_COST = 16
"""Of an access whose lanes are in different rows."""


class Kernel(NamedTuple):
    text: str
    """All that follows its name."""
    arguments: list[Node | int]
    outputs: list[Node]
    cost: int
    """Of one cell, in additions."""
    traffic: int
    """Bytes read and written."""


@dataclass
class _Input:
    name: str
    node: Node
    mode: str | None
    extents: list[str]
    overrun: set[int] = field(default_factory=set)
    """The axes on which a read may be outside."""

    def serves(self, mode: str | None, overrun: set[int]) -> bool:
        """A read with no mode takes any, since what it finds outside is dropped."""
        if mode is None:
            return self.mode is None or overrun <= self.overrun
        return self.mode == mode or not (self.mode or self.overrun)

    def declaration(self) -> str:
        last = len(self.extents) - 1
        modes = [self.mode or "clamp"] * last + [self.mode or _fill(self.node)]
        axes = [
            f"{extent} {modes[axis]}" if axis in self.overrun else extent
            for axis, extent in enumerate(self.extents)
        ]
        return f"{self.name}: {TYPE_NAMES[self.node.dtype]}[{', '.join(axes)}]"


def _fill(node: Node) -> str:
    return "fill(false)" if node.dtype.kind == "b" else "fill(0)"


def _axes(rank: int) -> list[str]:
    return [f"i{axis}: n{axis}" for axis in range(rank)]


def literal(node: Node) -> str:
    text = str(node.detail).lower()
    return text if node.dtype.kind == "b" else f"{TYPE_NAMES[node.dtype]}({text})"


def plus(text: str, number: int) -> str:
    return f"{text} {'+-'[number < 0]} {abs(number)}" if number else text


class _Writer:
    def __init__(self, schedule: Schedule, step: Step) -> None:
        self._schedule, self._step, self._domain = schedule, step, step.shape
        self._scalars: list[str] = [f"n{axis}: i32" for axis in range(len(step.shape))]
        self._arguments: list[Node | int] = list(step.shape)
        self._inputs: list[_Input] = []
        self._names: dict[Place, str] = {}
        self._lines: list[str] = []
        self._cost = 0
        self._cells_here = [range(extent) for extent in step.shape]
        """By axis: the indices that come into the open branches."""

    def kernel(self) -> Kernel:
        outputs = self._step.outputs[::-1]
        first, rank = outputs[0], len(self._domain)
        if is_patch_node(first):
            results = [self._patch(first)]
        elif first.operation == "reduce" and first.shape:
            results, rank = [self._along_axes(first)], len(first.shape)
        else:
            outputs.sort(key=lambda node: not node.shape)
            results = self._cells(outputs)
        return self._finish(results, outputs, _axes(rank))

    def _finish(self, results: list[str], outputs: list[Node], axes: list[str]) -> Kernel:
        inputs = self._inputs
        parameters = ", ".join([*self._scalars, *(each.declaration() for each in inputs)])
        over = ", ".join(axes) or "i0: 1"
        body = "".join(f"    {line}\n" for line in self._lines)
        text = f"({parameters})\n    -> ({', '.join(results)}) over ({over}) {{\n{body}}}\n"
        cells = math.prod(self._domain)
        arrays = [*outputs, *(each.node for each in inputs)]
        traffic = sum(
            min(node.cells, cells * _components(node)) * node.dtype.itemsize for node in arrays
        )
        arguments = [*self._arguments, *(each.node for each in inputs)]
        return Kernel(text, arguments, outputs, self._cost, traffic)

    # ---- Outputs ----

    def _cells(self, outputs: list[Node]) -> list[str]:
        results, returned = [], []
        for at, node in enumerate(outputs):
            if node.operation == "stack":
                axes, shape, _ = node.detail
                extents = ", ".join(map(str, shape)) + ("" if axes.start else ", ..")
                results.append(f"{TYPE_NAMES[node.dtype]}[{extents}]")
                returned.append(_nested([self._value(each) for each in sources_of(node)], shape))
            elif node.shape:
                results.append(TYPE_NAMES[node.dtype])
                returned.append(self._value(Place(node, identity(node.shape))))
            else:
                results.append(f"total{at}: {node.detail.kind} {TYPE_NAMES[node.dtype]}")
                self._lines.append(f"emit {self._value(sources_of(node)[0])} to total{at};")
        if returned:
            self._lines.append(f"return ({', '.join(returned)});")
        return results

    def _patch(self, node: Node) -> str:
        array, part = node.operands[0].node, node.detail
        value = self._value(sources_of(node)[0])
        before = self._new_input(array, "patched", part.indices)
        places = zip(part.indices, before.extents, array.shape, strict=True)
        indices = ", ".join(self._index(*each) for each in places)
        self._lines.append(f"emit {value} to {before.name}_next[{indices}];")
        kind = f"{TYPE_NAMES[array.dtype]}[{', '.join(before.extents)}]"
        if part.indices[-1].axis is None and part.shape:
            self._cost += ACROSS_ROWS_COST
        return f"{before.name}_next: set {kind} from {before.name}"

    def _along_axes(self, node: Node) -> str:
        kind, name = node.detail.kind, TYPE_NAMES[node.dtype]
        value = self._value(sources_of(node)[0])
        axes = range(len(node.shape), len(self._domain))
        wide = {"f": "f64", "c": "c128"}.get(node.dtype.kind, name) if kind == "sum" else name
        is_first = " && ".join(f"i{axis} == 0" for axis in axes) or "true"
        update = f"{is_first} ? {value} : {kind}(total, {value})"
        self._lines = [
            f"var total: {wide};",
            *(f"for i{axis} in 0..n{axis} {{" for axis in axes),
            *self._lines,
            f"total += {wide}({value});" if kind == "sum" else f"total = {update};",
            "}" * len(axes),
            f"return {name}(total);",
        ]
        indices = node.operands[0].indices
        if indices and indices[-1].axis in axes:
            self._cost += ACROSS_ROWS_COST * len(self._inputs)
        return name

    # ---- Values ----

    def _value(self, root: Place) -> str:
        """Without recursion, since a chain of operations may be thousands long."""
        pending: list[Place | Callable[[], None]] = [root]
        while pending:
            place = pending.pop()
            if not isinstance(place, Place):
                place()
            elif place in self._names:
                continue
            elif (text := self._leaf(place)) is not None:
                self._names[place] = text
            else:
                pending += reversed(self._work_for(place, operands_at(place, self._domain)))
        return self._names[root]

    def _work_for(self, place: Place, operands: list[Place]) -> list[Place | Callable[[], None]]:
        def name() -> None:
            self._names[place] = self._expression(place, operands)

        is_choice = place.node.operation == "store" and len(operands) == 2
        tests = store_tests(place, self._domain) or [] if is_choice else []
        if self._step.sweep or not any(map(_marks_edge, tests)):
            return [*operands, name]
        old, new = operands
        outside: list[tuple[dict[Place, str], list[range]]] = []

        def begin() -> None:
            variable = self._names[place] = f"v{len(self._lines)}"
            self._lines.append(f"var {variable} = {self._names[old]};")
            self._lines.append(f"if {self._condition(tests)} {{")
            outside.append((dict(self._names), self._cells_here))
            self._cells_here = _passing(tests, self._cells_here)

        def end() -> None:
            self._lines += [f"{self._names[place]} = {self._names[new]};", "}"]
            self._names, self._cells_here = outside.pop()

        return [old, begin, new, end]

    def _let(self, text: str) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"let {name} = {text};")
        return name

    def _leaf(self, place: Place) -> str | None:
        node = place.node
        if node.operation == "literal":
            return literal(node)
        if not node.shape:
            return self._scalar(node, TYPE_NAMES[node.dtype])
        if node.operation == "index":
            return f"({self._index(place.indices[0], None, node.shape[0])})"
        maker = self._schedule.makers.get(node)
        if node.operation in ("parameter", "variable") or maker not in (None, self._step):
            return self._load(place, None)
        if node.operation == "extend":
            return self._load(operands_at(place, self._domain)[0], node.detail)
        return f"{TYPE_NAMES[node.dtype]}(0)" if node.operation == "empty" else None

    def _expression(self, place: Place, operands: list[Place]) -> str:
        node, names = place.node, [self._names[each] for each in operands]
        self._cost += node.cost
        if node.operation == "apply":
            return names[0] if node.detail == "{0}" else self._let(node.detail.format(*names))
        if node.operation == "gather":
            chosen = dict(zip(node.detail, names[1:], strict=True))
            return self._load(operands[0]._replace(anchors=()), "clamp", chosen)
        if len(names) == 1:
            return names[0]
        condition = self._condition(store_tests(place, self._domain) or [])
        return self._let(f"{condition} ? {names[1]} : {names[0]}")

    def _condition(self, tests: list[Test]) -> str:
        return " && ".join(part for test in tests for part in self._test(test)) or "true"

    def _scalar(self, value: Node | int, kind: str = "i32") -> str:
        if isinstance(value, Node) and value in self._arguments:
            return f"s{self._arguments.index(value)}"
        self._scalars.append(f"s{len(self._arguments)}: {kind}")
        self._arguments.append(value)
        return f"s{len(self._arguments) - 1}"

    # ---- Indices ----

    def _extent(self, index: Index, extent: int) -> str | None:
        """An extent in terms of the domain's, if the index runs along both."""
        if index.axis is None or abs(index.step) != 1:
            return None
        more = extent - self._domain[index.axis]
        return plus(f"n{index.axis}", more) if abs(more) <= SHORT_OFFSET else None

    def _number(self, value: int, extent_text: str | None, extent: int) -> str:
        is_near_end = extent_text is not None and abs(extent - value) < min(value, SHORT_OFFSET + 1)
        if is_near_end:
            return plus(str(extent_text), value - extent)
        return str(value) if abs(value) <= SHORT_OFFSET else self._scalar(value)

    def _index(self, index: Index, extent_text: str | None, extent: int) -> str:
        factors = [index.step, index.start, *(times for _, times in index.terms)]
        divisor = math.lcm(*(Fraction(factor).denominator for factor in factors))
        names = [(self._counter(node), times) for node, times in index.terms]
        if index.axis is not None:
            names.insert(0, (f"i{index.axis}", index.step))
        parts = [name if n * divisor == 1 else f"{int(n * divisor)} * {name}" for name, n in names]
        start = int(index.start * divisor)
        if names and abs(start) <= SHORT_OFFSET:
            text = plus(" + ".join(parts), start)
        else:
            text = " + ".join([*parts, self._number(start, extent_text, extent)])
        return text if divisor == 1 else f"({text}) / {divisor}"

    def _counter(self, node: Node) -> str:
        name = self._value(Place(node, ()))
        return name if TYPE_NAMES[node.dtype] == "i32" else f"i32({name})"

    def _test(self, test: Test) -> list[str]:
        index, low, high, step, extent = test
        length = self._extent(index, extent)
        text = self._index(index, length, extent)
        least, most = span(index, self._domain)
        if low == high:
            return [f"{text} == {self._number(low, length, extent)}"]
        parts = [f"({text}) % {step} == {low % step}"] if step > 1 else []
        if low >= step and (least < low or index.terms):
            parts.append(f"{text} >= {self._number(low, length, extent)}")
        if high + step < extent and (most > high or index.terms):
            parts.append(f"{text} <= {self._number(high, length, extent)}")
        return parts

    def _new_input(self, node: Node, mode: str | None, indices: tuple[Index, ...]) -> _Input:
        name = f"a{len(self._inputs)}"
        extents = [
            self._extent(index, extent) or f"{name}_{axis}"
            for axis, (index, extent) in enumerate(zip(indices, node.shape, strict=True))
        ]
        self._inputs.append(_Input(name, node, mode, extents))
        return self._inputs[-1]

    def _may_overrun(self, index: Index, extent: int) -> bool:
        if index.axis is None:
            return not 0 <= index.start < extent
        cells = self._cells_here[index.axis]
        moved = index._replace(axis=0, start=index.start + index.step * cells.start)
        least, most = span(moved, (len(cells),))
        return least < 0 or most >= extent or bool(index.terms)

    def _load(self, place: Place, mode: str | None, chosen: dict[int, str] | None = None) -> str:
        """`chosen` has the indices that the data gives, by their axes."""
        node, indices, chosen = place.node, list(place.indices), chosen or {}
        for anchor in place.anchors if mode is None else ():
            mode = _follow(anchor, indices, node.shape) or mode
        axes = list(enumerate(zip(indices, node.shape, strict=True)))
        overrun = {axis for axis, each in axes if axis in chosen or self._may_overrun(*each)}
        usable = (each for each in self._inputs if each.node is node and each.serves(mode, overrun))
        array = next(usable, None) or self._new_input(node, mode, tuple(indices))
        array.mode, array.overrun = mode or array.mode, array.overrun | overrun
        texts = [
            chosen.get(axis) or self._index(index, array.extents[axis], extent)
            for axis, (index, extent) in axes
        ]
        self._cost += 1
        return self._let(f"{array.name}[{', '.join(texts)}]")


def _marks_edge(test: Test) -> bool:
    is_thin = 8 * (test.high - test.low + 1) <= test.extent >= SHORTEST_WITH_EDGES
    return is_thin and test.place.axis is not None and not test.place.terms


def _passing(tests: list[Test], cells: list[range]) -> list[range]:
    """At least those of the cells that pass the tests."""
    cells = list(cells)
    for index, low, high, _, _ in tests:
        if index.axis is not None and index.step == 1 and not index.terms:
            own = cells[index.axis]
            first, last = math.ceil(low - index.start), math.ceil(high - index.start)
            cells[index.axis] = range(max(own.start, first), min(own.stop, last + 1)) or own
    return cells


def _components(node: Node) -> int:
    return len(node.operands) if node.operation == "stack" else 1


def _nested(items: list[str], shape: Shape) -> str:
    for extent in reversed(shape):
        items = [f"[{', '.join(items[at : at + extent])}]" for at in range(0, len(items), extent)]
    return items[0]


def _follow(anchor: Anchor, indices: list[Index], shape: Shape) -> str | None:
    """Makes a read from near an edge relative to the cell, which lets the engine tile it.

    Returns the boundary mode that this needs, if any.
    """
    axis = anchor.axis
    if axis >= len(shape) or not indices[axis].is_constant:
        return None
    distance, extent = indices[axis].start - anchor.value, shape[axis]
    if abs(extent - anchor.extent) > NEAR or extent < SHORTEST_WITH_EDGES:
        return None
    for turn in (0, -extent, extent):
        if -NEAR <= distance + turn <= NEAR:
            indices[axis] = anchor.place._replace(start=anchor.place.start + distance + turn)
            return "wrap" if turn else None
    return None


class _SweepWriter(_Writer):
    def __init__(self, schedule: Schedule, step: Step, sweep: Sweep) -> None:
        super().__init__(schedule, step)
        self._sweep = sweep

    def kernel(self) -> Kernel:
        sweep, outputs = self._sweep, self._step.outputs
        values = [self._value(Place(sweep.outputs[e], identity(self._domain))) for e in outputs]
        self._lines.append(f"return ({', '.join(values)});")
        results = [
            f"o{at}: {TYPE_NAMES[each.dtype]} {_fill(each)}" for at, each in enumerate(outputs)
        ]
        axes = _axes(len(self._domain))
        axes[sweep.axis] += " ascending" if sweep.way > 0 else " descending"
        self._cost *= ACROSS_ROWS_COST if len(axes) == 1 else 1  # which has one lane
        return self._finish(results, outputs, axes)

    def _leaf(self, place: Place) -> str | None:
        if place.node not in self._step.outputs:
            return super()._leaf(place)
        cell = [plus(f"i{axis}", int(index.start)) for axis, index in enumerate(place.indices)]
        return self._let(f"o{self._step.outputs.index(place.node)}[{', '.join(cell)}]")


def write_kernel(schedule: Schedule, step: Step) -> Kernel:
    writer = _SweepWriter(schedule, step, step.sweep) if step.sweep else _Writer(schedule, step)
    return writer.kernel()
