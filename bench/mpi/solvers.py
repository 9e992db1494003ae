"""Times each solver of bench/solvers on N ranks of one thread, against one process of N threads."""

import argparse
import filecmp
import json
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("LOCKSTEP_BUILD", ROOT / "build")).resolve()
SOLVERS = {plan.parent.name: plan for plan in sorted(ROOT.glob("bench/solvers/*/plan.lk"))}
REPEAT = 3


def saved_arguments(inputs: dict[str, Any]) -> list[str]:
    words = []
    for name, value in inputs.items():
        is_array = isinstance(value, np.ndarray)
        if is_array:
            np.save(f"in-{name}", value)
        words.append(f"{name}=in-{name}.npy" if is_array else f"{name}={value}")
    return words


def run(command: list[str], *words: str) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(subprocess.check_output([*command, *words, "--json"]))
    return report


def row(name: str, count: int, rounds: int) -> list[str]:
    problem = runpy.run_path(str(SOLVERS[name].with_name("problem.py")))
    words = ["run", str(SOLVERS[name]), *saved_arguments(problem["inputs"]())]
    threads = [f"{BUILD}/lockstep", *words, f"--threads={count}"]
    ranks = ["mpirun", "--use-hwthread-cpus", "-n", str(count), f"{BUILD}/lockstep-mpi"]
    ranks += [*words, "--threads=1"]
    run(threads, f"--out={problem['RESULT']}=threads.npy")
    try:
        report = run(ranks, f"--out={problem['RESULT']}=ranks.npy")
    except subprocess.CalledProcessError:  # which has said why, as when it cannot be split
        return [name, str(count), "-", "-", "does not run", "-", "-", "-"]
    if not filecmp.cmp("threads.npy", "ranks.npy", shallow=False):
        sys.exit(f"{name} gives another result on {count} ranks")
    turns = [
        [run(command, f"--repeat={REPEAT}")["run_ms"] for command in (threads, ranks)]
        for _ in range(rounds)
    ]
    on_threads, on_ranks = map(statistics.median, zip(*turns, strict=True))
    return [
        name,
        str(count),
        f"{on_threads:.0f}",
        f"{on_ranks:.0f}",
        f"{on_threads / on_ranks:.0%}",
        f"{report['steps']}",
        f"{report['exchanges']}",
        f"{report['message_bytes'] / 2**20:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench mpi solvers", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SOLVER", help="default: all")
    cores = len(os.sched_getaffinity(0))
    parser.add_argument("--ranks", type=int, nargs="+", default=[cores], metavar="N")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(SOLVERS):
        parser.error(f"there is no solver '{name}'; there are {', '.join(SOLVERS)}")
    print("| solver | N | threads, ms | ranks, ms | speed | kernel calls | exchanges | MiB sent |")
    print("|---" + "|--:" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in arguments.names or SOLVERS:
            for count in arguments.ranks:
                print(f"| {' | '.join(row(name, count, arguments.rounds))} |", flush=True)


if __name__ == "__main__":
    main()
