"""Which variables of a function may still be read. An array that no such name holds is not made."""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

Names = frozenset[str]

_DEFERRED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef, ast.GeneratorExp)
SCOPES = (*_DEFERRED, ast.ListComp, ast.SetComp, ast.DictComp)


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes under this one, but not those inside another scope."""
    pending = [node]
    while pending:
        yield (each := pending.pop())
        if not isinstance(each, SCOPES):
            pending += ast.iter_child_nodes(each)


def names_read(node: ast.AST) -> Names:
    """A word in a string counts, since numexpr and pandas look those up in their caller."""
    names: set[str] = set()
    for each in ast.walk(node):
        match each:
            case ast.Name(ctx=ast.Load() | ast.Del()):
                names.add(each.id)
            case ast.AugAssign(target=ast.Name(id=name)):
                names.add(name)
            case ast.Call(args=[ast.Constant(value=str(text)), *_], func=function):
                if ast.unparse(function).endswith(("evaluate", "query")):
                    names.update(
                        "".join(c if c.isalnum() or c == "_" else " " for c in text).split()
                    )
    return frozenset(names)


def _names_captured(scope: ast.AST) -> Names:
    if not isinstance(scope, ast.FunctionDef | ast.Lambda):
        return names_read(scope)
    body = scope.body if isinstance(scope.body, list) else [scope.body]
    nodes = [node for part in body for node in own_nodes(part)]
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own.update(each.arg for each in scope.args.args)
    shared = (name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names)
    return names_read(scope) - own.difference(shared)


def _names_replaced(target: ast.AST) -> Names:
    if isinstance(target, ast.Tuple | ast.List):
        return frozenset().union(*map(_names_replaced, target.elts))
    return frozenset([target.id] if isinstance(target, ast.Name) else [])


class _Jumps(NamedTuple):
    """What is live where each kind of jump lands."""

    at_break: Names
    at_continue: Names
    always: Names


class Liveness:
    def __init__(self, body: Sequence[ast.stmt]) -> None:
        self.before: dict[ast.stmt, Names] = {}
        self.after: dict[ast.stmt, Names] = {}
        self.at_return: dict[ast.stmt, Names] = {}
        self.at_head: dict[ast.stmt, Names] = {}
        """Of a loop: where it decides whether to go round again."""
        inner = [n for each in body for n in ast.walk(each) if isinstance(n, _DEFERRED)]
        self.captured: Names = frozenset().union(*map(_names_captured, inner))
        self._reads: dict[ast.AST, Names] = {}
        self._block(body, self.captured, _Jumps(frozenset(), frozenset(), self.captured))

    def _read(self, node: ast.AST) -> Names:
        if node not in self._reads:
            self._reads[node] = names_read(node)
        return self._reads[node]

    def _block(self, body: Sequence[ast.stmt], live: Names, jumps: _Jumps) -> Names:
        for statement in reversed(body):
            self.after[statement], self.at_return[statement] = live | jumps.always, jumps.always
            live = self.before[statement] = self._statement(statement, live, jumps) | jumps.always
        return live

    def _statement(self, statement: ast.stmt, live: Names, jumps: _Jumps) -> Names:
        match statement:
            case ast.Assign(targets=targets):
                return live.difference(*map(_names_replaced, targets)) | self._read(statement)
            case ast.Return():
                return self._read(statement)
            case ast.Break():
                return jumps.at_break
            case ast.Continue():
                return jumps.at_continue
            case ast.If(test=test, body=body, orelse=orelse):
                either = self._block(body, live, jumps) | self._block(orelse, live, jumps)
                return either | self._read(test)
            case ast.For() | ast.While():
                return self._loop(statement, live, jumps)
            case ast.With(body=body) | ast.Try(body=body):
                # An exception may lead from anywhere in it to a handler, or past its end.
                parts = [each for each in ast.iter_child_nodes(statement) if each not in body]
                always = live.union(*jumps, *map(self._read, parts))
                return self._block(body, always, jumps._replace(always=always))
        return live.union(self._read(statement), *(jumps if _is_compound(statement) else ()))

    def _loop(self, loop: ast.For | ast.While, live: Names, jumps: _Jumps) -> Names:
        each_round = self._read(loop.test if isinstance(loop, ast.While) else loop.target)
        replaced = _names_replaced(loop.target) if isinstance(loop, ast.For) else frozenset()
        head, last = self._block(loop.orelse, live, jumps) | each_round | jumps.always, None
        while head != last:
            last = head
            head |= self._block(loop.body, head, _Jumps(live, head, jumps.always)) - replaced
        self.at_head[loop] = head
        return head | self._read(loop.iter) if isinstance(loop, ast.For) else head


def _is_compound(statement: ast.stmt) -> bool:
    return hasattr(statement, "body") or isinstance(statement, ast.Match)
