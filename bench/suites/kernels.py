"""Kernels that are bound by arithmetic, against the same kernels in ISPC at each of its targets.
The matrix product meets blocked C and NumPy's BLAS instead."""

import platform
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.harness import machine, memory, native
from bench.harness.contest import Contender, Entrants, Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.memory import Array, Shape
from bench.harness.settings import Settings

SOURCE = native.BASELINES / "kernels.ispc"
BLOCK = 256  # as there
PRODUCTS = 8  # in one timing, so that waking the threads counts for little
AVX2_TARGETS = ("avx2-i32x8", "avx2-i32x16", "avx2-i8x32")
AVX512_TARGETS = ("avx512skx-i32x16", "avx512skx-i16x32", "avx512skx-i8x64")


def _targets() -> tuple[str, ...]:
    if platform.machine() == "aarch64":
        return ("neon-i32x4", "neon-i32x8")
    if "avx2" not in machine.features():
        return ("sse4-i32x4", "sse4-i32x8")
    return AVX2_TARGETS + (AVX512_TARGETS if machine.has_avx512() else ())


@dataclass(frozen=True)
class Kernel:
    name: str
    domain: Shape
    arguments: Callable[[], dict[str, Array | float]]  # arrays, then a count, then a time step
    results: tuple[str, ...] = ("result",)
    dtype: type = np.float32

    def entrants(self, settings: Settings) -> Entrants:
        arguments = self.arguments()
        entrants: Entrants = {
            f"ispc:{target}": partial(self._in_ispc, target, arguments) for target in _targets()
        }
        return entrants | Job(program("kernels"), arguments, self.results, self.name).entrants(
            settings
        )

    def _in_ispc(self, target: str, arguments: dict[str, Array | float], threads: int) -> Contender:
        kernels = native.ispc_object(SOURCE, target)
        library = native.library(native.BASELINES / "in_parallel.c", kernels)
        n = self.domain[0]
        a = next((v for v in arguments.values() if isinstance(v, np.ndarray)), None)
        count = next((arguments[key] for key in ("limit", "steps", "terms") if key in arguments), 0)
        out = memory.zeros((len(self.results), *self.domain), self.dtype)
        items = n if len(self.domain) == 2 else n // BLOCK
        job = (a, out, n, count, arguments.get("dt", 0.0))
        run = native.bind(library.in_parallel, threads, library[self.name], items, *job)
        return Contender(run, lambda: dict(zip(self.results, out, strict=True)))


def matrix_product(n: int, calls: int, settings: Settings) -> Entrants:
    a, b = memory.uniform((n, n)), memory.uniform((n, n), seed=2)

    def repeating(multiply: Callable[[], object], out: Array, note: str = "") -> Contender:
        return Contender(
            lambda: [multiply() for _ in range(calls)], lambda: {"result": out}, note=note
        )

    def openmp(threads: int) -> Contender:
        out, library = memory.zeros((n, n)), native.library(native.BASELINES / "matrix_product.c")
        return repeating(native.bind(library.matrix_product, threads, n, a, b, out), out)

    def blas(threads: int) -> Contender:
        from threadpoolctl import ThreadpoolController  # here, so that other rows need only NumPy

        out, libraries = memory.zeros((n, n)), ThreadpoolController().select(user_api="blas")
        libraries.limit(limits=threads)
        facts = ("internal_api", "version", "architecture", "num_threads")
        note = ", ".join(f"{fact} {libraries.info()[0].get(fact)}" for fact in facts)
        return repeating(partial(np.matmul, a, b, out=out), out, note)

    job = Job(program("kernels"), {"a": a, "b": b}, ("result",), "matrix_product", calls=calls)
    return {"openmp": openmp, "blas": blas, **job.entrants(settings)}


def _row(title: str, work: float, unit: str, kernel: Kernel, outliers: float = 0) -> Row:
    return Row(kernel.name, title, work, unit, kernel.entrants, Tolerance(1e-4, outliers))


ROWS = [
    _row(
        "Mandelbrot 2048², 256 iterations",
        2048**2 / 1e6,
        "Mpixel/s",
        Kernel("mandelbrot", (2048, 2048), lambda: {"n": 2048, "limit": 256}, dtype=np.int32),
        outliers=0.005,
    ),
    _row(
        "ray marcher 2048², 128 steps",
        2048**2 / 1e6,
        "Mpixel/s",
        Kernel("ray_march", (2048, 2048), lambda: {"n": 2048, "limit": 128}),
        outliers=0.005,
    ),
    _row(
        "n-body, 16,384 bodies",
        16384**2 / 1e9,
        "Gpair/s",
        Kernel(
            "n_body",
            (16384,),
            lambda: {"body": memory.uniform((4, 16384))},
            ("result0", "result1", "result2"),
        ),
    ),
    _row(
        "RK4, 2^18 oscillators, 400 steps",
        2**18 * 400 / 1e9,
        "Gstep/s",
        Kernel(
            "rk4", (2**18,), lambda: {"start": memory.uniform((2**18,)), "steps": 400, "dt": 0.01}
        ),
    ),
    _row(
        "exp and sin, 2^21 sums of 32 terms",
        2**21 * 32 / 1e9,
        "Gterm/s",
        Kernel("exp_sin", (2**21,), lambda: {"time": memory.uniform((2**21,)), "terms": 32}),
    ),
    Row(
        "matrix_product",
        "matrix product 1024²",
        PRODUCTS * 2 * 1024**3 / 1e9,
        "Gflop/s",
        partial(matrix_product, 1024, PRODUCTS),
        Tolerance(1e-4),
    ),
]
