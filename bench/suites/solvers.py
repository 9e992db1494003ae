"""Whole solvers as users write them, each against hand-written OpenMP C.

Each folder of bench/solvers is a row. bench/README.md says what a folder holds."""

import ctypes
import platform
import runpy
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import machine, memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job
from bench.harness.memory import Array
from bench.harness.records import Record
from bench.harness.settings import Settings

# These have a mean of their own, which compares across versions however many solvers are added.
CORE = ("acoustic_pml", "batch", "converge", "euler", "ghost_cells", "lbm", "multigrid", "rgb")
FOLDERS = sorted(
    (plan.parent for plan in machine.BENCH.glob("solvers/*/plan.lk")),
    key=lambda folder: (folder.name not in CORE, folder.name),
)
# Without the first two, gcc does not vectorise square roots or selects between quotients.
FLAGS = ("-fno-math-errno", "-fno-trapping-math") + (
    ("-mprefer-vector-width=512",) if platform.machine() == "x86_64" else ()
)


def in_c(folder: Path, inputs: Mapping[str, Any], result: Array, threads: int) -> Callable[[], Any]:
    library = native.library(folder / "rival.c", flags=FLAGS)
    library.rival.restype = ctypes.c_double
    native.set_threads(threads)
    arguments: list[object] = []
    for value in inputs.values():
        if isinstance(value, np.ndarray):
            arguments += [value, *value.shape]
        else:
            arguments.append(ctypes.c_double(value) if isinstance(value, float) else value)
    return native.bind(library.rival, *arguments, result)


def inputs_of(problem: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: memory.copy(value) if isinstance(value, np.ndarray) else value
        for name, value in problem["inputs"]().items()
    }


def rival(folder: Path, job: Job, lockstep: Callable[[int], Contender], threads: int) -> Contender:
    (name,) = job.results
    like = lockstep(threads).results()[name]  # only the plan knows the result's shape
    result = memory.zeros(like.shape, like.dtype)
    run = in_c(folder, job.arguments, result, threads)
    return Contender(run, lambda: {name: result}, times_itself=True)


def entrants(folder: Path, problem: Mapping[str, Any], settings: Settings) -> Entrants:
    job = Job(folder / "plan.lk", inputs_of(problem), (problem["RESULT"],))
    lockstep = cache(job.contender)
    openmp = partial(rival, folder, job, lockstep)
    return {"openmp": openmp, **job.entrants(settings), "lockstep": lockstep}


def row(folder: Path) -> Row:
    problem = runpy.run_path(str(folder / "problem.py"))
    make = partial(entrants, folder, problem)
    title, tolerance = problem.get("TITLE", folder.name), Tolerance(problem["TOLERANCE"])
    return Row(folder.name, title, 1e-3, "ms", make, tolerance, is_cost=True)


def sets(records: Sequence[Record]) -> dict[str, list[Record]]:
    """The records that each mean is taken over, by the name that readers see."""
    core = [record for record in records if record.row in CORE]
    if len(core) == len(records):
        return {"core solvers": core}
    return ({"core solvers": core} if core else {}) | {"solvers in all": list(records)}


ROWS = [row(folder) for folder in FOLDERS]
