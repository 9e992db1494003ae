"""Compares two states of a recording, where paths meet: at a loop's head, or after a branch."""

from collections.abc import Callable, Mapping
from typing import Any

from lockstep._jit.recording import Recording
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import Array, Box, Instance, Items, Record, type_of

Values = Mapping[Box, Any]
"""What boxes held in a state, where that is not what they hold at present."""


class UnsteadyError(UnsupportedError):
    def __init__(self) -> None:
        super().__init__("its rounds or branches differ in their types, shapes or aliases")


class Merger:
    """Builds one value from two of the same form, with `join` for the parts that hold no others.

    Two lists, dicts or instances become a new one, so they must be later than `clock`: an
    older one may have holders that nobody is looking at.
    """

    def __init__(
        self,
        recording: Recording,
        join: Callable[[Any, Any], Any],
        clock: int,
        states: tuple[Values, Values],
    ) -> None:
        self._recording, self._join, self._clock, self._states = recording, join, clock, states
        self._partners: tuple[dict[Any, Any], dict[Any, Any]] = {}, {}
        self._made: dict[Any, Any] = {}

    def merged(self, first: Any, second: Any) -> Any:
        if type(first) not in (tuple, dict, Record, Items, Instance):
            return self._join(first, second)
        if type(first) is not type(second) or type_of(first) is not type_of(second):
            raise UnsteadyError
        if isinstance(first, Record):
            return Record(first.kind, self.merged(first.fields, second.fields))
        if isinstance(first, Items | Instance):
            return self._object(first, second)
        if len(first) != len(second) or (isinstance(first, dict) and list(first) != list(second)):
            raise UnsteadyError
        if isinstance(first, dict):
            return {key: self.merged(value, second[key]) for key, value in first.items()}
        return tuple(map(self.merged, first, second))

    def pair_off(self, first: Any, second: Any) -> None:
        """Whatever holds one object in the first state must hold one in the second."""
        forwards, backwards = self._partners
        is_consistent = forwards.setdefault(first, second) is second
        if not is_consistent or backwards.setdefault(second, first) is not first:
            raise UnsteadyError

    def _object(self, first: Items | Instance, second: Items | Instance) -> Any:
        self.pair_off(first, second)
        if first is second:
            return first
        if min(first.box.born, second.box.born) <= self._clock:
            raise UnsteadyError
        if first not in self._made:
            boxes = zip(self._states, (first.box, second.box), strict=True)
            contents = self.merged(*(state.get(box, box.value) for state, box in boxes))
            self._made[first] = type(first)(first.kind, self._recording.box(contents))
        return self._made[first]


def is_unchanged(first: Any, second: Any) -> bool:
    is_constant = type(first) is type(second) and isinstance(first, str | int)
    return first is second or (is_constant and first == second)


def form(array: Array) -> tuple[Any, ...]:
    buffer = array.buffer
    if buffer.mirrors:
        raise UnsteadyError
    return array.shape, array.indices, array.is_writable, buffer.shape, buffer.dtype
