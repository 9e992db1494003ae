"""Compiled code with what it was made from, so that another process can make it again."""

import contextlib
import functools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

from lockstep import _native
from lockstep._engine import Engine, engine_handle
from lockstep._errors import choice
from lockstep._ports import Port, make_port

Math = Literal["fast", "strict"]


class Recipe(NamedTuple):
    source: str | bytes
    name: str
    math: Math
    defines: tuple[str, ...]
    imports: tuple[tuple[str, bytes], ...] = ()
    """The text of each file that it may import, by its path."""


@dataclass(frozen=True)
class Entry:
    """One plan or kernel of some code."""

    name: str
    is_kernel: bool
    parameters: tuple[Port, ...]
    results: tuple[Port, ...]


class Code:
    """An lk_program. One that was traced has no recipe."""

    def __init__(self, engine: Engine, handle: object, recipe: Recipe | None = None) -> None:
        self.engine, self.handle, self.recipe = engine, handle, recipe
        self.entries: list[Entry] = []
        while described := _native.describe_plan(handle, len(self.entries)):
            name, is_kernel, *lists = described
            parameters, results = (tuple(make_port(*port) for port in ports) for ports in lists)
            self.entries.append(Entry(name, is_kernel, parameters, results))

    def __reduce__(self) -> tuple[Any, ...]:
        if self.recipe is None:
            raise TypeError("a traced plan cannot be pickled, but its function can")
        return _unpickle, (self.engine, self.recipe)


def compile_code(engine: Engine, recipe: Recipe, reads_files: bool = False) -> Code:
    """The files that are read join the recipe, so that another process need not find them."""
    math = choice("math", recipe.math, ("fast", "strict"))
    texts = dict(recipe.imports)

    def find(encoded: bytes) -> bytes | None:
        path = os.fsdecode(encoded)
        if reads_files and path not in texts:
            with contextlib.suppress(FileNotFoundError):
                texts[path] = Path(path).read_bytes()
        return texts.get(path)

    name, defines = os.fsencode(recipe.name), list(recipe.defines)
    handle = _native.compile(engine_handle(engine), recipe.source, name, math, defines, find)
    return Code(engine, handle, recipe._replace(imports=tuple(texts.items())))


# A pool's worker is sent the same plan with each task, and should compile it once.
@functools.lru_cache(maxsize=16)
def _unpickle(engine: Engine, recipe: Recipe) -> Code:
    return compile_code(engine, recipe)
