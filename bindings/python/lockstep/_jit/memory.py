"""How NumPy's arrays lie in memory: as views of buffers, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lockstep._jit.nodes import Index, Indices, Shape, fixed

Real = NDArray[Any]


def layout(array: Real) -> tuple[Any, ...]:
    flags = array.flags
    return array.dtype, array.shape, array.strides, flags.writeable, flags.aligned


def in_memory_order(array: Real) -> Real:
    """The array with its axes in the order of their strides."""
    if array.flags.c_contiguous:
        return array
    return array.transpose(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))


def owner_of(array: Real) -> Real:
    base = array.base
    return in_memory_order(base if type(base) is np.ndarray else array)


def offset_in(array: Real, memory: Real) -> int:
    return 0 if array is memory else array.ctypes.data - memory.ctypes.data


def overlaps_itself(array: Real) -> bool:
    reach = array.itemsize
    for stride, extent in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if extent > 1 and stride < reach:
            return True
        reach += stride * (extent - 1)
    return False


def own_indices(array: Real) -> Indices:
    """The array as a view of `in_memory_order(array)`."""
    axes = list(range(array.ndim))
    if not array.flags.c_contiguous:
        axes.sort(key=lambda axis: -abs(array.strides[axis]))
    return tuple(fixed(0) if array.shape[axis] == 1 else Index(axis, 1, 0) for axis in axes)


def indices_in(array: Real, memory: Real) -> Indices | None:
    """The array as a view of a dense one, if slices and a transpose can make it so."""
    offset = offset_in(array, memory)
    is_inside = 0 <= offset < memory.nbytes and offset % memory.itemsize == 0
    if array.dtype != memory.dtype or not (memory.flags.c_contiguous and memory.ndim and is_inside):
        return None
    starts = map(int, np.unravel_index(offset // memory.itemsize, memory.shape))
    indices = [fixed(start) for start in starts]
    for axis, (extent, stride) in enumerate(zip(array.shape, array.strides, strict=True)):
        if extent == 1:
            continue
        for along, (room, pitch) in enumerate(zip(memory.shape, memory.strides, strict=True)):
            start, step = indices[along].start, stride // pitch
            is_free = indices[along].axis is None and stride and stride % pitch == 0
            if is_free and 0 <= start + step * (extent - 1) < room:
                indices[along] = Index(axis, step, start)
                break
        else:
            return None
    return tuple(indices)


def view_of(memory: Real, shape: Shape, indices: Indices, shifts: Sequence[int]) -> Real:
    """The view with these indices. `shifts` has the sum of each one's terms."""
    key: list[Any] = []
    for index, shift in zip(indices, shifts, strict=True):
        start = int(index.start) + shift
        if index.axis is None:
            key.append(start)
        else:
            stop = start + int(index.step) * shape[index.axis]
            key.append(slice(start, stop if stop >= 0 else None, int(index.step)))
    axes = [index.axis for index in indices if index.axis is not None]
    view = memory[(*key, ...)].transpose(sorted(range(len(axes)), key=axes.__getitem__))
    return view[(*(slice(None) if axis in axes else None for axis in range(len(shape))), ...)]


def are_apart(written: int, *arrays: Real) -> bool:
    """Whether the first few arrays, which are written, share memory with no other."""
    if all(array.flags.owndata for array in arrays):
        return len(set(map(id, arrays))) == len(arrays)
    return not any(
        np.may_share_memory(array, other) and np.shares_memory(array, other)
        for at, array in enumerate(arrays[:written])
        for other in arrays[at + 1 :]
    )
