"""Follows Python's statements, and its calls of functions."""

import ast
import functools
import sys
import types
from collections.abc import Sequence
from typing import Any

from lockstep._jit import loops, ufuncs
from lockstep._jit.expressions import Expressions
from lockstep._jit.outside import class_attribute, is_named_tuple, refuse
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.source import Source, is_followed, source_of
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    UNBOUND,
    Array,
    Closure,
    Items,
    Jump,
    Outside,
    Range,
    Record,
    Return,
    Selection,
    type_of,
)

DEEPEST_CALL = 24
MOST_STATEMENTS, FREE_STATEMENTS = 20_000, 2000
STATEMENT_TIME = 2000
"""The nanoseconds of NumPy's work that earn a recording one more statement."""


class Recorder(Expressions):
    def __init__(self, recording: Recording, joins: bool, package: str) -> None:
        super().__init__(recording, joins)
        self._package = package
        self._depth = self._statements = 0
        self._yielded: list[list[Any]] = []
        self.place = "", 0
        """The file and line being followed."""

    def block(self, scope: Scope, body: Sequence[ast.stmt]) -> Jump | Return | None:
        for statement in body:
            if signal := self.statement(scope, statement):
                return signal
        return None

    def statement(self, scope: Scope, node: ast.stmt) -> Jump | Return | None:
        self._statements += 1
        is_idle = self._statements > FREE_STATEMENTS + self.recording.numpy_time / STATEMENT_TIME
        if is_idle or self._statements > MOST_STATEMENTS:
            raise UnsupportedError("it has too many statements for one plan")
        self.place = scope.source.file, node.lineno
        match node:
            case ast.Assign(targets=targets, value=expression):
                value = self.value(scope, expression)
                for target in targets:
                    self.assign(scope, target, value)
            case ast.AnnAssign(target=target, value=expression):
                if expression:
                    self.assign(scope, target, self.value(scope, expression))
            case ast.AugAssign():
                self._update(scope, node)
            case ast.Expr(value=ast.Yield(value=expression)):
                self._yielded[-1].append(self.value(scope, expression))
            case ast.Expr(value=expression):
                self.value(scope, expression)
            case ast.If(test=test, body=body, orelse=orelse):
                return self.block(scope, body if self._is_true(scope, test) else orelse)
            case ast.For():
                return self._for(scope, node)
            case ast.While():
                raise UnsupportedError("a `while` loop is a region of its own")
            case ast.Return(value=expression):
                return Return(self.value(scope, expression))
            case ast.Break():
                return Jump.BREAK
            case ast.Continue():
                return Jump.CONTINUE
            case ast.Assert(test=test):
                if __debug__ and not self._is_true(scope, test):
                    raise UnsupportedError("an assertion fails")
            case ast.Delete(targets=targets) if all(isinstance(t, ast.Name) for t in targets):
                for target in targets:
                    self.value(scope, target)
                    self.assign(scope, target, UNBOUND)
            case ast.FunctionDef(name=name, decorator_list=[]):
                self.assign(scope, ast.Name(name), self.closure(scope, node))
            case ast.Import(names=names) if all("." not in each.name for each in names):
                for each in names:
                    module = self.tape.pin(self.tape.apply(_imported, each.name))
                    self.assign(scope, ast.Name(each.asname or each.name), module)
            case ast.Pass() | ast.Global() | ast.Nonlocal():
                pass
            case _:
                raise UnsupportedError(f"it is a statement of the kind {type(node).__name__}")
        return None

    def assign(self, scope: Scope, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(id=name):
                self.recording.put(scope.box(self.recording, self.world, name), value)
            case ast.Subscript(value=owner, slice=key):
                self.objects.set_item(self.value(scope, owner), self.value(scope, key), value)
            case ast.Attribute(value=owner, attr=name):
                self.objects.set_attribute(self.value(scope, owner), name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for each, item in zip(targets, self.objects.items_of(value), strict=True):
                    self.assign(scope, each, item)
            case _:
                raise UnsupportedError("it unpacks with a star")

    def _is_true(self, scope: Scope, test: ast.expr) -> bool:
        return self.objects.is_true(self.condition(scope, test))

    def _update(self, scope: Scope, node: ast.AugAssign) -> None:
        objects, target = self.objects, node.target
        if isinstance(target, ast.Subscript):
            place = self.value(scope, target.value), self.value(scope, target.slice)
            old, store = objects.item(*place), functools.partial(objects.set_item, *place)
        elif isinstance(target, ast.Attribute):
            place = self.value(scope, target.value), target.attr
            old, store = objects.attribute(*place), functools.partial(objects.set_attribute, *place)
        else:
            old, store = self.value(scope, target), functools.partial(self.assign, scope, target)
        if type_of(old) is list:
            raise UnsupportedError("it extends a list")
        new = self.binary(type(node.op), old, self.value(scope, node.value))
        if isinstance(old, Array):
            ufuncs.assign_result(self.recording, old, new)
            new = old
        elif isinstance(old, Selection):
            ufuncs.assign_result(self.recording, old.array, new.array)
            new = old
        time = self.recording.numpy_time
        store(new)
        self.recording.numpy_time = time if new is old else self.recording.numpy_time

    def _for(self, scope: Scope, loop: ast.For) -> Jump | Return | None:
        items = self.value(scope, loop.iter)
        items = self.objects.rows_of(items) if isinstance(items, Array) else items
        may_roll = isinstance(items, Range) and not scope.source.is_generator
        if may_roll and not loops.is_short(self.objects, loop, items):
            mark = self.recording.mark()
            try:
                loops.Roller(self, scope, loop, items).roll()
            except UnsupportedError:
                if not loops.may_unroll(self.objects, items):
                    raise
                self.recording.undo(mark)
            else:
                return self.block(scope, loop.orelse)
        return self._unroll(scope, loop, items)

    def _unroll(self, scope: Scope, loop: ast.For, items: Any) -> Jump | Return | None:
        values = self.objects.items_of(items)
        may_change = isinstance(items, Range | Items | Outside)
        for at, value in enumerate(values):
            is_indexed = may_change and type_of(items) is not dict
            self.assign(scope, loop.target, self.objects.item(items, at) if is_indexed else value)
            signal = self.block(scope, loop.body)
            if may_change and self.tape.pin(self.objects.length(items)) != len(values):
                raise UnsupportedError("it changes the length of what it loops over")
            if signal and signal is not Jump.CONTINUE:
                return None if signal is Jump.BREAK else signal
        return self.block(scope, loop.orelse)

    def enter(self, function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(function, type) and is_named_tuple(function):
            return Record(function, tuple(function(*arguments, **keywords)))
        if isinstance(function, Closure):
            source = _inner_source(function.definition, function.scope.source.file)
            scope = Scope(source, function.scope.function, source.locals, function.scope)
            defaults = function.defaults, function.keyword_defaults
        elif isinstance(function, Outside) and is_followed(function.host.value, self._package):
            self.tape.test(_has_code, function.host, function.host.value.__code__)
            source = source_of(function.host.value)
            scope = Scope(source, function.host, source.locals)
            defaults = self._defaults(function.host)
        else:
            return self._call_object(function, arguments, keywords)
        self.recording.clock += 1
        scope.born = self.recording.clock
        values = list(source.binder(*defaults)(*arguments, **keywords))
        if source.definition.args.kwarg:
            values[-1] = Items(dict, self.recording.box(values[-1]))
        for name, value in zip(source.parameters, values, strict=True):
            scope.box(self.recording, self.world, name).value = value
        return self._run(scope)

    def _call_object(self, function: Any, arguments: Sequence[Any], keywords: Any) -> Any:
        kind = type_of(function)
        if isinstance(function, Outside) and kind is types.FunctionType:
            if self.tape.test(_is_jitted, function.host):
                plain = self.world.load(self.tape.apply(getattr, function.host, "__wrapped__"))
                return self.call(plain, arguments, keywords)
        elif isinstance(function, Outside) and is_followed(
            class_attribute(kind, "__call__"), self._package
        ):
            return self.call(self.objects.attribute(function, "__call__"), arguments, keywords)
        raise refuse("calls", function)

    def _defaults(self, function: Host) -> tuple[Any, Any]:
        positional, named = (
            self.world.load(self.tape.apply(getattr, function, name))
            for name in ("__defaults__", "__kwdefaults__")
        )
        return positional, named and {n: self.objects.item(named, n) for n in named.host.value}

    def _run(self, scope: Scope) -> Any:
        if self._depth == DEEPEST_CALL:
            raise UnsupportedError("its calls go too deep")
        mark = self.recording.mark()._replace(clock=scope.born - 1)
        self._depth += 1
        self._yielded.append([])
        try:
            signal = self.block(scope, scope.source.body)
        finally:
            self._depth -= 1
            yielded = self._yielded.pop()
        if scope.source.is_generator:
            return self.generated(mark, yielded)
        return signal.value if isinstance(signal, Return) else None


@functools.cache
def _inner_source(definition: ast.FunctionDef | ast.Lambda, file: str) -> Source:
    return Source(definition, file)


def _has_code(function: types.FunctionType, code: types.CodeType) -> bool:
    return function.__code__ is code


def _is_jitted(function: types.FunctionType) -> bool:
    """Another decorator may have copied the attribute."""
    return getattr(function, "_jit_code", None) is function.__code__


def _imported(name: str) -> types.ModuleType:
    return sys.modules[name]
