"""Scatters, sums and convergence tests, against hand-written OpenMP C."""

import ctypes
from functools import partial

import numpy as np

from bench.harness import memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.settings import Settings
from bench.suites import stencils

SOURCE = native.BASELINES / "collectors.c"
SCATTERED = 2**24
BINS = 256
COMPACTED_BLOCKS = (2**14, 2**17)
SUMMED = 2**27
GRID, SWEEPS = 1024, 1024


def histogram(n: int, settings: Settings) -> Entrants:
    codes = memory.copy(np.random.default_rng(1).integers(0, BINS, n, np.int32))

    def openmp(threads: int) -> Contender:
        count = memory.zeros((BINS,), np.int32)
        run = native.bind(native.library(SOURCE).histogram, threads, n, codes, BINS, count)
        return Contender(run, lambda: {"count": count})

    job = Job(program("collectors"), {"codes": codes, "bins": BINS}, ("count",), "histogram")
    return {"openmp": openmp, **job.entrants(settings)}


def compaction(n: int, settings: Settings) -> Entrants:
    v = memory.uniform((n,))

    def openmp(library: ctypes.CDLL, block: int, threads: int) -> Contender:
        kept = memory.zeros((n,))
        run = native.bind(library.compact, threads, n, block, v, 0.5, kept)
        return Contender(run, lambda: {"kept": kept[: run()]})

    entrants: Entrants = {
        f"{name}:blocks of {block}": partial(openmp, library, block)
        for name, library in native.builds("openmp", SOURCE).items()
        for block in COMPACTED_BLOCKS
    }
    arguments: dict[str, memory.Array | float] = {"v": v, "threshold": 0.5}
    job = Job(program("collectors"), arguments, ("kept",), "compact", into_outputs=False)
    return entrants | job.entrants(settings)


def _sum(settings: Settings) -> Entrants:
    v = memory.uniform((SUMMED,))
    exact = {"total": np.array(v.sum(dtype=np.float64))}

    def reading(library: ctypes.CDLL, streams: int, threads: int) -> Contender:
        # It adds nothing up, so it stands for the exact sum that Lockstep is checked against.
        run = native.bind(library.read_streams, threads, SUMMED, v, streams)
        return Contender(run, lambda: exact)

    entrants: Entrants = {
        f"bandwidth:{streams} at once": partial(reading, native.library(SOURCE), streams)
        for streams in (1, 2, 4)
    }
    return entrants | Job(program("collectors"), {"v": v}, ("total",), "add_up").entrants(settings)


def poisson(n: int, sweeps: int, tolerance: float, settings: Settings) -> Entrants:
    q = memory.uniform((n, n))

    def openmp(library: ctypes.CDLL, threads: int) -> Contender:
        u, spare = (memory.Padded((n, n), 1).inner for _ in range(2))
        pitch = u.strides[0] // u.itemsize
        run = native.bind(library.poisson, threads, sweeps, n, pitch, u, spare, q, tolerance)
        return Contender(run, lambda: {"u": u}, partial(memory.clear, u))

    builds = native.builds("openmp", stencils.SOURCE)
    entrants: Entrants = {name: partial(openmp, library) for name, library in builds.items()}
    job = Job(program("poisson"), {"q": q, "limit": sweeps, "tolerance": tolerance}, ("u",))
    return entrants | job.entrants(settings)


ROWS = [
    Row(
        "histogram",
        f"histogram, 2^24 into {BINS} bins",
        SCATTERED / 1e9,
        "Gelement/s",
        partial(histogram, SCATTERED),
    ),
    Row(
        "compaction",
        "compaction, half of 2^24",
        SCATTERED / 1e9,
        "Gelement/s",
        partial(compaction, SCATTERED),
    ),
    Row("sum", "sum of 2^27", 4 * SUMMED / 1e9, "GB/s", _sum, Tolerance(2e-7)),
    Row(
        "poisson",
        f"Poisson {GRID}², {SWEEPS:,} sweeps, tested every 32",
        GRID**2 * SWEEPS / 1e9,
        "Gcell/s",
        partial(poisson, GRID, SWEEPS, 0.0),
        Tolerance(2e-5),
    ),
]
