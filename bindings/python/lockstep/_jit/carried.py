"""What a loop carries from round to round: which things become its variables."""

import functools
from collections.abc import Iterable
from typing import Any

from lockstep._jit import operators
from lockstep._jit.merging import Merger, UnsteadyError, Values, form, is_unchanged
from lockstep._jit.nodes import Carried, Node
from lockstep._jit.recording import Mark, Recording
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import UNBOUND, Array, Box, Buffer, Scalar, is_mixed, type_of

CARRIED_BITS = 40


class PermutedError(UnsupportedError):
    def __init__(self) -> None:
        super().__init__("its names trade arrays in too long a cycle")


def _are_like_scalars(before: Any, after: Any) -> bool:
    """A number that changes its type in the first round is better peeled than left mixed."""
    is_steady = type_of(before) is type_of(after) or is_mixed(before) or is_mixed(after)
    return is_steady and operators.are_alike(before, after)


def _successors(pairs: list[tuple[Any, Any]]) -> dict[Buffer, Buffer]:
    """For each buffer that names hold as a round begins, the other that they hold as it ends."""
    found: dict[Buffer, Buffer] = {}
    for before, after in pairs:
        if isinstance(before, Array) and isinstance(after, Array):
            is_consistent = found.setdefault(before.buffer, after.buffer) is after.buffer
            if not is_consistent or (before is not after and form(before) != form(after)):
                raise UnsteadyError
            is_new_view = before is not after and before.buffer is after.buffer
            if is_new_view and any(each.original or not each.is_view for each in (before, after)):
                raise UnsteadyError
        elif not is_unchanged(before, after) and not _are_like_scalars(before, after):
            raise UnsteadyError
    if len(set(found.values())) < len(found):
        raise UnsteadyError
    return {before: after for before, after in found.items() if before is not after}


def _longest_chain(successors: dict[Buffer, Buffer], clock: int) -> int:
    """The rounds after which all those names hold arrays that the loop made."""
    longest = 0
    for start in successors:
        buffer, length = start, 0
        while buffer.contents.born <= clock:
            if buffer not in successors:
                raise UnsteadyError
            buffer, length = successors[buffer], length + 1
            if buffer is start:
                raise PermutedError
        longest = max(longest, length)
    return longest


def _counts_slowly(node: Node, variable: Node) -> bool:
    """Whether an integer is the variable plus small numbers, so that it cannot soon overflow."""
    while node is not variable:
        if node.detail not in ("{0} + {1}", "{0} - {1}"):
            return False
        step = node.operands[1].node
        if step.operation != "literal" or abs(step.detail) > 256:
            return False
        node = node.operands[0].node
    return True


class State:
    """`ends` has what a trial round left in the boxes that matter, and `trial` in all of them.

    That round began at `clock`, and the loop at `start`.
    """

    def __init__(
        self, recording: Recording, ends: Values, trial: Values, clock: int, start: int
    ) -> None:
        self._recording, self._trial, self._start = recording, trial, start
        self._contents = [
            b for b, end in ends.items() if isinstance(end, Node) and end is not b.value
        ]
        self._ends = {box: end for box, end in ends.items() if not isinstance(end, Node)}
        pairs = self._pairs(((box.get(), end) for box, end in self._ends.items()), trial)
        self._moving = _successors(pairs)
        chain = _longest_chain(self._moving, clock)
        is_borrowed = any(buffer.contents.born <= start for buffer in self._moving)
        self.borrowed_rounds = chain if is_borrowed else 0
        """Names that are given new arrays may start with ones that others hold too. The loop reads
        copies of those, which is right if it changes none in place, and runs this many rounds."""
        self._roles: dict[Buffer, Buffer] = {}
        self._firsts: dict[Node, Node] = {}
        self._scalars: list[Scalar] = []
        self._heads: dict[Box, Any] = {}

    @property
    def role_boxes(self) -> set[Box]:
        return {role.contents for role in self._roles.values()}

    def _pairs(self, values: Iterable[tuple[Any, Any]], later: Values) -> list[tuple[Any, Any]]:
        """The parts of each two values, side by side."""
        pairs: list[tuple[Any, Any]] = []
        merger = Merger(self._recording, lambda *pair: pairs.append(pair), self._start, ({}, later))
        for before, after in values:
            merger.merged(before, after)
        return pairs

    def _variable(self, first: Node) -> Node:
        variable = Node("variable", first.dtype, first.shape)
        self._firsts[variable] = first
        return variable

    def generalise(self, dead: list[Box]) -> None:
        recording = self._recording
        for buffer in self._moving:
            contents = recording.box(self._variable(buffer.contents.value))
            self._roles[buffer] = Buffer(buffer.shape, buffer.dtype, contents)
        arrays: dict[Array, Array] = {}
        join = functools.partial(self._general, arrays=arrays)
        merger = Merger(recording, join, self._start, ({}, self._trial))
        for box, end in self._ends.items():
            self._heads[box] = merger.merged(box.get(), end)
            recording.put(box, self._heads[box])
        for box in self._contents:
            self._heads[box] = self._variable(box.value)
            recording.put(box, self._heads[box])
        for box in dead:
            recording.put(box, UNBOUND)

    def _general(self, before: Any, after: Any, arrays: dict[Array, Array]) -> Any:
        if isinstance(before, Array):
            if before is after:
                return before
            role = Array(
                self._roles.get(before.buffer, before.buffer), before.shape, before.indices
            )
            role.is_writable, role.is_view = before.is_writable, after.is_view
            return arrays.setdefault(after, role)
        if is_unchanged(before, after):
            return before
        if operators.bits_of(self._recording, before) > CARRIED_BITS + 8:
            raise UnsupportedError("a Python integer may grow too large")
        general = operators.either(self._recording, before, after, lambda n, _: self._variable(n))
        general.bits = CARRIED_BITS
        self._scalars.append(general)
        return general

    def close(self, head: Mark, changes: dict[Box, Any]) -> list[Carried]:
        """Each variable, with its first value and its next."""
        nexts = {self._heads[box]: box.value for box in self._contents}
        pairs = self._pairs(((self._heads[box], box.value) for box in self._ends), {})
        successors = _successors(pairs)
        chain = _longest_chain(successors, head.clock)
        if successors.keys() != set(self._roles.values()):
            raise UnsteadyError
        if self.borrowed_rounds:
            is_written = any(b.contents in changes for b in (*self._moving, *successors))
            if is_written or chain > self.borrowed_rounds:
                raise UnsteadyError
        for role, successor in successors.items():
            nexts[changes.get(role.contents, role.contents.value)] = successor.contents.value
        for before, after in pairs:
            if isinstance(before, Scalar) and before.node in self._firsts:
                nexts[before.node] = self._next_scalar(before, after)
                if before.is_python:
                    nexts[before.is_python] = operators.python_flag(self._recording, after)
                elif is_mixed(after):
                    raise UnsteadyError
            elif not isinstance(before, Array) and not is_unchanged(before, after):
                raise UnsteadyError
        is_accounted = (b in self._heads or b in self.role_boxes for b in changes if _is_node(b))
        if not all(is_accounted):
            raise UnsteadyError
        return [Carried(each, first, nexts[each]) for each, first in self._firsts.items()]

    def finish(self, results: dict[Node, Node]) -> None:
        """For a loop that has become arrays: puts these in place of its variables."""
        for box in [*self._contents, *self.role_boxes]:
            self._recording.put(box, results[box.value])
        for scalar in self._scalars:
            scalar.node = results[scalar.node]
            scalar.is_python = scalar.is_python and results[scalar.is_python]

    def _next_scalar(self, before: Scalar, after: Any) -> Node:
        node = operators.node_of(self._recording, after)
        grows = operators.bits_of(self._recording, after) > CARRIED_BITS
        if grows and not _counts_slowly(node, before.node):
            raise UnsupportedError("a Python integer may grow too large")
        return node


def _is_node(box: Box) -> bool:
    return isinstance(box.value, Node)
