"""The variables of the functions that a recording is inside."""

import builtins
from dataclasses import dataclass, field

from lockstep._jit.liveness import Names
from lockstep._jit.outside import World
from lockstep._jit.recording import Recording
from lockstep._jit.source import Source
from lockstep._jit.tape import Host
from lockstep._jit.values import UNBOUND, Box


def _closure_cell(function: object, at: int) -> object:
    return function.__closure__[at]  # type: ignore[attr-defined]


@dataclass(eq=False)
class Scope:
    source: Source
    function: Host
    """The nearest function that Python made, which has the globals and the closure."""
    names: set[str]
    parent: "Scope | None" = None
    cells: Host | None = None
    """For the function that the driver is in: its variables, by name."""
    boxes: dict[str, Box] = field(default_factory=dict)
    born: int = 0

    def box(self, recording: Recording, world: World, name: str) -> Box:
        if name not in self.boxes:
            self.boxes[name] = self._find(recording, world, name)
        return self.boxes[name]

    def dead_boxes(self, live: Names) -> set[Box]:
        return {box for name, box in self.boxes.items() if name in self.names and name not in live}

    def _find(self, recording: Recording, world: World, name: str) -> Box:
        tape = recording.tape
        if name in self.names:
            if self.cells:
                cell = tape.apply(dict.__getitem__, self.cells, name)
                cell.varies = name in self.source.counters
                return world.cell(cell)
            return Box(UNBOUND, self.born)
        free = self.function.value.__code__.co_freevars
        if name not in self.source.globals:
            if self.parent:
                return self.parent.box(recording, world, name)
            if name in free:
                return world.cell(tape.apply(_closure_cell, self.function, free.index(name)))
        box = world.item(tape.apply(getattr, self.function, "__globals__"), name)
        if name in vars(builtins) and name not in self.source.globals and box.get() is UNBOUND:
            return world.item(tape.constant(vars(builtins)), name)
        return box
