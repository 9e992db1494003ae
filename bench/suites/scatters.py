"""Scatters, reductions along an axis and ragged rows: against the plain form of each, which moves
the same bytes, or against a serial loop."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.memory import Array, Shape
from bench.harness.settings import Settings

Arguments = Mapping[str, Array | float]
SQUARE, CUBE = (4096, 4096), (256, 256, 256)
PARTICLES, NODES, WEIGHTS = 2_000_000, 1_000_000, 10_000_000
LONGEST_ROW = 100_000


def _job(plan: str, result: str, arguments: Arguments) -> Job:
    return Job(program("scatters"), arguments, (result,), plan)


def _race(job: Job, right: Array, rivals: Entrants, settings: Settings) -> Entrants:
    def checked(make: Callable[[int], Contender], threads: int) -> Contender:
        return replace(make(threads), expected={job.results[0]: right})

    return {name: partial(checked, make) for name, make in job.entrants(settings).items()} | rivals


def _plain(job: Job, right: Array) -> Entrants:
    return {
        "plain_form": lambda threads: replace(
            job.contender(threads), expected={job.results[0]: right}
        )
    }


def _serial(result: str, run: Callable[[], Any], right: Array) -> Contender:
    return Contender(run, lambda: {result: run()}, expected={result: right})


def _plain_sum(a: Array) -> Entrants:
    job = _job("whole", "b", {"a": a.reshape(-1, min(a.size, SQUARE[1]))})
    return _plain(job, np.array(a.sum(dtype=np.float64)))


def reduction(plan: str, how: str, axes: Shape, shape: Shape, settings: Settings) -> Entrants:
    a = memory.uniform(shape)
    right = getattr(a.astype(np.float64), how)(axis=axes)
    return _race(_job(plan, "b", {"a": a}), right, _plain_sum(a), settings)


def walk(shape: Shape, settings: Settings) -> Entrants:
    a = memory.uniform(shape)
    job = _job("walk_columns", "result", {"a": a.ravel(), "rows": len(a)})
    return _race(job, a.sum(axis=0, dtype=np.float64), _plain_sum(a), settings)


def move(plan: str, shape: Shape, settings: Settings) -> Entrants:
    a, by = memory.uniform(shape), 37
    right = {"store_reversed": a[::-1, ::-1], "store_shifted": np.roll(a, (by, by), (0, 1))}
    arguments: Arguments = {"a": a, "by": by} if plan == "store_shifted" else {"a": a}
    job = _job(plan, "result" if plan == "turn" else "b", arguments)
    return _race(
        job, right.get(plan, a.T), _plain(_job("flip", "result", {"a": a}), a[::-1]), settings
    )


def pushes(n: int, steps: int, settings: Settings) -> Entrants:
    a = memory.uniform((n, n))
    job = partial(_job, result="a", arguments={"a": a, "steps": steps})
    right = np.roll(a, (steps, -steps), (0, 1))
    return _race(job("pushes"), right, _plain(job("pulls"), right), settings)


def adjoint(n: int, steps: int, settings: Settings) -> Entrants:
    def laplacian(u: Array) -> Array:
        around: Array = np.sum([np.roll(u, by, axis) for by in (-1, 1) for axis in (0, 1)], axis=0)
        around -= 4 * u
        return around

    a = memory.uniform((n, n))
    forwards = backwards = a.astype(np.float64)
    for _ in range(steps):
        forwards = forwards + 0.1 * a * laplacian(forwards)
        backwards = backwards + laplacian(0.1 * a * backwards)
    job = partial(_job, result="u", arguments={"a": a, "steps": steps})
    return _race(job("backwards"), backwards, _plain(job("forwards"), forwards), settings)


def deposit(n: int, g: int, settings: Settings) -> Entrants:
    px, py = (memory.copy(g * memory.uniform((n,), seed=seed)) for seed in (1, 2))
    x, y = px.astype(int), py.astype(int)

    def dropped(dy: int, dx: int, weights: Array | None) -> Array:
        return np.bincount((y + dy) % g * g + (x + dx) % g, weights, g * g).reshape(g, g)

    corners = [(dy, dx) for dy in (0, 1) for dx in (0, 1)]
    shares = [dropped(dy, dx, abs(1 - dy - py + y) * abs(1 - dx - px + x)) for dy, dx in corners]
    right = np.sum(shares, axis=0)

    def numba(_: int) -> Contender:
        rho = memory.zeros((g, g))
        run = partial(import_module("bench.peers.serial_numba").cloud, px, py, rho)
        return Contender(run, lambda: {"rho": rho}, expected={"rho": right})

    job = partial(_job, result="rho", arguments={"px": px, "py": py, "g": g})
    rivals = _plain(job("nearest"), dropped(0, 0, None)) | {"numba:serial": numba}
    return _race(job("cloud"), right, rivals, settings)


def bincount(n: int, bins: int, settings: Settings) -> Entrants:
    wide = memory.copy(np.random.default_rng(1).integers(0, bins, n))  # which NumPy need not cast
    weight = memory.uniform((n,), np.float64)
    run = partial(np.bincount, wide, weight, bins)
    arguments: Arguments = {
        "at": memory.copy(wide.astype(np.int32)),
        "weight": weight,
        "bins": bins,
    }
    rivals: Entrants = {"numpy:serial": lambda _: _serial("total", run, run())}
    return _race(_job("weigh", "total", arguments), run(), rivals, settings)


def graph(n: int) -> tuple[Array, Array, Array]:
    """Where each row starts, its columns, and its length, which is from a power law."""
    random = np.random.default_rng(1)
    lengths = np.minimum(random.zipf(2.0, n), min(n, LONGEST_ROW))
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    return memory.copy(starts), memory.copy(random.integers(0, n, starts[-1], np.int32)), lengths


def product(n: int, settings: Settings) -> Entrants:
    starts, columns, _ = graph(n)
    values, v = memory.uniform(columns.shape, np.float64), memory.uniform((n,), np.float64)
    right = np.add.reduceat(values * v[columns], starts[:-1])

    def scipy(_: int) -> Contender:
        matrix = import_module("scipy.sparse").csr_array((values, columns, starts), (n, n))
        return _serial("result", lambda: matrix @ v, right)

    job = _job(
        "product", "result", {"starts": starts, "columns": columns, "values": values, "v": v}
    )
    return _race(job, right, {"scipy:serial": scipy}, settings)


def graph_push(n: int, settings: Settings) -> Entrants:
    starts, columns, lengths = graph(n)
    v = memory.uniform((n,), np.float64)
    right = np.bincount(columns, np.repeat(v / lengths, lengths), n)

    def numba(_: int) -> Contender:
        total = memory.zeros((n,), np.float64)
        run = partial(import_module("bench.peers.serial_numba").spread, starts, columns, v, total)
        return Contender(run, lambda: {"total": total}, expected={"total": right})

    job = _job("spread", "total", {"starts": starts, "columns": columns, "v": v})
    return _race(job, right, {"numba:serial": numba}, settings)


def _row(name: str, title: str, entrants: Callable[..., Entrants], *arguments: object) -> Row:
    return Row(name, title, 1e-3, "ms", partial(entrants, *arguments), Tolerance(1e-5), True)


ROWS = [
    _row("row_sums", "4096² summed to `b[y]`", reduction, "row_sums", "sum", (1,), SQUARE),
    _row("column_sums", "4096² summed to `b[x]`", reduction, "column_sums", "sum", (0,), SQUARE),
    _row("row_maxima", "4096², maxima to `b[y]`", reduction, "row_maxima", "max", (1,), SQUARE),
    _row(
        "column_minima", "4096², minima to `b[x]`", reduction, "column_minima", "min", (0,), SQUARE
    ),
    _row("short_rows", "2^22 rows of 4 summed", reduction, "row_sums", "sum", (1,), (2**22, 4)),
    _row(
        "short_columns",
        "2^22 columns of 4 summed",
        reduction,
        "column_sums",
        "sum",
        (0,),
        (4, 2**22),
    ),
    _row("along_z", "256³ summed to `b[y, x]`", reduction, "along_z", "sum", (0,), CUBE),
    _row("along_y", "256³ summed to `b[z, x]`", reduction, "along_y", "sum", (1,), CUBE),
    _row("along_x", "256³, maxima to `b[z, y]`", reduction, "along_x", "max", (2,), CUBE),
    _row("along_z_and_x", "256³ summed to `b[y]`", reduction, "along_z_and_x", "sum", (0, 2), CUBE),
    _row("walk_columns", "65,536 loops down columns of 256", walk, (256, 65536)),
    _row("transpose", "4096² transposed", move, "turn", SQUARE),
    _row("store_turned", "4096² stored transposed", move, "store_turned", SQUARE),
    _row("store_reversed", "4096² stored in reverse", move, "store_reversed", SQUARE),
    _row("store_shifted", "4096² added with a shift", move, "store_shifted", SQUARE),
    _row("pushes", "2048² pushed to a neighbour, 16 steps", pushes, 2048, 16),
    _row("adjoint", "a stencil's transpose on 512², 32 steps", adjoint, 512, 32),
    _row("deposit_64", "cloud-in-cell, 2 million into 64²", deposit, PARTICLES, 64),
    _row("deposit_1024", "cloud-in-cell, 2 million into 1024²", deposit, PARTICLES, 1024),
    _row("bincount", "10 million weights into a million bins", bincount, WEIGHTS, NODES),
    _row("csr_product", "a million sparse rows, from a power law", product, NODES),
    _row("graph_push", "a million nodes push along such rows", graph_push, NODES),
]
