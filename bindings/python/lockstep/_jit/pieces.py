"""Compiles parts of a function, so that Python can run each by itself.

Every variable of the function is a cell, and a piece is a closure over the ones that it uses. It
keeps the source's file and lines, so a traceback points to the user's code.
"""

import __future__

import ast
import copy
import types
from collections.abc import Sequence
from typing import Any

from lockstep._jit.liveness import SCOPES, names_read
from lockstep._jit.source import Source, codes_in
from lockstep._jit.values import Jump, Return

# The parameters of every piece.
CALLEE, BLOCK, ITEMS, SIGNALS = "<callee>", "<block>", "<items>", "<signals>"
SIGNAL_VALUES = Jump.BREAK, Jump.CONTINUE, Return


def _name(name: str) -> ast.Name:
    return ast.Name(name, ast.Load())


def _signal(at: int) -> ast.expr:
    return ast.Subscript(_name(SIGNALS), ast.Constant(at), ast.Load())


class _Rewriter(ast.NodeTransformer):
    """Jumps out of a piece become its result. With `follows`, the driver sees each callee."""

    def __init__(self, source: Source, follows: bool) -> None:
        self._source, self._follows, self._loops = source, follows, 0

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            return node
        changed = super().visit(node)
        return changed if changed is node else ast.copy_location(changed, node)

    def visit_Return(self, node: ast.Return) -> ast.stmt:
        value = self.visit(node.value) if node.value else ast.Constant(None)
        return ast.Return(ast.Call(_signal(2), [value], []))

    def visit_Break(self, node: ast.Break) -> ast.stmt:
        return node if self._loops else ast.Return(_signal(0))

    def visit_Continue(self, node: ast.Continue) -> ast.stmt:
        return node if self._loops else ast.Return(_signal(1))

    def visit_Global(self, node: ast.stmt) -> ast.stmt:
        return ast.Pass()

    def visit_Nonlocal(self, node: ast.stmt) -> ast.stmt:
        return ast.Pass()

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        return (
            self.generic_visit(ast.Assign([node.target], node.value)) if node.value else ast.Pass()
        )

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        orelse, node.orelse = [self.visit(each) for each in node.orelse], []
        self._loops += 1
        self.generic_visit(node)
        self._loops -= 1
        node.orelse = orelse
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        return self.visit_For(node)

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name) and node.func.id == "super" and not node.args:
            node.args = [_name("__class__"), _name(self._source.parameters[0])]
        elif self._follows:
            node.func = ast.Call(_name(CALLEE), [node.func], [])
        return node


def _function(name: str, parameters: Sequence[str], body: list[ast.stmt]) -> ast.stmt:
    definition: Any = ast.parse("def f(): pass").body[0]
    definition.name, definition.body = name, body
    definition.args.args = [ast.arg(each) for each in parameters]
    return definition  # type: ignore[no-any-return]


def _compile(source: Source, code: types.CodeType, body: list[ast.stmt]) -> types.CodeType:
    nodes = [node for statement in body for node in ast.walk(statement)]
    words = {getattr(node, field, "") for node in nodes for field in _NAME_FIELDS}
    words.update(node.name.partition(".")[0] for node in nodes if isinstance(node, ast.alias))
    words.update(*map(names_read, body), ["__class__"])
    words.update(name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names)
    shared = sorted(words & (source.locals | set(code.co_freevars)))
    declarations: list[ast.stmt] = [ast.Nonlocal(shared)] if shared else []
    declarations += [ast.Global(sorted(source.globals))] if source.globals else []
    piece = _function("<piece>", [CALLEE, BLOCK, ITEMS, SIGNALS], declarations + body)
    module = ast.fix_missing_locations(ast.Module([_function("outer", shared, [piece])], []))
    flags = code.co_flags & __future__.annotations.compiler_flag
    _, compiled, *_ = codes_in(compile(module, source.file, "exec", flags, dont_inherit=True))
    return _renamed(compiled, getattr(code, "co_qualname", code.co_name)).replace(
        co_name=code.co_name
    )


def _renamed(code: types.CodeType, name: str) -> types.CodeType:
    """Functions and classes that a piece defines are named as the whole function's would be."""

    def rename(constant: Any) -> Any:
        if isinstance(constant, types.CodeType):
            return _renamed(constant, name)
        is_name = isinstance(constant, str) and constant.startswith(_PREFIX)
        return name + constant.removeprefix(_PREFIX) if is_name else constant

    names = {
        field: rename(getattr(code, field)) for field in ["co_qualname"] if hasattr(code, field)
    }
    return code.replace(co_consts=tuple(map(rename, code.co_consts)), **names)


_PREFIX = "outer.<locals>.<piece>"
_NAME_FIELDS = ("id", "name", "asname", "rest")


def compile_statements(
    source: Source, code: types.CodeType, body: Sequence[ast.stmt], follows: bool
) -> types.CodeType:
    rewriter = _Rewriter(source, follows)
    return _compile(source, code, [rewriter.visit(copy.deepcopy(each)) for each in body])


def compile_expression(source: Source, code: types.CodeType, node: ast.expr) -> types.CodeType:
    value = _Rewriter(source, follows=True).visit(copy.deepcopy(node))
    return _compile(source, code, [ast.copy_location(ast.Return(value), node)])


def binding(loop: ast.For) -> ast.stmt:
    """Assigns the piece's items to the loop's target."""
    return ast.copy_location(ast.Assign([loop.target], _name(ITEMS)), loop.target)


def remainder(loop: ast.For | ast.While) -> ast.stmt:
    """The loop, over the piece's items."""
    rest = copy.copy(loop)
    if isinstance(rest, ast.For):
        rest.iter = _name(ITEMS)
    return rest


def compile_shell(source: Source, code: types.CodeType, node: ast.With | ast.Try) -> types.CodeType:
    """The statement, with the driver running its body."""
    shell = copy.copy(node)
    shell.body = []
    shell = _Rewriter(source, follows=True).visit(copy.deepcopy(shell))
    signal = ast.NamedExpr(ast.Name("<signal>", ast.Store()), ast.Call(_name(BLOCK), [], []))
    shell.body = [ast.copy_location(ast.If(signal, [ast.Return(_name("<signal>"))], []), node)]
    return _compile(source, code, [shell])
