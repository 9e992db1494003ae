"""The stand-in for a value while a traced function's calls are being recorded."""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from lockstep._errors import TraceError


class Owner(Protocol):
    """What a handle needs of its recording."""

    name: str
    is_open: bool

    def evaluate(self) -> None: ...


class Handle:
    """An array or scalar in a traced function.

    It cannot be read until the function has ended. One that is kept after that acts as its value.
    """

    __slots__ = ("__weakref__", "_origin", "_owner", "_slot", "_value", "dtype", "ndim")

    def __init__(
        self, owner: Owner, origin: tuple[str, ...], slot: int, dtype: np.dtype[Any], ndim: int
    ) -> None:
        self._owner: Owner | None = owner
        """None once `_value` may be read."""
        self._origin = origin
        """An argument's name, or the names of a result and its plan."""
        self._slot = slot
        self._value: Any = None
        self.dtype: np.dtype[Any] = dtype
        self.ndim: int = ndim

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an argument. That of a computed array is not known until the plan runs."""
        return tuple(np.shape(self._measurable()))

    def __len__(self) -> int:
        return len(self._measurable())

    def __repr__(self) -> str:
        if self._owner is None:
            return repr(self._value)
        return f"<handle for {self._describe()}: {self.ndim}-D {self.dtype}>"

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a handle has no attribute '{name}'")
        return getattr(self._read(f"use .{name} of"), name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        array = np.asarray(self._read("read"), dtype)
        return array.copy() if copy else array

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.getitem, ([self._read("copy")], 0)

    def _describe(self) -> str:
        names = " from ".join(f"'{name}'" for name in self._origin)
        return names if len(self._origin) > 1 else f"the argument {names}"

    def _measurable(self) -> Any:
        return self._read("ask for the shape of") if self._value is None else self._value

    def _read(self, action: str) -> Any:
        if self._owner is not None and self._owner.is_open:
            raise TraceError(
                f"cannot {action} {self._describe()}: '{self._owner.name}' is traced, so this is a "
                "handle, which has no value yet. Pass it to a kernel or return it; to branch on "
                "data, write that part as a plan"
            )
        if self._owner is not None:
            self._owner.evaluate()
        return self._value


def _forward(action: str, method: str, function: Callable[..., Any]) -> None:
    """Gives handles a special method, which applies `function` to their values."""

    def forwarded(*operands: Any) -> Any:
        return function(*(x._read(action) if isinstance(x, Handle) else x for x in operands))

    setattr(Handle, f"__{method}__", forwarded)


def _reflected(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    return lambda right, left: function(left, right)


def _add_special_methods() -> None:
    for action, methods in {
        "compare": "lt le gt ge eq ne",
        "read": "index getitem contains",
        "write to": "setitem",
        "compute with": "neg pos abs invert",
    }.items():
        for method in methods.split():
            _forward(action, method, getattr(operator, method))
    functions: list[Callable[..., Any]] = [float, int, complex, round, iter, format, str]
    for function in functions:
        _forward("read", function.__name__, function)
    _forward("branch on", "bool", bool)
    arithmetic = "add sub mul matmul truediv floordiv mod pow and or xor lshift rshift"
    for method in arithmetic.split():
        binary = getattr(operator, f"__{method}__")
        _forward("compute with", method, binary)
        _forward("compute with", f"r{method}", _reflected(binary))
        _forward("compute with", f"i{method}", getattr(operator, f"__i{method}__"))


_add_special_methods()
