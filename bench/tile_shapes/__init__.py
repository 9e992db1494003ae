"""An experiment in C that compares shapes of time tile, apart from Lockstep. It needs AVX2."""

import ctypes
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from bench.harness import memory, native
from bench.harness.contest import Contender, Entrants, Row
from bench.harness.memory import Array
from bench.harness.settings import Settings

SOURCE = Path(__file__).with_name("shapes.c")
LINE = 16
# As `Shape` in the C file numbers them. A box is an overlapped tile that is swept in one advance.
SHAPES = {"untiled": 0, "ring": 1, "box": 1, "trapezoid": 2, "diamond": 3, "parallelogram": 4}


@dataclass(frozen=True)
class Tiling:
    shape: str
    depth: int = 1
    width: int = 0  # cells along the second axis
    length: int = 0
    advance: int = 1
    extras: str = ""  # any of "stream", "prefetch" and "padded"

    @property
    def name(self) -> str:
        size = f"{self.width}x{self.length}" if self.length else self.width
        sizes = f":depth {self.depth}, {size}, by {self.advance}" if self.width else ""
        return f"{self.shape}{sizes} {self.extras}".strip()


def _contender(start: Array, pool: list[Array], steps: int, t: Tiling, threads: int) -> Contender:
    plane = start[0].size
    pitch = plane + (_padding(start) if "padded" in t.extras else 0)
    even, odd = (cells[LINE:][: len(start) * pitch].reshape(-1, pitch)[:, :plane] for cells in pool)
    width = t.width // LINE if start.ndim == 2 else t.width
    fields = [start.ndim, len(start), pitch, steps, SHAPES[t.shape], t.depth, width, t.length]
    fields += [t.advance, "stream" in t.extras, "prefetch" in t.extras]
    experiment = np.array(fields, np.intc)
    library = native.library(SOURCE)
    library.scratch_cells.restype = ctypes.c_long
    cells = native.bind(library.scratch_cells, experiment)()
    scratch = memory.zeros((threads * cells + 2 * LINE,))[LINE:]
    result = odd if t.length and steps // t.depth % 2 else even
    return Contender(
        native.bind(library.run_experiment, threads, experiment, even, odd, scratch),
        # Contenders share their arrays, so the reference's result has to be set aside.
        results=lambda: {"u": result.copy() if t.shape == "untiled" else result},
        reset=lambda: np.copyto(even, start.reshape(-1, plane)),
    )


def _padding(grid: Array) -> int:
    """Cells between planes that spread a tile's planes over the cache's sets."""
    return (69 if grid.ndim == 2 else 197) * LINE


def _row(rank: int, extent: int, steps: int, tilings: list[Tiling]) -> Row:
    def entrants(_: Settings) -> Entrants:
        start = memory.uniform((extent,) * rank)
        pool = [memory.zeros((start.size + extent * _padding(start) + 2 * LINE,)) for _ in range(2)]
        return {t.name: partial(_contender, start, pool, steps, t) for t in tilings}

    title = f"{rank}-D heat {extent}{'²' if rank == 2 else '³'}, {steps} steps"
    return Row(f"shapes_{rank}d", title, extent**rank * steps / 1e9, "Gcell/s", entrants)


# The best sizes that were found for each shape on a core with 512 KiB of L2 cache.
_SQUARE = [
    Tiling("untiled"),
    Tiling("ring", 32, 2048, 4096, 2, "stream prefetch"),
    Tiling("ring", 32, 2048, 4096, 2),
    Tiling("box", 16, 1024, 256, 512, "stream"),
    Tiling("trapezoid", 64, 2048, 0, 2, "padded prefetch"),
    Tiling("diamond", 32, 2048, 0, 2, "padded prefetch"),
    Tiling("parallelogram", 64, 2048, 0, 2, "padded prefetch"),
]
_CUBE = [
    Tiling("untiled"),
    Tiling("ring", 6, 128, 512, 1, "stream prefetch"),
    Tiling("ring", 6, 128, 512, 1),
    Tiling("box", 4, 32, 32, 512, "stream"),
    Tiling("trapezoid", 12, 64, 0, 1, "prefetch"),
    Tiling("diamond", 12, 64, 0, 1, "prefetch"),
    Tiling("parallelogram", 12, 64, 0, 1, "prefetch"),
]
ROWS = [_row(2, 8192, 64, _SQUARE), _row(3, 512, 24, _CUBE)]
