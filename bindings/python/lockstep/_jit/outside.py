"""Reads Python's objects into a recording. It never runs a user's code to do so."""

import functools
import operator
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from lockstep._jit import memory
from lockstep._jit.nodes import TYPE_NAMES
from lockstep._jit.recording import Recording
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    NUMBERS,
    UNBOUND,
    UNREAD,
    Array,
    Box,
    Buffer,
    Home,
    Instance,
    Method,
    Outside,
    Record,
    type_of,
)

MOST_ITEMS = 256
_CONSTANTS = (
    type(None),
    type(...),
    type,
    np.dtype,
    np.ufunc,
    type(np.where),
    types.ModuleType,
    type(np.s_),
    type(np.mgrid),
)


def _item(holder: Any, key: Any) -> Any:
    return holder.get(key, UNBOUND) if type(holder) is dict else holder[key]


def _contents(cell: types.CellType, _: None) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return UNBOUND


def _store_contents(cell: types.CellType, _: None, value: Any) -> None:
    cell.cell_contents = value
    if value is UNBOUND:
        del cell.cell_contents


def _are_distinct(*holders: Any) -> bool:
    return len(set(map(id, holders))) == len(holders)


def class_attribute(kind: type, name: str) -> Any:
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNBOUND)


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and kind.__bases__ == (tuple,) and hasattr(kind, "_fields")


def is_plain_class(kind: type) -> bool:
    """Whether calling it only gives `__init__` a new object, which has a dict."""
    is_usual = type(kind) is type and class_attribute(kind, "__new__") is vars(object)["__new__"]
    has_init = type(class_attribute(kind, "__init__")) is types.FunctionType
    has_dict = bool(kind.__dictoffset__) and class_attribute(kind, "__slots__") is UNBOUND
    return is_usual and has_init and has_dict and class_attribute(kind, "__del__") is UNBOUND


def has_method(value: Any, name: str) -> bool:
    """Whether it is an object whose class defines this in Python."""
    is_object = isinstance(value, Outside | Instance)
    return is_object and type(class_attribute(type_of(value), name)) is types.FunctionType


def _is_free_function(value: Any) -> bool:
    return type(value) is types.BuiltinFunctionType and isinstance(value.__self__, types.ModuleType)


class World:
    """The objects that a recording has met. Two ways to one object give one value."""

    def __init__(self, recording: Recording, is_known: Callable[[Any], bool], joins: bool) -> None:
        self._recording, self._tape, self._is_known = recording, recording.tape, is_known
        self._joins = joins
        """Whether a view stands for a part of its owner, even where it could stand alone."""
        self.integers_vary = False
        """Whether indices that Python gives are left open, since they keep changing."""
        self._values: dict[int, Any] = {}
        self._objects: dict[int, Host] = {}
        self._arrays: dict[int, Array] = {}
        self._boxes: dict[tuple[int, Any], Box] = {}
        self._appended: dict[int, type] = {}
        self.appends = Box(None)
        """Is stored to by each append, which thereby counts as a side effect."""
        self._listed: set[int] = set()
        self.buffers: dict[int, Buffer] = {}

    def load(self, host: Host) -> Any:
        if host.slot not in self._values:
            self._values[host.slot] = self._load(host)
        return self._values[host.slot]

    def cell(self, host: Host) -> Box:
        return self._box(host, None, _contents, _store_contents)

    def item(self, holder: Host, key: Any) -> Box:
        return self._box(holder, key, _item, operator.setitem)

    def slot(self, holder: Host, name: str) -> Box:
        return self._box(holder, name, getattr, setattr)

    @property
    def changed_boxes(self) -> list[Box]:
        return [box for box in self._boxes.values() if box.value is not UNREAD]

    def is_changed(self, holder: Host) -> bool:
        slot = self.identify(holder).slot
        return any(box.home and box.home.holder.slot == slot for box in self.changed_boxes)

    def note_list(self, holder: Host, appended: type | None = None) -> None:
        """A list is either read, or is given numbers of one type, which it gets only at the end."""
        if appended is None:
            self._listed.add(holder.slot)
        is_mixed = appended and self._appended.setdefault(holder.slot, appended) is not appended
        if is_mixed or (holder.slot in self._listed and holder.slot in self._appended):
            raise UnsupportedError(
                "it appends to a list that it reads, or numbers of several types"
            )

    def identify(self, host: Host) -> Host:
        """The first way by which the object was reached."""
        first = self._objects.setdefault(id(host.value), host)
        if first is not host:
            self._tape.test(operator.is_, first, host)
        return first

    def guard_aliases(self, written: set[int]) -> bool:
        """Ends the reading. Returns whether the slots' buffers share memory with no other."""
        self._tape.test(_are_distinct, *self._objects.values())
        hosts = [buffer.memory for buffer in self.buffers.values() if buffer.memory]
        hosts.sort(key=lambda host: host.slot not in written)
        return not written or self._tape.test(memory.are_apart, len(written), *hosts)

    def _box(
        self, holder: Host, key: Any, read: Callable[..., Any], store: Callable[..., None]
    ) -> Box:
        holder = self.identify(holder)
        if (holder.slot, key) not in self._boxes:
            load = functools.cache(lambda: self.load(self._tape.apply(read, holder, key)))
            self._boxes[holder.slot, key] = Box(UNREAD, 0, Home(store, holder, key, load))
        return self._boxes[holder.slot, key]

    def _load(self, host: Host) -> Any:
        tape, value = self._tape, host.value
        kind = type(value)
        is_constant = issubclass(kind, _CONSTANTS) or kind in (bool, str) or value is UNBOUND
        if is_constant or _is_free_function(value) or self._is_known(value):
            return tape.pin(host)
        tape.pin(tape.apply(type, host))
        if kind in NUMBERS:
            host.varies |= self.integers_vary
            return host
        if kind is np.ndarray:
            return self._array(self.identify(host))
        if kind is slice:
            return slice(*(self._member(host, name) for name in ("start", "stop", "step")))
        if kind is types.MethodType:
            return Method(self._member(host, "__func__"), self._member(host, "__self__"))
        is_tuple = kind is tuple or is_named_tuple(kind)
        if is_tuple and tape.pin(tape.apply(len, host)) <= MOST_ITEMS:
            items = (tape.apply(operator.getitem, host, at) for at in range(len(value)))
            fields = tuple(map(self.load, items))
            return fields if kind is tuple else Record(kind, fields)
        return Outside(self.identify(host))

    def _member(self, host: Host, name: str) -> Any:
        return self.load(self._tape.apply(getattr, host, name))

    def _array(self, host: Host) -> Array | Outside:
        if host.slot in self._arrays:
            return self._arrays[host.slot]
        tape, array = self._tape, host.value
        tape.pin(tape.apply(memory.layout, host))
        is_plain = array.dtype in TYPE_NAMES and array.ndim and array.size and array.flags.aligned
        if not is_plain:
            return Outside(host)
        root, indices = tape.apply(memory.in_memory_order, host), memory.own_indices(array)
        owner = memory.owner_of(array)
        is_most = not root.value.flags.c_contiguous and 2 * array.size > owner.size
        if (self._joins or is_most) and (found := memory.indices_in(array, owner)):
            root, indices = tape.apply(memory.owner_of, host), found
            tape.pin(tape.apply(memory.layout, root))
            tape.pin(tape.apply(memory.offset_in, host, root))
        is_writable = array.flags.writeable and root.value.flags.writeable
        is_writable = is_writable and not memory.overlaps_itself(array)
        value = Array(self._buffer(root), array.shape, indices, is_writable, original=host)
        return self._arrays.setdefault(host.slot, value)

    def _buffer(self, root: Host) -> Buffer:
        array = root.value
        for buffer in self.buffers.values() if self._joins else ():
            assert buffer.memory
            other = buffer.memory.value
            if memory.layout(other) == memory.layout(array) and not memory.offset_in(other, array):
                self._tape.pin(self._tape.apply(memory.offset_in, buffer.memory, root))
                return buffer
        node = self._recording.parameter(root, array.dtype, array.shape)
        return self.buffers.setdefault(root.slot, Buffer(array.shape, array.dtype, Box(node), root))


def describe(value: Any) -> str:
    """What a message calls an object that Python holds."""
    target = value.host.value if isinstance(value, Outside) else value
    if type(target) is np.ndarray:
        return f"an array of {target.dtype} with shape {target.shape}"
    is_named = isinstance(target, (*_CONSTANTS, types.FunctionType, types.BuiltinFunctionType))
    if is_named and hasattr(target, "__name__"):
        return f"`{target.__name__}`"
    return f"an object of type `{type_of(target).__name__}`"


def refuse(action: str, value: Any) -> UnsupportedError:
    return UnsupportedError(f"it {action} {describe(value)}")
