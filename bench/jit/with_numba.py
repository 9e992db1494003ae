"""The programs under `numba.njit`: in loops where they have such a form, or else as they are."""

import types
from collections.abc import Callable
from typing import Any

import numba

from bench.jit import in_loops


def compiled(function: Any, is_parallel: bool, is_cached: bool) -> Callable[..., Any]:
    """Its helpers are decorated too. Only what has a `prange` is worth compiling for threads."""
    has_loops = hasattr(in_loops, function.__name__)
    names = dict(vars(in_loops) if has_loops else function.__globals__)
    for name, plain in names.items():
        if isinstance(plain, types.FunctionType):
            copy = types.FunctionType(plain.__code__, names)
            copy.__qualname__ += "_parallel" * is_parallel  # which names its cache
            copy.__module__ = in_loops.__name__
            names[name] = numba.njit(
                parallel=is_parallel and ("prange" in plain.__code__.co_names or not has_loops),
                fastmath=True,
                error_model="numpy",
                cache=is_cached,
            )(copy)
    return names[function.__name__]  # type: ignore[no-any-return]
