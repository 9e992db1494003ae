"""Follows Python's expressions."""

import ast
import operator
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from lockstep._jit import builtin, composites, library, operators
from lockstep._jit.objects import Objects
from lockstep._jit.outside import World, class_attribute, has_method, refuse
from lockstep._jit.recording import Recording
from lockstep._jit.scopes import Scope
from lockstep._jit.tape import UnsupportedError
from lockstep._jit.values import (
    PYTHON_NUMBERS,
    UNBOUND,
    Array,
    Closure,
    Instance,
    Items,
    Method,
    Outside,
    Range,
    Scalar,
    Selection,
    Stream,
    is_number,
    type_of,
)

_FUNCTIONS = builtin.FUNCTIONS | library.FUNCTIONS
_FUNCTION_IDS = set(map(id, _FUNCTIONS))
_SINGLETONS = (type(None), type(...), type, types.ModuleType)


def _is_arithmetic(value: Any) -> bool:
    return isinstance(value, Array | Scalar | Selection) or is_number(value)


class Expressions:
    """A subclass says how functions run, and how targets are assigned."""

    def __init__(self, recording: Recording, joins: bool) -> None:
        self.recording, self.tape = recording, recording.tape
        self.world = World(recording, lambda value: id(value) in _FUNCTION_IDS, joins)
        self.objects = Objects(recording, self.world, self.call)

    def enter(self, function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        raise NotImplementedError

    def assign(self, scope: Scope, target: ast.expr, value: Any) -> None:
        raise NotImplementedError

    def value(self, scope: Scope, node: ast.expr | None) -> Any:
        objects = self.objects
        match node:
            case ast.Name(id=name):
                return objects.value_in(scope.box(self.recording, self.world, name), name)
            case ast.Constant(value=constant):
                return constant
            case None:
                return None
            case ast.BinOp(left=left, op=op, right=right):
                return self.binary(type(op), self.value(scope, left), self.value(scope, right))
            case ast.Slice(lower=lower, upper=upper, step=step):
                return slice(*(self.value(scope, each) for each in (lower, upper, step)))
            case ast.Subscript(value=owner, slice=key):
                return objects.item(self.value(scope, owner), self.value(scope, key))
            case ast.Tuple(elts=items):
                return self._values(scope, items)
            case ast.UnaryOp(op=op, operand=operand):
                return self._unary(type(op), self.value(scope, operand))
            case ast.Attribute(value=owner, attr=name):
                return objects.attribute(self.value(scope, owner), name)
            case ast.Call(func=function, args=arguments, keywords=keywords):
                callee, values = self.value(scope, function), self._values(scope, arguments)
                return self.call(callee, values, self.keywords(scope, keywords))
            case ast.Compare():
                return self._comparison(scope, node, self.value(scope, node.left))
            case ast.BoolOp(op=op, values=operands):
                return self._logical(scope, isinstance(op, ast.And), operands)
            case ast.IfExp():
                return self._conditional(scope, node)
            case ast.List(elts=items):
                return objects.new_list(self._values(scope, items))
            case ast.Dict(keys=keys, values=items) if None not in keys:
                pairs: Any = zip(keys, items, strict=True)
                return objects.new_dict([self._values(scope, pair) for pair in pairs])
            case ast.ListComp():
                return objects.new_list(self._comprehension(scope, node))
            case ast.DictComp():
                return objects.new_dict(self._comprehension(scope, node))
            case ast.GeneratorExp():
                mark = self.recording.mark()
                return self.generated(mark, self._comprehension(scope, node))
            case ast.Lambda():
                return self.closure(scope, node)
        raise UnsupportedError(f"it has an expression of the kind {type(node).__name__}")

    def closure(self, scope: Scope, definition: ast.Lambda | ast.FunctionDef) -> Closure:
        arguments = definition.args
        named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        defaults = {name.arg: self.value(scope, default) for name, default in named if default}
        return Closure(definition, scope, self._values(scope, arguments.defaults), defaults)

    def generated(self, mark: Any, items: Sequence[Any]) -> Stream:
        """A generator has been run to its end at once, which must not show."""
        if self.recording.changed_since(mark):
            raise UnsupportedError("it has a generator with side effects")
        return self.objects.view(items)

    def binary(
        self, symbol: type[ast.AST], left: Any, right: Any, is_in_place: bool = False
    ) -> Any:
        if symbol is ast.MatMult and isinstance(left, Array) and not is_in_place:
            return self.call(np.matmul, [left, right], {})
        if _is_arithmetic(left) and _is_arithmetic(right):
            return operators.operate(self.recording, symbol, left, right)
        objects, kinds = self.objects, (type_of(left), type_of(right))
        if symbol is ast.Add and kinds in ((tuple, tuple), (list, list)):
            items = objects.items_of(left) + objects.items_of(right)
        elif symbol is ast.Mult and kinds in ((tuple, int), (list, int)):
            items = objects.items_of(left) * min(objects.constant(right), 1000)
            if objects.constant(right) > 1000:
                raise UnsupportedError("it makes a long list")
        else:
            return self._overloaded(symbol, left, right, is_in_place)
        return items if kinds[0] is tuple else objects.new_list(items)

    def _overloaded(self, symbol: type[ast.AST], left: Any, right: Any, is_in_place: bool) -> Any:
        word = operators.OPERATORS[symbol][0].__name__.rstrip("_")
        name, owner, other = f"__{word}__", left, right
        if type_of(left) in PYTHON_NUMBERS:
            name, owner, other = f"__r{word}__", right, left
        elif is_in_place and class_attribute(type_of(left), f"__i{word}__") is not UNBOUND:
            name = f"__i{word}__"
        is_overridden = type_of(left) in type_of(right).__mro__[1:]
        if has_method(owner, name) and not is_overridden:
            result = self.call(self.objects.special(owner, name), [other], {})
            if type_of(result) is not types.NotImplementedType:
                return result
        raise refuse("computes with", right if _is_arithmetic(left) else left)

    def call(self, function: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(function, Method):
            return self._call_method(function, arguments, keywords)
        if id(function) in _FUNCTION_IDS:
            return self._call_known(function.__name__, _FUNCTIONS[function], arguments, keywords)
        if isinstance(function, np.ufunc):
            values = [function, *arguments]
            return self._call_known(function.__name__, library.call_ufunc, values, keywords)
        return self.enter(function, arguments, keywords)

    def _call_known(self, name: str, known: Any, arguments: Sequence[Any], keywords: Any) -> Any:
        try:
            if not composites.is_one(known):
                return known(self.objects, *arguments, **keywords)
            return self.enter(self.world.load(self.tape.constant(known)), arguments, keywords)
        except (TypeError, KeyError, UnsupportedError) as error:
            if isinstance(error, UnsupportedError) and not composites.is_one(known):
                raise
            raise UnsupportedError(f"it calls `{name}` in a form that is not compiled") from None

    def _call_method(self, method: Method, arguments: Sequence[Any], keywords: Any) -> Any:
        name, owner = method.function, method.owner
        if type(name) is not str:
            return self.call(name, [owner, *arguments], keywords)
        if isinstance(owner, np.ufunc):
            function = library.UFUNC_METHODS.get(name)
        elif isinstance(owner, Items | Outside):
            function = builtin.METHODS.get((type_of(owner), name))
        else:
            function = library.ARRAY_METHODS.get(name)
        if function is None:
            raise UnsupportedError(f"it calls the method `{name}`")
        return self._call_known(name, function, [owner, *arguments], keywords)

    def _values(self, scope: Scope, nodes: Sequence[ast.expr]) -> tuple[Any, ...]:
        values: list[Any] = []
        for node in nodes:
            if isinstance(node, ast.Starred):
                values += self.objects.items_of(self.value(scope, node.value))
            else:
                values.append(self.value(scope, node))
        return tuple(values)

    def keywords(self, scope: Scope, keywords: Sequence[ast.keyword]) -> dict[str, Any]:
        pairs: list[tuple[str, Any]] = []
        for keyword in keywords:
            value = self.value(scope, keyword.value)
            if keyword.arg:
                pairs.append((keyword.arg, value))
            else:
                pairs += [(n, self.objects.item(value, n)) for n in self.objects.items_of(value)]
        if len(dict(pairs)) < len(pairs):
            raise TypeError("a keyword is given twice")
        return dict(pairs)

    def _unary(self, symbol: type[ast.AST], value: Any) -> Any:
        if symbol is ast.USub and has_method(value, "__neg__"):
            return self.call(self.objects.special(value, "__neg__"), [], {})
        if symbol is not ast.Not:
            return operators.operate(self.recording, symbol, value)
        if isinstance(value, Scalar):
            return operators.truth_of(self.recording, value, is_negated=True)
        return not self.objects.is_true(value)

    def _without_effects(self, follow: Callable[..., Any], *arguments: Any) -> Any:
        """The value of an expression that Python might not have evaluated."""
        mark = self.recording.mark()
        value = follow(*arguments)
        if self.recording.changed_since(mark):
            raise UnsupportedError("a side effect depends on what the plan computes")
        return value

    def _conditional(self, scope: Scope, node: ast.IfExp) -> Any:
        test = self.value(scope, node.test)
        if isinstance(test, Scalar):
            both = (
                self._without_effects(self.value, scope, each) for each in (node.body, node.orelse)
            )
            return operators.choose(self.recording, test, *both)
        return self.value(scope, node.body if self.objects.is_true(test) else node.orelse)

    def _logical(self, scope: Scope, is_and: bool, operands: Sequence[ast.expr]) -> Any:
        first = self.value(scope, operands[0])
        if len(operands) == 1:
            return first
        if not isinstance(first, Scalar):
            goes_on = self.objects.is_true(first) == is_and
            return self._logical(scope, is_and, operands[1:]) if goes_on else first
        rest = self._without_effects(self.value, scope, _joined(is_and, operands[1:]))
        return operators.choose(
            self.recording, first, *((rest, first) if is_and else (first, rest))
        )

    def condition(self, scope: Scope, node: ast.expr) -> bool | Scalar:
        """Only the truth of a test matters, so its parts may have different types."""
        if not isinstance(node, ast.BoolOp):
            value = self.value(scope, node)
            if isinstance(value, Scalar):
                return operators.truth_of(self.recording, value)
            return self.objects.is_true(value)
        is_and, first = isinstance(node.op, ast.And), self.condition(scope, node.values[0])
        if first is (not is_and):
            return first
        others = _joined(is_and, node.values[1:])
        if isinstance(first, bool):
            return self.condition(scope, others)
        rest = self._without_effects(self.condition, scope, others)
        return operators.choose(
            self.recording, first, *((rest, first) if is_and else (first, rest))
        )

    def _comparison(self, scope: Scope, node: ast.Compare, left: Any, at: int = 0) -> Any:
        right = self.value(scope, node.comparators[at])
        result = self._compare(type(node.ops[at]), left, right)
        if at == len(node.ops) - 1:
            return result
        if isinstance(result, Scalar):
            rest = self._without_effects(self._comparison, scope, node, right, at + 1)
            return operators.choose(self.recording, result, rest, result)
        is_true = self.objects.is_true(result)
        return self._comparison(scope, node, right, at + 1) if is_true else result

    def _compare(self, symbol: type[ast.AST], left: Any, right: Any) -> Any:
        constant = self.objects.constant
        if symbol in (ast.Is, ast.IsNot):
            return self._is_same(left, right) == (symbol is ast.Is)
        if symbol in (ast.In, ast.NotIn):
            items = right if type(right) is str else constant(self.objects.items_of(right))
            return (self._comparable(left) in items) == (symbol is ast.In)
        if _is_arithmetic(left) and _is_arithmetic(right):
            return operators.operate(self.recording, symbol, left, right)
        return operators.OPERATORS[symbol][0](self._comparable(left), self._comparable(right))

    def _comparable(self, value: Any) -> Any:
        if type_of(value) is list:
            return [self._comparable(item) for item in self.objects.items_of(value)]
        if type(value) is tuple:
            return tuple(map(self._comparable, value))
        return self.objects.constant(value)

    def _is_same(self, left: Any, right: Any) -> bool:
        if type_of(left) is bool and type_of(right) is bool:
            return operator.is_(*self.objects.constant((left, right)))
        if isinstance(left, Outside) and isinstance(right, Outside):
            return left.host is right.host
        has_identity = (*_SINGLETONS, Array, Items, Instance)
        if isinstance(left, has_identity) or isinstance(right, has_identity):
            return left is right
        if type_of(left) is type_of(right) or isinstance(left, Method | Closure | Stream | Range):
            raise UnsupportedError("it asks whether two values are one object")
        return False

    def _comprehension(
        self, scope: Scope, node: ast.ListComp | ast.DictComp | ast.GeneratorExp
    ) -> tuple[Any, ...]:
        targets = [each for loop in node.generators for each in ast.walk(loop.target)]
        names = {each.id for each in targets if isinstance(each, ast.Name)}
        self.recording.clock += 1
        inner = Scope(scope.source, scope.function, names, scope, born=self.recording.clock)

        element = ast.Tuple([node.key, node.value]) if isinstance(node, ast.DictComp) else node.elt

        def run(depth: int) -> Iterator[Any]:
            if depth == len(node.generators):
                yield self.value(inner, element)
                return
            loop = node.generators[depth]
            for item in self.objects.items_of(self.value(inner if depth else scope, loop.iter)):
                self.assign(inner, loop.target, item)
                if all(self.objects.is_true(self.value(inner, test)) for test in loop.ifs):
                    yield from run(depth + 1)

        return tuple(run(0))


def _joined(is_and: bool, operands: Sequence[ast.expr]) -> ast.expr:
    if len(operands) == 1:
        return operands[0]
    return ast.BoolOp(ast.And() if is_and else ast.Or(), list(operands))
