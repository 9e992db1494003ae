"""Times each solver as an exported library, beside the JIT. Their bits are compared first."""

import argparse
import ctypes
import runpy
import statistics
import subprocess
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness import lockstep, machine, memory, native, package
from bench.harness.contest import Contender, Entrants, Row, attempt
from bench.harness.settings import Settings
from bench.suites import solvers

LIBRARIES = ("-lm", "-pthread")


def export(source: Path, name: str) -> Path:
    """The static library, which is kept until Lockstep or the source changes."""
    library = machine.BUILD / "exports" / name / f"lib{source.stem}.a"
    newest = max(path.stat().st_mtime for path in (source, package.LIBRARY))
    if not library.exists() or library.stat().st_mtime < newest:
        command = (machine.BUILD / "lockstep", "export", source, "--into", library.parent)
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return library


def to_c(port: Any, value: Any) -> Any:
    """An array's struct is its address and then its extents."""
    if isinstance(value, np.ndarray):
        return (ctypes.c_int64 * (1 + value.ndim))(value.ctypes.data, *value.shape)
    return np.ctypeslib.as_ctypes_type(port.dtype)(value)


def exported(folder: Path, job: lockstep.Job, jit: Contender, threads: int) -> Contender:
    whole = ("-Wl,--whole-archive", str(export(job.path, folder.name)), "-Wl,--no-whole-archive")
    shared = Path(whole[1]).with_suffix(".so")
    subprocess.run([native.CC, "-shared", *whole, *LIBRARIES, "-o", shared], check=True)
    library, plan = ctypes.CDLL(str(shared)), job.compiled(threads)
    results = {name: memory.zeros(a.shape, a.dtype) for name, a in jit.results().items()}
    arguments = [to_c(port, job.arguments.get(port.name, port.default)) for port in plan.parameters]
    for port in plan.results:
        result = results.get(port.name)
        is_scalar = result is not None and result.ndim == 0
        arguments.append(result if result is None or is_scalar else to_c(port, result))
    run = native.bind(library[f"plan_{plan.name}"], *arguments, (ctypes.c_int64 * 2)(threads))
    if run():
        library.plan_last_error.restype = ctypes.c_char_p
        raise RuntimeError(library.plan_last_error().decode())
    library.plan_last_report.restype = ctypes.POINTER(ctypes.c_char_p)
    reason = library.plan_last_report()[1] or b""
    return Contender(run, lambda: results, note=reason.decode())


def entrants(folder: Path, problem: Mapping[str, Any], _: Settings) -> Entrants:
    inputs = {
        name: memory.copy(value) if isinstance(value, np.ndarray) else value
        for name, value in problem["inputs"]().items()
    }
    job = lockstep.Job(folder / "plan.lk", inputs, (problem["RESULT"],))
    jit = job.contender(machine.CORES)
    return {"lockstep": lambda _: jit, "exported": partial(exported, folder, job, jit)}


def first_result() -> str:
    library = export(lockstep.program("heat"), "heat")
    program = library.with_name("first_result")
    source = machine.BENCH / "export" / "first_result.c"
    flags = ("-O2", "-s", f"-I{machine.ROOT}", f"-I{library.parent}", "-lm", "-pthread")
    subprocess.run([native.CC, source, library, *flags, "-o", program], check=True)
    median = statistics.median(float(subprocess.check_output([program])) for _ in range(51))
    return f"heat: first result in {median:.2f} ms, from {program.stat().st_size // 1000} kB"


def main() -> int:
    parser = argparse.ArgumentParser("./dev bench export", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SOLVER", help="default: all")
    parser.add_argument("--rounds", type=int, default=3, help="0 only compares the bits")
    arguments = parser.parse_args()
    folders = {folder.name: folder for folder in solvers.FOLDERS}
    if unknown := set(arguments.names) - set(folders):
        parser.error(f"there is no solver called {min(unknown)!r}")

    print(machine.describe(), first_result(), sep="\n")
    ratios, has_failed = [], False
    for name in arguments.names or folders:
        make = partial(entrants, folders[name], runpy.run_path(str(folders[name] / "problem.py")))
        row = Row(name, name, 1e-3, "ms", make, is_cost=True)
        record = attempt(row, Settings(arguments.rounds), machine.CORES)
        has_failed |= not record
        if record and arguments.rounds:
            jit, own = (min(record.samples[each]) for each in ("lockstep", "exported"))
            ratios.append(own / jit)
            print(f"{name}: {own:.1f} ms, {own / jit:.2f} of the JIT's time", end=" ")
        elif record:
            print(f"{name}: the same bits", end=" ")
        print(record.notes.get("exported", "") if record else "", flush=True)
    if ratios:
        print(f"geometric mean: {statistics.geometric_mean(ratios):.2f} of the JIT's time")
    return int(has_failed)


if __name__ == "__main__":
    sys.exit(main())
