"""What a recording read from Python and worked out there, as steps that can be run again.

Every step reads the state from before the region, and has no effect. So a step is made once, and a
replay that fails has done no harm.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple


class UnsupportedError(Exception):
    """The recorder cannot follow this. The message completes "NumPy ran it because"."""


class Host:
    """A value that the tape gives, with what it was in this recording."""

    __slots__ = ("slot", "value", "varies")

    def __init__(self, slot: int, value: Any, varies: bool = False) -> None:
        self.slot, self.value = slot, value
        self.varies = varies
        """Whether it follows from the counter of a loop that Python runs."""


class _Step(NamedTuple):
    slot: int
    function: Callable[..., Any]
    arguments: Callable[[list[Any]], Sequence[Any]]
    """Picks them from the slots."""


def _picker(slots: tuple[int, ...]) -> Callable[[list[Any]], Sequence[Any]]:
    if len(slots) > 1:
        return operator.itemgetter(*slots)
    return operator.itemgetter(slice(slots[0], slots[0] + 1) if slots else slice(0))


class _ChangedError(Exception):
    pass


def _expect(value: Any, expected: Any) -> None:
    if value is not expected and (type(value) is not type(expected) or value != expected):
        raise _ChangedError


def _expect_failure(function: Callable[..., Any], *arguments: Any) -> None:
    try:
        function(*arguments)
    except Exception:
        return
    raise _ChangedError


class Replay:
    """A finished tape. It holds none of the objects that it read."""

    def __init__(self, constants: list[Any], steps: list[_Step]) -> None:
        self._constants, self._steps = constants, steps

    def __call__(self, roots: Sequence[Any]) -> list[Any] | None:
        """The value of each slot, or None if the recording does not hold for these roots."""
        values = self._constants.copy()
        values[: len(roots)] = roots
        try:
            for slot, function, arguments in self._steps:
                values[slot] = function(*arguments(values))
        except Exception:
            return None
        return values


class Tape:
    def __init__(self, roots: Sequence[Any]) -> None:
        self.roots = [Host(slot, root) for slot, root in enumerate(roots)]
        self._constants: list[Any] = [None] * len(roots)
        self._steps: list[_Step] = []
        self._known: dict[Any, Host] = {}

    def constant(self, value: Any) -> Host:
        key = (type(value), value) if type(value) in (int, str) else id(value)
        if key not in self._known:
            self._known[key] = Host(len(self._constants), value)
            self._constants.append(value)
        return self._known[key]

    def apply(self, function: Callable[..., Any], *arguments: Any) -> Host:
        """Adds a step. An argument that is no `Host` is a constant."""
        hosts = [each if type(each) is Host else self.constant(each) for each in arguments]
        key = (function, tuple(host.slot for host in hosts))
        if key not in self._known:
            try:
                value = function(*(host.value for host in hosts))
            except Exception:
                self.apply(_expect_failure, function, *hosts)
                raise
            slot = len(self._constants)
            self._known[key] = Host(slot, value, any(host.varies for host in hosts))
            self._constants.append(None)
            self._steps.append(_Step(slot, function, _picker(key[1])))
        return self._known[key]

    def compute(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """As `apply`, but a function of constants is a constant."""
        if any(type(each) is Host for each in arguments):
            return self.apply(function, *arguments)
        return function(*arguments)

    def pin(self, value: Any) -> Any:
        """The value itself, which the recording then holds only for."""
        if type(value) is not Host:
            return value
        if self._constants[value.slot] is None:
            self.apply(_expect, value, value.value)
        return value.value

    def test(self, function: Callable[..., Any], *arguments: Any) -> bool:
        """Whether the function's result is true. The recording holds only while that is so."""
        return bool(self.pin(self.compute(operator.truth, self.compute(function, *arguments))))

    def finish(self) -> Replay:
        return Replay(self._constants, self._steps)
