"""The stencil problems that every contender solves, and their inputs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bench.harness import memory
from bench.harness.contest import Contender
from bench.harness.memory import Array, Arrays

ALPHA = 0.125
FEED, KILL = 0.037, 0.06
COURANT = 0.5
# The eighth-order second derivative, from the centre outwards.
D2 = (-205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560)
RADIUS = len(D2) - 1


@dataclass(frozen=True)
class Problem:
    """A square or a cube. Names are those of the plan in bench/programs."""

    kind: str
    n: int
    steps: int  # even, so that a pair of buffers ends where it began
    inputs: Arrays  # never written
    scalars: dict[str, float]
    results: tuple[str, ...]
    runs_once: bool = False  # so that compiling counts

    @property
    def is_tiny(self) -> bool:
        """Whether one thread is likely to beat several."""
        return self.n <= 128 and self.kind == "heat"

    def buffers(self, *names: str) -> "Buffers":
        return Buffers(self, names)


class Buffers:
    """A contender's own copies of inputs, which are restored before each run and outside its time.

    An input that is named twice has two copies, and the first holds its result."""

    def __init__(self, problem: Problem, names: tuple[str, ...]) -> None:
        self._inputs = [problem.inputs[name] for name in names]
        self.arrays = [memory.zeros(array.shape, array.dtype) for array in self._inputs]
        self._results = {name: self.arrays[names.index(name)] for name in problem.results}

    def _reset(self) -> None:
        for array, start in zip(self.arrays, self._inputs, strict=True):
            array[...] = start

    def contender(self, run: Callable[[], object]) -> Contender:
        return Contender(run, lambda: self._results, self._reset)


def heat(n: int, steps: int) -> Problem:
    return Problem("heat", n, steps, {"u": memory.uniform((n, n))}, {"alpha": ALPHA}, ("u",))


def heat3d(n: int, steps: int) -> Problem:
    return Problem("heat3d", n, steps, {"u": memory.uniform((n, n, n))}, {"alpha": ALPHA}, ("u",))


def gray_scott(n: int, steps: int) -> Problem:
    seeded = (memory.uniform((n // 8, n // 8)) < 0.02).repeat(8, 0).repeat(8, 1).astype("f4")
    inputs = {"u": memory.copy(1 - seeded / 2), "v": memory.copy(seeded / 4)}
    return Problem("gray_scott", n, steps, inputs, {"feed": FEED, "kill": KILL}, ("u", "v"))


def life(n: int, steps: int) -> Problem:
    cells = np.random.default_rng(1).integers(0, 2, (n, n), np.uint8)
    return Problem("life", n, steps, {"u": memory.copy(cells)}, {}, ("u",))


def jacobi(n: int, steps: int) -> Problem:
    inputs = {name: memory.uniform((n, n), np.float64, seed) for seed, name in enumerate("uq")}
    return Problem("jacobi", n, steps, inputs, {}, ("u",))


def yee(n: int, steps: int) -> Problem:
    fields = ("ez", "hx", "hy")
    inputs = {name: memory.uniform((n, n), seed=seed) for seed, name in enumerate(fields)}
    return Problem("yee", n, steps, inputs, {"courant": COURANT}, fields)


def wave(n: int, steps: int) -> Problem:
    """One source just under a face, and a line of receivers that the wave soon reaches."""
    courant2 = memory.uniform((n, n, n))
    courant2 *= 0.05
    courant2 += 0.1
    phase = (np.pi * (np.arange(steps) - 6) / 8) ** 2
    inputs: dict[str, Array] = {
        "courant2": courant2,
        "wavelet": ((1 - 2 * phase) * np.exp(-phase)).astype(np.float32),
        "sources": np.array([[5, n // 2, n // 2]], np.int32),
        "receivers": np.array([[3, n // 2 + 1, x] for x in range(0, n, 3)], np.int32),
    }
    return Problem("wave", n, steps, inputs, {}, ("now", "traces"))
