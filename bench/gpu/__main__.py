"""Times Lockstep on a GPU, beside hand-written WGSL and JAX. Every result is checked first."""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from bench.gpu import resident, scatters
from bench.gpu.rows import rows, solver_rows
from bench.harness import lockstep, machine, records
from bench.harness.contest import attempt
from bench.harness.records import Record
from bench.harness.settings import Settings
from bench.report import terminal


def _arguments() -> argparse.Namespace:
    names = [row.name for row in rows(False) + solver_rows() + scatters.ROWS]
    parser = argparse.ArgumentParser("./dev bench gpu", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW", help=f"default: {' '.join(names)}")
    add("--rounds", type=int, default=5, metavar="N", help="time everything at least N times")
    add("--small", action="store_true", help="tiny problems, which only check the results")
    add("--without", default="", metavar="CONTENDER,...", help="of jax, transfers, cpu, auto")
    add("--variant", default="", metavar="OPTIONS", help="also Lockstep with, say, 'depth=4|8'")
    add("--save", type=Path, metavar="FILE", help="merge the figures into a JSON file")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.names) - set(names):
        parser.error(f"there is no row called {min(unknown)!r}; --help lists them")
    return arguments


def _settings(arguments: argparse.Namespace) -> Settings:
    without = tuple(arguments.without.split(","))
    if "jax" not in without and not find_spec("jax"):
        print("Left out, since it is not installed: jax")
        without += ("jax",)
    variants = tuple(lockstep.expand(arguments.variant)) if arguments.variant else ()
    return Settings(
        0 if arguments.small else max(1, arguments.rounds), without=without, variants=variants
    )


def main() -> int:
    arguments = _arguments()
    try:
        hardware = f"{resident.adapter()['name']}, with {machine.describe()}"
    except OSError as error:
        sys.exit(str(error))
    print(hardware)
    settings = _settings(arguments)
    known = rows(arguments.small) + ([] if arguments.small else solver_rows() + scatters.ROWS)
    chosen = [row for row in known if row.name in (arguments.names or [row.name])]
    taken: list[Record] = []
    for row in chosen:
        if not (record := attempt(row, settings, machine.CORES)):
            continue
        record.machine = hardware
        taken.append(record)
        agreed = f"{row.name}: {', '.join(record.samples)} agree"
        print(agreed if arguments.small else terminal.text(record, verbose=True), flush=True)
        if arguments.save:
            records.save(arguments.save, taken)
    return int(len(taken) < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
