"""Runs a solver once in a process of its own, and prints its time from source and how far its
resident memory grew. Importing Lockstep or Numba counts towards neither."""

import json
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import lockstep, native
from bench.harness.contest import Tolerance, WrongResultError, disagreement
from bench.harness.memory import Array, peak_bytes
from bench.suites import solvers

Solve = Callable[[dict[str, Any]], Array]


def _in_lockstep(variant: str, folder: Path, result: str, threads: int) -> Solve:
    lockstep.form(variant)

    def solve(inputs: dict[str, Any]) -> Array:
        job = lockstep.Job(folder / "plan.lk", inputs, (result,))
        plan = job.compiled(threads, variant)
        return job.named(plan, plan(**inputs))[result]

    return solve


def _in_numba(folder: Path, threads: int) -> Solve:
    import numba  # which only this contender needs

    numba.set_num_threads(threads)
    solve = runpy.run_path(str(folder / "with_numba.py"))["solve"]
    return lambda inputs: solve(**inputs)


def _in_c(folder: Path, like: Array, threads: int) -> Solve:
    def solve(inputs: dict[str, Any]) -> Array:
        result = np.zeros(like.shape, like.dtype)
        solvers.in_c(folder, inputs, result, threads)()
        return result

    return solve


def main(name: str, folder: Path, saved: Path, threads: int) -> None:
    problem = runpy.run_path(str(folder / "problem.py"))
    expected = np.load(saved / "expected.npy", mmap_mode="r")  # not resident until it is compared
    native.flush_subnormals()
    if name == "openmp":
        solve = _in_c(folder, expected, threads)
    elif name == "numba":
        solve = _in_numba(folder, threads)
    else:
        solve = _in_lockstep(name.partition(":")[2], folder, problem["RESULT"], threads)

    before = peak_bytes()
    with np.load(saved / "inputs.npz") as arrays:
        inputs = {key: value if value.ndim else value.item() for key, value in arrays.items()}
    start = time.perf_counter()
    result = solve(inputs)
    milliseconds = round(1000 * (time.perf_counter() - start), 1)
    grown = peak_bytes() - before

    if fault := disagreement(result, expected, Tolerance(problem["TOLERANCE"])):
        raise WrongResultError(f"{name}: {fault}")
    print(json.dumps({"milliseconds": milliseconds, "bytes": grown}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]), int(sys.argv[4]))
