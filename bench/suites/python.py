"""The cost of calling a tiny plan from Python, against a Numba function with the same arguments."""

import timeit
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench.harness import lockstep
from bench.harness.contest import Contender, Entrants, Row
from bench.harness.settings import Settings

CALLS = 20_000


def _calling(statement: str, make: Callable[[int], Any], threads: int) -> Contender:
    a = np.arange(16, dtype=np.float32)
    names = {"function": make(threads), "a": a, "out": np.zeros_like(a)}
    timer = timeit.Timer(statement, globals=names)
    return Contender(
        partial(timer.timeit, CALLS), lambda: {"b": eval(statement, names)}, expected={"b": 2 * a}
    )


def entrants(statement: str, settings: Settings) -> Entrants:
    def in_numba(_threads: int) -> Any:
        numba = import_module("bench.peers.with_numba")
        return numba.scale_into if "out" in statement else numba.scale

    job = lockstep.Job(lockstep.program("tiny"), {}, ())
    makers: dict[str, Callable[[int], Any]] = {
        name: partial(job.compiled, variant=variant)
        for name, variant in lockstep.forms(settings).items()
    }
    ours = {name: partial(_calling, statement, make) for name, make in makers.items()}
    # Numba is quicker with its output as a positional argument, which it has no need to name.
    return {**ours, "numba": partial(_calling, statement.replace("out=", ""), in_numba)}


ROWS = [
    Row(name, title, CALLS / 1e9, "ns", partial(entrants, statement), is_cost=True)
    for name, title, statement in (
        ("call", "a call from Python on 16 floats", "function(a, 2.0)"),
        ("call_keyword", "the call with a keyword", "function(a, factor=2.0)"),
        ("call_out", "the call with `out=`", "function(a, 2.0, out=out)"),
    )
]
