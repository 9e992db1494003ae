"""Scatters, sums and convergence tests, each against the simplest thing that could be as fast."""

import ctypes
from functools import partial

import numpy as np

from bench.harness import memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job
from bench.harness.settings import Settings

SOURCE = native.BASELINES / "collectors.c"
SCATTERED = 2**24
BINS = 256
SUMMED = 2**27
GRID, SWEEPS = 1024, 1024


def _histogram(settings: Settings) -> Entrants:
    codes = memory.copy(np.random.default_rng(1).integers(0, BINS, SCATTERED, np.int32))
    count = memory.zeros((BINS,), np.int32)
    run = native.bind(native.library(SOURCE).histogram, SCATTERED, codes, BINS, count)
    job = Job("collectors", {"codes": codes, "bins": BINS}, ("count",), "histogram")
    return {"serial": lambda _: Contender(run, lambda: {"count": count}), **job.entrants(settings)}


def _compaction(settings: Settings) -> Entrants:
    v, kept = memory.uniform((SCATTERED,)), memory.zeros((SCATTERED,))
    run = native.bind(native.library(SOURCE).compact, SCATTERED, v, 0.5, kept)
    serial = Contender(run, lambda: {"kept": kept[: run()]})
    job = Job("collectors", {"v": v, "threshold": 0.5}, ("kept",), "compact")
    return {"serial": lambda _: serial, **job.entrants(settings)}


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
    return entrants | Job("collectors", {"v": v}, ("total",), "add_up").entrants(settings)


def _poisson(settings: Settings) -> Entrants:
    q = memory.uniform((GRID, GRID))
    bare = Job("poisson", {"q": q, "limit": SWEEPS}, ("u",), "bare")
    tested = Job("poisson", {"q": q, "limit": SWEEPS, "tolerance": 0}, ("u",), "poisson")
    return {"bare": bare.contender, **tested.entrants(settings)}


ROWS = [
    Row(
        "histogram", f"histogram, 2^24 into {BINS} bins", SCATTERED / 1e9, "Gelement/s", _histogram
    ),
    Row("compaction", "compaction, half of 2^24", SCATTERED / 1e9, "Gelement/s", _compaction),
    Row("sum", "sum of 2^27", 4 * SUMMED / 1e9, "GB/s", _sum, Tolerance(2e-7)),
    Row(
        "poisson",
        f"Poisson {GRID}², {SWEEPS:,} sweeps, tested every 32",
        GRID**2 * SWEEPS / 1e9,
        "Gcell/s",
        _poisson,
    ),
]
