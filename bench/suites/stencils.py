"""Iterative stencils, against hand-written OpenMP and against the peers."""

import ctypes
from collections.abc import Callable
from functools import partial

from bench import peers, problems
from bench.harness import memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.records import PEERS
from bench.harness.settings import Settings
from bench.problems import Problem

SOURCE = native.BASELINES / "stencils.c"
WAVE_SOURCE = native.BASELINES / "wave.c"
# The arrays that each C function takes, after the threads, steps and extent.
C_ARRAYS = {
    "heat": ("u", "u"),
    "heat3d": ("u", "u"),
    "life": ("u", "u"),
    "gray_scott": ("u", "u", "v", "v"),
    "jacobi": ("u", "u", "q"),
    "yee": ("ez", "hx", "hy"),
}
# Contenders round differently, and Gray-Scott's patterns amplify that.
TOLERANCES = {"life": 0, "jacobi": 1e-12, "gray_scott": 1e-3}


def _openmp(p: Problem, library: ctypes.CDLL, threads: int) -> Contender:
    buffers = p.buffers(*C_ARRAYS[p.kind])
    arguments = (threads, p.steps, p.n, *buffers.arrays, *p.scalars.values())
    return buffers.contender(native.bind(library[p.kind], *arguments))


def _serial_heat(p: Problem, library: ctypes.CDLL, _threads: int) -> Contender:
    buffers = p.buffers("u", "u")
    arguments = (p.steps, p.n, *buffers.arrays, problems.ALPHA)
    return buffers.contender(native.bind(library.heat_serial, *arguments))


def _openmp_wave(p: Problem, library: ctypes.CDLL, threads: int) -> Contender:
    now, before = (memory.Padded((p.n,) * 3, problems.RADIUS).inner for _ in range(2))
    receivers = p.inputs["receivers"]
    traces = memory.zeros((p.steps, len(receivers)))
    given = (p.inputs[name] for name in ("courant2", "wavelet", "sources"))
    run = native.bind(
        library.wave, threads, p.steps, now, before, *given, len(receivers), receivers, traces
    )
    return Contender(run, lambda: {"now": now, "traces": traces}, lambda: memory.clear(now, before))


def reference(p: Problem, threads: int) -> memory.Arrays:
    contender = _openmp(p, native.library(SOURCE), threads)
    contender.reset()
    contender.run()
    return contender.results()


def job(p: Problem) -> Job:
    steps = {} if p.kind == "wave" else {"steps": p.steps}  # its wavelet's length
    return Job(program(p.kind), {**p.inputs, **p.scalars, **steps}, p.results)


def entrants(p: Problem, with_peers: bool, settings: Settings) -> Entrants:
    if p.kind == "wave":
        in_c, builds = _openmp_wave, native.builds("openmp", WAVE_SOURCE, f"-DEXTENT={p.n}")
    else:
        in_c, builds = _openmp, native.builds("openmp", SOURCE)
    found: Entrants = {name: partial(in_c, p, library) for name, library in builds.items()}
    found |= job(p).entrants(settings)
    if p.is_tiny:
        for name, library in native.builds("serial", SOURCE).items():
            found[name] = partial(_serial_heat, p, library)
    if with_peers:
        found |= {peer: peers.entrant(peer, p) for peer in PEERS if settings.selects(peer)}
    return found


def _row(
    make: Callable[[int, int], Problem], title: str, n: int, steps: int, with_peers: bool = True
) -> Row:
    rank = 3 if make in (problems.heat3d, problems.wave) else 2
    return Row(
        f"{make.__name__}_{n}",
        f"{title} {n}{'²' if rank == 2 else '³'}, {steps:,} steps",
        n**rank * steps / 1e9,
        "Gcell/s",
        lambda settings: entrants(make(n, steps), with_peers, settings),
        Tolerance(TOLERANCES.get(make.__name__, 2e-5)),
    )


ROWS = [
    _row(problems.heat, "heat", 64, 100_000),
    _row(problems.heat, "heat", 1024, 1024),
    _row(problems.heat, "heat", 8192, 64),
    _row(problems.gray_scott, "Gray-Scott on a torus", 512, 1024, with_peers=False),
    _row(problems.gray_scott, "Gray-Scott on a torus", 4096, 64),
    _row(problems.life, "Life on a torus, u8,", 1024, 2048, with_peers=False),
    _row(problems.life, "Life on a torus, u8,", 16384, 32, with_peers=False),
    _row(problems.yee, "Yee electromagnetic", 6000, 32),
    _row(problems.jacobi, "Jacobi, f64,", 4096, 64),
    _row(problems.heat3d, "3-D heat", 120, 384, with_peers=False),
    _row(problems.heat3d, "3-D heat", 512, 24),
    _row(problems.wave, "3-D eighth-order wave", 384, 24),
]
