"""The ratios that Lockstep means to reach, and whether a record reaches them."""

from dataclasses import dataclass

from bench.harness.records import PEERS, Record

OPENMP = ("openmp",)
MANY_THREADS = 16
# The share of its rate in cache that 2-D heat keeps out of it.
OUT_OF_CACHE = 0.8

# For each row, how many times better than the best of some contenders.
_TARGETS: dict[str, dict[tuple[str, ...], float]] = {
    "heat_64": {OPENMP: 2, PEERS: 2},
    "heat_1024": {OPENMP: 1.2, PEERS: 1.1},
    "heat_8192": {OPENMP: 2.5, PEERS: 1.3},
    **{row: {OPENMP: 2, PEERS: 1.3} for row in ("gray_scott_4096", "yee_6000", "jacobi_4096")},
    "heat3d_512": {OPENMP: 1.8, PEERS: 1.3},
    "wave_384": {OPENMP: 1.4, PEERS: 1.2},
    **{row: {OPENMP: 0.95} for row in ("gray_scott_512", "life_1024", "life_16384", "heat3d_120")},
    **{
        row: {("ispc",): 1}
        for row in ("mandelbrot", "ray_march", "n_body", "rk4", "exp_sin", "matrix_product")
    },
    "histogram": {("serial",): 1.5},
    "compaction": {("serial",): 1.5},
    "sum": {("bandwidth",): 0.9},
    "poisson": {("bare",): 1 / 1.05},
    **{f"bins_{bins}": {("direct",): 1 / 3} for bins in (16, 64, 256, 1024, 4096)},
    **{
        row: {("direct",): 1 / 1.5}
        for row in ("rows_512", "rows_2000", "rows_4096", "blocks_65536")
    },
    "crossing": {OPENMP: 2},
    "peak_memory": {("allowance",): 1},
    "first_result": {PEERS: 1},
}
_ON_MANY_THREADS = {"heat_8192": {OPENMP: 5.0}, "heat3d_512": {OPENMP: 3.0}}
# No row may be more than 3% slower with the optimisations than without.
_EVERY_ROW = {("unoptimised",): 1 / 1.03}


@dataclass(frozen=True)
class Verdict:
    rivals: tuple[str, ...]
    best: str
    ratio: float
    target: float

    @property
    def met(self) -> bool:
        return self.ratio >= self.target


def verdicts(record: Record, contender: str = "lockstep") -> list[Verdict]:
    """One for each of the row's targets whose rivals took part."""
    targets = _TARGETS.get(record.row, {}) | _EVERY_ROW
    if record.threads >= MANY_THREADS:
        targets |= _ON_MANY_THREADS.get(record.row, {}).items()
    return [
        Verdict(rivals, best, ratio, target)
        for rivals, target in targets.items()
        if (best := record.best(*rivals)) and (ratio := record.advantage(contender, *rivals))
    ]
