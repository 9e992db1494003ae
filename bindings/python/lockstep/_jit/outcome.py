"""How Python's objects are brought up to date once a region's plan has run."""

import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from lockstep._jit import memory, views
from lockstep._jit.liveness import Names
from lockstep._jit.nodes import Exit, Indices, Node, Shape, identity, is_blank
from lockstep._jit.operators import python_number
from lockstep._jit.outside import World
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    UNBOUND,
    Array,
    Buffer,
    Closure,
    Instance,
    Items,
    Method,
    Outside,
    Range,
    Record,
    Scalar,
    Selection,
    Stream,
)

SMALL_SHARE = 16
"""Stores to less than one part in this many of an array are left to NumPy to make."""


class Finished(NamedTuple):
    slots: list[Any]
    results: Sequence[Any]
    made: dict[int, Any]


Maker = Callable[[Finished], Any]
"""Makes one object. It must hold nothing of the call in which it was recorded."""


class Outcome(NamedTuple):
    patches: list[tuple[Maker, Maker]]
    stores: list[tuple[Callable[..., None], int, Any, Maker]]
    value: Maker
    resume: Any

    def deliver(self, slots: list[Any], results: Sequence[Any]) -> Any:
        finished = Finished(slots, results, {})
        for target, elements in self.patches:
            target(finished)[...] = elements(finished)
        for store, holder, key, value in self.stores:
            store(slots[holder], key, value(finished))
        return self.value(finished)


def is_recorded_only(value: Any) -> bool:
    """Whether it stands for an object that only Python could have made."""
    if isinstance(value, Range):
        return value.is_iterator
    if isinstance(value, Array):
        return value.buffer.mirrors is not None
    return isinstance(value, Selection | Stream | Method | Closure)


def _instance(kind: type, fields: tuple[tuple[str, Any], ...]) -> Any:
    instance: Any = object.__new__(kind)
    vars(instance).update(fields)
    return instance


class _Builder:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self.results: list[Node] = []
        self._makers: dict[Any, Maker] = {}

    def maker(self, value: Any) -> Maker:
        match value:
            case Host(slot=slot) | Outside(host=Host(slot=slot)) | Array(original=Host(slot=slot)):
                return lambda finished: finished.slots[slot]
            case Buffer(memory=Host(slot=slot)):
                return lambda finished: finished.slots[slot]
            case Array() | Items() | Instance() | Buffer():
                return self._once(value)
            case Scalar(node=node, kind=kind, is_python=Node() as flag):
                number = self._joined(kind, [self.result(node)])
                return self._joined(python_number, [number, self.result(flag)])
            case Scalar(node=node, kind=kind):
                return self._joined(kind, [self.result(node)])
            case tuple():
                return self._joined(lambda *items: items, list(map(self.maker, value)))
            case slice():
                return self._joined(
                    slice, list(map(self.maker, (value.start, value.stop, value.step)))
                )
            case Record(kind=kind, fields=fields):
                return self._joined(kind, list(map(self.maker, fields)))
            case Range(is_iterator=False):
                return self._joined(
                    range, list(map(self.maker, (value.start, value.stop, value.step)))
                )
            case _ if is_recorded_only(value):
                raise UnsupportedError("what it makes is needed by a statement that NumPy runs")
        return lambda finished: value

    def result(self, node: Node) -> Maker:
        at = len(self.results)
        self.results.append(node)
        return lambda finished: finished.results[at]

    def view(self, buffer: Buffer, shape: Shape, indices: Indices) -> Maker:
        terms = [[(self.result(node), int(times)) for node, times in i.terms] for i in indices]
        whole, places = self.maker(buffer), tuple(index._replace(terms=()) for index in indices)

        def make(finished: Finished) -> Any:
            shifts = [sum(times * number(finished) for number, times in each) for each in terms]
            return memory.view_of(whole(finished), shape, places, shifts)

        return make

    def _joined(self, function: Callable[..., Any], parts: list[Maker]) -> Maker:
        return lambda finished: function(*(part(finished) for part in parts))

    def _once(self, value: Array | Items | Instance | Buffer) -> Maker:
        """Names that hold one object still do."""
        if value not in self._makers:
            make, key = self._new(value), len(self._makers)

            def once(finished: Finished) -> Any:
                if key not in finished.made:
                    finished.made[key] = make(finished)
                return finished.made[key]

            self._makers[value] = once
        return self._makers[value]

    def _new(self, value: Array | Items | Instance | Buffer) -> Maker:
        if isinstance(value, Instance):
            fields = self.maker(tuple(value.box.value.items()))
            return self._joined(functools.partial(_instance, value.kind), [fields])
        if isinstance(value, Items):
            held = value.box.value
            if value.kind is list:
                return self._joined(list, [self.maker(held)])
            return self._joined(dict, [self.maker(tuple(held.items()))])
        if isinstance(value, Buffer):
            if value.mirrors:
                raise UnsupportedError("it keeps a reshaped or real view")
            shape, dtype = value.shape, value.dtype
            if value.contents.value.operation == "empty":
                return lambda finished: np.empty(shape, dtype)
            if is_blank(value.contents.value):
                return lambda finished: np.zeros(shape, dtype)
            return self.result(value.contents.value)
        is_whole = value.shape == value.buffer.shape and value.indices == identity(value.shape)
        if is_whole and not value.is_view:
            return self.maker(value.buffer)
        if not value.is_writable:
            raise UnsupportedError("it keeps a view of a read-only array")
        return self.view(value.buffer, value.shape, value.indices)


def _small_stores(buffer: Buffer) -> list[Node] | None:
    """The stores that are all that happened to one of Python's arrays, if they are few cells."""
    node, stores = buffer.contents.value, []
    while node.operation == "store":
        stores.append(node)
        node = node.operands[0].node
    cells = sum(math.prod(store.detail.shape) for store in stores)
    is_given = buffer.memory and node.operation == "parameter" and node.detail == buffer.memory.slot
    return stores[::-1] if is_given and cells * SMALL_SHARE <= node.cells else None


def _is_threaded() -> bool:
    """A notebook's own threads are daemons, and those of a pool are not."""
    if threading.active_count() == 1:
        return False
    ours = threading.current_thread()
    return ours.daemon or any(
        each is not ours and not each.daemon for each in threading.enumerate()
    )


def _has_other_writers(recording: Recording, buffer: Buffer) -> bool:
    """Whether another thread may be changing the rest of it, which must then be left alone."""
    sizes = (math.prod(part.shape) for part in buffer.written)
    if math.prod(buffer.shape) in sizes or not recording.tape.pin(
        recording.tape.apply(_is_threaded)
    ):
        return False
    if any(index.terms for part in buffer.written for index in part.indices):
        raise UnsupportedError("a loop picks which rows to change, and other threads are running")
    return True


def make_exit(
    recording: Recording, world: World, scope: Scope, live: Names, value: Any, resume: Any
) -> Exit:
    """An exit from the state as it is. Variables that are not live are left unbound."""
    builder = _Builder(recording)
    updates, patches, stores = {}, [], []
    for slot, buffer in world.buffers.items():
        small = _small_stores(buffer)
        if small is None and _has_other_writers(recording, buffer):
            whole = Buffer(buffer.shape, buffer.dtype, buffer.contents)
            patches += [
                (builder.view(buffer, *p[:2]), builder.view(whole, *p[:2])) for p in buffer.written
            ]
        elif small is None:
            updates[slot] = buffer.contents.value
        for store in small or ():
            elements = views.as_node(recording, store.operands[1], store.detail.shape)
            patches.append((builder.view(buffer, *store.detail[:2]), builder.result(elements)))
    dead = scope.dead_boxes(live)
    for box in world.changed_boxes:
        assert box.home
        maker = builder.maker(UNBOUND if box in dead else box.value)
        stores.append((box.home.store, box.home.holder.slot, box.home.key, maker))
    outcome = Outcome(patches, stores, builder.maker(value), resume)
    return Exit(None, builder.results, updates, outcome)
