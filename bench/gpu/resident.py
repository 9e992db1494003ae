"""Lockstep on the GPU as a contender, with its arrays resident there or moved for each run."""

import ctypes
from collections.abc import Callable
from ctypes import c_double, c_size_t, c_void_p
from functools import cache, partial
from typing import Any
from weakref import finalize

import numpy as np

from bench.harness import lockstep, machine, native
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array, Arrays
from bench.harness.settings import Settings


@cache
def adapter() -> dict[str, Any]:
    """The chosen GPU's entry in `lockstep devices --json`."""
    devices = lockstep.form("")[0].devices().data
    if devices["no_gpu_reason"]:
        raise OSError(devices["no_gpu_reason"])
    return dict(next(gpu for gpu in devices["gpus"] if gpu["chosen"]))


def _copying_kernel(element: str, rank: int) -> str:
    extents, domain, index = (
        ", ".join(pattern.format(axis) for axis in range(rank))
        for pattern in ("n{}", "i{0}: n{0}", "i{}")
    )
    return (
        f"kernel copy(a: {element}[{extents}]) -> {element} over ({domain}){{ return a[{index}]; }}"
    )


def _create(library: ctypes.CDLL, job: lockstep.Job, variant: str) -> c_void_p:
    module, options = lockstep.form(variant)
    disabled = sum(1 << module._options.OPTIMISATIONS.index(n) for n in options.get("disable", ()))
    tile = (ctypes.c_int * 4)(*reversed(options.get("tile", ())))
    library.resident_create.restype = c_void_p
    source, plan = job.path.read_bytes(), job.plan and job.plan.encode()
    return c_void_p(
        library.resident_create(source, plan, disabled, options.get("tile_depth", 0), tile)
    )


def _set_array(library: ctypes.CDLL, run: c_void_p, name: str, array: Array) -> None:
    element = f"{array.dtype.kind}{8 * array.itemsize}"
    texts = (text.encode() for text in (name, _copying_kernel(element, array.ndim), element))
    library.resident_set_array(run, *texts, array.ndim, array.ctypes.shape, array.ctypes)


def _resident(
    job: lockstep.Job, variant: str, moving: Callable[[int, str], Contender], threads: int
) -> Contender:
    """The same plan with transfers gives the shapes of the results, and the schedule."""
    twin = moving(threads, f"backend=webgpu,{variant}")
    flags = (f"-I{machine.INCLUDE}", f"-Wl,--filter={lockstep.library(variant)}")
    library = native.library(machine.BENCH / "gpu" / "resident.c", flags=flags)
    run = _create(library, job, variant)
    for name, value in job.arguments.items():
        if isinstance(value, np.ndarray):
            _set_array(library, run, name, value)
        else:
            library.resident_set_number(run, name.encode(), c_double(value))

    def results() -> Arrays:
        arrays = {name: np.empty_like(like) for name, like in twin.results().items()}
        for name, array in arrays.items():
            library.resident_read(run, name.encode(), array.ctypes, c_size_t(array.nbytes))
        return arrays

    schedule = twin.note.partition("; ")[2]
    contender = Contender(partial(library.resident_execute, run), results, note=schedule)
    finalize(contender, library.resident_free, run)
    return contender


def entrants(job: lockstep.Job, settings: Settings) -> Entrants:
    moving = cache(job.contender)
    found: Entrants = {
        name: partial(_resident, job, variant, moving)
        for name, variant in lockstep.forms(settings).items()
    }
    return found | {"transfers": lambda threads: moving(threads, "backend=webgpu,")}
