"""Engines: the threads, memory and compiled code that programs share."""

import os
from dataclasses import asdict, dataclass

from lockstep import _native
from lockstep._errors import ArgumentError
from lockstep._findings import Findings


@dataclass(frozen=True, kw_only=True)
class Engine:
    """How programs are run, for those that need more than the defaults.

    Engines with equal settings are one engine, which lasts as long as the process.
    """

    threads: int | None = None
    """By default, as many as the affinity mask and the cgroup's CPU quota allow."""
    openmp: bool = False
    """Run on the process's OpenMP team instead of a pool of the engine's."""
    memory_limit: int | None = None
    """Bytes of arrays that the engine may hold, results among them."""
    cache: bool | str | os.PathLike[str] = True
    """Whether compiled code is kept on disk, or the folder for it."""
    perf_map: bool = False
    """Name compiled kernels for Linux perf."""
    adapter: int | str | None = None
    """A GPU, by its index or a part of its name."""
    gpu_in_flight: int | None = None
    """The most command buffers in flight."""
    compile_first: bool = False
    """Wait for machine code, even where interpreting a small call would be quicker."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if isinstance(value, int | float) and value < 0:
                raise ArgumentError(f"an engine's {name} cannot be negative")


_handles: dict[Engine, object] = {}


def engine_handle(engine: Engine) -> object:
    if engine in _handles:
        return _handles[engine]
    handle = _native.create_engine(
        engine.threads or 0,
        engine.openmp,
        int(engine.memory_limit or 0),
        engine.cache is False,
        None if isinstance(engine.cache, bool) else os.fspath(engine.cache),
        engine.perf_map,
        None if engine.adapter is None else str(engine.adapter),
        engine.gpu_in_flight or 0,
        engine.compile_first,
    )
    return _handles.setdefault(engine, handle)


def devices() -> Findings:
    """Lists the processor and the GPUs."""
    return Findings(*_native.list_devices(engine_handle(Engine())))
