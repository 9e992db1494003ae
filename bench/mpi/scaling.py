"""Times heat on N ranks of one thread, in turns with one process of N threads."""

import argparse
import filecmp
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()
SIDE, TINY_SIDE, STEPS, REPEAT = 8192, 256, 256, 3
# What the model assumes of a network: seconds for a message, and bytes a second.
LATENCY, BANDWIDTH = 5e-6, 12.5e9
ROWS_FOR_EACH_HALO_ROW = 24  # as in backends/mpi/split.c


@dataclass(frozen=True)
class Contender:
    ranks: int  # 0 for the plain command
    threads: int
    options: tuple[str, ...] = ()

    def run(self, plate: str, *options: str) -> dict[str, Any]:
        """The command's report, with the largest resident size of any process as `resident`."""
        peaks = Path("peaks")
        peaks.write_text("")
        words = ["time", "-f%M", "-a", f"-o{peaks}", f"{BUILD}/lockstep{'-mpi' * (self.ranks > 0)}"]
        if self.ranks:
            words[:0] = ["mpirun", "--use-hwthread-cpus", "-n", str(self.ranks)]
        words += ["run", f"{ROOT}/examples/heat.lk", f"u={plate}", f"steps={STEPS}", "--json"]
        words += [f"--threads={self.threads}", *self.options, *options]
        report: dict[str, Any] = json.loads(subprocess.check_output(words))
        return report | {"resident": 1024 * max(map(int, peaks.read_text().split()))}

    def checked_memory(self) -> int:
        """Its peak above the fixed cost, in a run whose result must be the first contender's."""
        self.run("tiny.npy")  # fills the cache of compiled code, since compiling takes memory too
        fixed = self.run("tiny.npy", "--out=u=result.npy")["resident"]
        peak = self.run("plate.npy", "--out=u=result.npy")["resident"]
        if not Path("expected.npy").exists():
            Path("result.npy").rename("expected.npy")
        elif not filecmp.cmp("result.npy", "expected.npy", shallow=False):
            sys.exit(f"{self} gives another result")
        return int(peak - fixed)


def rate(report: dict[str, Any]) -> float:
    return float(report["cells"] / report["run_ms"] * 1e-6)


def compare(count: int, rounds: int, halos: list[int]) -> tuple[float, dict[str, Any]]:
    """Prints its rows, and returns the rate and a report of the ranks with no options."""
    contenders = [Contender(0, count), Contender(count, 1)]
    contenders += [Contender(count, 1, (f"--halo={halo}",)) for halo in halos]
    memory = [contender.checked_memory() for contender in contenders]
    turns = [[c.run("plate.npy", f"--repeat={REPEAT}") for c in contenders] for _ in range(rounds)]
    rates = [statistics.median(map(rate, reports)) for reports in zip(*turns, strict=True)]
    for index, report in enumerate(turns[-1][1:], 1):
        cells = [
            " ".join([str(count), *contenders[index].options]),
            f"{rates[0]:.1f}",
            f"{rates[index]:.1f}",
            f"{rates[index] / rates[0]:.0%}",
            f"{memory[index] / (memory[0] / count):.2f}",
            f"{report['wait_ms'] / report['run_ms']:.0%}",
            f"{STEPS / report['exchanges']:.0f}",
            f"{report['message_bytes'] / max(report['messages'], 1) / 1024:.0f}",
            f"{report['collectives'] / report['exchanges']:.1f}",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return rates[1], turns[-1][1]


def model(node_rate: float, report: dict[str, Any]) -> None:
    """Prints the table of docs/clusters.md, which explains it."""
    cell_bytes = report["message_bytes"] / report["messages"] / (STEPS / report["exchanges"]) / SIDE
    collectives = report["collectives"] / report["exchanges"]
    print("\nA model, not a measurement:\n")
    print("| grid | nodes | steps an exchange | KiB a message | Gcell/s | efficiency |")
    print("|--:" * 6 + "|")
    for side in (SIDE, 8 * SIDE):
        for nodes in (16, 64, 256, 512):
            rows = side // nodes
            depth = max(1, min(rows // ROWS_FOR_EACH_HALO_ROW, report["deepest_steps"]))
            message = depth * side * cell_bytes
            seconds = depth * side * (rows + 3 * depth) / (node_rate * 1e9)
            seconds += 2 * message / BANDWIDTH + LATENCY * (1 + collectives * math.log2(nodes))
            total = depth * side * side / seconds * 1e-9
            print(
                f"| {side}² | {nodes} | {depth} | {message / 1024:.0f} | {total:.0f} "
                f"| {total / nodes / node_rate:.0%} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench mpi", description=__doc__)
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--ranks", type=int, nargs="+", default=[cores], metavar="N")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--halo", type=int, nargs="+", default=[], help="time these halos as well")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, side in (("plate.npy", SIDE), ("tiny.npy", TINY_SIDE)):
            np.save(name, np.random.default_rng(1).random((side, side), np.float32))
        print(
            "| N | threads, Gcell/s | ranks, Gcell/s | ratio | a rank's memory, over 1/N of the "
            "process's | longest in MPI | steps an exchange | KiB a message "
            "| collectives an exchange |"
        )
        print("|--:" * 9 + "|")
        found = [compare(count, arguments.rounds, arguments.halo) for count in arguments.ranks]
    if arguments.ranks[-1] > 1:
        model(*found[-1])


if __name__ == "__main__":
    main()
