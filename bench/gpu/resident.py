"""Lockstep on the GPU as a contender, with its arrays resident there or moved for each run."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from bench.harness import lockstep, machine
from bench.harness.contest import Contender, Entrants
from bench.harness.memory import Array
from bench.harness.settings import Settings


@cache
def adapter() -> dict[str, Any]:
    """The chosen GPU's entry in `lockstep devices --json`."""
    devices = lockstep.form("")[0].devices().data
    if devices["no_gpu_reason"]:
        raise OSError(devices["no_gpu_reason"])
    return dict(next(gpu for gpu in devices["gpus"] if gpu["chosen"]))


def _uploaded(array: Array, variant: str) -> Any:
    element = "bool" if array.dtype == bool else f"{array.dtype.kind}{8 * array.itemsize}"
    extents, domain, index = (
        ", ".join(pattern.format(axis) for axis in range(array.ndim))
        for pattern in ("n{}", "i{0}: n{0}", "i{}")
    )
    source = f"kernel copy(a: {element}[{extents}]) -> {element} over ({domain})"
    program = lockstep.form(variant)[0].compile(
        f"{source} {{ return a[{index}]; }}", engine=lockstep.engine(variant, machine.CORES)
    )
    return program.copy(array, backend="webgpu", keep_on_device=True)


def contender(job: lockstep.Job, variant: str, threads: int) -> Contender:
    arguments = {
        name: _uploaded(value, variant) if isinstance(value, np.ndarray) else value
        for name, value in job.arguments.items()
    }
    resident = replace(
        job,
        arguments=arguments,
        options="backend=webgpu,keep",
        into_outputs=False,
        shares_engine=True,
    )
    return resident.contender(threads, variant)


def entrants(job: lockstep.Job, settings: Settings) -> Entrants:
    job = replace(job, shares_engine=True)
    found: Entrants = {
        name: partial(contender, job, variant) for name, variant in lockstep.forms(settings).items()
    }
    hosts = {"transfers": "backend=webgpu", "cpu": "", "auto": "backend=auto"}
    return found | {name: partial(job.contender, variant=each) for name, each in hosts.items()}
