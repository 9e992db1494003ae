"""What small steps cost: a plan that has them, against a plan on Lockstep that does not."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.settings import Settings

PROBE = 9  # the row and column that point_source.lk records


def pointwise(n: int, steps: int, calls: int, settings: Settings) -> Entrants:
    """With one step, the plans have no loop."""
    arrays = {"u": memory.uniform((n, n)), "b": memory.uniform((n, n), seed=2)}
    form, loop = ("once", {}) if steps == 1 else ("loop", {"steps": steps})
    one, eight = (
        Job(program("pointwise"), {**arrays, **loop}, ("u",), f"{kernels}_{form}", calls=calls)
        for kernels in ("one", "eight")
    )
    return {"one_kernel": one.contender, **eight.entrants(settings)}


def point_source(n: int, steps: int, settings: Settings) -> Entrants:
    """The two plans give different results, so each is checked against the interpreter, on the
    corner of the grid that can reach the probe."""

    def checked(job: Job, make: Callable[[int], Contender], threads: int) -> Contender:
        corner = replace(job, arguments={"n": min(n, PROBE + steps + 1), "steps": steps})
        expected = corner.contender(threads, "backend=reference").results()
        return replace(make(threads), expected=expected)

    bare, source = (
        Job(program("point_source"), {"n": n, "steps": steps}, ("probe",), plan, into_outputs=False)
        for plan in ("bare", "with_source")
    )
    entrants: Entrants = {"bare": partial(checked, bare, bare.contender)}
    for name, make in source.entrants(settings).items():
        entrants[name] = partial(checked, source, make)
    return entrants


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
    Row(
        "point_source",
        "heat 4096² with a point source and a probe, 64 steps",
        4096**2 * 64 / 1e9,
        "Gcell/s",
        partial(point_source, 4096, 64),
    ),
]
