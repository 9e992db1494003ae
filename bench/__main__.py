"""Times Lockstep beside its rivals. Every result is checked before it is timed."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from bench.harness import lockstep, machine, native, records
from bench.harness.contest import Measurement, attempt
from bench.harness.records import OPTIONAL, Record
from bench.harness.settings import Settings
from bench.report import page, terminal
from bench.suites import (
    advice,
    collectors,
    fusion,
    gathers,
    kernels,
    language,
    overheads,
    python,
    scatters,
    solver_costs,
    solvers,
    stencils,
)

SUITES: dict[str, Sequence[Measurement]] = {
    "solvers": solvers.ROWS,
    "first_results": solver_costs.FIRST_RESULTS,
    "memory": solver_costs.PEAKS,
    "stencils": stencils.ROWS,
    "fusion": fusion.ROWS,
    "short_forms": language.SHORT_FORMS,
    "sweeps": language.SWEEPS,
    "kernels": kernels.ROWS,
    "collectors": collectors.ROWS,
    "scatters": scatters.ROWS,
    "overheads": overheads.ROWS,
    "python": python.ROWS,
    "gathers": gathers.ROWS,
    "advice": advice.ROWS,
}
ROWS = {row.name: row for rows in SUITES.values() for row in rows}
# Suites that are programs of their own, and take their own arguments.
PROGRAMS = {path.parent.name: path for path in sorted(machine.BENCH.glob("*/run"))}

# Read when a process starts. Contenders that allocate for themselves get huge pages. NumPy's BLAS
# starts threads only for its own row, and they stop spinning before the next contender's turn.
ENVIRONMENT = {
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENBLAS_THREAD_TIMEOUT": "22",
}
# These would hold the BLAS to another processor's kernels.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")

VARIANT_HELP = """also time Lockstep with these options, such as 'depth=8|16,tile=1024x512':
    depth, tile (last axis first), lanes, grain, library (another build's liblockstep.so), and
    off (all, or optimisations such as fusion+padding); each combination of the alternatives is a
    contender, of the family 'variant'"""


def _contenders(text: str) -> tuple[str, ...]:
    return tuple(text.replace("peers", ",".join(OPTIONAL)).split(","))


def _thread_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if min(counts) < 1:
        raise argparse.ArgumentTypeError("there must be at least one thread")
    return counts


def _variants(text: str) -> list[str]:
    variants = list(lockstep.expand(text))
    try:
        for variant in variants:
            lockstep.form(variant)
    except (ValueError, OSError, ImportError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    return variants


def _parser() -> argparse.ArgumentParser:
    listing = [f"{suite}: {', '.join(row.name for row in rows)}." for suite, rows in SUITES.items()]
    listing.append(f"Run alone, with arguments of their own: {', '.join(PROGRAMS)}.")
    parser = argparse.ArgumentParser("./dev bench", description=__doc__, epilog=" ".join(listing))
    add = parser.add_argument
    add("names", nargs="*", metavar="ROW|SUITE", help="default: all suites")
    add("--quick", action="store_true", help="one round, without peers")
    add("--rounds", type=int, metavar="N", help="time everything at least N times (default 3)")
    add("--threads", type=_thread_counts, default=[machine.CORES], metavar="N,...")
    add("--only", type=_contenders, default=(), metavar="CONTENDER,...")
    add("--without", type=_contenders, default=(), metavar="CONTENDER,...", help="such as 'peers'")
    add("--variant", type=_variants, action="extend", metavar="OPTIONS", help=VARIANT_HELP)
    add("--verbose", action="store_true", help="print the schedule of every form of Lockstep")
    add("--save", type=Path, metavar="FILE", help="merge the figures into a JSON file")
    add("--page", action="store_true", help="only redraw the docs from bench/results")
    return parser


def _settings(arguments: argparse.Namespace) -> Settings:
    without = arguments.without
    if arguments.quick and not arguments.only:
        without += OPTIONAL
    without += tuple(peer for peer in OPTIONAL if not find_spec(peer))
    rounds = max(1, arguments.rounds or (1 if arguments.quick else 3))
    return Settings(rounds, arguments.only, without, tuple(arguments.variant or ()))


def main() -> int:
    if len(sys.argv) > 1 and (program := PROGRAMS.get(sys.argv[1])):
        os.execv(program, [str(program), *sys.argv[2:]])
    environment = {k: v for k, v in os.environ.items() if k not in UNSET} | ENVIRONMENT
    if environment != dict(os.environ):
        os.execve(sys.executable, sys.orig_argv, environment)
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    if arguments.page:
        page.redraw()
        return 0
    rows: list[Measurement] = []
    for name in arguments.names or SUITES:
        if name not in SUITES and name not in ROWS:
            parser.error(f"there is no row or suite called {name!r}; --help lists them")
        rows += SUITES.get(name) or [ROWS[name]]
    settings = _settings(arguments)

    native.flush_subnormals()
    print(machine.describe())
    if missing := [peer for peer in OPTIONAL if not find_spec(peer)]:
        print(f"Left out, since they are not installed: {', '.join(missing)}")
    taken: list[Record] = []
    for row in rows:
        for threads in arguments.threads:
            if record := attempt(row, settings, threads):
                taken.append(record)
                print(terminal.text(record, arguments.verbose), flush=True)
                if arguments.save:
                    records.save(arguments.save, taken)
    solved = [record for record in taken if ROWS[record.row] in solvers.ROWS]
    summary = terminal.solvers_summary(solvers.sets(solved))
    summary += terminal.prediction_summary(taken)
    for variant in settings.variants:
        summary += terminal.variant_summary(taken, variant)
    if failed := len(rows) * len(arguments.threads) - len(taken):
        summary.append(f"{failed} FAILED")
    print("", *summary, sep="\n")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
