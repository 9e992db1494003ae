"""A plan's parameters and results, and the Python signature and tuple that stand for them."""

import functools
import inspect
import keyword
from collections import namedtuple
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from lockstep._values import DTYPES


@dataclass(frozen=True)
class Port:
    """A parameter or result of a plan."""

    name: str
    dtype: np.dtype[Any]
    ndim: int
    declared: str
    """Its type as the source has it, such as "f32[h, w]"."""
    default: complex | None
    streamed: bool
    """Whether it is a result that the plan appends to with `emit`."""


def make_port(
    name: str, type_number: int, ndim: int, declared: str, default: complex | None, streamed: bool
) -> Port:
    dtype = DTYPES[type_number]
    if isinstance(default, float):
        default = float(str(dtype.type(default)))  # 0.2, which rounds to the same f32
    return Port(name, dtype, ndim, declared, default, streamed)


def python_names(names: Sequence[str]) -> list[str]:
    """The names, with an underscore after each that Python reserves, as in `lambda_`."""
    spellings = []
    for name in names:
        spelling = name
        while keyword.iskeyword(spelling) or (spelling != name and spelling in names):
            spelling += "_"
        spellings.append(spelling)
    return spellings


class _Declared(str):
    """An annotation that shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


def make_signature(parameters: Sequence[Port], results: Sequence[Port]) -> inspect.Signature:
    names = python_names([port.name for port in parameters])
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    listed: list[inspect.Parameter] = []
    for name, port in zip(names, parameters, strict=True):
        if port.default is None and listed and listed[-1].default is not inspect.Parameter.empty:
            kind = inspect.Parameter.KEYWORD_ONLY
        default = inspect.Parameter.empty if port.default is None else port.default
        annotation = _Declared(port.declared)
        listed.append(inspect.Parameter(name, kind, default=default, annotation=annotation))
    if "out" not in names:
        listed.append(inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None))
    returned = ", ".join(port.name for port in results)
    return inspect.Signature(
        listed, return_annotation=_Declared(returned if len(results) == 1 else f"({returned})")
    )


@functools.cache
def results_type(names: tuple[str, ...]) -> Any:
    """The named tuple for these results. Another process can make it again, so it pickles."""
    made = cast(Any, namedtuple)("Results", python_names(names), rename=True)
    made.__reduce__ = lambda self: (_make_results, (names, tuple(self)))
    return made


def _make_results(names: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return results_type(names)(*values)
