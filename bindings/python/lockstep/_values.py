"""Turns what users pass into arrays that the library can read or write."""

import inspect
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lockstep._errors import ArgumentError, ConversionWarning

# In the order of lk_type.
DTYPES = tuple(map(np.dtype, ("float32", "float64", "int32", "uint32", "int64", "uint8", "bool")))
MOST_AXES = 8


def is_array(value: object) -> bool:
    """Whether the value has array memory to share, as a list or a number has not."""
    if isinstance(value, np.generic):
        return False
    if any(hasattr(type(value), name) for name in ("__array__", "__dlpack__")):
        return True
    try:
        memoryview(value)  # type: ignore[arg-type]
    except TypeError:
        return hasattr(value, "__array_interface__")
    return True


def as_array(value: Any, name: str) -> NDArray[Any]:
    """The value as NumPy sees it, in the same memory if it has any."""
    if np.ma.is_masked(value):
        raise ArgumentError(f"'{name}' has masked elements; choose their values with filled()")
    try:
        if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
            return np.from_dlpack(value)
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArgumentError(f"'{name}' cannot be read as an array: {error}") from error


def as_argument(value: Any, name: str, type_number: int, declared: str) -> NDArray[Any]:
    """A dense, aligned array of the parameter's type. A scalar has no axes."""
    array, dtype = as_array(value, name), DTYPES[type_number]
    if array.dtype.kind == "O" and isinstance(value, int):
        raise ArgumentError(f"'{name}: {declared}' cannot hold {value}")
    if array.dtype.kind not in "biuf" or array.ndim > MOST_AXES:
        given = f"a {array.ndim}-D array of {array.dtype}" if array.ndim else repr(value)
        raise ArgumentError(f"wrong type: '{name}: {declared}' was given {given}")
    if array.dtype.newbyteorder("=") == dtype:
        return np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED"))
    converted = _convert(array, dtype, f"'{name}: {declared}'")
    if array.ndim and is_array(value):
        message = f"'{name}: {declared}' was given {array.dtype}, which was copied to {dtype}"
        warnings.warn(message, ConversionWarning, stacklevel=_levels_to_user())
    return converted


def _convert(array: NDArray[Any], dtype: np.dtype[Any], parameter: str) -> NDArray[Any]:
    """A float may be rounded but may not overflow. Anything else must stay what it is."""
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        if array.dtype.kind == dtype.kind == "f":
            lost = np.isinf(converted) & ~np.isinf(array)
        else:
            lost = (converted.astype(array.dtype) != array) | ((converted < 0) != (array < 0))
    if lost.any():
        index = np.unravel_index(np.argmax(lost), array.shape)
        place = f", at {list(map(int, index))}" if array.ndim else ""
        raise ArgumentError(f"{parameter} cannot hold {array[index]}{place}")
    return converted


def _levels_to_user() -> int:
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


def as_output(value: Any, name: str) -> NDArray[Any] | None:
    """A NumPy array over the memory that the caller gave for a result."""
    if value is None or isinstance(value, np.ndarray):
        return value
    if not is_array(value):
        raise ArgumentError(f"the output for '{name}' must be an array, not {type(value).__name__}")
    return as_array(value, name)
