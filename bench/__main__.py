"""Times Lockstep beside its rivals. Every result is checked before it is timed."""

import argparse
import gc
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from subprocess import CalledProcessError

from bench import tile_shapes
from bench.harness import lockstep, machine, native
from bench.harness.contest import Measurement, WrongResultError
from bench.harness.records import PEERS, Record, Results
from bench.harness.settings import Settings
from bench.report import page, terminal
from bench.suites import collectors, gathers, kernels, overheads, stencils

USUAL_SUITES: dict[str, Sequence[Measurement]] = {
    "stencils": stencils.ROWS,
    "kernels": kernels.ROWS,
    "collectors": collectors.ROWS,
    "overheads": overheads.ROWS,
    "gathers": gathers.ROWS,
}
SUITES = {**USUAL_SUITES, "tile_shapes": tile_shapes.ROWS}
ROWS = {row.name: row for rows in SUITES.values() for row in rows}
# Suites that are programs of their own, and take their own arguments.
PROGRAMS = {path.parent.name: path for path in sorted(machine.BENCH.glob("*/run"))}

# Read when a process starts. They give huge pages to the contenders that allocate for themselves,
# and keep NumPy's BLAS from starting threads.
ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1", "OPENBLAS_NUM_THREADS": "1"}

VARIANT_HELP = f"""also time Lockstep with these options, such as 'depth=8|16,tile=1024x512':
    depth, tile (last axis first), lanes, grain, library (another build's liblockstep.so), and
    off (all, or some of {"+".join(lockstep.OPTIMISATIONS)}); each combination of the
    alternatives is a contender"""


def _contenders(text: str) -> tuple[str, ...]:
    return tuple(text.replace("peers", ",".join(PEERS)).split(","))


def _thread_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if min(counts) < 1:
        raise argparse.ArgumentTypeError("there must be at least one thread")
    return counts


def _variants(text: str) -> list[str]:
    variants = list(lockstep.expand(text))
    try:
        for variant in variants:
            lockstep.Options().but(variant)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return variants


def _parser() -> argparse.ArgumentParser:
    listing = [f"{suite}: {', '.join(row.name for row in rows)}." for suite, rows in SUITES.items()]
    listing.append(f"Run alone, with arguments of their own: {', '.join(PROGRAMS)}.")
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, epilog=" ".join(listing))
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW|SUITE", help=f"default: {' '.join(USUAL_SUITES)}")
    add("--quick", action="store_true", help="one round, without peers or the unoptimised form")
    add("--rounds", type=int, metavar="N", help="time everything at least N times (default 3)")
    add("--threads", type=_thread_counts, default=[machine.CORES], metavar="N,...")
    add("--only", type=_contenders, default=(), metavar="CONTENDER,...")
    add("--without", type=_contenders, default=(), metavar="CONTENDER,...", help="such as 'peers'")
    add("--variant", type=_variants, action="extend", metavar="OPTIONS", help=VARIANT_HELP)
    add("--verbose", action="store_true", help="print the schedule of every form of Lockstep")
    add("--save", type=Path, metavar="FILE", help="merge the figures into a JSON file")
    add("--page", action="store_true", help="only redraw docs/performance.md from bench/results")
    return parser


def _settings(arguments: argparse.Namespace) -> Settings:
    without = arguments.without
    if arguments.quick and not arguments.only:
        without += (*PEERS, "unoptimised")
    without += tuple(peer for peer in PEERS if not find_spec(peer))
    rounds = max(1, arguments.rounds or (1 if arguments.quick else 3))
    return Settings(rounds, arguments.only, without, tuple(arguments.variant or ()))


def _earlier_results(path: Path) -> Results:
    results = Results.load(path) if path.exists() else Results(machine.describe())
    if results.machine != machine.describe():
        sys.exit(f"{path} holds figures from another machine ({results.machine})")
    return results


def _measure(row: Measurement, settings: Settings, threads: int) -> Record | None:
    try:
        return row.measure(settings, threads)
    except (WrongResultError, lockstep.LockstepError, CalledProcessError, OSError) as error:
        print(f"{row.name} FAILED: {error}", file=sys.stderr)
        return None
    finally:
        gc.collect()  # a row's arrays may take gigabytes


def main() -> int:
    if len(sys.argv) > 1 and (program := PROGRAMS.get(sys.argv[1])):
        os.execv(program, [str(program), *sys.argv[2:]])
    if any(os.environ.get(name) != value for name, value in ENVIRONMENT.items()):
        os.execve(sys.executable, sys.orig_argv, os.environ | ENVIRONMENT)
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    if arguments.page:
        page.redraw()
        return 0
    rows: list[Measurement] = []
    for name in arguments.names or USUAL_SUITES:
        if name not in SUITES and name not in ROWS:
            parser.error(f"there is no row or suite called {name!r}; --help lists them")
        rows += SUITES.get(name) or [ROWS[name]]
    results = _earlier_results(arguments.save) if arguments.save else None

    native.flush_subnormals()
    print(machine.describe())
    if missing := [peer for peer in PEERS if not find_spec(peer)]:
        print(f"Left out, since they are not installed: {', '.join(missing)}")
    failed = False
    for row in rows:
        for threads in arguments.threads:
            record = _measure(row, _settings(arguments), threads)
            failed |= record is None
            if record:
                print(terminal.text(record, arguments.verbose), flush=True)
            if record and results:
                results.add(record)
                results.save(arguments.save)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
