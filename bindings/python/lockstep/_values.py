"""Turns what users pass into arrays that the library can read, without changing a value."""

import inspect
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lockstep._errors import ArgumentError, ConversionWarning

# In the order of lk_type.
DTYPES = tuple(
    map(
        np.dtype,
        ("f4", "f8", "i4", "u4", "i8", "u1", "?", "i1", "i2", "u2", "u8", "f2", "c8", "c16"),
    )
)
MOST_AXES = 8
# How other libraries' arrays decline to be read or written.
FOREIGN_ERRORS = (BufferError, LookupError, RuntimeError, TypeError, ValueError)

_NUMBERS = frozenset((bool, int, float, complex, *(dtype.type for dtype in DTYPES)))
# Each float type that a kernel takes holds every integer up to this.
_ALWAYS_EXACT = 2**11

_Masks = list[tuple[tuple[int, ...], Any]]


def is_array(value: object) -> bool:
    """Whether the value offers its elements as an array, as a list or a number does not."""
    if isinstance(value, np.generic | list | tuple):
        return False
    if any(hasattr(type(value), name) for name in ("__array__", "__dlpack__")):
        return True
    try:
        memoryview(value)  # type: ignore[arg-type]
    except TypeError:
        return hasattr(value, "__array_interface__")
    return True


def import_array(value: Any) -> NDArray[Any]:
    """What an array of any library gives to NumPy. It may be a copy, or have a mask."""
    if hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray):
        return np.from_dlpack(value)
    return np.asanyarray(memoryview(value) if isinstance(value, bytes) else value)


def _unwrap(value: Any, index: tuple[int, ...], masks: _Masks) -> Any:
    """The value as numbers and plain arrays, in nested lists. NumPy alone would drop the masks.

    Masked elements become 0, and each mask goes into `masks` with the index of its array.
    """
    if is_array(value):
        imported = import_array(value)
        array = np.asarray(imported)
        masked = value if np.ma.is_masked(value) else imported
        if not np.ma.is_masked(masked) or array.dtype.kind not in "biufc":
            return array
        masks.append((index, np.ma.getmask(masked)))
        return np.where(masks[-1][1], np.zeros((), array.dtype), array)
    is_sequence = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    if not is_sequence or isinstance(value, str | Mapping | np.generic):
        return value
    items = value if isinstance(value, list | tuple) else [value[i] for i in range(len(value))]
    if _NUMBERS.issuperset(map(type, items)):
        return items
    return [_unwrap(item, (*index, i), masks) for i, item in enumerate(items)]


def _read(value: Any, name: str, masks: _Masks) -> tuple[NDArray[Any], Any]:
    """The value as one array, and the parts that it was made of if they may differ in type."""
    try:
        parts = _unwrap(value, (), masks)
        array = np.asarray(parts)
    except FOREIGN_ERRORS as error:
        raise ArgumentError(f"'{name}' cannot be read as an array: {error}") from error
    if array.ndim == 2 and hasattr(value, "astype") and len(set(getattr(value, "dtypes", ()))) > 1:
        return array, value.astype(object)  # a DataFrame
    return array, parts if isinstance(parts, list | tuple) else None


def as_argument(value: Any, name: str, type_number: int, declared: str) -> NDArray[Any]:
    """A dense, aligned array of the parameter's type. A scalar has no axes."""
    dtype, parameter = DTYPES[type_number], f"'{name}: {declared}'"
    masks: _Masks = []
    array, parts = _read(value, name, masks)
    if array.dtype.kind == "O" and isinstance(value, int):
        _refuse(parameter, value, 0, ())
    if array.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf") or array.ndim > MOST_AXES:
        given = f"a {array.ndim}-D array of {array.dtype}" if array.ndim else repr(value)
        raise ArgumentError(f"wrong type: {parameter} was given {given}")
    if parts is not None and array.dtype.kind in "fc":
        converted = _convert_mixture(array, parts, dtype, parameter)
    else:
        converted = _convert(array, dtype, parameter)
    _mark_missing(converted, masks, parameter)
    if array.ndim and array.dtype.newbyteorder("=") != dtype and is_array(value):
        message = f"{parameter} was given {array.dtype}, which was copied to {dtype}"
        warnings.warn(message, ConversionWarning, stacklevel=_levels_to_user())
    return converted


def _mark_missing(array: NDArray[Any], masks: _Masks, parameter: str) -> None:
    """Puts NaN where the masks are set. With any mask, the array is a copy of what was given."""
    for index, mask in masks:
        if array.dtype.kind not in "fc":
            place = [*index, *map(int, np.argwhere(mask)[0])]
            raise ArgumentError(
                f"{parameter} has no NaN for masked elements{f', as at {place}' if place else ''}; "
                "choose their values with filled()"
            )
        part: Any = (*index, ...)
        np.copyto(array[part], np.nan, where=mask)


def _convert(array: NDArray[Any], dtype: np.dtype[Any], parameter: str) -> NDArray[Any]:
    if array.dtype.newbyteorder("=") == dtype:
        return np.require(array, dtype, ("C_CONTIGUOUS", "ALIGNED"))
    with np.errstate(all="ignore"):
        converted = array.astype(dtype, order="C")
        lost = _lost(array, converted)
    if lost.any():
        position = int(np.argmax(lost))
        _refuse(parameter, array.flat[position], position, array.shape)
    return converted


def _lost(given: NDArray[Any], converted: NDArray[Any]) -> Any:
    """Where a value changed. A float may be rounded to another float, but may not overflow."""
    if converted.dtype.kind == "c":
        lost = _lost(given.real, converted.real)
        return lost | _lost(given.imag, converted.imag) if given.dtype.kind == "c" else lost
    if given.dtype.kind == converted.dtype.kind == "f":
        return np.isinf(converted) & ~np.isinf(given)
    lost = (converted.astype(given.dtype) != given) | ((converted < 0) != (given < 0))
    # A float out of range casts to an arbitrary integer, which may survive the round trip.
    for floats, integers in ((given, converted), (converted, given)):
        if floats.dtype.kind == "f" and integers.dtype.kind in "iu":
            end = float(np.iinfo(integers.dtype).max + 1)
            lost |= np.isinf(floats) | (floats >= np.array(end, floats.dtype))
    return lost


def _convert_mixture(
    array: NDArray[Any], parts: Any, dtype: np.dtype[Any], parameter: str
) -> NDArray[Any]:
    """Converts floats among which there were integers, taking the large ones from `parts`."""
    large = np.flatnonzero(np.abs(array.real, dtype=np.float64) > _ALWAYS_EXACT)
    items = np.array(parts, object).ravel()[large] if large.size else ()
    integers = {
        position: int(item)
        for position, item in zip(large.tolist(), items, strict=True)
        if not isinstance(item, float) and np.asarray(item).dtype.kind not in "fc"
    }
    if not integers:
        return _convert(array, dtype, parameter)
    others = array.copy()
    others.flat[list(integers)] = 0
    converted = _convert(others, dtype, parameter)
    for position, integer in integers.items():
        with np.errstate(all="ignore"):
            held = np.array(integer).astype(dtype)
        if held.item() != integer:
            _refuse(parameter, integer, position, array.shape)
        converted.flat[position] = held
    return converted


def _refuse(parameter: str, value: object, position: int, shape: tuple[int, ...]) -> NoReturn:
    place = f", at {list(map(int, np.unravel_index(position, shape)))}" if shape else ""
    raise ArgumentError(f"{parameter} cannot hold {value}{place}")


def _levels_to_user() -> int:
    level, frame = 0, inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level
