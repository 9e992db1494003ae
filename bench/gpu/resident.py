"""Lockstep on the GPU as a contender, with its arrays resident there or moved for each run."""

import json
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_void_p
from functools import cache, partial
from typing import Any

import numpy as np

from bench.harness import lockstep
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array
from bench.harness.settings import Settings

WEBGPU, JSON = 1, 1  # in lk_backend and lk_format
OPTIONS = lockstep.Options(backend=WEBGPU)
TYPE_NAMES = ("f32", "f64", "i32", "u32", "i64", "u8", "bool")


@cache
def _engine() -> c_void_p:
    """One for the whole process, since an array stays on the device of the engine that made it."""
    engine = c_void_p()
    library = lockstep.load(OPTIONS.library)
    if library.lk_engine_create(None, byref(engine)):
        raise lockstep.LockstepError(library.lk_last_error().decode())
    return engine


@cache
def adapter() -> dict[str, Any]:
    """The chosen GPU's entry in `lockstep devices --json`."""
    library, findings = lockstep.load(OPTIONS.library), c_void_p()
    library.lk_findings_text.restype = c_char_p
    library.lk_engine_devices(_engine(), byref(findings))
    devices = json.loads(library.lk_findings_text(findings, JSON))
    library.lk_findings_free(findings)
    if devices["no_gpu_reason"]:
        raise lockstep.LockstepError(devices["no_gpu_reason"])
    return dict(next(gpu for gpu in devices["gpus"] if gpu["chosen"]))


class Run(lockstep.Run):
    def _engine(self, threads: int) -> c_void_p:
        return _engine()

    def set_resident(self, arguments: Mapping[str, Array | float]) -> None:
        for name, value in arguments.items():
            if not isinstance(value, np.ndarray):
                self.set({name: value})
                continue
            copier = Run(_copying_kernel(value), "copy", 0, OPTIONS)
            copier.set({"a": value})
            copier.execute()
            array = copier._create("array", "lk_run_result_array", copier._run, b"result")
            self._call("lk_run_set_array", self._run, name.encode(), array)


def _copying_kernel(array: Array) -> str:
    element, axes = TYPE_NAMES[lockstep.TYPES.index(array.dtype)], range(array.ndim)
    extents, domain, index = (
        ", ".join(pattern.format(axis) for axis in axes) for pattern in ("n{}", "i{0}: n{0}", "i{}")
    )
    return (
        f"kernel copy(a: {element}[{extents}]) -> {element} over ({domain}){{ return a[{index}]; }}"
    )


def contender(job: lockstep.Job, variant: str, resident: bool, _threads: int) -> Contender:
    source = (lockstep.PROGRAMS / f"{job.program}.lk").read_text()
    run = Run(source, job.plan, 0, OPTIONS.but(variant))
    if resident:
        run.set_resident(job.arguments)
    else:
        run.set(job.arguments)
        for name in job.results:
            run.provide_output(name)

    def schedule() -> str:
        return run.describe().partition("; ")[2]

    return Contender(run.execute, lambda: {r: run.result(r) for r in job.results}, note=schedule)


def entrants(job: lockstep.Job, settings: Settings) -> Entrants:
    forms = {"lockstep": ("", True), "transfers": ("", False), "unoptimised": ("off=all", True)}
    forms |= {f"variant:{variant}": (variant, True) for variant in settings.variants}
    return {name: partial(contender, job, *form) for name, form in forms.items()}
