"""The language's short forms against plans of plain kernels, and its sweeps against C."""

import ctypes
from functools import partial
from math import prod

import numpy as np

from bench.harness import memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.settings import Settings

SOURCE = native.BASELINES / "sweeps.c"
BLOCKS_OF_ROWS, BLOCKS_OF_COLUMNS = (1, 4, 8), (32, 128)


def short_form(name: str, result: str, n: int, steps: int, settings: Settings) -> Entrants:
    arguments: dict[str, memory.Array | float] = {"steps": steps}
    arguments |= {"n": n} if name == "mandelbrot" else {"u": memory.uniform((n, n))}
    long, short = (
        Job(program("short_forms"), arguments, (result,), f"{name}_{form}")
        for form in ("long", "short")
    )
    return {"written_out": long.contender, **short.entrants(settings)}


def tridiagonal(shape: tuple[int, ...], axis: int, steps: int, settings: Settings) -> Entrants:
    u, k = (memory.copy(memory.uniform(shape, seed=seed).astype(np.float64)) for seed in (1, 2))
    outer, inner = prod(shape[:axis]), prod(shape[axis + 1 :])

    def openmp(library: ctypes.CDLL, block: int, threads: int) -> Contender:
        v = memory.zeros(shape, np.float64)
        sizes = (steps, outer, shape[axis], inner, block)
        return Contender(
            native.bind(library.tridiagonal, threads, *sizes, u, k, v), lambda: {"u": v}
        )

    entrants: Entrants = {
        f"{name}:{block} lines": partial(openmp, library, block)
        for name, library in native.builds("openmp", SOURCE).items()
        for block in (BLOCKS_OF_ROWS if inner == 1 else BLOCKS_OF_COLUMNS)
    }
    job = Job(program("sweeps"), {"u": u, "k": k, "steps": steps}, ("u",), f"along_{'zyx'[axis]}")
    return entrants | job.entrants(settings)


def gauss_seidel(n: int, steps: int, settings: Settings) -> Entrants:
    u = memory.copy(memory.uniform((n, n)).astype(np.float64))

    def serial(_threads: int) -> Contender:
        v = memory.copy(u)
        run = native.bind(native.library(SOURCE).gauss_seidel, steps, n, v)
        return Contender(run, lambda: {"u": v}, partial(np.copyto, v, u))

    job = Job(program("sweeps"), {"u": u, "steps": steps}, ("u",), "gauss_seidel")
    return {"serial": serial, **job.entrants(settings)}


def edit_distance(n: int, settings: Settings) -> Entrants:
    a, b = (memory.copy(np.random.default_rng(seed).integers(0, 4, n, np.int32)) for seed in (1, 2))

    def serial(_threads: int) -> Contender:
        table = memory.zeros((n + 1, n + 1), np.int32)
        run = native.bind(native.library(SOURCE).edit_distance, n, a, b, table)
        return Contender(run, lambda: {"d": table})

    job = Job(program("sweeps"), {"a": a, "b": b}, ("d",), "edit_distance")
    return {"serial": serial, **job.entrants(settings)}


def _short_row(name: str, result: str, title: str, n: int, steps: int) -> Row:
    return Row(
        f"short_{name}_{n}",
        f"{title}, {n}², {steps:,} steps",
        n * n * steps / 1e9,
        "Gcell/s",
        partial(short_form, name, result, n, steps),
        Tolerance(1e-4, 0.01) if name == "mandelbrot" else Tolerance(1e-4),
    )


def _tridiagonal_row(shape: tuple[int, ...], axis: int, steps: int) -> Row:
    axes = sum(extent > 1 for extent in shape)
    grid, letter = f"{shape[-1]}{'²' if axes == 2 else '³'}", "zyx"[axis]
    return Row(
        f"tridiagonal_{axes}d_{letter}",
        f"tridiagonal solves along {letter}, {grid}, {steps} steps",
        prod(shape) * steps / 1e9,
        "Gcell/s",
        partial(tridiagonal, shape, axis, steps),
    )


SHORT_FORMS = [
    _short_row("heat", "u", "heat as a store to a slice", 512, 2048),
    _short_row("heat", "u", "heat as a store to a slice", 4096, 64),
    _short_row("runge_kutta", "u", "Runge-Kutta as array expressions", 2048, 16),
    _short_row("ghosts", "v", "ghost cells as stores to slices", 512, 2048),
    _short_row("ghosts", "v", "ghost cells as stores to slices", 4096, 64),
    _short_row("mandelbrot", "u", "Mandelbrot in `c64`", 2048, 256),
    _short_row("schrodinger", "v", "Schrödinger in `c64`", 1024, 256),
]
SWEEPS = [
    *(_tridiagonal_row((1, 1024, 1024), axis, 16) for axis in (1, 2)),
    *(_tridiagonal_row((128, 128, 128), axis, 8) for axis in (0, 1, 2)),
    Row(
        "gauss_seidel",
        "Gauss-Seidel, 2000², 8 steps",
        2000**2 * 8 / 1e9,
        "Gcell/s",
        partial(gauss_seidel, 2000, 8),
    ),
    Row(
        "edit_distance",
        "an edit-distance table, 5000²",
        5000**2 / 1e9,
        "Gcell/s",
        partial(edit_distance, 5000),
    ),
]
