"""Scatter-shaped kernels: rewritten, as written, as predicted, and in their direct form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.harness import memory
from bench.harness.contest import Entrants, Row
from bench.harness.lockstep import Job, program
from bench.harness.memory import Array
from bench.harness.records import Record
from bench.harness.settings import Settings

TIMED_ELEMENTS = 2**25
KEYS = 2**22
BINS = (16, 64, 256, 1024, 4096)
POWERS = (16, 18, 20, 22, 24)
# Lanes, and the elements that each of them sums.
SHAPES = ((512, 500), (2000, 2000), (4096, 4096))
BLOCKS = (65536, 64)


def _entrants(direct: Job, gather: Job, calls: int, settings: Settings) -> Entrants:
    direct, gather = replace(direct, calls=calls), replace(gather, calls=calls)
    return {
        "direct": direct.contender,
        **gather.entrants(settings),
        "as_written": partial(gather.contender, variant="off=rewrites"),
    }


@dataclass(frozen=True)
class Pair:
    """A problem of examples/scatter.lk. Its record also has the rates that `explain` predicts."""

    name: str
    title: str
    problem: str
    size: int
    bins: int = 0

    def _jobs(self) -> tuple[Job, Job]:
        arguments: Mapping[str, Array | float]
        if self.bins:
            codes = np.random.default_rng(1).integers(0, self.bins, self.size, np.int32)
            arguments = {"codes": memory.copy(codes), "bins": self.bins}
        else:
            arguments = {"v": memory.uniform((self.size,))}
        results = ("count" if self.bins else "kept",)
        job = partial(Job, program("scatter"), arguments, results, into_outputs=bool(self.bins))
        return job(f"{self.problem}_scatter"), job(f"{self.problem}_gather")

    def measure(self, settings: Settings, threads: int) -> Record:
        direct, gather = self._jobs()
        work = self.size / 1e9
        calls = max(2, TIMED_ELEMENTS // self.size // max(1, self.bins // 256))
        entrants = partial(_entrants, direct, gather, calls)
        row = Row(self.name, self.title, work * calls, "Gelement/s", entrants)
        record = row.measure(settings, threads)
        for name, job in (("predicted_direct", direct), ("predicted_as_written", gather)):
            record.samples[name] = [round(work / job.predicted_seconds(threads, "off=rewrites"), 4)]
        return record


def _rows(lanes: int, length: int, in_blocks: bool, calls: int, settings: Settings) -> Entrants:
    a = memory.uniform((lanes, length))
    job = partial(Job, program("rows"), results=("result",))
    twin = job({"a": memory.copy(a.T)}, plan="column_sums")
    if in_blocks:
        sums = job({"a": a.ravel(), "size": length}, plan="block_sums")
    else:
        sums = job({"a": a}, plan="row_sums")
    return _entrants(twin, sums, calls, settings)


def _row(lanes: int, length: int, kind: str) -> Row:
    title = f"sums of {lanes:,} {kind} of {length:,}"
    calls = 4 * TIMED_ELEMENTS // (lanes * length)
    entrants = partial(_rows, lanes, length, kind == "blocks", calls)
    return Row(f"{kind}_{lanes}", title, calls * lanes * length / 1e9, "Gelement/s", entrants)


HISTOGRAMS = [
    Pair(f"bins_{bins}", f"histogram, 2^22 into {bins:,} bins", "histogram", KEYS, bins)
    for bins in BINS
]
COMPACTIONS = [
    Pair(f"slots_{power}", f"compaction, half of 2^{power}", "compact", 2**power)
    for power in POWERS
]
SUMS = [*(_row(*shape, "rows") for shape in SHAPES), _row(*BLOCKS, "blocks")]
ROWS: list[Pair | Row] = [*HISTOGRAMS, *COMPACTIONS, *SUMS]
