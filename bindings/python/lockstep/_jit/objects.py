"""Python's protocols on recorded values: truth, iteration, items and attributes."""

import operator
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from lockstep._jit import indexing, ufuncs, views
from lockstep._jit.outside import MOST_ITEMS, World, class_attribute, has_method, refuse
from lockstep._jit.recording import Recording
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    UNBOUND,
    Array,
    Box,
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
    is_mixed,
    is_number,
    type_of,
)

_RECORDED = (
    Array,
    Scalar,
    Selection,
    Outside,
    Items,
    Instance,
    Record,
    Range,
    Stream,
    Method,
    Closure,
)
_DESCRIPTIONS = (np.dtype, np.finfo, np.iinfo, slice)


def _lacks_hook(owner: Any, hook: str) -> bool:
    kind = type_of(owner)
    return kind is types.SimpleNamespace or class_attribute(kind, hook) is vars(object)[hook]


def _keys(table: dict[Any, Any]) -> tuple[Any, ...]:
    return tuple(table)


class Objects:
    def __init__(self, recording: Recording, world: World, call: Callable[..., Any]) -> None:
        self.recording, self.tape, self.world, self.call = recording, recording.tape, world, call

    def constant(self, value: Any) -> Any:
        """The object itself, which the recording then holds only for. A list becomes a tuple."""
        if type_of(value) in (tuple, list) or isinstance(value, Record):
            return tuple(map(self.constant, self.items_of(value)))
        if type(value) is slice:
            return slice(*self.constant((value.start, value.stop, value.step)))
        if isinstance(value, _RECORDED):
            raise UnsupportedError("it needs a value that is not known before the plan runs")
        return self.tape.pin(value)

    def size(self, number: int) -> Host:
        """A number that follows from shapes, so that it must not become a literal."""
        return self.tape.constant(number)

    def is_true(self, value: Any) -> bool:
        if is_number(value):
            return self.tape.test(bool, value)
        if isinstance(value, Scalar | Array | Selection):
            raise UnsupportedError("it branches on what the plan computes")
        if type_of(value) in (list, dict, range) or isinstance(value, Record):
            return self.is_true(self.length(value))
        if isinstance(value, Outside | Instance):
            for hook in ("__bool__", "__len__"):
                if class_attribute(type_of(value), hook) is not UNBOUND:
                    raise refuse("tests", value)
        return bool(value)

    def length(self, value: Any) -> Any:
        match value:
            case Array():
                return self.size(value.shape[0])
            case Range():
                bounds = value.start, value.stop, value.step
                return self.tape.compute(len, self.tape.compute(range, *bounds))
            case Outside() if type_of(value) in (list, tuple):
                self.world.note_list(value.host)
                return self.tape.apply(len, value.host)
            case str():
                return len(value)
            case Stream():
                raise UnsupportedError("it takes the length of an iterator")
        return len(self.items_of(value))

    def items_of(self, value: Any) -> tuple[Any, ...]:
        """All that iterating gives."""
        match value:
            case tuple() | str():
                return tuple(value)
            case Record():
                return value.fields
            case Items():
                return tuple(value.box.value)
            case Stream():
                if value.state not in (None, len(self.recording.journal)):
                    raise UnsupportedError("it keeps a generator for later")
                items: tuple[Any, ...] = value.box.value
                self.recording.put(value.box, ())
                return items
            case Outside() if type_of(value) is dict and not self.world.is_changed(value.host):
                return self.constant(self.world.load(self.tape.apply(_keys, value.host)))  # type: ignore[no-any-return]
            case Range() | Array() | Outside() if type_of(value) in (range, np.ndarray, list):
                if not self.tape.test(operator.le, self.length(value), MOST_ITEMS):
                    raise UnsupportedError("it has a long loop that cannot be rolled")
                count = self.tape.pin(self.length(value))
                return tuple(self.item(value, at) for at in range(count))
        raise refuse("iterates over", value)

    def item(self, owner: Any, key: Any) -> Any:
        match owner:
            case Array():
                return self._part_of(owner, self._key(key))
            case Selection():
                return indexing.part_of_selection(self.recording, owner, self._key(key))
            case Items() if owner.kind is dict:
                return owner.box.value[self.constant(key)]
            case tuple() | str() | Record() | Items():
                found: Any = (owner if isinstance(owner, str) else self.items_of(owner))[
                    self.constant(key)
                ]
                is_new_list = isinstance(owner, Items) and type(key) is slice
                return self.new_list(found) if is_new_list else found
            case Range() if type(key) is not slice:
                whole = self.tape.compute(range, owner.start, owner.stop, owner.step)
                number = self.tape.compute(operator.getitem, whole, self.constant(key))
                return owner.element(number) if owner.element else number
            case Outside() if type_of(owner) in (list, dict):
                return self.value_in(self._entry(owner, key), key)
        if owner is np.s_:
            return key
        if has_method(owner, "__getitem__"):
            return self.call(self.special(owner, "__getitem__"), [key], {})
        raise refuse("indexes", owner)

    def set_item(self, owner: Any, key: Any, value: Any) -> None:
        match owner:
            case Array():
                indexing.store(self.recording, owner, self._key(key), value)
            case Items() if type(key) is not slice:
                changed = owner.kind(owner.box.value)
                changed[self.constant(key)] = value
                self.recording.put(owner.box, tuple(changed) if owner.kind is list else changed)
            case Outside() if type_of(owner) in (list, dict):
                self.recording.put(self._entry(owner, key), value)
            case _ if has_method(owner, "__setitem__"):
                self.call(self.special(owner, "__setitem__"), [key, value], {})
            case _:
                raise refuse("stores into", owner)

    def rows_of(self, array: Array) -> Range:
        return Range(0, self.length(array), 1, True, lambda number: self.item(array, number))

    def new_list(self, items: tuple[Any, ...]) -> Items:
        return Items(list, self.recording.box(items))

    def new_dict(self, pairs: Iterable[tuple[Any, ...]]) -> Items:
        return Items(dict, self.recording.box({self.constant(key): value for key, value in pairs}))

    def stream(self, items: Any) -> Stream:
        return Stream(self.recording.box(tuple(items)))

    def view(self, items: Any) -> Stream:
        """Items that hold only until something is changed."""
        return Stream(self.recording.box(tuple(items)), len(self.recording.journal))

    def attribute(self, owner: Any, name: str) -> Any:
        match owner:
            case types.ModuleType():
                return self.value_in(self.world.item(self.tape.constant(vars(owner)), name), name)
            case Array() | Scalar() | Selection() | Host() | np.generic():
                return self._array_attribute(owner, name)
            case Record() if name in owner.kind._fields:
                return owner.fields[owner.kind._fields.index(name)]
            case Items() | np.ufunc():
                return Method(name, owner)
            case Outside() if type_of(owner) in (dict, list):
                return Method(name, owner)
            case Instance() if name in owner.box.value and _lacks_hook(owner, "__getattribute__"):
                return owner.box.value[name]
            case Instance() if _lacks_hook(owner, "__getattribute__"):
                return self.special(owner, name)
            case Outside() if _lacks_hook(owner, "__getattribute__"):
                return self._instance_attribute(owner, name)
            case type() if type(owner) is type:
                return self._class_attribute(owner, name, None)
        if isinstance(owner, _DESCRIPTIONS) and not callable(getattr(owner, name)):
            return getattr(owner, name)
        raise refuse(f"reads `{name}` of", owner)

    def special(self, owner: Outside | Instance, name: str) -> Any:
        """An attribute that is looked up in the object's class alone."""
        return self._class_attribute(type_of(owner), name, owner)

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        is_plain = isinstance(owner, Outside | Instance) and _lacks_hook(owner, "__setattr__")
        if (
            is_plain
            and isinstance(owner, Instance)
            and not hasattr(self._kind_in_class(owner, name), "__set__")
        ):
            self.recording.put(owner.box, owner.box.value | {name: value})
        elif is_plain and isinstance(owner, Outside) and (box := self._field(owner, name)):
            self.recording.put(box, value)
        else:
            raise refuse(f"sets `{name}` of", owner)

    def _kind_in_class(self, owner: Outside | Instance, name: str) -> Any:
        found = self.tape.apply(class_attribute, type_of(owner), name)
        return self.tape.pin(self.tape.apply(type, found))

    def value_in(self, box: Box, name: Any) -> Any:
        if (value := box.get()) is UNBOUND:
            raise UnsupportedError(f"`{name}` has no value")
        return value

    def _entry(self, owner: Outside, key: Any) -> Box:
        key = self.constant(key)
        if type_of(owner) is list:
            key = range(self.tape.pin(self.length(owner)))[operator.index(key)]
        return self.world.item(owner.host, key)

    def _field(self, owner: Outside, name: str) -> Box | None:
        """Where an instance keeps an attribute, unless its class decides that."""
        found, kind = class_attribute(type_of(owner), name), self._kind_in_class(owner, name)
        if kind is types.MemberDescriptorType and hasattr(found.__objclass__, "__slots__"):
            return self.world.slot(owner.host, name)
        if hasattr(kind, "__set__"):
            return None
        return self.world.item(self.tape.apply(vars, owner.host), name)

    def _instance_attribute(self, owner: Outside, name: str) -> Any:
        kind = type_of(owner)
        has_fields = kind.__dictoffset__ or hasattr(class_attribute(kind, name), "__set__")
        box = self._field(owner, name) if has_fields else None
        if box and box.get() is not UNBOUND:
            return box.get()
        return self._class_attribute(kind, name, owner)

    def _class_attribute(self, kind: type, name: str, instance: Outside | Instance | None) -> Any:
        host = self.tape.apply(class_attribute, kind, name)
        found = self.world.load(host)

        def member(name: str) -> Any:
            return self.world.load(self.tape.apply(getattr, host, name))

        if type(host.value) is types.FunctionType:
            return Method(found, instance) if instance else found
        if type(host.value) is property and instance:
            return self.call(member("fget"), [instance], {})
        if type(host.value) is staticmethod:
            return member("__func__")
        if type(host.value) is classmethod:
            return Method(member("__func__"), kind)
        if found is UNBOUND or hasattr(type(host.value), "__get__"):
            raise refuse(f"reads `{name}` of", instance or kind)
        return found

    def _array_attribute(self, owner: Any, name: str) -> Any:
        if not issubclass(type_of(owner), np.ndarray | np.generic) or is_mixed(owner):
            raise UnsupportedError(f"it reads `{name}` of a number")
        dtype = ufuncs.promotion_type(owner)
        if name == "dtype":
            return dtype
        if name in ("real", "imag") and dtype.kind == "c" and not is_number(owner):
            return self._component(owner, name[:2])
        if not isinstance(owner, Array):
            return Method(name, owner)
        match name:
            case "shape":
                return tuple(map(self.size, owner.shape))
            case "size":
                return self.size(owner.size)
            case "ndim":
                return len(owner.shape)
            case "T":
                return views.transposed(owner, range(len(owner.shape))[::-1])
            case "real":
                return owner
        return Method(name, owner)

    def _component(self, owner: Any, function: str) -> Any:
        dtype = ufuncs.promotion_type(owner)
        real = np.finfo(dtype).dtype
        part = ufuncs.formula(self.recording, function + "({0})", 0, [owner], [dtype], real)
        if isinstance(part, Selection):
            raise UnsupportedError("it takes the parts of a selection")
        return views.as_mirror(part, owner) if isinstance(part, Array) else part

    def _key(self, key: Any) -> tuple[Any, ...]:
        """Each list in it becomes a tuple of constants."""
        items = key if type(key) is tuple else (key,)
        return tuple(self.constant(k) if type_of(k) in (list, tuple) else k for k in items)

    def _part_of(self, array: Array, key: tuple[Any, ...]) -> Any:
        if indexing.is_advanced(key):
            return indexing.take(self.recording, array, key)
        part = views.subscript(self.recording, array, key)
        if part.shape:
            return part
        if any(item is ... for item in key):
            raise UnsupportedError("it makes an array with no axes")
        return self._element(part)

    def _element(self, part: Array) -> Any:
        source = views.read(part)
        places = [self._place(index) for index in source.indices]
        if source.node.operation == "parameter" and source.node.shape and None not in places:
            return self.tape.apply(_element_at, self.recording.hosts[source.node.detail], *places)
        return Scalar(views.as_node(self.recording, source, ()), part.dtype.type)

    def _place(self, index: Any) -> Any:
        """An index, if the tape can work it out."""
        if len(index.terms) == 1 and index.terms[0][0].operation == "parameter":
            (node, times), host = index.terms[0], self.recording.hosts[index.terms[0][0].detail]
            return host if (times, index.start) == (1, 0) and node.dtype.kind == "i" else None
        return None if index.terms else index.start


def _element_at(array: Any, *indices: int) -> Any:
    return array[indices]
