"""Makes the change that `profile` advises, and times it beside the gain that was promised."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from bench.harness import memory
from bench.harness.contest import Row, Tolerance
from bench.harness.lockstep import Job, program
from bench.harness.memory import Array
from bench.harness.records import Record
from bench.harness.settings import Settings


def _charge(plan: str, px: Array, py: Array, g: int) -> Job:
    arguments: dict[str, Array | float] = {"px": memory.copy(px), "py": memory.copy(py), "g": g}
    return Job(program("advice"), arguments, ("result",), plan)


def _particles(n: int, g: int) -> list[Array]:
    return [(g - 1.01) * memory.uniform((n,), seed=seed) for seed in (1, 2)]


def sort_by_cell(n: int, g: int) -> tuple[Job, Job]:
    px, py = _particles(n, g)
    order = np.argsort(py.astype(int) * g + px.astype(int))
    return _charge("push_charge", px, py, g), _charge("push_charge", px[order], py[order], g)


def push_instead(n: int, g: int) -> tuple[Job, Job]:
    px, py = _particles(n, g)
    return _charge("pull_charge", px, py, g), _charge("push_charge", px, py, g)


def sort_by_degree(n: int, longest: int) -> tuple[Job, Job]:
    lengths = np.minimum(np.random.default_rng(1).zipf(1.7, n), longest)

    def job(rows: Array) -> Job:
        starts = np.concatenate([[0], np.cumsum(rows)]).astype(np.int32)
        depth = np.repeat(1 / rows, rows).astype(np.float32)
        return Job(program("advice"), {"starts": starts, "depth": depth}, ("total",), "attenuate")

    return job(lengths), job(np.sort(lengths))


@dataclass(frozen=True)
class Change:
    name: str
    title: str
    kind: str  # of the bottleneck that must come first
    jobs: Callable[[], tuple[Job, Job]]  # before and after

    def measure(self, settings: Settings, threads: int) -> Record:
        before, after = self.jobs()
        worst = before.compiled(threads).profile(**before.arguments).data["bottlenecks"][0]
        if worst["kind"] != self.kind:
            raise ValueError(f"the advice is another: {worst['finding']}")
        entrants = {**before.entrants(settings), "changed": after.contender}
        row = Row(self.name, self.title, 1e-3, "ms", lambda _: entrants, Tolerance(1e-5), True)
        record = row.measure(settings, threads)
        if gain := record.advantage("changed", "lockstep"):
            record.notes["changed"] = (
                f"gains {gain:.1f}x, for {worst['predicted_gain']:.1f}x promised"
            )
        return record


ROWS = [
    Change(
        "sort_by_cell",
        "2 million particles into 1024²",
        "gathers",
        partial(sort_by_cell, 2_000_000, 1024),
    ),
    Change(
        "push_instead",
        "128² cells scan 16,384 particles",
        "rereads",
        partial(push_instead, 16384, 128),
    ),
    Change(
        "sort_by_degree",
        "200,000 rays of uneven length",
        "ragged-rows",
        partial(sort_by_degree, 200_000, 200),
    ),
]
