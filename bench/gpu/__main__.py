"""Times Lockstep on a GPU, beside hand-written WGSL and JAX. Every result is checked first."""

import argparse
import gc
import sys
from importlib.util import find_spec
from pathlib import Path

from bench.gpu import resident, table
from bench.gpu.rows import rows
from bench.harness import lockstep, machine
from bench.harness.contest import Row, WrongResultError
from bench.harness.records import Record, Results
from bench.harness.settings import Settings
from bench.report.terminal import figure


def _arguments() -> argparse.Namespace:
    names = [row.name for row in rows(False)]
    parser = argparse.ArgumentParser("./dev bench gpu", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW", help=f"default: {' '.join(names)}")
    add("--rounds", type=int, default=5, metavar="N", help="time everything at least N times")
    add("--small", action="store_true", help="tiny problems, which only check the results")
    add("--without", default="", metavar="CONTENDER,...", help="of jax, transfers, unoptimised")
    add("--variant", default="", metavar="OPTIONS", help="also Lockstep with, say, 'depth=4|8'")
    add("--save", type=Path, metavar="FILE", help="write the figures to a JSON file")
    add("--page", action="store_true", help="only redraw docs/performance.md from bench/results")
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


def _measure(row: Row, settings: Settings) -> Record | None:
    try:
        record = row.measure(settings, machine.CORES)
    except (WrongResultError, lockstep.LockstepError) as error:
        print(f"{row.name} FAILED: {error}", file=sys.stderr)
        return None
    finally:
        gc.collect()  # a row's arrays may take gigabytes
    return record


def _show(record: Record) -> None:
    print(
        f"{record.row}: {record.title}, in {record.unit}; against WGSL {table.against_wgsl(record)}"
    )
    for name in record.samples:
        line = f"  {name:14} {figure(record.median(name)):>6}  {record.notes.get(name, '')}"
        print(line.rstrip(), flush=True)


def main() -> int:
    arguments = _arguments()
    if arguments.page:
        table.PAGE.write_text(table.filled(table.PAGE.read_text()))
        return 0
    try:
        results = Results(f"{resident.adapter()['name']}, with {machine.describe()}")
    except lockstep.LockstepError as error:
        sys.exit(str(error))
    print(results.machine)
    settings = _settings(arguments)
    chosen = [row for row in rows(arguments.small) if row.name in (arguments.names or [row.name])]
    for row in chosen:
        if record := _measure(row, settings):
            results.add(record)
            if arguments.small:
                print(f"{row.name}: {', '.join(record.samples)} agree")
            else:
                _show(record)
        if arguments.save:
            results.save(arguments.save)
    return int(len(results.records) < len(chosen))


if __name__ == "__main__":
    sys.exit(main())
