"""Times `lockstep.jit` beside NumPy, Numba, JAX, DaCe and the same solvers in the language."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from bench.harness import machine
from bench.jit import inputs

Figures = dict[str, dict[str, float]]
PEERS = ("numba", "numba_parallel", "jax", "dace")


def _measure(
    contender: str, name: str, folder: str, rounds: int, cache: str | None = None
) -> Figures:
    """A peer that cannot run a program is left out of its row."""
    python = os.environ.get(f"{contender.partition('_')[0].upper()}_PYTHON", sys.executable)
    command = [python, "-m", "bench.jit.worker", contender, name, folder, str(rounds)]
    environment = os.environ | ({"XDG_CACHE_HOME": cache} if cache else {})
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode == 0:
        print(name, contender, done.stdout.splitlines()[-1], file=sys.stderr)
        return {contender: json.loads(done.stdout.splitlines()[-1])}
    if contender not in PEERS:
        raise SystemExit(f"{contender} failed on {name}:\n{done.stderr}")
    print(f"{contender} failed on {name}: {done.stderr.splitlines()[-1]}", file=sys.stderr)
    return {}


def _row(name: str, contenders: list[str], folder: str, rounds: int) -> Figures:
    row: Figures = {}
    for contender in contenders:
        if contender == "jit":  # the compiler's memory is not the program's
            _measure(contender, name, folder, 0)
        row |= _measure(contender, name, folder, rounds)
    if forms := [row.pop(each) for each in ("numba", "numba_parallel") if each in row]:
        row["numba"] = min(forms, key=lambda figures: figures["seconds"])
    return row


def _print_table(heads: list[str], rows: dict[str, list[float | None]]) -> None:
    print("\n| " + " | ".join(heads) + " |\n| --- |" + " --: |" * (len(heads) - 1))
    for name, figures in rows.items():
        cells = (
            f"{each:.{0 if each >= 100 else 3}{'gf'[each >= 100]}}" if each else "-"
            for each in figures
        )
        print(f"| {name} | {' | '.join(cells)} |")


def _print_grids(rows: dict[str, Figures]) -> None:
    columns = ["jit", "numpy", "numba", "jax", "dace", "lk"]
    times = {name: {c: 1e3 * row[c]["seconds"] for c in row} for name, row in rows.items()}
    for each in times.values():
        each["best peer"] = min((each[peer] for peer in PEERS if peer in each), default=0)
    table = {name: [each.get(column) for column in columns] for name, each in times.items()}
    for name, row in rows.items():
        table[name] += [row[each]["bytes"] / 2**20 for each in ("jit", "numpy")]
    _print_table(["ms", *columns, "jit's peak, MiB", "NumPy's"], table)
    print()
    for column in [*columns[1:], "best peer"]:
        if ratios := [each[column] / each["jit"] for each in times.values() if each.get(column)]:
            print(f"{geometric_mean(ratios):.2f} times the speed of {column}, on {len(ratios)}")


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench jit", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PROGRAM", help=", ".join(inputs.ALL))
    parser.add_argument("--without", default="", metavar="CONTENDER,...", help="such as 'peers'")
    parser.add_argument("--rounds", type=int, default=5, metavar="N")
    arguments = parser.parse_args()
    names, rounds = arguments.names or list(inputs.ALL), arguments.rounds
    without = arguments.without.replace("peers", ",".join(PEERS)).split(",")
    contenders = ["numpy", "jit", *(each for each in ("lk", *PEERS) if each not in without)]
    print(machine.describe())
    with tempfile.TemporaryDirectory() as folder:
        if grids := {n: _row(n, contenders, folder, rounds) for n in names if n in inputs.GRIDS}:
            _print_grids(grids)
        table: dict[str, list[float | None]] = {}
        for name in (each for each in names if each in inputs.NO_GAIN):
            row = _row(name, contenders[:2], folder, 4 * rounds)
            jit, numpy = row["jit"]["seconds"], row["numpy"]["seconds"]
            table[name] = [1e3 * jit, 1e3 * numpy, jit / numpy]
        if table:
            _print_table(["ms", "jit", "numpy", "ratio"], table)
        if inputs.LONG in names:
            empty, table = str(Path(folder, "cache")), {}
            for contender in (each for each in contenders if each in ("numpy", "jit", "numba")):
                for figures in _measure(contender, inputs.LONG, folder, rounds, empty).values():
                    times = [1e3 * figures["first"], 1e3 * figures["seconds"]]
                    table[contender] = [*times, figures["bytes"] / 2**20]
            _print_table(["250 lines", "first call, ms", "later calls", "peak, MiB"], table)


if __name__ == "__main__":
    main()
