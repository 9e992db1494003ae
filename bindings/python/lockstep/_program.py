"""Programs: a compiled source, whose attributes are its plans and kernels."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from lockstep._code import Code, Math, Recipe, compile_code
from lockstep._engine import Engine
from lockstep._errors import advice
from lockstep._options import Options, changed
from lockstep._plan import Plan
from lockstep._ports import python_names


class Program:
    """A compiled source. `program.heat` or `program["heat"]` is its plan or kernel of that name.

    It has no attributes of its own, so that no name is taken. Iterating gives the names.
    """

    def __init__(self, code: Code, options: Options) -> None:
        self.__recipe = (code, options)
        self.__plans = {entry.name: Plan(code, i, options) for i, entry in enumerate(code.entries)}
        vars(self).update(zip(python_names(list(self.__plans)), self.__plans.values(), strict=True))

    def __getitem__(self, name: str) -> Plan:
        if name not in self.__plans:
            raise KeyError(self.__describe_missing(name))
        return self.__plans[name]

    def __getattr__(self, name: str) -> Plan:
        raise AttributeError(self.__describe_missing(name))

    def __describe_missing(self, name: str) -> str:
        return f"the program has no plan or kernel called '{name}'{advice(name, self.__plans)}"

    def __iter__(self) -> Iterator[str]:
        return iter(self.__plans)

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, self.__recipe

    def __repr__(self) -> str:
        return "\n".join(["<lockstep.Program>", *(f"  {plan!r}" for plan in self.__plans.values())])


def _spell(value: object) -> str:
    """A define's value as the language writes it."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, list | tuple | np.ndarray):
        return f"[{', '.join(map(_spell, value))}]"
    if isinstance(value, type | np.dtype):
        dtype = np.dtype(value)
        return "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    return str(value)


def _spelt(defines: Mapping[str, object] | None) -> tuple[str, ...]:
    return tuple(f"{key}={_spell(value)}" for key, value in (defines or {}).items())


def compile(
    source: str | bytes,
    *,
    name: str = "<source>",
    math: Math = "fast",
    defines: Mapping[str, object] | None = None,
    imports: Mapping[str, str | bytes] | None = None,
    engine: Engine | None = None,
    **options: Any,
) -> Program:
    """Checks a source. Machine code is made once a kernel has work enough.

    `name` stands for the file in messages. `defines` overrides constants and type aliases, as in
    `{"RADIUS": 2, "real": np.float64}`. `imports` has the text of each file that it imports, by its
    path: no file is read. The other keywords are the `Options` of all its plans.
    """
    texts = tuple(
        (path, text.encode() if isinstance(text, str) else text)
        for path, text in (imports or {}).items()
    )
    code = compile_code(engine or Engine(), Recipe(source, name, math, _spelt(defines), texts))
    return Program(code, changed(Options(), options))


def load(
    path: str | os.PathLike[str],
    *,
    math: Math = "fast",
    defines: Mapping[str, object] | None = None,
    engine: Engine | None = None,
    **options: Any,
) -> Program:
    """Reads a .lk file and those that it imports, and compiles them as `compile` does."""
    recipe = Recipe(Path(path).read_bytes(), os.fspath(path), math, _spelt(defines))
    code = compile_code(engine or Engine(), recipe, reads_files=True)
    return Program(code, changed(Options(), options))
