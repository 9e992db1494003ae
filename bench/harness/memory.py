"""The one kind of memory that every contender gets: aligned, on huge pages, already touched."""

import itertools
import math
import mmap
import re
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Arrays: TypeAlias = dict[str, Array]
Shape: TypeAlias = tuple[int, ...]

HUGE_PAGE = 2 << 20
CACHE_LINE = 64

# Arrays that all began on a huge page would compete for the same cache sets, so each starts an odd
# number of lines further on than the one before.
_offsets = itertools.cycle(range(CACHE_LINE, 16 * 75 * CACHE_LINE, 75 * CACHE_LINE))


def zeros(shape: Shape, dtype: DTypeLike = np.float32) -> Array:
    count = math.prod(shape)
    offset = next(_offsets)
    size = offset + count * np.dtype(dtype).itemsize + 2 * HUGE_PAGE
    pages = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE)
    pages.madvise(mmap.MADV_HUGEPAGE)
    offset += -np.frombuffer(pages, np.uint8).ctypes.data % HUGE_PAGE
    array = np.frombuffer(pages, dtype, count, offset).reshape(shape)
    array.fill(0)
    return array


def copy(source: Array) -> Array:
    array = zeros(source.shape, source.dtype)
    array[...] = source
    return array


def clear(*arrays: Array) -> None:
    for array in arrays:
        array.fill(0)


def uniform(shape: Shape, dtype: DTypeLike = np.float32, seed: int = 1) -> Array:
    """Floats in [0, 1), the same in every run."""
    array = zeros(shape, dtype)
    np.random.default_rng(seed).random(dtype=array.dtype, out=array)
    return array


def peak_bytes() -> int:
    """The most that this process has had resident."""
    # getrusage() would count the parent's memory too, as it was at the fork.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


class Padded:
    """An array with `margin` more cells at each end of every axis, whose rows stay aligned."""

    def __init__(self, shape: Shape, margin: int, dtype: DTypeLike = np.float32) -> None:
        line = CACHE_LINE // np.dtype(dtype).itemsize
        self.margin = margin
        self.lead = lead = math.ceil(margin / line) * line  # the cells before each row
        self.storage = zeros((*(n + 2 * margin for n in shape[:-1]), shape[-1] + 2 * lead), dtype)
        self.whole: Array = self.storage[..., lead - margin : lead + shape[-1] + margin]
        self.inner: Array = self.whole[tuple(slice(margin, margin + n) for n in shape)]

    def wrap(self) -> None:
        """Fills the margins of a 2-D array from its opposite edges."""
        whole, n = self.whole, self.margin
        whole[:, :n], whole[:, -n:] = whole[:, -2 * n : -n], whole[:, n : 2 * n]
        whole[:n], whole[-n:] = whole[-2 * n : -n], whole[n : 2 * n]
