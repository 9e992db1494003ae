"""Scatter-shaped kernels: rewritten, as written, as predicted, and in their direct form."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bench.harness import memory
from bench.harness.contest import Contender, Entrants, Row
from bench.harness.lockstep import Job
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


def _repeated(job: Job, variant: str, repeats: int, threads: int) -> Contender:
    contender = job.contender(threads, variant)
    return replace(contender, run=lambda: [contender.run() for _ in range(repeats)])


def _entrants(direct: Job, gather: Job, repeats: int) -> Entrants:
    """One timing is several runs, since waking the threads would outweigh a single short one."""
    return {
        "direct": partial(_repeated, direct, "", repeats),
        "lockstep": partial(_repeated, gather, "", repeats),
        "as_written": partial(_repeated, gather, "off=rewrites", repeats),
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
        job = partial(Job, "scatter", arguments, ("count" if self.bins else "kept",))
        return job(f"{self.problem}_scatter"), job(f"{self.problem}_gather")

    def measure(self, settings: Settings, threads: int) -> Record:
        direct, gather = self._jobs()
        work, repeats = (
            self.size / 1e9,
            max(2, TIMED_ELEMENTS // self.size // max(1, self.bins // 256)),
        )
        entrants = _entrants(direct, gather, repeats)
        row = Row(self.name, self.title, work * repeats, "Gelement/s", lambda _: entrants)
        record = row.measure(settings, threads)
        for name, job in (("predicted_direct", direct), ("predicted_as_written", gather)):
            record.samples[name] = [round(work / job.predicted_seconds(threads), 4)]
        return record


def _rows(lanes: int, length: int, in_blocks: bool, repeats: int, _: Settings) -> Entrants:
    a = memory.uniform((lanes, length))
    twin = Job("rows", {"a": memory.copy(a.T)}, ("result",), "column_sums")
    if in_blocks:
        return _entrants(
            twin, Job("rows", {"a": a.ravel(), "size": length}, ("result",), "block_sums"), repeats
        )
    return _entrants(twin, Job("rows", {"a": a}, ("result",), "row_sums"), repeats)


def _row(lanes: int, length: int, kind: str) -> Row:
    title = f"sums of {lanes:,} {kind} of {length:,}"
    repeats = 4 * TIMED_ELEMENTS // (lanes * length)
    entrants = partial(_rows, lanes, length, kind == "blocks", repeats)
    return Row(f"{kind}_{lanes}", title, repeats * lanes * length / 1e9, "Gelement/s", entrants)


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
