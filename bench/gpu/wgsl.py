"""Hand-written WGSL as a contender: one step for each dispatch, through baseline.c."""

import ctypes
from collections.abc import Callable, Sequence
from ctypes import c_size_t, c_void_p
from functools import cache
from pathlib import Path
from weakref import finalize

import numpy as np

from bench.gpu import resident
from bench.harness import machine
from bench.harness.contest import Contender
from bench.harness.memory import Array, Shape

SHADERS = Path(__file__).parent / "shaders"


class Dispatch(ctypes.Structure):
    _fields_ = (("pipeline", c_void_p), ("group", c_void_p), ("workgroups", ctypes.c_uint32 * 3))


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(machine.BUILD / "libbench_wgsl.so"))
    for function in (library.baseline_buffer, library.baseline_pipeline, library.baseline_group):
        function.restype = c_void_p
    library.baseline_open.restype, library.baseline_run.restype = ctypes.c_bool, ctypes.c_float
    if not library.baseline_open(c_size_t(resident.adapter()["index"])):
        raise OSError("the baseline could not open the GPU")
    return library


class Buffer:
    """A copy of an array on the GPU, in which a byte takes a whole word."""

    def __init__(self, like: Array, filled: bool = True) -> None:
        self._shape, self._dtype = like.shape, like.dtype
        self._stored = np.dtype(np.uint32) if like.itemsize == 1 else like.dtype
        self._bytes = c_size_t(like.size * self._stored.itemsize)
        data = like.astype(self._stored, copy=False).ctypes if filled else None
        self.handle = c_void_p(_library().baseline_buffer(data, self._bytes))
        finalize(self, _library().baseline_free, self.handle)

    def read(self) -> Array:
        array = np.empty(self._shape, self._stored)
        _library().baseline_read(self.handle, array.ctypes, self._bytes)
        return array.astype(self._dtype, copy=False)


class Shader:
    """Its sizes and scalars are constants. The workgroup, (WIDTH, HEIGHT), divides the domain."""

    def __init__(self, name: str, domain: Shape, workgroup: Shape, **scalars: float) -> None:
        constants = {"N": domain[0], "WIDTH": workgroup[0], "HEIGHT": workgroup[1], **scalars}
        text = "".join(f"const {key.upper()} = {value};\n" for key, value in constants.items())
        text += (SHADERS / f"{name}.wgsl").read_text()
        self._pipeline = c_void_p(_library().baseline_pipeline(text.encode()))
        x, y, z = (*domain, 1, 1)[:3]
        self._workgroups = (x // workgroup[0], y // workgroup[1], z)

    def on(self, *buffers: Buffer) -> Dispatch:
        handles = (c_void_p * len(buffers))(*(buffer.handle for buffer in buffers))
        group = _library().baseline_group(self._pipeline, handles, c_size_t(len(buffers)))
        dispatch = Dispatch(self._pipeline, group, self._workgroups)
        dispatch.buffers = buffers
        return dispatch


def submission(dispatches: Sequence[Dispatch], result: Buffer) -> Callable[[], float]:
    """A call that runs them, and returns the first element of `result`."""
    packed = (Dispatch * len(dispatches))(*dispatches)
    return lambda: _library().baseline_run(packed, c_size_t(len(dispatches)), result.handle)


def contender(dispatches: Sequence[Dispatch], results: dict[str, Buffer]) -> Contender:
    run = submission(dispatches, next(iter(results.values())))
    return Contender(run, lambda: {name: buffer.read() for name, buffer in results.items()})
