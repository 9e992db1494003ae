"""Times one contender on one program, in a process of its own, since the peers need other NumPys.

Prints its figures as JSON. NumPy saves its results in FOLDER, and the others are checked on those.
"""

import copy
import json
import runpy
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from bench.harness.memory import peak_bytes
from bench.jit import inputs, programs

Function = Callable[..., Any]
SHORTEST_TIMING = 0.02
ENOUGH_SECONDS = 0.5


def _in_the_language(function: Function) -> Function:
    program = import_module("lockstep").load(Path(__file__).with_name("solvers.lk"))
    plan = program[function.__name__]
    names = [port.name for port in plan.parameters]
    places = [names.index(port.name) for port in plan.results]
    return lambda *arguments: plan(*arguments, out=tuple(arguments[at] for at in places))


def _in_jax(function: Function) -> Function:
    jax = import_module("jax")
    compiled = jax.jit(getattr(import_module("bench.jit.with_jax"), function.__name__))
    return lambda *arguments: jax.block_until_ready(compiled(*arguments))


def _in_numba(is_parallel: bool) -> Callable[[Function], Function]:
    def make(function: Function) -> Any:
        is_cached = function.__name__ != inputs.LONG
        return import_module("bench.jit.with_numba").compiled(function, is_parallel, is_cached)

    return make


CONTENDERS: dict[str, Callable[[Function], Function]] = {
    "numpy": lambda function: function,
    "jit": lambda function: import_module("lockstep").jit(function),
    "lk": _in_the_language,
    "numba": _in_numba(is_parallel=False),
    "numba_parallel": _in_numba(is_parallel=True),
    "jax": _in_jax,
    "dace": lambda function: import_module("bench.jit.with_dace").compiled(function),
}


def _check(contender: str, results: list[Any], saved: Path) -> None:
    arrays = [np.asarray(each) for each in results if np.ndim(each)]
    if contender == "numpy":
        np.savez(saved, *arrays)
        return
    with np.load(saved) as expected:
        for actual, wanted in zip(arrays, expected.values(), strict=False):
            if not np.abs(actual - wanted).max() <= 1e-9 * np.abs(wanted).max():
                raise SystemExit(f"{contender}'s result differs from NumPy's")


def _seconds(function: Function, arguments: list[Any], calls: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(calls):
        result = function(*arguments)
    return (time.perf_counter() - start) / calls, result


def main(contender: str, name: str, folder: str, rounds: str) -> None:
    if name == inputs.LONG:
        path = Path(folder, "long.py")
        path.write_text(inputs.long_function())
        plain = runpy.run_path(str(path))[name]
    else:
        plain = getattr(programs, name)
    function, make = CONTENDERS[contender](plain), inputs.ALL[name]
    place: Function = import_module("jax").device_put if contender == "jax" else list
    arguments = place(make())
    first, returned = _seconds(function, arguments, 1)
    figures = {"first": first, "bytes": peak_bytes(), "seconds": first}
    _check(
        contender, list(returned) if contender == "jax" else arguments, Path(folder, f"{name}.npz")
    )
    original, spent = make(), 0.0
    for _ in range(0 if contender == "numpy" and first > ENOUGH_SECONDS else int(rounds)):
        calls = max(1, int(SHORTEST_TIMING / figures["seconds"]))
        seconds, _ = _seconds(function, place(copy.deepcopy(original)), calls)
        figures["seconds"], spent = min(figures["seconds"], seconds), spent + seconds
        if spent > ENOUGH_SECONDS:
            break
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
