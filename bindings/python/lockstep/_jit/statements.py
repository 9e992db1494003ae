"""Follows Python's statements, and its calls of functions."""

import ast
import functools
import sys
import types
from collections.abc import Sequence
from typing import Any

import numpy as np

from lockstep._jit import branches, composites, loops, operators, ufuncs
from lockstep._jit.expressions import Expressions
from lockstep._jit.outside import has_method, is_named_tuple, is_plain_class, refuse
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.source import Source, is_followed, source_of
from lockstep._jit.tape import Host, UnsupportedError
from lockstep._jit.values import (
    UNBOUND,
    Array,
    Closure,
    Instance,
    Items,
    Jump,
    Outside,
    Range,
    Record,
    Return,
    Scalar,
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
        self._copies = 1
        self._yielded: list[list[Any]] = []
        self.place = "", 0
        """The file and line being followed."""

    def block(self, scope: Scope, body: Sequence[ast.stmt]) -> Jump | Return | None:
        for at, statement in enumerate(body):
            if isinstance(statement, ast.If):
                signal = self._if(scope, statement, body[at + 1 :])
            else:
                signal = self.statement(scope, statement)
            if signal:
                return signal
        return None

    def statement(self, scope: Scope, node: ast.stmt) -> Jump | Return | None:
        self._statements += 1
        is_idle = self._statements > FREE_STATEMENTS + self.recording.numpy_time / STATEMENT_TIME
        if is_idle or self._statements > MOST_STATEMENTS:
            raise UnsupportedError("it has too many statements for one plan")
        self._note_place(scope, node)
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
            case ast.If():
                return self._if(scope, node, ())
            case ast.With(items=[ast.withitem(ast.Call(func, [], settings), None)], body=body):
                self._ignore_errors(self.value(scope, func), self.keywords(scope, settings))
                return self.block(scope, body)
            case ast.For():
                return self._for(scope, node)
            case ast.While():
                return self._while(scope, node)
            case ast.Return(value=expression):
                return Return(self.value(scope, expression))
            case ast.Break():
                return Jump.BREAK
            case ast.Continue():
                return Jump.CONTINUE
            case ast.Assert(test=test):
                if __debug__:
                    self._require(self.condition(scope, test))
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
            case ast.ImportFrom(module=str(module), names=names, level=0):
                owner = self.tape.pin(self.tape.apply(_imported, module))
                for each in names:
                    value = self.objects.attribute(owner, each.name)
                    self.assign(scope, ast.Name(each.asname or each.name), value)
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

    def _note_place(self, scope: Scope, node: ast.stmt) -> None:
        if scope.source.file != composites.__file__:
            self.place = scope.source.file, node.lineno

    def _if(self, scope: Scope, node: ast.If, rest: Sequence[ast.stmt]) -> Jump | Return | None:
        self._note_place(scope, node)
        test = self.condition(scope, node.test)
        if isinstance(test, bool):
            return self.block(scope, node.body if test else node.orelse)
        return self.branch(scope, node, test, rest)

    def branch(
        self, scope: Scope, node: ast.If, test: Scalar, rest: Sequence[ast.stmt] = ()
    ) -> Jump | Return | None:
        """If one side returns, the other goes on into `rest`, and must return too."""
        if isinstance(node.body[-1], ast.Raise):
            self.recording.forbid(test.node)
            return self.block(scope, node.orelse)
        liveness, returns = scope.source.liveness, isinstance(node.body[-1], ast.Return)
        follows = (
            functools.partial(self.block, scope, node.body),
            functools.partial(self.block, scope, [*node.orelse, *(rest if returns else ())]),
        )
        live = liveness.at_return[node] if returns else liveness.after[node]
        return branches.join(self.recording, scope, test, follows, live)

    def _require(self, test: bool | Scalar) -> None:
        if isinstance(test, Scalar):
            self.recording.forbid(operators.truth_of(self.recording, test, is_negated=True).node)
        elif not test:
            raise UnsupportedError("an assertion fails")

    def _ignore_errors(self, manager: Any, settings: dict[str, Any]) -> None:
        is_known = manager is np.errstate and settings.keys() <= {"all", *np.geterr()}
        if not is_known or any(
            type(mode) is not str or mode != "ignore" for mode in settings.values()
        ):
            raise refuse("is in the context of", manager)
        self.recording.ignored.update(settings)

    def _while(self, scope: Scope, loop: ast.While) -> Jump | Return | None:
        mark = self.recording.mark()
        if self.condition(scope, loop.test) is not False:
            if scope.source.is_generator:
                raise UnsupportedError("a generator has a `while` loop")
            self.recording.undo(mark)
            loops.Roller(self, scope, loop, None).roll()
        return self.block(scope, loop.orelse)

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
        new = self.binary(type(node.op), old, self.value(scope, node.value), is_in_place=True)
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
                if not loops.may_unroll(self.objects, items, self._copies):
                    raise
                self.recording.undo(mark)
                return self._unroll_instead(scope, loop, items)
            return self.block(scope, loop.orelse)
        return self._unroll(scope, loop, items)

    def _unroll_instead(self, scope: Scope, loop: ast.For, items: Range) -> Jump | Return | None:
        copies = self._copies
        self._copies *= max(self.tape.pin(self.objects.length(items)), 1)
        try:
            return self._unroll(scope, loop, items)
        finally:
            self._copies = copies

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
        if isinstance(function, type):
            return self._construct(function, arguments, keywords)
        if isinstance(function, Closure):
            source = _inner_source(function.definition, function.scope.source.file)
            scope = Scope(source, function.scope.function, source.locals, function.scope)
            defaults = function.defaults, function.keyword_defaults
        elif isinstance(function, Outside) and self._follows(function.host.value):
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

    def _follows(self, function: Any) -> bool:
        return is_followed(function, self._package) or composites.is_one(function)

    def _construct(self, kind: type, arguments: Sequence[Any], keywords: Any) -> Instance:
        if not self.tape.test(is_plain_class, kind):
            raise refuse("calls", kind)
        instance = Instance(kind, self.recording.box({}))
        if self.call(self.objects.special(instance, "__init__"), arguments, keywords) is not None:
            raise TypeError("__init__() should return None")
        return instance

    def _call_object(self, function: Any, arguments: Sequence[Any], keywords: Any) -> Any:
        kind = type_of(function)
        if isinstance(function, Outside) and kind is types.FunctionType:
            if self.tape.test(_is_jitted, function.host):
                plain = self.world.load(self.tape.apply(getattr, function.host, "__wrapped__"))
                return self.call(plain, arguments, keywords)
        elif has_method(function, "__call__"):
            return self.call(self.objects.special(function, "__call__"), arguments, keywords)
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
