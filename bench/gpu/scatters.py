"""Scatters, reductions along axes and ragged rows, each beside a plain form of the same bytes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.gpu import resident
from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job
from bench.harness.memory import Array, Shape
from bench.harness.settings import Settings
from bench.suites.scatters import CUBE, NODES, PARTICLES, SQUARE, WEIGHTS, graph

PROGRAM = Path(__file__).with_suffix(".lk")
TIMES = 100

Forms = tuple[Job, Job | None]  # the row's own, and the plain one


def _often(kernel: str, **arguments: Array | int) -> Job:
    return Job(PROGRAM, {**arguments, "times": TIMES}, ("b",), f"{kernel}_often")


def _reduction(kernel: str, shape: Shape) -> Forms:
    a = memory.uniform(shape)
    return _often(kernel, a=a), _often("whole", a=a.reshape(SQUARE))


def _walk(rows: int) -> Forms:
    a = memory.uniform(SQUARE)
    return _often("walk_columns", a=a.ravel(), rows=rows), _often("whole", a=a)


def _move(kernel: str) -> Forms:
    a = memory.uniform(SQUARE)
    return _often(kernel, a=a), _often("flip", a=a)


def _steps(plan: str, plain: str, result: str, n: int) -> Forms:
    job = Job(PROGRAM, {"a": memory.uniform((n, n)), "steps": TIMES}, (result,), plan)
    return job, replace(job, plan=plain)


def _deposit(g: int) -> Forms:
    px, py = (memory.copy(g * memory.uniform((PARTICLES,), seed=seed)) for seed in (1, 2))
    return _often("cloud", px=px, py=py, g=g), _often("nearest", px=px, py=py, g=g)


def _bincount() -> Forms:
    at = np.random.default_rng(1).integers(0, NODES, WEIGHTS, np.int32)
    return _often("weigh", at=at, weight=memory.uniform(at.shape, np.float64), bins=NODES), None


def _ragged(kernel: str) -> Forms:
    """The plain form has the same entries, in rows of equal length."""
    starts, columns, _ = graph(NODES)
    even = np.linspace(0, len(columns), len(starts)).astype(np.int32)
    rest = {"columns": columns, "v": memory.uniform((NODES,), np.float64)}
    if kernel == "product":
        rest["values"] = memory.uniform(columns.shape, np.float64)
    return _often(kernel, starts=starts, **rest), _often(kernel, starts=even, **rest)


def _checked(job: Job, threads: int) -> Contender:
    """The CPU gives the right result. Two calls come to the same as any even number."""
    brief = {"times": 2} if "times" in job.arguments else {}
    right = replace(job, arguments={**job.arguments, **brief}).contender(threads).results()
    return replace(resident.contender(job, "", threads), expected=right)


def _entrants(forms: Callable[[], Forms], _: Settings) -> Entrants:
    jobs = zip(("lockstep", "plain_form"), forms(), strict=True)
    return {name: partial(_checked, job) for name, job in jobs if job}


FORMS: dict[str, tuple[str, Callable[[], Forms]]] = {
    "row_sums": ("4096² summed to `b[y]`", partial(_reduction, "row_sums", SQUARE)),
    "column_sums": ("4096² summed to `b[x]`", partial(_reduction, "column_sums", SQUARE)),
    "row_maxima": ("4096², maxima to `b[y]`", partial(_reduction, "row_maxima", SQUARE)),
    "short_rows": ("2^22 rows of 4 summed", partial(_reduction, "row_sums", (2**22, 4))),
    "along_y": ("256³ summed to `b[z, x]`", partial(_reduction, "along_y", CUBE)),
    "along_z_and_x": ("256³ summed to `b[y]`", partial(_reduction, "along_z_and_x", CUBE)),
    "walk_columns": ("65,536 loops down columns of 256", partial(_walk, 256)),
    "transpose": ("4096² transposed", partial(_move, "turn")),
    "store_turned": ("4096² stored transposed", partial(_move, "store_turned")),
    "store_reversed": ("4096² stored in reverse", partial(_move, "store_reversed")),
    "pushes": ("2048² pushed to a neighbour", partial(_steps, "pushes", "pulls", "a", 2048)),
    "adjoint": (
        "a stencil's transpose on 512²",
        partial(_steps, "backwards", "forwards", "u", 512),
    ),
    "deposit_64": ("cloud-in-cell, 2 million into 64²", partial(_deposit, 64)),
    "deposit_1024": ("cloud-in-cell, 2 million into 1024²", partial(_deposit, 1024)),
    "bincount": ("10 million weights into a million bins", _bincount),
    "csr_product": ("a million sparse rows, from a power law", partial(_ragged, "product")),
    "graph_push": ("a million nodes push along such rows", partial(_ragged, "spread")),
}

ROWS = [
    Row(name, title, TIMES * 1e-6, "µs", partial(_entrants, forms), Tolerance(1e-4), is_cost=True)
    for name, (title, forms) in FORMS.items()
]
