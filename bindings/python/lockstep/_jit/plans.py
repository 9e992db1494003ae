"""Writes a recording as a program, and estimates what its plan will take."""

import math
from typing import NamedTuple

from lockstep._jit import complexes
from lockstep._jit.kernels import Kernel, literal, write_kernel
from lockstep._jit.nodes import (
    TYPE_NAMES,
    Append,
    Branch,
    Break,
    Exit,
    Index,
    Item,
    Loop,
    Node,
    Read,
    Segment,
    is_blank,
    walk,
)
from lockstep._jit.schedule import Schedule, Step, faults_in, is_patch_node

# In nanoseconds: for a plan, a kernel's call, a scalar, a byte moved and an addition.
PLAN_TIME, STEP_TIME, SCALAR_TIME, BYTE_TIME, ARITHMETIC_TIME = 70_000, 1000, 60, 0.035, 0.03
NEW_STEP_TIME = 3000
"""For a call whose scalars change each round, which the engine cannot merely repeat."""
BUILTIN_TIME = 1.5
"""For an element of a scan, a search or a reshape."""
LANES = 8


class Program(NamedTuple):
    source: str
    slots: list[int]
    """Of the tape, for the plan's first parameters."""
    sizes: list[int]
    """For the rest."""
    updated: list[int]
    """The slots of the arrays that the first results replace."""
    exits: list[tuple[Exit, int]]
    """Each with where its own results start."""
    has_choice: bool
    """Whether the last result says which exit was taken."""
    lists: dict[int, type]
    """Python's lists, by their slots, for the results that follow those of the exits."""
    patched: set[Node]
    """Arrays that a loop changes in place. The engine would copy one to any given output."""
    time: float


def _blank(node: Node) -> str:
    name = TYPE_NAMES[node.dtype]
    return f"zeros({name}{', 0' * len(node.shape)})" if node.shape else f"{name}(0)"


def _work(kernel: Kernel, shape: tuple[int, ...]) -> float:
    cells = math.prod(shape[:-1]) * max((1, *shape)[-1], LANES)
    return kernel.traffic * BYTE_TIME + cells * kernel.cost * ARITHMETIC_TIME


class _Writer:
    def __init__(self, items: list[Item], given: dict[int, Node]) -> None:
        self._items, self._given = items, given
        self._schedule = Schedule(items)
        self._names: dict[Node, str] = {}
        self._parameters: list[Node] = []
        self._sizes: list[int] = []
        self._kernels: dict[str, str] = {}
        self._lists: dict[int, type] = {}
        self._lines: list[str] = []
        self._depth, self._time = 1, 0.0
        exits = [item for item in walk(items) if isinstance(item, Exit)]
        self._updates = {slot: node for each in exits for slot, node in each.updates.items()}
        self._results = list(self._updates.values())
        self._starts: dict[Exit, int] = {}
        for each in exits:
            self._starts[each] = len(self._results)
            self._results += each.results
        may_fail = any(faults_in(item) for item in walk(items) if isinstance(item, Segment))
        # A plan must have a result.
        self._has_choice = any(each.condition for each in exits) or (may_fail and not self._results)

    def program(self) -> Program:
        results = [f"r{at}" for at in range(len(self._results))]
        if self._has_choice:
            for name, node in zip(results, self._results, strict=True):
                self._line(f"var {name} = {_blank(node)};")
            self._line("var exit = 0;")
        self._block(self._items, 1)
        results += [f"list{slot}" for slot in self._lists] + ["exit"] * self._has_choice
        parameters = [self._declaration(node) for node in self._parameters]
        parameters += [f"n{at}: i32" for at in range(len(self._sizes))]
        kernels = "".join(f"kernel {name}{text}\n" for text, name in self._kernels.items())
        head = f"plan region({', '.join(parameters)})\n    -> ({', '.join(results)}) {{\n"
        text = kernels + head + "".join(self._lines) + "}\n"
        loops = [item for item in walk(self._items) if isinstance(item, Loop)]
        copied = sum(node.cells * node.dtype.itemsize for node in self._updates.values())
        return Program(
            complexes.definitions_for(text) + text,
            [node.detail for node in self._parameters],
            self._sizes,
            list(self._updates),
            list(self._starts.items()),
            self._has_choice,
            self._lists,
            {each.variable for loop in loops for each in loop.carried if is_patch_node(each.next)},
            PLAN_TIME + self._time + copied * BYTE_TIME,
        )

    def _declaration(self, node: Node) -> str:
        name = self._names[node]
        extents = ", ".join(f"{name}_{axis}" for axis in range(len(node.shape)))
        return f"{name}: {TYPE_NAMES[node.dtype]}" + (f"[{extents}]" if extents else "")

    def _line(self, text: str) -> None:
        self._depth -= text.startswith("}")
        self._lines.append("    " * self._depth + text + "\n")
        self._depth += text.endswith("{")

    def _name(self, value: Node | int) -> str:
        if isinstance(value, int):
            self._sizes.append(value)
            return f"n{len(self._sizes) - 1}"
        if value.operation == "literal":
            return literal(value)
        if value.operation == "parameter" and value not in self._names:
            self._names[value] = f"p{len(self._parameters)}"
            self._parameters.append(value)
        return self._names[value]

    def _define(self, node: Node) -> str:
        return self._names.setdefault(node, f"v{len(self._names)}")

    def _assign(self, pairs: list[tuple[str, Node]]) -> None:
        if pairs:
            values = ", ".join(self._name(node) for _, node in pairs)
            targets = ", ".join(name for name, _ in pairs)
            self._line(f"({targets}) = ({values});" if len(pairs) > 1 else f"{targets} = {values};")

    def _block(self, items: list[Item], rounds: float, is_loop: bool = False) -> None:
        depth = self._depth
        for item in items:
            if isinstance(item, Segment):
                for step in reversed(self._schedule.steps[item]):
                    self._time += rounds * self._step(step)
                for fault in faults_in(item):
                    self._line(f"assert !bool({self._name(fault)});")
            elif isinstance(item, Branch):
                self._branch(item, rounds)
            elif isinstance(item, Break):
                self._line(f"if {self._name(item.condition)} {{ break; }}")
            elif isinstance(item, Loop):
                self._loop(item, rounds)
            elif isinstance(item, Append):
                self._lists[item.slot] = item.kind
                for node in item.nodes:
                    self._line(f"emit {self._name(node)} to list{item.slot};")
            elif isinstance(item, Exit):
                self._exit(item, is_loop)
        while self._depth > depth:
            self._line("}")

    def _step(self, step: Step) -> float:
        """Returns its time."""
        first = step.outputs[0]
        if first.operation == "builtin" or not (step.shape or is_patch_node(first)):
            value = first.detail.format(*map(self._operand, first.operands))
            self._line(f"let {self._define(first)} = {value};")
            if first.operation == "builtin":
                return STEP_TIME + first.operands[0].node.cells * BUILTIN_TIME
            return STEP_TIME if any(each.indices for each in first.operands) else SCALAR_TIME
        if step.outputs == [first] and is_blank(first):
            extents = ", ".join(map(self._name, first.shape))
            self._line(f"let {self._define(first)} = zeros({TYPE_NAMES[first.dtype]}, {extents});")
            return STEP_TIME + first.cells * first.dtype.itemsize * BYTE_TIME
        kernel = write_kernel(self._schedule, step)
        self._line("let " + self._call(kernel, list(map(self._name, kernel.arguments))))
        is_new = any(
            isinstance(each, Node) and not each.shape and each.operation == "variable"
            for each in kernel.arguments
        )
        return (NEW_STEP_TIME if is_new else STEP_TIME) + _work(kernel, step.shape)

    def _call(self, kernel: Kernel, arguments: list[str]) -> str:
        name = self._kernels.setdefault(kernel.text, f"kernel{len(self._kernels)}")
        outputs = ", ".join(map(self._define, kernel.outputs))
        targets = f"({outputs})" if len(kernel.outputs) > 1 else outputs
        return f"{targets} = {name}({', '.join(arguments)});"

    def _operand(self, read: Read) -> str:
        name = self._name(read.node)
        return f"{name}[{', '.join(map(self._index, read.indices))}]" if read.indices else name

    def _index(self, index: Index) -> str:
        terms = [f"{times} * i32({self._name(node)})" for node, times in index.terms]
        return " + ".join([*terms, self._name(int(index.start))])

    def _loop(self, loop: Loop, rounds: float) -> None:
        carried = [each for each in loop.carried if each.variable in self._schedule.needed]
        for each in carried:
            self._line(f"var {self._define(each.variable)} = {self._name(each.first)};")
        if counter := loop.counter:
            bounds = f"{self._name(counter.start)}..{self._name(counter.stop)}"
            self._line(f"for {self._define(counter.variable)} in {bounds} by {counter.step} {{")
        else:
            self._line("while true {")
        self._block(loop.body, rounds * loop.rounds, is_loop=True)
        self._assign([(self._names[each.variable], each.next) for each in carried])
        self._line("}")

    def _branch(self, branch: Branch, rounds: float) -> None:
        joined = [each for each in branch.joined if each.variable in self._schedule.needed]
        for variable, *values in joined:
            known = [self._names[node] for node in values if node in self._names]
            self._line(f"var {self._define(variable)} = {[*known, _blank(variable)][0]};")
        self._line(f"if {self._name(branch.condition)} {{")
        self._block(branch.sides[0], rounds / 2)
        self._assign([(self._names[each.variable], each.first) for each in joined])
        self._line("} else {")
        self._block(branch.sides[1], rounds / 2)
        self._assign([(self._names[each.variable], each.next) for each in joined])
        self._line("}")

    def _exit(self, exit: Exit, is_in_loop: bool) -> None:
        updates = [exit.updates.get(slot, self._given[slot]) for slot in self._updates]
        pairs = [*enumerate(updates), *enumerate(exit.results, self._starts[exit])]
        if not self._has_choice:
            for at, node in pairs:
                self._line(f"let r{at} = {self._name(node)};")
            return
        if exit.condition:
            self._line(f"if {self._name(exit.condition)} {{")
        self._assign([(f"r{at}", node) for at, node in pairs])
        self._line(f"exit = {list(self._starts).index(exit)};")
        if is_in_loop:
            self._line("break;")
        if exit.condition:
            self._line("}" if is_in_loop else "} else {")


def write_program(items: list[Item], given: dict[int, Node]) -> Program:
    """`given` has the parameter of each of Python's arrays, by its slot."""
    return _Writer(items, given).program()
