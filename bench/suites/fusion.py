"""What small steps cost: a plan that has them, against a plan on Lockstep that does not."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.settings import Settings

PROBE = 9  # the last row and column that point_source.lk records


def pointwise(n: int, steps: int, calls: int, settings: Settings) -> Entrants:
    """With one step, the plans have no loop."""
    arrays = {"u": memory.uniform((n, n)), "b": memory.uniform((n, n), seed=2)}
    form, loop = ("once", {}) if steps == 1 else ("loop", {"steps": steps})
    one, eight = (
        Job(program("pointwise"), {**arrays, **loop}, ("u",), f"{kernels}_{form}", calls=calls)
        for kernels in ("one", "eight")
    )
    return {"one_kernel": one.contender, **eight.entrants(settings)}


def points(plan: str, n: int, steps: int, settings: Settings) -> Entrants:
    """A plan and its bare loop give different results, so each is checked against the interpreter,
    on the corner of the grid that can reach the probe."""

    def checked(job: Job, make: Callable[[int], Contender], threads: int) -> Contender:
        corner = replace(job, arguments={**job.arguments, "n": min(n, PROBE + steps + 1)})
        expected = corner.contender(threads, "backend=reference").results()
        return replace(make(threads), expected=expected)

    stencil = plan.partition("_")[0]
    arguments: dict[str, memory.Array | float] = {"n": n}
    if stencil == "wave":
        arguments |= {"at": np.array([[5, 5]], np.int32), "wavelet": memory.uniform((steps,))}
    else:
        arguments["steps"] = steps
    bare, full = (
        Job(program("point_source"), arguments, ("probe",), name, into_outputs=False)
        for name in (f"{stencil}_bare", plan)
    )
    entrants: Entrants = {"bare": partial(checked, bare, bare.contender)}
    for name, make in full.entrants(settings).items():
        entrants[name] = partial(checked, full, make)
    return entrants


def _points_row(plan: str, title: str, n: int = 4096, steps: int = 64) -> Row:
    title = f"{title}, {n}², {steps} steps"
    return Row(plan, title, n * n * steps / 1e9, "Gcell/s", partial(points, plan, n, steps))


def _pointwise_row(n: int, steps: int, calls: int = 1) -> Row:
    form, how_often = ("once", "once") if steps == 1 else ("loop", f"{steps:,} steps")
    return Row(
        f"pointwise_{form}_{n}",
        f"eight pointwise kernels on {n}², {how_often}",
        n * n * steps * calls / 1e9,
        "Gcell/s",
        partial(pointwise, n, steps, calls),
        Tolerance(1e-4),
    )


ROWS = [
    _pointwise_row(256, 1, calls=2000),
    _pointwise_row(8192, 1),
    _pointwise_row(256, 4096),
    _pointwise_row(8192, 8),
    _points_row("heat_source", "heat with `u[5, 5] += 1` and `emit u[9, 9]`"),
    _points_row("wave_source", "a wave with a point source"),
    _points_row("wave_receiver", "a wave with a receiver"),
]
