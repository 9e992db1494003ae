"""The programs under `numba.njit`, changed only where Numba refuses them."""

import types
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from bench.jit import programs


def shortest_paths(d: Any) -> None:
    for k in range(d.shape[0]):
        for i in numba.prange(d.shape[0]):
            d[i] = np.minimum(d[i], d[i, k] + d[k])


def laplacian(f: Any) -> Any:
    h, w = f.shape
    ring = np.empty((h + 2, w + 2))
    ring[1:-1, 1:-1], ring[0, 1:-1], ring[-1, 1:-1] = f, f[-1], f[0]
    ring[1:-1, 0], ring[1:-1, -1] = f[:, -1], f[:, 0]
    return ring[:-2, 1:-1] + ring[2:, 1:-1] + ring[1:-1, :-2] + ring[1:-1, 2:] - 4 * f


def compiled(function: Any, is_parallel: bool, is_cached: bool) -> Callable[..., Any]:
    """Its helpers are decorated too."""
    names = {**function.__globals__, "numba": numba}
    changed = {"shortest_paths": shortest_paths, "laplacian": laplacian}
    for name, plain in (names | changed).items():
        if isinstance(plain, types.FunctionType):
            copy = types.FunctionType(plain.__code__, names)
            copy.__qualname__ += "_parallel" * is_parallel  # which names its cache
            copy.__module__ = programs.__name__
            names[name] = numba.njit(parallel=is_parallel, fastmath=True, cache=is_cached)(copy)
    return names[function.__name__]  # type: ignore[no-any-return]
