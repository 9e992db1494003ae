"""Guesses the syntax of a function that has no source: one from a prompt, a pipe or `exec`.

It knows the usual statements, as Python 3.11 and 3.12 compile them. A guess is used only if it
compiles to bytecode that does the same, so a wrong one is harmless, and anything may raise here.
"""

import ast
import inspect
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lockstep._jit.bytecode import Instruction, branches, instructions_of, landing

_UNARY = {"UNARY_NEGATIVE": ast.USub, "UNARY_POSITIVE": ast.UAdd, "UNARY_INVERT": ast.Invert}
_UNARY["UNARY_NOT"] = ast.Not
_NAMES = ("FAST", "FAST_CHECK", "DEREF", "GLOBAL", "CLOSURE")
_COMPREHENSIONS = {"<listcomp>": ast.ListComp, "<genexpr>": ast.GeneratorExp}
_NOTHING = ("GET_ITER", "END_FOR", "LIST_TO_TUPLE")


@dataclass(eq=False)
class _Entry:
    """Of the stack. `targets` collects what it is stored to."""

    node: Any
    order: int
    targets: list[Any] = field(default_factory=list)


class _Loop(NamedTuple):
    head: int
    exit: int


class _Test(NamedTuple):
    node: ast.expr
    if_true: int
    if_false: int
    start: int
    end: int


def _parsed(text: str) -> Any:
    return ast.parse(text, mode="eval").body


def _negated(test: _Test) -> _Test:
    return _Test(ast.UnaryOp(ast.Not(), test.node), test.if_false, test.if_true, *test[3:])


def _merged(first: _Test, second: _Test) -> _Test | None:
    """Two tests as one, by `and` or `or`."""
    first = first if first.if_true == second.start else _negated(first)
    second = second if second.if_false == first.if_false else _negated(second)
    if first.if_true != second.start or second.if_false != first.if_false:
        return None
    return second._replace(node=ast.BoolOp(ast.And(), [first.node, second.node]), start=first.start)


class _Block:
    """Runs some instructions on syntax, in place of values."""

    def __init__(self, code: list[Instruction], loop: _Loop | None) -> None:
        self._code, self._loop = code, loop
        self.statements: list[Any] = []
        self.stack: list[_Entry] = []
        self._stored: list[_Entry] = []
        self._keywords: tuple[str, ...] = ()
        self._at = 0

    def run(self, start: int, end: int, is_loop: bool = False) -> "_Block":
        self._at = start
        while self._at < end:
            at, instruction, count = self._at, self._code[self._at], len(self.statements)
            returns = (
                [i for i in range(at, end) if self._code[i].target == at] if not self.stack else []
            )
            if instruction.name == "FOR_ITER":
                self._for(instruction)
            elif returns and not (is_loop and at == start):
                self._while(at, returns[-1] + 1)
            elif branches(self._code, at):
                self._if(end)
            else:
                self._at += 1
                self._step(instruction)
            for statement in self.statements[count:]:
                statement.lineno = getattr(statement, "lineno", instruction.line)
        return self

    def _inner(self, start: int, end: int, loop: _Loop | None, is_loop: bool = False) -> "_Block":
        return _Block(self._code, loop).run(start, end, is_loop)

    # ---- Control flow ----

    def _for(self, instruction: Instruction) -> None:
        head, items = self._at, self._pop()
        end = 1 + max(at for at, each in enumerate(self._code) if each.target == head and at > head)
        while self._code[end].name != "END_FOR" and end < (instruction.target or 0):
            end += 1
        after = landing(self._code, end + (self._code[end].name == "END_FOR"))
        body = _Block(self._code, _Loop(head, after))
        body._push(ast.Constant(None))
        first, *rest = _without_last(body.run(head + 1, end).statements, ast.Continue)
        self.statements.append(ast.For(first.targets[0], items, rest or [ast.Pass()], []))
        self._at = end

    def _while(self, head: int, end: int) -> None:
        body = self._inner(head, end, _Loop(head, landing(self._code, end)), True).statements
        self.statements.append(ast.While(ast.Constant(True), _without_last(body, ast.Continue), []))
        self._at = end

    def _test_at(self, node: ast.expr, start: int, at: int) -> _Test:
        kind, if_true, if_false = branches(self._code, at) or ("", 0, 0)
        if kind == "NONE":
            node = ast.Compare(node, [ast.Is()], [ast.Constant(None)])
        return _Test(node, if_true, if_false, start, at + 1)

    def _test(self, end: int) -> _Test:
        """The longest run of tests from here that is one condition."""
        tests = [self._test_at(self._pop(), -1, self._at)]
        best, line = tests[0], self._code[self._at].line
        while True:
            start = at = tests[-1].end
            while at < end and self._code[at].target is None:
                at += 1
            is_target = any(each.target == start for each in self._code[start:])
            if at == end or not branches(self._code, at) or is_target or line > self._code[at].line:
                return best
            part = self._inner(start, at, None)
            if part.statements or len(part.stack) != 1:
                return best
            tests.append(self._test_at(part.stack[0].node, start, at))
            while len(tests) > 1 and (merged := _merged(*tests[-2:])):
                tests[-2:] = [merged]
            best = tests[0]

    def _jump(self, target: int) -> list[Any]:
        """Statements that go there, from inside the block."""
        if self._loop and target in self._loop:
            return [ast.Continue() if target == self._loop.head else ast.Break()]
        return []

    def _if(self, end: int) -> None:
        test = self._test(end)
        test = test if test.if_true == landing(self._code, test.end) else _negated(test)
        other, follow = test.if_false, landing(self._code, end)
        if test.end == end and self._loop and other == self._loop.head:
            self.statements.append(ast.If(test.node, [ast.Break()], []))
            self._at = end
            return
        split = join = other if test.end <= other < end else end
        last = self._code[split - 1]
        ends_loop = test.end <= (last.target or 0) < split
        if split < end and last.name == "JUMP" and not (ends_loop or self._jump(last.target or 0)):
            join = end if last.target == follow else last.target or 0
        body = self._inner(test.end, split, self._loop)
        orelse = self._inner(split, join, self._loop)
        if split == end and other != follow:
            orelse.statements = self._jump(other) or self._tail(other)
        self._at = join
        if body.stack:
            self._push(ast.IfExp(test.node, body.stack[0].node, orelse.stack[0].node))
        elif not orelse.statements and _is_failure(body.statements):
            failure = body.statements[0].exc
            message = failure.args[0] if isinstance(failure, ast.Call) else None
            self.statements.append(ast.Assert(ast.UnaryOp(ast.Not(), test.node), message))
        else:
            self.statements.append(
                ast.If(test.node, body.statements or [ast.Pass()], orelse.statements)
            )

    def _tail(self, start: int) -> list[Any]:
        """The compiler gives a short ending to each path that leads to it."""
        end = next(at for at in range(start, len(self._code)) if "RETURN" in self._code[at].name)
        return self._inner(start, end + 1, None).statements

    # ---- The stack ----

    def _push(self, node: Any) -> None:
        self.stack.append(_Entry(node, self._at))

    def _pop(self) -> Any:
        return self.stack.pop().node

    def _pop_many(self, count: int) -> list[Any]:
        return [self._pop() for _ in range(count)][::-1]

    def _store(self, target: Any) -> None:
        entry = self.stack.pop()
        if isinstance(entry.node, ast.AugAssign):
            entry.node.target = target
        if isinstance(entry.node, ast.stmt):
            self.statements.append(entry.node)
            return
        if callable(entry.node):  # an item of what is being unpacked
            entry.node(target)
        else:
            entry.targets.append(target)
            self._stored += [entry] * (entry not in self._stored)
        if not self.stack:
            self._finish_stores()

    def _finish_stores(self) -> None:
        entries, self._stored = sorted(self._stored, key=lambda entry: entry.order), []
        if len(entries) == 1:
            self.statements.append(ast.Assign(entries[0].targets, entries[0].node))
        else:
            targets = ast.Tuple([entry.targets[0] for entry in entries], ast.Store())
            values = ast.Tuple([entry.node for entry in entries], ast.Load())
            self.statements.append(ast.Assign([targets], values))

    def _unpack(self, count: int) -> None:
        whole, entry = ast.Tuple([], ast.Store()), self.stack.pop()
        self.stack += [_Entry(whole.elts.append, 0) for _ in range(count)]
        self.stack.append(entry)
        self._store(whole)

    def _subscript(self, name: str, context: ast.expr_context) -> ast.expr:
        key = _slice(self._pop_many(2)) if name.endswith("SLICE") else self._pop()
        return ast.Subscript(self._pop(), key, context)

    def _call(self, count: int) -> None:
        values = self._pop_many(count)
        if not count and len(self.stack) > 1 and isinstance(self.stack[-2].node, _Deferred):
            values = [self._pop()]
        function, named, self._keywords = self._pop(), self._keywords, ()
        if isinstance(function, _Deferred):
            self._push(function.make(*values))
            return
        split = len(values) - len(named)
        keywords = [ast.keyword(*each) for each in zip(named, values[split:], strict=True)]
        self._push(ast.Call(function, values[:split], keywords))

    def _function(self, flags: int) -> None:
        code = self._pop().value
        parts = {bit: self._pop() for bit in (8, 4, 2, 1) if flags & bit}
        definition = decompile(code)
        if code.co_name in _COMPREHENSIONS:
            self._push(_Deferred(lambda items: _comprehension(code.co_name, definition, items)))
            return
        definition.args.defaults = _items(parts[1]) if 1 in parts else []
        self._push(definition)

    def _step(self, instruction: Instruction) -> None:
        name, value, text = instruction[:3]
        verb, _, kind = name.partition("_")
        if verb == "LOAD" and kind in _NAMES:
            self._push(ast.Name(value, ast.Load()))
        elif verb == "STORE" and kind in _NAMES:
            self._store(ast.Name(value, ast.Store()))
        elif name in _UNARY:
            self._push(ast.UnaryOp(_UNARY[name](), self._pop()))
        elif name == "BINARY_OP":
            left, right = self._pop_many(2)
            symbol = _parsed(f"a {text.rstrip('=')} b").op
            self._push((ast.AugAssign if text.endswith("=") else ast.BinOp)(left, symbol, right))
        elif name in ("COMPARE_OP", "IS_OP", "CONTAINS_OP"):
            words = {"IS_OP": ("is", "is not"), "CONTAINS_OP": ("in", "not in")}
            left, right = self._pop_many(2)
            symbols = _parsed(f"a {words[name][value] if name in words else value} b").ops
            self._push(ast.Compare(left, symbols, [right]))
        elif name in ("JUMP_IF_TRUE_OR_POP", "JUMP_IF_FALSE_OR_POP"):
            (rest,) = self._inner(self._at, instruction.target or 0, None).stack
            self._push(
                ast.BoolOp(ast.Or() if "TRUE" in name else ast.And(), [self._pop(), rest.node])
            )
            self._at = instruction.target or 0
        elif name == "JUMP":
            self.statements += self._jump(instruction.target or 0)
        elif name not in _NOTHING and not self._build(name, value):
            self._move(name, value)

    def _build(self, name: str, value: Any) -> bool:
        match name:
            case "LOAD_CONST":
                node: Any = ast.Constant(value)
            case "LOAD_ATTR":
                node = ast.Attribute(self._pop(), value, ast.Load())
            case "BINARY_SUBSCR" | "BINARY_SLICE":
                node = self._subscript(name, ast.Load())
            case "BUILD_SLICE":
                node = _slice(self._pop_many(value))
            case "BUILD_TUPLE" | "BUILD_LIST":
                node = (ast.Tuple if "TUPLE" in name else ast.List)(
                    self._pop_many(value), ast.Load()
                )
            case "LIST_EXTEND":
                node = ast.List(_items(self._pop_many(2)[1]), ast.Load())
            case "BUILD_MAP":
                items = self._pop_many(2 * value)
                node = ast.Dict(items[::2], items[1::2])
            case "BUILD_CONST_KEY_MAP":
                node = ast.Dict(_items(self._pop()), self._pop_many(value))
            case "FORMAT_VALUE":
                form = ast.JoinedStr(_texts([self._pop()])) if value[1] else None
                conversion = {None: -1, str: 115, repr: 114, ascii: 97}[value[0]]
                node = ast.JoinedStr([ast.FormattedValue(self._pop(), conversion, form)])
            case "BUILD_STRING":
                node = ast.JoinedStr(_texts(self._pop_many(value)))
            case "LOAD_ASSERTION_ERROR":
                node = _Deferred(lambda message: ast.Call(_FAILURE, [message], []))
            case _:
                return False
        self._push(node)
        return True

    def _move(self, name: str, value: Any) -> None:
        match name:
            case "STORE_ATTR":
                self._store(ast.Attribute(self._pop(), value, ast.Store()))
            case "STORE_SUBSCR" | "STORE_SLICE":
                self._store(self._subscript(name, ast.Store()))
            case "UNPACK_SEQUENCE":
                self._unpack(value)
            case "COPY":
                self.stack.append(self.stack[-value])
            case "SWAP":  # one with too little is about a loop's iterator
                if value <= len(self.stack):
                    self.stack[-1], self.stack[-value] = self.stack[-value], self.stack[-1]
            case "POP_TOP":
                is_returned = self._code[self._at - 2].name == "SWAP"
                self.statements += [ast.Expr(self._pop())] if self.stack and not is_returned else []
            case "KW_NAMES":
                self._keywords = value
            case "CALL":
                self._call(value)
            case "MAKE_FUNCTION":
                self._function(value)
            case "YIELD_VALUE":
                self._push(ast.Yield(self._pop()))
            case "LIST_APPEND":
                self.statements.append(ast.Expr(ast.Yield(self._pop())))
            case "RETURN_VALUE" | "RETURN_CONST":
                self.statements.append(
                    ast.Return(self._pop() if self.stack else ast.Constant(value))
                )
            case "RAISE_VARARGS":
                failure = self._pop()
                self.statements.append(
                    ast.Raise(_FAILURE if isinstance(failure, _Deferred) else failure)
                )
            case "DELETE_FAST":
                self.statements.append(ast.Delete([ast.Name(value, ast.Del())]))
            case "RETURN_GENERATOR":
                pass
            case _:
                raise NotImplementedError(name)


class _Deferred(NamedTuple):
    """What the next call is made into, from its one argument."""

    make: Callable[..., Any]


_FAILURE = ast.Name("AssertionError", ast.Load())


def _is_failure(body: list[Any]) -> bool:
    raised = body[0].exc if len(body) == 1 and isinstance(body[0], ast.Raise) else None
    return getattr(raised, "func", raised) is _FAILURE


def _without_last(body: list[Any], kind: type) -> list[Any]:
    return body[:-1] if body and isinstance(body[-1], kind) else body


def _slice(bounds: list[Any]) -> ast.Slice:
    return ast.Slice(*bounds, *[None] * (3 - len(bounds)))


def _items(node: Any) -> list[Any]:
    return list(node.elts if hasattr(node, "elts") else map(ast.Constant, node.value))


def _texts(parts: list[Any]) -> list[Any]:
    return [each for part in parts for each in getattr(part, "values", [part])]


def _comprehension(name: str, definition: Any, items: ast.expr) -> ast.expr:
    clauses: list[ast.comprehension] = []
    node = definition.body[0]
    while not isinstance(node, ast.Expr):
        if isinstance(node, ast.For):
            clauses.append(ast.comprehension(node.target, node.iter if clauses else items, [], 0))
        else:
            clauses[-1].ifs.append(node.test)
        node = node.body[0]
    return _COMPREHENSIONS[name](node.value.value, clauses)  # type: ignore[attr-defined]


def _arguments(code: types.CodeType) -> ast.arguments:
    names = iter(map(ast.arg, code.co_varnames))
    positional = [next(names) for _ in range(code.co_argcount)]
    named = [next(names) for _ in range(code.co_kwonlyargcount)]
    flags = inspect.CO_VARARGS, inspect.CO_VARKEYWORDS
    rest, table = (next(names) if code.co_flags & flag else None for flag in flags)
    split = code.co_posonlyargcount
    return ast.arguments(
        positional[:split], positional[split:], rest, named, [None] * len(named), table, []
    )


def decompile(code: types.CodeType) -> Any:
    instructions = instructions_of(code)
    body = _Block(instructions, None).run(0, len(instructions)).statements
    if code.co_name == "<lambda>":
        return ast.Lambda(_arguments(code), body[0].value, lineno=code.co_firstlineno)
    stored = {(each.name, each.value) for each in instructions if each.name.startswith("STORE_")}
    if names := [name for name in code.co_names if ("STORE_GLOBAL", name) in stored]:
        body.insert(0, ast.Global(names))
    if names := [name for name in code.co_freevars if ("STORE_DEREF", name) in stored]:
        body.insert(0, ast.Nonlocal(names))
    definition: Any = ast.parse("def f(): pass").body[0]
    definition.name, definition.args, definition.body = code.co_name, _arguments(code), body
    definition.lineno = code.co_firstlineno
    return definition


def with_places(node: Any, line: int) -> Any:
    """Gives all under a statement its line."""
    if "lineno" in node._attributes:
        line = node.lineno if isinstance(node, ast.stmt) and hasattr(node, "lineno") else line
        node.lineno, node.col_offset, node.end_col_offset = line, 0, 0
    ends = [
        getattr(with_places(child, line), "end_lineno", line)
        for child in ast.iter_child_nodes(node)
    ]
    if "lineno" in node._attributes:
        node.end_lineno = max([line, *ends])
    return node
