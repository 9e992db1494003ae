"""Finds the syntax of a function, and makes sure that it is what the function runs."""

import ast
import contextlib
import copy
import functools
import inspect
import linecache
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator
from typing import Any

from lockstep._jit.bytecode import does_the_same
from lockstep._jit.decompile import decompile, with_places
from lockstep._jit.liveness import Liveness, own_nodes
from lockstep._jit.tape import UnsupportedError

Definition = ast.FunctionDef | ast.Lambda

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


class Source:
    """One function's statements and names."""

    def __init__(self, definition: Definition, file: str) -> None:
        self.definition, self.file = definition, file
        self.name = getattr(definition, "name", "<lambda>")
        if isinstance(definition, ast.Lambda):
            self.body = [ast.copy_location(ast.Return(definition.body), definition.body)]
        else:
            self.body = definition.body  # type: ignore[assignment]
        nodes = [node for statement in self.body for node in own_nodes(statement)]
        self.is_generator = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in nodes)
        self.globals = {n for node in nodes if isinstance(node, ast.Global) for n in node.names}
        shared = {n for node in nodes if isinstance(node, ast.Nonlocal) for n in node.names}
        self.parameters = [arg.arg for arg in _parameters(definition.args)]
        bound = {name for node in nodes for name in _names_bound(node)}
        targets = [node.target for node in nodes if isinstance(node, ast.For | ast.AugAssign)]
        self.counters = {target.id for target in targets if isinstance(target, ast.Name)}
        self.locals = bound.union(self.parameters) - self.globals - shared

    @functools.cached_property
    def liveness(self) -> Liveness:
        return Liveness(self.body)

    def binder(
        self, defaults: tuple[Any, ...] | None, keyword_defaults: dict[str, Any] | None
    ) -> Callable[..., tuple[Any, ...]]:
        """A function with the same parameters, which returns their values."""
        function = types.FunctionType(self._binder_code, {}, None, defaults)
        function.__kwdefaults__ = keyword_defaults
        return function

    @functools.cached_property
    def _binder_code(self) -> types.CodeType:
        arguments = copy.deepcopy(self.definition.args)
        arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
        for parameter in _parameters(arguments):
            parameter.annotation = None
        names = "".join(f"{name}, " for name in self.parameters)
        return next(codes_in(compile(f"lambda {ast.unparse(arguments)}: ({names})", "", "eval")))


def _parameters(arguments: ast.arguments) -> list[ast.arg]:
    rest = [each for each in (arguments.vararg, arguments.kwarg) if each]
    return [*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs, *rest]


def _names_bound(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store() | ast.Del()):
            return [name]
        case ast.alias():
            return [(node.asname or node.name).partition(".")[0]]
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return [each.target.id for each in ast.walk(node) if isinstance(each, ast.NamedExpr)]
    bound = getattr(node, "name", None) or getattr(node, "rest", None)
    return [bound] if isinstance(bound, str) else []


def codes_in(code: types.CodeType) -> Iterator[types.CodeType]:
    """The functions defined in some code, each before those in it."""
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from codes_in(constant)


@functools.lru_cache(maxsize=32)
def _parse(text: str, file: str) -> tuple[list[Definition], list[types.CodeType]]:
    tree, flags = ast.parse(text, file), ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    codes = list(codes_in(compile(tree, file, "exec", flags, dont_inherit=True)))
    return [node for node in ast.walk(tree) if isinstance(node, Definition)], codes


def _text_of(function: types.FunctionType) -> str:
    file = function.__code__.co_filename
    if file == "<string>" and sys.argv[:1] == ["-c"]:
        return sys.orig_argv[-len(sys.argv)]
    linecache.checkcache(file)
    return "".join(linecache.getlines(file, function.__globals__))


def _first_line(definition: Definition) -> int:
    return min(node.lineno for node in [definition, *getattr(definition, "decorator_list", ())])


def _find(function: types.FunctionType) -> Definition:
    code = function.__code__
    place = code.co_firstlineno, code.co_name
    try:
        definitions, codes = _parse(_text_of(function), code.co_filename)
    except SyntaxError:
        definitions, codes = [], []
    found = [d for d in definitions if (_first_line(d), getattr(d, "name", "<lambda>")) == place]
    twins = [each for each in codes if (each.co_firstlineno, each.co_name) == place]
    has_rewritten_asserts = any(name.startswith("@py") for name in code.co_varnames)
    with contextlib.suppress(Exception):  # bytecode differs from release to release
        is_found = len(found) == len(twins) == 1
        if is_found and (has_rewritten_asserts or does_the_same(twins[0], code)):
            return found[0]
        return _from_bytecode(code)
    raise UnsupportedError("its source is missing or has changed; put it in a file")


def _from_bytecode(code: types.CodeType) -> Definition:
    definition = with_places(decompile(code), code.co_firstlineno)
    module: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}): 0")
    is_lambda = isinstance(definition, ast.Lambda)
    module.body[0].body = [with_places(ast.Expr(definition), 1) if is_lambda else definition]
    if code.co_name not in code.co_freevars and not is_lambda:
        module.body[0].body.insert(0, with_places(ast.Global([code.co_name]), 1))
    _, twin, *_ = codes_in(compile(module, code.co_filename, "exec", dont_inherit=True))
    if not does_the_same(twin, code):
        raise UnsupportedError
    return definition  # type: ignore[no-any-return]


_sources: dict[tuple[str, types.CodeType], Source | str] = {}


def source_of(function: types.FunctionType) -> Source:
    code = function.__code__
    key = code.co_filename, code
    if key not in _sources:
        try:
            _sources[key] = _checked_source(function)
        except UnsupportedError as error:
            _sources[key] = str(error)
    found = _sources[key]
    if isinstance(found, str):
        raise UnsupportedError(found)
    return found


def _sees_frame(call: ast.Call) -> bool:
    if isinstance(call.func, ast.Name):
        bare = ("locals", "vars", "dir", "breakpoint", "currentframe")
        return call.func.id in ("eval", "exec") or (call.func.id in bare and not call.args)
    return getattr(call.func, "attr", None) in ("_getframe", "currentframe", "set_trace")


def _checked_source(function: types.FunctionType) -> Source:
    code = function.__code__
    if code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
        raise UnsupportedError("it is a coroutine")
    definition = _find(function)
    for node in ast.walk(definition):
        if isinstance(node, ast.Call) and _sees_frame(node):
            raise UnsupportedError(f"it looks at its own variables: `{ast.unparse(node.func)}`")
        name = getattr(node, "attr", None) or getattr(node, "id", None) or getattr(node, "arg", "")
        if name and name.startswith("__") and not name.endswith("__"):
            raise UnsupportedError(f"it uses the private name `{name}`")
    return Source(definition, code.co_filename)


def package_of(function: types.FunctionType) -> str:
    return str(function.__globals__.get("__name__")).partition(".")[0]


def is_followed(function: Any, package: str) -> bool:
    """Whether calls of it are looked into: those of installed libraries are not, but for one."""
    if type(function) is not types.FunctionType:
        return False
    file, home = function.__code__.co_filename, package_of(function)
    is_library = file.startswith((*_LIBRARIES, "<frozen")) or home in ("numpy", "lockstep")
    return home == package or not is_library
